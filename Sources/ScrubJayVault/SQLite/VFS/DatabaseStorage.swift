import ScrubJayFiles

/// A database's plain pages, always shown to SQLite as a database in rollback mode.
///
/// By itself it is a database that nobody else can reach: it needs no locks, and its journal is temporary.
class DatabaseStorage: Storage {
    let path: BytePath
    let codec: PageCodec?
    /// The bytes with the header as it is stored.
    let pages: any Storage
    /// Whether the stored header says WAL mode. Writes keep it so.
    var isWAL: Bool = false
    /// Stops reads once it is cancelled, and counts their bytes while `isCounting`.
    var meter: Meter?
    var isCounting: Bool = false

    init(_ stored: any Storage, path: BytePath, codec: PageCodec?) {
        self.path = path
        self.codec = codec
        pages = codec.map { CipherPages(stored, codec: $0) } ?? stored
    }

    /// A new database in an empty file that nobody else knows of.
    convenience init(writing file: File, key: DatabaseKey?, walMode: Bool = false) throws {
        guard try file.status().size == 0 else {
            throw ScrubJayError(.conflict, "\(file.path) is not empty", hint: "give a new database a name of its own")
        }
        try self.init(
            DiskStorage(file, content: key == nil ? .plainDatabase : .ciphertext), path: file.path,
            codec: key.map { try PageCodec($0, path: file.path) })
        isWAL = walMode
    }

    /// Whether SQLite must take its lock anew for each transaction.
    var isGated: Bool { false }

    func read(into buffer: UnsafeMutableRawBufferPointer, at offset: Int64) throws -> Int {
        let count = try pages.read(into: buffer, at: offset)
        try meter?.advance(isCounting ? Int64(count) : 0)
        if offset == 0, DatabaseHeader.isWAL(buffer[..<count]) {
            for index in DatabaseHeader.versions { buffer[index] = 1 }
        }
        return count
    }

    func write(_ buffer: UnsafeRawBufferPointer, at offset: Int64) throws {
        guard offset == 0, isWAL, buffer.count >= DatabaseHeader.size else {
            return try pages.write(buffer, at: offset)
        }
        var page = Array(buffer)
        defer { page.cleanse() }
        for index in DatabaseHeader.versions { page[index] = 2 }
        try pages.write(page, at: 0)
    }

    func storedHeader() throws -> [UInt8] { try pages.read(count: DatabaseHeader.size, at: 0) }
    func truncate(to size: Int64) throws { try pages.truncate(to: size) }
    func sync() throws {}
    func size() throws -> Int64 { try pages.size() }

    /// The size, which for a protected database is whole pages. One that is cut to nothing must not pass for new.
    func wholeSize() throws -> Int64 {
        let size = try pages.size()
        guard codec.map({ size > 0 && size.isMultiple(of: Int64($0.pageSize)) }) ?? true else {
            throw ScrubJayError.damagedDatabase(path, size == 0 ? "it is empty" : "it ends in the middle of a page")
        }
        return size
    }

    /// Returns false if another connection is in the way.
    func lock(_ level: DatabaseLock.Level) throws -> Bool { true }
    func unlock(to level: DatabaseLock.Level) throws {}
    /// Whether the name now leads to another file, or to none.
    func hasMoved() throws -> Bool { false }

    /// Nil asks for a temporary file.
    func openJournal() throws -> (any Storage)? { nil }
    /// Whether there is a journal that SQLite itself should roll back.
    func hasOwnJournal() throws -> Bool { false }
    func removeJournal() throws {}
}
