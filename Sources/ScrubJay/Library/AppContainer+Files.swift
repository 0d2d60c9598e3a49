import FoundationEssentials
import Glibc

/// Protected files.
extension AppContainer {
    /// The content of a protected file, or nil if there is none.
    ///
    /// It throws `locked`, `damaged` or `tooNew` as they apply, and `conflict` if there is only a plain file of that name.
    public func load(from path: some PathConvertible) throws -> Data? { try openFile(at: path)?.readToEnd() }

    /// A value that ``save(_:to:protection:fallsBack:)-(Encodable,_,_,_)`` stored as JSON, or nil if there is no such file.
    public func load<Value: Decodable>(_ type: Value.Type, from path: some PathConvertible) throws -> Value? {
        // `save` stores `Data` as it is.
        try load(from: path).map { try Value.self == Data.self ? $0 as? Value : JSONDecoder().decode(type, from: $0) }
            ?? nil
    }

    /// Replaces a protected file in one durable step, and returns the class that it got.
    ///
    /// With `fallsBack`, a file whose class is locked is written as `completeUnlessOpen`; ``launch(assuming:progress:)``
    /// upgrades it later.
    @discardableResult
    public func save(
        _ data: Data, to path: some PathConvertible, protection: ProtectionClass = .complete, fallsBack: Bool = false
    ) throws
        -> ProtectionClass
    {
        let writer: ProtectedFileWriter = try createFile(at: path, protection: protection, fallsBack: fallsBack)
        try writer.write(data)
        try writer.commit()
        return writer.protection
    }

    /// Saves a value as JSON, as the `Data` form does.
    @discardableResult
    public func save(
        _ value: some Encodable, to path: some PathConvertible, protection: ProtectionClass = .complete,
        fallsBack: Bool = false
    )
        throws -> ProtectionClass
    {
        try save(JSONEncoder().encode(value), to: path, protection: protection, fallsBack: fallsBack)
    }

    /// Opens a protected file to read any part of it, or returns nil if there is none. It throws as `load` does.
    public func openFile(at path: some PathConvertible) throws -> ProtectedFileReader? {
        let path: BytePath = try path.bytePath.confined()
        guard let directory: Directory = try directory(holding: path) else { return nil }
        guard let (file, label) = try protectedFile(path.name, in: directory) else {
            try requireNoPlainFile(path.name, in: directory)
            return nil
        }
        let reader: AgeReader = try FileKeys(device: device, app: app).reader(of: file, label: label)
        return ProtectedFileReader(reader, protection: label.protection, gate: gate(label.protection, file.path))
    }

    /// Starts a protected file. It takes the place of any earlier one when it is committed, and not before.
    ///
    /// Commands that change the container count as rivals until then.
    public func createFile(
        at path: some PathConvertible, protection: ProtectionClass = .complete, fallsBack: Bool = false
    ) throws
        -> ProtectedFileWriter
    {
        let path: BytePath = try path.bytePath.confined()
        let keys: FileKeys = FileKeys(device: device, app: app)
        var protection: ProtectionClass = protection
        do {
            _ = try device.key(protection == .completeUnlessOpen ? .always : protection.keyClass)
        } catch let error as ScrubJayError where error.code == .locked {
            guard fallsBack else { throw error.about("cannot write \(root.appending(path))") }
            protection = .completeUnlessOpen
        }
        let (lock, directory): (Directory, Directory) = try prepareToCreate(path)
        try requireNoPlainFile(path.name, in: directory)
        try keys.prepareToWrite(protection)
        let old: (file: File, label: FileLabel)? = try protectedFile(path.name, in: directory)
        if let old, old.label.keyID != (try keys.id()) {
            throw ScrubJayError.unknownKey(old.file.path, app)
        }
        var metadata: FileMetadata =
            try old.map { try FileMetadata(of: $0.file) }
            ?? FileMetadata(owner: directory.ownerOfNewEntries, permissions: 0o600)
        metadata.times = nil
        if Host.userID != 0, metadata.owner?.user != Host.userID { metadata.owner = nil }
        return try ProtectedFileWriter(
            path.name.adding(suffix: FileLabel.suffix), in: directory, protection: protection, keys: keys,
            metadata: metadata,
            wipesPredecessor: old.map { $0.label.protection != protection } ?? false, lock: lock,
            gate: gate(protection, root.appending(path)))
    }

    /// Wipes a protected file, even while locked, and returns whether there was one. One that is open throws `busy`.
    @discardableResult
    public func removeFile(at path: some PathConvertible) throws -> Bool {
        let path: BytePath = try path.bytePath.confined()
        let name: BytePath = path.name.adding(suffix: FileLabel.suffix)
        return try withExtendedLifetime(container.lock(.shared, wait: true)) {
            guard let directory: Directory = try directory(holding: path),
                try protectedFile(path.name, in: directory) != nil
            else { return false }
            try Replacer.perform { $0.sources = [try Claim(name, in: directory)] }
            return true
        }
    }

