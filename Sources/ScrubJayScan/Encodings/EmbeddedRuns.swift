import ScrubJayFiles
import ScrubJayFormats

/// Finds the stretches of binary data that hold text in UTF-16, a property list or a database.
enum EmbeddedRuns {
    private static let shortestUTF16: Int = 8

    /// Runs of Latin-1 characters in UTF-16 of either byte order, from the first character's low byte to the last's.
    /// Each of `starts` begins bytes that alternate with zeros.
    static func utf16(in text: Text, at starts: [Int]) -> [Range<Int>] {
        var runs: [Range<Int>] = []
        func isCharacter(_ index: Int) -> Bool { text[index] & 0x7F >= 0x20 || text[index].isSpace }
        for var end in starts {
            while end + 1 < text.count, text[end + 1] == 0, text[end] >= 9 {
                let start = end
                while end + 1 < text.count, text[end + 1] == 0, isCharacter(end) { end += 2 }
                if end - start >= 2 * (shortestUTF16 - 1) {
                    runs.append(start..<end - 1)
                    // A byte after the last zero is the last character if the order is big-endian, and junk if not.
                    if end < text.count, text[end] > 0x20, text[end] < 0x7F { runs.append(start..<end + 1) }
                }
                if end == start { end += 2 }
            }
        }
        return runs
    }

    /// The pages of the SQLite database that begins at `start`, if they are all there. SQLite's own code has its mark too.
    static func database(at start: Int, in text: Text) -> Range<Int>? {
        let header = Array(text[start...].prefix(32))
        guard header.dropFirst(21).starts(with: [64, 32, 32]), let pageSize = header.bigEndian(at: 16, size: 2),
            let pages = header.bigEndian(at: 28, size: 4), case let size = Int(pageSize * pages), size >= 512,
            start + size <= text.count
        else { return nil }
        return start..<start + size
    }

    /// The binary property list that begins at `start`: up to the first trailer whose numbers add up.
    static func binaryPlist(at start: Int, in text: Text) -> Range<Int>? {
        var index = start + 10
        while let trailer = text.offset(of: "\0\0\0\0\0\0", from: index), trailer + 32 <= text.count {
            index = trailer + 1
            guard (1...4).contains(text[trailer + 6]), (1...4).contains(text[trailer + 7]) else { continue }
            let fields = Array(text[trailer..<trailer + 32])
            if let count = fields.bigEndian(at: 8, size: 8),
                let table = fields.bigEndian(at: 24, size: 8),
                count > 0, table &+ count &* UInt64(fields[6]) == trailer - start
            {
                return start..<trailer + 32
            }
        }
        return nil
    }
}
