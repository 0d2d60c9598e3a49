import ScrubJayFiles
import ScrubJayFormats
import ScrubJayScan
import ScrubJayVault

/// The statements that give stand-ins to whole columns of a SQLite database. They hold the new values only, where a row has an id.
struct CellUpdates {
    private struct Column: Hashable {
        let table: [UInt8]
        let name: [UInt8]
        let isRowID: Bool
        let hasRowIDs: Bool
    }

    private var ofValues: [String] = []
    /// These come last, since other statements find their rows by them.
    private var ofRowIDs: [String] = []

    init(of database: ByteSource, choosing choice: inout ColumnChoice, by masks: MaskBook, meter: Meter) throws {
        var script: [UInt8] = []
        var fullTexts: Set<[UInt8]> = []
        try Self.forEachRow(of: database, meter: meter) { table, row in
            guard table.name.elementsEqual("sqlite_schema".utf8), let sql = row.values.last?.bytes else { return }
            script += sql + ";\n".utf8
            if sql.map(\.lowercased).offset(of: Array("using fts".utf8), from: 0) != nil,
                let name = row.values.dropFirst().first
            {
                fullTexts.insert(name.bytes + "_content".utf8)
            }
        }
        var dump = SQLDump(start: Array("PRAGMA ".utf8))
        try dump.read(.memory(script), wants: { _ in false }, visit: { _ in }, used: { _ in })
        choice.follow(dump.schema)
        // SQLite takes a value of any form, whatever the column's type.
        var chosen: [[UInt8]: Set<[UInt8]>] = [:]
        for heading in dump.schema.tables {
            for index in try choice.columns(of: Heading(table: heading.table, names: heading.names)) {
                let name = heading.names[index]
                chosen[heading.table, default: []].insert(name)
                // A full-text table keeps its text in another, under numbered names.
                let numbered = Array("c\(index)".utf8)
                chosen[heading.table + "_content".utf8, default: []].formUnion([numbered, numbered + name])
            }
        }
        for copy in try Self.copies(of: chosen, in: fullTexts, of: database, meter: meter) {
            chosen[copy.table, default: []].insert(copy.name)
        }
        var rows: [Column: [String]] = [:]
        try Self.forEachRow(of: database, meter: meter) { table, row in
            for (index, stored) in row.values.enumerated() where chosen[table.name]?.contains(stored.key) == true {
                let id = row.id.map { Node(.integer, Array(String($0).utf8)) }
                let cell = index == table.alias ? id ?? stored : stored
                guard cell.kind != .null, !cell.bytes.isEmpty else { continue }
                let column = Column(
                    table: table.name, name: stored.key, isRowID: index == table.alias, hasRowIDs: id != nil)
                rows[column, default: []].append(
                    "(\(Self.literal(id ?? cell)),\(Self.literal(Self.standIn(for: cell, by: masks))))")
            }
        }
        for (column, values) in rows.sorted(by: {
            ($0.key.table + $0.key.name).lexicographicallyPrecedes($1.key.table + $1.key.name)
        }) {
            if column.isRowID {
                ofRowIDs += Self.statements(column, values)
            } else {
                ofValues += Self.statements(column, values)
            }
        }
    }

    /// In the order in which they are to run.
    var statements: [String] {
        let all = ofValues + ofRowIDs
        return all.isEmpty ? [] : [DatabaseRebuilder.keysApart] + all + [DatabaseRebuilder.keysApart]
    }

    /// The columns of full-text tables that a trigger or the app has filled from chosen ones.
    private static func copies(
        of chosen: [[UInt8]: Set<[UInt8]>], in fullTexts: Set<[UInt8]>, of database: ByteSource, meter: Meter
    ) throws
        -> [ColumnEchoes.Column]
    {
        guard !fullTexts.isEmpty else { return [] }
        var echoes = ColumnEchoes()
        try forEachRow(of: database, meter: meter) { table, row in
            guard fullTexts.contains(table.name) else { return }
            for cell in row.values {
                echoes.sample(cell.bytes, of: ColumnEchoes.Column(table: table.name, name: cell.key))
            }
        }
        try forEachRow(of: database, meter: meter) { table, row in
            for cell in row.values where chosen[table.name]?.contains(cell.key) == true {
                echoes.see(cell.bytes, in: ColumnEchoes.Column(table: table.name, name: cell.key))
            }
        }
        let sources = chosen.flatMap { table, names in names.map { ColumnEchoes.Column(table: table, name: $0) } }
        return echoes.columns.filter { copy in sources.contains { echoes.repeats(copy, valuesOf: $0) } }
    }

