import ScrubJayFiles
import ScrubJayFormats

/// Finds the armors that use most of ASCII, and so have no character by which to tell where they end.
enum DenseRuns {
    private static let blockSize: Int = 64

    /// `probes` are the places, in their order, at which a long word is no name.
    static func all(in text: Text, around probes: [Int]) -> [EncodedRuns.Run] {
        if let lone = lone(text) { return [lone] }
        var runs: [EncodedRuns.Run] = []
        var offset = 0
        // A probe may reach into the next block.
        for block in probes.lazy.flatMap({ $0 / blockSize...$0 / blockSize + 1 }) where block * blockSize >= offset {
            offset = block * blockSize
            guard offset + blockSize <= text.count, isDense(text, at: offset) else {
                offset += blockSize
                continue
            }
            let floor = runs.last?.range.upperBound ?? 0
            var start = offset
            while start > floor, offset - start < 4 * blockSize, isDigit(text[start - 1]) { start -= 1 }
            while offset + blockSize <= text.count, isDense(text, at: offset) { offset += blockSize }
            // A block may begin or end with a few bytes of the binary data around the run.
            while start < offset, !isDigit(text[start]) { start += 1 }
            var end = text[offset...].prefix(4 * blockSize).prefix(while: isDigit).endIndex
            let next = end
            while end > start, !isDigit(text[end - 1]) { end -= 1 }
            runs.append((start..<end, .base85))
            offset = next
        }
        return runs
    }

    private static func isDigit(_ byte: UInt8) -> Bool { byte > 0x20 && byte < 0x7F }

    /// What follows one of the clues' headers, if it is under that armor.
    static func body(after header: Int, in text: Text, under armor: Armor) -> EncodedRuns.Run? {
        if armor == .numberList { return (NumberLists.run(from: header, in: text), armor) }
        guard armor == .hexList else {
            return text[header...].prefix(512).firstIndex(of: 0x0A).flatMap {
                countedLines(from: $0 + 1, in: text, under: armor)
            }
        }
        guard let colon = text[header...].prefix(8).firstIndex(of: UInt8(ascii: ":")) else { return nil }
        var end = colon + 1
        while text.hexByte(at: end) != nil {
            end += 2
            guard text[end...].first == UInt8(ascii: ",") else { break }
            end = text[(end + 1)...].prefix(16).prefix { $0 == 0x5C || $0.isSpace }.endIndex
        }
        return end - colon > 24 ? (colon + 1..<end, armor) : nil
    }

    /// The lines from this offset on that are uuencoded, or of a binary patch. Each says how many bytes it has.
    private static func countedLines(from start: Int, in text: Text, under armor: Armor) -> EncodedRuns.Run? {
        lines(from: start, in: text) {
            (armor == .gitPatch ? Armor.countOfPatch(line: $0) : Armor.countOfUU(line: $0)) != nil
        }.map { ($0, armor) }
    }

    /// Other text may happen to have the form of such a last line.
    static func withoutLastLine(_ lines: Range<Int>, in text: Text) -> Range<Int> {
        lines.lowerBound..<(text[lines].dropLast(2).lastIndex(where: \.isLineBreak) ?? lines.lowerBound)
    }

    /// The lines from this offset on that are a dump.
    static func hexDump(from start: Int, in text: Text) -> EncodedRuns.Run? {
        guard start == 0 || text[start - 1].isLineBreak || text[start...].prefix(9).last == UInt8(ascii: ":") else {
            return nil
        }
        return lines(from: start, in: text) {
            $0.first == UInt8(ascii: "*") || $0.prefix { $0.hexValue != nil }.count >= 6
        }
        .map { ($0, .hexDump) }
    }

    /// Whether a run that cannot be decoded is random, and no minified code or the like.
    static func isRandom(_ run: Text) -> Bool {
        // Zeros may lie around it.
        let kept = run.indices.lazy.filter { $0 < 2 || run[$0] != run[$0 - 1] || run[$0] != run[$0 - 2] }
        return Array(kept.prefix(1024).map { run[$0] }).withUnsafeBufferPointer { isRandom(sample: $0[...]) }
    }

    private static func isRandom(sample: Slice<Text>) -> Bool {
        let hasWord =
            sample.count < 200
            && [\UInt8.isLowercase, \.isUppercase].contains { isOfCase in
                sample.split { !$0[keyPath: isOfCase] }.contains { $0.count >= 8 }
            }
        // Code has blanks between its words, and base85 at most before a line.
        guard zip(sample, sample.dropFirst()).count(where: { $0 > 0x20 && $1 == 0x20 }) * 64 < sample.count else {
            return false
        }
        // A list of characters in their order is no data.
        guard zip(sample, sample.dropFirst()).count(where: { $0 &+ 1 == $1 }) * 8 < sample.count else { return false }
        return !hasWord && Set(sample.filter { !$0.isBase64 && !$0.isSpace }).count >= min(12, sample.count / 8)
            && Noise.isNoise(sample, alphabet: sample.count < 200 ? 120 : 110)
    }

    static func lines(from start: Int, in text: Text, while belongs: (Slice<Text>) -> Bool) -> Range<Int>? {
        var end = start
        while case let line = text[end...].prefix(256).prefix(while: { !$0.isLineBreak }), belongs(line) {
            end = line.endIndex + text[line.endIndex...].prefix(2).prefix(while: \.isLineBreak).count
        }
        return end - start >= 16 ? start..<end : nil
    }

    /// A text that is nothing else.
    private static func lone(_ text: Text) -> EncodedRuns.Run? {
        if let run = countedLines(from: 0, in: text, under: .uuencode), run.range.count + 8 > text.count { return run }
        let start = text.prefix(1024)
        guard start.allSatisfy({ isDigit($0) || $0.isLineBreak }), text.offset(of: " ", from: 0) == nil,
            !start.starts(with: "http".utf8)
        else { return nil }
        // Zero bytes are zeros in two of the alphabets, and a `z` in the third.
        let symbols = start.count { !$0.isBase64 && !$0.isAny(of: ".:=\r\n!") }
        return symbols >= (text.count < blockSize ? 1 : 2)
            && start.count { $0.isUppercase } * 8 >= start.count { !$0.isAny(of: "0z!") }
            ? (text.indices, .base85) : nil
    }

    @inline(__always) private static func isDense(_ text: Text, at offset: Int) -> Bool {
        let printable = Lanes.bits(in: text, at: offset) { $0.printable }
        // At most four bytes are other ones.
        guard (0..<4).reduce(~printable, { gaps, _ in gaps & (gaps &- 1) }) == 0 else { return false }
        let capitals = Lanes.bits(in: text, at: offset) { $0.within(0x41, 0x5A) }
        let plain = Lanes.bits(in: text, at: offset) {
            $0.within(0x61, 0x7A) | $0.within(0x2D, 0x39) | $0.equal(0x2B) | $0.equal(0x5F)
        }
        guard capitals.nonzeroBitCount >= 8, (printable & ~capitals & ~plain).nonzeroBitCount >= 5 else { return false }
        return Noise.isNoise(text[offset..<offset + blockSize], alphabet: 85)
    }
}
