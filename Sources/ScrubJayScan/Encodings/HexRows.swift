import ScrubJayFormats

/// Where the bytes stand in each line of a hex dump. Programs put all kinds of offsets before them, and their text after them.
struct HexRows {
    private static let longestLine: Int = 256

    private let columns: Range<Int>

    /// Nil unless the line has at least eight bytes, in groups of one size.
    init?(likeLine line: Slice<Text>) {
        let words = line.prefix(Self.longestLine).split { $0.isAny(of: " \t|-") }
        var run: [Slice<Text>] = []
        var size: Int { run.reduce(0) { $0 + $1.count } / 2 }
        for word in words {
            let isGroup = [2, 4, 8, 16].contains(word.count) && word.allSatisfy { $0.hexValue != nil }
            // Some leave a wider gap in the middle.
            let goesOn = run.last.map {
                $0.count == word.count && word.startIndex - $0.endIndex <= (size == 8 && word.count == 2 ? 2 : 1)
            }
            if isGroup, goesOn == true {
                run.append(word)
            } else if size >= 8 {
                break
            } else {
                run = isGroup ? [word] : []
            }
        }
        // The text beside them may begin like a group.
        if (17...19).contains(size), run[0].count == 2 { run.removeLast(size - 16) }
        guard size >= 8, let first = run.first, let last = run.last else { return nil }
        columns = first.startIndex - line.startIndex..<last.endIndex - line.startIndex
    }

    /// Nil for a line that is no such row. The last one may be short.
    func bytes(in line: Slice<Text>) -> [UInt8]? {
        let own = line.dropFirst(columns.lowerBound).prefix(columns.count)
        guard own.first?.hexValue != nil, line[..<own.startIndex].last?.isAlphanumeric != true,
            own.allSatisfy({ $0.hexValue != nil || $0.isAny(of: " -") })
        else { return nil }
        return Radix.hexadecimal.decode(own.filter { $0.hexValue != nil })
    }

    /// As the dump of a whole file does.
    static func beginsWithOffset(_ dump: Text) -> Bool { dump.starts(with: "000000".utf8) }

    /// The dump whose first line is that of this offset, or the one before it.
    static func run(near offset: Int, in text: Text) -> Range<Int>? {
        func line(at offset: Int) -> Slice<Text> {
            let before = text[..<offset].suffix(longestLine).reversed().prefix { $0 != 0x0A }.count
            return text[(offset - before)...].prefix(longestLine).prefix { !$0.isLineBreak }
        }
        let own = line(at: offset)
        for first in (own.startIndex > 0 ? [line(at: own.startIndex - 1)] : []) + [own] {
            guard let rows = HexRows(likeLine: first), first.count > rows.columns.upperBound + 8 else { continue }
            return DenseRuns.lines(from: first.startIndex, in: text) { rows.bytes(in: $0) != nil }
        }
        return nil
    }
}
