import ScrubJayFiles
import ScrubJayFormats
import ScrubJayScan
import ScrubJayTrees
import ScrubJayVault

/// Gives every cell of some columns a stand-in: in a dump, a CSV file, a workbook or a SQLite database.
final class ColumnMasking {
    private let isIdle: Bool
    private let masking: Masking
    private var choice: ColumnChoice
    /// Of the table at hand.
    private var chosen: (heading: Heading, columns: [Int])?
    private var failure: (any Error)?
    private var meter: Meter { masking.meter }

    init(_ entries: [String], masking: Masking) {
        isIdle = entries.isEmpty
        choice = ColumnChoice(entries)
        self.masking = masking
    }

    /// Nil if it has no such cell.
    ///
    /// - Throws: `unsupported` if it is no table, and `damaged` if it is cut short.
    func masked(_ source: ByteSource, named path: BytePath) throws -> ByteSource? {
        guard !isIdle, source.size > 0 else { return nil }
        defer { masking.notes.add(usedColumns: choice.used) }
        let head = try source.read(512, at: 0)
        let allowance = Allowance(forSize: source.size, meter: meter, passes: 3)
        if let archive = try source.archive(head: head, within: allowance) as? any EditableArchive,
            let workbook = try WorkbookMasking(archive, meter: meter)
        {
            return try finished(workbook.rewritten(wants: wants, edit: edits))
        }
        if let compression = Compression(head: head), compression.canBeWritten {
            let stream = Decompression(source, as: compression, within: allowance)
            guard let plain = try masked(stream.whole(), named: path.unpacked) else { return nil }
            guard stream.remainder.size == 0 else {
                throw ScrubJayError(.damaged, "other data follows its compressed stream")
            }
            let spool = Spool()
            try compression.compress(to: spool.append) { try plain.forEachPiece($0) }
            return try spool.finish()
        }
        guard var table = try TableText(source, named: path) else {
            let hint =
                head.starts(with: "PGDMP".utf8)
                ? "make a plain dump of it with 'pg_restore -f'" : "'columns' is for SQL dumps, SQLite, CSV and xlsx"
            throw ScrubJayError(.unsupported, "it is no table whose columns can be masked", hint: hint)
        }
        if var dump = table.reader as? SQLDump {
            // PostgreSQL declares the foreign keys after the rows.
            try dump.read(table.source, wants: { _ in false }, visit: { _ in }, used: { _ in try meter.advance() })
            choice.follow(dump.schema)
            for heading in dump.schema.tables.values { _ = try choice.columns(of: heading) }
        }
        return try finished(table.rewritten(wants: wants, meter: meter, edit: edits))
    }

    func updates(for database: ByteSource) throws -> CellUpdates {
        guard !isIdle else { return CellUpdates() }
        defer { masking.notes.add(usedColumns: choice.used) }
        return try CellUpdates(of: database, choosing: &choice, by: masking.rules.book.columns, meter: meter)
    }

    private func finished(_ result: ByteSource?) throws -> ByteSource? {
        if let failure { throw failure }
        return result
    }

    private func wants(_ heading: Heading) -> Bool {
        if chosen?.heading !== heading {
            do { chosen = try (heading, choice.columns(of: heading)) } catch { failure = failure ?? error }
        }
        return failure == nil && chosen?.columns.isEmpty == false
    }

    private func edits(of row: TableRow) throws -> [CellEdit] {
        guard row.cells.count >= row.heading.names.count || row.heading.types.isEmpty else {
            throw ScrubJayError(.damaged, "a row of \(row.heading.table.lossyText.printable) lacks some of its columns")
        }
        return try (chosen?.columns ?? []).compactMap { column in
            guard let value = row[column], !value.isEmpty else { return nil }
            let style = row.cells[column].style
            if case .bare = style, value.first?.isDigit != true, value.first?.isAny(of: "-.") != true {
                guard !value.map(\.lowercased).elementsEqual("default".utf8) else { return nil }
                throw ScrubJayError(
                    .unsupported, "a cell of \(row.heading.table.lossyText.printable) is an expression, and no value")
            }
            let isJSON = row.heading.types.dropFirst(column).first?.starts(with: "json".utf8) == true
            let standIn =
                isJSON && value.first != UInt8(ascii: "[")
                ? Array("{}".utf8) : masking.rules.book.columns.standIn(for: value)
            return (column, style.doublesBackslashes ? standIn.replacing([0x5C], with: [0x5C, 0x5C]) : standIn)
        }
    }
}
