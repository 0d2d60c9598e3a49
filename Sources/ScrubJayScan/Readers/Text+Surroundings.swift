import ScrubJayFormats

extension Text {
    /// For a text that begins with `${NAME:default}`, `${NAME:-default}`, `{{ name | default('value') }}` or `{{ 'value' | filter }}`, where that value stands.
    var defaultValue: Range<Int>? {
        if starts(with: "{{".utf8), case let tag = Text(rebasing: prefix(512).prefix { !$0.isAny(of: "}\r\n") }),
            case let rest = self[(tag.offset(of: "default(", from: 0).map { $0 + 8 } ?? 2)...].prefix(512).drop(
                while: \.isBlank),
            let quote = rest.first, quote.isAny(of: "\"'")
        {
            let value = rest.dropFirst().prefix { $0 != quote && $0 >= 0x20 }
            return rest[value.endIndex...].first == quote && Shape(value).isPassword ? value.indices : nil
        }
        guard starts(with: "${".utf8), case let name = dropFirst(2).prefix(while: \.isInName), !name.isEmpty,
            self[name.endIndex...].first == UInt8(ascii: ":")
        else { return nil }
        let rest = self[(name.endIndex + 1)...]
        // After a question mark comes a message, and after a plus what replaces a value that is set.
        guard rest.first?.isAny(of: "?+") == false else { return nil }
        let value = rest.dropFirst(rest.first?.isAny(of: "-=") == true ? 1 : 0).prefix { !$0.isAny(of: "{}\r\n") }
        return self[value.endIndex...].first == UInt8(ascii: "}") && !value.isEmpty ? value.indices : nil
    }

    /// rsyslog writes a line break or a tab as its number.
    func hasSyslogBreak(at offset: Int) -> Bool {
        self[offset] == UInt8(ascii: "#")
            && ["#011", "#012", "#015"].contains { self[offset...].starts(with: $0.utf8) }
    }

    /// What stands before an offset on its line, after any indentation.
    func lead(of offset: Int) -> Slice<Text> {
        let line = self[..<offset].suffix(200)
        return line[(line.lastIndex(where: \.isLineBreak).map { $0 + 1 } ?? line.startIndex)...].drop(while: \.isBlank)
    }

    /// Where a sentence may go on. It ends with its row, if two lines have their cells parted by tabs.
    func passage(from start: Int, reach: Int) -> Slice<Text> {
        let rest = self[start...].prefix(reach)
        guard rest.contains(0x09), let end = rest.firstIndex(where: \.isLineBreak) else { return rest }
        let next = self[end...].prefix(200).drop(while: \.isSpace).prefix { !$0.isLineBreak }
        return [lead(of: end), next].allSatisfy { $0.count { $0 == 0x09 } >= 2 } ? rest[..<end] : rest
    }

    /// Whether a string in these quotes may have begun earlier in the line.
    func mayHaveOpened(_ quote: UInt8, before offset: Int) -> Bool {
        let lead = lead(of: offset)
        return lead.count > 190 || lead.contains(quote)
    }
}

extension Slice<Text> {
    var isComment: Bool { first?.isAny(of: "#;*") == true || ["//", "-- ", "--- "].contains { starts(with: $0.utf8) } }
}

extension UInt8 {
    var isInName: Bool {
        isAlphanumeric || self == UInt8(ascii: "_") || self == UInt8(ascii: "-") || self == UInt8(ascii: ".")
    }
}
