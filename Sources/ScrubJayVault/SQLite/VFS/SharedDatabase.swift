import ScrubJayFiles

/// A database under a name in a directory, which other processes may be using.
///
/// Every transaction begins by looking for what another program left: a hot journal or a WAL. A writer folds that into
/// the file, and an inspector reads through it.
final class SharedDatabase: DatabaseStorage {
    /// Asked at the start of each transaction.
    private let gate: (@Sendable () throws -> Void)?
    private let file: File
    private let sidecars: Sidecars
    private let locks: DatabaseLock
    private let disk: DiskStorage
    /// Only an inspector has one.
    private let view: RecoveredView?
    /// The lock that SQLite believes it has. During recovery the real one is higher.
    private var level: DatabaseLock.Level = .unlocked
    /// The `-shm` file, on which an inspector holds off checkpoints.
    private var walIndex: File?
    /// The answer to SQLite's first question in a transaction, whether its cache still holds.
    private var changeStamp: [UInt8]?

    init(directory: Directory, name: BytePath, writable: Bool, key: DatabaseKey?, gate: (@Sendable () throws -> Void)?)
        throws
    {
        let opened = try directory.openFile(name, writable: writable)
        file = opened
        self.gate = gate
        sidecars = try Sidecars(directory: directory, name: name, of: opened, isPlain: key == nil)
        locks = DatabaseLock(file)
        disk = DiskStorage(file, content: key == nil ? .plainDatabase : .ciphertext, latch: sidecars.latch)
        view = writable ? nil : RecoveredView(file)
        super.init(view ?? disk, path: file.path, codec: try key.map { try PageCodec($0, path: opened.path) })
    }

    override var isGated: Bool { gate != nil }

    override func read(into buffer: UnsafeMutableRawBufferPointer, at offset: Int64) throws -> Int {
        // SQLite peeks at the header before it locks, when page 1 may be torn. It reads it again under the lock.
        guard level > .unlocked else { return 0 }
        defer { changeStamp = nil }
        guard let changeStamp, offset == DatabaseHeader.changeStamp.lowerBound, buffer.count == changeStamp.count else {
            return try super.read(into: buffer, at: offset)
        }
        buffer.copyBytes(from: changeStamp)
        return buffer.count
    }

    override func sync() throws { try pages.sync() }

    // A failed write may leave part of a page, which its rollback cuts off.
    override func size() throws -> Int64 { try level == .shared ? wholeSize() : super.size() }

    override func lock(_ wanted: DatabaseLock.Level) throws -> Bool {
        guard wanted > level else { return true }
        guard level == .unlocked else {
            guard view == nil else { throw ScrubJayError.readOnlyDatabase(path) }
            if wanted == .reserved { try gate?() }
            guard try locks.raise(to: wanted) else { return false }
            level = wanted
            return true
        }
        try gate?()
        let begun = Result { try locks.raise(to: .shared) && begin() }
        if case .success(true) = begun { level = .shared } else { try unlock(to: .unlocked) }
        return try begun.get()
    }

    override func unlock(to wanted: DatabaseLock.Level) throws {
        level = min(level, wanted)
        if wanted == .unlocked {
            walIndex = nil
            view?.pending = nil
        }
        try locks.lower(to: wanted)
    }

    override func hasMoved() throws -> Bool {
        try sidecars.directory.status(of: sidecars.name)?.identity != file.status().identity
    }

    override func openJournal() throws -> (any Storage)? {
        guard view == nil else { throw ScrubJayError.readOnlyDatabase(path) }
        let journal = try sidecars.openJournal(like: file.status())
        return codec.map { CipherJournal(journal, codec: $0) } ?? journal
    }

    override func hasOwnJournal() throws -> Bool { try level > .shared && sidecars.exists(sidecars.journal) }
    override func removeJournal() throws { if view == nil { try sidecars.remove(sidecars.journal) } }

    /// Runs under a shared lock. Returns false if it has to wait for another connection.
    private func begin() throws -> Bool {
        try sidecars.latch.check()
        let (hasWAL, isHot): (Bool, Bool) = try (sidecars.exists(sidecars.wal), hasHotJournal())
        if hasWAL || isHot {
            // The sidecars of this name would then belong to another file.
            guard try !hasMoved() else { throw ScrubJayError.replacedDatabase(path) }
            guard try view == nil ? locks.raise(to: .exclusive) : holdOffCheckpoints() else { return false }
            try recover(withJournal: isHot)
        }
        let header = try storedHeader()
        let wasWAL = isWAL
        isWAL = DatabaseHeader.isWAL(header)
        // Commits to a WAL leave the stamp as it is, so give one that cannot match.
        changeStamp =
            isWAL || wasWAL || hasWAL || header.count < DatabaseHeader.size
            ? [UInt8](repeating: 0xFE, count: DatabaseHeader.changeStamp.count)
            : Array(header[DatabaseHeader.changeStamp])
        guard view == nil else { return true }
        if try sidecars.hasTombstone(), try locks.raise(to: .reserved) { try sidecars.wipeTombstone() }
        try locks.lower(to: .shared)
        // A connection in WAL mode may have written and died since the first look; then start again.
        return try !isWAL || (locks.fence() && !sidecars.exists(sidecars.wal))
    }

    private func hasHotJournal() throws -> Bool {
        guard try sidecars.exists(sidecars.journal), try !locks.isReservedElsewhere() else { return false }
        return try sidecars.open(sidecars.journal).map(Recovery.isLive(journal:)) ?? false
    }

    /// Takes the first two read locks of the WAL index: one stops checkpoints, the other a restart of the WAL.
    private func holdOffCheckpoints() throws -> Bool {
        walIndex = try sidecars.open(sidecars.walIndex)
        return try walIndex?.lockRange(.shared, start: 123, length: 2) ?? true
    }

    private func recover(withJournal: Bool) throws {
        let recovery = try Recovery(
            main: file, wal: sidecars.open(sidecars.wal), journal: withJournal ? sidecars.open(sidecars.journal) : nil,
            codec: codec)
        // Half a rollback would leave authentic pages of two different moments.
        if codec != nil, let doubt = recovery.journalDoubt { throw ScrubJayError.damagedDatabase(path, doubt) }
        if let view {
            view.pending = recovery.pending
            return
        }
        try recovery.pending?.apply(to: disk)
        // With the wrong key, or none, the sidecars stay for a connection that has the right one.
        let header = try storedHeader()
        guard header.isEmpty || DatabaseHeader.pageSize(header) != nil else {
            throw ScrubJayError.damagedDatabase(path, "it is not a database")
        }
        for name in [sidecars.journal, sidecars.wal, sidecars.walIndex] { try sidecars.remove(name) }
    }
}
