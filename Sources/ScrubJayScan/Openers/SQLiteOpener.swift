import ScrubJayFiles
import ScrubJayFormats

/// Opens a SQLite database, write-ahead log or journal.
struct SQLiteOpener: Opener {
    private let inspection: Inspection
    /// What the name of the last row's table has said. A log may have several tables of one name.
    private var last: (name: [UInt8], columns: [[UInt8]], secrets: SecretTable?)?
    private var trail: Trail { inspection.trail }

    static func open(_ subject: Subject, in inspection: Inspection) throws -> Bool {
        guard var reader = try SQLiteReader(subject.source, head: subject.head, database: subject.database) else {
            return false
        }
        var opener = Self(inspection: inspection)
        inspection.note(.understood)
        inspection.isFlat = false
        let wasSkipping = inspection.matches.skipsRepeats
        defer { inspection.matches.skipsRepeats = wasSkipping }
        // What rows have left behind is in pieces, of which a picture's cannot be told from any other.
        func search(unused bytes: [UInt8]) throws {
            try inspection.account.explaining { try TextSearch(inspection).search(bytes, placing: .offsets(0)) }
        }
        var done: Int64 = 0
        // A row is in memory twice: as its record and as its values.
        let rowLimit = max(min(inspection.budget.spareBytes / 2, inspection.budget.limits.documentBytes), 1 << 16)
        try reader.read(rowLimit: rowLimit, carving: Self(inspection: inspection).needsNames) { item in
            // Indexes and unused space are full of copies of the rows in use.
            inspection.matches.skipsRepeats = true
            switch item {
            case .progress(let bytes):
                done += Int64(bytes)
                inspection.count(through: done)
                try inspection.meter.advance()
            case .row(let row):
                inspection.matches.skipsRepeats = wasSkipping || row.isDeleted || row.table?.isIndex == true
                guard row.isDeleted || row.table?.isIndex != false else { return try opener.examine(row) }
                try inspection.account.explaining { try opener.examine(row) }
            case .cutShort(let row):
                try opener.examine(row)
                opener.trail.at(place(of: row)) {
                    inspection.matches.addRawGap("a row is too large to parse")
                }
            case .slack(let bytes, let table, let page):
                try opener.trail.at(table.map { .key($0.name) }) {
                    try opener.trail.at(.unused("free space of page \(page)")) {
                        try search(unused: bytes)
                    }
                }
            case .unused(let bytes, let page):
                try opener.trail.at(.unused("unused page \(page)")) { try search(unused: bytes) }
            }
        }
        for range in reader.remainders { try TextSearch(inspection).search(subject.source, in: range) }
        return true
    }

    /// Whether a table can hold secrets that only its columns' names give away.
    private func needsNames(_ table: SQLiteTable) -> Bool {
        table.columnNames.contains { inspection.detector.isTelling($0) || Siblings.holdsTheValue(inTable: $0) }
            || SecretTable(table.name, columns: table.columnNames, isTelling: inspection.detector.isTelling) != nil
    }

    private static func place(of row: SQLiteReader.Row) -> Segment {
        row.table.map { .key($0.name) } ?? .note("page \(row.page)")
    }

    private mutating func examine(_ row: SQLiteReader.Row) throws {
        let values = row.values
        if let table = row.table, table.name != last?.name || table.columnNames != last?.columns {
            let secrets = SecretTable(table.name, columns: table.columnNames, isTelling: inspection.detector.isTelling)
            last = (table.name, table.columnNames, secrets)
        }
        let known = row.table == nil ? nil : last
        // In a table of names and values, the name says what the value is. Where columns are unknown, the next is it.
        let named: Int? = values.firstIndex {
            ($0.key.isEmpty || Siblings.namesAValue(inTable: $0.key)) && $0.isName
                && inspection.detector.isTelling($0.bytes) && !Siblings.isRoute($0.bytes, under: $0.key)
        }
        let isCookie = named != nil && row.table?.name.map(\.lowercased).holds("cookie".utf8) == true
        for (index, value) in values.enumerated() where !value.bytes.isEmpty {
            var (key, setting): ([UInt8], Setting) = (value.key, isCookie ? .cookie : .parsed)
            var segments = [
                Self.place(of: row), value.key.isEmpty ? .note("column \(index + 1)") : .column(value.key),
                row.isDeleted ? .deletedRow(page: row.page) : row.id.map(Segment.row) ?? .page(row.page),
            ]
            if let named, key.isEmpty ? index == named + 1 && row.id != nil : Siblings.holdsTheValue(inTable: key) {
                key = values[named].bytes
                segments.append(.label(key))
            } else if let known, let secrets = known.secrets,
                secrets.columns.contains(where: { known.columns[$0] == key })
            {
                (key, setting) = (secrets.key, .cell)
            }
            let table = row.isDeleted || row.table?.isIndex == true || value.key.isEmpty ? nil : row.table?.name
            try trail.along(segments) {
                try trail.anchoring(
                    table.map {
                        .cell(
                            table: $0, row: values.contains { $0.key.ends(inAnyCase: "_rowid_") } ? nil : row.id, value)
                    } ?? .nowhere
                ) {
                    try inspection.budget.holding(bytes: value.bytes.count) {
                        try ValueWalker(inspection).examine(value: value, key: key, setting: setting)
                    }
                }
            }
        }
    }
}
