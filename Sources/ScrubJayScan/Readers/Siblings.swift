import ScrubJayFormats

/// Finds a value whose name stands beside it as a value too: `name: DB_PASSWORD` above `value: …`, in any syntax.
enum Siblings: MentionReader {
    static let flags: Set<ArraySlice<UInt8>> = Set(
        words: "sensitive secret issecret is_secret masked secure secured issensitive is_sensitive noecho concealed")
    /// What a type is called whose values are secret.
    static let kinds: Set<ArraySlice<UInt8>> = Set(
        words: "securestring secret secret_text password concealed sensitive")
    private static let naming: Set<ArraySlice<UInt8>> = Set(
        words:
            "k id label field param parameter setting variable var header property option attribute env macro selector locator"
    )
    private static let holding: Set<ArraySlice<UInt8>> = Set(words: "v val data zdata default content contents text")
    private static let reach: Int = 240

    /// Whether a field of this name, such as `key` or Core Data's `ZNAME`, says what its neighbour holds.
    static func namesAValue(_ key: [UInt8]) -> Bool {
        key.ends(inAnyCase: "key") || key.ends(inAnyCase: "name")
            || (key.count < 10 && naming.contains(key.map(\.lowercased)[...]))
    }

    static func holdsTheValue(_ key: [UInt8]) -> Bool {
        key.ends(inAnyCase: "value") || (key.count < 10 && holding.contains(key.map(\.lowercased)[...]))
    }

    /// A table of settings may have further words for the two.
    static func namesAValue(inTable column: [UInt8]) -> Bool {
        namesAValue(column) || column.elementsEqual("path".utf8)
    }
    static func holdsTheValue(inTable column: [UInt8]) -> Bool {
        holdsTheValue(column) || column.elementsEqual("payload".utf8)
    }

    static func isRoute(_ name: [UInt8], under column: [UInt8]) -> Bool {
        name.first == UInt8(ascii: "/") && column.elementsEqual("path".utf8)
    }

    static func candidates(for mention: Mention) -> [Candidate] {
        if isTag(mention), let value = elementText(from: mention.name.upperBound, in: mention.text) {
            return [Candidate(value: value, setting: .literal(.assigned))]
        }
        guard mention.after.isAny(of: "\"'<,}\r\n"), let field = field(of: mention),
            namesAValue(Array(mention.text[field])) || mention.text[field.lowerBound...].starts(with: "Target=".utf8)
        else { return [] }
        let end = mention.name.upperBound + (mention.after == UInt8(ascii: "}") ? 1 : 0)
        let own = mention.after.isAny(of: "\"'") ? elementText(from: end, in: mention.text) : nil
        let value = own ?? part(after: mention) ?? value(beside: field.lowerBound..<end, in: mention.text)
        return value.map { [Candidate(value: $0, setting: .literal(.assigned))] } ?? []
    }

    /// For `sensitive = true` and `type: SecureString`.
    static func flagged(by mention: Mention) -> Candidate? {
        let text = mention.text
        let rest = text[mention.name.upperBound...].prefix(24).drop { $0.isAny(of: "\"':=> \t") }
        let isSet =
            (rest.starts(with: "true".utf8) || rest.starts(with: "True".utf8)) && text[mention.name].isAny(of: flags)
        let isKind =
            field(of: mention).map { Array(text[$0]).ends(inAnyCase: "type") && text[mention.name].isAny(of: kinds) }
            ?? false
        let opensBlock = rest.first == UInt8(ascii: "{") && mention.bytes.elementsEqual("set_sensitive".utf8)
        let place = opensBlock ? rest.startIndex + 1..<rest.startIndex + 1 : mention.name
        guard isSet || isKind || opensBlock, let value = value(beside: place, in: text) else { return nil }
        return Candidate(value: value, setting: .literal(.paired), key: "password")
    }

    /// For an element with a namespace. Any other is a pair.
    private static func isTag(_ mention: Mention) -> Bool {
        mention.before == UInt8(ascii: ":") && mention.after.isAny(of: " >")
            && mention.text[..<(mention.name.lowerBound - 1)].suffix(24).last { !$0.isInName } == UInt8(ascii: "<")
    }

