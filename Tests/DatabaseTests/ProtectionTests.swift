import Foundation
import ScrubJayFiles
import ScrubJayTestSupport
import ScrubJayVault
import Testing

@Suite struct ProtectionTests {
    private func filled(keyed: Bool, rows: Int = 8) throws -> Fixture {
        let fixture = try Fixture(keyed: keyed)
        try fixture.open().execute("CREATE TABLE t(v);" + fill("t", rows, "printf('%900s', 'hunter2-' || i)"))
        return fixture
    }

    private func expectDamage(_ fixture: Fixture, _ note: Comment) throws {
        let before = try fixture.snapshot()
        #expect(failure { try fixture.open().query("SELECT * FROM t") }?.code == .damaged, note)
        #expect(failure { try DatabaseRebuilder.authenticate(fixture.files(), meter: Meter()) }?.code == .damaged, note)
        #expect(failure { try fixture.rebuilt(keyed: false) }?.code == .damaged, note)
        #expect(try fixture.snapshot() == before, note)
    }

    @Test func aFlippedByteIsAnError() throws {
        let fixture = try filled(keyed: true)
        for page in stride(from: 0, to: try fixture.scratch.read("db").count, by: 4096) {
            for offset in [0, 15, 16, 24, 2000, 4015, 4016, 4031, 4032, 4095] {
                try fixture.flip(at: page + offset)
                try expectDamage(fixture, "at \(page + offset)")
                try fixture.flip(at: page + offset)
            }
        }
        try fixture.open(.inspect).authenticate(meter: Meter())
    }

    @Test func movedZeroedAndMissingPagesAreErrors() throws {
        let fixture = try filled(keyed: true)
        let bytes = try fixture.scratch.read("db")
        let (start, last) = (Array(bytes.dropLast(4096)), Array(bytes.suffix(4096)))
        let variants = [
            start, Array(bytes.dropLast()), start + start.suffix(4096), start + last.map { _ in 0 }, bytes + [0],
            Array(bytes.prefix(100)), [],
        ]
        for (index, variant) in variants.enumerated() {
            try fixture.scratch.write("db", variant)
            try expectDamage(fixture, "variant \(index)")
        }
    }

    @Test func authenticationCoversFreePages() throws {
        let fixture = try filled(keyed: true, rows: 40)
        try fixture.open().execute("DELETE FROM t")
        try fixture.flip(at: fixture.scratch.read("db").count - 100)
        #expect(try fixture.open().lines("SELECT count(*) FROM t") == ["0"])
        #expect(failure { try fixture.open(.inspect).authenticate(meter: Meter()) }?.code == .damaged)
    }

