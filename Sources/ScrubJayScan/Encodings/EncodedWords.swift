import ScrubJayFiles
import ScrubJayFormats

/// The words of RFC 2047, such as `=?utf-8?q?caf=C3=A9?=`, into which a mail's header is cut wherever a line is full.
enum EncodedWords {
    private struct Word {
        let charset: Range<Int>
        let isBase64: Bool
        let digits: Range<Int>

        var end: Int { digits.upperBound + 2 }
    }

    /// Each word then fits into a line, also with a long name of a character set.
    private static let bytesPerWord: Int = 39
    private static let longestWord: Int = 1000

    /// Where several words follow one another.
    static func runs(in text: Text) -> [Range<Int>] {
        var runs: [Range<Int>] = []
        var index = 0
        while let end = text.offset(of: "?=", from: index) {
            let marks = (max(index, end - longestWord)..<end).reversed().lazy.filter { text[$0] == UInt8(ascii: "?") }
            // Only a word in Q can have `?=` near its start too.
            let start = Array(marks.prefix(3)).map { $0 - 1 }.first { $0 >= index && word(at: $0, in: text) != nil }
            let all = start.map { words(from: $0, in: text) } ?? []
            index = max(end + 1, all.last?.end ?? 0)
            if let start, all.count > 1 { runs.append(start..<index) }
        }
        return runs
    }

    static func decode(_ text: Text) -> [UInt8] { words(from: 0, in: text).flatMap { decode($0, in: text) } }

    /// Appends the words that begin at `start`, if any do, and returns their end.
    static func decode(_ text: Text, from start: Int, into bytes: inout [UInt8]) -> Int? {
        let all = words(from: start, in: text)
        bytes += all.flatMap { decode($0, in: text) }
        return all.last?.end
    }

    private static func decode(_ word: Word, in text: Text) -> [UInt8] {
        guard !word.isBase64 else { return Base64.decode(Array(text[word.digits])) ?? [] }
        let spaced = text[word.digits].map { $0 == UInt8(ascii: "_") ? 0x20 : $0 }
        return spaced.withUnsafeBufferPointer(Escaping.quotedPrintable.undo)?.bytes ?? spaced
    }

    /// In the character set of `old`, and with what stands between its first two words.
    static func encode(_ bytes: [UInt8], like old: [UInt8]) -> [UInt8]? {
        let known = old.withUnsafeBufferPointer { words(from: 0, in: $0) }
        guard known.count > 1 else { return nil }
        var parts: [[UInt8]] = []
        var rest = bytes[...]
        while !rest.isEmpty {
            // No word ends within a character.
            let count = bytesPerWord + rest.dropFirst(bytesPerWord).prefix(3).prefix { $0 & 0xC0 == 0x80 }.count
            parts.append(
                "=?".utf8 + Array(old[known[0].charset]) + "?b?".utf8 + Base64.encode(Array(rest.prefix(count)))
                    + "?=".utf8)
            rest = rest.dropFirst(count)
        }
        return Array(parts.joined(separator: old[known[0].end..<known[1].charset.lowerBound - 2]))
    }

    private static func words(from start: Int, in text: Text) -> [Word] {
        var all: [Word] = []
        var offset = start
        while let word = word(at: offset, in: text) {
            all.append(word)
            offset = text[word.end...].prefix(while: \.isSpace).endIndex
        }
        return all
    }

    private static func word(at start: Int, in text: Text) -> Word? {
        let fields = text[start...].prefix(longestWord).split(
            separator: UInt8(ascii: "?"), maxSplits: 4, omittingEmptySubsequences: false)
        guard fields.count == 5, fields[0].elementsEqual("=".utf8), fields[4].first == UInt8(ascii: "="),
            fields[2].count == 1, let letter = fields[2].first?.lowercased, letter.isAny(of: "bq")
        else { return nil }
        return Word(charset: fields[1].indices, isBase64: letter == UInt8(ascii: "b"), digits: fields[3].indices)
    }
}
