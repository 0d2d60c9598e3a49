internal import CScrubJaySQLite
import ScrubJayFiles
import ScrubJayFormats

/// A row of `sqlite_master`.
struct SchemaEntry {
    let type: String
    let name: String
    /// The table that it is, or belongs to.
    let table: String
    let rootPage: Int64
    let sql: String
    /// All but the root page, byte for byte.
    let definition: [SQLValue]

    var isVirtualTable: Bool { type == "table" && rootPage == 0 }
}

extension SQLiteConnection {
    /// Throws `damaged` unless every page is authentic; a plain database gets SQLite's integrity check instead.
    /// It holds a read lock meanwhile, so other processes may have the database open.
    package func authenticate(meter: Meter) throws {
        let storage = try storage().watched(by: meter)
        defer { storage.meter = nil }
        guard storage.codec != nil else { return try storage.counting { try checkIntegrity(ofIndexes: true) } }
        // The lock lasts while the statement has a row.
        let reader = try prepare("SELECT count(*) FROM sqlite_master")
        defer { reader.reset() }
        _ = try step(reader)
        try storage.counting { try storage.eachPage { _, _ in } }
    }

    func schema() throws -> [SchemaEntry] {
        try query("SELECT CAST(rootpage AS INTEGER), type, name, sql, tbl_name FROM main.sqlite_master ORDER BY rowid")
            .map { row in
                let rootPage: Int64 = if case .integer(let number) = row[0] { number } else { 0 }
                return SchemaEntry(
                    type: row[1].string, name: row[2].string, table: row[4].string, rootPage: rootPage,
                    sql: row[3].string,
                    definition: Array(row[1...]))
            }
    }

    /// Throws if the schema needs a collation, function or module that this SQLite lacks. Reads no rows.
    func checkSchema() throws {
        // SQLite overlooks what it lacks when it loads a schema, but not when it creates one.
        let trial = try SQLiteConnection(
            DatabaseStorage(ScratchStorage(in: nil), path: path, codec: nil))
        try trial.execute("PRAGMA page_size = 512; PRAGMA cache_spill = OFF; PRAGMA writable_schema = ON")
        let entries = try schema()
        let created = entries.filter { $0.rootPage != 0 && !$0.sql.isEmpty && $0.name != "sqlite_sequence" }
        // A table at a time, with its indexes: creating one takes as long as the schema is.
        for family in Dictionary(grouping: created, by: { $0.table.lowercased() }).sorted(by: { $0.key < $1.key }) {
            try trial.execute("BEGIN")
            for entry in family.value.filter({ $0.type == "table" }) + family.value.filter({ $0.type == "index" }) {
                _ = try trial.step(trial.prepare(entry.sql))
            }
            try trial.execute("ROLLBACK")
        }
        for entry in entries where entry.isVirtualTable {
            do {
                _ = try prepare("SELECT 1 FROM main.\(entry.name.sqlName)")
            } catch let error as ScrubJayError where error.code == .sql {
                // A known module keeps everything in ordinary tables, which copy without, say, its tokenizer.
                if String(cString: sqlite3_errmsg(handle)).hasPrefix("no such module") { throw error }
            }
        }
    }

    /// For a new connection, which can use no virtual table afterwards.
    func checkIntegrity(ofIndexes: Bool) throws {
        // From 3.44 the check asks virtual tables too, and fails on sound ones that it cannot read. Their data lies in
        // ordinary tables, which are checked.
        sqlite3_drop_modules(handle, nil)
        // A row that breaks a CHECK constraint is the app's own affair. The cache serves the lookups in indexes.
        try execute("PRAGMA ignore_check_constraints = ON; PRAGMA cache_size = -16000")
        let verdict: String =
            try query("PRAGMA \(ofIndexes ? "integrity" : "quick")_check(1)").first?.first?.string ?? ""
        try execute("PRAGMA ignore_check_constraints = OFF; PRAGMA cache_size = -2000; PRAGMA shrink_memory")
        guard verdict == "ok" else {
            throw ScrubJayError.damagedDatabase(path, String(verdict.split(separator: "\n").last ?? "").printable)
        }
    }

    /// Interrupts statements once the meter is cancelled.
    func stop(with meter: Meter) {
        guard let system else { return }
        system.main.meter = meter
        sqlite3_progress_handler(
            handle, 10_000,
            { context in
                let system: VirtualFileSystem? = context.map { Unmanaged.fromOpaque($0).takeUnretainedValue() }
                return system?.main.meter?.isCancelled == true ? 1 : 0
            }, Unmanaged.passUnretained(system).toOpaque())
    }
}

extension SQLValue {
    var string: String {
        switch self {
        case .text(let bytes), .blob(let bytes): String(decoding: bytes, as: UTF8.self)
        case .null, .integer, .real: ""
        }
    }
}
