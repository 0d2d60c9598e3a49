import ScrubJayFormats

/// Finds the literals that code assigns to a name, compares with it, or passes along with it.
enum Literals: MentionReader {
    private static let comparisons: [StaticString] = [
        ".equals", ".equalsignorecase", ".compareto", ".eq", ".isequaltostring",
    ]
    private static let fallbacks: [StaticString] = [
        "||", "??", "?:", "or ", "//", ".unwrap_or", ".orElse", ".getOrElse", "{",
    ]

    /// How a browser's tests type into the field that they have found.
    private static let typing: [StaticString] = [
        ".type(", ".fill(", ".send_keys(", ".sendKeys(", ".SendKeys(", ".setValue(",
    ]

    /// Types and attributes that hold the value of the name before them.
    private static let holders: [StaticString] = ["value", "string", "sysname", "varchar"]

    private static let lookups: [String] = ["get", "read", "load", "fetch", "env", "find", "lookup", "["]

    /// The name that tells: of a call only the method's, unless that only compares.
    static func subject(of mention: Mention) -> Text {
        guard mention.after == UInt8(ascii: "(") else { return mention.bytes }
        if let method = comparison(in: mention) {
            return Text(rebasing: mention.bytes.dropLast(method.utf8CodeUnitCount))
        }
        return Text(rebasing: mention.bytes.split(separator: UInt8(ascii: ".")).last ?? mention.bytes[...])
    }

    private static func comparison(in mention: Mention) -> StaticString? {
        let name = Array(mention.bytes)
        return comparisons.first { name.ends(inAnyCase: $0) }
    }

    static func candidates(for mention: Mention) -> [Candidate] {
        var cursor = CodeCursor(mention.text, at: mention.name.upperBound, in: mention.language)
        // Without a literal nearby there is nothing to find.
        guard case let near = Text(rebasing: cursor.text[cursor.offset...].prefix(240)),
            near.contains(where: { $0.isAny(of: "\"'`%") }) || near.offset(of: "0x", from: 0) != nil
        else { return [] }
        if cursor.byte == UInt8(ascii: "(") { return arguments(&cursor, of: mention) }
        var field = cursor
        while field.byte.isAny(of: "\"'])") { field.offset += 1 }
        if typing.contains(where: { field.take($0) }) { return nextArgument(&field) }
        let isQuoted = mention.before.isAny(of: "\"'`") && mention.after == mention.before
        // A selector's field and its text, or a name and a value that a macro wraps.
        if mention.before == UInt8(ascii: "#") || isQuoted, field.offset > cursor.offset, field.take(",") {
            field.skipSpace()
            if mention.before == UInt8(ascii: "#") || field.take("TEXT(") || field.take("_T(") {
                return nextArgument(&field)
            }
        }
        if isQuoted, let earlier = earlierArgument(of: mention) { return [earlier] }
        if isQuoted { cursor.offset += 1 }
        cursor.skipBlanks()
        // Clojure and Lisp put a keyword before its value.
        if mention.before == UInt8(ascii: ":"), mention.after.isBlank, mention.language != nil,
            cursor.byte == UInt8(ascii: "\""),
            mention.text[..<mention.name.lowerBound].dropLast().last?.isAny(of: " {(") == true
        {
            return assigned(&cursor)
        }
        if isQuoted, mention.language != nil, cursor.take("to ") { return nextArgument(&cursor) }
        if cursor.take(",") { return opensList(before: mention, isQuoted: isQuoted) ? nextArgument(&cursor) : [] }
        while cursor.byte.isAny(of: "])}! ") { cursor.offset += 1 }
        // A shader has passes.
        if cursor.byte == UInt8(ascii: "{"), mention.bytes.elementsEqual("Pass".utf8) { return [] }
        if fallbacks.contains(where: { cursor.take($0) }), !cursor.take(" get;") {
            return passed(cursor.literalsOfExpression().prefix(1))
        }
        let isMacro = mention.text.lead(of: mention.name.lowerBound).starts(with: "#define".utf8)
        guard isMacro || takeAssignment(&cursor, isCode: mention.language != nil) else { return [] }
        cursor.skipSpace()
        return (mention.language == nil ? nil : ListLiteral.candidate(at: cursor)).map { [$0] } ?? assigned(&cursor)
    }

    private static func isSetter(_ mention: Mention) -> Bool {
        let method = subject(of: mention).map(\.lowercased)
        return comparison(in: mention) != nil
            || ["set", "with", "password", "secret", "apikey", "api_key", "bearer", "access"].contains {
                method.starts(with: $0.utf8)
            }
    }

