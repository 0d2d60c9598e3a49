import ScrubJayFiles

/// Reads everything in a SQLite database, write-ahead log or journal page by page: rows, their older versions, deleted
/// rows and unused space. It tolerates any damage, and needs no lock, collation or recovery.
package struct SQLiteReader {
    package struct Row {
        /// Nil if it cannot be told.
        package let table: SQLiteTable?
        package let page: Int
        package let id: Int64?
        package let isDeleted: Bool
        /// Each with its column's name as its key, if that is known.
        package let values: [Node]
    }

    package enum Item {
        case row(Row)
        /// A row over the limit. The rest of it comes as unused pages.
        case cutShort(Row)
        /// A page of a tree with zeros where it is in use, or what follows a record on its last page.
        case slack([UInt8], table: SQLiteTable?, page: Int)
        /// Pages of no tree and no row, joined where they were one record's.
        case unused([UInt8], page: Int)
        /// A page has been read.
        case progress(bytes: Int)
    }

    let store: PageStore
    let catalog: Catalog
    private var consumed: BitSet = BitSet()

    /// Nil unless `source` is a database, a log or a journal. `database` is the main file of the latter two.
    package init?(_ source: ByteSource, head: [UInt8], database: ByteSource?) throws {
        guard let store = try PageStore(source, head: head, database: database) else { return nil }
        self.store = store
        catalog = try Catalog(store)
    }

    /// The parts of the file that are no page.
    package var remainders: [Range<Int64>] { store.remainders.filter { !$0.isEmpty } }

    /// Visits tables first, then indexes, then what belongs to neither, so that a live row gets its overflow pages
    /// before a stale one can. Deleted rows are recovered for the tables that `isWanted` chooses.
    package mutating func read(rowLimit: Int, carving isWanted: (SQLiteTable) -> Bool, visit: (Item) throws -> Void)
        throws
    {
        let wanted = catalog.tables.map(isWanted)
        let carves = wanted.contains(true)
        var trees = BitSet()
        for round in 0..<3 {
            // A log's newest frames come last.
            for step in store.slots.indices {
                let slot: Int = store.isSidecar ? store.slots.upperBound - 1 - (step - store.slots.lowerBound) : step
                let number = store.pageNumber(at: slot)
                let owner: Int? = catalog.owner(of: number)
                guard round == owner.map({ catalog.tables[$0].isIndex ? 1 : 0 }) ?? 2 else { continue }
                try visit(.progress(bytes: store.pageSize))
                if owner == nil, consumed.contains(slot) { continue }
                let page = try store.read(slot)
                guard let tree = TreePage(page, usableSize: store.usableSize) else { continue }
                trees.insert(slot)
                let slack = try readCells(of: tree, in: page, slot: slot, rowLimit: rowLimit, visit: visit)
                guard !slack.isZero else { continue }
                if owner.map({ wanted[$0] }) ?? carves { try carve(slack, page: number, owner: owner, wanted, visit) }
                try visit(.slack(slack, table: owner.map { catalog.tables[$0] }, page: number))
            }
        }
        for slot in store.slots where !trees.contains(slot) && consumed.insert(slot) {
            try visit(.progress(bytes: 0))
            let page = try store.read(slot)
            guard !page.isZero else { continue }
            if carves { try carve(page, page: store.pageNumber(at: slot), owner: nil, wanted, visit) }
            try readChain(from: page, slot: slot, avoiding: trees, visit: visit)
        }
    }

    /// Returns the page with zeros for its header and for each cell that could be read.
    private mutating func readCells(
        of tree: TreePage, in page: [UInt8], slot: Int, rowLimit: Int, visit: (Item) throws -> Void
    ) throws -> [UInt8] {
        let number = store.pageNumber(at: slot)
        let owner: Int? = catalog.owner(of: number)
        var slack = page
        var room = store.usableSize
        var isSound = true
        for offset in tree.cellOffsets {
            // Cells that overlap would let one page hold any amount of data.
            guard let cell = Cell(in: page, at: offset, kind: tree.kind, usableSize: store.usableSize),
                cell.range.count <= room
            else {
                isSound = false
                continue
            }
            room -= cell.range.count
            if tree.kind != .tableInterior {
                let (record, rest): ([UInt8], [UInt8]) = try store.record(
                    of: cell, in: page, view: store.view(at: slot), limit: rowLimit, consumed: &consumed)
                guard let (types, body) = RowRecord.header(in: record, at: 0, size: cell.size) else {
                    isSound = false
                    if record.count > cell.local.count { try visit(.unused(record + rest, page: number)) }
                    continue
                }
                let table: SQLiteTable? = catalog.table(for: types, hasRowID: cell.rowID != nil, owner: owner)
                    .map { catalog.tables[$0] }
                let values = RowRecord.values(types, in: record[body...], encoding: store.encoding)
                let row = Row(
                    table: table, page: number, id: cell.rowID, isDeleted: owner == nil,
                    values: table?.named(values) ?? values)
                try visit(record.count < cell.size && record.count >= rowLimit ? .cutShort(row) : .row(row))
                if !rest.isZero { try visit(.slack(rest, table: table, page: number)) }
            }
            slack.zero(cell.range)
        }
        if isSound { slack.zero(tree.header) }
        return slack
    }

    private func carve(_ bytes: [UInt8], page: Int, owner: Int?, _ wanted: [Bool], _ visit: (Item) throws -> Void)
        throws
    {
        for (types, body) in Carver.rows(in: bytes, usableSize: store.usableSize, of: owner.map { catalog.tables[$0] })
        {
            guard let index = catalog.table(for: types, hasRowID: true, owner: owner), wanted[index] else {
                continue
            }
            let table = catalog.tables[index]
            let values = table.named(RowRecord.values(types, in: bytes[body], encoding: store.encoding))
            try visit(.row(Row(table: table, page: page, id: nil, isDeleted: true, values: values)))
        }
    }

    /// Follows what were overflow pages for as long as they lead on, so that a value across two of them is found.
    private mutating func readChain(
        from first: [UInt8], slot: Int, avoiding trees: BitSet, visit: (Item) throws -> Void
    )
        throws
    {
        var page = first
        var number = store.pageNumber(at: slot)
        var bytes = first
        while let next = store.slot(of: page.number(at: 0, size: 4), in: store.view(at: slot)),
            store.slots.contains(next), !trees.contains(next), consumed.insert(next)
        {
            bytes.removeLast(store.pageSize - store.usableSize)
            if bytes.count > 1 << 20 {
                try visit(.unused(bytes, page: number))
                bytes = bytes.suffix(1 << 14)
                number = store.pageNumber(at: next)
            }
            page = try store.read(next)
            bytes += page[4...]
        }
        try visit(.unused(bytes, page: number))
    }
}

extension [UInt8] {
    var isZero: Bool { self == [UInt8](repeating: 0, count: count) }

    mutating func zero(_ range: Range<Int>) { replaceSubrange(range, with: repeatElement(0, count: range.count)) }
}
