import ScrubJayFiles

/// Reads the tokens of a script for PostgreSQL, MySQL or SQLite.
struct SQLCursor {
    enum Token {
        case word(Range<Int>)
        /// In double quotes, backticks or brackets.
        case name(Range<Int>)
        case string(TableCell)
        case sign(UInt8)
    }

    let text: UnsafeBufferPointer<UInt8>
    /// Whether a backslash escapes in every string, and `#` begins a comment.
    let isMySQL: Bool
    var offset: Int = 0
    /// Whether the text has ended inside a string or a comment.
    private(set) var isCut: Bool = false

    init(_ text: UnsafeBufferPointer<UInt8>, isMySQL: Bool) {
        self.text = text
        self.isMySQL = isMySQL
    }

    /// Whether the last statement has had no semicolon.
    private(set) var isOpen: Bool = false

    /// Nil at the end of the text.
    mutating func next() -> Token? {
        skipSpace()
        guard offset < text.count else { return nil }
        let start = offset
        let byte = text[start]
        if Self.isInWord(byte) {
            while offset < text.count, Self.isInWord(text[offset]) || text[offset] == UInt8(ascii: "$") { offset += 1 }
            return .word(start..<offset)
        }
        if byte.isAny(of: "'\"`") { return quoted(by: byte) }
        if byte == UInt8(ascii: "$"), !isMySQL, let string = dollarQuoted() { return isCut ? nil : string }
        offset += 1
        return .sign(byte)
    }

    /// Up to a semicolon, which is left out. Nil if the text ends first.
    mutating func statement(isLast: Bool, until isEnough: ([Token]) -> Bool) -> [Token]? {
        var tokens: [Token] = []
        while let token = next() {
            if case .sign(UInt8(ascii: ";")) = token { return tokens }
            if tokens.count < 1 << 16 { tokens.append(token) }
            // A word at the very end may go on in the next piece.
            if offset < text.count, isEnough(tokens) { return tokens }
        }
        isOpen = isLast && !tokens.isEmpty
        return isLast && !isCut ? tokens : nil
    }

    mutating func skipSpace() {
        while offset < text.count {
            let byte = text[offset]
            if byte.isSpace {
                offset += 1
            } else if (byte == UInt8(ascii: "-") && sees("--")) || (isMySQL && byte == UInt8(ascii: "#")) {
                offset = text[offset...].firstIndex(where: \.isLineBreak) ?? text.count
            } else if byte == UInt8(ascii: "/"), sees("/*") {
                skip(to: Array("*/".utf8), from: offset + 2)
            } else {
                return
            }
        }
    }

    func sees(_ part: String) -> Bool { text[offset...].starts(with: part.utf8) }

    func isWord(_ token: Token?, _ word: String) -> Bool {
        guard case .word(let range) = token else { return false }
        return range.count == word.utf8.count && text[range].elementsEqual(word.utf8) { $0.lowercased == $1 }
    }

    func name(_ token: Token?) -> [UInt8]? {
        switch token {
        case .word(let range): Array(text[range])
        case .name(let range): TableCell(range: range, style: .quoted(text[range.upperBound])).value(in: text)
        case .string(let cell): cell.value(in: text)
        case .sign, nil: nil
        }
    }

    private static func isInWord(_ byte: UInt8) -> Bool {
        byte.isAlphanumeric || byte == UInt8(ascii: "_") || byte >= 0x80
    }

    private mutating func quoted(by quote: UInt8) -> Token? {
        let start = offset
        let isString = quote == UInt8(ascii: "'") || (isMySQL && quote == UInt8(ascii: "\""))
        let isMarked = start > 0 && text[start - 1].isAny(of: "Ee") && (start == 1 || !Self.isInWord(text[start - 2]))
        let hasEscapes = isString && (isMySQL || isMarked)
        guard let end = text.closingQuote(of: start, hasEscapes: hasEscapes) else {
            isCut = true
            offset = text.count
            return nil
        }
        offset = end + 1
        return isString
            ? .string(TableCell(range: start + 1..<end, style: hasEscapes ? .escaped(quote) : .quoted(quote)))
            : .name(start + 1..<end)
    }

    private mutating func dollarQuoted() -> Token? {
        let tag = text[(offset + 1)...].prefix(64).prefix(while: Self.isInWord)
        guard text[tag.endIndex...].first == UInt8(ascii: "$"), tag.first?.isDigit != true else { return nil }
        let mark = Array(text[offset...tag.endIndex])
        skip(to: mark, from: tag.endIndex + 1)
        return .string(TableCell(range: tag.endIndex + 1..<max(tag.endIndex + 1, offset - mark.count), style: .plain))
    }

    private mutating func skip(to mark: [UInt8], from start: Int) {
        let end = mark.withUnsafeBufferPointer { text.offset(of: $0, from: start) }
        isCut = end == nil
        offset = end.map { $0 + mark.count } ?? text.count
    }
}
