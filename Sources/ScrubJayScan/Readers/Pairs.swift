import ScrubJayFormats

/// A key and its value in text of no known format: code, logs, YAML, queries, or JSON that is cut short.
struct Pair {
    let key: Range<Int>
    let value: Range<Int>
    let setting: Setting

    static let longestKey: Int = 80
    private static let longestValue: Int = 4096
    private static let wrappings: [String] = ["Some(", "Optional[", "Optional(", "sensitive("]
    /// A command that only gives back the block at its last two signs.
    private static let heredocs: [String] = ["$(cat <<", "\"$(cat <<"]
    /// The end of a literal, and the sign by which code adds to it.
    private static let additions: [String] = ["\" & ", "\" + ", "' + ", "' . "]

    /// Finds `key = value`, `key: value`, `<key>value`, XML property list entries and, in binary data, the entries of MMKV and MessagePack.
    /// `visit` gets each key, and the means to read its value. With `stems`, only keys at those offsets count.
    static func forEach(
        in text: Text, near stems: [Int]?, isBinary: Bool, syntax: PairSyntax,
        visit: (_ key: Text, _ pair: () -> Pair?) -> Void
    ) {
        var (index, nameEnd): (Int, Int) = (1, 0)
        for stem in stems ?? [0] where stem >= nameEnd {
            nameEnd = stems == nil ? text.count : text[stem...].firstIndex { !$0.isInName } ?? text.count
            index = max(index, stem + 1)
            let end = min(reach(ofKeyEndingAt: nameEnd, in: text), text.count - 3)
            while index < end {
                let sign = index
                let byte = text[index]
                index += 1
                if byte == UInt8(ascii: ":") || byte == UInt8(ascii: "=") || byte == UInt8(ascii: ">"),
                    let key = key(before: sign, in: text)
                {
                    visit(Text(rebasing: text[key])) {
                        let pair = Pair(key: key, sign: sign, in: text, isBinary: isBinary, syntax: syntax)
                        // Without this, each of many keys in one long word would read all of the word again.
                        if let pair, pair.value.count == longestValue { index = pair.value.upperBound - longestKey }
                        return pair
                    }
                }
                if byte == 0x0D, let pair = inRedisLog(at: sign, in: text) {
                    visit(Text(rebasing: text[pair.key])) { pair }
                }
                if isBinary, byte > 0xA0, let pair = packed(at: sign, in: text) {
                    visit(Text(rebasing: text[pair.key])) { pair }
                }
                if isBinary, byte == text[sign + 1] &+ 1, let pair = counted(at: sign, in: text) {
                    visit(Text(rebasing: text[pair.key])) { pair }
                }
            }
        }
    }

    /// The offset after the last one at which the sign of this key can stand.
    private static func reach(ofKeyEndingAt start: Int, in text: Text) -> Int {
        var end = start
        while end < text.count, text[end].closesKey { end += 1 }
        while end < text.count, text[end].isBlank || text[end] == UInt8(ascii: "?") { end += 1 }
        return end < text.count && text[end] == UInt8(ascii: "<") ? end + "</key>".utf8.count : end + 1
    }

    private static func key(before sign: Int, in text: Text) -> Range<Int>? {
        var end = sign
        if text[sign] == UInt8(ascii: ">") {
            if sign > 5, text[sign - 1] == UInt8(ascii: "y"), text[(sign - 5)...].starts(with: "</key".utf8) {
                end -= 5
            }
        } else {
            // A Makefile gives a default so.
            if text[(sign - 1)...].starts(with: "?=".utf8) { end -= 1 }
            while end > 0, sign - end < 40, text[end - 1].isBlank { end -= 1 }
            while end > 0, sign - end < 44, text[end - 1].closesKey { end -= 1 }
        }
        var start = end
        while start > 0, end - start < longestKey, text[start - 1].isInName { start -= 1 }
        // An annotation of Kubernetes's has a domain before it.
        if text[..<start].suffix(4).elementsEqual(".io/".utf8) { start -= 4 }
        guard end - start >= 3,
            end < sign || text[sign] != UInt8(ascii: ">") || (start > 0 && text[start - 1] == UInt8(ascii: "<"))
        else {
            return nil
        }
        return start..<end
    }

