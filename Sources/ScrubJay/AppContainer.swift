import FoundationEssentials

/// An app's data directory, with its keys and its keychain.
///
/// ```swift
/// let app = try AppContainer(id: "com.acme.notes", root: directory, device: Device())
/// try await app.launch()
/// try app.save(state, to: "state")
/// ```
///
/// Paths are relative to the root, or whole ones in the policy's `roots`, and name a protected file without its `.age`
/// suffix. A transparent directory that it has to open stays open for as long as it, or any plan or handle from it, lives.
public struct AppContainer: Sendable {
    /// The home that holds the app's keys.
    public let device: Device

    let store: AppStore

    /// Opens an existing directory.
    ///
    /// - Parameters:
    ///   - id: It may be left to the policy, the container's marker or its iOS metadata. All that give one must agree.
    ///   - root: The directory.
    ///   - device: The home that holds the app's keys.
    ///   - policy: What the commands do to which files. By default, that of the container's last `migrate`.
    /// - Throws: `usage` if the directory is missing, or the id is unknown or in dispute; `locked` if it is a transparent
    ///   directory that cannot be opened now.
    public init(id: String? = nil, root: some PathConvertible, device: Device, policy: Policy = Policy()) throws {
        let container = try Container(root: root.bytePath, policy: policy) { device }
        store = AppStore(container: container, identity: AppIdentity(device: device, app: try container.app(named: id)))
        container.loans.serve(store.identity.app)
        self.device = device
    }

    /// The app's id.
    public var id: String { store.identity.app.name }
    /// The directory.
    public var root: BytePath { store.root }
    /// The app's private keychain items.
    public var keychain: Keychain { store.identity.keychain }

    /// The whole path of a file in one of the policy's `roots`, as the methods here take it.
    ///
    /// - Throws: `notFound` if the policy has no such root, or the container is a copy and so has none.
    public func path(_ path: some PathConvertible, inRoot name: String) throws -> BytePath {
        guard let root = try store.roots().first(where: { $0.name == name }) else {
            throw ScrubJayError(
                .notFound, "\(self.root) has no root '\(name.printable)'", hint: "name it under 'roots' in the policy")
        }
        return try root.path.appending(path.bytePath.confined())
    }

    // MARK: Commands

    /// What an app does at every start: the first-run check, then the upgrade of files that were written while locked.
    ///
    /// - Parameters:
    ///   - assumption: What to assume where the check cannot tell what happened.
    ///   - progress: Called about ten times a second, on another thread.
    /// - Returns: What was done. Upgrades are ``Report/deferred`` while the device is locked or a writer is open.
    /// - Throws: `unknownInstall`, without a change, if the check cannot tell and nothing is assumed.
    @discardableResult
    public func launch(assuming assumption: FirstRun? = nil, progress: (@Sendable (WorkProgress) -> Void)? = nil)
        async throws -> Report
    {
        try await Meter.run(progress: progress) { meter in
            var options = Plan.Options()
            options.keys.assumption = assumption
            return try Launch(store: store, options: options, meter: meter).run()
        }
    }

    /// Plans a command on this container. It changes nothing and needs no unlock.
    ///
    /// ```swift
    /// for step in try await app.plan(.logout).steps { print(step.action, step.path) }
    /// ```
    ///
    /// - Parameters:
    ///   - command: Any but `wipe` and `wipeFreeSpace`, which ``Plan`` makes itself.
    ///   - options: How to plan and execute.
    /// - Throws: `busy`, `dangerousTarget`, `unknownInstall` or `usage`.
    public func plan(_ command: Plan.Command, options: Plan.Options = Plan.Options()) async throws -> Plan {
        try await Plan.make(command, on: store.container, for: store.identity, options: options)
    }

    /// The same as ``Plan/execute(progress:)``.
    @discardableResult
    public func execute(_ plan: Plan, progress: (@Sendable (WorkProgress) -> Void)? = nil) async throws -> Report {
        try await plan.execute(progress: progress)
    }

    /// Authenticates every protected file, database and keychain item, those of shared groups too, and changes nothing.
    ///
    /// Close the app's own SQLCipher and SQLite connections first: reading their files in this process drops their locks.
    ///
    /// - Parameter progress: Called about ten times a second, on another thread.
    /// - Returns: The counts, and each thing that is damaged or locked.
    /// - Throws: `wrongPasscode`, `wrongDeviceKey` or `cancelled`.
    public func check(progress: (@Sendable (WorkProgress) -> Void)? = nil) async throws -> CheckReport {
        try await Meter.run(progress: progress) { try check(meter: $0) }
    }

