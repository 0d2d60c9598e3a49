import ScrubJayFiles
import ScrubJayFormats

/// Finds the stretches of a text in which escapes hide what rules go by, or binary data.
enum EscapedRuns {
    /// Unless it `isThorough`, only those with an escape that a rule would have gone by.
    static func percent(in text: Text, isThorough: Bool = false) -> [EncodedRuns.Run] {
        var runs: [EncodedRuns.Run] = []
        Lanes.forEachPair(in: text, where: { $0.equal(0x25) }, then: { $0.hexadecimal }) { sign in
            var end = sign + 1
            guard let byte = text.hexByte(at: sign + 1) else { return end }
            // `%02x` and the like are formats.
            let isBinary = byte < 0x20 && text[sign...].prefix(24).count { $0 == UInt8(ascii: "%") } >= 3
            guard isThorough || isBinary || byte.isAny(of: ":=\" ") else { return end }
            let belongs: (UInt8) -> Bool = { $0.isAlphanumeric || $0.isAny(of: "%-_.~+*/") }
            var start = sign
            while start > runs.last?.range.upperBound ?? 0, belongs(text[start - 1]) { start -= 1 }
            while end < text.count, belongs(text[end]) { end += 1 }
            if end - start >= 16 { runs.append((start..<end, .percent)) }
            return end
        }
        return runs
    }

    /// The lines that soft line breaks join, and those with two escapes in a row, or two escaped line breaks.
    static func quotedPrintable(in text: Text) -> [EncodedRuns.Run] {
        var runs: [EncodedRuns.Run] = []
        Lanes.forEachPair(in: text, where: { $0.equal(0x3D) }, then: { $0.within(0x30, 0x46) | $0.within(0x0A, 0x0D) })
        { sign in
            let isPair = isEscape(at: sign, in: text) && isEscape(at: sign + 3, in: text)
            guard isPair || isSoftBreak(at: sign, in: text) || joinsLines(at: sign, in: text) else { return sign + 1 }
            let floor = runs.last?.range.upperBound ?? 0
            // Other text, or binary data, may stand before the first line.
            var start = startOfLine(endingIn: text[floor..<sign])
            // With a log's prefix, the line before is too long to have been known by its own soft break.
            let earlier = text[floor..<start].dropLast(text[floor..<start].suffix(2).count(where: \.isLineBreak))
            if earlier.last == UInt8(ascii: "="), startOfLine(endingIn: earlier) + 76 < earlier.endIndex {
                start = startOfLine(endingIn: earlier)
            }
            let index = endOfLines(from: sign, in: text)
            // A short line between two long ones is of the same data.
            if let last = runs.last, start <= floor + 160 {
                runs[runs.count - 1].range = last.range.lowerBound..<index
            } else {
                runs.append((start..<index, .quotedPrintable))
            }
            return index
        }
        return runs
    }

    /// Whether each equals sign in such a run is an escape or a soft break. Settings and logs have others.
    static func isOnlyMail(_ run: Range<Int>, in text: Text) -> Bool {
        run.allSatisfy { offset in
            text[offset] != UInt8(ascii: "=") || isEscape(at: offset, in: text)
                || text[(offset + 1)...].first?.isLineBreak != false
        }
    }

    /// Mail and strings escape some of base85's own digits, which may be all that shows of them.
    static func escaping(inDense run: Text) -> Armor? {
        let isMail = run.offset(of: "=3D", from: 0) != nil && isOnlyMail(run.indices, in: run)
        var (index, isString): (Int, Bool) = (0, false)
        while let sign = run.offset(of: "\\", from: index) {
            isString = run[(sign + 1)...].first?.isAny(of: "\\\"'") != false
            index = isString ? sign + 2 : run.count
        }
        return isMail ? .quotedPrintable : isString ? .backslashes : nil
    }

    @inline(__always) private static func isEscape(at sign: Int, in text: Text) -> Bool {
        text.hexByte(at: sign + 1) != nil && text[sign] == UInt8(ascii: "=") && !text[sign + 1].isLowercase
            && !text[sign + 2].isLowercase
    }

    @inline(__always) private static func joinsLines(at sign: Int, in text: Text) -> Bool {
        text.hexByte(at: sign + 1) == 0x0A && isEscape(at: sign, in: text)
            && Text(rebasing: text[(sign + 3)...].prefix(80)).offset(of: "=0A", from: 0) != nil
    }

