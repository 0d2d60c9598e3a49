import ScrubJayFiles
import ScrubJayFormats

/// Keeps a masked dump's keys. A mask at one end of a foreign key goes to the other end too, and values that differed still do.
struct KeyMasks {
    private struct Column: Hashable {
        let table: [UInt8]
        let name: [UInt8]
    }

    /// A value in one of the columns that refer to one another.
    private struct Key: Hashable {
        let family: Int
        let value: [UInt8]

        /// A database may ignore case, padding, and the zeros at the end of a fraction.
        var loose: Key {
            var own = value.trimmed.map(\.lowercased)[...]
            if value.isDecimal, value.contains(UInt8(ascii: ".")) {
                while own.last == UInt8(ascii: "0") { own.removeLast() }
                if own.last == UInt8(ascii: ".") { own.removeLast() }
            }
            return Key(family: family, value: Array(own))
        }
    }

    private struct Cell {
        let key: Key
        let written: [UInt8]
        /// Whether its column refers to none.
        let isOrigin: Bool
    }

    private let families: [Column: Int]
    private let referring: Set<Column>
    private let path: BytePath
    private let meter: Meter

    init(_ schema: SQLSchema, named path: BytePath, meter: Meter) {
        func column(_ column: SQLSchema.Column) -> Column {
            let name = column.name.isEmpty ? schema.primaryKey(of: column.table) ?? [] : column.name
            return Column(table: column.table.map(\.lowercased), name: name.map(\.lowercased))
        }
        var neighbours: [Column: [Column]] = [:]
        for (from, to) in schema.references {
            neighbours[column(from), default: []].append(column(to))
            neighbours[column(to), default: []].append(column(from))
        }
        referring = Set(schema.foreignKeys.map { column($0.from) })
        var families: [Column: Int] = [:]
        for (family, first) in (referring + schema.uniqueColumns.map(column)).enumerated() {
            var waiting = [first]
            while let next = waiting.popLast() {
                guard families[next] == nil else { continue }
                families[next] = family
                waiting += neighbours[next] ?? []
            }
        }
        self.families = families
        self.path = path
        self.meter = meter
    }

    /// Nil if keys that differed would become one.
    func completed(_ masked: ByteSource, from original: ByteSource) throws -> ByteSource? {
        guard !families.isEmpty, case let (before, after) = try (digests(of: original), digests(of: masked)),
            case let changed = Set(before.keys.filter { before[$0] != after[$0] }), !changed.isEmpty
        else { return masked }
        let old = try keys(of: cells(of: original, in: changed))
        let new = try cells(of: masked, in: changed)
        guard old.count == new.count else { return nil }
        var masks: [Key: Cell] = [:]
        for (was, cell) in zip(old, new) where was.own != cell.key && masks[was.meant] == nil {
            masks[was.meant] = cell
        }
        let meant = Set(old.map(\.meant))
        guard Set(meant.map { masks[$0]?.key ?? $0 }).count == meant.count else { return nil }
        var rest = old[...]
        return try rewritten(masked, in: changed) { cell in
            rest.popFirst().flatMap { masks[$0.meant] }.flatMap { $0.key == cell.key ? nil : $0.written }
        } ?? masked
    }

    /// Each cell's value, and the one to which it refers.
    private func keys(of cells: [Cell]) -> [(own: Key, meant: Key)] {
        let origins = Set(cells.lazy.filter(\.isOrigin).map(\.key))
        lazy var byLoose: [Key: Key] = Dictionary(origins.lazy.map { ($0.loose, $0) }) { first, _ in first }
        return cells.map { ($0.key, origins.contains($0.key) ? $0.key : byLoose[$0.key.loose] ?? $0.key) }
    }

    private func cells(of dump: ByteSource, in wanted: Set<Int>) throws -> [Cell] {
        var cells: [Cell] = []
        _ = try rewritten(dump, in: wanted) {
            cells.append($0)
            return nil
        }
        return cells
    }

    private func digests(of dump: ByteSource) throws -> [Int: Int] {
        var hashers: [Int: Hasher] = [:]
        _ = try rewritten(dump, in: Set(families.values)) { cell in
            cell.written.withUnsafeBytes { hashers[cell.key.family, default: Hasher()].combine(bytes: $0) }
            return nil
        }
        return hashers.mapValues { $0.finalize() }
    }

    /// `edit` gets the cells of these families in the order of the text.
    private func rewritten(_ dump: ByteSource, in wanted: Set<Int>, edit: (Cell) -> [UInt8]?) throws -> ByteSource? {
        guard var table = try TableText(dump, named: path) else { return nil }
        var columns: [(index: Int, family: Int, isOrigin: Bool)] = []
        var current: Heading?
        func wants(_ heading: Heading) -> Bool {
            guard heading !== current else { return !columns.isEmpty }
            current = heading
            columns = heading.names.enumerated().compactMap { index, name in
                let column = Column(table: heading.table.map(\.lowercased), name: name.map(\.lowercased))
                return families[column].flatMap { wanted.contains($0) ? (index, $0, !referring.contains(column)) : nil }
            }
            return !columns.isEmpty
        }
        return try table.rewritten(wants: wants, meter: meter) { row in
            columns.compactMap { index, family, isOrigin in
                guard let value = row[index], case let written = Array(row.text[row.cells[index].range]),
                    let new = edit(Cell(key: Key(family: family, value: value), written: written, isOrigin: isOrigin))
                else { return nil }
                guard case .bare = row.cells[index].style, !new.isDecimal else { return (index, new) }
                return (index, "'".utf8 + new + "'".utf8)
            }
        }
    }
}
