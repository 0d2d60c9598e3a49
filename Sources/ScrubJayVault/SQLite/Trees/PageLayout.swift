/// The sizes that follow from a database's header: https://www.sqlite.org/fileformat2.html#b_tree_pages
struct PageLayout {
    let size: Int
    /// The size without the bytes that are reserved at the end of each page.
    let usable: Int

    init(size: Int, reserve: Int) {
        self.size = size
        usable = size - reserve
    }

    /// Nil if it is not the header of a database.
    init?(header: [UInt8]) {
        guard let size = DatabaseHeader.pageSize(header), DatabaseHeader.isPageSize(size) else { return nil }
        self.init(size: size, reserve: Int(header[DatabaseHeader.reserveOffset]))
    }

    /// How many bytes of a record an overflow page holds.
    var overflowCapacity: Int { usable - 4 }

    /// Where the header of a tree's page begins.
    static func headerOffset(ofPage number: UInt32) -> Int { number == 1 ? DatabaseHeader.size : 0 }

    func offset(ofPage number: UInt32) -> Int64 { Int64(number - 1) * Int64(size) }

    /// How many bytes of a record stay in its cell.
    func localSize(ofRecord count: Int, hasRowid: Bool) -> Int {
        let least = (usable - 12) * 32 / 255 - 23
        let most = hasRowid ? usable - 35 : (usable - 12) * 64 / 255 - 23
        guard count > most else { return count }
        let remainder = least + (count - least) % overflowCapacity
        return remainder <= most ? remainder : least
    }
}

/// The first byte of a tree's page.
enum PageKind: UInt8 {
    case indexInterior = 2
    case tableInterior = 5
    case indexLeaf = 10
    case tableLeaf = 13

    var isLeaf: Bool { self == .indexLeaf || self == .tableLeaf }
    var hasRowids: Bool { self == .tableInterior || self == .tableLeaf }
    var headerSize: Int { isLeaf ? 8 : 12 }
    var interior: PageKind { hasRowids ? .tableInterior : .indexInterior }
    var leaf: PageKind { hasRowids ? .tableLeaf : .indexLeaf }
}

extension [UInt8] {
    /// Appends a number in SQLite's variable-length form: seven bits a byte, and eight in a ninth.
    mutating func append(varint value: UInt64) {
        let isLong = value >> 56 != 0
        let high = isLong ? value >> 8 : value
        let count = isLong ? 8 : Swift.max(1, (64 - high.leadingZeroBitCount + 6) / 7)
        for index in (0..<count).reversed() {
            append(UInt8(high >> UInt64(7 * index) & 0x7F) | (index > 0 || isLong ? 0x80 : 0))
        }
        if isLong { append(UInt8(value & 0xFF)) }
    }
}
