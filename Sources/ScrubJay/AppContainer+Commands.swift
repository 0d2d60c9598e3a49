/// The commands in one call each. They return only if all is done, so an app cannot take a part for the whole.
///
/// What could be done stays done, and the same call goes on from there. To see each step's outcome, use `plan` and `execute`.
extension AppContainer {
    /// Protects, lifts and wipes as the policy says.
    ///
    /// - Throws: What planning throws, or the error of the first step that failed or was put off.
    @discardableResult
    public func migrate(options: Plan.Options = Plan.Options()) async throws -> Report {
        try await complete(.migrate, options)
    }

    /// Wipes the caches.
    ///
    /// - Throws: As ``migrate(options:)`` does.
    @discardableResult
    public func purge(options: Plan.Options = Plan.Options()) async throws -> Report {
        try await complete(.purge, options)
    }

    /// Wipes the session and clears the app's items, then scans what stays. Close the databases that it is to change first.
    ///
    /// ```swift
    /// try await app.logout()
    /// ```
    ///
    /// - Parameters:
    ///   - account: Only what the rules match with this name for `{account}`, and only this account's items.
    ///   - options: How to plan and execute.
    /// - Throws: As ``migrate(options:)`` does; `sessionLeft` if a file that stays holds a session.
    @discardableResult
    public func logout(account: String? = nil, options: Plan.Options = Plan.Options()) async throws -> Report {
        var options = options
        options.keys.account = account ?? options.keys.account
        return try await complete(.logout, options)
    }

    /// Wipes all of the app's data, and erases its keys and items.
    ///
    /// - Throws: As ``logout(account:options:)`` does.
    @discardableResult
    public func reset(options: Plan.Options = Plan.Options()) async throws -> Report {
        try await complete(.reset, options)
    }

    private func complete(_ command: Plan.Command, _ options: Plan.Options) async throws -> Report {
        try await Meter.run(progress: nil) { meter in
            let session = try Session(store.container, lock: .exclusive, waits: options.waits, meter: meter)
            let plan = try session.plan(command, for: store.identity, options: options, meter: meter)
            let report = try session.execute(plan, meter: meter)
            try report.requireComplete()
            return report
        }
    }
}

extension Report {
    /// Throws the first thing that is left, with the number of the others.
    func requireComplete() throws {
        guard !isComplete else { return }
        let sessions = remaining.map {
            ScrubJayError(
                .sessionLeft, "\($0.root.appending($0.path)) still holds a session (\($0.rule))",
                hint: "give it a rule for \(plan.command.rawValue), or accept the finding in the policy")
        }
        let errors = steps.compactMap(\.error) + (scan?.unreadable.map(\.error) ?? []) + sessions
        let first = errors.first ?? ScrubJayError(.io, "\(plan.command.rawValue) is not complete", hint: "repeat it")
        throw errors.count > 1 ? first.followed(by: "; \(errors.count - 1) more are left") : first
    }
}
