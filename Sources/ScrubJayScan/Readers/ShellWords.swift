import ScrubJayFormats

/// Splits one command into words, as a shell does. It also takes the zeros of `/proc`, and a list of strings in code.
struct ShellWords: Sequence, IteratorProtocol {
    private let text: Text
    private var offset: Int

    /// `start` is the end of a word, where its closing quote may stand.
    init(_ text: Text, after start: Int) {
        self.text = Text(rebasing: text[..<Swift.min(text.count, start + 2048)])
        let isInList =
            text[start...].first?.isAny(of: "\"'") == true && text[(start + 1)...].first?.isAny(of: ", ") == true
        offset = isInList ? start + 1 : start
    }

    /// With its quotes.
    mutating func next() -> Range<Int>? {
        skipSeparators()
        let start = offset
        while offset < text.count, text[offset] > 0x20, !endsCommand {
            if text[offset].isAny(of: "\"'") {
                // One that is not closed ends the string in which the command stands.
                guard let closing = closingQuote else { break }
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
        if inside.first?.isAny(of: "\"'") == true { inside = inside.dropFirst() }
        return (inside.last?.isAny(of: "\"'") == true ? inside.dropLast() : inside).indices
    }

    private var continuesLine: Bool {
        text[offset] == UInt8(ascii: "\\") && text[(offset + 1)...].first?.isLineBreak == true
    }

    /// A list of processes has no quotes, so a sign in the middle of a word is a part of it.
    private var endsCommand: Bool {
        guard text[offset].isAny(of: ";|&)]`<>") else { return false }
        let next = text[(offset + 1)...].first ?? 0
        return next <= 0x20 || next.isAny(of: ";|&)\"'") || text[offset - 1].isBlank
            || text[offset] == UInt8(ascii: "`")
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
