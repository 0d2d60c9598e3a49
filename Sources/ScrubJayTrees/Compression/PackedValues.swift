import ScrubJayFiles
import ScrubJayFormats

/// Finds the values that a database has compressed one by one, without reading its whole format. Each gives its own sizes, and
/// what unpacks to exactly that size is one.
package enum PackedValues {
    case redis
    /// A table, an index or the write-ahead log.
    case postgres

    package typealias Visit = (_ offset: Int64, _ value: [UInt8]) throws -> Void

    private static let window: Int = 1 << 20
    private static let pageSize: Int = 8192
    /// That of each piece but the last, where PostgreSQL cuts a long value up.
    private static let chunkSize: Int = 1996

    /// Those of one value, which may come in any order.
    private struct Pieces {
        private var byNumber: [Int: [UInt8]] = [:]
        private var count: Int?

        /// Whether all have come, or no more can be held.
        var isDue: Bool { byNumber.count == count || byNumber.count * chunkSize > Block.sizeLimit }

        var value: [UInt8] {
            let stored = byNumber.sorted { $0.key < $1.key }.flatMap(\.value)
            return unpacked(stored[...]) ?? stored
        }

        mutating func add(_ piece: [UInt8], number: Int) {
            byNumber[number] = piece
            if piece.count < chunkSize { count = number + 1 }
        }
    }

    package init?(head: [UInt8], size: Int64) {
        let isTable = head.littleEndian(at: 18, size: 2) == Self.pageSize | 4
        let isLog = head.dropFirst().first == 0xD1 && head.littleEndian(at: 36, size: 4) == Self.pageSize
        if head.starts(with: "REDIS00".utf8) {
            self = .redis
        } else if size.isMultiple(of: Int64(Self.pageSize)), isTable || isLog {
            self = .postgres
        } else {
            return nil
        }
    }

    package func forEach(in source: ByteSource, meter: Meter, _ visit: Visit) throws {
        let allowance = Allowance(forSize: source.size, meter: meter)
        var chunks: [Int: Pieces] = [:]
        for start in stride(from: 0, to: source.size, by: Self.window) {
            let bytes = try source.read(Self.window + Self.pageSize, at: start)
            for offset in bytes.indices.prefix(Self.window)
            where self == .redis ? bytes[offset] == 0xC3 : bytes[offset] & 3 == 2 {
                let place = start + Int64(offset)
                let value =
                    try self == .redis
                    ? Self.string(at: place, in: source, allowance: allowance) : Self.datum(bytes[offset...])
                guard let value else { continue }
                try allowance.spend(bytes: value.count)
                try visit(place, value)
            }
            for page in stride(from: 0, to: min(Self.window, bytes.count), by: Self.pageSize) where self == .postgres {
                try Self.join(chunksOf: Array(bytes[page...].prefix(Self.pageSize)), to: &chunks) {
                    try visit(start + Int64(page), $0)
                }
            }
        }
        for (_, pieces) in chunks.sorted(by: { $0.key < $1.key }) { try visit(source.size, pieces.value) }
    }

    /// A mark, the packed and the plain size, and the data. A size's first two bits tell whether it has 6 bits, 14 or 32.
    private static func string(at offset: Int64, in source: ByteSource, allowance: Allowance) throws -> [UInt8]? {
        var rest = try source.read(12, at: offset + 1)[...]
        func size() -> Int? {
            guard let first = rest.popFirst(), first <= 0x80 else { return nil }
            let more = [0, 1, 4][Int(first >> 6)]
            defer { rest = rest.dropFirst(more) }
            return rest.prefix(more).reduce(Int(first & 63)) { $0 << 8 | Int($1) }
        }
        guard let packedSize = size(), let plainSize = size(), packedSize < plainSize, rest.first ?? 32 < 32,
            Block.isPlausible(plainSize, forPackedSize: packedSize), packedSize < source.size - offset
        else { return nil }
        try allowance.spend(bytes: packedSize / 16)
        return try Block.lzf(
            source.read(packedSize, at: offset + 1 + Int64(rest.startIndex))[...], plainSize: plainSize)
    }

    /// Four bytes have its length above two bits, which say that it is compressed.
    private static func datum(_ rest: ArraySlice<UInt8>) -> [UInt8]? {
        let start = rest.startIndex
        guard rest.count > 12, rest[start + 2] == 0, rest[start + 3] == 0 else { return nil }
        let length = (Int(rest[start + 1]) << 8 | Int(rest[start])) >> 2
        return (13...min(rest.count, pageSize)).contains(length) ? unpacked(rest.prefix(length).dropFirst(4)) : nil
    }

    /// Four bytes have the plain size below two bits, which give the method.
    private static func unpacked(_ stored: ArraySlice<UInt8>) -> [UInt8]? {
        let word = Array(stored.prefix(4)).littleEndian(at: 0, size: 4)
        let size = word & (1 << 30 - 1)
        guard size > stored.count, Block.isPlausible(size, forPackedSize: stored.count) else { return nil }
        return word >> 30 == 1
            ? Block.lz4(Array(stored.dropFirst(4)), plainSize: size) : Block.pglz(stored.dropFirst(4), plainSize: size)
    }

    /// A piece is a row of three columns: its value's id, its number, and its bytes.
    private static func join(chunksOf page: [UInt8], to chunks: inout [Int: Pieces], whole: ([UInt8]) throws -> Void)
        rethrows
    {
        guard page.littleEndian(at: 18, size: 2) == pageSize | 4 else { return }
        for pointer in stride(from: 24, to: min(pageSize, page.littleEndian(at: 12, size: 2)), by: 4) {
            let word = page.littleEndian(at: pointer, size: 4)
            let row = Array(page.dropFirst(word & 0x7FFF).prefix(word >> 17))
            let isPiece =
                row.count > 36 && row.littleEndian(at: 18, size: 2) & 0x7FF == 3
                && row.littleEndian(at: 32, size: 4) == (row.count - 32) << 2
            guard isPiece, case let id = row.littleEndian(at: 24, size: 4) else { continue }
            chunks[id, default: Pieces()].add(Array(row[36...]), number: row.littleEndian(at: 28, size: 4))
            // Memory is spared where pieces lie far apart.
            guard chunks[id]?.isDue == true || chunks.count > 10_000, let pieces = chunks.removeValue(forKey: id) else {
                continue
            }
            try whole(pieces.value)
        }
    }
}
