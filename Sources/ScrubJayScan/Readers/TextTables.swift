import ScrubJayFormats

/// Reads the tables that stand in other text: Markdown's, a wiki's, HTML's with a row in each line, and those that programs print.
enum TextTables: MentionReader {
    private enum Separator: CaseIterable {
        case markup, wiki, bar, tab, comma, blanks
    }

    private static let longestLine: Int = 2048
    private static let secretKeys: Set<ArraySlice<UInt8>> = Set(
        words: "api secret private encryption master pre-shared")

    static func candidates(for mention: Mention) -> [Candidate] {
        let text = mention.text
        // Most mentions are in the middle of a sentence, and end no cell.
        let next = text[mention.name.upperBound...].prefix(8).drop { $0.isAny(of: "`*\"'") }
        guard next.first != 0x20 || next.dropFirst().first?.isAlphanumeric != true,
            next.first?.isAny(of: ":=/)(") != true,
            next.first != UInt8(ascii: "<") || text[next.startIndex...].starts(with: "</t".utf8)
                || text[next.startIndex...].starts(with: "<t".utf8),
            next.first?.isAny(of: ",;") != true || text[next.startIndex...].dropFirst().first != 0x20,
            let line = line(around: mention.name.lowerBound, in: text)
        else { return [] }
        let isOfWiki = text[line].starts(with: "||".utf8) || text[line].first == UInt8(ascii: "!")
        // The commas of JSON part no cells.
        let isJSON = text[line].contains(UInt8(ascii: "{")) && Array(text[line]).holds("\":".utf8)
        for separator in Separator.allCases where separator == .wiki ? isOfWiki : separator != .comma || !isJSON {
            let row = cells(of: line, in: text, by: separator)
            guard row.count >= 2, let column = row.firstIndex(where: { $0.overlaps(mention.name) }) else { continue }
            // A heading has few words, and its last tells.
            guard row[column].upperBound == mention.name.upperBound, row[column].count <= mention.name.count + 20 else {
                return []
            }
            let isTop =
                line.lowerBound < 2
                || Self.line(around: line.lowerBound - 1, in: text).map {
                    isRule(text[$0]) || cells(of: $0, in: text, by: separator).count != row.count
                } == true
            let beside =
                separator == .blanks && row.count > 2
                ? [] : Array(row[(column + 1)...].prefix(separator == .bar ? 2 : 1))
            let below = isTop ? values(below: line, column: column, of: row.count, in: text, by: separator) : []
            let key = key(ofHeading: text[row[column]])
            return (beside + below).map { Candidate(value: $0, setting: .cell, key: key) }
        }
        return []
    }

    /// "Key" alone says little, so the word before it decides.
    private static func key(ofHeading heading: Slice<Text>) -> StaticString? {
        let words = heading.split(whereSeparator: \.isBlank)
        guard Array(heading).ends(inAnyCase: " key"), let kind = words.dropLast().last else { return nil }
        return kind.isAny(of: Prose.networks) ? "password" : kind.isAny(of: secretKeys) ? "api_key" : nil
    }

    private static func values(
        below heading: Range<Int>, column: Int, of width: Int, in text: Text, by separator: Separator
    ) -> [Range<Int>] {
        var values: [Range<Int>] = []
        var last = heading
        while case let start = last.upperBound + (text[last.upperBound...].starts(with: "\r\n".utf8) ? 2 : 1),
            start < text.count,
            let line = line(around: start, in: text), !line.isEmpty
        {
            last = line
            let row = cells(of: line, in: text, by: separator)
            guard !isRule(text[line]) || !values.isEmpty else { continue }
            guard row.count == width, !isRule(text[line]) else { break }
            values.append(row[column])
        }
        return values
    }

    /// For the offset of a line break, the line that it ends.
    private static func line(around offset: Int, in text: Text) -> Range<Int>? {
        let (before, after) = (text[..<offset].suffix(longestLine), text[offset...].prefix(longestLine))
        let start = before.lastIndex(of: 0x0A).map { $0 + 1 } ?? before.startIndex
        let end = after.firstIndex(where: \.isLineBreak) ?? after.endIndex
        return end - start < longestLine ? start..<end : nil
    }

    private static func isRule(_ line: Slice<Text>) -> Bool {
        let words = line.split { !$0.isAlphanumeric }
        return words.isEmpty
            ? line.count > 2 || line.elementsEqual("|-".utf8)
            : words.allSatisfy { word in ["thead", "tbody"].contains { word.elementsEqual($0.utf8) } }
    }

    private static func cells(of line: Range<Int>, in text: Text, by separator: Separator) -> [Range<Int>] {
        var parts: [Range<Int>] = []
        var start = line.lowerBound
        var offset = start
        while offset < line.upperBound {
            let width: Int =
                switch separator {
                case .markup: text[offset] == UInt8(ascii: "<") ? lengthOfCellBreak(text[offset..<line.upperBound]) : 0
                case .wiki: lengthOfWikisBreak(at: offset, in: text[line])
                case .bar:
                    text[offset] == UInt8(ascii: "|")
                        ? 1 : text[offset] == 0xE2 && text[offset...].starts(with: "│".utf8) ? 3 : 0
                case .tab: text[offset] == 0x09 ? 1 : 0
                case .comma: text[offset].isAny(of: ",;") && text[(offset + 1)...].first != 0x20 ? 1 : 0
                case .blanks:
                    text[offset] == 0x20 && offset + 1 < text.count && text[offset + 1] == 0x20
                        ? text[offset..<line.upperBound].prefix { $0 == 0x20 }.count : 0
                }
            if width > 0 {
                if separator != .blanks || offset > start { parts.append(start..<offset) }
                start = offset + width
            }
            offset += max(width, 1)
        }
        guard !parts.isEmpty else { return [] }
        return
            (parts
            + (start < line.upperBound || separator != .blanks ? [min(start, line.upperBound)..<line.upperBound] : []))
            .map { inside(text[$0]) }
    }

    /// A sign may be doubled. Only a row of headings has exclamation marks.
    private static func lengthOfWikisBreak(at offset: Int, in line: Slice<Text>) -> Int {
        let sign = line[offset]
        guard sign == UInt8(ascii: "|") || (sign == UInt8(ascii: "!") && line.first == sign) else { return 0 }
        return line[(offset + 1)...].first == sign ? 2 : 1
    }

    /// Of the tags between two cells of HTML.
    private static func lengthOfCellBreak(_ rest: Slice<Text>) -> Int {
        guard !rest.starts(with: "<thead".utf8) else { return 0 }
        guard ["<td", "<th", "</td></tr", "</th></tr"].contains(where: { rest.starts(with: $0.utf8) }) else {
            return rest.starts(with: "</t".utf8) && rest.dropFirst(5).starts(with: "<t".utf8)
                ? 5 + lengthOfCellBreak(rest.dropFirst(5)) : 0
        }
        return rest.prefix { $0 != UInt8(ascii: ">") }.count + 1
    }

    /// Without blanks, and without quotes or Markdown's marks around it.
    private static func inside(_ cell: Slice<Text>) -> Range<Int> {
        var rest = cell.drop(while: \.isBlank)
        rest = rest.dropLast(rest.reversed().prefix(while: \.isBlank).count)
        while rest.count > 2, rest.first == rest.last, rest.first?.isAny(of: "`*\"'") == true {
            rest = rest.dropFirst().dropLast()
        }
        return rest.indices
    }
}
