import ScrubJayFiles
import ScrubJayVault

extension Fixture {
    func files(writable: Bool = false) throws -> DatabaseFiles {
        try DatabaseFiles(
            main: directory.openFile("db", writable: writable), wal: directory.openFileIfPresent("db-wal"),
            journal: directory.openFileIfPresent("db-journal"), key: key)
    }

    /// A verified copy, in WAL mode if this one is.
    func rebuilt(keyed: Bool) throws -> Fixture {
        let copy = try Fixture(keyed: keyed, create: false)
        let (source, file) = try (files(), copy.directory.createFile("db"))
        try DatabaseRebuilder.rebuild(
            source, into: file, key: copy.key, walMode: DatabaseRebuilder.isInWALMode(source), meter: Meter())
        try DatabaseRebuilder.verify(file, key: copy.key, against: source, meter: Meter())
        return copy
    }

    func redacted(_ statements: String...) throws -> Fixture {
        let copy = try Fixture(keyed: false, create: false)
        try DatabaseRebuilder.redact(
            files(), statements: statements, into: copy.directory.createFile("db"), scratch: copy.directory,
            walMode: false, meter: Meter())
        return copy
    }

    /// A plain database that SQLite creates from nothing, so that the script can choose its layout.
    static func plain(_ script: String) throws -> Fixture {
        let fixture = try Fixture(keyed: false, create: false)
        try fixture.scratch.write("db", [])
        try fixture.open().execute("PRAGMA synchronous = OFF; PRAGMA secure_delete = OFF;" + script)
        return fixture
    }
}

/// The schema, the settings and every row, read through SQL.
func dump(_ run: (String) throws -> [String]) throws -> [String] {
    var lines = try run("SELECT type, name, tbl_name, sql FROM sqlite_master ORDER BY 1, 2")
    for pragma in ["user_version", "application_id", "encoding", "auto_vacuum"] { lines += try run("PRAGMA \(pragma)") }
    for table in try run("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0 ORDER BY 1") {
        let columns = try run("SELECT name FROM pragma_table_info('\(table)')")
            .map { "typeof(\"\($0)\"), hex(\"\($0)\")" }
        let hasRowid = try run("SELECT wr FROM pragma_table_list('\(table)')") == ["0"]
        lines += try run("SELECT \(hasRowid ? "_rowid_," : "") \(columns.joined(separator: ",")) FROM \"\(table)\"")
    }
    return lines
}
