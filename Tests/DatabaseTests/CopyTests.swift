import ScrubJayFiles
import ScrubJayTestSupport
import ScrubJayVault
import Testing

/// The pages that we lay out ourselves, judged by SQLite's own reader, writer and integrity check.
@Suite struct CopyTests {
    static let layouts = [
        "", "PRAGMA page_size = 512; PRAGMA auto_vacuum = FULL;", "PRAGMA page_size = 65536;",
        "PRAGMA page_size = 1024; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA encoding = 'UTF-16le';",
    ]

    private func requireSoundCopies(of source: Fixture, then changes: String) throws {
        let expected = try dump(source.open(.inspect).lines)
        for keyed in [true, false] {
            let rebuilt = try source.rebuilt(keyed: keyed)
            defer { withExtendedLifetime(rebuilt) {} }
            let copy = try rebuilt.open()
            #expect(try dump(copy.lines) == expected)
            #expect(try copy.lines("PRAGMA freelist_count; PRAGMA integrity_check") == ["0", "ok"])
            #expect(try copy.lines("PRAGMA synchronous = OFF; \(changes); PRAGMA integrity_check").last == "ok")
        }
    }

    @Test(arguments: layouts)
    func rowsFromOneByteToManyPagesReadBack(layout: String) throws {
        let sizes = [1, 2, 100, 470, 1000, 3970, 3981, 4016, 4061, 4096, 8100, 20_000, 65_500, 300_000]
        let rows = sizes.map { "INSERT INTO t VALUES (randomblob(\($0))), (randomblob(\($0) + 1));" }.joined()
        let source = try Fixture.plain(
            layout + "CREATE TABLE t(v); CREATE INDEX i ON t(v); CREATE VIRTUAL TABLE f USING fts5(v); \(rows)"
                + "INSERT INTO f SELECT hex(v) FROM t")
        try requireSoundCopies(of: source, then: "DELETE FROM t WHERE rowid % 2; PRAGMA incremental_vacuum; \(rows)")
    }

    /// Every count of rows ends the last pages of each level in another way.
    @Test(arguments: layouts.prefix(2))
    func treesOfEveryShapeAreSound(layout: String) throws {
        let tables = (0..<70).map { count in
            """
            CREATE TABLE t\(count)(v); CREATE INDEX i\(count) ON t\(count)(v);
            CREATE TABLE k\(count)(v PRIMARY KEY) WITHOUT ROWID;
            \(fill("t\(count)", count, "randomblob(\(layout.isEmpty ? 900 : 90))")) INSERT INTO k\(count) SELECT * FROM t\(count);
            """
        }
        let tiny = "CREATE TABLE tiny(v PRIMARY KEY) WITHOUT ROWID; \(fill("tiny", 900, "i - 1"))"
        try requireSoundCopies(
            of: Fixture.plain(layout + "BEGIN;" + tables.joined() + tiny + "COMMIT"),
            then: "DROP TABLE t3; DROP TABLE k69; DELETE FROM t68 WHERE rowid % 3; DELETE FROM tiny WHERE v < 2")
    }

    @Test(arguments: [3700, 3850, 3900, 3930, 3990, 4020, 9000])
    func aSchemaThatJustMissesTheFirstPageIsSound(length: Int) throws {
        let source = try Fixture.plain("CREATE TABLE t(v /*\(String(repeating: "x", count: length))*/)")
        try requireSoundCopies(of: source, then: "CREATE TABLE u(v); DROP TABLE t")
    }

    @Test func aZeroedPageIsDamageUnlessItIsFree() throws {
        let fixture = try Fixture(keyed: true)
        try fixture.open().execute("CREATE TABLE t(v); INSERT INTO t VALUES (randomblob(30000))")
        let zero = {
            try fixture.directory.openFile("db", writable: true).write(.init(repeating: 0, count: 4096), at: 6 * 4096)
        }
        let intact = try Fixture(keyed: false, create: false)
        try fixture.copy(to: intact)
        try zero()
        #expect(failure { try fixture.open(.inspect).authenticate(meter: Meter()) }?.code == .damaged)
        #expect(failure { try fixture.open().lines("SELECT hex(v) FROM t") }?.code == .damaged)
        try intact.copy(to: fixture)
        try fixture.open().execute("DELETE FROM t")
        try zero()
        try fixture.open(.inspect).authenticate(meter: Meter())
    }
}

