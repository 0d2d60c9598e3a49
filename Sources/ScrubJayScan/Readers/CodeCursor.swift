import ScrubJayFormats

/// Reads on from a place in source code, far enough to see the rest of one statement.
struct CodeCursor {
    /// One or more literals that the language joins.
    struct Literal {
        /// From the first one's inside to the last one's.
        var range: Range<Int>
        var joined: [UInt8]?
        /// Whether code goes into it, or is added to it.
        var isPartial: Bool
        /// If it is by itself an argument of the call at which the cursor has stood, which one, counted from 0.
        var argument: Int?

        /// An argument that has a name goes by that, unless it is a default.
        func isNamed(in text: Text) -> Bool {
            let before = text[..<range.lowerBound].suffix(24).reversed().drop { $0.isAny(of: "\"'` ") }
            let name = Array(before.drop { $0.isAny(of: "=:> ") }.prefix(while: \.isAlphanumeric).reversed())
            return before.first?.isAny(of: "=:>") == true && before.dropFirst().first != UInt8(ascii: "?")
                && !["default", "value", "fallback", "key", "string", "encoded"].contains { name.ends(inAnyCase: $0) }
        }
    }

    private static let reach: Int = 4096

    let text: Text
    var offset: Int
    private var lexer: Lexer
    private let isInAnyText: Bool

    init(_ text: Text, at offset: Int, in language: Language?) {
        self.text = Text(rebasing: text[..<min(text.count, offset + Self.reach)])
        self.offset = offset
        isInAnyText = language == nil
        lexer = Lexer(self.text, in: language ?? .common)
    }

    /// 0 at the end.
    var byte: UInt8 { offset < text.count ? text[offset] : 0 }

    mutating func skipBlanks() { while byte.isBlank { offset += 1 } }

    /// Also line breaks, and the backslashes that continue a line.
    mutating func skipSpace() {
        while byte.isSpace || (byte == UInt8(ascii: "\\") && text[(offset + 1)...].first?.isLineBreak == true) {
            offset += 1
        }
    }

    private mutating func skipSpaceAndComments() {
        skipSpace()
        while offset < text.count, let comment = lexer.quoted(at: offset), comment.isComment {
            offset = comment.end
            skipSpace()
        }
    }

    mutating func take(_ part: StaticString) -> Bool {
        guard text[offset...].starts(with: Text(start: part.utf8Start, count: part.utf8CodeUnitCount)) else {
            return false
        }
        offset += part.utf8CodeUnitCount
        return true
    }

    mutating func literal() -> Literal? {
        guard var literal = piece() else { return nil }
        while true {
            var ahead = self
            ahead.skipSpaceAndComments()
            let hasOperator =
                ahead.take("..") || ahead.take("<>") || ahead.take("++") || ahead.take("+") || ahead.take("& ")
                || ahead.take(".")
            let isMethod = hasOperator && text[ahead.offset - 1] == UInt8(ascii: ".") && ahead.byte.isLetter
            ahead.skipSpaceAndComments()
            // In the next line, a literal with a colon after it is the next key.
            // In a text of no known language, a quote straight after a literal closes what that stands in.
            let isEnclosed =
                isInAnyText && ahead.offset == offset
                && ((ahead.byte == UInt8(ascii: "\"") && text[offset...].dropFirst().first?.isAny(of: ",]}") == true)
                    || (ahead.byte != text[offset - 1]
                        && text.mayHaveOpened(ahead.byte, before: literal.range.lowerBound)))
            guard !isEnclosed, let next = ahead.piece(), ahead.byte != UInt8(ascii: ":") else {
                literal.isPartial = literal.isPartial || (hasOperator && !isMethod) || ahead.byte == UInt8(ascii: "%")
                return literal
            }
            literal.joined = (literal.joined ?? Array(text[literal.range])) + text[next.range]
            literal.range = literal.range.lowerBound..<next.range.upperBound
            literal.isPartial = literal.isPartial || next.isPartial
            self = ahead
        }
    }

    /// The literals up to the end of the expression: a line's end, a comma or a closing bracket outside its own brackets.
    mutating func literalsOfExpression() -> [Literal] {
        var literals: [Literal] = []
        var (depth, commas): (Int, Int) = (0, 0)
        let limit = min(text.count, offset + 400)
        while offset < limit, literals.count < 6 {
            if let comment = lexer.quoted(at: offset), comment.isComment { return literals }
            if var literal = literal() {
                if depth == 1 { literal.argument = commas }
                literals.append(literal)
                continue
            }
            guard depth > 0 || byte != UInt8(ascii: "{") else { break }
            if byte.isAny(of: "([{") { depth += 1 } else if byte.isAny(of: ")]}") { depth -= 1 }
            if depth == 1, byte == UInt8(ascii: ",") { commas += 1 }
            guard depth >= 0, byte != UInt8(ascii: ";"), depth > 0 || !byte.isAny(of: ",\r\n") || goesOnBelow else {
                break
            }
            offset += max(1, text[offset...].prefix(while: \.isAlphanumeric).count)
        }
        return literals
    }

    /// At the end of a line: whether the next one begins with a method or an alternative.
    private var goesOnBelow: Bool {
        let next = text[offset...].prefix(80).drop(while: \.isSpace)
        return byte.isLineBreak
            && [".unwrap_or", ".orElse", ".getOrElse", "||", "??", "?:"].contains { next.starts(with: $0.utf8) }
    }

    /// It may have a prefix such as `b`, `u8` or `@`.
    private mutating func piece() -> Literal? {
        let prefix = text[offset...].prefix(3).prefix { $0.isAny(of: "bBrRuU8LfF@$") }.count
        guard let quoted = lexer.quoted(at: offset) ?? lexer.quoted(at: offset + prefix), !quoted.isComment,
            let first = quoted.pieces.first, let last = quoted.pieces.last
        else { return nil }
        offset = quoted.end
        return Literal(range: first.lowerBound..<last.upperBound, isPartial: quoted.pieces.count > 1)
    }
}