    package func check(meter: Meter, waits: Bool = true) throws -> CheckReport {
        try withExtendedLifetime(Session(store.container, lock: .shared, waits: waits, meter: meter)) {
            try store.container.requireNoAttempt(of: store.identity.app)
            return try StoreCheck(of: store, meter: meter).run()
        }
    }

    // MARK: Unmodified programs

    /// Opens the app's transparent directories for all programs, until ``Device/closeDirectories(in:)`` or a lock.
    ///
    /// ```swift
    /// try app.openDirectories()
    /// let environment = try app.liftedEnvironment(from: ".env")
    /// ```
    ///
    /// - Throws: `locked`; `unknownInstall`; `conflict` if one has lost its encryption, or its conversion is unfinished.
    public func openDirectories() throws { try DirectoryOpener(store: store).open() }

    /// The variables that were lifted from a dotenv file.
    ///
    /// - Throws: `locked`; `notFound` if there are none; `unsupported` if the file has sections.
    public func liftedEnvironment(from path: some PathConvertible) throws -> [String: Data] {
        Dictionary(try environment(from: path.bytePath).map { ($0.name, Data($0.value)) }) { $1 }
    }

    package func environment(from path: BytePath) throws -> [(name: String, value: [UInt8])] {
        try store.requiring(path) { try SecretSource(store: $0).environment(from: $1) }
    }

    /// The content of a plain or protected file of up to 1 GiB, with any lifted secrets in place. Nil if there is none.
    ///
    /// - Throws: `locked`, `damaged` or `tooLarge`.
    public func loadWithSecrets(from path: some PathConvertible) throws -> Data? {
        try store.reading(path.bytePath) { try SecretSource(store: $0).contents(of: $1) }.map { Data($0) }
    }

    // MARK: Files

    /// The content of a protected file, or nil if there is none.
    ///
    /// - Throws: `locked`, `damaged`, `tooNew` or `unknownKey`; `conflict` if there is only a plain file of that name.
    public func load(from path: some PathConvertible) throws -> Data? { try openFile(at: path)?.readToEnd() }

    /// A value that was saved as JSON, or nil if there is no such file.
    ///
    /// ```swift
    /// let state = try app.load(State.self, from: "state") ?? State()
    /// ```
    ///
    /// - Throws: As ``load(from:)`` does, and whatever decoding throws.
    public func load<Value: Decodable>(_ type: Value.Type, from path: some PathConvertible) throws -> Value? {
        // `save` stores `Data` as it is.
        try load(from: path).map { try Value.self == Data.self ? $0 as? Value : JSONDecoder().decode(type, from: $0) }
            ?? nil
    }

    /// Replaces a protected file in one durable step.
    ///
    /// - Parameters:
    ///   - data: The whole content.
    ///   - path: Missing directories are made.
    ///   - protection: When the file can be opened. With nil it keeps its class, or gets its rule's, or else `complete`.
    ///   - fallsBack: Whether to write as `completeUnlessOpen` while that class is locked. `launch` upgrades it later.
    /// - Returns: The class that the file got.
    /// - Throws: `locked`, `noSpace`, `unknownInstall`, or `conflict` if a plain file has the name. The old file then stays.
    @discardableResult
    public func save(
        _ data: Data, to path: some PathConvertible, protection: ProtectionClass? = nil, fallsBack: Bool = false
    ) throws
        -> ProtectionClass
    {
        let writer = try createFile(at: path, protection: protection, fallsBack: fallsBack)
        try writer.write(data)
        try writer.commit()
        return writer.protection
    }

    /// Saves a value as JSON, as the `Data` form does.
    @discardableResult
    public func save(
        _ value: some Encodable, to path: some PathConvertible, protection: ProtectionClass? = nil,
        fallsBack: Bool = false
    )
        throws -> ProtectionClass
    {
        try save(JSONEncoder().encode(value), to: path, protection: protection, fallsBack: fallsBack)
    }

    /// Opens a protected file to read any part of it, or returns nil if there is none.
    ///
    /// - Throws: As ``load(from:)`` does.
    public func openFile(at path: some PathConvertible) throws -> ProtectedFileReader? {
        try store.reading(path.bytePath) { try AppFiles(store: $0).open($1) }
    }

