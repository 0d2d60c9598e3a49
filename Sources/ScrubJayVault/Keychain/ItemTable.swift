import ScrubJayFiles
import ScrubJayWipe

/// The keychain's rows, still encrypted. Used only while the home's lock is held.
struct ItemTable {
    struct Row {
        let keyID: String
        /// An HMAC of the item's name.
        let tag: [UInt8]
        let keyClass: String
        let salt: [UInt8]
        let attributes: [UInt8]
        let content: [UInt8]
    }

    static let fileName: BytePath = "keychain.db"
    private static let journalName: BytePath = "keychain.db-journal"
    /// "sjkc".
    private static let applicationID: Int64 = 0x736A_6B63
    private static let schema: String = """
        CREATE TABLE items (owner TEXT NOT NULL, key_id TEXT NOT NULL, tag BLOB NOT NULL, class TEXT NOT NULL,
            salt BLOB NOT NULL, attributes BLOB NOT NULL, content BLOB NOT NULL, UNIQUE (owner, tag));
        PRAGMA application_id = \(applicationID); PRAGMA user_version = 1
        """

    private let connection: SQLiteConnection

    /// Nil if nothing was ever stored.
    static func reading<Value>(_ home: Home, _ body: (ItemTable) throws -> Value) throws -> Value? {
        guard try home.directory.status(of: fileName) != nil else { return nil }
        let table = ItemTable(
            connection: try SQLiteConnection(directory: home.directory, name: fileName, access: .inspect, key: nil))
        return try table.hasSchema() ? body(table) : nil
    }

    /// Runs `body` in one durable transaction.
    static func writing<Value>(_ home: Home, _ body: (ItemTable) throws -> Value) throws -> Value {
        // First without the right to write, so that a damaged or newer file is left exactly as it is.
        let isNew = try reading(home) { _ in } == nil
        try home.directory.wipeLeftovers()
        if try home.directory.status(of: fileName) == nil {
            try home.directory.store([], as: fileName, predecessor: .refuse)
        }
        let table = ItemTable(
            connection: try SQLiteConnection(directory: home.directory, name: fileName, access: .readWrite, key: nil))
        let value: Value = try table.connection.transaction {
            if isNew { try table.connection.execute(schema, []) }
            return try body(table)
        }
        try table.connection.close()
        // SQLite passes over a journal that a killed run had not completed, and that has copies of rows.
        if try wasInterrupted(in: home) { try home.directory.wipeIfPresent(journalName) }
        // A transaction that changed nothing syncs nothing, yet the caller relies on what a killed run committed.
        try home.directory.sync()
        return value
    }

    /// Whether a run was killed in a transaction. The next `writing` clears up after it.
    static func wasInterrupted(in home: Home) throws -> Bool {
        try [journalName, fileName].allSatisfy { try home.directory.status(of: $0) != nil }
    }

    static func deletePasscodeBoundItems(in home: Home) throws {
        guard try home.directory.status(of: fileName) != nil else { return }
        try writing(home) {
            try $0.connection.execute("DELETE FROM items WHERE class = ?", [text(KeyClass.passcodeSet.rawValue)])
        }
    }

    func row(of owner: KeyOwner, tag: [UInt8]) throws -> Row? {
        try select("content", "AND tag = ?", [Self.text(owner.description), .blob(tag)]).first
    }

    func rows(of owner: KeyOwner, limit: Int64 = -1, withContents: Bool = false) throws -> [Row] {
        try select(
            withContents ? "content" : "x''", "ORDER BY tag LIMIT ?", [Self.text(owner.description), .integer(limit)])
    }

    func put(_ row: Row, of owner: KeyOwner) throws {
        try connection.execute(
            "INSERT OR REPLACE INTO items VALUES (?, ?, ?, ?, ?, ?, ?)",
            [
                Self.text(owner.description), Self.text(row.keyID), .blob(row.tag), Self.text(row.keyClass),
                .blob(row.salt), .blob(row.attributes), .blob(row.content),
            ])
    }

    func delete(tag: [UInt8], of owner: KeyOwner) throws {
        try connection.execute(
            "DELETE FROM items WHERE owner = ? AND tag = ?", [Self.text(owner.description), .blob(tag)])
    }

    func deleteAll(of owner: KeyOwner) throws {
        try connection.execute("DELETE FROM items WHERE owner = ?", [Self.text(owner.description)])
    }

    func checkIntegrity() throws {
        guard try connection.query("PRAGMA integrity_check(1)", []) == [[Self.text("ok")]] else {
            throw ScrubJayError.damaged("it fails SQLite's integrity check").about(connection.path)
        }
    }

    private func select(_ content: String, _ condition: String, _ bindings: [SQLValue]) throws -> [Row] {
        let sql: String =
            "SELECT key_id, tag, class, salt, attributes, \(content) FROM items WHERE owner = ? \(condition)"
        return try connection.query(sql, bindings).map { values in
            let bytes: [[UInt8]] = values.map {
                switch $0 {
                case .text(let bytes), .blob(let bytes): bytes
                case .null, .integer, .real: []
                }
            }
            return Row(
                keyID: String(decoding: bytes[0], as: UTF8.self), tag: bytes[1],
                keyClass: String(decoding: bytes[2], as: UTF8.self), salt: bytes[3], attributes: bytes[4],
                content: bytes[5])
        }
    }

    private func hasSchema() throws -> Bool {
        let numbers: [Int64] = try ["application_id", "user_version", "page_count"].map {
            if case .integer(let number) = try connection.query("PRAGMA \($0)", []).first?.first { number } else { -1 }
        }
        if numbers[2] == 0 { return false }
        guard numbers[0] == Self.applicationID, numbers[1] > 0 else {
            throw ScrubJayError.damaged("it is not a scrubjay keychain").about(connection.path)
        }
        if numbers[1] > 1 { throw ScrubJayError.tooNew(numbers[1]).about(connection.path) }
        return true
    }

    private static func text(_ value: String) -> SQLValue { .text(Array(value.utf8)) }
}
