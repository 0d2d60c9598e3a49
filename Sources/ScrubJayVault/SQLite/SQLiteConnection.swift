internal import CScrubJaySQLite
import ScrubJayFiles

/// A connection to a plain or protected database. For one thread at a time.
package final class SQLiteConnection {
    package enum Access: Sendable {
        /// The file exists already. An empty one is a new database.
        case readWrite
        /// Changes no byte and creates no file, yet sees what recovery would leave.
        case inspect
    }

    /// The `sqlite3 *`, valid until `close`.
    package let handle: OpaquePointer
    package let path: BytePath
    /// Nil if SQLite reaches the file by itself.
    let system: VirtualFileSystem?
    /// Keeps a transparent directory open.
    private var directory: Directory?
    private var cache: [String: SQLiteStatement] = [:]
    private var isOpen: Bool = true

    package var isInTransaction: Bool { isOpen && sqlite3_get_autocommit(handle) == 0 }

    /// Opens an existing file. `gate` is asked whenever a read or write transaction starts, also one begun through
    /// `handle`, and what it throws fails that transaction.
    package convenience init(
        directory: Directory, name: BytePath, access: Access, key: DatabaseKey? = nil,
        gate: (@Sendable () throws -> Void)? = nil
    ) throws {
        let writable = access == .readWrite
        try self.init(
            SharedDatabase(directory: directory, name: name, writable: writable, key: key, gate: gate),
            writable: writable, scratch: writable ? directory : nil)
        try execute("PRAGMA secure_delete = ON; PRAGMA synchronous = EXTRA")
    }

    init(_ main: DatabaseStorage, writable: Bool = true, scratch: Directory? = nil) throws {
        let system = try VirtualFileSystem(main: main, scratch: scratch)
        self.system = system
        path = main.path
        var opened: OpaquePointer?
        let flags: Int32 = (writable ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY) | SQLITE_OPEN_PRIVATECACHE
        guard sqlite3_open_v2(VirtualFileSystem.mainName, &opened, flags, system.name) == SQLITE_OK, let opened else {
            sqlite3_close(opened)
            throw system.failure ?? ScrubJayError(.io, "SQLite cannot open \(main.path)", hint: "check free memory")
        }
        handle = opened
        sqlite3_busy_handler(handle, waitForLock, nil)
        sqlite3_set_authorizer(handle, authorize, nil)
        if main.codec != nil { try reserve(PageCodec.reserve) }
    }

    /// Opens a plain database as any program would, so that it may be in WAL mode and in use.
    package init(ordinary name: BytePath, in directory: Directory) throws {
        system = nil
        path = directory.path.appending(name)
        self.directory = directory
        let real = try (Host.resolve(directory.path) ?? directory.path).appending(name)
        var opened: OpaquePointer?
        let code = real.withCString { sqlite3_open_v2($0, &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOFOLLOW, nil) }
        guard code == SQLITE_OK, let opened else {
            sqlite3_close(opened)
            throw ScrubJayError(.io, "SQLite cannot open \(path)", hint: "check its permissions")
        }
        handle = opened
        sqlite3_busy_handler(handle, waitForLock, nil)
        sqlite3_set_authorizer(handle, authorize, nil)
        // Temporary files would lie outside the directory.
        try execute("PRAGMA secure_delete = ON; PRAGMA synchronous = EXTRA; PRAGMA temp_store = MEMORY")
    }

    deinit {
        cache = [:]
        guard isOpen, sqlite3_close(handle) != SQLITE_OK else { return }
        // The app still has a statement. SQLite closes when that is finalised, and may use its VFS to the very end.
        _ = system.map(Unmanaged.passRetained)
        sqlite3_close_v2(handle)
    }

    /// Writes an empty database into an empty file. The caller syncs it.
    package static func initialize(_ file: File, key: DatabaseKey?) throws {
        try DatabaseStorage(writing: file, key: key)
            .write(
                DatabaseHeader.emptyDatabase(pageSize: PageCodec.pageSize, reserve: key == nil ? 0 : PageCodec.reserve),
                at: 0)
    }

    /// Without bindings, `sql` may be several statements.
    package func execute(_ sql: String, _ bindings: [SQLValue] = []) throws { try each(sql, bindings) { _ in } }

    package func query(_ sql: String, _ bindings: [SQLValue] = []) throws -> [[SQLValue]] {
        var rows: [[SQLValue]] = []
        try each(sql, bindings) { rows.append($0.columns.map($0.value)) }
        return rows
    }

    /// The same, and each row has the names of its columns.
    package func namedRows(_ sql: String, _ bindings: [SQLValue]) throws -> [(names: [String], values: [SQLValue])] {
        var rows: [(names: [String], values: [SQLValue])] = []
        var names: [String] = []
        try each(sql, bindings, first: { names = $0.columnNames }) { rows.append((names, $0.columns.map($0.value))) }
        return rows
    }

    package var lastRowID: Int64 { sqlite3_last_insert_rowid(handle) }

    /// Commits if `body` returns, and rolls back if it throws. Takes the write lock at once.
    package func transaction<Value>(_ body: () throws -> Value) throws -> Value {
        try execute("BEGIN IMMEDIATE")
        do {
            let value = try body()
            try execute("COMMIT")
            return value
        } catch {
            try rollBack(after: error)
        }
    }

    /// Rolls back an open transaction. Fails, and stays open, while a statement made through `handle` is unfinalised.
    package func close() throws {
        guard isOpen else { return }
        cache = [:]
        system?.failure = nil
        guard sqlite3_close(handle) == SQLITE_OK else {
            throw ScrubJayError(.busy, "\(path) has unfinished statements", hint: "finalise them, then close it")
        }
        isOpen = false
        directory = nil
        if let failure = system?.failure { throw failure }
    }

    func storage() throws -> DatabaseStorage {
        guard let system else { throw ScrubJayError(.unsupported, "the pages of \(path) are out of scrubjay's sight") }
        return system.main
    }

    func rollBack(after error: any Error) throws -> Never {
        guard isInTransaction, case .failure(let second) = Result(catching: { try execute("ROLLBACK") }) else {
            throw error
        }
        throw ScrubJayError(error).followed(
            by: "; the rollback failed too: \(ScrubJayError(second).message)",
            hint: "open the database again, which finishes the rollback")
    }

    /// Sets aside bytes at the end of each page of a new database.
    private func reserve(_ count: Int) throws {
        var bytes = Int32(count)
        try check { sqlite3_file_control(handle, "main", SQLITE_FCNTL_RESERVE_BYTES, &bytes) }
    }

    func prepare(_ sql: String) throws -> SQLiteStatement {
        guard let statement = try sql.withCString({ try prepare(at: $0).statement }) else {
            throw ScrubJayError(.sql, "\(path): the statement is empty", hint: "check the statement")
        }
        return statement
    }

    /// Prepares the first statement of the text. There is none in white space and comments.
    func prepare(at text: UnsafePointer<CChar>) throws -> (statement: SQLiteStatement?, rest: UnsafePointer<CChar>) {
        var prepared: OpaquePointer? = nil
        var rest: UnsafePointer<CChar>? = nil
        var statement: SQLiteStatement?
        try check {
            defer { statement = prepared.map(SQLiteStatement.init) }
            return sqlite3_prepare_v2(handle, text, -1, &prepared, &rest)
        }
        return (statement, rest ?? text)
    }

    /// Returns whether there is a row.
    func step(_ statement: SQLiteStatement) throws -> Bool {
        try check { sqlite3_step(statement.handle) } == SQLITE_ROW
    }

    /// Makes a call to SQLite. A failure below it is thrown even where SQLite carries on, as `integrity_check` does.
    @discardableResult
    private func check(_ call: () -> Int32) throws -> Int32 {
        guard isOpen else { throw ScrubJayError(.usage, "\(path) is closed", hint: "open it again") }
        system?.failure = nil
        system?.wasRefused = false
        let code = call()
        if let failure = system?.failure { throw failure }
        guard code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE else { throw error(for: code) }
        return code
    }

    private func each(
        _ sql: String, _ bindings: [SQLValue], first: (SQLiteStatement) -> Void = { _ in },
        row: (SQLiteStatement) -> Void
    ) throws {
        func run(_ statement: SQLiteStatement) throws {
            defer { statement.reset() }
            try check { statement.bind(bindings) }
            guard try step(statement) else { return }
            first(statement)
            repeat { row(statement) } while try step(statement)
        }
        // Strings that differ only in Unicode normalisation are equal, and as SQL they are not.
        if let known = cache[sql],
            String(cString: sqlite3_sql(known.handle)).utf8.elementsEqual(sql.utf8)
        {
            return try run(known)
        }
        try sql.withCString { start in
            var text = start
            while case (let statement?, let rest) = try prepare(at: text) {
                // Many pragmas act when they are prepared, so they cannot be kept.
                if text == start, rest.pointee == 0, sqlite3_strlike("%pragma%", start, 0) != 0 {
                    if cache.count >= 64 { cache = [:] }
                    cache[sql] = statement
                }
                guard try bindings.isEmpty || prepare(at: rest).statement == nil else {
                    throw ScrubJayError(.sql, "\(path): values are bound to one statement", hint: "run them one by one")
                }
                try run(statement)
                text = rest
            }
        }
    }
}

