import Foundation
import ScrubJayFiles
import ScrubJayTestSupport
import ScrubJayVault
import Testing

/// Another process with a connection: stock SQLCipher 4 for a protected database, stock SQLite for a plain one.
final class Peer {
    struct Failure: Error {
        let message: String
    }

    static let python = ProcessInfo.processInfo.environment["SCRUBJAY_TEST_PYTHON"]
    static let needed: ConditionTrait = .enabled(
        if: python != nil, "needs $SCRUBJAY_TEST_PYTHON, a Python with sqlcipher3-binary")

    private static let program = """
        import json, sys
        if sys.argv[2]:
            import sqlcipher3 as sqlite
        else:
            import sqlite3 as sqlite
        db = sqlite.connect(sys.argv[1], isolation_level=None, timeout=60)
        if sys.argv[2]:
            db.execute(f'''PRAGMA key = "x'{sys.argv[2]}'"''')
        db.create_collation("backwards", lambda a, b: (a < b) - (a > b))
        db.create_function("twice", 1, lambda a: a * 2, deterministic=True)
        for line in sys.stdin:
            try:
                rows = [row for sql in json.loads(line) for row in db.execute(sql).fetchall()]
                answer = {"rows": ["|".join("" if v is None else str(v) for v in row) for row in rows]}
            except Exception as error:
                answer = {"error": [repr(error)]}
            print(json.dumps(answer), flush=True)
        db.close()
        """

    private let process = Process()
    private let input = Pipe()
    private let output = Pipe()

    /// With `giveSalt`, a new file gets the fixture's salt; without, SQLCipher reads the salt from the file.
    init(_ fixture: Fixture, giveSalt: Bool = false) throws {
        let key = fixture.key.map { $0.key.withBytes { $0.hex } + (giveSalt ? $0.salt.hex : "") }
        process.executableURL = URL(filePath: try #require(Self.python))
        process.arguments = ["-c", Self.program, fixture.path, key ?? ""]
        (process.standardInput, process.standardOutput) = (input, output)
        try process.run()
    }

    deinit { kill() }

    /// Runs one statement for each argument, and returns all their rows.
    @discardableResult
    func run(_ statements: String...) throws -> [String] {
        try send(statements)
        return try receive()
    }

    func send(_ statements: [String]) throws {
        try input.fileHandleForWriting.write(contentsOf: JSONEncoder().encode(statements) + [10])
    }

    func receive() throws -> [String] {
        var line = Data()
        while line.last != 10 {
            let more = output.fileHandleForReading.availableData
            guard !more.isEmpty else { throw Failure(message: "the peer died") }
            line += more
        }
        let answer = try JSONDecoder().decode([String: [String]].self, from: line)
        guard let rows = answer["rows"] else { throw Failure(message: "\(answer)") }
        return rows
    }

    func close() throws {
        try input.fileHandleForWriting.close()
        wait()
    }

    func kill() {
        if process.isRunning { Glibc.kill(process.processIdentifier, SIGKILL) }
        wait()
    }

    private func wait() { while process.isRunning { usleep(1000) } }
}
