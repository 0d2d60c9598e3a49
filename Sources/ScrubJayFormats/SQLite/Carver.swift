/// Recovers deleted rows from the unused space of a page.
///
/// A deleted cell is either whole, or has lost its first four bytes to the header of a free block. Those held its
/// size, its row id, the size of its record's header and, in a small row, the type of its first value.
struct Carver {
    typealias Found = (types: [Int], body: Range<Int>)

    private let page: [UInt8]
    private let usableSize: Int
    private let table: SQLiteTable?
    private var attempts: Int = 0

    /// `page` has zeros where anything is in use. `table` is the page's owner, without which only whole cells are found.
    static func rows(in page: [UInt8], usableSize: Int, of table: SQLiteTable?) -> [Found] {
        var carver = Carver(page: page, usableSize: usableSize, table: table)
        var rows: [Found] = []
        var offset = 0
        while offset < usableSize - 4, carver.attempts < 20_000 {
            let row: Found? = carver.whole(at: offset) ?? carver.freed(at: offset)
            if let row { rows.append(row) }
            offset = max(offset + 1, row?.body.upperBound ?? 0)
        }
        return rows
    }

    private func whole(at offset: Int) -> Found? {
        guard offset < usableSize, page[offset] > 4,
            let cell: Cell = Cell(in: page, at: offset, kind: .tableLeaf, usableSize: usableSize),
            cell.local.count > 2, page[cell.local.lowerBound] < 0x80,
            let (types, body) = RowRecord.header(in: page, at: cell.local.lowerBound, size: cell.size),
            body < cell.local.upperBound, isClean((types, body..<cell.local.upperBound))
        else { return nil }
        return (types, body..<cell.local.upperBound)
    }

    /// The end of the free block whose header might be at `offset`.
    private func endOfBlock(at offset: Int) -> Int? {
        let next = page.number(at: offset, size: 2)
        let size = page.number(at: offset + 2, size: 2)
        return size >= 4 && offset + size <= usableSize && (next == 0 || (next >= offset + size && next < usableSize))
            ? offset + size : nil
    }

    private mutating func freed(at offset: Int) -> Found? {
        guard let table, table.hasRowIDs, (1...100).contains(table.columnCount), let end = endOfBlock(at: offset)
        else { return nil }
        for (start, lost) in (4...9).map({ (offset + $0, 0) }) + [(offset + 4, 1)] {
            var types: [Int] = []
            var body = start
            while types.count < table.columnCount - lost, let type = RowRecord.type(in: page, at: &body) {
                types.append(type)
            }
            attempts += 1
            let known: Int = body + types.reduce(0) { $0 + RowRecord.size(of: $1) }
            guard types.count == table.columnCount - lost, known <= end else { continue }
            // Blocks merge, so a row may end where another deleted one begins.
            for size in 0...(lost == 0 || table.alias == 0 ? 0 : min(57, end - known)) {
                attempts += 1
                let stop = known + size
                guard stop == end || endOfBlock(at: stop).map({ $0 <= end }) == true || whole(at: stop) != nil else {
                    continue
                }
                let firsts: [[Int]] =
                    lost == 0 ? [[]] : size == 0 ? [[0]] : [[13 + 2 * size], [size <= 4 ? size : 12 + 2 * size]]
                let rows = firsts.map { ($0 + types, body..<stop) }
                if let row = rows.first(where: { table.admits($0.types, strictly: true) && isClean($0) }) {
                    return row
                }
            }
        }
        return nil
    }

    /// Whether the row has some text or blob, and its texts are text. One that was partly overwritten is not clean.
    private func isClean(_ row: Found) -> Bool {
        var rest = page[row.body]
        for type in row.types {
            let field: ArraySlice<UInt8> = rest.prefix(min(RowRecord.size(of: type), 256))
            rest = rest.dropFirst(RowRecord.size(of: type))
            // UTF-16 has zeros, but not two in a row.
            let isSpoilt: Bool =
                zip(field, field.dropFirst()).contains { $0 == 0 && $1 == 0 } || field.contains { $0 &- 1 < 8 }
            if type >= 13, !type.isMultiple(of: 2), isSpoilt { return false }
        }
        return row.types.contains { $0 >= 20 }
    }
}
