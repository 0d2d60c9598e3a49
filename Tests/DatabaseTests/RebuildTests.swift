import Foundation
import ScrubJayFiles
import ScrubJayTestSupport
import ScrubJayVault
import Testing

@Suite struct RebuildTests {
    static let everything = """
        PRAGMA user_version = -7; PRAGMA application_id = 1234; BEGIN;
        CREATE TABLE bare(v); \(fill("bare", 300, "printf('kept-%d', i)")) DELETE FROM bare WHERE rowid % 3 = 1;
        INSERT INTO bare(rowid, v) VALUES (-5, randomblob(70000)), (9223372036854775807, 0.1), (400, x'');
        ALTER TABLE bare ADD COLUMN later DEFAULT 'd';
        CREATE TABLE counted(id INTEGER PRIMARY KEY AUTOINCREMENT, v UNIQUE COLLATE NOCASE CHECK (v != 'bad'));
        PRAGMA ignore_check_constraints = ON; INSERT INTO counted VALUES (1, 'bad'), (90, 'deleted-row');
        DELETE FROM counted WHERE id = 90;
        CREATE TABLE keyed(k PRIMARY KEY, v) WITHOUT ROWID; \(fill("keyed", 200, "printf('%*d', i * 9, i), i"))
        CREATE TABLE made(a INT REFERENCES missing, b INT AS (a * 2), c INT AS (a * 3) STORED) STRICT;
        INSERT INTO made(rowid, a) VALUES (7, 1);
        CREATE INDEX partial ON keyed(v + 1 DESC) WHERE v > 5;
        CREATE VIEW seen AS SELECT unknown_function(v) FROM bare;
        CREATE VIRTUAL TABLE five USING fts5(body); INSERT INTO five VALUES ('scrub jay');
        CREATE VIRTUAL TABLE four USING fts4(body); INSERT INTO four VALUES ('blue jay');
        CREATE VIRTUAL TABLE boxes USING rtree(id, x0, x1); INSERT INTO boxes VALUES (3, 1, 2);
        CREATE TRIGGER fired AFTER INSERT ON counted BEGIN DELETE FROM bare; END; ANALYZE;
        CREATE TABLE gone(v); \(fill("gone", 9, "printf('%999s', 'dropped-row')")) COMMIT; DELETE FROM gone;
        """

    @Test(arguments: [
        "", "PRAGMA page_size = 512; PRAGMA encoding = 'UTF-16be';",
        "PRAGMA page_size = 65536; PRAGMA auto_vacuum = INCREMENTAL;",
    ])
    func everythingButDeletedRowsCarriesOver(layout: String) throws {
        let source = try Fixture.plain(layout + Self.everything)
        let (before, expected) = try (source.snapshot(), dump(source.open(.inspect).lines))
        #expect(try DatabaseRebuilder.obstacle(source.files()) == nil)
        let protected = try source.rebuilt(keyed: true)
        #expect(try !protected.holds("kept-"))
        let rekeyed = try protected.rebuilt(keyed: true)
        for copy in try [protected, rekeyed, rekeyed.rebuilt(keyed: false), source.rebuilt(keyed: false)] {
            #expect(try dump(copy.open().lines) == expected)
            let search = "SELECT * FROM five('jay'); SELECT * FROM four WHERE body MATCH 'jay'; SELECT id FROM boxes"
            #expect(try copy.open().lines(search) == ["scrub jay", "blue jay", "3"])
            #expect(try !copy.holds("dropped-row"))
        }
        #expect(try !layout.isEmpty || source.holds("dropped-row"))
        #expect(try source.snapshot() == before)
    }

    @Test(arguments: ["", "CREATE TABLE t(id INTEGER PRIMARY KEY AUTOINCREMENT); DROP TABLE t"])
    func anEmptyDatabaseCarriesOver(script: String) throws {
        let reverted = try Fixture.plain(script).rebuilt(keyed: true).rebuilt(keyed: false)
        #expect(try reverted.open().lines("CREATE TABLE t(v); PRAGMA integrity_check") == ["ok"])
    }

