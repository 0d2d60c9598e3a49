import ScrubJayFormats

/// The places at which a program parts a text that is one: between the spans of highlighted code, between wrapped literals, and at the indices
/// by which JavaScript writes an array of bytes as an object.
enum Seams {
    /// The parts of a text around its seams, `reach` bytes to each side.
    static func surroundings(in text: Text, reach: Int) -> [Range<Int>] {
        var parts = RangeList()
        Lanes.forEachPair(
            in: text, where: { $0.equal(0x22) | $0.equal(0x27) | $0.equal(0x3E) },
            then: { $0.within(0x0A, 0x0D) | $0.within(0x30, 0x39) | $0.equal(0x3C) }
        ) { sign in
            let start = text[sign] == UInt8(ascii: ">") ? sign - 6 : sign
            guard start >= 0, let end = end(ofOneAt: start, in: text) else { return sign + 1 }
            parts.append(max(0, start - reach)..<min(text.count, end + reach))
            return end
        }
        return parts.ranges
    }

    /// What lies between the seams in a part of a text.
    static func pieces(of range: Range<Int>, in text: Text) -> [Range<Int>] {
        var (pieces, start): ([Range<Int>], Int) = ([], range.lowerBound)
        for offset in range where offset > start && text[offset].isAny(of: "\"'<") {
            guard let end = end(ofOneAt: offset, in: text), end < range.upperBound else { continue }
            pieces.append(start..<offset)
            start = end
        }
        return pieces + [start..<range.upperBound]
    }

    static func end(ofOneAt start: Int, in text: Text) -> Int? {
        let rest = text[start...].prefix(160)
        guard text[start].isAny(of: "\"'") else {
            return rest.starts(with: "</span><span".utf8) ? rest.dropFirst(12).firstIndex(of: 0x3E).map { $0 + 1 } : nil
        }
        if case let index = rest.dropFirst().prefix(while: \.isDigit), !index.isEmpty {
            let value = rest[index.endIndex...].dropFirst(2).drop(while: \.isBlank)
            return rest[index.endIndex...].starts(with: "\":".utf8) && value.first?.isDigit == true
                ? value.startIndex : nil
        }
        guard rest.dropFirst().first?.isLineBreak == true, case let next = rest.dropFirst().drop(while: \.isSpace),
            let quote = next.prefix(next.first == UInt8(ascii: "b") ? 2 : 1).firstIndex(where: { $0.isAny(of: "\"'") })
        else { return nil }
        return quote + 1
    }
}
