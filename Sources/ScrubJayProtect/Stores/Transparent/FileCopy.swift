import ScrubJayFiles
import ScrubJayVault

/// One regular file and its copy, with the same holes.
struct FileCopy {
    let copy: File
    private let original: File
    private let stamp: FileStamp
    private let metadata: FileMetadata

    /// Throws `busy` if another program has the file open, as far as a lease can tell.
    init(of entry: Entry, to copy: File) throws {
        let original = try entry.directory.openFile(entry.name)
        if try original.takeLease() { try original.dropLease() }
        try self.init(of: original, stamp: entry.status.stamp, to: copy)
    }

    /// For a file that has been claimed.
    init(of original: File, to copy: File) throws {
        try self.init(of: original, stamp: original.status().stamp, to: copy)
    }

    private init(of original: File, stamp: FileStamp, to copy: File) throws {
        self.copy = copy
        self.original = original
        self.stamp = stamp
        metadata = try FileMetadata(of: original)
    }

    /// Gives the copy the original's own blocks. Returns false where the file system cannot.
    func share() throws -> Bool {
        guard !(try original.status().isEncrypted) else { return false }
        // btrfs shares blocks only between files that it stores in the same way.
        if let flags = metadata.flags, !flags.isDisjoint(with: .layout) {
            try ignoring(.unsupported) { try copy.adopt(flags, among: .layout) }
        }
        guard try copy.shareExtents(of: original) else { return false }
        try applyMetadata()
        return true
    }

    func write(meter: Meter) throws {
        let content = try PlainContent(original)
        for range in try original.dataRanges() {
            var offset = range.lowerBound
            try content.read(range) { piece in
                try copy.write(piece, at: offset)
                offset += Int64(piece.count)
                try meter.advance(Int64(piece.count))
            }
        }
        if try copy.status().size != content.size { try copy.truncate(to: content.size) }
        try applyMetadata()
    }

    func applyMetadata() throws { try copy.apply(metadata) }

    /// Blocks that are shared would only be compared with themselves.
    func verify(isShared: Bool, meter: Meter) throws {
        let isWhole = try isShared ? copy.status().size == stamp.size : isWhole(meter: meter)
        guard try stamp.hasContent(of: original.status()) else { throw ScrubJayError.changed(original.path) }
        guard isWhole else { throw ScrubJayError.readBack(copy.path) }
    }

    /// Compares wherever either has data.
    func isWhole(meter: Meter) throws -> Bool {
        let content = try PlainContent(original)
        guard try copy.status().size == content.size else { return false }
        var isSame = true
        for range in try Set(original.dataRanges() + copy.dataRanges()) {
            var offset = range.lowerBound
            try content.read(range) { piece in
                if try !copy.read(count: piece.count, at: offset).withUnsafeBytes(piece.isEqual) { isSame = false }
                offset += Int64(piece.count)
                try meter.advance(Int64(piece.count))
            }
        }
        return isSame
    }
}
