/// A page of a table's or an index's b-tree, as laid out in "Database File Format", section 1.6.
struct TreePage {
    enum Kind: UInt8 {
        case indexInterior = 2
        case tableInterior = 5
        case indexLeaf = 10
        case tableLeaf = 13

        var isInterior: Bool { self == .indexInterior || self == .tableInterior }
    }

    let kind: Kind
    /// The file header on page 1, the page header and the cell pointers.
    let header: Range<Int>
    let cellOffsets: [Int]
    let children: [Int]

    /// Nil if the page is no such page.
    init?(_ page: [UInt8], usableSize: Int) {
        let start: Int = SQLiteFile.hasMagic(page) ? 100 : 0
        guard let kind = Kind(rawValue: page[start]) else { return nil }
        let pointers: Int = start + (kind.isInterior ? 12 : 8)
        let end = pointers + 2 * page.number(at: start + 3, size: 2)
        guard end <= usableSize else { return nil }
        cellOffsets = stride(from: pointers, to: end, by: 2).map { page.number(at: $0, size: 2) }
        guard cellOffsets.allSatisfy({ $0 >= end && $0 < usableSize }) else { return nil }
        self.kind = kind
        header = 0..<end
        children = kind.isInterior ? (cellOffsets + [start + 8]).map { page.number(at: $0, size: 4) } : []
    }
}

/// One entry of a b-tree page.
struct Cell {
    let range: Range<Int>
    let rowID: Int64?
    /// The part of the record that is on this page, and the size of all of it.
    let local: Range<Int>
    let size: Int
    /// The first page of the rest; 0 if there is none.
    let overflow: Int

    init?(in page: [UInt8], at start: Int, kind: TreePage.Kind, usableSize: Int) {
        var offset: Int = start + (kind.isInterior ? 4 : 0)
        guard let length: UInt64 = kind == .tableInterior ? 0 : page.varint(at: &offset), length < 1 << 31 else {
            return nil
        }
        let isTable = kind == .tableLeaf || kind == .tableInterior
        rowID = isTable ? page.varint(at: &offset).map(Int64.init(bitPattern:)) : nil
        size = Int(length)
        let most: Int = isTable ? usableSize - 35 : (usableSize - 12) * 64 / 255 - 23
        let least: Int = (usableSize - 12) * 32 / 255 - 23
        let spill = least + (size - least) % (usableSize - 4)
        local = offset..<offset + (size <= most ? size : spill <= most ? spill : least)
        range = start..<local.upperBound + (size > most ? 4 : 0)
        guard range.upperBound <= usableSize, rowID != nil || !isTable else { return nil }
        overflow = size > most ? page.number(at: local.upperBound, size: 4) : 0
    }
}

/// A row's values, as laid out in "Database File Format", section 2.1.
enum RowRecord {
    static let columnLimit: Int = 2000

    /// The serial types of the record at `start` and where its values begin, if they add up to `size` bytes.
    static func header(in bytes: [UInt8], at start: Int, size: Int) -> (types: [Int], body: Int)? {
        var offset = start
        guard let length: UInt64 = bytes.varint(at: &offset), length > 1, length <= min(size, bytes.count - start)
        else { return nil }
        var types: [Int] = []
        var total = Int(length)
        while offset < start + Int(length) {
            guard let type = type(in: bytes, at: &offset), types.count < columnLimit else { return nil }
            total += self.size(of: type)
            guard total <= size else { return nil }
            types.append(type)
        }
        return total == size && offset == start + Int(length) ? (types, offset) : nil
    }

    static func type(in bytes: [UInt8], at offset: inout Int) -> Int? {
        guard let type: UInt64 = bytes.varint(at: &offset), type < 1 << 33, type != 10, type != 11 else { return nil }
        return Int(type)
    }

    static func size(of type: Int) -> Int {
        type >= 12 ? (type - 12) / 2 : type <= 4 ? type : type == 5 ? 6 : type <= 7 ? 8 : 0
    }

    /// Values that lie beyond the end of `bytes` come out short or empty.
    static func values(_ types: [Int], in bytes: ArraySlice<UInt8>, encoding: TextEncoding) -> [Node] {
        var rest = bytes
        return types.map { type in
            let field: ArraySlice<UInt8> = rest.prefix(size(of: type))
            rest = rest.dropFirst(field.count)
            if type >= 12 {
                let text: [UInt8]? = type.isMultiple(of: 2) ? nil : encoding.decode(field)
                return Node(text == nil ? .data : .string, text ?? Array(field))
            }
            if type == 0 || field.count < size(of: type) { return Node(.null) }
            let sign: Int64 = field.first.map { $0 >= 0x80 ? -1 : 0 } ?? Int64(type - 8)
            let number: Int64 = field.reduce(sign) { $0 << 8 | Int64($1) }
            guard type == 7 else { return Node(.integer, Array(String(number).utf8)) }
            return Node(.real, Array(Double(bitPattern: UInt64(bitPattern: number)).description.utf8))
        }
    }
}

extension [UInt8] {
    /// A big-endian number of at most four bytes; 0 if it lies outside.
    func number(at offset: Int, size: Int) -> Int { Int(bigEndian(at: offset, size: size) ?? 0) }

    /// SQLite's variable-length number; nil if it does not end before `end`.
    package func varint(at offset: inout Int, before end: Int = .max) -> UInt64? {
        var value: UInt64 = 0
        var length = 0
        while offset < Swift.min(count, end) {
            let byte = self[offset]
            offset += 1
            length += 1
            if length == 9 { return value << 8 | UInt64(byte) }
            value = value << 7 | UInt64(byte & 0x7F)
            if byte < 0x80 { return value }
        }
        return nil
    }
}
