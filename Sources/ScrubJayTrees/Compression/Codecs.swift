internal import CScrubJayArchive
import ScrubJayFiles
import ScrubJayFormats

/// A library's decoder for one frame.
protocol Codec: AnyObject {
    typealias Progress = (read: Int, written: Int, state: Inflater.State)

    func step(from input: UnsafeMutableBufferPointer<UInt8>, into output: UnsafeMutableBufferPointer<UInt8>) throws
        -> Progress
}

/// Feeds a codec from a source.
final class CodecReader<Decoder: Codec>: FrameReader {
    private(set) var offset: Int64
    private let codec: Decoder
    private let source: ByteSource
    private let pieceSize: Int
    private var input: ArraySlice<UInt8> = []
    private var state: Inflater.State = .reading

    init(_ codec: Decoder, _ source: ByteSource, at offset: Int64, pieceSize: Int) {
        self.codec = codec
        self.source = source
        self.offset = offset
        self.pieceSize = pieceSize
    }

    func nextPiece() throws -> [UInt8]? {
        if state == .damaged { throw ScrubJayError.damagedArchive }
        guard state == .reading else { return nil }
        if input.isEmpty { input = try source.read(pieceSize / 2, at: offset)[...] }
        var progress: Codec.Progress = (0, 0, .damaged)
        let piece = try [UInt8](unsafeUninitializedCapacity: pieceSize) { output, filled in
            progress = try input.withUnsafeMutableBufferPointer { [codec] in try codec.step(from: $0, into: output) }
            filled = progress.written
        }
        input.removeFirst(progress.read)
        offset += Int64(progress.read)
        let isStuck = progress.state == .reading && progress.read + progress.written == 0
        state = isStuck ? .damaged : progress.state
        return piece
    }
}

/// The largest window or dictionary that a decoder may take memory for.
private let windowBits: Int32 = 27

extension ScrubJayError {
    fileprivate static let noCodec: ScrubJayError = ScrubJayError(
        .io, "cannot start a decompressor", hint: "free some memory, then repeat the command")
}

final class ZstdCodec: Codec {
    private let context: OpaquePointer? = ZSTD_createDCtx()

    init() throws {
        guard context != nil, ZSTD_isError(ZSTD_DCtx_setParameter(context, ZSTD_d_windowLogMax, windowBits)) == 0 else {
            throw ScrubJayError.noCodec
        }
    }

    deinit { ZSTD_freeDCtx(context) }

    func step(from input: UnsafeMutableBufferPointer<UInt8>, into output: UnsafeMutableBufferPointer<UInt8>) -> Progress
    {
        var from = ZSTD_inBuffer(src: input.baseAddress, size: input.count, pos: 0)
        var into = ZSTD_outBuffer(dst: output.baseAddress, size: output.count, pos: 0)
        let result = ZSTD_decompressStream(context, &into, &from)
        guard ZSTD_isError(result) == 0 else { return (from.pos, into.pos, .damaged) }
        return (from.pos, into.pos, result == 0 ? .finished : .reading)
    }
}

final class LZ4Codec: Codec {
    private var context: OpaquePointer?

    init() throws {
        guard LZ4F_createDecompressionContext(&context, UInt32(LZ4F_VERSION)) == 0 else { throw ScrubJayError.noCodec }
    }

    deinit { LZ4F_freeDecompressionContext(context) }

    func step(from input: UnsafeMutableBufferPointer<UInt8>, into output: UnsafeMutableBufferPointer<UInt8>) -> Progress
    {
        var read = input.count
        var written = output.count
        let result = LZ4F_decompress(context, output.baseAddress, &written, input.baseAddress, &read, nil)
        guard LZ4F_isError(result) == 0 else { return (0, 0, .damaged) }
        return (read, written, result == 0 ? .finished : .reading)
    }
}

final class XZCodec: Codec {
    private static let dictionaryLimit: UInt64 = 64 << 20
    private var stream: lzma_stream = lzma_stream()

    init() throws {
        // The decoder's own tables come on top of the dictionary.
        guard lzma_stream_decoder(&stream, Self.dictionaryLimit + 1 << 20, 0) == LZMA_OK else {
            throw ScrubJayError.noCodec
        }
    }

    deinit { lzma_end(&stream) }

    func step(from input: UnsafeMutableBufferPointer<UInt8>, into output: UnsafeMutableBufferPointer<UInt8>) throws
        -> Progress
    {
        stream.next_in = UnsafePointer(input.baseAddress)
        stream.avail_in = input.count
        stream.next_out = output.baseAddress
        stream.avail_out = output.count
        let state: Inflater.State =
            switch lzma_code(&stream, LZMA_RUN) {
            case LZMA_OK: .reading
            case LZMA_STREAM_END: .finished
            case LZMA_MEMLIMIT_ERROR:
                throw ScrubJayError(.tooLarge, "its xz dictionary is over \(Self.dictionaryLimit >> 20) MiB")
            default: .damaged
            }
        return (input.count - stream.avail_in, output.count - stream.avail_out, state)
    }
}

final class Bzip2Codec: Codec {
    /// The library remembers its address.
    private let stream: UnsafeMutablePointer<bz_stream> = .allocate(capacity: 1)

    init() throws {
        stream.initialize(to: bz_stream())
        guard BZ2_bzDecompressInit(stream, 0, 0) == BZ_OK else { throw ScrubJayError.noCodec }
    }

    deinit {
        BZ2_bzDecompressEnd(stream)
        stream.deallocate()
    }

    func step(from input: UnsafeMutableBufferPointer<UInt8>, into output: UnsafeMutableBufferPointer<UInt8>) -> Progress
    {
        stream.pointee.next_in = UnsafeMutableRawPointer(input.baseAddress)?.assumingMemoryBound(to: CChar.self)
        stream.pointee.avail_in = UInt32(input.count)
        stream.pointee.next_out = UnsafeMutableRawPointer(output.baseAddress)?.assumingMemoryBound(to: CChar.self)
        stream.pointee.avail_out = UInt32(output.count)
        let state: Inflater.State =
            switch BZ2_bzDecompress(stream) {
            case BZ_OK: .reading
            case BZ_STREAM_END: .finished
            default: .damaged
            }
        return (input.count - Int(stream.pointee.avail_in), output.count - Int(stream.pointee.avail_out), state)
    }
}

final class BrotliCodec: Codec {
    private let context: OpaquePointer? = BrotliDecoderCreateInstance(nil, nil, nil)

    init() throws { if context == nil { throw ScrubJayError.noCodec } }

    deinit { BrotliDecoderDestroyInstance(context) }

    func step(from input: UnsafeMutableBufferPointer<UInt8>, into output: UnsafeMutableBufferPointer<UInt8>) -> Progress
    {
        var from = UnsafePointer(input.baseAddress)
        var unread = input.count
        var into = output.baseAddress
        var room = output.count
        let state: Inflater.State =
            switch BrotliDecoderDecompressStream(context, &unread, &from, &room, &into, nil) {
            case BROTLI_DECODER_RESULT_SUCCESS: .finished
            case BROTLI_DECODER_RESULT_ERROR: .damaged
            default: .reading
            }
        return (input.count - unread, output.count - room, state)
    }
}
