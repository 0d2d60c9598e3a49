import ScrubJayFiles
import ScrubJayFormats

/// Finds the stretches of a text in which escapes hide what rules go by, or binary data.
enum EscapedRuns {
    /// Unless it `isThorough`, only those with an escape that a rule would have gone by.
    static func percent(in text: Text, isThorough: Bool = false) -> [EncodedRuns.Run] {
        var runs: [EncodedRuns.Run] = []
        var index = 0
        while let sign = text.offset(of: "%", from: index) {
            index = sign + 1
            guard let byte = text.hexByte(at: sign + 1) else { continue }
            // `%02x` and the like are formats.
            let isBinary = byte < 0x20 && text[sign...].prefix(24).count { $0 == UInt8(ascii: "%") } >= 3
            guard isThorough || isBinary || byte.isAny(of: ":=\" ") else { continue }
            let belongs: (UInt8) -> Bool = { $0.isAlphanumeric || $0.isAny(of: "%-_.~+*/") }
            var start = sign
            while start > runs.last?.range.upperBound ?? 0, belongs(text[start - 1]) { start -= 1 }
            while index < text.count, belongs(text[index]) { index += 1 }
            if index - start >= 16 { runs.append((start..<index, .percent)) }
        }
        return runs
    }

    /// The lines that soft line breaks join, and a text that is nothing but a short line of escaped binary data.
    static func quotedPrintable(in text: Text) -> [EncodedRuns.Run] {
        if text.count <= 320, text.count(where: { $0 == UInt8(ascii: "=") }) * 8 > text.count,
            text.indices.count(where: { text[$0] == UInt8(ascii: "=") && text.hexByte(at: $0 + 1) != nil }) * 8
                > text.count
        {
            return [(text.indices, .quotedPrintable)]
        }
        var runs: [EncodedRuns.Run] = []
        for ending: StaticString in ["=\n", "=\r\n"] {
            var index = 0
            while let sign = text.offset(of: ending, from: index) {
                index = sign + ending.utf8CodeUnitCount
                // Binary data may stand before the first line.
                let start = text[..<sign].suffix(77).lastIndex { $0 == 0x0A || $0 < 9 }.map { $0 + 1 } ?? 0
                // An encoder breaks a line at 76 characters, but not within an escape.
                guard (72...75).contains(sign - start), !isEndOfBase64(text[start..<sign]) else { continue }
                let end = text[index...].prefix(78).firstIndex(where: \.isLineBreak) ?? min(text.count, index + 78)
                // A short line between two long ones is of the same data.
                if let last = runs.last, (last.range.lowerBound...last.range.upperBound + 160).contains(start) {
                    runs[runs.count - 1].range = last.range.lowerBound..<end
                } else {
                    runs.append((start..<end, .quotedPrintable))
                }
            }
        }
        return runs
    }

    /// Binary data as Python, C and PostgreSQL quote it.
    static func backslashes(in text: Text) -> [EncodedRuns.Run] {
        var runs: [EncodedRuns.Run] = []
        var index = 0
        while let sign = text.offset(of: "\\x", from: index) {
            index = sign + 2
            guard text.hexByte(at: index) ?? 0 >= 0x80, text[index...].prefix(40).count(where: { $0 == 0x5C }) >= 3
            else {
                continue
            }
            let floor = runs.last?.range.upperBound ?? 0
            let line =
                text[floor..<sign].suffix(4096).lastIndex(where: \.isLineBreak).map { $0 + 1 }
                ?? max(floor, sign - 4096)
            let quote = text[line..<sign].indices.last {
                text[$0].isAny(of: "'\"") && ($0 == 0 || text[$0 - 1].isAny(of: "b (=:"))
            }
            while index < text.count, !text[index].isLineBreak,
                quote.map({ text[index] != text[$0] || text[index - 1] == 0x5C }) ?? true
            {
                index += 1
            }
            runs.append(((quote.map { $0 + 1 } ?? line)..<index, .backslashes))
        }
        return runs
    }

    /// The runs of all three kinds that are no text once they are decoded.
    static func binary(in text: Text) -> RangeList {
        let runs = (percent(in: text) + quotedPrintable(in: text) + backslashes(in: text)).filter { range, armor in
            armor.decode(Text(rebasing: text[range]))?.contains { $0 < 9 } == true
        }
        return RangeList(runs.map(\.range))
    }

    private static func isEndOfBase64(_ line: Slice<Text>) -> Bool {
        line.count == 75 && line.dropLast().allSatisfy(\.isBase64) && line.last == UInt8(ascii: "=")
    }
}