    @Test func aDamagedJournalIsAnErrorAndTheWrongKeyLeavesItAlone() throws {
        let fixture = try filled(keyed: true, rows: 100)
        let writer = try fixture.open()
        try writer.execute("PRAGMA cache_size = 5; BEGIN; UPDATE t SET v = upper(v)")
        let atTheKill = try fixture.snapshot()
        try writer.close()
        for (name, bytes) in atTheKill { try fixture.scratch.write(name, bytes) }
        // The magic, the nonce, the size, and a record's number, page, summed byte and checksum.
        for offset in [1, 15, 17, 19, 4099, 4200, 4196, 8199] {
            let original = try fixture.scratch.read("db-journal")
            var damaged = original
            damaged[offset] = offset == 19 ? 2 : damaged[offset] ^ 1
            try fixture.scratch.write("db-journal", damaged)
            try expectDamage(fixture, "at \(offset)")
            try fixture.scratch.write("db-journal", original)
        }
        let wrong = try DatabaseKey(key: .random(), salt: #require(fixture.key).salt)
        let error = failure {
            try SQLiteConnection(directory: fixture.directory, name: "db", access: .readWrite, key: wrong)
        }
        #expect(try error?.code == .damaged && fixture.snapshot() == atTheKill)
        #expect(try fixture.open().lines("SELECT count(*) FROM t WHERE v GLOB '*hunter2*'") == ["100"])
    }

    @Test func noPlaintextReachesAJournalOrATemporaryFile() throws {
        let fixture = try filled(keyed: true, rows: 3000)
        let database = try fixture.open()
        try database.execute(
            """
            PRAGMA cache_size = 5; PRAGMA temp.cache_size = 5; CREATE TEMP TABLE copy AS SELECT * FROM t;
            BEGIN; UPDATE t SET v = v || 1; SAVEPOINT s; UPDATE t SET v = v || 2
            """)
        var sizes: [Int] = []
        try SQLScript(on: database).run(Array("SELECT v FROM t ORDER BY random()".utf8)) { _ in
            guard sizes.isEmpty else { return }
            for number in try FileManager.default.contentsOfDirectory(atPath: "/proc/self/fd") {
                let link = "/proc/self/fd/" + number
                guard let target = try? FileManager.default.destinationOfSymbolicLink(atPath: link),
                    target.contains(fixture.scratch.url.lastPathComponent + "/")
                else { continue }
                let bytes = try Data(File(userPath: link.bytePath).readAll(limit: 1 << 26))
                #expect(!bytes.holds("hunter2"), "\(target)")
                sizes.append(bytes.count)
            }
        }
        // The database, its journal, the temporary table, the savepoint's journal and the sorter.
        #expect(sizes.count { $0 > 1 << 20 } == 5)
        let check = "ROLLBACK TO s; SELECT count(*) FROM t WHERE v IN (SELECT v || 1 FROM copy)"
        #expect(try database.lines(check) == ["3000"])
    }

    @Test(arguments: ["DELETE", "TRUNCATE"]) func aPlainJournalIsOverwrittenBeforeItIsFreed(mode: String) throws {
        let fixture = try filled(keyed: false)
        let database = try fixture.open()
        try database.execute("PRAGMA journal_mode = \(mode); BEGIN; DELETE FROM t")
        // An open descriptor keeps the journal's blocks in view after it has lost its name.
        let journal = try fixture.directory.openFile("db-journal")
        let before = try journal.readAll(limit: 1 << 20)
        try database.execute("COMMIT")
        let after = try journal.readAll(limit: 1 << 20)
        #expect(Data(before).holds("hunter2") && !Data(after).holds("hunter2"))
        #expect(after.count == (mode == "DELETE" ? before.count : 0))
        #expect(try !fixture.holds("hunter2"))
    }

    @Test func aJournalThatACrashLeftHalfWipedGoesAtTheNextOpen() throws {
        let fixture = try filled(keyed: false)
        let inode = try #require(try fixture.directory.status(of: "db")).identity.inode
        let name = ".scrubjay-dead-" + ReservedName.tag(for: "db") + String(format: "%012lx", inode & 0xFFFF_FFFF_FFFF)
        try fixture.scratch.write(name, "a cleared item".utf8)
        let leftover = try fixture.directory.openFile(name.bytePath)
        _ = try fixture.open()
        #expect(try fixture.names() == ["db"] && !Data(leftover.readAll(limit: 100)).holds("cleared"))
    }

    @Test func theJournalHasTheOwnerAndModeOfTheDatabase() throws {
        let fixture = try filled(keyed: true)
        let file = try fixture.directory.openFile("db")
        if getuid() == 0 { try file.setOwner(Ownership(user: 1234, group: 4321)) }
        try file.setPermissions(0o660)
        let database = try fixture.open()
        try database.transaction {
            try database.execute("DELETE FROM t")
            let journal = try #require(try fixture.directory.status(of: "db-journal"))
            #expect(try journal.permissions == 0o660 && journal.owner == file.status().owner)
        }
    }

    @Test func aJournalThatNamesAnotherFileIsRefusedAndThatFileStays() throws {
        let fixture = try filled(keyed: false, rows: 100)
        let writer = try fixture.open()
        try writer.execute("PRAGMA cache_size = 5; BEGIN; UPDATE t SET v = upper(v)")
        let journal = try fixture.scratch.read("db-journal")
        try writer.close()
        try fixture.scratch.write("named", "kept".utf8)
        let name = Array(fixture.scratch.path("named").utf8)
        let words = [0x40001, UInt32(name.count), name.reduce(0) { $0 + UInt32($1) }]
            .map { withUnsafeBytes(of: $0.bigEndian, Array.init) }
        try fixture.scratch.write(
            "db-journal", [journal, words[0], name, words[1], words[2], Array(journal[..<8])].joined())
        let before = try fixture.snapshot()
        #expect(failure { try fixture.open() }?.code == .unsupported)
        #expect(try fixture.snapshot() == before)
    }
}