    /// Sets or clears the no-dump flag of a file or directory, which tells backup tools to leave it out.
    ///
    /// A protected file keeps the flag when it is saved again.
    public func setExcludedFromBackup(_ isExcluded: Bool, at path: some PathConvertible) throws {
        let path: BytePath = try path.bytePath.confined()
        let parent: Directory = try Tree(root: container.root).directory(at: path.parent)
        let file: File =
            try parent.status(of: path.name)?.kind == .directory
            ? parent.openDirectory(path.name).file
            : protectedFile(path.name, in: parent)?.file ?? parent.openFile(path.name)
        try file.setExcludedFromBackup(isExcluded)
        try file.sync()
    }

    package func notFound(_ path: BytePath) -> ScrubJayError {
        ScrubJayError(
            .notFound, "there is no protected file \(path) in \(root)",
            hint: "'scrubjay ls' shows what there is; leave out the .age suffix")
    }

    /// Nil if it does not exist.
    func directory(holding path: BytePath) throws -> Directory? {
        let parts: Tree = Tree(root: container.root)
        return try ignoring(ENOENT) { try parts.directory(at: path.parent) }
    }

    /// Takes the container's shared lock, makes sure that it is the app's own, and creates the parent directories.
    func prepareToCreate(_ path: BytePath) throws -> (lock: Directory, directory: Directory) {
        guard !path.components.contains(where: ReservedName.isReserved) else {
            throw ScrubJayError(.usage, "\(path) has a name that scrubjay reserves", hint: "choose another")
        }
        let lock: Directory = try container.lock(.shared, wait: true)
        let installation: Installation = try device.withHome(.shared) {
            try Installation(of: app, root: container.root, in: $0)
        }
        if try !installation.matches || installation.isOutdated() {
            var guards: Guards = try Guards(forContainer: true)
            try guards.check(root, status: container.root.status, within: container.root)
            try device.withHome(.exclusive) { home in
                let current: Installation = try Installation(of: app, root: container.root, in: home)
                try current.requireKnown()
                if try current.isUnmarked || current.isOutdated() {
                    try current.mark(in: home, profile: container.policy.profile)
                }
            }
        }
        let directory: Directory = try Tree(root: container.root).directory(at: path.parent, creating: true)
        let tags: [String] = [path.name, path.name.adding(suffix: FileLabel.suffix)].map(ReservedName.tag(for:))
        // A reserved name is a leftover only if nobody else is writing. Otherwise it waits for a later run.
        if try directory.leftovers().contains(where: { tags.contains(ReservedName.tag(in: $0)) }) {
            if try lock.file.lock(.exclusive, wait: false) { try directory.wipeLeftovers() }
            _ = try lock.file.lock(.shared, wait: true)
        }
        return (lock, directory)
    }

    /// What a handle of this class asks before each call.
    func gate(_ protection: ProtectionClass, _ path: BytePath) -> @Sendable () throws -> Void {
        { [device] in
            guard protection == .complete, try device.lockState != .unlocked else { return }
            throw ScrubJayError(
                .locked, "\(path) was open when the device was locked", hint: "unlock it, then try again")
        }
    }

    func protectedFile(_ name: BytePath, in directory: Directory) throws -> (file: File, label: FileLabel)? {
        guard
            let file: File = try ignoring(
                ENAMETOOLONG, in: { try directory.openFileIfPresent(name.adding(suffix: FileLabel.suffix)) }) ?? nil
        else {
            return nil
        }
        switch try Protection(of: file) {
        case .file(let label): return (file, label)
        case .foreignAge:
            try FileKeys(device: device, app: app).requireForeign(file)
            throw ScrubJayError(
                .conflict, "\(file.path) is somebody else's age file", hint: "use age on it, or choose another name")
        default: throw ScrubJayError.damaged("it is not an age file").about(file.path)
        }
    }

    /// Taking unprotected data for absent would let an app start afresh on top of it.
    private func requireNoPlainFile(_ name: BytePath, in directory: Directory) throws {
        guard let status: FileStatus = try directory.status(of: name) else { return }
        let path: BytePath = directory.path.appending(name)
        if status.kind == .regular, case .database = try Protection(of: directory.openFile(name)) {
            throw ScrubJayError(.conflict, "\(path) is a protected database", hint: "use 'scrubjay sql' on it")
        }
        throw ScrubJayError(
            .conflict, "\(path) exists and is not a protected file", hint: "migrate it first, or choose another name")
    }
}