@Suite struct ForeignKeyTests {
    static let schema = """
        CREATE TABLE users(id INTEGER PRIMARY KEY); INSERT INTO users VALUES (1), (2);
        CREATE TABLE messages(id INTEGER PRIMARY KEY, user REFERENCES users ON DELETE CASCADE);
        CREATE TABLE files(message REFERENCES messages ON DELETE CASCADE);
        CREATE TABLE seen(user REFERENCES users ON DELETE SET NULL);
        INSERT INTO messages VALUES (10, 1), (20, 2); INSERT INTO files VALUES (10), (20); INSERT INTO seen VALUES (1);
        """
    static let counts = "SELECT (SELECT count(*) FROM users), count(*), (SELECT count(user) FROM seen) FROM files"

    @Test(
        arguments: [
            "", "CREATE TABLE audit(user REFERENCES users); INSERT INTO audit VALUES (1)",
            "CREATE TABLE odd(v REFERENCES users(missing) ON DELETE CASCADE, w REFERENCES gone ON DELETE CASCADE)",
            "CREATE TABLE odd(user NOT NULL REFERENCES users ON DELETE SET NULL); INSERT INTO odd VALUES (1)",
            "CREATE TABLE audit(user REFERENCES users ON DELETE RESTRICT); INSERT INTO audit VALUES (1)",
            "CREATE TABLE audit(user REFERENCES users DEFERRABLE INITIALLY DEFERRED); INSERT INTO audit VALUES (1)",
        ], ["DELETE FROM users WHERE id = 1", "BEGIN; /* one */ delete from users where id = 1; COMMIT"])
    func aDeleteCascadesWhateverElseRefersToTheRow(more: String, statement: String) throws {
        #expect(try Fixture.plain(Self.schema + more).redacted(statement).open().lines(Self.counts) == ["1|1|0"])
    }

    @Test(arguments: [
        "WITH x AS (SELECT 1) REPLACE INTO users SELECT * FROM x",
        "DELETE FROM users; INSERT INTO users VALUES (1), (2)", "INSERT INTO messages VALUES (30, 99)",
        "CREATE TABLE new AS SELECT * FROM users; DROP TABLE users; ALTER TABLE new RENAME TO users",
        "PRAGMA foreign_keys = OFF; DELETE FROM users; INSERT INTO users VALUES (3), (4)",
    ])
    func otherStatementsTakeNoRowsWithThem(statement: String) throws {
        #expect(try Fixture.plain(Self.schema).redacted(statement).open().lines(Self.counts) == ["2|2|1"])
    }

    @Test func keysAreComparedAsSQLiteComparesThemAndChainsAreFollowed() throws {
        let source = try Fixture.plain(
            """
            CREATE TABLE a(name COLLATE NOCASE, n INT, PRIMARY KEY (name, n)); INSERT INTO a VALUES ('Al', 1), ('Bo', 1);
            CREATE TABLE b(id INTEGER PRIMARY KEY, name, n TEXT, up REFERENCES b ON DELETE CASCADE,
                FOREIGN KEY (name, n) REFERENCES A ON DELETE CASCADE);
            INSERT INTO b VALUES (1, 'AL', '1', NULL), (2, NULL, 0, 1), (3, NULL, 0, 2), (4, 'bo', 1, NULL), (5, 'x', 1, NULL)
            """)
        #expect(try source.redacted("DELETE FROM a WHERE name = 'al'").open().lines("SELECT id FROM b") == ["4", "5"])
    }

    @Test func aCascadeThatCannotRunIsAnError() throws {
        let trigger = "CREATE TRIGGER t AFTER DELETE ON messages BEGIN SELECT apps_own(); END"
        let error = failure { try Fixture.plain(Self.schema + trigger).redacted("DELETE FROM users") }
        #expect(error?.message.hasSuffix("ON DELETE CASCADE for messages") == true)
    }
}
