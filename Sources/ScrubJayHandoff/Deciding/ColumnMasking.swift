import ScrubJayFiles
import ScrubJayFormats
import ScrubJayScan
import ScrubJayTrees
import ScrubJayVault

/// Gives every cell of some columns a stand-in: in a dump, a CSV file, a workbook or a SQLite database.
final class ColumnMasking {
    /// What is masked in one table.
    private final class Chosen {
        let heading: Heading
        let columns: [Int]
        let checks: RowChecks

        init(heading: Heading, columns: [Int], checks: RowChecks) {
            self.heading = heading
            self.columns = columns
            self.checks = checks
        }
    }

    private let entries: [String]
    private let masks: MaskBook
    private let masking: Masking
    private var choice: ColumnChoice
    private var chosen: Chosen?
    private var schema: SQLSchema?
    private var failure: (any Error)?
    private var meter: Meter { masking.meter }

    init(_ entries: [String], masking: Masking) {
        self.entries = entries
        choice = ColumnChoice(entries)
        self.masking = masking
        masks = masking.rules.book
    }

    /// Nil if it has no such cell.
    ///
    /// - Throws: `unsupported` if it is no table, and `damaged` if it is cut short.
    func masked(_ source: ByteSource, named path: BytePath) throws -> ByteSource? {
        guard !entries.isEmpty, source.size > 0 else { return nil }
        return try noting { try rewritten(source, named: path) }
    }

    /// A file that cannot be read has an error of its own, and may well have each of the columns.
    private func noting<Value>(_ body: () throws -> Value) throws -> Value {
        defer { masking.notes.add(usedColumns: choice.used) }
        do { return try body() } catch {
            masking.notes.add(usedColumns: Set(entries))
            throw error
        }
    }

