import ScrubJayFormats

/// Splits one command into words, as a shell does. It also takes the zeros of `/proc`, and a list of strings in code.
struct ShellWords: Sequence, IteratorProtocol {
    private let text: Text
    private var offset: Int
    private let start: Int
    private let isScript: Bool

    /// `start` is the end of a word, where its closing quote may stand.
    init(_ text: Text, after start: Int, isScript: Bool = false) {
        self.start = start
        self.isScript = isScript
        self.text = Text(rebasing: text[..<Swift.min(text.count, start + 2048)])
        let isInList =
            text[start...].first?.isAny(of: "\"'") == true && text[(start + 1)...].first?.isAny(of: ", ") == true
        offset = isInList ? start + 1 : start
    }

    /// With its quotes.
    mutating func next() -> Range<Int>? {
        skipSeparators()
        // auditd numbers the words.
        let label = text[offset...].dropFirst().prefix(while: \.isDigit)
        if text[offset...].first == UInt8(ascii: "a"), !label.isEmpty, text[label.endIndex...].starts(with: "=\"".utf8)
        {
            offset = label.endIndex + 1
        }
        let start = offset
        while offset < text.count, text[offset] > 0x20, !endsCommand {
            if text[offset].isAny(of: "\"'") {
                // One that is not closed ends the string in which the command stands.
                let next = text[(offset + 1)...].first ?? 0
                let closes = next.isAny(of: " \t;&|)") || (next.isAny(of: ",]}") && mayStandInString(of: text[offset]))
                guard offset == start || !closes || isOpening, let closing = closingQuote else { break }
                offset = closing + 1
                if text[offset...].first?.isAny(of: ",]") == true { break }
            } else {
                offset = Swift.min(text.count, offset + (text[offset] == UInt8(ascii: "\\") && !continuesLine ? 2 : 1))
            }
        }
        return offset > start ? start..<offset : nil
    }

    /// A word, or its end, without the quotes around it.
    static func unquoted(_ word: Range<Int>, in text: Text) -> Range<Int> {
        var inside = text[word]
        if inside.starts(with: "$'".utf8) { inside = inside.dropFirst() }
        // A string of SQL's doubles the quotes in it.
        if inside.count > 4, inside.starts(with: "''".utf8), inside.suffix(2).elementsEqual("''".utf8) {
            return inside.dropFirst(2).dropLast(2).indices
        }
        let opening = inside.first.flatMap { $0.isAny(of: "\"'") ? $0 : nil }
        let rest = inside.dropFirst(opening == nil ? 0 : 1)
        let closing = rest.last.flatMap { $0.isAny(of: "\"'") ? $0 : nil }
        let bare = rest.dropLast(closing == nil ? 0 : 1)
        // A word that is quoted in parts is taken whole, so that its mask leaves no quote open.
        let isInParts = opening != closing && bare.contains { $0 == opening || $0 == closing }
        return isInParts ? word : bare.indices
    }

    /// What a word that is quoted in parts stands for. Nil for any other.
    static func joined(_ word: Range<Int>, in text: Text) -> [UInt8]? {
        guard [text[word].first, text[word].last].contains(where: { $0?.isAny(of: "\"'") == true }) else { return nil }
        var open: UInt8?
        return text[word].filter { byte in
            guard byte == open || (open == nil && byte.isAny(of: "\"'")) else { return true }
            open = open == nil ? byte : nil
            return false
        }
    }

    private func mayStandInString(of quote: UInt8) -> Bool { text.mayHaveOpened(quote, before: start) }

    /// Whether the quote follows an option's letter or its equals sign.
    private var isOpening: Bool {
        text[offset - 1] == UInt8(ascii: "=") || (offset >= 2 && text[offset - 2] == UInt8(ascii: "-"))
    }

    private var continuesLine: Bool {
        text[offset] == UInt8(ascii: "\\") && text[(offset + 1)...].first?.isLineBreak == true
    }

    /// A list of processes has no quotes, so a sign in the middle of a word is a part of it.
    private var endsCommand: Bool {
        // An escaped quote closes the string of JSON in which the command stands.
        if text[offset...].starts(with: #"\""#.utf8), text[(offset + 2)...].first?.isAny(of: ",]}") == true,
            mayStandInString(of: text[offset + 1])
        {
            return true
        }
        guard text[offset].isAny(of: ";|&)]`<>") else { return false }
        if isScript, text[offset] != UInt8(ascii: "]") { return true }
        let next = text[(offset + 1)...].first ?? 0
        return next <= 0x20 || next.isAny(of: ";|&)\"'") || text[offset - 1].isBlank
            || text[offset] == UInt8(ascii: "`") || (text[offset].isAny(of: ";|<>") && leadsToName)
    }

    /// Whether what follows the sign is named as a program or a file is.
    private var leadsToName: Bool {
        let rest = text[(offset + 1)...].prefix { $0 > 0x20 && !$0.isAny(of: ";|&\"')") }.drop {
            $0 == UInt8(ascii: ">")
        }
        let isPath =
            rest.first?.isAny(of: "/~$") == true
            || (rest.dropLast(2).contains(UInt8(ascii: ".")) && !rest.contains(where: \.isUppercase))
        return isPath || (rest.count >= 2 && rest.dropLast().allSatisfy { $0.isLowercase || $0.isAny(of: "-_") })
    }

    private var closingQuote: Int? {
        let quote = text[offset]
        return text[(offset + 1)...].prefix { !$0.isLineBreak }.indices.first {
            text[$0] == quote && (quote == UInt8(ascii: "'") || text[$0 - 1] != UInt8(ascii: "\\"))
        }
    }

    private mutating func skipSeparators() {
        var mayBreakLine = false
        while offset < text.count {
            let followsQuote = offset > 0 && text[offset - 1].isAny(of: "\"'")
            if continuesLine || (text[offset] == UInt8(ascii: ",") && followsQuote) {
                mayBreakLine = true
            } else if !text[offset].isBlank, text[offset] != 0, !(mayBreakLine && text[offset].isLineBreak) {
                return
            }
            offset += 1
        }
    }
}
