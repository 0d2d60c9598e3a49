import Foundation
import ScrubJay
import ScrubJayTestSupport
import Testing

private let token = "Jd83kQp1Zx7Lm4Vb9Nw2Rt6Hy5Cs0Fa"

private func failure(of body: () async throws -> Any) async -> ScrubJayError.Code? {
    do {
        _ = try await body()
        return nil
    } catch {
        return code { throw error }
    }
}

private struct Note: Codable, Equatable {
    enum Kind: String, Codable { case list, memo }
    struct Place: Codable, Equatable { var latitude: Double }

    var id: Int64?
    var body: String
    var kind = Kind.memo
    var isPinned = true
    var rank: UInt8? = nil
    var weight: Float = 0.1
    var key = UUID()
    var link: URL? = URL(string: "https://example.org/a?b=c")
    var picture: Data? = Data([0, 255])
    var written = Date(timeIntervalSince1970: 1_700_000_000.125)
    var tags = ["a", "\""]
    var place: Place? = Place(latitude: 1.5)
}

@Suite(.timeLimit(.minutes(5))) struct AppTests {
    @Test func recordsComeBackEqualAndRowsAreReadByName() throws {
        let fixture = try Fixture()
        let database = try fixture.app.openDatabase(at: "notes.db", creating: .complete)
        let table = "a \"b\"; DROP TABLE c"
        try database.execute(
            #"CREATE TABLE "a ""b""; DROP TABLE c" (id INTEGER PRIMARY KEY, body, kind, isPinned, rank DEFAULT 9, weight, "#
                + "key, link, picture, written, tags, place); CREATE VIEW notes AS SELECT * FROM 'a \"b\"; DROP TABLE c'"
        )
        var notes = ["", "null", "12", "[1]", "it's \0 é"].map { Note(body: $0) }
        notes.append(Note(body: "bare", rank: 255, link: nil, picture: nil, place: nil))
        for index in notes.indices { notes[index].id = try database.insert(notes[index], into: table) }
        #expect(try database.fetchAll(Note.self, "SELECT * FROM notes") == notes)
        #expect(try database.fetchOne(Note.self, "SELECT * FROM notes WHERE id = ?", arguments: [99]) == nil)
        #expect(try database.fetchOne(Int.self, "SELECT count(*) FROM notes WHERE link IS ?", arguments: [nil]) == 1)
        #expect(try database.fetchOne(Int.self, "SELECT max(id) FROM notes WHERE 0") == nil)
        #expect(try database.fetchAll(Int?.self, "SELECT rank FROM notes WHERE id > 4") == [nil, 255])
        #expect(try database.fetchOne(String.self, "SELECT date(written) FROM notes") == "2023-11-14")
        #expect(try database.fetchOne(Date.self, "SELECT datetime(60, 'unixepoch')") == Date(timeIntervalSince1970: 60))

        let row = try #require(
            try database.rows("SELECT * FROM notes WHERE kind = ?", arguments: [Note.Kind.memo]).last)
        #expect(try row["BODY"] == "bare")
        #expect(try row["picture"] == Data?.none)
        #expect(code { try row["picture"] as Data } == .sql)
        #expect(code { try row["rank"] as Int8 } == .sql)
        #expect(code { try row["title"] as String? } == .sql)
        #expect(code { try database.insert([1], into: table) } == .usage)
        #expect(code { try database.rows("SELECT ?", arguments: [UInt64.max]) } == .usage)
        #expect(code { try database.rows("SELECT ?", arguments: [Double.nan]) } == .usage)
    }

    @Test func keychainValuesAreTextOrJSON() throws {
        let fixture = try Fixture()
        let keychain = fixture.app.keychain
        try keychain.set(token, service: "api", account: "text")
        try keychain.set(["token": token], service: "api", account: "json")
        try keychain.set(Data([255]), service: "api", account: "bytes")
        #expect(try keychain.get(service: "api", account: "text") == Data(token.utf8))
        #expect(try keychain.string(service: "api", account: "text") == token)
        #expect(try keychain.get([String: String].self, service: "api", account: "json") == ["token": token])
        #expect(try keychain.get(Data.self, service: "api", account: "bytes") == Data([255]))
        #expect(code { try keychain.string(service: "api", account: "bytes") } == .unsupported)
        #expect(try keychain.delete(service: "api", account: "text"))
        #expect(try keychain.string(service: "api", account: "text") == nil)
    }

    @Test func logoutAndResetThrowUntilNothingIsLeft() async throws {
        let fixture = try Fixture()
        let policy = try Policy(rules: [
            PolicyRule("accounts/{account}", logout: .wipe), PolicyRule("**", reset: .wipe),
        ])
        let app = try AppContainer(id: "acme", root: fixture.scratch.url, device: fixture.device, policy: policy)
        try await app.launch()
        try app.keychain.set(token, service: "api", account: "ann")
        try app.save(Data("sent \(token)".utf8), to: "log")
        try app.save(1, to: "accounts/bob/state")
        let database = try app.openDatabase(at: "accounts/ann/mail.db", creating: .complete)
        #expect(await failure(of: { try await app.logout(account: "ann") }) == .busy)
        try database.close()
        #expect(await failure(of: { try await app.logout(account: "ann") }) == .sessionLeft)
        try app.removeFile(at: "log")
        try await app.logout(account: "ann")
        #expect(try Listing(of: fixture.scratch.url).files.map(\.path) == ["accounts/bob/state"])
        try await app.reset()
        #expect(try Listing(of: fixture.scratch.url).files.isEmpty)
    }

    @Test func aClassIsChangedInOneCallAndNeverBelowItsRules() async throws {
        let (fixture, other) = (try Fixture(), try Scratch())
        let policy = try Policy(
            roots: ["state": other.url.path + "/acme"], rules: [PolicyRule("vault", migrate: .protect(.complete))])
        let app = try AppContainer(id: "acme", root: fixture.scratch.url, device: fixture.device, policy: policy)
        let inRoot = try app.path("deep/file", inRoot: "state")
        #expect(try app.load(from: inRoot) == nil)
        for path in ["file", "vault", inRoot] { try app.save([7], to: path) }
        let database = try app.openDatabase(at: "notes.db", creating: .complete)
        try database.execute("CREATE TABLE t AS SELECT 7")
        #expect(await failure(of: { try await app.setProtection(.untilFirstUnlock, at: "notes.db") }) == .busy)
        try database.close()
        for path in ["file", "file", "notes.db", inRoot] { try await app.setProtection(.untilFirstUnlock, at: path) }
        #expect(await failure(of: { try await app.setProtection(.untilFirstUnlock, at: "vault") }) == .conflict)
        #expect(await failure(of: { try await app.setProtection(.complete, at: "absent") }) == .notFound)
        try fixture.device.lock()
        #expect(await failure(of: { try await app.setProtection(.complete, at: "file") }) == .locked)
        for path in ["file", inRoot] { #expect(try app.load([Int].self, from: path) == [7]) }
        #expect(try app.openDatabase(at: "notes.db").fetchOne(Int.self, "SELECT * FROM t") == 7)
        #expect(code { try app.load(from: "vault") } == .locked)
    }

    @Test func aPolicyOfSwiftValuesKeepsEachActionsArgumentsApart() async throws {
        let fixture = try Fixture()
        let settings = fixture.scratch.url.appending(path: "a \"b\".env")
        try Data("ONE=1\nTWO=2\nTHREE=3\n".utf8).write(to: settings)
        let rule = PolicyRule("a \"b\".env", migrate: .lift(keys: ["ONE"]), logout: .redact(keys: ["TWO"]))
        let app = try AppContainer(
            root: fixture.scratch.url, device: fixture.device, policy: Policy(app: "acme", rules: [rule]))
        try await app.migrate()
        try await AppContainer(root: fixture.scratch.url, device: fixture.device).logout()
        #expect(try app.loadWithSecrets(from: settings.lastPathComponent) == Data("ONE=1\nTHREE=3\n".utf8))
        #expect(code { try Policy(rules: [PolicyRule("a", logout: .protect)]) } == .policy)
        #expect(code { try Policy(rules: [PolicyRule("a", root: "none", logout: .wipe)]) } == .policy)
    }
}
