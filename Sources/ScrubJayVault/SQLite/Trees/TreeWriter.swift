/// Builds a table or an index from records that come in order: full pages from left to right, and from the leaves up.
final class TreeWriter: RecordSink {
    private struct Cell {
        /// The page to its left, in an interior page.
        var child: UInt32 = 0
        /// All that follows the child's number.
        var body: [UInt8] = []
        var rowid: UInt64 = 0
        var overflow: UInt32 = 0
    }

    /// The cells of one height that are on no page yet.
    private struct Level {
        let kind: PageKind
        var cells: [Cell] = []
        var size: Int = 0

        /// With its pointer. SQLite gives a cell at least four bytes.
        func room(for cell: Cell) -> Int { 2 + max(4, cell.body.count + (kind.isLeaf ? 0 : 4)) }
    }

    private let pages: PageWriter
    private var levels: [Level]
    /// The record that is arriving: its cell, the bytes still to come in all and for the cell, and its overflow page.
    private var cell: Cell = Cell()
    private var bytesLeft: Int = 0
    private var localLeft: Int = 0
    private var overflow: (number: UInt32, bytes: [UInt8]) = (0, [])

    init(leaves: PageKind, pages: PageWriter) {
        self.pages = pages
        levels = [Level(kind: leaves)]
    }

    func begin(size: Int, rowid: UInt64) {
        let hasRowid = levels[0].kind.hasRowids
        bytesLeft = size
        localLeft = pages.layout.localSize(ofRecord: size, hasRowid: hasRowid)
        cell = Cell(rowid: rowid)
        cell.body.reserveCapacity(localLeft + 22)
        cell.body.append(varint: UInt64(size))
        if hasRowid { cell.body.append(varint: rowid) }
    }

    func append(_ bytes: ArraySlice<UInt8>) throws {
        let local = bytes.prefix(localLeft)
        cell.body += local
        localLeft -= local.count
        bytesLeft -= bytes.count
        try spill(bytes.dropFirst(local.count))
        guard bytesLeft == 0 else { return }
        if cell.overflow != 0 { try writeOverflow(next: 0) }
        try add(cell, at: 0)
    }

    /// Writes what is left. Page 1 is also given the database's `header`, which is asked for when all else is written.
    func finish(root: UInt32, header: () -> [UInt8] = { [] }) throws {
        var right: UInt32 = 0
        var height = 0
        while true {
            if !fits(height) { try split(height, keeping: levels[height].cells.count - 2) }
            let isTop = height == levels.count - 1
            if isTop, fits(height, after: PageLayout.headerOffset(ofPage: root)) { break }
            // A top that fits any page but the first gets an empty parent, which SQLite allows there.
            if isTop { levels.append(Level(kind: levels[height].kind.interior)) }
            let number = pages.allocate()
            try write(levels[height].cells[...], as: levels[height].kind, right: right, to: number)
            right = number
            height += 1
        }
        try write(levels[height].cells[...], as: levels[height].kind, right: right, to: root, after: header())
    }

    private func spill(_ bytes: ArraySlice<UInt8>) throws {
        var rest = bytes
        while !rest.isEmpty {
            if cell.overflow == 0 {
                cell.overflow = pages.allocate()
                cell.body += cell.overflow.bigEndianBytes
                overflow = (cell.overflow, [])
            } else if overflow.bytes.count == pages.layout.overflowCapacity {
                let next = pages.allocate()
                pages.record(next, as: .laterOverflow, parent: overflow.number)
                try writeOverflow(next: next)
            }
            let part = rest.prefix(pages.layout.overflowCapacity - overflow.bytes.count)
            overflow.bytes += part
            rest = rest.dropFirst(part.count)
        }
    }

    private func writeOverflow(next: UInt32) throws {
        var page = pages.blankPage
        page.replaceSubrange(..<(4 + overflow.bytes.count), with: next.bigEndianBytes + overflow.bytes)
        try pages.write(page, as: overflow.number)
        overflow = (next, [])
    }

    private func fits(_ height: Int, after header: Int = 0) -> Bool {
        header + levels[height].kind.headerSize + levels[height].size <= pages.layout.usable
    }

    /// No page may be empty. So the cell that does not fit goes up only when another has come to start the next page.
    private func add(_ cell: Cell, at height: Int) throws {
        if height == levels.count { levels.append(Level(kind: levels[0].kind.interior)) }
        if !fits(height) { try split(height, keeping: levels[height].cells.count - 1) }
        levels[height].size += levels[height].room(for: cell)
        levels[height].cells.append(cell)
        // A table's leaves keep all their rows, and send a copy of the last rowid up.
        if levels[height].kind == .tableLeaf, !fits(height) {
            try split(height, keeping: levels[height].cells.count - 1)
        }
    }

    /// Writes the first `count` cells to a page, and tells the level above of it.
    private func split(_ height: Int, keeping count: Int) throws {
        let level = levels[height]
        let number = pages.allocate()
        var divider = level.cells[count]
        try write(level.cells[..<count], as: level.kind, right: divider.child, to: number)
        if level.kind == .tableLeaf {
            divider = Cell()
            divider.body.append(varint: level.cells[count - 1].rowid)
        }
        divider.child = number
        let rest = Array(level.cells.dropFirst(level.kind == .tableLeaf ? count : count + 1))
        levels[height] = Level(kind: level.kind, cells: rest, size: rest.reduce(0) { $0 + level.room(for: $1) })
        try add(divider, at: height + 1)
    }

    private func write(
        _ cells: ArraySlice<Cell>, as kind: PageKind, right: UInt32, to number: UInt32, after header: [UInt8] = []
    ) throws {
        var page = pages.blankPage
        var pointers: [UInt8] = []
        var end = pages.layout.usable
        for cell in cells {
            let bytes = kind.isLeaf ? cell.body : cell.child.bigEndianBytes + cell.body
            end -= max(4, bytes.count)
            page.replaceSubrange(end..<end + bytes.count, with: bytes)
            pointers.append(halfWord: end)
            if !kind.isLeaf { pages.record(cell.child, as: .child, parent: number) }
            if cell.overflow != 0 { pages.record(cell.overflow, as: .firstOverflow, parent: number) }
        }
        // The kind, no free block, the number of cells, where they start, and no fragments.
        var start = header + [kind.rawValue, 0, 0]
        start.append(halfWord: cells.count)
        start.append(halfWord: end)
        start.append(0)
        if !kind.isLeaf {
            start += right.bigEndianBytes
            pages.record(right, as: .child, parent: number)
        }
        page.replaceSubrange(..<(start.count + pointers.count), with: start + pointers)
        try pages.write(page, as: number)
    }
}

extension [UInt8] {
    /// Appends two big-endian bytes, in which 65,536 is 0.
    fileprivate mutating func append(halfWord value: Int) {
        append(UInt8(truncatingIfNeeded: value >> 8))
        append(UInt8(truncatingIfNeeded: value))
    }
}