/// Waits about a minute. The naps are short and uneven, so that a busy rival cannot starve this connection.
private func waitForLock(_: UnsafeMutableRawPointer?, _ attempts: Int32) -> Int32 {
    guard attempts < 30_000 else { return 0 }
    Host.sleep(microseconds: .random(in: 500...3500))
    return 1
}

/// Keeps SQL from other files. A URI can name another VFS, so refusing the name in ours would not be enough.
private func authorize(
    _: UnsafeMutableRawPointer?, _ action: Int32, _ first: UnsafePointer<CChar>?,
    _ second: UnsafePointer<CChar>?, _: UnsafePointer<CChar>?, _: UnsafePointer<CChar>?
) -> Int32 {
    switch action {
    case SQLITE_ATTACH:
        // VACUUM attaches a nameless temporary database.
        return ["", ":memory:"].contains(first.map(String.init(cString:))) ? SQLITE_OK : SQLITE_DENY
    case SQLITE_FUNCTION:
        // Both run native code of the statement's choosing.
        let isNative: Bool =
            sqlite3_stricmp(second, "load_extension") == 0 || sqlite3_stricmp(second, "fts3_tokenizer") == 0
        return isNative ? SQLITE_DENY : SQLITE_OK
    default:
        return SQLITE_OK
    }
}
