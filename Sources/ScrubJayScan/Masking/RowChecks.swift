import ScrubJayFiles
import ScrubJayFormats

/// What a table's constraints ask of its masked columns. A dump whose stand-ins fail in that would not load.
package struct RowChecks {
    /// How all the rows of a dump stand to its `CHECK`s.
    struct Tally {
        /// How many comparisons and patterns hold.
        fileprivate var held: Int = 0
        /// All that must stay as it is, since it is not understood or may have to fail.
        fileprivate var fixed: Hasher = Hasher()

        func allows(_ new: Tally) -> Bool { new.held >= held && new.fixed.finalize() == fixed.finalize() }
    }

    private struct Check {
        let own: SQLCheck
        /// Of each operand, or nil for a constant.
        let columns: [Int?]
        let pattern: TextPattern?

        func add(_ row: TableRow, to tally: inout Tally) {
            let values = zip(own.operands, columns).compactMap { $0.value(with: $1.flatMap { row[$0] }) }
            guard values.count == columns.count else { return }
            let holds: Bool?
            switch own.demand {
            case .comparison(let relation, _): holds = own.holds(values[0], relation, values[1])
            case .pattern(_, let wanted): holds = pattern?.matches(values[0]).map { $0 == wanted }
            // A mask inside JSON leaves its form.
            case .sameness where values[0].first?.isAny(of: "{[") != true: holds = nil
            case .sameness, .content, .start: return
            }
            // What a row needs and seems to lack has been misread.
            guard let holds, holds || !own.isRequired else { return tally.fixed.combine(values) }
            if own.mayBeNegated { tally.fixed.combine(holds) } else if holds { tally.held += 1 }
        }
    }

    /// Stand-ins that are shorter than this may differ only at their ends.
    private static let tellingStart: Int = 40

    private let heading: Heading
    private let checks: [Check]

    package init(_ all: [SQLCheck], of heading: Heading, masking masked: [Int]) {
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

    package func require(_ row: TableRow, after edits: [CellEdit]) throws {
        for check in checks where isBroken(check, in: row, by: edits) {
            let names = check.columns.compactMap { $0.map { heading.names[$0].lossyText.printable } }
            throw ScrubJayError(
                .unsupported,
                "\(check.own.origin.rawValue) of \(heading.table.lossyText.printable) on \(names.joined(separator: " and ")) may refuse the stand-ins",
                hint: "drop that in a copy of the database, and dump the copy; or take the column out of 'columns'")
        }
    }

    /// For a version of the dump that has this schema.
    static func tally(of file: ByteSource, under schema: SQLSchema, named path: BytePath, meter: Meter) throws -> Tally
    {
        guard schema.tables.contains(where: { schema.checks(of: $0.table).contains { $0.origin == .check } }),
            var table = try TableText(file, named: path)
        else { return Tally() }
        var current: RowChecks?
        var tally = Tally()
        func wants(_ heading: Heading) -> Bool {
            if current?.heading !== heading {
                let own = schema.checks(of: heading.table).filter { $0.origin == .check }
                current = RowChecks(own, of: heading, masking: Array(heading.names.indices))
            }
            return current?.checks.isEmpty == false
        }
        try table.reader.read(
            table.source, wants: wants,
            visit: { row in for check in current?.checks ?? [] { check.add(row, to: &tally) } },
            used: { _ in try meter.advance() })
        return tally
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
        case .content: return old != new && (new.isEmpty || new.count == 2 && new[0].isAny(of: "{["))
        case .start(let count):
            return old != new
                && (new.count == 2 && new[0].isAny(of: "{[") || (count < Self.tellingStart && new.count > count))
        case .comparison(let relation, _):
            return changes(
                from: check.own.holds(old, relation, values[1].old), to: check.own.holds(new, relation, values[1].new))
        case .pattern(_, let wanted):
            guard let held = check.pattern?.matches(old), let holds = check.pattern?.matches(new) else {
                return old != new
            }
            return changes(from: held == wanted, to: holds == wanted)
        }
    }
}
