import ScrubJayFiles
import ScrubJayFormats

/// A way of compressing one stream.
package enum Compression: String, Sendable {
    case gzip, xz, bzip2, zstd, lz4, snappy, mozLz4
    /// These have no mark, or too short a one. They are known by a name, or by unpacking to their very end.
    case zlib, deflate, brotli
    case bareSnappy = "bare snappy"
    case bareLZ4 = "bare lz4"

    /// How the streams begin that say what they are.
    package static let marks: [(bytes: [UInt8], compression: Compression)] =
        [
            ([0x1F, 0x8B, 0x08], .gzip), ([0xFD, 0x37, 0x7A, 0x58, 0x5A, 0], .xz), ([0x28, 0xB5, 0x2F, 0xFD], .zstd),
            ([0x04, 0x22, 0x4D, 0x18], .lz4), (SnappyFrames.mark, .snappy), (SnappyFrames.javaMark, .snappy),
            (Array("mozLz40\0".utf8), .mozLz4),
        ] + "123456789".utf8.map { ("BZh".utf8 + [$0] + "1AY&SY".utf8, .bzip2) }

    package static let unmarked: [Compression] = [.deflate, .brotli, .bareSnappy, .bareLZ4]

    package init?(head: [UInt8]) {
        guard let first = head.first else { return nil }
        if let mark = Self.marks.first(where: { $0.bytes[0] == first && head.starts(with: $0.bytes) }) {
            self = mark.compression
        } else if Self.isSkippableFrame(head) {
            self = .zstd
        } else {
            return nil
        }
    }

    /// Also by the name of a file that has no mark.
    package init?(head: [UInt8], name: BytePath) {
        let isZlib = Inflater.mayBeZlib(head) && head[0] == 0x78
        let unmarked: Compression? = name.removing(suffix: ".br") != nil ? .brotli : isZlib ? .zlib : nil
        guard let compression = Compression(head: head) ?? unmarked else { return nil }
        self = compression
    }

    /// For one of those that are `unmarked`: false where a look at the start is enough to rule it out.
    package func mayBe(of head: [UInt8], size: Int64) -> Bool {
        var rest = head[...]
        switch self {
        case .deflate: return head.withUnsafeBufferPointer { Inflater.mayBeginBlock($0[...]) }
        case .bareSnappy:
            return (try? rest.takeVarint()).map { Block.isPlausible($0, forPackedSize: Int(size)) } == true
        case .bareLZ4: return Block.isPlausible(head.littleEndian(at: 0, size: 4), forPackedSize: Int(size))
        default: return true
        }
    }

    /// zstd and lz4 have frames that their readers pass over.
    static func isSkippableFrame(_ head: [UInt8]) -> Bool { head.littleEndian(at: 0, size: 4) & ~15 == 0x184D_2A50 }
}

extension BytePath {
    private static let packedSuffixes: [String] = [".gz", ".xz", ".bz2", ".zst", ".lz4", ".br", ".sz"]

    /// The name that a compressed file has once it is unpacked.
    package var unpacked: BytePath { Self.packedSuffixes.lazy.compactMap(removing).first ?? self }
}
