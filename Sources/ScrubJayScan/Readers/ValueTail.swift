import ScrubJayFormats

/// The rest of a value that its text has in several pieces: in further lines, literals or quotes. A mask of the first alone would leave that.
struct ValueTail {
    static let innerQuotes: [String] = [#"'"'"'"#, #"'\''"#]

    private static let mostPieces: Int = 256

    private let text: Text
    private let language: Language?
    /// From the first piece to the last.
    private(set) var range: Range<Int>
    private(set) var joined: [UInt8]

    /// Nil if the value ends with this piece. With `fillsLines`, one that has a line to itself may go on in the next.
    init?(after first: Range<Int>, in text: Text, language: Language?, fillsLines: Bool) {
        self.language = language
        self.text = text
        range = text[first].last == UInt8(ascii: "\\") ? first.dropLast() : first
        guard text[range.upperBound...].first?.isAny(of: "\\\"'\r\n ;&|<>") == true else { return nil }
        joined = Array(text[range])
        let indent = text[..<first.lowerBound].suffix(64).reversed().prefix(while: \.isBlank).count
        let isBlock = fillsLines && indent > 0 && text[..<(first.lowerBound - indent)].last?.isLineBreak == true
        let lead = text.lead(of: first.lowerBound)
        let beforeKey = lead[..<(lead.dropLast().lastIndex { !$0.isInName }.map { $0 + 1 } ?? lead.startIndex)]
        let standsAlone =
            lead.last == UInt8(ascii: "=")
            && (beforeKey.last?.isAny(of: "\";") != false
                || ["- ", "export "].contains { beforeKey.elementsEqual($0.utf8) })
        let start = range
        for _ in 0..<Self.mostPieces {
            guard
                (standsAlone && takeAfterSign(lead: lead)) || takeQuote() || take(continuation(mayIndent: standsAlone))
                    || take(nextLiteral()) || (isBlock && take(nextLine(indentedBy: indent)))
            else { break }
        }
        if range == start { return nil }
    }

    private var rest: Slice<Text> { text[range.upperBound...].prefix(1024) }

    /// A shell closes its quotes around a quote.
    private mutating func takeQuote() -> Bool {
        guard let quote = Self.innerQuotes.first(where: { rest.starts(with: $0.utf8) }),
            case let piece = rest.dropFirst(quote.utf8.count).prefix(while: { $0 >= 0x20 && $0 != UInt8(ascii: "'") }),
            piece.first?.isAlphanumeric == true, text[piece.endIndex...].first == UInt8(ascii: "'")
        else { return false }
        joined += [UInt8(ascii: "'")] + piece
        range = range.lowerBound..<piece.endIndex
        return true
    }

    /// Where a setting has a line, a string or a field to itself, a blank, a quote or a shell's sign may be a part of its value.
    private mutating func takeAfterSign(lead: Slice<Text>) -> Bool {
        guard let sign = rest.first,
            sign.isAny(of: "\"'") ? !lead.contains(sign) : language == nil && sign.isAny(of: " ;&|<>")
        else {
            return false
        }
        let piece = rest.dropFirst().prefix { $0 > 0x20 && !$0.isAny(of: "\"'\\;&|<>") }
        let isLast = rest[piece.endIndex...].first?.isAny(of: "\r\n\";") != false
        guard case let shape = Shape(piece), shape.isStrongPassword, !shape.has(anyOf: "=:/."), !shape.isShellSyntax,
            isLast || sign != 0x20
        else { return false }
        joined += [sign] + piece
        range = range.lowerBound..<piece.endIndex
        return true
    }

    /// Only what is no name, option, path or setting of its own.
    private mutating func take(_ piece: Slice<Text>?) -> Bool {
        guard let piece, piece.count >= 4, case let shape = Shape(piece), shape.spaces == 0,
            shape.isRandom || shape.isPassword || shape.isScrambled, !shape.isReference, !shape.isPlaceholder,
            !shape.isShellSyntax, !piece.dropLast(2).contains(where: { $0.isAny(of: "=:") }),
            piece.last != UInt8(ascii: ":")
        else { return false }
        joined += piece
        range = range.lowerBound..<piece.endIndex
        return true
    }

    /// In a command, an indented line begins the next word.
    private func continuation(mayIndent: Bool) -> Slice<Text>? {
        guard rest.first == UInt8(ascii: "\\"), rest.dropFirst().first?.isLineBreak == true else { return nil }
        let piece = rest.dropFirst().drop(while: \.isSpace).prefix { $0 > 0x20 && !$0.isAny(of: "\"'\\") }
        let isQuoted = text[..<range.lowerBound].last?.isAny(of: "\"'") == true
        return isQuoted || (mayIndent && language == nil) || text[piece.startIndex - 1].isLineBreak ? piece : nil
    }

    /// Without an operator it must be in source code, indented in the next line. Else it is the next word of a command, or the next row.
    private func nextLiteral() -> Slice<Text>? {
        guard let quote = rest.first, quote.isAny(of: "\"'") else { return nil }
        let gap = rest.dropFirst().prefix { $0.isSpace || $0.isAny(of: "+.&") }
        let signs = gap.count { !$0.isSpace }
        let isJoined =
            signs == 0
            ? language?.isShell == false && gap.contains(where: \.isLineBreak) && gap.last?.isBlank == true
            : signs == 1 || gap.count { $0 == UInt8(ascii: ".") } == 2
        guard isJoined, rest[gap.endIndex...].first == quote else { return nil }
        let piece = rest[gap.endIndex...].dropFirst().prefix { $0 >= 0x20 && $0 != quote }
        let after = rest[piece.endIndex...]
        return after.first == quote && after.dropFirst().first { !$0.isBlank }?.isAny(of: ":=") != true ? piece : nil
    }

    private func nextLine(indentedBy indent: Int) -> Slice<Text>? {
        let line = rest.dropFirst(rest.starts(with: "\r\n".utf8) ? 2 : 1).prefix { !$0.isLineBreak }
        return rest.first?.isLineBreak == true && line.prefix(while: \.isBlank).count == indent
            ? line.dropFirst(indent) : nil
    }
}
