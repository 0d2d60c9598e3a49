import ScrubJayFormats

/// Finds where a value without quotes ends. A password may hold any punctuation, so what stands around a sign decides.
struct BareValue {
    private static let signs: StaticString = "&,;<>)}"
    private static let entities: [(name: String, sign: Unicode.Scalar)] = [
        ("&amp;", "&"), ("&lt;", "<"), ("&gt;", ">"),
    ]

    private static let brackets: [(opening: Unicode.Scalar, closing: Unicode.Scalar)] = [
        ("(", ")"), ("[", "]"), ("{", "}"),
    ]

    private let text: Text
    private let syntax: PairSyntax
    /// What stands before its key on its line.
    private let lead: Slice<Text>
    /// Whether its key stands after `separator`, and so in such a list.
    private let followsSeparator: Bool
    /// What parts the fields of its list, as far as that shows before its key.
    private let separator: UInt8
    /// Whether only a blank parts it from the next, as with variables and in libpq's strings.
    private let endsAtBlank: Bool

    init(under key: Range<Int>, sign: Int, in text: Text, syntax: PairSyntax) {
        self.text = text
        self.syntax = syntax
        lead = text.lead(of: key.lowerBound)
        let before = text[..<key.lowerBound].suffix(80)
        let isInQuery = before.last?.isAny(of: "&?") == true || before.suffix(5).elementsEqual("&amp;".utf8)
        separator = UInt8(ascii: isInQuery ? "&" : ";")
        followsSeparator = isInQuery || before.reversed().first { !$0.isBlank } == UInt8(ascii: ";")
        let earlier = before.dropLast().reversed().prefix { !$0.isSpace }
        let followsField =
            before.last == 0x20 && earlier.contains(UInt8(ascii: "=")) && earlier.first?.isAny(of: ",;") == false
        let isVariable = !text[key].contains(where: \.isLowercase) && before.last?.isAny(of: " \t\r\n\"'\0") != false
        endsAtBlank =
            sign == key.upperBound && text[sign] == UInt8(ascii: "=")
            && (isVariable || followsField
                || (before.last?.isSpace != false && Self.hasNextField(after: sign, in: text)))
    }

    /// Whether one blank, a name and the same sign follow the word that begins at this sign.
    private static func hasNextField(after sign: Int, in text: Text) -> Bool {
        let next = text[sign...].prefix(160).drop { $0 > 0x20 }
        let name = next.dropFirst().prefix(while: \.isInName)
        return next.first == 0x20 && !name.isEmpty && next[name.endIndex...].first == text[sign]
            && text[..<next.startIndex].last?.isAny(of: ",;") == false
    }

    func end(from start: Int, before limit: Int) -> Int {
        var end = start
        while end < limit, !text.hasSyslogBreak(at: end) {
            if syntax.isScript, text[end] == 0x5C, end + 1 < limit, text[end + 1].isAny(of: "&;|<>()$!#*") {
                end += 2
                continue
            }
            // What a shell adds to a token is no part of it.
            if end >= start + 16, text[end...].starts(with: "${".utf8),
                text[(end + 2)...].prefix(64).drop(while: \.isInName).first == UInt8(ascii: "}")
            {
                break
            }
            guard Self.isInWord(text[end]), !syntax.delimits(at: end, in: text, lead: lead),
                !closesOuterBracket(at: end, around: start)
            else { break }
            guard text[end].isAny(of: Self.signs) else {
                end += 1
                continue
            }
            let entity = Self.entities.first { text[end...].starts(with: $0.name.utf8) }
            let next = end + (entity?.name.utf8.count ?? 1)
            guard goesOn(after: entity.map { UInt8(ascii: $0.sign) } ?? text[end], at: next) else { break }
            end = next
        }
        return min(end, limit)
    }

    /// Whether a bracket that was opened before the key needs this one, since the rest of the line has too few others.
    private func closesOuterBracket(at offset: Int, around start: Int) -> Bool {
        guard text[offset].isAny(of: ")]}"), text[(offset + 1)...].first?.isAlphanumeric != true,
            let pair = Self.brackets.first(where: { UInt8(ascii: $0.closing) == text[offset] })
        else { return false }
        func unmatched(_ sign: Unicode.Scalar, by other: Unicode.Scalar, in part: some Sequence<UInt8>) -> Int {
            var (count, inner): (Int, Int) = (0, 0)
            for byte in part {
                if byte == UInt8(ascii: other) { inner += 1 }
                guard byte == UInt8(ascii: sign) else { continue }
                if inner > 0 { inner -= 1 } else { count += 1 }
            }
            return count
        }
        let rest = text[(offset + 1)...].prefix(200).prefix { !$0.isLineBreak }
        return unmatched(pair.closing, by: pair.opening, in: rest)
            < unmatched(pair.opening, by: pair.closing, in: text[lead.startIndex..<start].reversed())
    }