    private static func arguments(_ cursor: inout CodeCursor, of mention: Mention) -> [Candidate] {
        var sole = cursor
        sole.offset += 1
        if isSetter(mention), let literal = sole.literal(), sole.byte.isAny(of: ")."), !literal.isPartial {
            return [Candidate(value: literal.range, setting: .literal(.assigned), joined: literal.joined)]
        }
        return passed(in: &cursor, from: mention.name.lowerBound)
    }

    /// What a call looks up by is a name.
    private static func passed(in cursor: inout CodeCursor, from start: Int) -> [Candidate] {
        let literals = cursor.literalsOfExpression()
        let lead = literals.first.map { cursor.text[start..<$0.range.lowerBound].map(\.lowercased) } ?? []
        let looksUp =
            lookups.contains { lead.holds($0.utf8) } && !lead.contains { $0.isAny(of: ",|?") }
            && !lead.holds("byte".utf8)
        return passed(literals.dropFirst(looksUp ? 1 : 0).filter { !$0.isNamed(in: cursor.text) })
    }

    /// As in `setValue("…", forKey: "password")`.
    private static func earlierArgument(of mention: Mention) -> Candidate? {
        let before = mention.text[..<(mention.name.lowerBound - 1)].suffix(300)
        let label = before.reversed().drop { $0.isAny(of: "@: ") }.prefix(while: \.isLetter)
        guard Array(label.reversed()).starts(with: "for".utf8), label.count > 3,
            let closing = before.lastIndex(of: mention.before), before.endIndex - closing < label.count + 8,
            let opening = before[..<closing].lastIndex(of: mention.before)
        else { return nil }
        return Candidate(value: opening + 1..<closing, setting: .literal(.paired))
    }

    /// Whether the name is the first thing in brackets, as in `put("password", …)` or Erlang's `{password, …}`.
    private static func opensList(before mention: Mention, isQuoted: Bool) -> Bool {
        let before = mention.text[..<(mention.name.lowerBound - (isQuoted ? 1 : 0))].suffix(32).reversed()
        return before.first { !$0.isSpace && !$0.isAny(of: "@:") }?.isAny(of: "({[") == true
    }

    private static func nextArgument(_ cursor: inout CodeCursor) -> [Candidate] {
        cursor.skipSpace()
        _ = cursor.take("<<") || cursor.take("default=") || cursor.take("default: ")
        guard let literal = cursor.literal(), !literal.isPartial else { return [] }
        return [Candidate(value: literal.range, setting: .literal(.paired), joined: literal.joined)]
    }

    /// Passes a type, and then the sign of an assignment or a comparison.
    private static func takeAssignment(_ cursor: inout CodeCursor, isCode: Bool) -> Bool {
        let type = cursor.text[cursor.offset...].prefix(48).prefix {
            $0.isInName || $0.isAny(of: " \t:&*<>[]?|{};") || $0 == UInt8(ascii: "'")
        }
        let isDeclared =
            cursor.text[type.endIndex...].first == UInt8(ascii: "=") && type.count { $0 == UInt8(ascii: "'") } < 2
        let endsStatement = type.contains(UInt8(ascii: ";")) && !type.contains { $0.isAny(of: "}]") }
        // In an open tag, and outside code after any other word, the sign belongs to the name that it touches.
        let isAttribute =
            type.last?.isInName == true && !holders.contains(where: Array(type).ends(inAnyCase:))
            && (type.count { $0 == UInt8(ascii: "<") } > type.count { $0 == UInt8(ascii: ">") }
                || !isCode && type.first { !$0.isBlank } != UInt8(ascii: ":"))
        guard isDeclared, !endsStatement, !isAttribute, type.split(whereSeparator: \.isBlank).count <= 5 else {
            return cursor.take("<-") || cursor.take("eq ") || (cursor.take(":") && !cursor.take(":"))
        }
        cursor.offset = type.endIndex
        while cursor.byte.isAny(of: "=>") { cursor.offset += 1 }
        return true
    }

    private static func assigned(_ cursor: inout CodeCursor) -> [Candidate] {
        var direct = cursor
        let isEnclosed = direct.take("(")
        direct.skipSpace()
        guard let literal = direct.literal(), !isEnclosed || direct.byte != UInt8(ascii: ",") else {
            return passed(in: &cursor, from: cursor.offset)
        }
        guard direct.byte != UInt8(ascii: ":") else { return [] }
        return [
            Candidate(
                value: literal.range, setting: .literal(literal.isPartial ? .passed : .assigned), joined: literal.joined
            )
        ]
    }

    private static func passed(_ literals: some Sequence<CodeCursor.Literal>) -> [Candidate] {
        literals.filter { !$0.isPartial }.map {
            Candidate(value: $0.range, setting: .literal(.passed), joined: $0.joined)
        }
    }
}
