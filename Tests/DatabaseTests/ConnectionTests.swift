import Foundation
import ScrubJayFiles
import ScrubJayTestSupport
import ScrubJayVault
import Synchronization
import Testing

@Suite struct ConnectionTests {
    @Test(arguments: [false, true]) func valuesComeBackExactly(keyed: Bool) throws {
        let fixture = try Fixture(keyed: keyed)
        let values: [SQLValue] = [
            .null, .integer(.min), .real(0.1), .text([]), .text([0x61, 0, 0xFF]), .blob([]),
            .blob(try .random(count: 20000)),
        ]
        let writer = try fixture.open()
        try writer.execute("CREATE TABLE t(v)")
        try writer.transaction { for value in values { try writer.execute("INSERT INTO t VALUES (?)", [value]) } }
        try writer.close()
        #expect(try fixture.open(.inspect).query("SELECT v FROM t") == values.map { [$0] })
        #expect(try fixture.names() == ["db"])
        #expect(try fixture.scratch.read("db").starts(with: fixture.key?.salt ?? Array("SQLite format 3".utf8)))
        #expect(failure { try writer.query("SELECT 1") }?.code == .usage)
    }

    @Test(arguments: [false, true]) func rollbackRestoresPagesThatWereAlreadyWritten(keyed: Bool) throws {
        let fixture = try Fixture(keyed: keyed)
        let database = try fixture.open()
        try database.execute("PRAGMA cache_size = 5; CREATE TABLE t(v);" + fill("t", 500, "printf('%500d', i)"))
        let error = failure {
            try database.transaction {
                try database.execute("UPDATE t SET v = 1 || v; SAVEPOINT s; DELETE FROM t; ROLLBACK TO s")
                #expect(try database.lines("SELECT count(*), min(length(v)) FROM t") == ["500|501"])
                throw ScrubJayError.cancelled
            }
        }
        #expect(error?.code == .cancelled)
        #expect(try database.lines("SELECT sum(v) FROM t; VACUUM; PRAGMA integrity_check") == ["125250", "ok"])
    }

    @Test(arguments: [false, true]) func eightWritersLoseNothing(keyed: Bool) throws {
        let fixture = try Fixture(keyed: keyed)
        try fixture.open().execute("CREATE TABLE t(n); INSERT INTO t VALUES (0)")
        let errors = Mutex<[ScrubJayError?]>([])
        let group = DispatchGroup()
        for _ in 0..<8 {
            group.enter()
            Thread.detachNewThread {
                let error = failure {
                    for _ in 0..<10 {
                        let database = try fixture.open()
                        try database.transaction {
                            let next = try database.query("SELECT n + 1 FROM t")[0]
                            try database.execute("UPDATE t SET n = ?", next)
                        }
                    }
                    return ()
                }
                errors.withLock { $0.append(error) }
                group.leave()
            }
        }
        group.wait()
        #expect(errors.withLock { $0.compactMap { $0?.message } } == [])
        #expect(try fixture.open().lines("SELECT n FROM t") == ["80"])
    }

    @Test func aRivalWriterIsBusyAndClosingAThirdConnectionDropsNoLock() throws {
        let fixture = try Fixture(keyed: true)
        let (first, second) = try (fixture.open(), fixture.open())
        try second.execute("PRAGMA busy_timeout = 0")
        try first.transaction {
            try fixture.open().close()
            #expect(failure { try second.execute("CREATE TABLE t(v)") }?.code == .busy)
        }
        try second.execute("CREATE TABLE t(v)")
    }

    @Test func theGateFailsTheNextTransaction() throws {
        let fixture = try Fixture(keyed: true)
        let isLocked = Atomic(false)
        let gate: @Sendable () throws -> Void = {
            if isLocked.load(ordering: .relaxed) { throw ScrubJayError(.locked, "locked") }
        }
        let open = {
            try SQLiteConnection(
                directory: fixture.directory, name: "db", access: .readWrite, key: fixture.key, gate: gate)
        }
        let database = try open()
        try database.execute("PRAGMA locking_mode = EXCLUSIVE; CREATE TABLE t(v); INSERT INTO t VALUES (1)")
        try database.execute("BEGIN; SELECT * FROM t")
        isLocked.store(true, ordering: .relaxed)
        #expect(failure { try database.execute("DELETE FROM t") }?.code == .locked)
        #expect(failure { try database.query("SELECT * FROM t") }?.code == .locked)
        #expect(failure(open)?.code == .locked)
        isLocked.store(false, ordering: .relaxed)
        #expect(try database.lines("SELECT * FROM t") == ["1"])
    }

