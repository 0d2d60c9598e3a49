import ScrubJayFormats

/// Finds the value that a statement of SQL's gives a column, in a log, a history or a command. It may follow the statement as a parameter.
enum SQLValues: MentionReader {
    private static let reach: Int = 4096

    private static let verbs: [String] = ["insert ", "replace ", "update ", "select ", "delete "]
    private static let leadsOfSubquery: Set<ArraySlice<UInt8>> = Set(
        words: "in exists = from join as any all where and or")
    /// A later line has one of these before the parameters.
    private static let labels: [String] = [
        "param", "bind", "engine", "generated in", "cached since", "raw sql", "no key",
    ]

    static func candidates(for mention: Mention) -> [Candidate] {
        let text = mention.text
        let rest = text[mention.name.upperBound...].drop { $0.isAny(of: "\"`\\ ") }
        guard rest.first?.isAny(of: ",)=") == true else { return [] }
        let lead = text[..<mention.name.lowerBound].suffix(reach)
        let values = rest.first == UInt8(ascii: "=") ? assigned(rest.dropFirst()) : inserted(after: lead, before: rest)
        guard !values.isEmpty, let statement = start(ofStatementIn: lead) else { return [] }
        let bound = values.filter(isPlaceholder).prefix(64).flatMap { parameters(for: $0, ofStatementAt: statement) }
        return (values.compactMap(unquoted) + bound).map { Candidate(value: $0, setting: .cell) }
    }

    /// A literal after an equals sign is any pair's value.
    private static func assigned(_ rest: Slice<Text>) -> [Slice<Text>] {
        let word = rest.drop(while: \.isBlank).prefix { $0.isAlphanumeric || $0.isAny(of: "?$%") }
        return isPlaceholder(word) ? [word] : []
    }

    private static func inserted(after lead: Slice<Text>, before rest: Slice<Text>) -> [Slice<Text>] {
        guard let closing = rest.prefix(reach).firstIndex(where: { $0.isAny(of: "();{=") }),
            case let after = rest[closing...].dropFirst().drop(while: \.isSpace),
            after.prefix(6).map(\.lowercased).elementsEqual("values".utf8),
            let opening = lead.lastIndex(where: { $0.isAny(of: "()") }), lead[opening] == UInt8(ascii: "(")
        else { return [] }
        let column = lead[opening...].count { $0 == UInt8(ascii: ",") }
        var (values, rows): ([Slice<Text>], Slice<Text>) = ([], after.dropFirst(6).drop(while: \.isSpace))
        while rows.first == UInt8(ascii: "("), case let row = items(ofListThatBegins: rows.prefix(reach)),
            column < row.count,
            let last = row.last
        {
            values.append(row[column])
            rows = rows[last.endIndex...].drop { $0.isSpace || $0.isAny(of: "),") }
        }
        return values
    }

    private static func start(ofStatementIn lead: Slice<Text>) -> Int? {
        var start: Int?
        for line in lead.split(whereSeparator: \.isLineBreak).suffix(8).reversed() {
            let lower = line.map(\.lowercased)
            guard let offset = verbs.compactMap({ lower.offset(of: $0.utf8) }).min() else { continue }
            start = line.startIndex + offset
            // A subquery is only a part of it, and follows one of a few words.
            let before = lead[..<(line.startIndex + offset)].split(whereSeparator: \.isSpace).suffix(2)
            guard let last = before.last, last.last == UInt8(ascii: "("),
                (last.count > 1 ? last.dropLast() : before.first)?.isAny(of: leadsOfSubquery) == true
            else { break }
        }
        return start
    }

    private static func isPlaceholder(_ word: Slice<Text>) -> Bool {
        word.elementsEqual("?".utf8) || word.elementsEqual("%s".utf8)
            || (word.count > 1 && word.first == UInt8(ascii: "$") && word.dropFirst().allSatisfy(\.isDigit))
    }

    /// The parameters stand in the rest of the statement's line, or in the next three. There may be a list for each of many rows.
    private static func parameters(for placeholder: Slice<Text>, ofStatementAt start: Int) -> [Range<Int>] {
        let lines = placeholder.base[placeholder.endIndex...].prefix(4 * reach).split(
            maxSplits: 4, omittingEmptySubsequences: false
        ) { $0 == 0x0A }
        let labelled = lines.dropFirst().prefix(3).first { line in
            let lower = line.map(\.lowercased)
            return labels.contains { lower.holds($0.utf8) }
        }
        return (lines.prefix(1) + [labelled].compactMap { $0 }).flatMap {
            parameters(for: placeholder, ofStatementAt: start, in: $0)
        }
    }

    private static func parameters(for placeholder: Slice<Text>, ofStatementAt start: Int, in line: Slice<Text>)
        -> [Range<Int>]
    {
        let (text, bytes) = (line.base, Array(line))
        // Rails names each of its parameters, as any pair does.
        guard !bytes.holds("[[\"".utf8) else { return [] }
        // PostgreSQL numbers them.
        if let offset = bytes.offset(of: Array(placeholder) + " = '".utf8) {
            let item = items(ofListThatBegins: text[(line.startIndex + offset + placeholder.count + 2)...]).first
            return [item.flatMap(unquoted)].compactMap { $0 }
        }
        let number = Int(Array(placeholder.dropFirst()).lossyText).map { $0 - 1 }
        let index = number ?? Array(text[start..<placeholder.startIndex]).offsets(of: Array(placeholder)).count
        var (values, rest): ([Range<Int>], Slice<Text>) = ([], line)
        while let opening = rest.firstIndex(where: { $0.isAny(of: "([") }) {
            let list = items(ofListThatBegins: rest[opening...].prefix(reach))
            let value = list.indices.contains(index) ? unquoted(list[index]) : nil
            values += [value].compactMap { $0 }
            rest = rest[(value == nil ? opening + 1 : list.last?.endIndex ?? rest.endIndex)...]
        }
        return values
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

    /// A letter may stand before its quotes, and a cast after them.
    private static func unquoted(_ whole: Slice<Text>) -> Range<Int>? {
        let item = whole.dropFirst(whole.first?.isAny(of: "NEbu") == true ? 1 : 0)
        guard let quote = item.first, quote.isAny(of: "'\""), let end = item.dropFirst().lastIndex(of: quote) else {
            return nil
        }
        return item.startIndex + 1..<end
    }
}
