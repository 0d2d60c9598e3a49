import ScrubJayFiles
import ScrubJayFormats

/// Finds the few parts of a text in which a known value may stand, in one quick pass. It misses none.
struct HotSpots: Sendable {
    /// The last eight bytes of each spelling without its blanks and zeros, or the last four of a shorter one.
    private var ends: HashFilter
    /// The same under another hash. A chance hit costs a search of thousands of bytes.
    private var endsAgain: HashFilter
    /// A bit for each hash of the last four bytes. Among few values, this alone turns nearly every place away.
    private var mayEnd: [UInt64] = Array(repeating: 0, count: 1 << 12)
    private var hasShortEnds: Bool = false
    /// Whether a spelling is too short to have an end.
    private var isUseless: Bool = false
    private var longest: Int = 0
    /// The most blanks and zeros that one ends in.
    private var longestTail: Int = 0
    private var shortest: Int = .max
    /// The bytes that a spelling may have in it once it is escaped.
    private var isInWord: [Bool] = (0...UInt8.max).map { $0.isBase64 || $0.isAny(of: "\\%&#;=\u{1B}[") }

    init(capacity: Int) {
        ends = HashFilter(words: min(max(capacity, 1 << 10), 1 << 21))
        endsAgain = ends
    }

    /// Without `mayBeEscaped`, it is not looked for under escapes that leave its punctuation as it is.
    mutating func insert(_ spelling: [UInt8], mayBeEscaped: Bool) {
        var word: UInt64 = 0
        var count = 0
        for byte in spelling {
            if byte != 0, mayBeEscaped { isInWord[Int(byte)] = true }
            guard !Self.isPassedOver(byte) else { continue }
            word = word &<< 8 | UInt64(byte)
            count += 1
        }
        let end = count < 8 ? word & 0xFFFF_FFFF : word
        ends.insert(end)
        endsAgain.insert(~end.byteSwapped)
        mayEnd[Self.slot(of: word) >> 6] |= 1 &<< Self.slot(of: word)
        hasShortEnds = hasShortEnds || count < 8
        isUseless = isUseless || count < 4
        longest = max(longest, spelling.count)
        longestTail = max(longestTail, spelling.reversed().prefix(while: Self.isPassedOver).count)
        shortest = min(shortest, spelling.count)
    }

    /// Where a spelling may stand as it is, or broken by white space.
    func plain(in text: Text) -> [Range<Int>] {
        guard !isUseless else { return [text.indices] }
        var spots = RangeList()
        var (index, word): (Int, UInt64) = (0, 0)
        while next(in: text, from: &index, word: &word) {
            guard isEnd(word) || (hasShortEnds && isEnd(word & 0xFFFF_FFFF)) else { continue }
            spots.append(max(0, index - 2 * longest - 257)..<min(text.count, index + longestTail))
        }
        return spots.ranges
    }

    /// Goes on until just after a byte at which a spelling may end. `word` has the last bytes that count.
    @inline(never) private func next(in text: Text, from start: inout Int, word last: inout UInt64) -> Bool {
        mayEnd.withUnsafeBufferPointer { mayEnd in
            var (index, word) = (start, last)
            defer { (start, last) = (index, word) }
            while index < text.count {
                // Programs are full of zeros.
                if index & 7 == 0, index &+ 8 <= text.count,
                    UnsafeRawBufferPointer(text).loadUnaligned(fromByteOffset: index, as: UInt64.self) == 0
                {
                    index &+= 8
                    continue
                }
                let end = min(text.count, (index | 7) &+ 1)
                while index < end {
                    let byte = UInt64(text[index])
                    index &+= 1
                    // Without a branch, which blanks would make hard to foresee.
                    let kept = (Self.blanks &>> min(byte, 63) & 1) &- 1
                    word = word &<< (kept & 8) | byte & kept
                    let slot = Self.slot(of: word)
                    if mayEnd[slot >> 6] &>> slot & kept & 1 == 1 { return true }
                }
            }
            return false
        }
    }

    private func isEnd(_ word: UInt64) -> Bool { ends.mayHold(word) && endsAgain.mayHold(~word.byteSwapped) }

    @inline(__always) private static func slot(of word: UInt64) -> Int {
        Int((UInt32(truncatingIfNeeded: word) &* 0x9E37_79B1) >> 14)
    }

    /// The words that have an escape in them, and are long enough.
    func escaped(in text: Text) -> [Range<Int>] {
        var words: [Range<Int>] = []
        for sign: StaticString in ["\\", "%", "&", "=", "\u{1B}["] {
            var index = 0
            while let offset = text.offset(of: sign, from: index) {
                index = offset + 1
                guard Self.isEscape(at: offset, in: text), case let word = word(around: offset, in: text) else {
                    continue
                }
                index = word.upperBound
                if word.count > shortest { words.append(word) }
            }
        }
        return RangeList(words).ranges
    }

    /// A bit for each blank, and for zero.
    private static var blanks: UInt64 { 0x1_0000_3E01 }

    @inline(__always) private static func isPassedOver(_ byte: UInt8) -> Bool {
        byte <= 0x20 && blanks &>> byte & 1 == 1
    }

    private static func isEscape(at sign: Int, in text: Text) -> Bool {
        guard sign + 1 < text.count else { return false }
        return switch Unicode.Scalar(text[sign]) {
        case "%": text.hexByte(at: sign + 1) != nil
        case "=": text.hexByte(at: sign + 1) != nil || text[sign + 1].isLineBreak
        case "&": text[sign...].prefix(11).contains(UInt8(ascii: ";"))
        default: true
        }
    }

    /// It goes on across a line break that is itself escaped.
    private func word(around sign: Int, in text: Text) -> Range<Int> {
        func belongs(_ index: Int) -> Bool {
            isInWord[Int(text[index])]
                || (text[index].isLineBreak && text[..<index].suffix(2).contains { $0.isAny(of: "=\\") })
        }
        var start = sign
        var end = sign
        while start > 0, belongs(start - 1) { start -= 1 }
        while end < text.count, belongs(end) { end += 1 }
        return start..<end
    }
}