    private func goesOn(after sign: UInt8, at start: Int) -> Bool {
        let rest = text[start...].prefix(96).prefix(while: Self.isInWord)
        guard !Self.isMarkup(rest, after: sign) else { return false }
        let reachesSeparator = rest.indices.contains {
            rest[$0] == separator
                && (((followsSeparator || $0 > start) && $0 + 1 == rest.endIndex) || beginsField(at: $0 + 1))
                && !rest[..<$0].contains(UInt8(ascii: "&"))
        }
        if sign != separator, reachesSeparator, !beginsField(at: start) { return true }
        guard rest.contains(where: \.isAlphanumeric), !(sign.isAny(of: "&,;") && beginsField(at: start)) else {
            return false
        }
        // An entry of its own has the rest of its line.
        if lead.isEmpty, !endsAtBlank, !syntax.isScript, sign.isAny(of: "&<>"), rest.first != sign,
            text[rest.endIndex...].first?.isLineBreak != false,
            !rest.contains(UInt8(ascii: "/"))
        {
            return true
        }
        guard endsAtBlank else { return Self.isNoise(rest.prefix { !$0.isAny(of: Self.signs) }, after: sign) }
        // In a shell, the next command may follow.
        return !sign.isAny(of: "&;") || !rest.allSatisfy { $0.isLowercase || $0.isAny(of: "&;./-_") }
    }

    /// A name, which may have two words as `User Id` does, and its sign.
    private func beginsField(at start: Int) -> Bool {
        func name(at offset: Int) -> Slice<Text> {
            text[offset...].prefix(48).prefix { $0.isInName || $0.isAny(of: "[]%") }
        }
        let first = name(at: start)
        let end =
            text[first.endIndex...].first == 0x20 && first.first?.isUppercase == true
                && first.dropFirst().allSatisfy(\.isLowercase) ? name(at: first.endIndex + 1).endIndex : first.endIndex
        return !first.isEmpty && text[end...].first?.isAny(of: "=:") == true && !Shape(first).isRandom
    }

    /// A tag, or an entity for a quote or a blank.
    private static func isMarkup(_ rest: Slice<Text>, after sign: UInt8) -> Bool {
        guard sign == UInt8(ascii: "<") else {
            return sign == UInt8(ascii: "&")
                && ["quot;", "apos;", "nbsp;", "#"].contains { rest.starts(with: $0.utf8) }
        }
        let name = rest.prefix { $0.isAlphanumeric || $0.isAny(of: ":-") }
        let after = rest[name.endIndex...]
        let isHeading = name.count == 2 && name.first?.lowercased == UInt8(ascii: "h")
        let isOfHTML = name.allSatisfy(\.isLowercase) || isHeading || (name.allSatisfy(\.isUppercase) && !after.isEmpty)
        return rest.first?.isAny(of: "/!") == true || after.starts(with: "/>".utf8)
            || (isOfHTML && after.first?.isAny(of: ">") != false)
    }

    private static func isNoise(_ piece: Slice<Text>, after sign: UInt8) -> Bool {
        let shape = Shape(piece)
        let kinds = [shape.lowercase, shape.uppercase, shape.digits].count { $0 > 0 }
        let isCapitalised = !piece.dropFirst().contains(where: \.isUppercase)
        // A parameter's name may be capitalised, and may end in a number.
        let isName = isCapitalised && (sign != UInt8(ascii: "&") || piece.last?.isDigit == true)
        let isOdd = kinds == 3 ? !isName && !shape.isWordy : shape.isScrambled
        return (isOdd || (kinds > 1 && shape.has(anyOf: "!#^*"))) && (!shape.has(anyOf: "(:") || shape.isNoisy)
    }

    private static func isInWord(_ byte: UInt8) -> Bool { byte > 0x20 && !byte.isAny(of: "\"'`\\") }
}