    private static func assignment(
        _ key: Range<Int>, at sign: Int, in text: Text, isBinary: Bool, syntax: PairSyntax
    ) -> Pair? {
        var start = sign + 1
        guard !isBound(key, sign: sign, in: text) else { return nil }
        // A comparison, a scope or a URL's scheme is no assignment.
        guard text[start] != text[sign], text[sign] == UInt8(ascii: "=") || text[start] != UInt8(ascii: "/") else {
            return nil
        }
        // Nor is a part of one of Amazon's resource names.
        if text[sign] == UInt8(ascii: ":"), text[..<key.lowerBound].last == text[sign],
            Array(
                text[..<key.lowerBound].suffix(100).split { !$0.isInName && $0 != UInt8(ascii: ":") }.last ?? text[..<0]
            ).holds("arn:".utf8)
        {
            return nil
        }
        // After cmd's `set /p`, a prompt follows.
        guard !text[..<key.lowerBound].suffix(7).lazy.map(\.lowercased).elementsEqual("set /p ".utf8) else {
            return nil
        }
        let isDefault =
            text[sign...].starts(with: ":-".utf8) && text[..<key.lowerBound].suffix(2).elementsEqual("${".utf8)
        guard !isSubstitution(after: key, in: text) else { return nil }
        if isDefault || text[start].isAny(of: ">=") { start += 1 }
        let limit = min(text.count, start + longestValue)
        while start < limit, text[start].isBlank || text[start] == UInt8(ascii: "\\") { start += 1 }
        if text[sign] == UInt8(ascii: ":"), start > sign + 1 { start = afterTag(at: start, in: text) }
        guard start < limit else { return nil }
        if let command = heredocs.first(where: { text[start..<limit].starts(with: $0.utf8) }) {
            start += command.utf8.count - 2
        }
        if syntax.hasBlocks, let line = firstLine(ofBlockAt: start, in: text) {
            return Pair(
                key: key, value: line,
                setting: .text(isQuoted: false, isDoubtful: text.lead(of: key.lowerBound).isComment))
        }
        if additions.contains(where: { text[start..<limit].starts(with: $0.utf8) }) {
            // Anything but another literal is a variable.
            guard text[start..<limit].dropFirst(4).first == text[start] else { return nil }
            start += 4
        }
        // Types wrap a value so.
        if let wrapping = wrappings.first(where: { text[start..<limit].dropLast().starts(with: $0.utf8) }) {
            start += wrapping.utf8.count
        }
        if let fallback = Text(rebasing: text[start..<limit].drop { $0.isAny(of: "\"'") }.prefix(512)).defaultValue {
            let offset = start + text[start..<limit].prefix { $0.isAny(of: "\"'") }.count
            let value = offset + fallback.lowerBound..<offset + fallback.upperBound
            return Pair(
                key: key, value: value,
                setting: .text(isQuoted: true, isDoubtful: text.lead(of: key.lowerBound).isComment))
        }
        if text[sign] == UInt8(ascii: "="), let value = inBraces(at: start..<limit, in: text) {
            return Pair(key: key, value: value, setting: .text(isQuoted: true, isDoubtful: false))
        }
        // Python shows bytes with a letter before their quote.
        if text[start].isAny(of: "bu"), text[start..<limit].dropFirst().first?.isAny(of: "\"'") == true { start += 1 }
        // CSV and SQL double the quotes inside a cell.
        if start + 2 < limit, text[start].isAny(of: "\"'"), text[start + 1] == text[start],
            text[start + 2] != text[start],
            text[key.upperBound...].starts(with: text[start...].prefix(2))
                || (text[start + 2].isAlphanumeric && text.mayHaveOpened(text[start], before: key.lowerBound))
        {
            start += 1
        }
        let quote: UInt8? = text[start].isAny(of: "\"'") ? text[start] : nil
        if text[sign] == UInt8(ascii: "="), key.upperBound == sign {
            // An empty variable, before the next one or inside quotes that close.
            let next = text[start..<limit].drop { $0.isAny(of: "\"'") }.drop(while: \.isInName).prefix(2)
            if start > sign + 1, text[sign + 1].isBlank, next.first == text[sign], next.last?.isInName == true {
                return nil
            }
            if start == sign + 1, key.lowerBound > 0, text[key.lowerBound - 1] == quote, text[start + 1].isSpace {
                return nil
            }
        }
        // Where the opening quote is itself escaped, so is the closing one.
        let hasEscapes = quote == UInt8(ascii: "\"") && text[start - 1] != UInt8(ascii: "\\")
        if quote != nil { start += 1 }
        start += Shape.lengthOfScheme(text[start...])
        var end =
            quote == nil
            ? BareValue(under: key, sign: sign, in: text, syntax: syntax).end(from: start, before: limit)
            : start
        while let quote, end < limit, text[end] >= 0x20 {
            if text[end] == quote {
                if let inner = ValueTail.innerQuotes.first(where: { text[end..<limit].starts(with: $0.utf8) }),
                    end > start, text[end..<limit].dropFirst(inner.utf8.count).first?.isAlphanumeric == true,
                    !text.mayHaveOpened(quote, before: key.lowerBound)
                {
                    end += inner.utf8.count
                    continue
                }
                // ADO.NET, SQL and Basic double a quote inside a value.
                guard end > start, end + 2 < limit, text[end + 1] == quote, text[end + 2].isAlphanumeric else { break }
                end += 2
                continue
            }
            // A dump doubles the backslash before a quote inside JSON.
            if hasEscapes, text[end..<limit].starts(with: #"\\""#.utf8),
                case let word = text[(end + 3)..<limit].prefix(while: \.isInName), !word.isEmpty,
                text[word.endIndex...].first?.isAny(of: "=:") != true
            {
                end += 3
                continue
            }
            end +=
                hasEscapes && text[end] == UInt8(ascii: "\\") && end + 1 < limit && text[end + 1].isAny(of: "\"\\")
                ? 2 : 1
        }
        // Among binary data, the next field follows straight on.
        if isBinary, start < end, String(validating: text[start..<end], as: UTF8.self) == nil {
            end = text[start..<end].firstIndex { $0 >= 0x80 } ?? end
        }
        // The quote has closed a text that ends in the key, as a label does.
        if quote != nil, end > start, text[start].isBlank, text[end...].first != quote { return nil }
        while end > start, !hasEscapes, text[end - 1].isAny(of: quote == nil ? ".:" : "\\") { end -= 1 }
        guard end > start, String(validating: text[start..<end], as: UTF8.self) != nil else { return nil }
        let isComment = text.lead(of: key.lowerBound).isComment
        let isJoined = start == key.upperBound + 1
        // In a shell's `NAME=value` the value is a literal without quotes.
        let isLiteral: Bool =
            quote != nil || (isJoined && text[sign] == UInt8(ascii: "=") && !text[key].contains(where: \.isLowercase))
        return Pair(
            key: key, value: start..<end,
            setting: .text(isQuoted: isLiteral, isDoubtful: isComment || (isJoined && text[sign] == UInt8(ascii: ":"))))
    }

    /// As in zsh's `${NAME:s/old/new/}`.
    private static func isSubstitution(after key: Range<Int>, in text: Text) -> Bool {
        let rest = text[key.upperBound...].prefix(64)
        guard rest.starts(with: ":s".utf8), text[..<key.lowerBound].suffix(2).elementsEqual("${".utf8),
            let sign = rest.dropFirst(2).first, sign.isAny(of: "!/#|")
        else { return false }
        return rest.prefix { $0 != UInt8(ascii: "}") }.count { $0 == sign } == 3
    }

    /// For YAML's `|` or `>` and a heredoc's `<<END`, the next line if that is one word.
    private static func firstLine(ofBlockAt start: Int, in text: Text) -> Range<Int>? {
        guard text[start].isAny(of: "|><"), case let mark = text[start...].prefix(32).prefix(while: { !$0.isSpace }),
            mark.starts(with: "<<".utf8) || mark.dropFirst().allSatisfy({ $0.isAny(of: "+-") }),
            text[mark.endIndex...].first?.isLineBreak == true
        else { return nil }
        let word = text[mark.endIndex...].prefix(longestValue).drop(while: \.isSpace).prefix { $0 > 0x20 }
        let isLine = text[word.endIndex...].first?.isLineBreak != false && word.last != UInt8(ascii: ":")
        return isLine && !word.isEmpty && !word.dropLast(2).contains(UInt8(ascii: "=")) ? word.indices : nil
    }

    /// ODBC quotes a value so. A template has a name there.
    private static func inBraces(at place: Range<Int>, in text: Text) -> Range<Int>? {
        guard text[place.lowerBound] == UInt8(ascii: "{") else { return nil }
        let word = text[place].dropFirst().prefix { $0 > 0x20 && !$0.isAny(of: "{\"") }
        // A brace in the value is doubled.
        let end = word.indices.first {
            word[$0] == UInt8(ascii: "}") && word[($0 + 1)...].first?.isAlphanumeric != true
                && !word[$0...].starts(with: "}}".utf8)
        }
        guard let end, case let shape = Shape(word[..<end]), shape.isStrongPassword, !shape.hasKeyWord else {
            return nil
        }
        return word.startIndex..<end
    }

    /// A template of Vue's or Angular's has an expression in such an attribute.
    private static func isBound(_ key: Range<Int>, sign: Int, in text: Text) -> Bool {
        let before = text[..<key.lowerBound]
        guard text[sign...].starts(with: "=\"".utf8), let mark = before.last, mark.isAny(of: ":[") else { return false }
        let lead = before.dropLast().suffix(8)
        return lead.last?.isSpace == true || ["v-bind", "v-model"].contains { Array(lead).ends(inAnyCase: $0) }
    }

    /// YAML may say of which kind a value is, as in `!!binary` or `!vault`. After one such as `!Ref`, there is no value.
    private static func afterTag(at start: Int, in text: Text) -> Int {
        let tag = text[start...].prefix(64).prefix { $0 == UInt8(ascii: "!") || $0.isInName }
        let value = text[tag.endIndex...].prefix(8).drop(while: \.isBlank)
        let isTag =
            tag.first == UInt8(ascii: "!") && value.startIndex > tag.endIndex
            && value.first?.isAny(of: "#\r\n") == false
        return !isTag ? start : Node.refers(byTag: tag) ? text.count : value.startIndex
    }

    private static func element(_ key: Range<Int>, at close: Int, in text: Text) -> Pair? {
        var rest: Slice<Text> = text[(close + 1)...].prefix(longestValue)
        if key.upperBound < close {
            rest = rest.drop(while: \.isSpace)
            guard rest.starts(with: "<string>".utf8) else { return nil }
            rest = rest.dropFirst(8)
        }
        let value: Slice<Text> = rest.prefix { $0 != UInt8(ascii: "<") && $0 >= 0x20 }
        guard !value.isEmpty, rest[value.endIndex...].starts(with: "</".utf8) else { return nil }
        return Pair(key: key, value: value.indices, setting: .text(isQuoted: true, isDoubtful: false))
    }

    /// Each word of a command is a line, after one with its length.
    private static func inRedisLog(at index: Int, in text: Text) -> Pair? {
        guard text[index...].starts(with: "\r\n$".utf8) else { return nil }
        let digits = text[(index + 3)...].prefix(4).prefix(while: \.isDigit)
        guard let count = Int(Array(digits).lossyText),
            text.dropFirst(digits.endIndex + 2 + count).starts(with: "\r\n".utf8)
        else { return nil }
        let key = index - text[..<index].suffix(longestKey).reversed().prefix(while: \.isInName).count..<index
        return Pair(key: key, value: digits.endIndex + 2..<digits.endIndex + 2 + count, setting: .cell)
    }

    /// MessagePack adds 0xA0 to the length of a short string, and writes 0xD9 before that of a longer one.
    private static func packed(at index: Int, in text: Text) -> Pair? {
        let key = index - text[..<index].suffix(31).reversed().prefix(while: \.isInName).count..<index
        let value =
            text[index] == 0xD9
            ? index + 2..<index + 2 + Int(text[index + 1]) : index + 1..<index + 1 + Int(text[index] - 0xA0)
        guard text[index] < 0xC0 || text[index] == 0xD9, key.lowerBound > 0,
            Int(text[key.lowerBound - 1]) == 0xA0 + key.count,
            value.upperBound <= text.count, text[value].allSatisfy({ $0 >= 0x20 && $0 < 0x7F })
        else { return nil }
        return Pair(key: key, value: value, setting: .parsed)
    }

    /// MMKV writes a key's length, the key, the value's length plus one, the value's length, and the value.
    private static func counted(at index: Int, in text: Text) -> Pair? {
        let value = index + 2..<index + 2 + Int(text[index + 1])
        guard (4..<127).contains(value.count), value.upperBound <= text.count else { return nil }
        var start = index
        while start > 1, index - start < longestKey, text[start - 1].isInName {
            start -= 1
            guard Int(text[start - 1]) == index - start, index - start >= 3 else { continue }
            // Where all three lengths are printable, this is more likely text.
            guard index - start < 32 || value.count < 32 else { return nil }
            return text[value].allSatisfy { $0 >= 0x20 } && String(validating: text[value], as: UTF8.self) != nil
                ? Pair(key: start..<index, value: value, setting: .parsed) : nil
        }
        return nil
    }
}

extension Pair {
    /// The value after a key's colon, equals sign or closing bracket.
    init?(key: Range<Int>, sign: Int, in text: Text, isBinary: Bool = false, syntax: PairSyntax = PairSyntax()) {
        guard
            let pair = text[sign] == UInt8(ascii: ">")
                ? Self.element(key, at: sign, in: text)
                : Self.assignment(key, at: sign, in: text, isBinary: isBinary, syntax: syntax)
        else { return nil }
        self = pair
    }
}

extension UInt8 {
    fileprivate var closesKey: Bool { isAny(of: "\"'\\]") }
}