    /// An encoder breaks a line at 76 characters, but not within an escape. A longer one counts if escapes stand around its end.
    @inline(__always) private static func isSoftBreak(at sign: Int, in text: Text) -> Bool {
        guard sign + 1 < text.count, text[sign + 1].isLineBreak, sign >= 72 else { return false }
        let start = text[..<sign].suffix(77).lastIndex { $0 == 0x0A || $0 < 9 }.map { $0 + 1 } ?? 0
        guard sign - start > 75 else { return sign - start >= 72 && !isEndOfBase64(text[start..<sign]) }
        return text[sign - 1] != UInt8(ascii: "=")
            && (sign - 72..<min(text.count, sign + 76)).contains { isEscape(at: $0, in: text) }
    }

    private static func startOfLine(endingIn text: Slice<Text>) -> Int {
        let near = text.suffix(160)
        return near.lastIndex { $0 == 0x0A || $0 < 9 }.map { $0 + 1 } ?? near.startIndex
    }

    private static func endOfLines(from start: Int, in text: Text) -> Int {
        var end = start
        while true {
            end = text[end...].prefix(160).prefix { !$0.isLineBreak && $0 >= 9 }.endIndex
            guard end < text.count, text[end].isLineBreak, text[end - 1] == UInt8(ascii: "=") else { return end }
            end += text[end...].starts(with: "\r\n".utf8) ? 2 : 1
        }
    }

    /// Binary data as Python, C and PostgreSQL quote it.
    static func backslashes(in text: Text) -> [EncodedRuns.Run] {
        var runs: [EncodedRuns.Run] = []
        Lanes.forEachPair(in: text, where: { $0.equal(0x5C) }, then: { $0.equal(0x78) }) { sign in
            var index = sign + 2
            guard text.hexByte(at: index) ?? 0 >= 0x80, text[index...].prefix(40).count(where: { $0 == 0x5C }) >= 3
            else { return index }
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
            return index
        }
        return runs
    }

    /// The strings in which `\n` parts the lines of base64, uuencode or a hex dump, as when a log quotes a document.
    static func quotedLines(in text: Text) -> [EncodedRuns.Run] {
        func isEnd(_ offset: Int, ofStringIn quote: UInt8?) -> Bool {
            let isQuote = quote.map { text[offset] == $0 } ?? text[offset].isAny(of: "\"'")
            return text[offset].isLineBreak || (isQuote && (offset == 0 || text[offset - 1] != 0x5C))
        }
        var runs: [EncodedRuns.Run] = []
        Lanes.forEachPair(in: text, where: { $0.equal(0x5C) }, then: { $0.equal(0x6E) }) { sign in
            var index = sign + 2
            let isInBase64 = text[..<sign].suffix(40).reversed().prefix(while: \.isBase64).count == 40
            guard
                isInBase64 || text[index...].starts(with: "00000010".utf8)
                    || isUUHeader(text[..<sign], before: text[index...])
            else { return index }
            let floor = max(runs.last?.range.upperBound ?? 0, sign - 4096)
            let opening = (floor..<sign).last { isEnd($0, ofStringIn: nil) }
            let quote = opening.flatMap { text[$0].isLineBreak ? nil : text[$0] }
            index = (index..<text.count).first { isEnd($0, ofStringIn: quote) } ?? text.count
            runs.append(((opening.map { $0 + 1 } ?? floor)..<index, .backslashes))
            return index
        }
        return runs
    }

    private static func isUUHeader(_ line: Slice<Text>, before rest: Slice<Text>) -> Bool {
        rest.prefix(16).allSatisfy { (0x20...0x60).contains($0) }
            && Text(rebasing: line.suffix(128)).offset(of: "begin ", from: 0) != nil
    }

    /// The runs of all three kinds that are no text once they are decoded.
    static func binary(in text: Text) -> RangeList { RangeList(binaryRuns(in: text, layers: 3)) }

    private static func binaryRuns(in text: Text, layers: Int) -> [Range<Int>] {
        guard layers > 0 else { return [] }
        let runs =
            percent(in: text, isThorough: true)
            + quotedPrintable(in: text).filter { isOnlyMail($0.range, in: text) || hasEscapedZeros(text[$0.range]) }
            + backslashes(in: text)
        return runs.filter { range, armor in
            guard let decoded = armor.decode(Text(rebasing: text[range])) else { return false }
            return decoded.contains { $0 < 9 }
                || decoded.withUnsafeBufferPointer { !binaryRuns(in: $0, layers: layers - 1).isEmpty }
        }.map(\.range)
    }

    private static func hasEscapedZeros(_ run: Slice<Text>) -> Bool {
        Text(rebasing: run).offset(of: "=00=", from: 0) != nil
    }

    private static func isEndOfBase64(_ line: Slice<Text>) -> Bool {
        line.count == 75 && line.dropLast().allSatisfy(\.isBase64) && line.last == UInt8(ascii: "=")
    }
}
