import ScrubJayFiles
import ScrubJayFormats
import ScrubJayVault

/// Unpacks one frame of a compressed stream.
protocol FrameReader: AnyObject {
    /// That of the first byte which has not been used.
    var offset: Int64 { get }
    /// The next piece, which may be empty. Nil at the frame's end.
    ///
    /// - Throws: `damaged`, once all that came before the damage has been given.
    func nextPiece() throws -> [UInt8]?
}

/// Reads a compressed stream. Frames that follow one another are one stream, as they are to the programs that make them.
package final class Decompression {
    private let source: ByteSource
    private let compression: Compression
    private let allowance: Allowance
    private let pieceSize: Int
    private var frame: (any FrameReader)?
    private var end: Int64 = 0
    private var isFinished: Bool = false
    /// What lies in headers, and in frames that a reader passes over.
    package private(set) var skipped: [ByteSource] = []

    package init(
        _ source: ByteSource, as compression: Compression, within allowance: Allowance, pieceSize: Int = 1 << 18
    ) {
        self.source = source
        self.compression = compression
        self.allowance = allowance
        self.pieceSize = pieceSize
    }

    /// How much of the source has been used.
    package var offset: Int64 { min(frame?.offset ?? end, source.size) }

    /// What follows the stream, once that has ended.
    package var remainder: ByteSource { source.slice(offset..<source.size) }

    /// The next piece, which is never empty.
    package func next() throws -> [UInt8]? {
        while !isFinished {
            guard let frame else {
                frame = try nextFrame()
                isFinished = frame == nil
                continue
            }
            guard let piece = try frame.nextPiece() else {
                end = frame.offset
                self.frame = nil
                continue
            }
            try allowance.spend(bytes: piece.count)
            if !piece.isEmpty { return piece }
        }
        return nil
    }

    package func whole() throws -> ByteSource {
        let spool = Spool()
        while let piece = try next() { try spool.append(piece) }
        return try spool.finish()
    }

    /// As much of the first `count` bytes as can be had. Whoever reads on meets any damage again.
    static func start(_ count: Int, of source: ByteSource, as compression: Compression, meter: Meter) throws -> [UInt8]
    {
        let stream = Decompression(
            source, as: compression, within: Allowance(forSize: 0, meter: meter), pieceSize: 2 * count)
        var bytes: [UInt8] = []
        do {
            while bytes.count < count, let piece = try stream.next() { bytes += piece.prefix(count - bytes.count) }
        } catch let error as ScrubJayError where [.damaged, .tooLarge].contains(error.code) {
            return bytes
        }
        return bytes
    }

    private func nextFrame() throws -> (any FrameReader)? {
        if compression == .zstd || compression == .lz4 { try passSkippableFrames() }
        guard try end == 0 || Compression(head: source.read(16, at: end)) == compression else { return nil }
        if compression == .gzip { try noteHeader() }
        return switch compression {
        case .gzip, .zlib: try Inflater(source, at: end, pieceSize: pieceSize)
        case .deflate: try Inflater(source, at: end, isBare: true, pieceSize: pieceSize)
        case .xz: try reader(XZCodec())
        case .bzip2: try reader(Bzip2Codec())
        case .zstd: try reader(ZstdCodec())
        case .lz4: try reader(LZ4Codec())
        case .brotli: try reader(BrotliCodec())
        case .snappy: try SnappyFrames(source, at: end)
        case .mozLz4: LoneBlock(source, at: end + 8, end: Block.endOfSizedLZ4, unpack: Block.sizedLZ4)
        case .bareLZ4: LoneBlock(source, at: end, unpack: Block.sizedLZ4)
        case .bareSnappy: LoneBlock(source, at: end, unpack: Block.snappy)
        }
    }

    private func reader(_ codec: some Codec) -> some FrameReader {
        CodecReader(codec, source, at: end, pieceSize: pieceSize)
    }

    /// gzip's may have an extra field, a name and a comment (RFC 1952).
    private func noteHeader() throws {
        let fixed = try source.read(12, at: end)
        let flags = fixed.littleEndian(at: 3, size: 1)
        var last = end + 10 + Int64(flags & 4 == 0 ? 0 : 2 + fixed.littleEndian(at: 10, size: 2))
        for flag in [8, 16] where flags & flag != 0 {
            while case let piece = try source.read(256, at: last), !piece.isEmpty {
                last += Int64(piece.firstIndex(of: 0).map { $0 + 1 } ?? piece.count)
                if piece.hasZero { break }
            }
        }
        guard last - end > 18 else { return }
        try allowance.spend(bytes: Int(last - end))
        if skipped.count < 1 << 12 {
            skipped.append(source.slice(end + 10..<last))
        } else {
            throw ScrubJayError(.tooLarge, "it has too many named parts")
        }
    }

    private func passSkippableFrames() throws {
        while case let header = try source.read(8, at: end), header.count == 8, Compression.isSkippableFrame(header) {
            try allowance.spend(bytes: 8)
            let content = end + 8..<end + 8 + Int64(header.littleEndian(at: 4, size: 4))
            guard content.upperBound <= source.size else { throw ScrubJayError.damagedArchive }
            // Some programs put the size of each frame into one.
            if content.count > 8 {
                try allowance.spendMember()
                skipped.append(source.slice(content))
            }
            end = content.upperBound
        }
    }
}

extension Inflater: FrameReader {
    func nextPiece() throws -> [UInt8]? {
        if state == .damaged { throw ScrubJayError.damagedArchive }
        return state == .reading ? try next() : nil
    }
}
