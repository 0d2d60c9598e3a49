import ScrubJayFiles
import ScrubJayFormats

/// The comparisons of a table's `CHECK`s that name a masked column. A dump whose stand-ins break one would not load.
struct RowChecks {
    private let heading: Heading
    private let checks: [SQLCheck]

    init(_ checks: [SQLCheck], of heading: Heading, masking columns: [Int]) {
        let masked = columns.map { SQLCheck.Operand.column(heading.names[$0]) }
        self.heading = heading
        self.checks = checks.filter { masked.contains($0.left) || masked.contains($0.right) }
    }

    func require(_ row: TableRow, after edits: [CellEdit]) throws {
        func values(of operand: SQLCheck.Operand) -> (old: [UInt8], new: [UInt8])? {
            switch operand {
            case .constant(let value): return (value, value)
            case .list: return nil
            case .column(let name):
                guard let column = heading.names.firstIndex(of: name), let old = row[column] else { return nil }
                return (old, edits.first { $0.column == column }?.value ?? old)
            }
        }
        for check in checks {
            guard let left = values(of: check.left) else { continue }
            let breaks =
                values(of: check.right).map { right in
                    let held = check.holds(left.old, right.old)
                    return (held || check.mayBeNegated) && held != check.holds(left.new, right.new)
                }
                ?? (check.right == .list && left.old != left.new)
            guard breaks else { continue }
            let names = [check.left, check.right].compactMap {
                if case .column(let name) = $0 { name.lossyText.printable } else { nil }
            }
            throw ScrubJayError(
                .unsupported,
                "a CHECK of \(heading.table.lossyText.printable) on \(names.joined(separator: " and ")) would refuse the stand-ins",
                hint:
                    "drop that constraint in a copy of the database, and dump that; or take the column out of 'columns'"
            )
        }
    }
}
