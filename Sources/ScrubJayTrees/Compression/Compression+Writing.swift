internal import CScrubJayArchive
import ScrubJayFiles
import ScrubJayFormats

extension Compression {
    package var canBeWritten: Bool { ![.snappy, .bareSnappy, .bareLZ4, .deflate].contains(self) }

    /// Sends what `produce` writes to `sink`, compressed.
    package func compress(to sink: @escaping Sink, _ produce: (@escaping Sink) throws -> Void) throws {
        func write(through filter: (OpaquePointer?) -> Int32) throws {
            let writer = try LibraryWriter(filter: filter, to: sink)
            try produce(writer.write)
            try writer.finish()
        }
        switch self {
        case .gzip: try Self.gzip(to: sink, produce)
        case .zlib: try Self.zlib(to: sink, produce)
        case .xz: try write(through: archive_write_add_filter_xz)
        case .zstd: try write(through: archive_write_add_filter_zstd)
        case .bzip2: try write(through: archive_write_add_filter_bzip2)
        case .lz4: try write(through: archive_write_add_filter_lz4)
        case .mozLz4: try sink(Self.mozLz4(Self.whole(produce)))
        case .brotli: try sink(Self.brotli(Self.whole(produce)))
        case .snappy, .bareSnappy, .bareLZ4, .deflate: throw unwritable
        }
    }

    private var unwritable: ScrubJayError {
        ScrubJayError(.unsupported, "\(rawValue) cannot be written", hint: "unpack it, and sanitize the result")
    }

    private static func whole(_ produce: (@escaping Sink) throws -> Void) throws -> [UInt8] {
        var plain: [UInt8] = []
        try produce {
            plain += $0
            guard plain.count > Block.sizeLimit else { return }
            throw ScrubJayError(
                .tooLarge, "over \(Block.sizeLimit >> 20) MiB cannot be compressed in this way",
                hint: "unpack it, and sanitize the result")
        }
        return plain
    }

    /// Firefox's: a mark, the plain size, and one block.
    private static func mozLz4(_ plain: [UInt8]) throws -> [UInt8] {
        var packed = [UInt8](repeating: 0, count: Int(LZ4_compressBound(Int32(plain.count))))
        let room = Int32(packed.count)
        let count = LZ4_compress_default(plain, &packed, Int32(plain.count), room)
        guard count > 0 else { throw Compression.mozLz4.unwritable }
        var header = Array("mozLz40\0size".utf8)
        header.put(littleEndian: plain.count, at: 8, size: 4)
        return header + packed.prefix(Int(count))
    }

    private static func brotli(_ plain: [UInt8]) throws -> [UInt8] {
        var count = BrotliEncoderMaxCompressedSize(plain.count)
        var packed = [UInt8](repeating: 0, count: count)
        guard BrotliEncoderCompress(6, 22, BROTLI_MODE_GENERIC, plain.count, plain, &count, &packed) == BROTLI_TRUE
        else {
            throw Compression.brotli.unwritable
        }
        return Array(packed.prefix(count))
    }

    /// As in RFC 1950.
    private static func zlib(to sink: @escaping Sink, _ produce: (@escaping Sink) throws -> Void) throws {
        try sink([0x78, 0x9C])
        let deflater = Deflater(to: sink)
        var sum: UInt32 = 1
        try produce {
            sum = CRC.adler($0, continuing: sum)
            try deflater.write($0)
        }
        try deflater.finish()
        try sink(withUnsafeBytes(of: sum.bigEndian, Array.init))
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

/// libarchive's compressors.
private final class LibraryWriter {
    private let handle: OpaquePointer? = archive_write_new()
    private let sink: Sink
    private var failure: (any Error)?

    init(filter: (OpaquePointer?) -> Int32, to sink: @escaping Sink) throws {
        self.sink = sink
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
