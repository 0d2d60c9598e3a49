/// An app's data directory, with its keys and its keychain.
///
/// ```swift
/// let app = try AppContainer(id: "com.acme.notes", root: directory, device: Device())
/// try await app.launch()
/// try app.save(state, to: "state")
/// ```
///
/// Paths are relative to the root, and name a protected file without its `.age` suffix.
public struct AppContainer: Sendable {
    /// The home that holds the app's keys.
    public let device: Device

    package let container: Container
    package let app: KeyOwner

    /// Opens an existing directory.
    ///
    /// The id may be left to the policy, the container's marker or its iOS metadata. All that give one must agree.
    public init(id: String? = nil, root: some PathConvertible, device: Device, policy: Policy = Policy()) throws {
        container = try Container(root: root.bytePath, policy: policy)
        (app, self.device) = (try container.app(named: id), device)
    }

    /// The app's id.
    public var id: String { app.name }
    /// The directory.
    public var root: BytePath { container.root.path }
    /// The app's private keychain items.
    public var keychain: Keychain { Keychain(owner: app, device: device) }

    /// What an app does at every start: the first-run check, then the upgrade of files that were written while locked.
    ///
    /// Upgrades are ``Report/deferred`` while the device is locked or a writer is open. Where the check cannot tell what
    /// happened and nothing is assumed, it throws `unknownInstall` and changes nothing.
    @discardableResult
    public func launch(assuming assumption: FirstRun? = nil, progress: (@Sendable (WorkProgress) -> Void)? = nil)
        async throws -> Report
    {
        try await Meter.run(progress: progress) { meter in
            var options: Plan.Options = Plan.Options()
            options.assumption = assumption
            func plan(_ command: Plan.Command) throws -> Plan {
                try container.plan(command, identity: (device, app), options: options, meter: meter)
            }
            // With nothing to do, the shared lock is enough, and writers are no obstacle.
            let unchanged: Report? = try withExtendedLifetime(container.lock(.shared, wait: true, meter: meter)) {
                let check: Plan = try plan(.firstRun)
                return check.hasWork ? nil : try check.execute(meter: meter)
            }
            var report: Report =
                try unchanged
                ?? withExtendedLifetime(container.lock(.exclusive, wait: true, meter: meter)) {
                    try plan(.firstRun).execute(meter: meter)
                }
            guard report.isComplete else { return report }
            do {
                report.plan.steps += try withExtendedLifetime(container.lock(.exclusive, wait: false)) {
                    try plan(.upgrade).execute(meter: meter).steps
                }
            } catch let busy as ScrubJayError where busy.code == .busy {
                // The rival may be the caller's own writer, so waiting might never end.
                for var step in try withExtendedLifetime(
                    container.lock(.shared, wait: true, meter: meter), { try plan(.upgrade).steps })
                where step.action == .upgrade {
                    (step.status, step.error, step.assurance) = (.skipped, busy, nil)
                    report.plan.steps.append(step)
                }
            }
            return report
        }
    }

    /// Plans a command on this container. It changes nothing and needs no unlock.
    public func plan(_ command: Plan.Command, options: Plan.Options = Plan.Options()) async throws -> Plan {
        try await container.plan(command, identity: (device, app), options: options)
    }

    /// The same as ``Plan/execute(progress:)``.
    @discardableResult
    public func execute(_ plan: Plan, progress: (@Sendable (WorkProgress) -> Void)? = nil) async throws -> Report {
        try await plan.execute(progress: progress)
    }
}

extension Device {
    /// An identity file with which stock `age` opens all of an app's protected files. Whoever has it has them.
    public func exportIdentities(app: String) throws -> String {
        try FileKeys(device: self, app: KeyOwner(app)).identityFile()
    }

    /// The raw key of a protected database, in hexadecimal, for SQLCipher's `PRAGMA key = "x'…'"`.
    public func exportDatabaseKey(app: String, database: some PathConvertible) throws -> String {
        let file: File = try File(userPath: database.bytePath)
        guard case .database(let salt) = try Protection(of: file) else {
            throw ScrubJayError.notProtectedDatabase(file.path)
        }
        return try FileKeys(device: self, app: KeyOwner(app)).rawKey(salt, path: file.path).withBytes { $0.hex }
    }
}
