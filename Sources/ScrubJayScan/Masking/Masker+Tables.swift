import ScrubJayFiles
import ScrubJayFormats

extension Masker {
    /// The tables whose columns may give a secret away, and the masks for the cells of a row.
    package func cellMasks(start: [UInt8]) throws -> (wants: (Heading) -> Bool, edit: (TableRow) throws -> [CellEdit]) {
        let judge = try CellJudge(
            Detector(scanner, genre: Genre(path: path, head: Array(start.prefix(512)), provenance: provenance)).keys)
        let fit = fit(forStart: start)
        func edit(_ row: TableRow) throws -> [CellEdit] {
            let wanted = try judge.verdicts(on: row).filter {
                try !MaskBook.isMask($0.value)
                    && isWanted(scanner.match(of: $0.value, by: $0.rule, $0.severity, in: path))
            }
            var done: Set<Int> = []
            return wanted.filter { done.insert($0.column).inserted }.map { column, value, rule, _ in
                let cell = row.cells[column]
                if row.digits(ofBytesIn: column) != nil {
                    return (
                        column,
                        "0x".utf8 + book.mask(for: value, rule: rule.id, as: fit.form(forDigitsOfBytes: value))
                    )
                }
                if let array = row[column], array != value, let elements = array.arrayElements {
                    var masked: [UInt8] = []
                    var done = 0
                    for range in elements {
                        let element = Array(array[range])
                        masked += array[done..<range.lowerBound]
                        masked += book.mask(for: element, rule: rule.id, as: fit.form(for: element))
                        done = range.upperBound
                    }
                    return (column, masked + array[done...])
                }
                var form = fit.form(for: value, after: Array(row.text[..<cell.range.lowerBound].suffix(2))[...])
                if form == .number, row.heading.types.dropFirst(column).first?.holds("char".utf8) == true {
                    form = .atMost(value.count)
                }
                if case .bare = cell.style { form = .number }
                return (column, book.mask(for: value, rule: rule.id, as: form))
            }
        }
        return (judge.wants, edit)
    }

    private func isKey(_ column: Int, of row: TableRow) -> Bool {
        row.heading.names.dropFirst(column).first?.ends(inAnyCase: "id") == true
    }

    /// For a table of any size. Nil if it is none, or has no such cell.
    func masked(table source: ByteSource) throws -> ByteSource? {
        guard var table = try TableText(source, named: path) else { return nil }
        let (wants, edit) = try cellMasks(start: table.source.read(1 << 16, at: 0))
        // A device's id may be the key of another table. A secret is followed there, and personal data is not.
        var ids: [[UInt8]: [UInt8]] = [:]
        do {
            let result = try table.rewritten(wants: wants, meter: meter) { row in
                let edits = try edit(row)
                for (column, mask) in edits where scanner.findsPersonalData && isKey(column, of: row) {
                    // A number may be any other table's key by chance.
                    if let value = row[column], !value.isDecimal { ids[value] = mask }
                }
                return edits
            }
            guard let result, !ids.isEmpty, var again = try TableText(result, named: path) else { return result }
            return try again.rewritten(wants: { _ in true }, meter: meter) { row in
                row.cells.indices.filter { isKey($0, of: row) }.compactMap { column in
                    row[column].flatMap { ids[$0] }.map { (column, $0) }
                }
            } ?? result
        } catch let error as ScrubJayError where [.damaged, .tooLarge].contains(error.code) {
            // The findings stay, and the closing scan names them.
            return nil
        }
    }
}
