import Foundation
import ScrubJayTestSupport
import Testing

@testable import ScrubJay
@testable import ScrubJayHandoff
@testable import ScrubJayProtect

@Suite struct AuditTests {
    private let token = "Jd83kQp1Zx7Lm4Vb9Nw2Rt6Hy5Cs0Fa"

    @Test func aContainerWithoutAPolicyFollowsTheRememberedOne() async throws {
        let (scratch, device) = (try Scratch(), try Device.temporary())
        let policy = try Policy(json: #"{"version": 1, "rules": [{"match": "session", "logout": "wipe"}]}"#)
        try await AppContainer(id: "acme", root: scratch.url, device: device, policy: policy).plan(.migrate).execute()
        let app = try AppContainer(root: scratch.url, device: device)
        try app.save(token, to: "session")
        let plan = try await app.plan(.logout)
        #expect(plan.policySource == .remembered)
        #expect(try await plan.execute().isComplete)
        #expect(try app.load(from: "session") == nil)
    }

    @Test func aSessionThatStaysMakesALogoutIncomplete() async throws {
        let fixture = try Fixture()
        try fixture.app.save(["accessToken": token], to: "Documents/state")
        let report = try await fixture.app.plan(.logout).execute()
        #expect(!report.isComplete)
        #expect(report.remaining.map(\.path) == ["Documents/state.age"])
    }

    @Test(arguments: [Plan.Command.migrate, .reset])
    func aFileThatIsWrittenAfterThePlanIsNoticed(command: Plan.Command) async throws {
        let fixture = try Fixture()
        try fixture.app.save(1, to: "early")
        let plan = try await fixture.app.plan(command)
        try Data("late".utf8).write(to: fixture.scratch.url.appending(path: "late"))
        #expect(try await plan.execute().failures.map(\.path) == ["late"])
    }

    @Test func aFileThatIsProtectedAfterThePlanOfARevertIsNoticed() async throws {
        let fixture = try Fixture()
        try fixture.app.save(1, to: "early")
        let plan = try await fixture.app.plan(.revert)
        try fixture.app.save(2, to: "late")
        #expect(try await plan.execute().failures.map(\.path) == ["late.age"])
    }

    @Test func savingKeepsTheClass() throws {
        let fixture = try Fixture()
        try fixture.app.save(1, to: "state", protection: .untilFirstUnlock)
        #expect(try fixture.app.save(2, to: "state") == .untilFirstUnlock)
    }

    @Test func aTransactionCommitsOrThrows() throws {
        let fixture = try Fixture()
        let database = try fixture.app.openDatabase(at: "a.db", creating: .complete)
        try database.execute("CREATE TABLE t (x UNIQUE)")
        try database.transaction { try database.execute("INSERT INTO t VALUES (1)") }
        let failure = code {
            try database.transaction {
                try database.execute("INSERT INTO t VALUES (2)")
                return try database.execute("INSERT INTO t VALUES (1)")
            }
        }
        #expect(failure == .sql)
        try database.execute("BEGIN")
        try database.execute("INSERT INTO t VALUES (3)")
        #expect(code { try database.close() } == .sql)
        try database.execute("COMMIT")
        try database.close()
        let rows = try fixture.app.openDatabase(at: "a.db").execute("SELECT x FROM t")
        #expect(rows == [[.integer(1)], [.integer(3)]])
    }

    @Test(arguments: [
        ("accessToken", SecretKind.credential), ("apiKey", .credential), ("user/password", .credential),
        ("AWS_SECRET_ACCESS_KEY", .credential), ("db/token", .credential), ("clientSecret", .credential),
        ("databaseEncryptionKey", .keyOfData), ("REALM_KEY", .keyOfData), ("sqlcipherPassword", .keyOfData),
        ("wallet/0/mnemonic", .keyOfData), ("masterKey", .keyOfData), ("db/password", .keyOfData),
        ("aes256Key", .keyOfData), ("secretKey", .someKey), ("privateKey", .someKey),
    ])
    func aNameTellsAKeyFromACredential(keyPath: String, kind: SecretKind) {
        #expect(SecretKind(keyPath: keyPath, value: [], isOnDevice: true) == kind)
    }
}