    /// The key of which the mention is the value.
    private static func field(of mention: Mention) -> Range<Int>? {
        var before = mention.text[..<mention.name.lowerBound].suffix(120)
        // A name may have a path, as those of Amazon's parameter store do.
        before = before.dropLast(before.reversed().prefix { $0.isInName || $0 == UInt8(ascii: "/") }.count)
        let between = before.reversed().prefix { $0.isAny(of: "\"':=>{$ \t") }
        guard between.contains(where: { $0.isAny(of: ":=>") }) else { return nil }
        let rest = before.dropLast(between.count)
        let key = rest.suffix(rest.reversed().prefix(while: \.isInName).count)
        return key.isEmpty ? nil : key.indices
    }

    /// The one line of a form's part, after its header.
    private static func part(after mention: Mention) -> Range<Int>? {
        let text = mention.text
        guard Array(text[..<mention.name.lowerBound].suffix(17)).ends(inAnyCase: "form-data; name=\""),
            case let rest = text[mention.name.upperBound...].dropFirst(),
            let gap = ["\r\n\r\n", "\n\n"].first(where: { rest.starts(with: $0.utf8) })
        else { return nil }
        return rest.dropFirst(gap.utf8.count).prefix(4096).prefix { !$0.isLineBreak }.indices
    }

    /// As in `<entry key="password">…</entry>`.
    private static func elementText(from start: Int, in text: Text) -> Range<Int>? {
        let rest = text[start...].prefix(reach).drop { !$0.isAny(of: "<>\r\n") }
        guard rest.first == UInt8(ascii: ">") else { return nil }
        let value = rest.dropFirst().prefix { !$0.isAny(of: "<\r\n") }
        return !value.isEmpty && rest[value.endIndex...].starts(with: "</".utf8) ? value.indices : nil
    }

    /// In the same braces, tag or item of a list.
    private static func value(beside place: Range<Int>, in text: Text) -> Range<Int>? {
        func parts(_ offset: Int) -> Bool {
            guard text[offset].isAny(of: "{}-/\n[") else {
                return text[offset...].starts(with: " SET ".utf8)
                    && !text.lead(of: offset).contains { $0.isAny(of: "\"':") }
            }
            let isItem = text[offset...].starts(with: "- ".utf8) && text.lead(of: offset).isEmpty
            return isItem || text[offset].isAny(of: "{}")
                || ["/>", "\n\n", "\n\r\n", "[["].contains { text[offset...].starts(with: $0.utf8) }
        }
        let (floor, ceiling) = (max(0, place.lowerBound - reach), min(text.count, place.upperBound + reach))
        let after = place.upperBound..<((place.upperBound..<ceiling).first(where: parts) ?? ceiling)
        // What stands before it counts only if it is seen where their group begins.
        let opening = (floor..<place.lowerBound).last {
            parts($0) || (text[$0] == UInt8(ascii: "<") && $0 + 1 < place.lowerBound)
        }
        let start = parentOfProperty(at: place.lowerBound, in: text) ?? opening ?? place.lowerBound
        return value(in: after, of: text) ?? value(in: start..<place.lowerBound, of: text)
    }

    /// JMeter writes the fields of a group as elements in any order.
    private static func parentOfProperty(at place: Int, in text: Text) -> Int? {
        guard text.lead(of: place).starts(with: "<stringProp ".utf8) else { return nil }
        return (max(0, place - 3 * reach)..<place).last { text[$0...].starts(with: "<elementProp ".utf8) }
    }

    private static func value(in range: Range<Int>, of text: Text) -> Range<Int>? {
        for word in text[range].split(whereSeparator: { !$0.isInName }) where word.count > 2 {
            let key = Array(word)
            let isClosing = word.startIndex > 0 && text[word.startIndex - 1] == UInt8(ascii: "/")
            guard !isClosing,
                let sign = text[word.endIndex...].prefix(24).firstIndex(where: { !$0.isAny(of: "\"' \t") }),
                text[sign].isAny(of: ":=>"), sign + 2 < text.count
            else { continue }
            guard
                key.ends(inAnyCase: "value") || ["default", "content"].contains(where: { key.elementsEqual($0.utf8) })
            else { continue }
            if text[sign] == UInt8(ascii: ">") { return elementText(from: sign, in: text) }
            return Pair(key: word.indices, sign: sign, in: text)?.value
        }
        return nil
    }
}