    private func rewritten(_ source: ByteSource, named path: BytePath) throws -> ByteSource? {
        let head = try source.read(512, at: 0)
        let allowance = Allowance(forSize: source.size, meter: meter, passes: 3)
        if let archive = try source.archive(head: head, within: allowance) as? any EditableArchive,
            let workbook = try WorkbookMasking(archive, meter: meter)
        {
            guard try !archive.lists(Workbook.holdsCopies) else {
                throw ScrubJayError(
                    .unsupported, "its charts or pivot tables keep copies of its cells",
                    hint: "delete those, or save its sheets as CSV")
            }
            return try finished(workbook.rewritten(wants: wants, edit: edits))
        }
        if let compression = Compression(head: head), compression.canBeWritten {
            let stream = Decompression(source, as: compression, within: allowance)
            guard let plain = try rewritten(stream.whole(), named: path.unpacked) else { return nil }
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
        if let dump = table.reader as? SQLDump {
            schema = try readSchema(of: dump, in: table.source)
            table.ending = try schema.map(sequenceUpdates) ?? []
        }
        return try finished(
            table.rewritten(wants: wants, meter: meter) { row in
                try requireWidth(of: row)
                let edits = try edits(of: row)
                try chosen?.checks.require(row, after: edits)
                return edits
            })
    }

    /// PostgreSQL declares the foreign keys after the rows.
    private func readSchema(of reader: SQLDump, in source: ByteSource) throws -> SQLSchema {
        var dump = reader
        var echoes = ColumnEchoes()
        let undeclared = try readUndeclaredCells(of: &dump, in: source) { echoes.sample($0, of: $1) }
        if try undeclared.contains(where: { try !choice.columns(of: $0).isEmpty }) {
            var again = reader
            try readUndeclaredCells(of: &again, in: source) { echoes.see($0, in: $1) }
            choice.follow(echoes)
            if dump.isOfPostgreSQL { try choice.requireChildren(among: undeclared) }
        }
        choice.follow(dump.schema)
        for heading in dump.schema.tables where !heading.names.isEmpty { _ = try choice.columns(of: heading) }
        guard try dump.isWhole(source) else {
            throw ScrubJayError(.damaged, "it is cut short", hint: "make the dump again")
        }
        for table in dump.schema.unread
        where try !choice.columns(of: dump.schema[table] ?? Heading(table: table, names: [])).isEmpty {
            throw ScrubJayError(
                .unsupported,
                "\(table.lossyText.printable) gets values by a statement that is no INSERT of VALUES and no plain COPY",
                hint: "load it, and dump it again")
        }
        return dump.schema
    }

    /// Those of the tables whose rows the dump has without their schema. Returns those tables.
    @discardableResult
    private func readUndeclaredCells(
        of dump: inout SQLDump, in source: ByteSource, visit: ([UInt8], ColumnEchoes.Column) -> Void
    ) throws -> [Heading] {
        var tables: [[UInt8]: Heading] = [:]
        func isUndeclared(_ heading: Heading) -> Bool {
            guard !heading.names.isEmpty, heading.types.allSatisfy(\.isEmpty) else { return false }
            tables[heading.table] = heading
            return true
        }
        try dump.read(
            source, wants: isUndeclared,
            visit: { row in
                for (index, name) in row.heading.names.enumerated() {
                    if let value = row[index] {
                        visit(value, ColumnEchoes.Column(table: row.heading.table, name: name))
                    }
                }
            }, used: { _ in try meter.advance() })
        return tables.sorted { $0.key.lexicographicallyPrecedes($1.key) }.map(\.value)
    }

    /// A stand-in may lie beyond its column's sequence, which would give it out again.
    private func sequenceUpdates(for schema: SQLSchema) throws -> [UInt8] {
        try schema.counted.filter { column in
            guard let heading = schema[column.table], let index = heading.names.firstIndex(of: column.name) else {
                return false
            }
            return try ["smallint", "integer", "bigint"].contains(heading.types[index].lossyText)
                && choice.columns(of: heading).contains(index)
        }
        .flatMap { column in
            let table = column.table.split(separator: UInt8(ascii: ".")).map { Masker.quoted(Array($0)) }.joined(
                separator: ".")
            let texts = [table, column.name.lossyText].map(\.sqlText).joined(
                separator: ", ")
            return
                "SELECT pg_catalog.setval(pg_catalog.pg_get_serial_sequence(\(texts)), max(\(Masker.quoted(column.name)))) FROM \(table);\n"
                .utf8
        }
    }

    /// In a row of another width, the cells may not stand under their headings.
    private func requireWidth(of row: TableRow) throws {
        let count = row.heading.names.count
        // People leave out a row's empty cells, but a file that ends in such a row has been cut.
        let isShort =
            row.cells.count < count
            && (!row.heading.types.isEmpty || row.cells.last?.range.upperBound == row.text.count)
        guard isShort || row.cells.dropFirst(count).contains(where: { !$0.range.isEmpty }) else { return }
        throw ScrubJayError(
            .damaged,
            "a row of \(row.heading.table.lossyText.printable) has \(row.cells.count) cells, for \(count) columns",
            hint: "export it again")
    }

    func updates(for database: ByteSource) throws -> [String] {
        guard !entries.isEmpty else { return [] }
        return try noting {
            try CellUpdates(of: database, choosing: &choice, by: masks, meter: meter).statements
        }
    }

    /// Such a date or number says nothing of anybody, and letters in its place would be none.
    private static func isBeyondMeasure(_ value: [UInt8], of type: [UInt8]) -> Bool {
        value.count <= 9 && value.last?.isAny(of: "yN") == true
            && ["infinity", "-infinity", "nan"].contains(value.lossyText.lowercased())
            && ["date", "time", "numeric", "real", "double"].contains { type.starts(with: $0.utf8) }
    }

    private func finished(_ result: ByteSource?) throws -> ByteSource? {
        if let failure { throw failure }
        return result
    }

    private func wants(_ heading: Heading) -> Bool {
        if chosen?.heading !== heading {
            do { chosen = try choose(in: heading) } catch { failure = failure ?? error }
        }
        return failure == nil && chosen?.columns.isEmpty == false
    }

    /// MariaDB dumps what a generated column has made of the others, and works it out again when it loads them. PostgreSQL's index of
    /// words is made of the others too.
    private func choose(in heading: Heading) throws -> Chosen {
        let named = try choice.columns(of: heading)
        let generated = heading.types.indices.filter {
            !named.isEmpty && ["generated", "tsvector"].contains(heading.types[$0].lossyText)
        }
        let checked = named + generated.filter { heading.types[$0].elementsEqual("tsvector".utf8) }
        let checks = RowChecks(schema?.checks(of: heading.table) ?? [], of: heading, masking: checked)
        return Chosen(heading: heading, columns: named + generated, checks: checks)
    }

    private func edits(of row: TableRow) throws -> [CellEdit] {
        let columns = chosen?.columns ?? []
        var edits: [CellEdit] = []
        edits.reserveCapacity(columns.count)
        for column in columns { if let value = try standIn(for: column, of: row) { edits.append((column, value)) } }
        return edits
    }

    private func standIn(for column: Int, of row: TableRow) throws -> [UInt8]? {
        guard column >= row.cells.count || !row.cells[column].isPartial else {
            throw ScrubJayError(
                .unsupported, "a cell of \(row.heading.table.lossyText.printable) goes on after its closing quote",
                hint: "export it again")
        }
        guard let value = row[column], !value.isEmpty else { return nil }
        let style = row.cells[column].style
        // Databases export a null so.
        if case .plain = style, ["NULL", "\\N"].contains(where: { value.elementsEqual($0.utf8) }) { return nil }
        if case .bare = style, value.first?.isDigit != true, value.first?.isAny(of: "-.") != true {
            guard !value.map(\.lowercased).elementsEqual("default".utf8) else { return nil }
            throw ScrubJayError(
                .unsupported, "a cell of \(row.heading.table.lossyText.printable) is an expression, and no value")
        }
        let type = column < row.heading.types.count ? row.heading.types[column] : []
        guard !Self.isBeyondMeasure(value, of: type) else { return nil }
        if type.elementsEqual("tsvector".utf8) { return [] }
        let isJSON = type.starts(with: "json".utf8)
        let standIn =
            isJSON && value.first != UInt8(ascii: "[")
            ? Array("{}".utf8) : masks.standIn(forCell: value)
        return style.doublesBackslashes && standIn.first == 0x5C
            ? standIn.replacing("\\".utf8, with: "\\\\".utf8) : standIn
    }
}
