import ScrubJayFiles
import ScrubJayVault

/// One hash over every entry's path, kind, mode and content.
///
/// No hash of a single file is kept, as that could confirm a guess at it.
struct TreeDigest {
    private static let blockSize: Int64 = 1 << 16

    let root: Directory
    let omitted: [BytePath]
    let meter: Meter

    /// Without `skippingZeros`, it is the digest of a receipt of schema 1.
    func value(skippingZeros: Bool) throws -> String {
        let hash = try SHA256()
        try forEachEntry { entry in
            let (kind, content) = try describe(entry, skippingZeros: skippingZeros)
            let mode = String(entry.status.permissions, radix: 8)
            for field in [entry.path.bytes, Array("\(kind) \(mode)".utf8), content] { try hash.update(field: field) }
        }
        return try hash.finish().hex
    }

    private func describe(_ entry: Entry, skippingZeros: Bool) throws -> (kind: String, content: [UInt8]) {
        switch entry.status.kind {
        case .regular:
            let file = try entry.directory.openFile(entry.name)
            return ("file", try skippingZeros ? hashWithoutZeros(of: file) : PlainContent(file).digest(meter: meter))
        case .link: return ("link", try entry.directory.readLink(entry.name).bytes)
        case .directory: return ("directory", [])
        case .special: return ("special", [])
        }
    }

    /// It goes by the bytes and not by the holes, so a copy that has filled them in still matches.
    private func hashWithoutZeros(of file: File) throws -> [UInt8] {
        let hash = try SHA256()
        try hash.update(field: Array(String(file.status().size).utf8))
        var offset: Int64 = 0
        for range in try file.dataRanges() {
            offset = max(offset, range.lowerBound - range.lowerBound % Self.blockSize)
            while offset < range.upperBound {
                let block = try file.read(count: Int(Self.blockSize), at: offset)
                if block.contains(where: { $0 != 0 }) {
                    try hash.update(field: Array(String(offset).utf8))
                    try hash.update(field: block)
                }
                try meter.advance(Int64(block.count))
                offset = offset.addingClamped(Self.blockSize)
            }
        }
        return try hash.finish()
    }

    private func forEachEntry(_ body: (Entry) throws -> Void) throws {
        try Tree(root: root).walk { entry in
            guard !omitted.contains(entry.path) else { return false }
            if entry.isMountPoint { throw ScrubJayError.mountPoint(root.path.appending(entry.path)) }
            try body(entry)
            return true
        } failed: {
            throw $1
        }
    }
}