    @Test(arguments: [
        "UPDATE bare SET v = 0.2 WHERE v = 0.1", "UPDATE bare SET rowid = 401 WHERE rowid = 400",
        "UPDATE bare SET v = zeroblob(70000) WHERE rowid = -5", "UPDATE keyed SET v = 0 WHERE v = 100",
        "DROP INDEX partial", "DROP TRIGGER fired", "PRAGMA user_version = 1", "UPDATE sqlite_sequence SET seq = 1",
        "CREATE TABLE more(v)",
    ])
    func verifyNoticesAnyDifference(change: String) throws {
        let source = try Fixture.plain(Self.everything)
        let copy = try source.rebuilt(keyed: true)
        try copy.open().execute(change)
        let error = failure {
            try DatabaseRebuilder.verify(copy.files().main, key: copy.key, against: source.files(), meter: Meter())
        }
        #expect(error?.code == .unsupported && error?.message.contains("a copy differs") == true)
    }

    @Test(arguments: [
        ("CREATE TABLE t(v COLLATE theirs)", "no such collation sequence: theirs"),
        ("CREATE TABLE t(v CHECK (theirs(v)))", "no such function: theirs"),
        ("CREATE TABLE t(v", "it is damaged: malformed database schema"),
        ("CREATE VIRTUAL TABLE t USING theirs(v)", "no such module: theirs"),
    ])
    func whatSQLiteLacksIsAnObstacle(definition: String, reason: String) throws {
        let root = definition.contains("VIRTUAL") ? "0" : "rootpage"
        let source = try Fixture.plain(
            """
            CREATE TABLE t(v); PRAGMA writable_schema = ON;
            UPDATE sqlite_master SET sql = '\(definition)', rootpage = \(root)
            """)
        #expect(try DatabaseRebuilder.obstacle(source.files())?.hasPrefix(reason) == true)
        let error = failure { try source.rebuilt(keyed: true) }
        #expect(error?.code == .unsupported && error?.message.contains(reason) == true)
    }

    @Test(Peer.needed) func aProtectedDatabaseWithTheAppsOwnCollationStillReverts() throws {
        let source = try Fixture(keyed: true)
        let app = try Peer(source)
        try app.run(
            "CREATE TABLE t(v COLLATE backwards PRIMARY KEY)", "CREATE INDEX i ON t(twice(v))",
            "INSERT INTO t VALUES ('a'), ('b')")
        try app.close()
        #expect(try DatabaseRebuilder.obstacle(source.files()) == nil)
        let reverted = try source.rebuilt(keyed: true).rebuilt(keyed: false)
        #expect(try Peer(reverted).run("SELECT v FROM t ORDER BY v", "PRAGMA integrity_check") == ["b", "a", "ok"])
    }

    @Test func aDamagedPlainSourceIsUnsupportedOrCopiedAsItReads() throws {
        let original = try Fixture.plain(
            "PRAGMA page_size = 512; CREATE TABLE t(v UNIQUE);" + fill("t", 40, "printf('%*d', i * 15, i)"))
        let size = try original.scratch.read("db").count
        var refusals = 0
        for offset in Array(0..<110) + stride(from: 512, to: size, by: 512).flatMap({ [$0, $0 + 4, $0 + 9, $0 + 500] })
        {
            try original.flip(at: offset)
            do {
                let copy = try original.rebuilt(keyed: true)
                #expect(try dump(copy.open(.inspect).lines) == dump(original.open(.inspect).lines), "at \(offset)")
            } catch let error as ScrubJayError {
                #expect(error.code == .unsupported, "at \(offset): \(error)")
                refusals += 1
            }
            try original.flip(at: offset)
        }
        #expect(refusals > 50)
    }

    @Test func aCancelledRebuildStops() throws {
        let (source, meter) = (try Fixture.plain(Self.everything), Meter())
        meter.cancel()
        let file = try source.directory.createFile("copy")
        let error = failure {
            try DatabaseRebuilder.rebuild(source.files(), into: file, key: nil, walMode: false, meter: meter)
        }
        #expect(error?.code == .cancelled)
    }

