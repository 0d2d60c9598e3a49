import Foundation
import ScrubJayFiles
import ScrubJayTestSupport
import ScrubJayVault
import Testing

/// A database named `db` in a directory of its own.
final class Fixture: Sendable {
    let scratch: Scratch
    let directory: Directory
    let key: DatabaseKey?

    var path: String { scratch.path("db") }

    /// Without `create` there is no file yet.
    init(keyed: Bool, create: Bool = true) throws {
        scratch = try Scratch()
        directory = try scratch.directory()
        key = keyed ? try DatabaseKey(key: .random(), salt: .random(count: 16)) : nil
        if create { try SQLiteConnection.initialize(directory.createFile("db"), key: key) }
    }

    func open(_ access: SQLiteConnection.Access = .readWrite) throws -> SQLiteConnection {
        try SQLiteConnection(directory: directory, name: "db", access: access, key: key)
    }

    /// Every file's name and bytes.
    func snapshot() throws -> [String: Data] {
        try Dictionary(
            uniqueKeysWithValues: names().map { ($0, try Data(contentsOf: URL(filePath: scratch.path($0)))) })
    }

    func names() throws -> [String] { try directory.names().map(\.description) }

    func holds(_ text: String) throws -> Bool { try snapshot().values.contains { $0.holds(text) } }

    func flip(_ name: BytePath = "db", at offset: Int) throws {
        let file = try directory.openFile(name, writable: true)
        try file.write([file.read(count: 1, at: Int64(offset))[0] ^ 1], at: Int64(offset))
    }

    /// The files as a kill at this instant would leave them.
    func copy(to other: Fixture) throws {
        for (name, bytes) in try snapshot() { try bytes.write(to: URL(filePath: other.scratch.path(name))) }
    }
}

extension Data {
    func holds(_ text: String) -> Bool { range(of: Data(text.utf8)) != nil }
}

extension SQLiteConnection {
    /// Rows as the `sqlite3` shell prints them.
    @discardableResult
    func lines(_ script: String) throws -> [String] {
        var lines: [String] = []
        try SQLScript(on: self).run(Array(script.utf8)) { row in
            lines.append(row.map { String(decoding: $0 ?? [], as: UTF8.self) }.joined(separator: "|"))
        }
        return lines
    }
}

/// A statement that adds `count` rows, whose value is an expression of their number `i`.
func fill(_ table: String, _ count: Int, _ values: String) -> String {
    """
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < \(count))
    INSERT INTO \(table) SELECT \(values) FROM n;
    """
}

func failure(_ body: () throws -> Any) -> ScrubJayError? {
    do {
        _ = try body()
        return nil
    } catch {
        return ScrubJayError(error)
    }
}
