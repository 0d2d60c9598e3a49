import ScrubJayFiles

/// Bytes to be read at any offset: a file, or something that was found inside one.
package enum ByteSource: Sendable {
    case file(File, size: Int64)
    case memory([UInt8])
    /// `read` takes a count and an offset.
    case computed(size: Int64, read: @Sendable (Int, Int64) throws -> [UInt8])

    package init(_ file: File) throws { self = .file(file, size: try file.status().size) }

    package var size: Int64 {
        switch self {
        case .file(_, let size), .computed(let size, _): size
        case .memory(let bytes): Int64(bytes.count)
        }
    }

    /// Fewer than `count` bytes only at the end.
    package func read(_ count: Int, at offset: Int64) throws -> [UInt8] {
        let count = Int(min(Int64(count), size - offset))
        guard count > 0 else { return [] }
        switch self {
        case .file(let file, _): return try file.read(count: count, at: offset)
        case .computed(_, let read): return try read(count, offset)
        case .memory(let bytes): return count == bytes.count ? bytes : Array(bytes[Int(offset)..<Int(offset) + count])
        }
    }

    /// The ranges that are not holes.
    package func dataRanges() throws -> [Range<Int64>] {
        guard case .file(let file, _) = self else { return [0..<size] }
        return try file.dataRanges()
    }
}
