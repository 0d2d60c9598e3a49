import ScrubJayFormats
import ScrubJayTrees

/// An app's protected databases.
struct AppDatabases {
    let store: AppStore

    /// Makes the database with the class `creating` if there is none.
    func open(_ given: BytePath, creating protection: ProtectionClass?) throws -> ProtectedDatabase {
        let path = try given.confined()
        if let own = try store.transparentClass(of: path) {
            if let database = try openOrdinary(path, protection: own, creates: protection != nil) { return database }
        } else if let database = try openExisting(path) {
            return database
        }
        if let protection, try store.transparentClass(of: path) == nil { try create(path, protection: protection) }
        guard let database = try protection == nil ? nil : openExisting(path) else {
            throw ScrubJayError(
                .notFound, "there is no protected database \(path) in \(store.root)", remedy: .createDatabase)
        }
        return database
    }

    /// In a transparent directory the system's SQLite opens it, as it does for the app, which may be running.
    private func openOrdinary(_ path: BytePath, protection: ProtectionClass, creates: Bool) throws -> ProtectedDatabase?
    {
        if creates {
            let (lock, directory) = try store.prepareToCreate(path)
            try withExtendedLifetime(lock) {
                if try directory.status(of: path.name) == nil {
                    try Replacer.perform { change in
                        let draft = try change.draft(path.name, in: directory, isFindable: true)
                        try draft.fill(with: [])
                        try draft.file.apply(FileMetadata(owner: directory.ownerOfNewEntries, permissions: 0o600))
                    }
                }
            }
        }
        guard let directory = try store.directory(holding: path), try directory.status(of: path.name)?.kind == .regular
        else { return nil }
        return ProtectedDatabase(
            try SQLiteConnection(ordinary: path.name, in: directory), protection: protection,
            gate: store.gate(protection, store.root.appending(path)))
    }

    private func openExisting(_ path: BytePath) throws -> ProtectedDatabase? {
        guard let directory = try store.directory(holding: path) else { return nil }
        guard let file = try directory.openFileIfPresent(path.name) else {
            guard let (file, _) = try store.protectedFile(path.name, in: directory) else { return nil }
            throw ScrubJayError(.conflict, "\(file.path) is a protected file, not a live database", remedy: .readAsFile)
        }
        guard case .database(let salt) = try Protection(of: file) else {
            throw ScrubJayError.notProtectedDatabase(file.path)
        }
        for name in [Sidecar.wal, .journal].map({ $0.name(of: path.name) }) {
            guard try directory.status(of: name)?.kind == .regular,
                let sidecar = try directory.openFileIfPresent(name),
                try Sidecar.pages(in: ByteSource(sidecar), named: name)?.areForeign(to: salt) == true
            else { continue }
            throw ScrubJayError.straySidecar(sidecar.path, of: file.path)
        }
        let gate = store.gate(salt.protection, file.path)
        let connection = try SQLiteConnection(
            directory: directory, name: path.name,
            access: directory.obstacleToWriting(path.name) == nil ? .readWrite : .inspect,
            key: store.blamingOuter { try store.identity.fileKeys().databaseKey(salt, path: file.path) },
            gate: salt.protection == .complete ? gate : nil)
        return ProtectedDatabase(connection, protection: salt.protection, gate: gate)
    }

    private func create(_ path: BytePath, protection: ProtectionClass) throws {
        if let named = try store.namedClass(of: path), protection.isWeaker(than: named) {
            throw ScrubJayError(
                .conflict,
                "the rule for \(path) names the class \(named.rawValue), which is stronger than \(protection.rawValue)",
                hint: "create it with that class")
        }
        if try Sidecar.journal.name(of: path.name).bytes.count > store.container.root.file.space().nameLimit {
            throw ScrubJayError(
                .nameTooLong, "the name of \(path) has no room for that of its journal", hint: "give it a shorter name")
        }
        _ = try store.identity.device.key(protection.keyClass)
        let (lock, directory) = try store.prepareToCreate(path)
        let key = try store.identity.fileKeys().newDatabaseKey(protection, wasInWALMode: false)
        do {
            try withExtendedLifetime(lock) { try create(path.name, in: directory, key: key) }
        } catch let error as ScrubJayError where error.code == .conflict {
            // Another process may have made it first.
            guard try directory.status(of: path.name) != nil else { throw error }
        }
    }

    private func create(_ name: BytePath, in directory: Directory, key: DatabaseKey) throws {
        for sidecar in Sidecar.names(of: name) where try directory.status(of: sidecar) != nil {
            throw ScrubJayError(
                .conflict,
                "\(directory.path.appending(sidecar)) is left from another database, and would be taken for the new one's",
                hint: "move it away; it may hold that database's last commits")
        }
        try Replacer.perform { change in
            let draft = try change.draft(name, in: directory, isFindable: true)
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
