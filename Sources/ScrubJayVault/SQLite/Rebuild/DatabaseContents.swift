import ScrubJayFiles
import ScrubJayFormats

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
            let hasRows: Bool = entry.type == "table" && !entry.isVirtualTable
            // SQLite makes this table when it is needed, and a rebuild drops one that no longer is.
            if entry.name == "sqlite_sequence", try connection.query("SELECT 1 FROM sqlite_sequence LIMIT 1").isEmpty {
                continue
            }
            let rows: [UInt8]? = try hasRows ? TableDigest(connection.system.main).digest(root: entry.rootPage) : nil
            objects[Array("\(entry.type) \(entry.name)".utf8), default: []]
                .append(Object(definition: entry.definition, rows: rows))
        }
    }

    /// Names something in which the two differ.
    func difference(from other: DatabaseContents) -> String? {
        if let index: Int = settings.indices.first(where: { settings[$0] != other.settings[$0] }) {
            return Self.pragmas[index]
        }
        return Set(objects.keys).union(other.objects.keys).filter { objects[$0] != other.objects[$0] }
            .map { $0.escaped(forTerminal: true) }.min()
    }
}

/// A hash of a table's rowids and records as stored, whatever pages they lie on.
///
/// SQL could not give this: it loads a value whole however large, converts text, and hides a rowid whose names are
/// taken by columns. The format: https://www.sqlite.org/fileformat2.html#b_tree_pages
private final class TableDigest {
    /// SQLite's own limit.
    private static let maximumDepth: Int = 20

    private let storage: DatabaseStorage
    private let pageSize: Int
    private let usable: Int
    private let hash: SHA256
    private var batch: [UInt8] = []
    /// No page belongs to a table twice, so this ends any cycle.
    private var pagesLeft: Int64

    init(_ storage: DatabaseStorage) throws {
        let header: [UInt8] = try storage.storedHeader()
        guard let size: Int = DatabaseHeader.pageSize(header), DatabaseHeader.isPageSize(size) else {
            throw ScrubJayError.damagedDatabase(storage.path, "it is not a database")
        }
        (self.storage, pageSize, usable) = (storage, size, size - Int(header[DatabaseHeader.reserveOffset]))
        (hash, pagesLeft) = try (SHA256(), storage.size() / Int64(size))
    }

    deinit { batch.cleanse() }

    func digest(root: Int64) throws -> [UInt8] {
        try walk(UInt32(clamping: root), depth: 0)
        try hash.update(batch)
        return try hash.finish()
    }

    private var malformed: ScrubJayError { .damagedDatabase(storage.path, "a table is malformed") }

    private func load(_ number: UInt32) throws -> [UInt8] {
        pagesLeft -= 1
        guard number > 1, pagesLeft >= 0 else { throw malformed }
        let page: [UInt8] = try storage.read(count: pageSize, at: Int64(number - 1) * Int64(pageSize))
        guard page.count == pageSize else { throw malformed }
        return page
    }

    private func walk(_ number: UInt32, depth: Int) throws {
        let page: [UInt8] = try load(number)
        let (isLeaf, hasRowids): (Bool, Bool) = (page[0] & 8 != 0, page[0] & 1 != 0)
        let pointers: Int = isLeaf ? 8 : 12
        let end: Int = pointers + 2 * (Int(page[3]) << 8 | Int(page[4]))
        guard [2, 5, 10, 13].contains(page[0]), depth < Self.maximumDepth, end <= usable else { throw malformed }
        for pointer in stride(from: pointers, to: end, by: 2) {
            let cell: Int = Int(page[pointer]) << 8 | Int(page[pointer + 1])
            if !isLeaf { try walk(word(page, at: cell), depth: depth + 1) }
            if isLeaf || !hasRowids { try addRecord(page, at: isLeaf ? cell : cell + 4, hasRowid: hasRowids) }
        }
        if !isLeaf { try walk(page.word(at: 8), depth: depth + 1) }
    }

    private func addRecord(_ page: [UInt8], at cell: Int, hasRowid: Bool) throws {
        var offset: Int = cell
        let size: Int = Int(clamping: try varint(page, at: &offset))
        let rowid: UInt64 = try hasRowid ? varint(page, at: &offset) : 0
        withUnsafeBytes(of: (size, rowid)) { batch.append(contentsOf: $0) }
        let (least, most): (Int, Int) = (
            (usable - 12) * 32 / 255 - 23, hasRowid ? usable - 35 : (usable - 12) * 64 / 255 - 23
        )
        var local: Int = size <= most ? size : least + (size - least) % (usable - 4)
        if local > most { local = least }
        try add(page, from: offset, count: local)
        var left: Int = size - local
        var next: UInt32 = try left > 0 ? word(page, at: offset + local) : 0
        while left > 0 {
            let overflow: [UInt8] = try load(next)
            try add(overflow, from: 4, count: min(left, usable - 4))
            (next, left) = (overflow.word(at: 0), left - (usable - 4))
        }
    }

    private func add(_ page: [UInt8], from start: Int, count: Int) throws {
        guard start + count <= usable else { throw malformed }
        batch.append(contentsOf: page[start..<start + count])
        guard batch.count >= 1 << 15 else { return }
        try hash.update(batch)
        batch.removeAll(keepingCapacity: true)
    }

    private func word(_ page: [UInt8], at offset: Int) throws -> UInt32 {
        guard offset + 4 <= usable else { throw malformed }
        return page.word(at: offset)
    }

    private func varint(_ page: [UInt8], at offset: inout Int) throws -> UInt64 {
        guard let value: UInt64 = page.varint(at: &offset, before: usable) else { throw malformed }
        return value
    }
}
