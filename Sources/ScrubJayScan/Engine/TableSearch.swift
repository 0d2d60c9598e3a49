import ScrubJayFiles
import ScrubJayFormats

/// Judges the cells of a table by their columns' names, or by a name in the same row.
final class CellJudge {
    typealias Verdict = (column: Int, value: [UInt8], rule: DetectionRule, severity: Severity)

    private let keys: KeyJudge
    /// Of the table at hand: the columns that tell, those that may hold a name, and those that hold its value.
    private var telling: [Int] = []
    private var naming: [Int] = []
    private var holding: [Int] = []
    private var table: SecretTable?
    private var heading: Heading?

    init(_ keys: KeyJudge) { self.keys = keys }

    func wants(_ new: Heading) -> Bool {
        guard new !== heading else { return true }
        let names = new.names
        heading = new
        telling = names.indices.filter { names[$0].count <= 120 && keys.isTelling(names[$0]) }
        holding = names.indices.filter { Siblings.holdsTheValue(inTable: names[$0]) }
        naming = names.indices.filter { !holding.isEmpty && Siblings.namesAValue(inTable: names[$0]) }
        // A form has its labels in the first column.
        if names.count == 2, new.types.isEmpty, telling.isEmpty { (naming, holding) = ([0], [1]) }
        table = SecretTable(new.table, columns: names, isTelling: keys.isTelling)
        return table != nil || !telling.isEmpty || !naming.isEmpty || names.isEmpty
    }

    /// Of the table that it has last been asked about.
    var hasTellingColumns: Bool { !telling.isEmpty || table != nil }

    func verdicts(on row: TableRow) -> [Verdict] {
        var verdicts = telling.flatMap { judge($0, of: row, under: row.heading.names[$0], setting: .parsed) }
        if let table { verdicts += table.columns.flatMap { judge($0, of: row, under: table.key, setting: .cell) } }
        // Where the columns are unknown, the next one is a name's value.
        let isUnknown = row.heading.names.isEmpty
        for column in isUnknown ? Array(row.cells.indices) : naming {
            guard let name = row[column], (3...120).contains(name.count), name.count(where: \.isSpace) < 4,
                keys.isTelling(name), !Siblings.isRoute(name, under: row.heading.names.dropFirst(column).first ?? [])
            else { continue }
            verdicts += (isUnknown ? [column + 1] : holding).flatMap {
                judge(
                    $0, of: row, under: name,
                    setting: isUnknown || !Siblings.holdsTheValue(inTable: row.heading.names[$0]) ? .cell : .parsed)
            }
        }
        return verdicts
    }

    private func judge(_ column: Int, of row: TableRow, under key: [UInt8], setting: Setting) -> [Verdict] {
        guard let cell = row[column] else { return [] }
        let digits = row.digits(ofBytesIn: column)
        let bytes = digits.flatMap(Radix.hexadecimal.decode) ?? cell
        let type = row.heading.types.dropFirst(column).first ?? []
        // Other cells may be text in an older encoding.
        let isOfBytes = digits != nil || type.holds("binary".utf8) || type.holds("blob".utf8)
        if bytes.count >= 12, isOfBytes || bytes.contains(where: { $0 < 9 }), Set(bytes).count > 8,
            String(validating: bytes, as: UTF8.self) == nil
        {
            let matches = key.withUnsafeBufferPointer(keys.matches).filter(\.key.isExact)
            // Binary data is judged by its digits.
            return bytes.hexDigits(uppercase: false).withUnsafeBufferPointer {
                keys.verdicts(on: $0, under: matches, setting: setting)
            }.map { (column, digits ?? cell, $0.rule, $1) }
        }
        if let digits {
            return judge(bytes, in: column, under: key, setting: setting).map { (column, digits, $0.rule, $0.severity) }
        }
        // Such a column names a row of another table, and no hardware.
        if key.ends(inAnyCase: "device_id"), type.holds("int".utf8) { return [] }
        if case .bare = row.cells[column].style, !Shape(cell).isNumber {
            // Of the numbers with a fraction, only a coordinate says anything.
            return cell.isDecimal
                ? judge(cell, in: column, under: key, setting: setting).filter { !$0.rule.findsSecret } : []
        }
        let values =
            cell.starts(with: "[\"".utf8)
            ? cell.secretElements : (cell.arrayElements ?? [cell.indices]).map { Array(cell[$0]) }
        return values.flatMap { judge($0, in: column, under: key, setting: setting) }
    }

