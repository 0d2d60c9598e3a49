import CScrubJayShim
import Glibc

/// Where a run of a file's bytes lies on its device.
package struct Extent: Sendable {
    package let range: Range<UInt64>
    /// The device offset minus the file offset; nil while the file system has not placed the data.
    package let displacement: UInt64?
    package let isShared: Bool
    package let isInline: Bool
    /// Allocated, but read as zeros.
    package let isUnwritten: Bool
}

extension File {
    /// The ranges that hold data, without the holes of a sparse file.
    package func dataRanges() throws -> [Range<Int64>] {
        let size = try status().size
        var ranges: [Range<Int64>] = []
        var offset: Int64 = 0
        while offset < size {
            let start: Int64? = try ignoring(ENXIO) {
                try systemCall("find the data of \(path)") { scrubjay_seek_data(descriptor, offset) }
            }
            guard let start else { break }
            offset = try systemCall("find the data of \(path)") { scrubjay_seek_hole(descriptor, start) }
            guard offset > start else { throw ScrubJayError.changed(path) }
            ranges.append(start..<offset)
        }
        return ranges
    }

    /// Makes this empty file a copy that has the same blocks. Returns false where that cannot be done.
    package func shareExtents(of original: File) throws -> Bool {
        try ignoring(.unsupported, .crossing, .invalid) {
            try systemCall("copy \(original.path)") { scrubjay_share_extents(descriptor, original.descriptor) }
        } != nil
    }

    /// Gives up the blocks of a range, which then reads as zeros.
    package func punchHole(_ range: Range<UInt64>) throws {
        try systemCall("free a part of \(path)") {
            scrubjay_punch_hole(descriptor, Int64(clamping: range.lowerBound), Int64(clamping: range.count))
        }
    }

    /// The file's extents in order, or nil where the file system does not tell. `flush` writes dirty pages first.
    package func extents(flush: Bool) throws -> [Extent]? {
        var extents: [Extent] = []
        var mappings = Array(repeating: scrubjay_mapping(), count: 32)
        while true {
            let start: UInt64 = extents.last?.range.upperBound ?? 0
            let count: Int32? = try ignoring(EOPNOTSUPP, ENOTTY, ENOSYS) {
                try systemCall("map the extents of \(path)") {
                    scrubjay_fiemap(descriptor, start, flush, &mappings, 32)
                }
            }
            guard let count else { return nil }
            extents += mappings.prefix(Int(count)).map {
                Extent(
                    range: $0.logical..<$0.logical + $0.length,
                    displacement: $0.unplaced || $0.in_inode ? nil : $0.physical &- $0.logical, isShared: $0.shared,
                    isInline: $0.in_inode, isUnwritten: $0.unwritten)
            }
            if count == 0 || mappings[Int(count) - 1].last { return extents }
        }
    }
}
