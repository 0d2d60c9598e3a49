import ScrubJayFormats

/// Finds the value that a statement of SQL's gives a column, in a log, a history or a command. It may follow the statement as a parameter.
enum SQLValues: MentionReader {
    private static let reach: Int = 4096

    static func candidates(for mention: Mention) -> [Candidate] {
        let text = mention.text
        let rest = text[mention.name.upperBound...].prefix(reach).drop { $0.isAny(of: "\"`\\ ") }
        guard rest.first?.isAny(of: ",)=") == true else { return [] }
        let lead = text[..<mention.name.lowerBound].suffix(reach)
        let line = lead[(lead.lastIndex(where: \.isLineBreak).map { $0 + 1 } ?? lead.startIndex)...]
        let values = rest.first == UInt8(ascii: "=") ? assigned(rest.dropFirst()) : inserted(after: line, before: rest)
        guard !values.isEmpty, let statement = start(ofStatementIn: line) else { return [] }
        return values.compactMap { isPlaceholder($0) ? parameter(for: $0, ofStatementAt: statement) : unquoted($0) }
            .map { Candidate(value: $0, setting: .cell) }
    }

    /// A literal after an equals sign is any pair's value.
    private static func assigned(_ rest: Slice<Text>) -> [Slice<Text>] {
        let word = rest.drop(while: \.isBlank).prefix { $0.isAlphanumeric || $0.isAny(of: "?$%") }
        return isPlaceholder(word) ? [word] : []
    }

    private static func inserted(after line: Slice<Text>, before rest: Slice<Text>) -> [Slice<Text>] {
        guard let opening = line.lastIndex(where: { $0.isAny(of: "()") }), line[opening] == UInt8(ascii: "("),
            case let after = rest.drop(while: { !$0.isAny(of: "()\n") }).dropFirst().drop(while: \.isBlank),
            after.prefix(6).map(\.lowercased).elementsEqual("values".utf8)
        else { return [] }
        let column = line[opening...].count { $0 == UInt8(ascii: ",") }
        var (values, rows): ([Slice<Text>], Slice<Text>) = ([], after.dropFirst(6).drop(while: \.isSpace))
        while rows.first == UInt8(ascii: "("), case let row = items(ofListThatBegins: rows), column < row.count,
            let last = row.last
        {
            values.append(row[column])
            rows = rows[last.endIndex...].drop { $0.isSpace || $0.isAny(of: "),") }
        }
        return values
    }

    private static func start(ofStatementIn line: Slice<Text>) -> Int? {
        let lower = line.map(\.lowercased)
        return ["insert into ", "update ", "select ", "delete from "].compactMap { lower.offset(of: $0.utf8) }.min()
            .map { line.startIndex + $0 }
    }

    private static func isPlaceholder(_ word: Slice<Text>) -> Bool {
        word.elementsEqual("?".utf8) || word.elementsEqual("%s".utf8)
            || (word.count > 1 && word.first == UInt8(ascii: "$") && word.dropFirst().allSatisfy(\.isDigit))
    }

    /// The parameters stand in the rest of the statement's line, or in the next two.
    private static func parameter(for placeholder: Slice<Text>, ofStatementAt start: Int) -> Range<Int>? {
        let text = placeholder.base
        let lines = text[placeholder.endIndex...].prefix(reach).split(maxSplits: 3, omittingEmptySubsequences: false) {
            $0 == 0x0A
        }
        let rest = text[placeholder.endIndex..<(lines.prefix(3).last?.endIndex ?? placeholder.endIndex)]
        // PostgreSQL numbers them.
        if let offset = Array(rest).offset(of: Array(placeholder) + " = '".utf8) {
            let quote = rest.startIndex + offset + placeholder.count + 3
            return items(ofListThatBegins: rest[(quote - 1)...]).first.flatMap {
                unquoted($0.prefix { !$0.isLineBreak })
            }
        }
        let earlier = Array(text[start..<placeholder.startIndex])
        let number = Int(Array(placeholder.dropFirst()).lossyText).map { $0 - 1 }
        let index = number ?? earlier.offsets(of: Array(placeholder)).count
        for opening in rest.indices
        where rest[opening].isAny(of: "([") && rest[(opening + 1)...].first?.isAny(of: "'\"0123456789") == true {
            let list = items(ofListThatBegins: rest[opening...])
            if list.indices.contains(index), let value = unquoted(list[index]) { return value }
        }
        return nil
    }

    /// The text begins with the list's bracket.
    private static func items(ofListThatBegins text: Slice<Text>) -> [Slice<Text>] {
        var items: [Slice<Text>] = []
        var (start, depth): (Int, Int) = (text.startIndex + 1, 0)
        var quote: UInt8?
        var offset = start
        while offset < text.endIndex, depth >= 0 {
            let byte = text[offset]
            if quote != nil {
                if byte == UInt8(ascii: "\\") { offset += 1 } else if byte == quote { quote = nil }
            } else if byte.isAny(of: "'\"") {
                quote = byte
            } else if byte.isAny(of: "([") {
                depth += 1
            } else if byte.isAny(of: ",)]\n") {
                if depth == 0 {
                    items.append(text[start..<offset].drop(while: \.isBlank))
                    start = offset + 1
                }
                if byte != UInt8(ascii: ",") { depth -= 1 }
            }
            offset += 1
        }
        return items
    }

    /// A cast may follow its closing quote.
    private static func unquoted(_ item: Slice<Text>) -> Range<Int>? {
        guard let quote = item.first, quote.isAny(of: "'\""), let end = item.dropFirst().lastIndex(of: quote) else {
            return nil
        }
        return item.startIndex + 1..<end
    }
}
