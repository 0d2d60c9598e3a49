import ScrubJayFiles
import ScrubJayFormats

/// Examining a SQLite database, write-ahead log or journal.
extension Inspection {
    /// False if `source` is none of them.
    func openSQLite(_ source: ByteSource, head: [UInt8], database: ByteSource?) throws -> Bool {
        guard var reader: SQLiteReader = try SQLiteReader(source, head: head, database: database) else { return false }
        let wasSkipping: Bool = skipsRepeats
        defer { skipsRepeats = wasSkipping }
        var done: Int64 = 0
        // A row is in memory twice: as its record and as its values.
        try reader.read(rowLimit: max(min(spareBytes / 2, Limits.documentBytes), 1 << 16), carving: needsNames) {
            item in
            // Indexes and unused space are full of copies of the rows in use.
            skipsRepeats = true
            switch item {
            case .progress(let bytes):
                done += Int64(bytes)
                count(through: done)
                try meter.advance()
            case .row(let row):
                skipsRepeats = wasSkipping || row.isDeleted || row.table?.isIndex == true
                try examine(row)
            case .cutShort(let row):
                try examine(row)
                at(Self.place(of: row)) { gap("a row is too large to parse; it was searched as raw bytes") }
            case .slack(let bytes, let table, let page):
                try at(table.map { .key($0.name) }) {
                    try at(.unused("free space of page \(page)")) { try search(bytes, placing: .offsets(0)) }
                }
            case .unused(let bytes, let page):
                try at(.unused("unused page \(page)")) { try search(bytes, placing: .offsets(0)) }
            }
        }
        for range in reader.remainders { try searchRaw(source, in: range) }
        return true
    }

    /// Whether a table can hold secrets that only its columns' names give away.
    private func needsNames(_ table: SQLiteTable) -> Bool {
        table.columnNames.contains { isTelling($0) || Self.holdsTheValue($0) }
    }

    private static func place(of row: SQLiteReader.Row) -> Segment {
        row.table.map { .key($0.name) } ?? .note("page \(row.page)")
    }

    private func examine(_ row: SQLiteReader.Row) throws {
        let values: [Node] = row.values
        // In a table of names and values, the name says what the value is. Where columns are unknown, the next is it.
        let named: Int? = values.firstIndex {
            ($0.key.isEmpty || Self.namesAValue($0.key)) && $0.isName && isTelling($0.bytes)
        }
        let isCookie: Bool = named != nil && row.table?.name.map(\.lowercased).holds("cookie".utf8) == true
        let mark: Int = trail.count
        for (index, value) in values.enumerated() where !value.bytes.isEmpty {
            trail.append(Self.place(of: row))
            trail.append(value.key.isEmpty ? .note("column \(index + 1)") : .column(value.key))
            trail.append(row.isDeleted ? .deletedRow(page: row.page) : row.id.map(Segment.row) ?? .page(row.page))
            defer { trail.removeSubrange(mark...) }
            var key: [UInt8] = value.key
            if let named, key.isEmpty ? index == named + 1 && row.id != nil : Self.holdsTheValue(key) {
                key = values[named].bytes
                trail.append(.label(key))
            }
            try holding(value.bytes.count) {
                try examine(value: value, key: key, setting: isCookie ? .cookie : .parsed)
            }
        }
    }

    private static func holdsTheValue(_ column: [UInt8]) -> Bool {
        let name: [UInt8] = column.map(\.lowercased)
        return name.suffix(5).elementsEqual("value".utf8) || ["val", "data", "zdata"].contains(name.lossyText)
    }
}
