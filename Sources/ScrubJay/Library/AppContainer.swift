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
    /// Upgrades that need an unlock are ``Report/deferred``. Where the check cannot tell what happened and nothing is
    /// assumed, it throws `unknownInstall` and changes nothing. If it has work, it waits for uncommitted writers.
    @discardableResult
    public func launch(assuming assumption: FirstRun? = nil, progress: (@Sendable (WorkProgress) -> Void)? = nil)
        async throws -> Report
    {
        try await Meter.run(progress: progress) { meter in
            var options: Plan.Options = Plan.Options()
            options.assumption = assumption
            func run(_ command: Plan.Command, holding kind: File.LockKind) throws -> Report? {
                try withExtendedLifetime(container.lock(kind, wait: true, meter: meter)) {
                    let plan: Plan = try container.plan(
                        command, identity: (device, app), options: options, meter: meter)
                    return plan.hasWork && kind == .shared ? nil : try plan.execute(meter: meter)
                }
            }
            // With nothing to do it need not wait for writers.
            var reports: [Report] = []
            for command in [Plan.Command.firstRun, .upgrade] where reports.allSatisfy(\.isComplete) {
                if let report: Report = try run(command, holding: .shared) ?? run(command, holding: .exclusive) {
                    reports.append(report)
                }
            }
            reports[0].plan.steps += reports.dropFirst().flatMap(\.steps)
            return reports[0]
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
