internal import CScrubJayZlib
import ScrubJayFiles

/// Makes one bare deflate stream on all cores, at zlib's usual level. The bytes do not depend on the number of cores.
///
/// Each block is compressed by itself, knowing the window before it, and ends on a byte, so that the results join up.
package final class Deflater {
    private static let blockSize: Int = 1 << 18
    private static let window: Int = 1 << 15
    /// The most blocks that are held at once, plain or compressed.
    private static let backlog: Int = 64

    private static let failure: ScrubJayError = ScrubJayError(
        .io, "zlib cannot compress", hint: "free some memory, then repeat the command")

    private let pipeline: Pipeline<[UInt8]>
    private var block: [UInt8] = []
    private var history: [UInt8] = []
    private var count: Int = 0

    package init(to sink: @escaping ([UInt8]) throws -> Void) {
        pipeline = Pipeline(capacity: Self.backlog / 4) { try sink($0.get()) }
    }

    package func write(_ bytes: [UInt8]) throws {
        var rest = bytes[...]
        while block.count + rest.count > Self.blockSize {
            let room = Self.blockSize - block.count
            block += rest.prefix(room)
            rest = rest.dropFirst(room)
            try send(flush: Z_SYNC_FLUSH)
        }
        block += rest
    }

    package func finish() throws {
        try send(flush: Z_FINISH)
        try pipeline.finish()
    }

    /// A whole stream of zlib's, made quickly.
    package static func zlib(_ bytes: [UInt8]) throws -> [UInt8] {
        var size = compressBound(UInt(bytes.count))
        return try [UInt8](unsafeUninitializedCapacity: Int(size)) { output, filled in
            // For a few bytes, setting up a compressor costs more than it saves.
            guard compress2(output.baseAddress, &size, bytes, UInt(bytes.count), bytes.count < 256 ? 0 : 1) == Z_OK
            else { throw failure }
            filled = Int(size)
        }
    }

    private func send(flush: Int32) throws {
        try pipeline.add { [block, history] in try Self.deflated(block, after: history, flush: flush) }
        history = block.suffix(Self.window)
        block = []
        count += 1
        if count.isMultiple(of: Self.backlog) { try pipeline.finish() }
    }

    private static func deflated(_ block: [UInt8], after history: [UInt8], flush: Int32) throws -> [UInt8] {
        // zlib remembers the stream's address.
        let stream = UnsafeMutablePointer<z_stream>.allocate(capacity: 1)
        stream.initialize(to: z_stream())
        defer {
            deflateEnd(stream)
            stream.deallocate()
        }
        let size = Int32(MemoryLayout<z_stream>.size)
        guard
            deflateInit2_(stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, -15, 8, Z_DEFAULT_STRATEGY, ZLIB_VERSION, size)
                == Z_OK,
            history.isEmpty || deflateSetDictionary(stream, history, UInt32(history.count)) == Z_OK
        else { throw failure }
        // The bound leaves out the empty block with which a flush ends.
        let bound = Int(deflateBound(stream, UInt(block.count))) + 16
        return try block.withUnsafeBufferPointer { input in
            try [UInt8](unsafeUninitializedCapacity: bound) { output, filled in
                stream.pointee.next_in = UnsafeMutablePointer(mutating: input.baseAddress)
                stream.pointee.avail_in = UInt32(input.count)
                stream.pointee.next_out = output.baseAddress
                stream.pointee.avail_out = UInt32(bound)
                guard deflate(stream, flush) >= Z_OK, stream.pointee.avail_out > 0 else { throw failure }
                filled = bound - Int(stream.pointee.avail_out)
            }
        }
    }
}
