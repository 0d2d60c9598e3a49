import ScrubJayFormats

/// Finds a key with no sign before its value: `password hunter2`, `setPassword("hunter2")` or `("PASSWORD", "hunter2")`.
enum Directives: MentionReader {
    private static let longestValue: Int = 512
    /// A command, and nginx's words for handing a request on.
    private static let verbs: Set<ArraySlice<UInt8>> = Set(
        words: "passwd proxy_pass fastcgi_pass uwsgi_pass scgi_pass grpc_pass memcached_pass")

    static func candidates(for mention: Mention) -> [Candidate] {
        let (text, key) = (mention.text, mention.name)
        // After these signs it is itself a value, or the end of a path.
        guard key.upperBound + 4 < text.count, !mention.before.isAny(of: "=/") else { return [] }
        if let value = serialized(after: key, in: text) {
            return [candidate(value, in: text, .text(isQuoted: true, isDoubtful: false))].compactMap { $0 }
        }
        let found =
            mention.after.isBlank ? statement(key, in: text) : mention.language == nil ? call(key, in: text) : nil
        return found.map { [$0] } ?? []
    }

    /// PHP writes `s:8:"password";s:7:"hunter2";`, and in a session `password|s:7:"hunter2";`. Its quotes may be escaped or doubled.
    private static func serialized(after key: Range<Int>, in text: Text) -> Range<Int>? {
        let after = text[key.upperBound...].prefix(4 * longestValue).drop { $0.isAny(of: "\\\"") }
        guard after.first?.isAny(of: ";|") == true, after.dropFirst().starts(with: "s:".utf8),
            case let digits = after.dropFirst(3).prefix(while: \.isDigit), let length = Int(Array(digits).lossyText),
            case let rest = after[digits.endIndex...].dropFirst(),
            let sign = [#"\\\""#, #"\""#, "\"\"", "\""].first(where: { rest.starts(with: $0.utf8) }),
            case let value = rest.dropFirst(sign.utf8.count)
        else { return nil }
        let ends = Array(value).offsets(of: Array(sign.utf8) + ";".utf8)
        // Each escape makes it longer than it says. After an edit by hand, its length may say nothing.
        let counted = ends.first { $0 >= length }.flatMap { end in
            let signs = value.prefix(end).count { $0.isAny(of: "\\'\"") }
            return end - length <= signs && !Array(value.prefix(end)).holds(";s:".utf8) ? end : nil
        }
        return (counted ?? ends.first).map { value.prefix($0).indices }
    }

    private static func statement(_ key: Range<Int>, in text: Text) -> Candidate? {
        let rest = text[key.upperBound...].prefix(longestValue).drop(while: \.isBlank)
        let literal = quoted(rest)
        let value: Range<Int> = literal ?? rest.startIndex..<(rest.firstIndex { $0 <= 0x20 } ?? rest.endIndex)
        guard value.count >= 4, literal != nil || !text[value.lowerBound].isAny(of: "=:-([{<$\"'`%|&!+") else {
            return nil
        }
        let lead = text.lead(of: key.lowerBound)
        let after = rest[value.upperBound...].drop { $0.isAny(of: " \t\"';") }.first
        let isAlone = lead.isEmpty && (after?.isLineBreak ?? (rest.endIndex == text.count))
        // Most of these are two words of a sentence.
        guard literal != nil || isAlone || text[value].contains(where: \.isDigit) else { return nil }
        // In SQL a column has its type after it.
        guard !verbs.contains(Array(text[key])[...]), !Array(text[value]).holds("[]".utf8) else { return nil }
        // A heading, such as "Password policy".
        let isCapitalised = text[key].first?.isUppercase == true && text[key].dropFirst().allSatisfy(\.isLowercase)
        guard literal != nil || !isCapitalised || !text[value].allSatisfy(\.isLowercase) else { return nil }
        let isLast = after?.isLineBreak ?? true
        let end =
            literal == nil && text[value.upperBound - 1].isAny(of: ";,.)\"'") ? value.upperBound - 1 : value.upperBound
        let standing: Setting.Standing =
            lead.isComment || (literal == nil && !isLast && !lead.isEmpty)
            ? .doubtful : isAlone || literal != nil ? .plain : .amongWords
        return candidate(value.lowerBound..<end, in: text, .unsigned(isQuoted: literal != nil, standing))
    }

    private static func call(_ key: Range<Int>, in text: Text) -> Candidate? {
        var rest = text[key.upperBound...].prefix(longestValue)
        if rest.first?.isAny(of: "\"'") == true {
            let before = text[..<key.lowerBound].suffix(4).reversed().drop { $0.isAny(of: " \"'") }
            guard before.first == UInt8(ascii: "("), rest.dropFirst().first == UInt8(ascii: ",") else { return nil }
            rest = rest.dropFirst()
        } else if rest.first != UInt8(ascii: "(") {
            return nil
        }
        guard let value = quoted(rest.dropFirst().drop(while: \.isBlank)) else { return nil }
        let standing: Setting.Standing = text.lead(of: key.lowerBound).isComment ? .doubtful : .amongWords
        return candidate(value, in: text, .unsigned(isQuoted: true, standing))
    }

    private static func quoted(_ text: Slice<Text>) -> Range<Int>? {
        guard let quote = text.first, quote.isAny(of: "\"'") else { return nil }
        let value = text.dropFirst().prefix { $0 != quote && $0 >= 0x20 }
        return text[value.endIndex...].first == quote ? value.indices : nil
    }

    private static func candidate(_ value: Range<Int>, in text: Text, _ setting: Setting) -> Candidate? {
        String(validating: text[value], as: UTF8.self) == nil ? nil : Candidate(value: value, setting: setting)
    }
}
