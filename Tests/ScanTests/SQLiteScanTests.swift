import ScrubJayFiles
import ScrubJayFormats
import ScrubJayScan
import ScrubJayTestSupport
import Testing

@Suite struct SQLiteScanTests {
    @Test(arguments: [
        "", "pragma page_size = 512", "pragma page_size = 65536", "pragma encoding = 'UTF-16be'",
        "pragma auto_vacuum = 1",
    ])
    func rowsAreNamedByTableAndColumn(setting: String) throws {
        let database = try Database(
            """
            \(setting);
            create table "a (b"(id integer primary key, n decimal(1, 2), v as (n + 1), -- x, y
                [user password] text check (1 in (1, 2)), note);
            create table kv(value, key text, primary key (key)) without rowid;
            create index by_note on "a (b"(note);
            \(counting(400)) insert into "a (b"(note) select 'note ' || i from n;
            insert into "a (b" values (900, 1, 'hunter2', printf('%.9000c', ' ') || '\(jwt)');
            insert into kv values ('abcdef', 'api_key'), ('abcdef', 'theme');
            """)
        let result = try database.scanned()
        #expect(result.high.count == 3 && result.gaps.isEmpty, "\(result.high)")
        #expect(result.high.contains("password at a (b.user password (row 900)"))
        #expect(result.high.contains("jwt at a (b.note (row 900)"))
        #expect(result.high.contains { $0.hasPrefix("credential at kv.value") && $0.hasSuffix("(api_key)") })
        #expect(result.matches.filter { $0.rule.id == "unencrypted-store" }.map(\.severity) == [.low])
    }

    @Test func aTokenInAPlistInABlobInTheLogIsFoundWithItsColumn() throws {
        let blob = try plist([
            "Array": [["Authorization": "Bearer " + token]], "pad": String(repeating: " ", count: 9000),
        ])
        let database = try Database(
            """
            pragma journal_mode = wal; create table cache(id integer primary key, request blob);
            insert into cache values (1, x'\(blob.hex)'); update cache set request = null;
            """)
        let before = try ["db", "db-wal", "db-shm"].map(database.scratch.read)
        #expect(try database.scanned().high.isEmpty)
        #expect(
            try database.scanned("-wal").high == [
                "authorization-header at cache.request (row 1) > Array/0/Authorization"
            ])
        #expect(try ["db", "db-wal", "db-shm"].map(database.scratch.read) == before)
    }

    @Test func framesLeftFromAnEarlierRoundOfTheLogAreRead() throws {
        let database = try Database(
            """
            pragma journal_mode = wal; create table login(name, password); create table t(x);
            insert into login values ('sam', 'hunter2'); pragma secure_delete = on; delete from login;
            pragma wal_checkpoint(restart); insert into t values (1);
            """)
        #expect(try database.scanned("-wal").high == ["password at login.password (row 1)"])
    }

    @Test(arguments: [
        "begin; delete from login; \(counting(3000)) insert into t select zeroblob(500) from n", "delete from login",
    ])
    func aJournalHoldsTheOldRows(change: String) throws {
        let database = try Database(
            """
            pragma synchronous = normal; pragma journal_mode = persist; pragma cache_size = 5;
            create table login(name, password); create table t(x);
            insert into login values ('sam', 'hunter2'); \(change)
            """)
        #expect(try database.scanned("-journal").high == ["password at login.password (row 1)"])
    }

    @Test(
        arguments: [
            "name text, password text", "id integer primary key, name text, password text", "password text, name text",
        ],
        ["rowid = 2", "rowid in (150, 151, 152)", "rowid > 20", "1"])
    func deletedRowsAreRecoveredWithTheirColumns(columns: String, condition: String) throws {
        let database = try Database(
            """
            create table login(\(columns));
            \(counting(600)) insert into login(name, password) select 'user ' || i, '****' from n;
            create table other(a, b, c, d);
            update login set password = 'hu' || substr(100 + rowid, -2) where \(condition); vacuum;
            """)
        #expect(try !database.holdsDeletedData())
        database.run("delete from login where \(condition)")
        let found = try database.scanned().high
        #expect(
            !found.isEmpty && found.allSatisfy { $0.hasPrefix("password at login.password (deleted row") }, "\(found)")
        #expect(try database.holdsDeletedData())
    }

    @Test func aDeletedValueAcrossTwoFreePagesIsFound() throws {
        for padding in stride(from: 2000, to: 2510, by: 30) {
            let database = try Database(
                """
                pragma page_size = 512; create table t(x); create table spare(x); insert into spare values (zeroblob(600));
                insert into t values (printf('%.\(padding)c', ' ') || '\(jwt)' || printf('%.\(4000 - padding)c', ' '));
                delete from spare; delete from t;
                """)
            #expect(try database.scanned().high.map { $0.prefix(18) } == ["jwt at unused page"], "\(padding)")
        }
    }

    @Test func aDamagedDatabaseIsStillSearched() throws {
        let database = try Database(
            "create table t(x); \(counting(300)) insert into t select 'row ' || i from n; insert into t values (' \(jwt) ')"
        )
        let bytes = try database.scratch.read("db")
        for range in [16..<18, 100..<4096, 4096..<4110] {
            var damaged = bytes
            damaged.replaceSubrange(range, with: repeatElement(0xFF, count: range.count))
            #expect(try scan(damaged).high.count == 1)
        }
        #expect(try scan(Array(bytes.dropLast())).high.count == 1)
        #expect(try scan(compressed(bytes)).high == ["jwt at gzip > t.x (row 301)"])
    }

    @Test(arguments: [512, 4096, 65536], ["", "pragma auto_vacuum = 1"])
    func aFreshlyVacuumedDatabaseHoldsNothingDeleted(pageSize: Int, setting: String) throws {
        let database = try Database(
            """
            pragma page_size = \(pageSize); \(setting); pragma secure_delete = on;
            create table t(id integer primary key, a, b); create index by_a on t(a); create index by_size on t(length(b));
            create table w(k primary key, v) without rowid;
            \((0..<60).map { "create table table_number_\($0)(some_column, other_column);" }.joined())
            \(counting(3000)) insert into t(a, b) select 'name ' || (i * 7919 % 3001), zeroblob(i * i % 700) from n;
            insert into w select a, id from t; delete from t where id % 3 = 0; vacuum;
            """)
        #expect(try !database.holdsDeletedData())
        database.run("pragma secure_delete = off; delete from t where id = 1")
        #expect(try database.holdsDeletedData())
    }

    @Test func aShortenedValueLeavesDeletedData() throws {
        let database = try Database(
            "create table t(k primary key, v) without rowid; insert into t values (1, '\(token)')")
        #expect(try !database.holdsDeletedData())
        database.run("update t set v = ''")
        #expect(try database.holdsDeletedData())
    }
}