    @Test func sqlReachesNoOtherFile() throws {
        let fixture = try Fixture(keyed: true)
        let (database, other) = (try fixture.open(), fixture.scratch.path("other"))
        for sql in [
            "ATTACH '\(other)' AS o", "ATTACH 'file:\(other)?vfs=unix' AS o", "ATTACH '' || '\(other)' AS o",
            "VACUUM INTO '\(other)'", "VACUUM INTO 'file:\(other)?vfs=unix'", "VACUUM INTO '/copy'",
            "SELECT load_extension('\(other)')",
        ] {
            #expect(failure { try database.execute(sql) }?.code == .sql, "\(sql)")
        }
        #expect(try fixture.names() == ["db"])
    }

    @Test(arguments: ["db", "db-journal", "db-wal"]) func linksAreNotFollowed(name: String) throws {
        let fixture = try Fixture(keyed: false)
        try fixture.scratch.write("outside", fixture.scratch.read("db"))
        let before = try fixture.scratch.read("outside")
        if name == "db" { try fixture.directory.remove("db") }
        try FileManager.default.createSymbolicLink(atPath: fixture.scratch.path(name), withDestinationPath: "outside")
        #expect(failure { try fixture.open().execute("CREATE TABLE t(v)") }?.code == .unsupported)
        #expect(try fixture.scratch.read("outside") == before)
    }

    @Test func aMissingFileIsNotCreated() throws {
        let fixture = try Fixture(keyed: false, create: false)
        #expect(failure { try fixture.open() }?.code == .missing)
        #expect(try fixture.names() == [])
    }

    @Test func aReplacedFileTakesNoMoreWrites() throws {
        let fixture = try Fixture(keyed: true)
        let database = try fixture.open()
        try fixture.directory.rename("db", to: "old")
        #expect(failure { try database.execute("CREATE TABLE t(v)") }?.code == .changed)
    }

    @Test func scriptErrorsNameTheLineAndQuoteNoValue() throws {
        let database = try Fixture(keyed: false).open(.inspect)
        let error = try #require(failure { try database.lines("SELECT 1;\n-- note\nSELECT 1 'a' 'hunter2';") })
        #expect(error.code == .sql && error.message.hasPrefix("line 3") && !error.message.contains("hunter2"))
        #expect(try database.lines("SELECT 1, NULL, 1.5, 'x'") == ["1||1.5|x"])
        #expect(failure { try database.lines("CREATE TABLE t(v)") }?.code == .readOnly)
    }

    @Test func aScriptMeansTheSameFromAnyEditor() throws {
        let database = try Fixture(keyed: false).open(.inspect)
        #expect(try database.lines("\u{FEFF}SELECT 1;\r\n;; -- note\r\nSELECT\t2\r\n-- end") == ["1", "2"])
        #expect(try database.lines("") == [])
        let wide: [UInt8] = "SELECT 1".utf8.flatMap { [$0, 0] }
        #expect(failure { try SQLScript(on: database).run(wide) { _ in } }?.hint == "give them as UTF-8 text")
    }

    @Test func aScriptThatLeavesATransactionOpenIsRolledBack() throws {
        let fixture = try Fixture(keyed: true)
        let database = try fixture.open()
        #expect(failure { try database.lines("CREATE TABLE t(v); BEGIN; INSERT INTO t VALUES (1)") }?.code == .sql)
        #expect(try database.lines("SELECT count(*) FROM t") == ["0"])
    }

    @Test func thePageLayoutAndJournalModeStay() throws {
        let fixture = try Fixture(keyed: true)
        let script = """
            CREATE TABLE t(v); PRAGMA page_size = 1024; VACUUM; PRAGMA page_size; PRAGMA locking_mode = EXCLUSIVE;
            PRAGMA journal_mode = WAL; INSERT INTO t VALUES (1)
            """
        #expect(try fixture.open().lines(script) == ["4096", "exclusive", "delete"])
        #expect(try fixture.open().lines("SELECT v FROM t") == ["1"])
    }
}
