import ScrubJayFiles

/// Everything that a rebuild must keep. Indexes are left to the integrity check, which matches them with their tables.
struct DatabaseContents {
    private static let pragmas: [String] = ["user_version", "application_id", "encoding", "auto_vacuum"]

    private struct Object: Equatable {
        let definition: [SQLValue]
        let rows: [UInt8]?
    }

    private let settings: [[[SQLValue]]]
    private var objects: [[UInt8]: [Object]] = [:]

    init(_ connection: SQLiteConnection) throws {
        settings = try Self.pragmas.map { try connection.query("PRAGMA \($0)") }
        for entry in try connection.schema() {
            let hasRows = entry.type == "table" && !entry.isVirtualTable
            let root = UInt32(clamping: entry.rootPage)
            let rows =
                try hasRows
                ? TreeReader(connection.storage()).read(root: root) { _ in try TableDigest() }.finish() : nil
            objects[Array("\(entry.type) \(entry.name)".utf8), default: []]
                .append(Object(definition: entry.definition, rows: rows))
        }
    }

    /// Names something in which the two differ.
    func difference(from other: DatabaseContents) -> String? {
        if let index = settings.indices.first(where: { settings[$0] != other.settings[$0] }) {
            return Self.pragmas[index]
        }
        return Set(objects.keys).union(other.objects.keys).filter { objects[$0] != other.objects[$0] }
            .map { $0.escaped(forTerminal: true) }.min()
    }
}

/// A hash of a table's rowids and records.
private final class TableDigest: RecordSink {
    private let hash: SHA256
    private var batch: [UInt8] = []

    init() throws { hash = try SHA256() }

    deinit { batch.cleanse() }

    func begin(size: Int, rowid: UInt64) { withUnsafeBytes(of: (size, rowid)) { batch.append(contentsOf: $0) } }

    func append(_ bytes: ArraySlice<UInt8>) throws {
        batch += bytes
        guard batch.count >= 1 << 15 else { return }
        try hash.update(batch)
        batch.removeAll(keepingCapacity: true)
    }

    func finish() throws -> [UInt8] {
        try hash.update(batch)
        return try hash.finish()
    }
}
