import ScrubJayFormats

/// Knows the formats of text that write a string's length before it. A mask there must be as long as what it replaces.
enum StoredLengths {
    private static let reach: Int = 1 << 16
    /// Those of a stream of git's, and of a web archive.
    private static let openings: [String] = [
        "blob\nmark :", "reset refs/", "commit refs/", "feature done\n", "WARC/1.",
    ]

    /// A text as it is, without its escapes, and without the doubled quotes of SQL and CSV.
    private static let readings: [@Sendable ([UInt8]) -> [UInt8]] = [
        { $0 }, { $0.withUnsafeBufferPointer(Escaping.backslash.undo)?.bytes ?? $0 },
        { $0.withUnsafeBufferPointer(Escaping.entity.undo)?.bytes ?? $0 }, { $0.replacing("''".utf8, with: "'".utf8) },
        { $0.replacing("\"\"".utf8, with: "\"".utf8) },
    ]

    /// For a file that begins so, such as Redis's log, bencode or a netstring.
    static func areThroughout(_ start: [UInt8]) -> Bool {
        let isRedisLog = start.first == UInt8(ascii: "*") && Array(start.prefix(16)).holds("\r\n$".utf8)
        let isBencode = start.first == UInt8(ascii: "d") && number(at: 1, in: start) != nil
        let isTime = start.count > 5 && start[2] == UInt8(ascii: ":") && start[5] == start[2]
        let isNetstring = number(at: 0, in: start).map { length, end in
            let rest = start.dropFirst(end + 1 + length)
            return rest.first?.isAny(of: ",}]") == true && !isTime
                && rest.dropFirst().first.map { $0.isDigit || $0.isLineBreak } != false
        }
        return isRedisLog || isBencode || isNetstring == true || openings.contains { start.starts(with: $0.utf8) }
    }

    /// Whether PHP has serialized a string in it. Its quotes may be escaped.
    static func areOfPHP(in text: [UInt8]) -> Bool {
        !strings(among: text.indices, in: text).isEmpty
    }

    /// How many bytes PHP has counted for this range. The serialized text may itself be escaped, as in a dump or in JSON.
    static func lengthToPHP(of range: Range<Int>, in text: [UInt8], holding secret: [UInt8]) -> Int {
        let written = Array(text[range])
        guard range.count != secret.count || written.contains(where: { $0.isAny(of: "\\'\"&") }) else {
            return range.count
        }
        for (length, quote) in strings(among: max(0, range.lowerBound - reach)..<range.lowerBound, in: text).suffix(8) {
            let string = Array(text[quote...].prefix(min(2 * length, reach) + range.upperBound - quote + 64))
            for undone in readings
            where undone(string).dropFirst(1 + length).starts(with: "\";".utf8)
                && undone(Array(text[quote..<range.upperBound])).count <= 1 + length
            {
                return undone(written).count
            }
        }
        // A dump doubles quotes too.
        let unescaped = written.withUnsafeBufferPointer(Escaping.backslash.undo)?.bytes ?? written
        let quotes = secret.count { $0.isAny(of: "'\"") }
        return unescaped.count - max(0, unescaped.count { $0.isAny(of: "'\"") } - quotes)
    }

    /// The length of each string of PHP's that begins in the range, and where its opening quote does.
    private static func strings(among range: Range<Int>, in text: [UInt8]) -> [(length: Int, quote: Int)] {
        Array(text[range]).offsets(of: Array("s:".utf8)).compactMap { offset in
            let start = range.lowerBound + offset
            guard text[..<start].last.map({ $0.isLetter || $0 == UInt8(ascii: "_") }) != true,
                let (length, end) = number(at: start + 2, in: text),
                end < range.upperBound, text.dropFirst(end + 1).first?.isAny(of: "\"\\&") == true
            else { return nil }
            return (length, end + 1)
        }
    }

    /// One with a colon after it, and where that stands.
    private static func number(at start: Int, in text: [UInt8]) -> (value: Int, end: Int)? {
        let digits = text.dropFirst(start).prefix(9).prefix(while: \.isDigit)
        guard text.dropFirst(digits.endIndex).first == UInt8(ascii: ":") else { return nil }
        return Int(Array(digits).lossyText).map { ($0, digits.endIndex) }
    }
}