    private func judge(_ value: [UInt8], in column: Int, under key: [UInt8], setting: Setting) -> [Verdict] {
        guard !value.isEmpty,
            value.first?.isAny(of: "{[") != true || value.last?.isAny(of: "]}") != true
        else { return [] }
        let shape = Shape(value)
        let name = key.map(\.lowercased)
        // In India a PIN of six digits is a postal code.
        let isPostal = value.count == 6 && shape.isNumber && name.starts(with: "pin".utf8)
        // Columns such as `token` and `pass` hold plain words more often than secrets.
        let isWord =
            shape.isResourceName && !shape.isPassphrase
            && !["passw", "passphrase", "pwd", "psk"].contains { name.holds($0.utf8) }
        // Linguists count tokens too.
        let isTerm =
            name.elementsEqual("token".utf8) && !shape.isRandom
            && (shape.count < 12 || shape.isResourceName || shape.isProduct)
        guard !isPostal, !isWord, !isTerm else { return [] }
        let matches = key.withUnsafeBufferPointer(keys.matches)
        return value.withUnsafeBufferPointer { keys.verdicts(on: $0, under: matches, setting: setting) }.map {
            (column, value, $0.rule, $1)
        }
    }
}

extension [UInt8] {
    /// Digits, perhaps with a sign and a fraction.
    var isDecimal: Bool {
        let rest = drop { $0 == UInt8(ascii: "-") }
        return rest.first?.isDigit == true
            && rest.count(where: \.isDigit) + (contains(UInt8(ascii: ".")) ? 1 : 0) == rest.count
    }

    /// For a list of strings in JSON, those that are more than a word or a title.
    var secretElements: [[UInt8]] {
        (arrayElements ?? []).map { Array(self[$0]) }.filter {
            let shape = Shape($0)
            return shape.digits > 0 && shape.spaces == 0 && shape.count >= (shape.uppercase > shape.lowercase ? 10 : 8)
        }
    }
}

extension TableRow {
    /// For a cell that is MySQL's literal for bytes, what follows its `0x`.
    func digits(ofBytesIn column: Int) -> [UInt8]? {
        guard case .bare = cells[column].style, let value = self[column], value.starts(with: "0x".utf8) else {
            return nil
        }
        return Array(value.dropFirst(2))
    }
}

/// Reads a file a second time if it is a table or a dump. That only ever adds findings.
struct TableSearch {
    private let inspection: Inspection

    init(_ inspection: Inspection) { self.inspection = inspection }

    func search(_ file: ByteSource, named path: BytePath) throws {
        // `Masker` has its own pass over tables.
        guard !inspection.budget.limits.keepsValues, var table = try TableText(file, named: path) else { return }
        let judge = CellJudge(inspection.detector.keys)
        let (matches, trail) = (inspection.matches, inspection.trail)
        var (line, counted) = (1, 0)
        matches.skipsLines = false
        defer { matches.skipsLines = true }
        do {
            try table.reader.read(table.source, wants: judge.wants) { row in
                for verdict in judge.verdicts(on: row) {
                    let start = max(counted, row.cells[verdict.column].range.lowerBound)
                    line += row.text.lineBreaks(in: counted..<start)
                    counted = start
                    let name = row.heading.names.dropFirst(verdict.column).first
                    trail.at(.line(line), line: line, isScalar: false) {
                        trail.along(name.map { [.key($0)] } ?? []) {
                            matches.add(verdict.rule, verdict.severity, secret: verdict.value)
                        }
                    }
                }
            } used: { text in
                try inspection.meter.advance()
                line += text.lineBreaks(in: min(counted, text.count)..<text.count)
                counted = 0
            }
            // People edit a dump that has only a schema, and often cut its end off.
            if let dump = table.reader as? SQLDump, dump.isInStatement || dump.hasRows,
                try dump.lacksItsEnd(table.source)
            {
                throw ScrubJayError.damaged("it lacks its end")
            }
            inspection.note(.understood)
        } catch let error as ScrubJayError where [.damaged, .tooLarge].contains(error.code) {
            // What a person has written may just be more than the reader knows.
            if error.code == .damaged, try (table.reader as? SQLDump)?.lacksItsEnd(table.source) == true {
                return matches.addGap("the dump is cut short")
            }
            matches.addRawGap(error.message)
        }
    }
}
