import Foundation
import ScrubJay
import ScrubJayTestSupport
import Testing

@Suite struct FileTests {
    struct State: Codable, Equatable {
        var count: Int
    }

    @Test func dataAndValuesComeBackAndAbsentIsNil() throws {
        let fixture = try Fixture()
        #expect(try fixture.app.load(State.self, from: "deep/state") == nil)
        try fixture.app.save(State(count: 3), to: "deep/state")
        try fixture.app.save(Data([0, 255]), to: "raw")
        #expect(try fixture.app.load(State.self, from: "deep/state") == State(count: 3))
        #expect(try fixture.app.load(Data.self, from: "raw") == Data([0, 255]))
        #expect(try fixture.app.removeFile(at: "raw") && !fixture.app.removeFile(at: "raw"))
        #expect(try fixture.app.load(from: "raw") == nil)
    }

    @Test func errorsTellTheCausesApart() throws {
        let fixture = try Fixture()
        try fixture.app.save(Data("text".utf8), to: "sound")
        let bytes = try fixture.scratch.read("sound.age")
        try fixture.scratch.write("cut.age", bytes.dropLast())
        try fixture.scratch.write(
            "later.age", bytes.replacing(Array("scrubjay 1".utf8), with: Array("scrubjay 2".utf8)))
        try fixture.scratch.write("plain", [1])
        #expect(
            ["cut", "later", "plain"].map { name in code { try fixture.app.load(from: name) } } == [
                .damaged, .tooNew, .conflict,
            ])
        try fixture.device.lock()
        #expect(code { try fixture.app.load(from: "sound") } == .locked)
        #expect(try fixture.app.load(from: "absent") == nil)
    }

    @Test(arguments: ProtectionClass.allCases)
    func onlyHandlesOfClassCompleteFailAtALock(protection: ProtectionClass) throws {
        let fixture = try Fixture()
        try fixture.app.save(Data("text".utf8), to: "old", protection: protection)
        let reader = try #require(try fixture.app.openFile(at: "old"))
        let writer = try fixture.app.createFile(at: "new", protection: protection)
        let database =
            protection == .completeUnlessOpen ? nil : try fixture.app.openDatabase(at: "db", creating: protection)
        try fixture.device.lock()
        let expected: ScrubJayError.Code? = protection == .complete ? .locked : nil
        #expect(code { try reader.read(upTo: 1) } == expected)
        #expect(code { try writer.write(Data([1])) } == expected)
        #expect(code { try database?.execute("CREATE TABLE t (x)") } == expected)
        try fixture.device.unlock(passcode: fixture.passcode)
        #expect(code { try writer.commit() } == nil)
    }

    @Test func aReaderSeeksAndKeepsItsVersion() throws {
        let (fixture, content) = (try Fixture(), Data((0..<200_000).map { UInt8(truncatingIfNeeded: $0 / 7) }))
        try fixture.app.save(content, to: "file")
        let reader = try #require(try fixture.app.openFile(at: "file"))
        try fixture.app.save(Data(), to: "file", protection: .alwaysAvailable)
        try reader.seek(to: 65530)
        #expect(try reader.read(upTo: 12) == content[65530..<65542])
        #expect(try reader.readToEnd() == content[65542...])
        #expect(code { try reader.seek(to: 200_001) } == .usage)
    }

    @Test func aWriterThatIsNotCommittedLeavesTheOldFileAndNothingElse() throws {
        let fixture = try Fixture()
        try fixture.app.save(Data([1]), to: "in/file")
        try fixture.app.createFile(at: "in/file").write(Data(count: 500_000))
        #expect(try fixture.app.load(from: "in/file") == Data([1]))
        #expect(try FileManager.default.contentsOfDirectory(atPath: fixture.scratch.path("in")) == ["file.age"])
    }

    @Test func savesFromManyTasksAreEachWhole() async throws {
        let fixture = try Fixture()
        try await withThrowingTaskGroup(of: Void.self) { [app = fixture.app] group in
            for index in 0..<12 {
                group.addTask {
                    try app.save(Data(repeating: UInt8(index), count: 70000), to: "file")
                    #expect(Set(try #require(try app.load(from: "file"))).count == 1)
                }
            }
            try await group.waitForAll()
        }
        withExtendedLifetime(fixture) {}
    }

    @Test func theBackupFlagSurvivesASave() throws {
        let fixture = try Fixture()
        let isExcluded = { try fixture.scratch.directory().openFile("file.age").flags().contains(.noDump) }
        try fixture.app.save(Data(), to: "file")
        try fixture.app.setExcludedFromBackup(true, at: "file")
        try fixture.app.save(Data([1]), to: "file")
        #expect(try isExcluded())
        try fixture.app.setExcludedFromBackup(false, at: "file")
        #expect(try !isExcluded())
    }

    @Test func aDatabaseLendsItsHandleAndKeepsItsRows() throws {
        let fixture = try Fixture()
        #expect(code { try fixture.app.openDatabase(at: "db") } == .notFound)
        let database = try fixture.app.openDatabase(at: "db", creating: .complete)
        try database.execute("CREATE TABLE t (x, y, z)")
        let row: [ProtectedDatabase.Value] = [.text("it's"), .null, .blob(Data([0, 255]))]
        try database.execute("INSERT INTO t VALUES (?, ?, ?)", row)
        #expect(try database.withHandle { Int(bitPattern: $0) } != 0)
        try database.close()
        #expect(code { try database.execute("SELECT 1") } == .usage)
        #expect(try fixture.app.openDatabase(at: "db").execute("SELECT * FROM t") == [row])
    }
}
