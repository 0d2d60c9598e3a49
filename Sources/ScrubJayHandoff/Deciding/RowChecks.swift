import ScrubJayFiles
import ScrubJayFormats
import ScrubJayScan

/// What a table's constraints ask of its masked columns. A dump whose stand-ins fail in that would not load.
struct RowChecks {
    private struct Check {
        let own: SQLCheck
        /// Of each operand, or nil for a constant.
        let columns: [Int?]
        let pattern: TextPattern?
    }

    /// Stand-ins that are shorter than this may differ only at their ends.
    private static let tellingStart: Int = 40

    private let heading: Heading
    private let checks: [Check]

    init(_ all: [SQLCheck], of heading: Heading, masking masked: [Int]) {
        let names = heading.names.map { $0.map(\.lowercased) }
        self.heading = heading
        checks = all.compactMap { check in
            let columns = check.operands.map { $0.column.flatMap(names.firstIndex) }
            guard columns.contains(where: { $0.map(masked.contains) == true }) else { return nil }
            guard case .pattern(let source, _) = check.demand else {
                return Check(own: check, columns: columns, pattern: nil)
            }
            return Check(own: check, columns: columns, pattern: TextPattern(source))
        }
    }

    func require(_ row: TableRow, after edits: [CellEdit]) throws {
        for check in checks where isBroken(check, in: row, by: edits) {
            let names = check.columns.compactMap { $0.map { heading.names[$0].lossyText.printable } }
            throw ScrubJayError(
                .unsupported,
                "\(check.own.origin.rawValue) of \(heading.table.lossyText.printable) on \(names.joined(separator: " and ")) may refuse the stand-ins",
                hint: "drop that in a copy of the database, and dump the copy; or take the column out of 'columns'")
        }
    }

    private func isBroken(_ check: Check, in row: TableRow, by edits: [CellEdit]) -> Bool {
        var values: [(old: [UInt8], new: [UInt8])] = []
        for (operand, column) in zip(check.own.operands, check.columns) {
            // A word that is neither a constant nor a column of the rows may stand for anything.
            guard column != nil || operand.column == nil else {
                return edits.contains { check.columns.contains($0.column) }
            }
            let cell = column.flatMap { row[$0] }
            guard let old = operand.value(with: cell),
                let new = operand.value(with: edits.first { $0.column == column }?.value ?? cell)
            else { return false }
            values.append((old, new))
        }
        let (old, new) = values[0]
        func changes(from held: Bool, to holds: Bool) -> Bool {
            guard check.own.isRequired else { return (held || check.own.mayBeNegated) && held != holds }
            return !holds && values.contains { $0.old != $0.new }
        }
        switch check.own.demand {
        case .sameness: return old != new
        case .content: return old != new && new.count == 2 && new[0].isAny(of: "{[")
        case .start(let count):
            return old != new
                && (new.count == 2 && new[0].isAny(of: "{[") || (count < Self.tellingStart && new.count > count))
        case .comparison(let relation, _):
            return changes(
                from: SQLCheck.holds(old, relation, values[1].old), to: SQLCheck.holds(new, relation, values[1].new))
        case .pattern(_, let wanted):
            guard let held = check.pattern?.matches(old), let holds = check.pattern?.matches(new) else {
                return old != new
            }
            return changes(from: held == wanted, to: holds == wanted)
        }
    }
}
