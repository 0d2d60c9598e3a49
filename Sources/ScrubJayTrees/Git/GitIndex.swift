import ScrubJayFiles
import ScrubJayFormats

/// The list of the files that a work tree has under git's control.
package enum GitIndex {
    /// As far as it can be read.
    package static func paths(in index: [UInt8]) -> [BytePath] {
        // Nothing in it says how long an id is.
        [20, 32].map { paths(in: index, idSize: $0) }.max { $0.count < $1.count } ?? []
    }

    /// An entry is 40 bytes of status, an id, flags with the length of its path, and the path. From version 4 on, a path says how
    /// much of the one before it is dropped, and entries are not padded.
    private static func paths(in index: [UInt8], idSize: Int) -> [BytePath] {
        let isPacked = index.bigEndian(at: 4, size: 4) == 4
        var paths: [BytePath] = []
        var start = 12
        while paths.count < index.bigEndian(at: 8, size: 4) ?? 0,
            let flags = index.bigEndian(at: start + 40 + idSize, size: 2)
        {
            var rest = index.dropFirst(start + 42 + idSize + (flags & 0x4000 == 0 ? 0 : 2))
            var dropped = isPacked ? -1 : Int.max
            while isPacked, dropped < 1 << 20, let byte = rest.popFirst() {
                dropped = (dropped + 1) << 7 | Int(byte & 0x7F)
                if byte < 0x80 { break }
            }
            let own = rest.prefix { $0 != 0 }
            let path = Array((paths.last?.bytes ?? []).dropLast(max(0, dropped)) + own)
            guard path.count == flags & 0xFFF else { break }
            paths.append(BytePath(bytes: path))
            start = isPacked ? own.endIndex + 1 : start + (own.endIndex - start + 8) / 8 * 8
        }
        return paths
    }
}
