import ScrubJayFiles

/// What can be told about a SQLite database without the SQLite library, and without changing a byte.
package enum SQLiteFile {
    /// No freshly built database leaves this much in its unused space.
    private static let residueLimit: Int = 1 << 20
    private static let gramSize: Int = 8

    /// Whether a file that begins with `head` is a plain SQLite database. It takes 16 bytes to tell.
    package static func hasMagic(_ head: [UInt8]) -> Bool { head.starts(with: "SQLite format 3\0".utf8) }

    /// Whether the main file has free pages, or anything in its unused space that its rows do not also hold.
    ///
    /// Even `VACUUM` leaves copies of the cells that it moved while it split pages. Those do not count.
    package static func holdsDeletedData(_ file: File) throws -> Bool {
        try holdsDeletedData(ByteSource(file), name: file.path)
    }

    package static func holdsDeletedData(_ source: ByteSource, name: BytePath) throws -> Bool {
        let head = try source.read(100, at: 0)
        if head.isEmpty { return false }
        guard hasMagic(head), let store = try PageStore(source, head: head, database: nil) else {
            throw ScrubJayError(.unsupported, "\(name) is not a plain SQLite database")
        }
        guard head.number(at: 36, size: 4) == 0, store.remainders.allSatisfy(\.isEmpty) else { return true }
        let catalog = try Catalog(store)
        var residue: [(bytes: [UInt8], isStrict: Bool)] = []
        var size = 0
        var consumed = BitSet()
        for slot in store.slots {
            guard let owner = catalog.owner(of: slot + 1) else { continue }
            guard let page = try PageUse(store, slot: slot) else { return true }
            for range in page.unused where !Array(page.bytes[range]).isZero {
                let bytes = page.withoutStaleHeaders(range)
                // VACUUM only appends to a table, so it leaves no gap between the cells of a leaf.
                let isStrict = page.tree.kind == .tableLeaf && owner > 0
                if isStrict, range.lowerBound > page.tree.header.upperBound, !bytes.isZero { return true }
                residue.append((bytes, isStrict))
                size += bytes.count { $0 != 0 }
            }
            let hasSlack = try page.cells.contains { try !store.consumeChain(of: $0, into: &consumed).isZero }
            if hasSlack || size > residueLimit || residue.count * store.pageSize > 16 * residueLimit { return true }
        }
        for slot in store.slots where catalog.owner(of: slot + 1) == nil && !consumed.contains(slot) {
            // With auto-vacuum, a map of the pages that follow comes at fixed intervals.
            let isMap = head.number(at: 52, size: 4) != 0 && (slot - 1) % (store.usableSize / 5 + 1) == 0
            if try !isMap && !store.read(slot).isZero { return true }
        }
        return try size > 0 && holdsMoreThanRows(residue, store: store, catalog: catalog)
    }

    /// Whether some of the residue lies in no run of eight bytes that also occurs in the cells in use.
    private static func holdsMoreThanRows(
        _ residue: [(bytes: [UInt8], isStrict: Bool)], store: PageStore, catalog: Catalog
    )
        throws -> Bool
    {
        var missing: Set<UInt64> = []
        var filter = BitSet()
        func slot(_ gram: UInt64) -> Int { Int((gram &* 0x9E37_79B9_7F4A_7C15) >> 40) }
        func forEachGram(of bytes: ArraySlice<UInt8>, _ body: (UInt64, _ end: Int) -> Void) {
            var gram: UInt64 = 0
            var index = bytes.startIndex
            while index < bytes.endIndex {
                gram = gram &<< 8 | UInt64(bytes[index])
                index += 1
                if index - bytes.startIndex >= gramSize { body(gram, index) }
            }
        }
        for piece in residue {
            forEachGram(of: piece.bytes[...]) { gram, _ in
                if missing.insert(gram).inserted { filter.insert(slot(gram)) }
            }
        }
        for index in store.slots where catalog.owner(of: index + 1) != nil {
            guard let page = try PageUse(store, slot: index) else { return true }
            var bytes = page.bytes
            for range in page.unused { bytes.zero(range) }
            forEachGram(of: bytes[...]) { gram, _ in if filter.contains(slot(gram)) { missing.remove(gram) } }
        }
        return residue.contains { bytes, isStrict in
            var novel = bytes
            forEachGram(of: bytes[...]) { gram, end in if !missing.contains(gram) { novel.zero(end - gramSize..<end) } }
            if isStrict { return !novel.isZero }
            // Page numbers and row ids of a tree's inner pages go stale; unlike text, they come with pairs of zeros.
            var run = 0
            return novel.indices.dropFirst().contains { index in
                run = novel[index] == 0 && novel[index - 1] == 0 ? 0 : run + 1
                return run > gramSize + 1
            }
        }
    }

    /// A sound page of a tree, and the parts of it that hold neither its header nor a cell.
    private struct PageUse {
        let bytes: [UInt8]
        let tree: TreePage
        let cells: [Cell]
        private(set) var unused: [Range<Int>] = []

        init?(_ store: PageStore, slot: Int) throws {
            let bytes = try store.read(slot)
            guard let tree = TreePage(bytes, usableSize: store.usableSize) else { return nil }
            self.bytes = bytes
            self.tree = tree
            cells = tree.cellOffsets.sorted().compactMap {
                Cell(in: bytes, at: $0, kind: tree.kind, usableSize: store.usableSize)
            }
            var end = tree.header.upperBound
            for range in cells.map(\.range) + [store.usableSize..<store.usableSize] {
                if range.lowerBound > end { unused.append(end..<range.lowerBound) }
                end = max(end, range.upperBound)
            }
        }

        /// Unused space without the cell pointers that were left at its start, or the header of its free block.
        func withoutStaleHeaders(_ range: Range<Int>) -> [UInt8] {
            guard range.lowerBound == tree.header.upperBound else { return Array(bytes[range].dropFirst(4)) }
            var start = range.lowerBound
            // On the largest pages any two characters would pass for a pointer, but there text does not count down.
            while start + 2 <= range.upperBound, (1..<bytes.count).contains(bytes.number(at: start, size: 2)),
                bytes[start] < 0x20 || bytes.number(at: start + 2, size: 2) < bytes.number(at: start, size: 2)
            {
                start += 2
            }
            return Array(bytes[start..<range.upperBound])
        }
    }
}

extension PageStore {
    /// Marks a cell's overflow pages without keeping them, and returns what follows the record on the last.
    fileprivate func consumeChain(of cell: Cell, into consumed: inout BitSet) throws -> [UInt8] {
        var next = cell.overflow
        var left = cell.size - cell.local.count
        while left > 0, let slot = slot(of: next, in: 0..<0), consumed.insert(slot) {
            let page = try read(slot)
            if left < usableSize - 4 { return Array(page[4 + left..<usableSize]) }
            next = page.number(at: 0, size: 4)
            left -= usableSize - 4
        }
        return []
    }
}