    /// Starts a protected file. It takes the place of any earlier one when it is committed, and not before.
    ///
    /// ```swift
    /// let writer = try app.createFile(at: "export")
    /// for piece in pieces { try writer.write(piece) }
    /// try writer.commit()
    /// ```
    ///
    /// Until then, commands that change the container are `busy`. Its parameters and errors are those of `save`.
    public func createFile(
        at path: some PathConvertible, protection: ProtectionClass? = nil, fallsBack: Bool = false
    ) throws
        -> ProtectedFileWriter
    {
        try store.writing(path.bytePath) {
            try AppFiles(store: $0).create($1, protection: protection, fallsBack: fallsBack)
        }
    }

    package func hasContent(at path: BytePath) throws -> Bool {
        try store.reading(path) { try AppFiles(store: $0).hasContent($1) } ?? false
    }

    /// Wipes a protected file, even while locked.
    ///
    /// - Returns: Whether there was one.
    /// - Throws: `busy` if it is open.
    @discardableResult
    public func removeFile(at path: some PathConvertible) throws -> Bool {
        try store.reading(path.bytePath) { try AppFiles(store: $0).remove($1) } ?? false
    }

    /// Sets or clears the no-dump flag of a file or directory, which tells backup tools to leave it out.
    ///
    /// A protected file keeps the flag when it is saved again.
    ///
    /// - Throws: `missing`, or `io` on a file system without flags.
    public func setExcludedFromBackup(_ isExcluded: Bool, at path: some PathConvertible) throws {
        try store.requiring(path.bytePath) { try AppFiles(store: $0).setExcludedFromBackup(isExcluded, at: $1) }
    }

    /// Encrypts a protected file or database anew in another class, and wipes the old one. Close the database first.
    ///
    /// ```swift
    /// try await app.setProtection(.untilFirstUnlock, at: "inbox.db")
    /// ```
    ///
    /// - Throws: `locked`, `busy` or `notFound`; `conflict` for a plain file, for one in a transparent directory, and for a
    ///   class that is weaker than its rule's. The file then stays as it was.
    public func setProtection(_ protection: ProtectionClass, at path: some PathConvertible) async throws {
        try await Meter.run(progress: nil) { meter in
            try store.requiring(path.bytePath) { store, path in
                let session = try Session(store.main, lock: .exclusive, waits: false, meter: meter)
                let plan = try ClassChange.plan(path.confined(), to: protection, in: store, meter: meter)
                try session.execute(plan, meter: meter).requireComplete()
            }
        }
    }

    // MARK: Databases

    /// Opens a protected database.
    ///
    /// ```swift
    /// let database = try app.openDatabase(at: "notes.db", creating: .complete)
    /// try database.execute("INSERT INTO notes VALUES (?)", arguments: ["Buy milk"])
    /// ```
    ///
    /// - Parameters:
    ///   - path: The database keeps this name on disk.
    ///   - protection: The class to make it with, if there is none. It cannot be `completeUnlessOpen`.
    /// - Throws: `locked`; `notFound` if there is none and no class is given; `conflict` for a plain database, and for
    ///   one of a weaker class than is given here or named by its rule.
    public func openDatabase(at path: some PathConvertible, creating protection: ProtectionClass? = nil) throws
        -> ProtectedDatabase
    {
        let database = try openDatabaseOfAnyClass(at: path.bytePath, creating: protection)
        try requireClass(of: database, at: path.bytePath, atLeast: protection)
        return database
    }

    package func openDatabaseOfAnyClass(at path: BytePath, creating protection: ProtectionClass?) throws
        -> ProtectedDatabase
    {
        let open = { (store: AppStore, path: BytePath) in
            try AppDatabases(store: store).open(path, creating: protection)
        }
        return try protection == nil ? store.requiring(path, open) : store.writing(path, open)
    }

    /// Throws `conflict` if the database could be opened at a time when one of the class `wanted`, or its rule's, could not.
    package func requireClass(of database: ProtectedDatabase, at path: BytePath, atLeast wanted: ProtectionClass?)
        throws
    {
        // In a transparent directory the rules for single files do not apply.
        let named = try store.reading(path) {
            try $0.transparentClass(of: $1.confined()) == nil ? $0.namedClass(of: $1) : nil
        }
        for case let other? in [wanted, named]
        where database.protection.isWeaker(than: other) {
            throw ScrubJayError(
                .conflict,
                "\(store.container.fullPath(of: path)) is of class \(database.protection.rawValue), which is weaker than \(other.rawValue)",
                remedy: .raiseClass)
        }
    }
}
