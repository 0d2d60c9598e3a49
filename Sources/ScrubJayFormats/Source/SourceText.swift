import ScrubJayFiles

/// Source code, parted into its code and the insides of its literals and comments.
package struct SourceText {
    /// In order. What a literal interpolates is code, and parts it.
    package private(set) var prose: [Range<Int>] = []
    private let text: [UInt8]
    private let language: Language
    /// By its opening, the end of the line in which a quote was not closed.
    private var unclosed: [[UInt8]: Int] = [:]

    package init(_ text: [UInt8], in language: Language) {
        self.text = text
        self.language = language
        guard !language.quotes.isEmpty else {
            prose = [text.indices]
            return
        }
        var offset = 0
        while offset < text.count { offset = read(at: offset) }
    }

    /// All but the prose, with a zero for each piece of that. An edit of literals and comments leaves it the same.
    package var code: [UInt8] {
        let ends = [0] + prose.map(\.upperBound)
        return zip(ends, prose.map(\.lowerBound) + [text.count]).flatMap { text[$0..<$1] + [0] }
    }

    /// Returns where to go on.
    private mutating func read(at start: Int) -> Int {
        let byte = text[start]
        guard !byte.isSpace, !byte.isLowercase || byte == UInt8(ascii: "r") else { return start + 1 }
        for quote in language.quotes where quote.opening[0] == byte && text[start...].starts(with: quote.opening) {
            if let end = read(quote, at: start) { return end }
        }
        return byte == UInt8(ascii: "/") && language.hasPatterns ? endOfPattern(at: start) ?? start + 1 : start + 1
    }

    /// Nil if it is not closed, and so was no opening.
    private mutating func read(_ quote: Language.Quote, at start: Int) -> Int? {
        guard unclosed.isEmpty || start >= unclosed[quote.opening] ?? 0 else { return nil }
        let isComment = quote.closing == [0x0A]
        let isFormat =
            language.formats && !isComment && text[..<start].suffix(2).contains { $0.isAny(of: "fF") }
            && text[start - 1].isLetter
        let interpolation = isFormat ? [UInt8(ascii: "{")] : quote.interpolation
        var pieces: [Range<Int>] = []
        var from = start + quote.opening.count
        var offset = from
        while offset < text.count, offset - start <= quote.longest {
            if text[offset...].starts(with: quote.closing) || (isComment && text[offset].isLineBreak) {
                prose += pieces + [from..<offset]
                return offset + quote.closing.count
            }
            if text[offset].isLineBreak, !quote.spansLines {
                unclosed[quote.opening] = offset
                return nil
            }
            if quote.hasEscapes, text[offset] == UInt8(ascii: "\\") {
                offset += text[(offset + 1)...].starts(with: "\r\n".utf8) ? 3 : 2
            } else if isFormat, text[offset...].starts(with: "{{".utf8) {
                offset += 2
            } else if !interpolation.isEmpty, text[offset...].starts(with: interpolation) {
                pieces.append(from..<offset)
                offset = endOfBraces(after: offset + interpolation.count)
                from = offset
            } else {
                offset += 1
            }
        }
        guard quote.longest == .max else { return nil }
        // What is still open at the end is taken for code, unless it is a last line's comment.
        if isComment { prose.append(from..<text.count) }
        return text.count
    }

    private func endOfBraces(after start: Int) -> Int {
        var depth = 1
        for offset in start..<text.count where text[offset].isAny(of: "{}") {
            depth += text[offset] == UInt8(ascii: "{") ? 1 : -1
            if depth == 0 { return offset + 1 }
        }
        return text.count
    }

    /// A slash divides if a value stands before it. The quotes in a regular expression open nothing.
    private func endOfPattern(at start: Int) -> Int? {
        let before = text[..<start].suffix(64).reversed().drop(while: \.isSpace)
        guard before.first?.isAny(of: "(,=:[!&|?{};~>") != false || before.starts(with: "return".utf8.reversed()) else {
            return nil
        }
        var isInClass = false
        var offset = start + 1
        while offset < min(text.count, start + 2048), !text[offset].isLineBreak {
            if text[offset] == UInt8(ascii: "/"), !isInClass { return offset + 1 }
            if text[offset].isAny(of: "[]") { isInClass = text[offset] == UInt8(ascii: "[") }
            offset += text[offset] == UInt8(ascii: "\\") ? 2 : 1
        }
        return nil
    }
}
