/// A cell or a rectangle of cells, as `B7` and `B2:C9` name them. Columns and rows count from 1, and are 0 where a name lacks them.
struct CellArea {
    let first: (column: Int, row: Int)
    let last: (column: Int, row: Int)

    init(_ name: [UInt8]) {
        let corners = name.split(separator: UInt8(ascii: ":")).map { corner in
            let letters = corner.prefix(3).prefix(while: \.isUppercase)
            return (
                column: letters.reduce(0) { 26 * $0 + Int($1 - 0x40) },
                row: Int(Array(corner[letters.endIndex...]).lossyText) ?? 0
            )
        }
        first = corners.first ?? (0, 0)
        last = corners.last ?? (0, 0)
    }

    func holds(_ cell: CellArea) -> Bool {
        first.column <= cell.first.column && cell.first.column <= last.column && first.row <= cell.first.row
            && cell.first.row <= last.row
    }
}
