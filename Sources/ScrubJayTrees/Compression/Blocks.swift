internal import CScrubJayArchive
import ScrubJayFiles
import ScrubJayFormats

/// The ways of compressing that unpack all at once. Each gives nil for what is not exactly one such block.
package enum Block {
    static let sizeLimit: Int = 64 << 20
    /// lz4 packs best of these, and no better than this.
    private static let bestRatio: Int = 256

    package static func snappy(_ packed: [UInt8]) -> [UInt8]? {
        var count = 0
        guard snappy_uncompressed_length(packed, packed.count, &count) == SNAPPY_OK,
            isPlausible(count, forPackedSize: packed.count),
            snappy_validate_compressed_buffer(packed, packed.count) == SNAPPY_OK
        else { return nil }
        var plain = [UInt8](repeating: 0, count: count)
        return snappy_uncompress(packed, packed.count, &plain, &count) == SNAPPY_OK ? plain : nil
    }

    package static func lz4(_ packed: [UInt8], plainSize: Int) -> [UInt8]? {
        guard isPlausible(plainSize, forPackedSize: packed.count), packed.count <= sizeLimit else { return nil }
        var plain = [UInt8](repeating: 0, count: plainSize)
        return LZ4_decompress_safe(packed, &plain, Int32(packed.count), Int32(plainSize)) == plainSize ? plain : nil
    }

    /// After its plain size, in four bytes.
    static func sizedLZ4(_ packed: [UInt8]) -> [UInt8]? {
        lz4(Array(packed.dropFirst(4)), plainSize: packed.littleEndian(at: 0, size: 4))
    }

    /// Where such a block ends, if other data follows it. Each sequence is a token, literals, a distance and more of a length.
    static func endOfSizedLZ4(_ packed: [UInt8]) -> Int {
        var rest = packed.dropFirst(4)
        var wanted = packed.littleEndian(at: 0, size: 4)
        func length(from nibble: UInt8) -> Int {
            var length = Int(nibble)
            while nibble == 15, let more = rest.popFirst() {
                length += Int(more)
                if more < 255 { break }
            }
            return length
        }
        while wanted > 0, let token = rest.popFirst() {
            let literals = length(from: token >> 4)
            rest = rest.dropFirst(literals)
            wanted -= literals
            guard wanted > 0 else { break }
            rest = rest.dropFirst(2)
            wanted -= 4 + length(from: token & 15)
        }
        return rest.startIndex
    }

    /// Redis's. Each order is to copy what follows it, or to repeat what has been written.
    package static func lzf(_ packed: ArraySlice<UInt8>, plainSize: Int) -> [UInt8]? {
        var rest = packed
        var plain: [UInt8] = []
        while plain.count <= min(plainSize, sizeLimit), let order = rest.popFirst().map(Int.init) {
            guard order >= 32 else {
                plain += rest.prefix(order + 1)
                rest = rest.dropFirst(order + 1)
                continue
            }
            let length = 2 + order >> 5 + (order >> 5 == 7 ? Int(rest.popFirst() ?? 0) : 0)
            let distance = 1 + (order & 31) << 8 + Int(rest.popFirst() ?? 0)
            guard distance <= plain.count else { return nil }
            for _ in 0..<length { plain.append(plain[plain.count - distance]) }
        }
        return plain.count == plainSize && rest.isEmpty ? plain : nil
    }

    /// PostgreSQL's. Each bit of a control byte says whether a byte follows, or an order to repeat what has been written.
    package static func pglz(_ packed: ArraySlice<UInt8>, plainSize: Int) -> [UInt8]? {
        var rest = packed
        var plain: [UInt8] = []
        while plain.count < min(plainSize, sizeLimit), let control = rest.popFirst() {
            for bit in 0..<8 where plain.count < plainSize {
                guard let first = rest.popFirst() else { return nil }
                guard control >> bit & 1 == 1 else {
                    plain.append(first)
                    continue
                }
                let distance = Int(first & 0xF0) << 4 | Int(rest.popFirst() ?? 0)
                let length = 3 + Int(first & 15) + (first & 15 == 15 ? Int(rest.popFirst() ?? 0) : 0)
                guard distance > 0, distance <= plain.count else { return nil }
                for _ in 0..<length { plain.append(plain[plain.count - distance]) }
            }
        }
        return plain.count == plainSize && rest.isEmpty ? plain : nil
    }

    static func isPlausible(_ size: Int, forPackedSize packed: Int) -> Bool {
        size > 0 && size <= sizeLimit && size >= packed / 2 && size / bestRatio <= packed
    }
}

/// A stream that is one block. It reaches to the end of its source, unless `end` tells where it stops.
final class LoneBlock: FrameReader {
    private(set) var offset: Int64
    private let source: ByteSource
    private var unpack: (([UInt8]) -> [UInt8]?)?

    private let end: ([UInt8]) -> Int

    init(
        _ source: ByteSource, at offset: Int64, end: @escaping ([UInt8]) -> Int = \.count,
        unpack: @escaping ([UInt8]) -> [UInt8]?
    ) {
        self.end = end
        self.source = source
        self.offset = offset
        self.unpack = unpack
    }

    func nextPiece() throws -> [UInt8]? {
        guard let unpack = unpack.take() else { return nil }
        let rest = try source.read(Block.sizeLimit, at: offset)
        let packed = Array(rest.prefix(end(rest)))
        guard let plain = unpack(packed) else { throw ScrubJayError.damagedArchive }
        offset += Int64(packed.count)
        return plain
    }
}

/// Snappy's own framing, and that of snappy-java, which Kafka uses.
final class SnappyFrames: FrameReader {
    static let mark: [UInt8] = [0xFF, 6, 0, 0] + "sNaPpY".utf8
    static let javaMark: [UInt8] = [0x82] + "SNAPPY\0".utf8

    private(set) var offset: Int64
    private let source: ByteSource
    private let isJava: Bool

    init(_ source: ByteSource, at start: Int64) throws {
        self.source = source
        isJava = try source.read(8, at: start) == Self.javaMark
        offset = start + (isJava ? 16 : 10)
    }

    /// Nothing marks the last chunk, so the stream ends before the first that is none.
    func nextPiece() throws -> [UInt8]? {
        let header = try source.read(4, at: offset)
        guard header.count == 4 else { return nil }
        let size = isJava ? Int(header.bigEndian(at: 0, size: 4) ?? 0) : header.littleEndian(at: 1, size: 3)
        guard size > 4, size <= min(Int64(Block.sizeLimit), source.size - offset - 4), header[0] <= 1 else {
            return nil
        }
        // Snappy's own chunks begin with a checksum.
        let data = try Array(source.read(size, at: offset + 4).dropFirst(isJava ? 0 : 4))
        guard let plain = isJava || header[0] == 0 ? Block.snappy(data) : data else {
            throw ScrubJayError.damagedArchive
        }
        offset += Int64(4 + size)
        return plain
    }
}
