import ScrubJayFiles

/// Memory that is not zeroed first, so that a small file touches little of it.
final class Buffer {
    private let memory: UnsafeMutableRawBufferPointer

    init(capacity: Int) { memory = .allocate(byteCount: max(capacity, 1), alignment: 64) }

    deinit { memory.deallocate() }

    /// Valid for as long as the buffer lives.
    subscript(range: Range<Int>) -> UnsafeMutableRawBufferPointer {
        UnsafeMutableRawBufferPointer(rebasing: memory[range])
    }
}

/// Bytes that can be read in order, from any place and on any thread: a plain file, or a protected one.
package protocol ReadableContent: Sendable {
    var size: Int64 { get }
    /// Hands out exactly the bytes in `range`, which lies inside the source, in pieces.
    func read(_ range: Range<Int64>, sink: (UnsafeRawBufferPointer) throws -> Void) throws
}

package struct MemoryContent: ReadableContent {
    private let bytes: [UInt8]

    package init(_ bytes: [UInt8]) { self.bytes = bytes }

    package var size: Int64 { Int64(bytes.count) }

    package func read(_ range: Range<Int64>, sink: (UnsafeRawBufferPointer) throws -> Void) throws {
        try bytes[Int(range.lowerBound)..<Int(range.upperBound)].withUnsafeBytes(sink)
    }
}

package struct PlainContent: ReadableContent {
    package let size: Int64
    private let file: File

    package init(_ file: File) throws {
        self.file = file
        size = try file.status().size
    }

    package func read(_ range: Range<Int64>, sink: (UnsafeRawBufferPointer) throws -> Void) throws {
        let buffer = Buffer(capacity: min(AgePayload.blockSize, range.count))
        defer { withExtendedLifetime(buffer) {} }
        for offset in stride(from: range.lowerBound, to: range.upperBound, by: AgePayload.blockSize) {
            let piece = buffer[
                0..<min(AgePayload.blockSize, Int(range.upperBound - offset))]
            guard try file.read(into: piece, at: offset) == piece.count else { throw ScrubJayError.changed(file.path) }
            try sink(UnsafeRawBufferPointer(piece))
        }
    }
}

extension ReadableContent {
    package func readAll(sink: (UnsafeRawBufferPointer) throws -> Void) throws { try read(0..<size, sink: sink) }

    package func bytes(_ range: Range<Int64>) throws -> [UInt8] {
        var bytes: [UInt8] = []
        bytes.reserveCapacity(range.count)
        try read(range) { bytes += $0 }
        return bytes
    }

    package func digest(meter: Meter? = nil) throws -> [UInt8] {
        let hash = try SHA256()
        try readAll { piece in
            try hash.update(piece)
            try meter?.advance(Int64(piece.count))
        }
        return try hash.finish()
    }

    /// Reads both in full. A large one is compared in several places at once, which keeps device and cores busy.
    package func hasSameBytes(as other: any ReadableContent, meter: Meter) throws -> Bool {
        guard size == other.size else { return false }
        let span: Int64 = 1 << 25
        let results = inParallel(Int((size + span - 1) / span)) { index in
            var offset = Int64(index) * span
            var isSame = true
            try read(offset..<min(offset + span, size)) { mine in
                var done = 0
                try other.read(offset..<offset + Int64(mine.count)) { theirs in
                    isSame =
                        isSame && theirs.isEqual(to: UnsafeRawBufferPointer(rebasing: mine[done..<done + theirs.count]))
                    done += theirs.count
                }
                offset += Int64(mine.count)
                try meter.advance(Int64(mine.count))
            }
            return isSame
        }
        return try results.allSatisfy { try $0.get() }
    }
}
