import ScrubJayFiles
import ScrubJayWipe

/// The files beside a database. These are the only names that a connection opens or removes.
struct Sidecars {
    let directory: Directory
    let name: BytePath
    let journal: BytePath
    let wal: BytePath
    let walIndex: BytePath
    /// Shared by all files of the connection: after one failed sync, none of them changes again.
    let latch: SyncLatch = SyncLatch()
    /// Where a plain sidecar is overwritten. It is always the same name, so that what a crash leaves there is found
    /// without listing the directory. The database's write lock guards it. Nil where sidecars hold ciphertext.
    private let tombstone: BytePath?

    init(directory: Directory, name: BytePath, of database: File, isPlain: Bool) throws {
        self.directory = directory
        self.name = name
        journal = name.adding(suffix: "-journal")
        wal = name.adding(suffix: "-wal")
        walIndex = name.adding(suffix: "-shm")
        guard isPlain else {
            tombstone = nil
            return
        }
        let digits: String = try withUnsafeBytes(of: database.status().identity.inode.bigEndian) { $0.suffix(6).hex }
        tombstone = try BytePath(bytes: ReservedName.tombstone(for: name).bytes.dropLast(digits.count) + digits.utf8)
    }

    func exists(_ sidecar: BytePath) throws -> Bool { try directory.status(of: sidecar) != nil }

    func open(_ sidecar: BytePath) throws -> File? {
        try exists(sidecar) ? directory.openFileIfPresent(sidecar) : nil
    }

    /// Whoever can write the database must be able to roll its journal back, so it gets the same owner and mode.
    func openJournal(like database: FileStatus) throws -> DiskStorage {
        try latch.check()
        // Writing through a second link would change a file that is not ours.
        if try directory.status(of: journal)?.links ?? 1 > 1 { try remove(journal) }
        let file = try directory.openFileIfPresent(journal, writable: true) ?? directory.createFile(journal)
        // Only root can give a file away, and others only to a group of their own.
        let user: UInt32 = Host.userID == 0 ? database.owner.user : Host.userID
        try ignoring(.notPermitted, .invalid) { try file.setOwner(Ownership(user: user, group: database.owner.group)) }
        try ignoring(.notPermitted) { try file.setPermissions(database.permissions & 0o777) }
        return DiskStorage(
            file, content: tombstone == nil ? .ciphertext : .plainJournal, latch: latch, newIn: directory)
    }

    /// Removes a sidecar durably. Plaintext is overwritten, but only once it has durably lost its name.
    func remove(_ sidecar: BytePath) throws {
        try latch.check()
        guard let status = try directory.status(of: sidecar) else { return }
        guard let tombstone, status.holdsOwnBytes else {
            try directory.remove(sidecar)
            return try latch.run(directory.sync)
        }
        try wipeTombstone()
        try directory.rename(sidecar, to: tombstone)
        try wipeTombstone()
    }

    func hasTombstone() throws -> Bool { try tombstone.map(exists) ?? false }

    func wipeTombstone() throws {
        guard let tombstone, try exists(tombstone) else { return }
        try latch.run(directory.sync)
        if let status = try directory.status(of: tombstone), status.holdsOwnBytes,
            let file = try directory.openFileIfPresent(tombstone, writable: true)
        {
            try latch.run { try Overwriter().overwrite(file, range: 0..<status.size) }
        }
        try ignoring(.noSuchEntry) { try directory.remove(tombstone) }
    }
}

extension FileStatus {
    fileprivate var holdsOwnBytes: Bool { kind == .regular && size > 0 && links == 1 }
}
