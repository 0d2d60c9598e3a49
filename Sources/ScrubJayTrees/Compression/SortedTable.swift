import ScrubJayFiles
import ScrubJayFormats

/// A table of LevelDB's or RocksDB's: blocks of sorted keys with their values, each block compressed by itself.
///
/// See doc/table_format.md in LevelDB's source.
package struct SortedTable {
    private typealias Handle = (offset: Int, size: Int)

    /// What such a table ends in.
    package static let marks: [[UInt8]] = [levelMark, rocksMark]
    private static let levelMark: [UInt8] = [0x57, 0xFB, 0x80, 0x8B, 0x24, 0x75, 0x47, 0xDB]
    private static let rocksMark: [UInt8] = [0xF7, 0xCF, 0xF4, 0x85, 0xB7, 0x41, 0xE2, 0x88]

    private let source: ByteSource
    private let allowance: Allowance
    private let footer: [UInt8]
    /// Of RocksDB's format. LevelDB's counts as 0.
    private let version: Int

    /// For one of the `marks` among other data. LevelDB's footer names two blocks that lie one after the other.
    package static func mayEnd(at mark: Int, in text: UnsafeBufferPointer<UInt8>) -> Bool {
        guard text[mark] == levelMark[0] else { return true }
        var footer = Array(text[..<mark].suffix(40))[...]
        guard let first = try? handle(from: &footer), let second = try? handle(from: &footer) else { return false }
        return second.offset &- first.offset == first.size &+ 5
    }

    /// Nil for any other data.
    package init?(_ source: ByteSource, meter: Meter) throws {
        guard source.size > 53, case let tail = try source.read(53, at: source.size - 53) else { return nil }
        let isRocks = tail.suffix(8).elementsEqual(Self.rocksMark)
        guard isRocks || tail.suffix(8).elementsEqual(Self.levelMark) else { return nil }
        self.source = source
        allowance = Allowance(forSize: source.size, meter: meter)
        footer = Array(tail.dropFirst(isRocks ? 1 : 5))
        version = isRocks ? tail.littleEndian(at: 41, size: 4) : 0
    }

    /// Visits each key and its value, and returns what lies outside their blocks: filters, properties and the index.
    ///
    /// - Throws: `damaged`, `unsupported` or `too-large`, once the entries before the trouble have been visited.
    package func forEach(_ visit: (_ key: [UInt8], _ value: [UInt8]) throws -> Void) throws -> ByteSource {
        guard version <= 5 else { throw ScrubJayError(.unsupported, "its format is of version \(version)") }
        var rest = footer[...]
        _ = try Self.handle(from: &rest)
        var end = 0
        for handle in try handles(inIndex: block(at: Self.handle(from: &rest))) {
            // So no block is passed over, as those of a partitioned index would be.
            guard handle.offset == end else { throw ScrubJayError.damagedArchive }
            end = handle.offset + handle.size + 5
            try Self.forEachEntry(in: block(at: handle), hasSizes: true) { key, size, rest in
                // A key ends in its sequence number and its kind.
                try visit(key.dropLast(8), Array(rest.prefix(size)))
                rest = rest.dropFirst(size)
            }
        }
        return source.slice(Int64(end)..<max(Int64(end), source.size))
    }

    /// From version 4 on, an entry that shares a part of its key gives only how its block's size differs from the last.
    private func handles(inIndex index: [UInt8]) throws -> [Handle] {
        var handles: [Handle] = []
        try Self.forEachEntry(in: index, hasSizes: version < 4) { _, sizeOrShared, rest in
            guard version >= 4, sizeOrShared > 0, let last = handles.last else {
                return try handles.append(Self.handle(from: &rest))
            }
            guard last.offset + last.size <= source.size else { throw ScrubJayError.damagedArchive }
            let zigzag = try rest.takeVarint()
            handles.append((last.offset + last.size + 5, max(0, last.size + (zigzag >> 1 ^ -(zigzag & 1)))))
        }
        return handles
    }

    /// `read` takes the value from the rest of the block. It is told the value's size or, where the block has no sizes,
    /// how much of its key the entry shares with the last.
    private static func forEachEntry(
        in block: [UInt8], hasSizes: Bool, read: ([UInt8], Int, inout ArraySlice<UInt8>) throws -> Void
    ) throws {
        let restarts = block.littleEndian(at: block.count - 4, size: 4)
        guard block.count >= 4 + 4 * restarts else { throw ScrubJayError.damagedArchive }
        var rest = block.dropLast(4 + 4 * restarts)
        var key: [UInt8] = []
        while !rest.isEmpty {
            let shared = try rest.takeVarint()
            let own = try rest.takeVarint()
            let size = try hasSizes ? rest.takeVarint() : 0
            guard shared <= min(key.count, 1 << 16), own + size <= rest.count else {
                throw ScrubJayError.damagedArchive
            }
            key = Array(key.prefix(shared)) + rest.prefix(own)
            rest = rest.dropFirst(own)
            try read(key, hasSizes ? size : shared, &rest)
        }
    }

    private func block(at handle: Handle) throws -> [UInt8] {
        guard handle.size <= Block.sizeLimit,
            case let stored = try source.read(handle.size + 1, at: Int64(handle.offset)),
            stored.count > handle.size, let plain = try unpack(stored.dropLast(), method: stored[handle.size])
        else { throw ScrubJayError.damagedArchive }
        try allowance.spend(bytes: plain.count)
        return plain
    }

    /// RocksDB puts the plain size before all but snappy's blocks. LevelDB's method 2 is zstd, and RocksDB's deflate.
    private func unpack(_ packed: ArraySlice<UInt8>, method: UInt8) throws -> [UInt8]? {
        if method <= 1 { return method == 0 ? Array(packed) : Block.snappy(Array(packed)) }
        var rest = packed
        let size = try version >= 2 ? rest.takeVarint() : 0
        if version >= 2, method == 4 || method == 5 { return Block.lz4(Array(rest), plainSize: size) }
        let compression = Compression(head: Array(rest.prefix(16))) ?? .deflate
        let plain = try Decompression(.memory(Array(rest)), as: compression, within: allowance, pieceSize: 1 << 14)
            .whole()
        return try plain.size <= Block.sizeLimit ? plain.bytes() : nil
    }

    private static func handle(from rest: inout ArraySlice<UInt8>) throws -> Handle {
        try (rest.takeVarint(), rest.takeVarint())
    }
}
