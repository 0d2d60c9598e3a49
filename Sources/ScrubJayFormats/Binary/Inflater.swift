internal import CScrubJayZlib
import ScrubJayFiles

/// Decompresses gzip or zlib data piece by piece.
package final class Inflater {
    package enum State: Sendable {
        case reading, finished, damaged
    }

    package private(set) var state: State = .reading

    private let source: ByteSource
    private let stream: UnsafeMutablePointer<z_stream> = .allocate(capacity: 1)
    private let pieceSize: Int
    private var input: [UInt8] = []
    private var used: Int = 0
    /// The offset of the first byte that has not been decompressed.
    package private(set) var offset: Int64

    package static func isGzip(_ head: [UInt8]) -> Bool { head.starts(with: [0x1F, 0x8B, 0x08]) }

    /// Two bytes say little, so other data passes this test now and then.
    package static func mayBeZlib(_ head: [UInt8]) -> Bool {
        head.count > 8 && head[0] & 0x8F == 8 && head[1] & 0x20 == 0 && (Int(head[0]) << 8 | Int(head[1])) % 31 == 0
    }

    /// Whether the first fields of a block of deflate are in their ranges (RFC 1951). That is far quicker than a try.
    package static func mayBeginBlock(_ data: Slice<UnsafeBufferPointer<UInt8>>) -> Bool {
        guard data.count >= 8 else { return false }
        let word = data.prefix(8).reversed().reduce(UInt64(0)) { $0 << 8 | UInt64($1) }
        switch word >> 1 & 3 {
        case 0: return word & 0xF8 == 0 && (word >> 8 ^ word >> 24) & 0xFFFF == 0xFFFF
        // The first symbol can only be a literal.
        case 1: return word >> 3 & 15 != 0 && word >> 3 & 31 != 8
        case 2: return word >> 3 & 31 <= 29 && word >> 8 & 31 <= 29
        default: return false
        }
    }

    /// It reads one stream. One that `isBare` has no header and no checksum.
    package init(_ source: ByteSource, at offset: Int64 = 0, isBare: Bool = false, pieceSize: Int = 1 << 16) throws {
        self.pieceSize = pieceSize
        self.source = source
        self.offset = offset
        stream.initialize(to: z_stream())
        // 32 more than the window's bits makes zlib accept either header.
        let bits = isBare ? -MAX_WBITS : MAX_WBITS + 32
        guard inflateInit2_(stream, bits, ZLIB_VERSION, Int32(MemoryLayout<z_stream>.size)) == Z_OK else {
            throw ScrubJayError(.io, "cannot start zlib", hint: "free some memory, then repeat the command")
        }
    }

    deinit {
        inflateEnd(stream)
        stream.deallocate()
    }

    /// The next piece, which may be empty.
    package func next() throws -> [UInt8] {
        if used == input.count {
            input = try source.read(pieceSize / 2, at: offset)
            used = 0
        }
        var status = Z_OK
        let capacity = pieceSize
        let piece = [UInt8](unsafeUninitializedCapacity: capacity) { output, filled in
            input.withUnsafeMutableBufferPointer { input in
                stream.pointee.next_in = input.baseAddress?.advanced(by: used)
                stream.pointee.avail_in = UInt32(input.count - used)
                stream.pointee.next_out = output.baseAddress
                stream.pointee.avail_out = UInt32(capacity)
                status = inflate(stream, Z_NO_FLUSH)
            }
            filled = capacity - Int(stream.pointee.avail_out)
        }
        let taken = input.count - used - Int(stream.pointee.avail_in)
        used += taken
        offset += Int64(taken)
        if status == Z_STREAM_END {
            state = .finished
        } else if status != Z_OK {
            state = .damaged
        }
        return piece
    }
}
