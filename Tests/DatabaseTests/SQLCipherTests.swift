import Foundation
import ScrubJayFiles
import ScrubJayTestSupport
import ScrubJayVault
import Testing

@Suite(Peer.needed) struct SQLCipherTests {
    static let rows = fill("t", 300, "printf('%900d', i)")
    static let summary = "SELECT count(*), sum(v) FROM t"

    @Test func eachReadsTheOthersWrites() throws {
        let fixture = try Fixture(keyed: true)
        let (ours, theirs) = try (fixture.open(), Peer(fixture))
        #expect(try theirs.run("PRAGMA cipher_version")[0].hasPrefix("4."))
        try ours.execute("CREATE TABLE t(v)")
        for round in 1...3 {
            try ours.execute(Self.rows)
            #expect(try theirs.run("SELECT count(*) FROM t", Self.rows) == ["\(round * 600 - 300)"])
            #expect(try ours.lines("SELECT count(*) FROM t") == ["\(round * 600)"])
        }
        try ours.execute("DELETE FROM t WHERE rowid > 300; VACUUM")
        #expect(
            try theirs.run(Self.summary, "PRAGMA cipher_integrity_check", "PRAGMA integrity_check") == [
                "300|45150", "ok",
            ])
    }

    @Test func pagesThatSQLiteNeverWritesAreAuthenticToo() throws {
        let fixture = try Fixture(keyed: true)
        try fixture.open().execute(
            "PRAGMA secure_delete = OFF; BEGIN; CREATE TABLE t(v); \(Self.rows) DELETE FROM t WHERE rowid > 1; COMMIT")
        #expect(try Peer(fixture).run(Self.summary, "PRAGMA cipher_integrity_check") == ["1|1"])
    }

    @Test func aFileThatSQLCipherCreatedOpens() throws {
        let fixture = try Fixture(keyed: true, create: false)
        try Peer(fixture, giveSalt: true).run("PRAGMA auto_vacuum = FULL", "CREATE TABLE t(v)", Self.rows)
        try DatabaseRebuilder.authenticate(fixture.files(), meter: Meter())
        #expect(try fixture.open().lines("DELETE FROM t WHERE rowid > 2;" + Self.summary) == ["2|3"])
        #expect(try Peer(fixture).run(Self.summary, "PRAGMA cipher_integrity_check") == ["2|3"])
    }

    /// A stock writer is killed with committed rows behind it and uncommitted pages on disk.
    static func killedWriter(keyed: Bool, mode: String, synchronous: String = "FULL") throws -> Fixture {
        let fixture = try Fixture(keyed: keyed)
        let writer = try Peer(fixture)
        try writer.run(
            "PRAGMA journal_mode = \(mode)", "PRAGMA synchronous = \(synchronous)", "PRAGMA cache_size = 5",
            "CREATE TABLE t(v)", rows, "BEGIN", "UPDATE t SET v = printf('%900d', 0)", rows)
        writer.kill()
        #expect(try fixture.names().contains(mode == "WAL" ? "db-wal" : "db-journal"))
        return fixture
    }

    @Test(arguments: [false, true], [("DELETE", "FULL"), ("PERSIST", "OFF"), ("WAL", "NORMAL")])
    func aKilledStockWriterLeavesExactlyItsCommits(keyed: Bool, mode: (String, String)) throws {
        let fixture = try Self.killedWriter(keyed: keyed, mode: mode.0, synchronous: mode.1)
        let before = try fixture.snapshot()
        #expect(try fixture.open(.inspect).lines(Self.summary) == ["300|45150"])
        #expect(try fixture.rebuilt(keyed: !keyed).open().lines(Self.summary) == ["300|45150"])
        #expect(try DatabaseRebuilder.isInWALMode(fixture.files()) == (mode.0 == "WAL"))
        try DatabaseRebuilder.authenticate(fixture.files(), meter: Meter())
        #expect(try fixture.snapshot() == before)

        #expect(try fixture.open().lines("INSERT INTO t VALUES (1);" + Self.summary) == ["301|45151"])
        #expect(try fixture.names() == ["db"])
        #expect(
            try Peer(fixture).run(Self.summary, "PRAGMA cipher_integrity_check", "PRAGMA integrity_check") == [
                "301|45151", "ok",
            ])
    }

    @Test(arguments: [false, true], ["DELETE", "WAL"])
    func settlingMakesTheSidecarsRedundant(keyed: Bool, mode: String) throws {
        let fixture = try Self.killedWriter(keyed: keyed, mode: mode)
        let before = try fixture.scratch.read("db")
        try DatabaseRebuilder.checkpoint(fixture.files(writable: true))
        let settled = try fixture.scratch.read("db")
        // A crash half-way, then the same call again.
        try fixture.scratch.write("db", settled.prefix(40960) + before.dropFirst(40960))
        #expect(try fixture.open(.inspect).lines(Self.summary) == ["300|45150"])
        try DatabaseRebuilder.checkpoint(fixture.files(writable: true))
        #expect(try fixture.scratch.read("db") == settled)
        for name in try fixture.directory.names() where name != "db" { try fixture.directory.remove(name) }
        #expect(try Peer(fixture).run(Self.summary, "PRAGMA integrity_check") == ["300|45150", "ok"])
    }

    @Test(arguments: [false, true], ["DELETE", "WAL"])
    func stockRollsBackOurUnfinishedTransaction(keyed: Bool, mode: String) throws {
        let fixture = try Fixture(keyed: keyed)
        let creator = try Peer(fixture)
        try creator.run("PRAGMA journal_mode = \(mode)", "CREATE TABLE t(v)")
        try creator.close()
        let writer = try fixture.open()
        try writer.execute("PRAGMA cache_size = 5; \(Self.rows)")
        let committed = try fixture.scratch.read("db")
        try writer.execute("BEGIN; UPDATE t SET v = printf('%900d', 0); \(Self.rows)")
        // A kill leaves the files as they are at that instant, and no locks.
        let atTheKill = try fixture.snapshot()
        try writer.close()
        for (name, bytes) in atTheKill { try fixture.scratch.write(name, bytes) }
        #expect(try fixture.scratch.read("db").prefix(committed.count) != committed[...])
        #expect(
            try Peer(fixture).run(Self.summary, "PRAGMA cipher_integrity_check", "PRAGMA integrity_check") == [
                "300|45150", "ok",
            ])
    }

    @Test(arguments: [false, true]) func locksHoldInBothDirections(keyed: Bool) throws {
        let fixture = try Fixture(keyed: keyed)
        let (ours, theirs) = try (fixture.open(), Peer(fixture))
        try ours.execute("PRAGMA busy_timeout = 0; CREATE TABLE t(v)")
        try theirs.run("PRAGMA busy_timeout = 0", "BEGIN", "INSERT INTO t VALUES (1)")
        #expect(try ours.lines(Self.summary) == ["0|"])
        #expect(failure { try ours.execute("INSERT INTO t VALUES (2)") }?.code == .busy)
        try ours.execute("BEGIN; SELECT * FROM t")
        #expect(throws: Peer.Failure.self) { try theirs.run("COMMIT") }
        try ours.execute("COMMIT")
        try theirs.run("COMMIT")
        try ours.execute("BEGIN; INSERT INTO t VALUES (2)")
        #expect(throws: Peer.Failure.self) { try theirs.run("INSERT INTO t VALUES (4)") }
        try theirs.run("BEGIN", Self.summary)
        #expect(failure { try ours.execute("COMMIT") }?.code == .busy)
        try theirs.run("COMMIT")
        #expect(try ours.lines("COMMIT;" + Self.summary) == ["2|3"])
    }

    @Test func aStockConnectionInWALModeAndOursTakeTurns() throws {
        let fixture = try Fixture(keyed: true)
        let (ours, theirs) = try (fixture.open(), Peer(fixture))
        try ours.execute("PRAGMA busy_timeout = 0")
        try theirs.run("PRAGMA journal_mode = WAL", "CREATE TABLE t(v)", "INSERT INTO t VALUES (1)")
        #expect(failure { try ours.lines(Self.summary) }?.code == .busy)
        let inspector = try fixture.open(.inspect)
        #expect(try inspector.lines(Self.summary) == ["1|1"])
        try theirs.run("UPDATE t SET v = 2")
        #expect(try inspector.lines(Self.summary) == ["1|2"])
        try theirs.close()

        try ours.execute("BEGIN; SELECT * FROM t")
        #expect(try fixture.open().lines(Self.summary) == ["1|2"])
        let late = try Peer(fixture)
        #expect(throws: Peer.Failure.self) { try late.run("PRAGMA busy_timeout = 0", "UPDATE t SET v = 9") }
        try ours.execute("UPDATE t SET v = 3; COMMIT")
        #expect(try late.run(Self.summary, "PRAGMA journal_mode") == ["1|3", "wal"])
    }

    @Test func severalProcessesAtOnceLoseNoWrite() throws {
        let fixture = try Fixture(keyed: true)
        let ours = try fixture.open()
        try ours.execute("CREATE TABLE t(v); INSERT INTO t VALUES (0)")
        let step = "INSERT INTO t SELECT max(v) + 1 FROM t"
        let peers = try (0..<3).map { _ in try Peer(fixture) }
        for peer in peers { try peer.run(Self.summary) }
        for peer in peers { try peer.send(Array(repeating: step, count: 40)) }
        for _ in 0..<40 { try ours.execute(step) }
        for peer in peers { _ = try peer.receive() }
        #expect(try ours.lines("SELECT count(DISTINCT v), max(v) FROM t; PRAGMA integrity_check") == ["161|160", "ok"])
    }

    @Test func aWALThatMayHoldMoreIsNeverSettled() throws {
        let fixture = try Self.killedWriter(keyed: false, mode: "WAL")
        try fixture.flip("db-wal", at: 100)
        let before = try fixture.snapshot()
        #expect(try DatabaseRebuilder.obstacle(fixture.files())?.contains("its WAL") == true)
        #expect(failure { try DatabaseRebuilder.checkpoint(fixture.files(writable: true)) }?.code == .unsupported)
        #expect(try fixture.snapshot() == before)
    }

    @Test func aPlainWALIsNeverFoldedIntoAProtectedFile() throws {
        let fixture = try Fixture(keyed: true)
        try fixture.scratch.write("db-wal", Self.killedWriter(keyed: false, mode: "WAL").scratch.read("db-wal"))
        let before = try fixture.snapshot()
        #expect(failure { try fixture.open() }?.code == .damaged)
        #expect(try fixture.snapshot() == before)
    }
}
