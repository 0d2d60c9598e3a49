/// A database's tables, and which of them each page belongs to.
struct Catalog {
    /// Beyond these, rows are still read, but without their table's and columns' names.
    private static let pageLimit: Int = 1 << 22
    private static let tableLimit: Int = 10_000
    private static let columnLimit: Int = 50_000

    private(set) var tables: [SQLiteTable] = [.schema]
    /// By page number: an index into `tables` plus one, or 0.
    private var owners: [UInt16] = []

    /// Reads the main file's state, and then the sidecar's over it, since either may be incomplete.
    init(_ store: PageStore) throws {
        for view in store.newestView.isEmpty ? [0..<0] : [0..<0, store.newestView] {
            var visited = BitSet()
            var roots: [(page: Int, table: SQLiteTable)] = []
            var consumed = BitSet()
            var columns = 0
            try claim(root: 1, for: 0, in: store, view: view, visited: &visited) { page, tree in
                for offset in tree.cellOffsets where roots.count < Self.tableLimit && columns < Self.columnLimit {
                    guard let cell = Cell(in: page, at: offset, kind: tree.kind, usableSize: store.usableSize)
                    else { continue }
                    let record: [UInt8] = try store.record(
                        of: cell, in: page, view: view, limit: 1 << 20, consumed: &consumed
                    ).bytes
                    guard let (types, body) = RowRecord.header(in: record, at: 0, size: cell.size), types.count == 5
                    else {
                        continue
                    }
                    let values = RowRecord.values(types, in: record[body...], encoding: store.encoding)
                    guard let root = UInt32(values[3].bytes.lossyText), root > 1 else { continue }
                    let table = SQLiteTable(
                        name: Array(values[1].bytes.prefix(1024)), isIndex: values[0].bytes.elementsEqual("index".utf8),
                        sql: values[4].bytes)
                    columns += table.columnCount + record.count / 256
                    roots.append((Int(root), table))
                }
            }
            var numbers: [[[UInt8]]: Int] = Dictionary(
                tables.enumerated().map { ([$1.name] + $1.columnNames, $0) }, uniquingKeysWith: max)
            for (root, table) in roots {
                let number = numbers[[table.name] + table.columnNames] ?? tables.count
                numbers[[table.name] + table.columnNames] = number
                if number == tables.count { tables.append(table) }
                try claim(root: root, for: number, in: store, view: view, visited: &visited, leaf: nil)
            }
        }
    }

    func owner(of page: Int) -> Int? { page < owners.count && owners[page] > 0 ? Int(owners[page]) - 1 : nil }

    /// The table that a record belongs to: its page's owner if that can be, else the only one that it fits.
    func table(for types: [Int], hasRowID: Bool, owner: Int?) -> Int? {
        if let owner, tables[owner].hasRowIDs == hasRowID,
            tables[owner].isIndex || tables[owner].admits(types, strictly: false)
        {
            return owner
        }
        guard hasRowID else { return nil }
        let fitting = tables.indices.filter { tables[$0].hasRowIDs && tables[$0].admits(types, strictly: true) }
        return fitting.count == 1 ? fitting[0] : nil
    }

    /// Marks a tree's pages. Without `leaf` it reads only one leaf of each parent, as all leaves are equally deep.
    private mutating func claim(
        root: Int, for table: Int, in store: PageStore, view: PageStore.View, visited: inout BitSet,
        leaf: (([UInt8], TreePage) throws -> Void)?
    ) throws {
        var pending: [[Int]] = [[root]]
        while let siblings = pending.popLast() {
            var areLeaves = false
            for number in siblings where number < Self.pageLimit {
                guard let slot = store.slot(of: number, in: view), visited.insert(number) else { continue }
                if number >= owners.count { owners += repeatElement(0, count: number + 1 - owners.count) }
                owners[number] = UInt16(table + 1)
                if areLeaves { continue }
                let page = try store.read(slot)
                guard let tree = TreePage(page, usableSize: store.usableSize) else { continue }
                if tree.kind.isInterior, pending.count < 4096 { pending.append(tree.children) }
                if tree.kind == .tableLeaf { try leaf?(page, tree) }
                areLeaves = !tree.kind.isInterior && leaf == nil
            }
        }
    }
}

/// A set of small numbers.
struct BitSet {
    private var words: [UInt64] = []

    func contains(_ number: Int) -> Bool { number >> 6 < words.count && words[number >> 6] >> (number & 63) & 1 == 1 }

    /// False if it was there already.
    @discardableResult
    mutating func insert(_ number: Int) -> Bool {
        if contains(number) { return false }
        if number >> 6 >= words.count { words += repeatElement(0, count: number >> 6 + 1 - words.count) }
        words[number >> 6] |= 1 << (number & 63)
        return true
    }
}

extension PageStore {
    /// A cell's record, and what follows it on its last page. It ends early at `limit`, and at a page that another
    /// record has consumed, so that no chain is followed twice and none in a circle.
    func record(of cell: Cell, in page: [UInt8], view: View, limit: Int, consumed: inout BitSet) throws -> (
        bytes: [UInt8], slack: [UInt8]
    ) {
        var bytes = Array(page[cell.local])
        var slack: [UInt8] = []
        var next = cell.overflow
        while bytes.count < min(cell.size, limit), let slot = slot(of: next, in: view), consumed.insert(slot) {
            let overflow = try read(slot)
            let end = min(usableSize, 4 + cell.size - bytes.count)
            bytes += overflow[4..<end]
            next = overflow.number(at: 0, size: 4)
            slack = Array(overflow[end..<usableSize])
        }
        return (bytes, slack)
    }
}
