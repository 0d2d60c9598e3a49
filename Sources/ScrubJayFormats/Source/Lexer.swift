import ScrubJayFiles

/// Reads the literals and comments of source code, by its language's table.
package struct Lexer {
    package struct Quoted {
        /// Its inside. What it interpolates is code, and parts it.
        package var pieces: [Range<Int>] = []
        package var end: Int
        package var isComment: Bool
    }

    private let text: UnsafeBufferPointer<UInt8>
    private let language: Language
    /// By its opening, the end of the line in which a quote was not closed.
    private var unclosed: [[UInt8]: Int] = [:]

    package init(_ text: UnsafeBufferPointer<UInt8>, in language: Language) {
        self.text = text
        self.language = language
    }

    /// The literal or comment that opens here.
    package mutating func quoted(at start: Int) -> Quoted? {
        guard start < text.count, language.mayOpen(text[start]) else { return nil }
        for quote in language.quotes where quote.opening[0] == text[start] && text[start...].starts(with: quote.opening)
        {
            if let quoted = read(quote, at: start) { return quoted }
        }
        return nil
    }

    /// A slash divides if a value stands before it. The quotes in a regular expression open nothing.
    func endOfPattern(at start: Int) -> Int? {
        guard text[start] == UInt8(ascii: "/"), language.hasPatterns else { return nil }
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

    /// Nil if it is not closed, and so was no opening.
    private mutating func read(_ quote: Language.Quote, at start: Int) -> Quoted? {
        guard unclosed.isEmpty || start >= unclosed[quote.opening] ?? 0 else { return nil }
        let endsWithLine = quote.closing == [0x0A]
        let isFormat =
            language.formats && !quote.isComment && text[..<start].suffix(2).contains { $0.isAny(of: "fF") }
            && text[start - 1].isLetter
        let interpolation = isFormat ? [UInt8(ascii: "{")] : quote.interpolation
        let (closer, opener) = (quote.closing[0], interpolation.first ?? 0x0A)
        var quoted = Quoted(end: text.count, isComment: quote.isComment)
        var from = start + quote.opening.count
        var offset = from
        while offset < text.count, offset - start <= quote.longest {
            let byte = text[offset]
            if byte != closer, byte != opener, byte != UInt8(ascii: "\\"), !byte.isLineBreak {
                offset += 1
            } else if text[offset...].starts(with: quote.closing) || (endsWithLine && byte.isLineBreak) {
                quoted.pieces.append(from..<offset)
                quoted.end = offset + quote.closing.count
                return quoted
            } else if byte.isLineBreak, !quote.spansLines {
                unclosed[quote.opening] = offset
                return nil
            } else if quote.hasEscapes, byte == UInt8(ascii: "\\") {
                offset += text[(offset + 1)...].starts(with: "\r\n".utf8) ? 3 : 2
            } else if isFormat, text[offset...].starts(with: "{{".utf8) {
                offset += 2
            } else if !interpolation.isEmpty, text[offset...].starts(with: interpolation) {
                quoted.pieces.append(from..<offset)
                offset = endOfBraces(after: offset + interpolation.count)
                from = offset
            } else {
                offset += 1
            }
        }
        guard quote.longest == .max else { return nil }
        // What is still open at the end is taken for code, unless it is a last line's comment.
        quoted.pieces = endsWithLine ? [from..<text.count] : []
        return quoted
    }

    private func endOfBraces(after start: Int) -> Int {
        var depth = 1
        for offset in start..<text.count where text[offset].isAny(of: "{}") {
            depth += text[offset] == UInt8(ascii: "{") ? 1 : -1
            if depth == 0 { return offset + 1 }
        }
        return text.count
    }
}
