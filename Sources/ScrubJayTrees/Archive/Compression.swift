internal import CScrubJayArchive
import ScrubJayFiles
import ScrubJayFormats
import ScrubJayVault

/// A way of compressing one stream.
package enum Compression: String, Sendable {
    case gzip, xz, bzip2, zstd

    package init?(head: [UInt8]) {
        if Inflater.isGzip(head) {
            self = .gzip
        } else if head.starts(with: [0xFD, 0x37, 0x7A, 0x58, 0x5A, 0]) {
            self = .xz
        } else if head.starts(with: "BZh".utf8), head.dropFirst(4).starts(with: "1AY&SY".utf8) {
            self = .bzip2
        } else if case let magic = head.littleEndian(at: 0, size: 4), magic == 0xFD2F_B528 || magic & ~15 == 0x184D_2A50
        {
            self = .zstd
        } else {
            return nil
        }
    }

    /// Sends what `produce` writes to `sink`, compressed.
    package func compress(to sink: @escaping Sink, _ produce: (@escaping Sink) throws -> Void) throws {
        guard self != .gzip else { return try Self.gzip(to: sink, produce) }
        let writer = try LibraryWriter(self, to: sink)
        try produce(writer.write)
        try writer.finish()
    }

    /// As in RFC 1952, with no name and no time.
    private static func gzip(to sink: @escaping Sink, _ produce: (@escaping Sink) throws -> Void) throws {
        try sink([0x1F, 0x8B, 8, 0, 0, 0, 0, 0, 0, 3])
        let deflater = Deflater(to: sink)
        var (sum, size): (UInt32, UInt32) = (0, 0)
        try produce {
            sum = CRC.ieee($0[...], continuing: sum)
            size &+= UInt32(truncatingIfNeeded: $0.count)
            try deflater.write($0)
        }
        try deflater.finish()
        var trailer = [UInt8](repeating: 0, count: 8)
        trailer.put(littleEndian: Int(sum), at: 0, size: 4)
        trailer.put(littleEndian: Int(size), at: 4, size: 4)
        try sink(trailer)
    }
}

extension BytePath {
    /// The name that a compressed file has once it is unpacked.
    package var unpacked: BytePath { [".gz", ".xz", ".bz2", ".zst"].lazy.compactMap(removing).first ?? self }
}

/// Reads one compressed stream. zlib does gzip, since libarchive does not test its checksum.
package final class Decompression {
    private enum Engine {
        case zlib(Inflater)
        case library(LibraryReader)
        case empty
    }

    private let source: ByteSource
    private let compression: Compression
    private let allowance: Allowance
    private var engine: Engine?

    package init(_ source: ByteSource, as compression: Compression, within allowance: Allowance) {
        self.source = source
        self.compression = compression
        self.allowance = allowance
    }

    /// What follows the stream, once that has ended.
    package var remainder: ByteSource {
        switch engine {
        case .zlib(let inflater): source.slice(inflater.offset..<max(inflater.offset, source.size))
        case .library(let reader): source.slice(reader.position..<max(reader.position, source.size))
        case .empty, nil: source
        }
    }

    /// The next piece, which is never empty.
    package func next() throws -> [UInt8]? {
        let engine = try engine ?? startEngine()
        self.engine = engine
        while true {
            let piece: [UInt8]
            switch engine {
            case .zlib(let inflater):
                if inflater.state == .damaged { throw ScrubJayError.damagedArchive }
                guard inflater.state == .reading else { return nil }
                piece = try inflater.next()
            case .library(let reader):
                guard let block = try reader.nextBlock() else { return nil }
                piece = Array(block)
            case .empty: return nil
            }
            try allowance.spend(bytes: piece.count)
            if !piece.isEmpty { return piece }
        }
    }

    package func whole() throws -> ByteSource {
        let spool = Spool()
        while let piece = try next() { try spool.append(piece) }
        return try spool.finish()
    }

    /// As much of the first `count` bytes as can be had. Whoever reads on meets any damage again.
    func start(_ count: Int) throws -> [UInt8] {
        var bytes: [UInt8] = []
        do {
            if compression == .gzip { engine = .zlib(try Inflater(source, pieceSize: 2 * count)) }
            while bytes.count < count, let piece = try next() { bytes += piece.prefix(count - bytes.count) }
        } catch let error as ScrubJayError where [.damaged, .tooLarge].contains(error.code) {
            return bytes
        }
        return bytes
    }

    private func startEngine() throws -> Engine {
        let filter: (OpaquePointer?) -> Int32
        switch compression {
        case .gzip: return .zlib(try Inflater(source, pieceSize: 1 << 18))
        case .bzip2: filter = archive_read_support_filter_bzip2
        case .zstd: filter = archive_read_support_filter_zstd
        case .xz:
            filter = archive_read_support_filter_xz
            // The first block's header names LZMA2, and then the size of its dictionary. 28 stands for 64 MiB.
            let header = try source.read(32, at: 14)
            if let place = header.offset(of: [0x21, 1], from: 0), header.dropFirst(place + 2).first ?? 0 > 28 {
                throw ScrubJayError(.tooLarge, "its xz dictionary is over 64 MiB")
            }
        }
        let reader = try LibraryReader(
            [filter, archive_read_support_format_raw, archive_read_support_format_empty], input: source.pieces())
        return try reader.nextHeader() == nil ? .empty : .library(reader)
    }
}

/// libarchive's compressors.
private final class LibraryWriter {
    private let handle: OpaquePointer? = archive_write_new()
    private let sink: Sink
    private var failure: (any Error)?

    init(_ compression: Compression, to sink: @escaping Sink) throws {
        self.sink = sink
        let filter =
            compression == .xz
            ? archive_write_add_filter_xz
            : compression == .zstd ? archive_write_add_filter_zstd : archive_write_add_filter_bzip2
        try check(handle == nil ? ARCHIVE_FATAL : filter(handle))
        try check(archive_write_set_format_raw(handle))
        try check(archive_write_set_bytes_in_last_block(handle, 1))
        let status = archive_write_open(
            handle, Unmanaged.passUnretained(self).toOpaque(), nil,
            { _, context, start, count in
                let bytes = Array(UnsafeRawBufferPointer(start: start, count: count))
                return context.map { Unmanaged<LibraryWriter>.fromOpaque($0).takeUnretainedValue().pass(bytes) } ?? -1
            }, nil)
        try check(status)
        let entry = archive_entry_new()
        defer { archive_entry_free(entry) }
        archive_entry_set_filetype(entry, 0o100000)
        try check(archive_write_header(handle, entry))
    }

    deinit {
        // Or it would write the end of an unfinished stream.
        archive_write_fail(handle)
        archive_write_free(handle)
    }

    func write(_ bytes: [UInt8]) throws {
        guard !bytes.isEmpty else { return }
        try check(archive_write_data(handle, bytes, bytes.count) == bytes.count ? ARCHIVE_OK : ARCHIVE_FATAL)
    }

    func finish() throws { try check(archive_write_close(handle)) }

    private func pass(_ bytes: [UInt8]) -> Int {
        do { try sink(bytes) } catch { failure = error }
        return failure == nil ? bytes.count : -1
    }

    private func check(_ status: Int32) throws {
        if let failure { throw failure }
        guard status == ARCHIVE_OK else {
            throw ScrubJayError(.io, "libarchive cannot compress", hint: "free some memory, then repeat the command")
        }
    }
}
