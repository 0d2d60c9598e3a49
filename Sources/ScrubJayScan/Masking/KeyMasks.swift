import ScrubJayFiles
import ScrubJayFormats

/// Keeps a masked dump's rows joined. A mask at one end of a foreign key goes to the other end too.
struct KeyMasks {
    private struct Column: Hashable {
        let table: [UInt8]
        let name: [UInt8]
    }

    /// A value, as the database compares it, in one of the columns that refer to one another.
    private struct Key: Hashable {
        let family: Int
        let value: [UInt8]
    }

    private let families: [Column: Int]
    private let ignoresCase: Bool
    private let path: BytePath
    private let meter: Meter

    init(_ dump: SQLDump, named path: BytePath, meter: Meter) {
        func column(_ column: SQLSchema.Column) -> Column {
            let name = column.name.isEmpty ? dump.schema.primaryKey(of: column.table) ?? [] : column.name
            return Column(table: column.table.map(\.lowercased), name: name.map(\.lowercased))
        }
        var neighbours: [Column: [Column]] = [:]
        for (from, to) in dump.schema.references {
            neighbours[column(from), default: []].append(column(to))
            neighbours[column(to), default: []].append(column(from))
        }
        var families: [Column: Int] = [:]
        for (family, first) in neighbours.keys.enumerated() {
            var waiting = [first]
            while let next = waiting.popLast() {
                guard families[next] == nil else { continue }
                families[next] = family
                waiting += neighbours[next] ?? []
            }
        }
        self.families = families
        ignoresCase = dump.isMySQL
        self.path = path
        self.meter = meter
    }

    /// Nil if keys that differed would become one.
    func completed(_ masked: ByteSource, from original: ByteSource) throws -> ByteSource? {
        guard !families.isEmpty, case let (before, after) = try (digests(of: original), digests(of: masked)),
            case let changed = Set(before.keys.filter { before[$0] != after[$0] }), !changed.isEmpty
        else { return masked }
        var old: [(key: Key, written: [UInt8])] = []
        _ = try rewritten(original, in: changed) { key, written in
            old.append((key, written))
            return nil
        }
        var masks: [Key: (key: Key, written: [UInt8])] = [:]
        var rest = old[...]
        _ = try rewritten(masked, in: changed) { key, written in
            if let was = rest.popFirst(), was.key != key, masks[was.key] == nil { masks[was.key] = (key, written) }
            return nil
        }
        let keys = Set(old.map(\.key))
        guard rest.isEmpty, Set(keys.map { masks[$0]?.key ?? $0 }).count == keys.count else { return nil }
        rest = old[...]
        return try rewritten(masked, in: changed) { key, _ in
            rest.popFirst().flatMap { masks[$0.key] }.flatMap { $0.key == key ? nil : $0.written }
        } ?? masked
    }

    private func digests(of dump: ByteSource) throws -> [Int: Int] {
        var hashers: [Int: Hasher] = [:]
        _ = try rewritten(dump, in: Set(families.values)) { key, _ in
            key.value.withUnsafeBytes { hashers[key.family, default: Hasher()].combine(bytes: $0) }
            return nil
        }
        return hashers.mapValues { $0.finalize() }
    }

    /// `edit` gets the cells of these families in the order of the text.
    private func rewritten(
        _ dump: ByteSource, in wanted: Set<Int>, edit: (Key, _ written: [UInt8]) -> [UInt8]?
    ) throws -> ByteSource? {
        guard var table = try TableText(dump, named: path) else { return nil }
        var columns: [(index: Int, family: Int)] = []
        var current: Heading?
        func wants(_ heading: Heading) -> Bool {
            guard heading !== current else { return !columns.isEmpty }
            current = heading
            columns = heading.names.enumerated().compactMap { index, name in
                families[Column(table: heading.table.map(\.lowercased), name: name.map(\.lowercased))].flatMap {
                    wanted.contains($0) ? (index, $0) : nil
                }
            }
            return !columns.isEmpty
        }
        return try table.rewritten(wants: wants, meter: meter) { row in
            columns.compactMap { index, family in
                guard let value = row[index] else { return nil }
                let key = Key(family: family, value: ignoresCase ? value.map(\.lowercased).trimmed : value)
                guard let new = edit(key, Array(row.text[row.cells[index].range])) else { return nil }
                guard case .bare = row.cells[index].style, !new.isDecimal else { return (index, new) }
                return (index, "'".utf8 + new + "'".utf8)
            }
        }
    }
}
