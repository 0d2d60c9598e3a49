/// Protected databases.
extension AppContainer {
    /// Opens a protected database. If there is none, it is made with the class `creating`; for nil that throws `notFound`.
    ///
    /// A database cannot be `completeUnlessOpen`. A plain one throws `conflict`: migrate it first. So does one
    /// whose class is weaker than `creating`.
    public func openDatabase(at path: some PathConvertible, creating protection: ProtectionClass? = nil) throws
        -> ProtectedDatabase
    {
        let database = try openDatabaseOfAnyClass(at: path.bytePath, creating: protection)
        if let protection { try database.require(atLeast: protection) }
        return database
    }

    package func openDatabaseOfAnyClass(at path: BytePath, creating protection: ProtectionClass?) throws
        -> ProtectedDatabase
    {
        let path: BytePath = try path.confined()
        let keys: FileKeys = FileKeys(device: device, app: app)
        if let directory: Directory = try directory(holding: path) {
            if let file: File = try directory.openFileIfPresent(path.name) {
                guard case .database(let salt) = try Protection(of: file) else {
                    throw ScrubJayError.notProtectedDatabase(file.path)
                }
                let gate: @Sendable () throws -> Void = gate(salt.protection, file.path)
                let connection: SQLiteConnection = try SQLiteConnection(
                    directory: directory, name: path.name,
                    access: directory.obstacleToWriting(path.name) == nil ? .readWrite : .inspect,
                    key: keys.databaseKey(salt, path: file.path), gate: salt.protection == .complete ? gate : nil)
                return ProtectedDatabase(connection, protection: salt.protection, gate: gate)
            }
            if let (file, _) = try protectedFile(path.name, in: directory) {
                throw ScrubJayError(
                    .conflict, "\(file.path) is a protected file, not a live database",
                    hint: "read it with 'scrubjay cat'")
            }
        }
        guard let protection else {
            throw ScrubJayError(
                .notFound, "there is no protected database \(path) in \(root)", hint: "check the path, or give --create"
            )
        }
        _ = try device.key(protection.keyClass)
        let (lock, directory): (Directory, Directory) = try prepareToCreate(path)
        let key: DatabaseKey = try keys.newDatabaseKey(protection, wasInWALMode: false)
        do {
            try withExtendedLifetime(lock) { try create(path.name, in: directory, key: key) }
        } catch let error as ScrubJayError where error.code == .conflict {
            // Another process may have made it first.
            guard try directory.status(of: path.name) != nil else { throw error }
        }
        return try openDatabase(at: path)
    }

    private func create(_ name: BytePath, in directory: Directory, key: DatabaseKey) throws {
        for sidecar in Candidate.sidecarSuffixes.map(name.adding) where try directory.status(of: sidecar) != nil {
            throw ScrubJayError(
                .conflict,
                "\(directory.path.appending(sidecar)) is left from another database, and would be taken for the new one's",
                hint: "move it away, or wipe it")
        }
        try Replacer.perform { change in
            let draft: Draft = try change.draft(name, in: directory)
            draft.holdsPlaintext = false
            try SQLiteConnection.initialize(draft.file, key: key)
            try draft.file.apply(FileMetadata(owner: directory.ownerOfNewEntries, permissions: 0o600))
            draft.verify = { try DatabaseRebuilder.authenticate(DatabaseFiles(main: $0, key: key), meter: Meter()) }
        }
    }
}

extension ScrubJayError {
    static func notProtectedDatabase(_ path: BytePath) -> ScrubJayError {
        ScrubJayError(.conflict, "\(path) is not a protected database", hint: "if it is a plain one, migrate it first")
    }
}