    @Test func redactingLeavesNoTraceOfRemovedRows() throws {
        let source = try Fixture.plain(
            """
            CREATE TABLE users(name UNIQUE); INSERT INTO users VALUES ('zqsecret'), ('kept');
            CREATE TABLE ballast(v); \(fill("ballast", 400, "zeroblob(4000)"))
            CREATE VIRTUAL TABLE five USING fts5(body); INSERT INTO five SELECT name FROM users;
            CREATE VIRTUAL TABLE four USING fts4(body); INSERT INTO four SELECT name FROM users;
            CREATE VIRTUAL TABLE outer5 USING fts5(name, content = users); INSERT INTO outer5(outer5) VALUES ('rebuild');
            CREATE VIRTUAL TABLE none5 USING fts5(body, content = ''); INSERT INTO none5 VALUES ('zqsecret'), ('kept');
            CREATE VIRTUAL TABLE none4 USING fts4(body, content=''); INSERT INTO none4(docid, body) VALUES (2, 'kept');
            CREATE VIRTUAL TABLE boxes USING rtree_i32(id, x0, x1, +note);
            INSERT INTO boxes VALUES (1, 5, 6, 'a'), (2, 0x7A717365, 0x7A717365, 'b');
            """)
        let before = try source.snapshot()
        let result = try source.redacted(
            "DELETE FROM users WHERE name = 'zqsecret'", "DELETE FROM five WHERE body LIKE 'zq%'",
            "DELETE FROM four WHERE body LIKE 'zq%'; DELETE FROM boxes WHERE id = 2",
            "INSERT INTO none5(none5, rowid, body) VALUES ('delete', 1, 'zqsecret')")
        #expect(try !result.holds("zqse"))
        let search = """
            SELECT rowid FROM users; SELECT count(*) FROM five('kept'); SELECT rowid FROM none5('kept');
            SELECT docid FROM none4 WHERE body MATCH 'kept'; SELECT * FROM boxes; SELECT rtreecheck('boxes')
            """
        #expect(try result.open().lines(search) == ["2", "1", "2", "2", "1|5|6|a", "ok"])
        #expect(try result.names() == ["db"] && source.snapshot() == before)
        #expect(failure { try source.redacted("DELETE FROM nowhere") }?.code == .sql)
    }

    @Test(
        Peer.needed, .enabled(if: Shared.isPresent, "needs ../shared"),
        arguments: [
            "plaso/wal_database.db", "dfindexeddb/safari/17.3.1/IndexedDB.sqlite3", "grdb/Issue1383.sqlite",
            "sqlittle/values.sqlite", "sqlittle/withoutrowid.sqlite", "sqlittle/overflow.sqlite",
            "sqlittle/journal_persist.sqlite", "sqlittle/journal_hot.sqlite",
        ])
    func samplesSurviveBothDirections(sample: String) throws {
        let (source, reference) = try (Fixture(keyed: false, create: false), Fixture(keyed: false, create: false))
        for suffix in ["", "-wal", "-shm", "-journal"] {
            guard let bytes = FileManager.default.contents(atPath: Shared.samples.path + "/" + sample + suffix) else {
                continue
            }
            try source.scratch.write("db" + suffix, bytes)
        }
        try source.copy(to: reference)
        let obstacle = try DatabaseRebuilder.obstacle(source.files())
        guard !sample.contains("IndexedDB") else {
            #expect(obstacle == "no such collation sequence: IDBKEY")
            return
        }
        #expect(obstacle == nil)
        let stock = try Peer(reference)
        let expected = try dump { try stock.run($0) } + stock.run("PRAGMA journal_mode")
        let protected = try source.rebuilt(keyed: true)
        for copy in try [protected.rebuilt(keyed: false), protected] {
            let peer = try Peer(copy)
            #expect(try dump { try peer.run($0) } + peer.run("PRAGMA journal_mode") == expected)
        }
    }
}