    private static func forEachRow(
        of database: ByteSource, meter: Meter, _ visit: (SQLiteTable, SQLiteReader.Row) throws -> Void
    ) throws {
        var reader = try SQLiteReader(database, head: database.read(512, at: 0), database: nil)
        try reader?.read(rowLimit: 1 << 30, carving: { _ in false }) { item in
            try meter.advance()
            if case .row(let row) = item, !row.isDeleted, let table = row.table, !table.isIndex {
                try visit(table, row)
            }
        }
    }

    private static func standIn(for cell: Node, by masks: MaskBook) -> Node {
        guard cell.kind == .data else { return Node(cell.kind, masks.standIn(forCell: cell.bytes)) }
        let digits = masks.standIn(forCell: "0x".utf8 + cell.bytes.hexDigits(uppercase: false)).dropFirst(2)
        return Node(.data, [UInt8](hex: Array(digits.prefix(2 * cell.bytes.count)).lossyText) ?? [])
    }

    private static func literal(_ cell: Node) -> String {
        if cell.kind == .data { return "x'\(cell.bytes.hex)'" }
        let text = cell.bytes.lossyText
        if cell.kind == .integer || cell.kind == .real { return Double(text)?.isFinite == true ? text : "0" }
        let isPlain = !cell.bytes.hasZero && String(validating: cell.bytes, as: UTF8.self) != nil
        return isPlain ? text.sqlText : "CAST(x'\(cell.bytes.hex)' AS TEXT)"
    }

    /// A stand-in may be what another row still holds, which a unique column refuses. So each cell first gets a value that none has.
    /// JSON must stay JSON for the indexes on it.
    private static func statements(_ column: Column, _ rows: [String]) -> [String] {
        let (table, name) = ("main." + Masker.quoted(column.table), Masker.quoted(column.name))
        let own = "\(Masker.quoted(column.table)).\(name)"
        let key = column.hasRowIDs ? "\(Masker.quoted(column.table))._rowid_" : own
        let inserts = stride(from: 0, to: rows.count, by: 400).map {
            "INSERT OR IGNORE INTO temp.stand_ins (id, value) VALUES \(rows[$0...].prefix(400).joined(separator: ","))"
        }
        let interim =
            """
            CASE WHEN value IN ('{}', '[]') THEN value WHEN typeof(value) = 'text' THEN value || char(1) WHEN typeof(value) != 'integer' THEN value \
            WHEN value BETWEEN 1 AND \(1 << 40) THEN value - \(1 << 50) \
            WHEN value BETWEEN 1 - \(1 << 62) AND \((1 << 62) - 1) THEN value - \(1 << 62) ELSE value END
            """
        let (known, found) = column.hasRowIDs && !column.isRowID ? ("id", key) : ("interim", "+" + own)
        return ["CREATE TEMP TABLE stand_ins (id PRIMARY KEY, value, interim)"] + inserts + [
            "UPDATE temp.stand_ins SET interim = \(interim)", "CREATE INDEX temp.interims ON stand_ins (interim)",
            "PRAGMA ignore_check_constraints = ON",
            "UPDATE \(table) SET \(name) = (SELECT interim FROM temp.stand_ins WHERE id = \(key)) WHERE \(key) IN (SELECT id FROM temp.stand_ins)",
            "PRAGMA ignore_check_constraints = OFF",
            "UPDATE \(table) SET \(name) = (SELECT value FROM temp.stand_ins WHERE \(known) = \(found)) WHERE \(found) IN (SELECT \(known) FROM temp.stand_ins)",
            "DROP TABLE temp.stand_ins",
        ]
    }
}
