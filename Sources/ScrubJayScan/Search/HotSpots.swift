import ScrubJayFiles
import ScrubJayFormats

/// Finds the few parts of a text in which a known value may stand, in one quick pass. It misses none.
struct HotSpots: Sendable {
    private static let blockSize: Int = 512
    /// A spelling of more bytes is a long one.
    private static let usualLength: Int = 256
    /// 1 for each byte that counts, and 0 for a blank or a zero.
    private static let weights: [UInt8] = (0...UInt8.max).map { isPassedOver($0) ? 0 : 1 }

    /// The last eight bytes of each spelling without its blanks and zeros, or the last four of a shorter one.
    private var ends: HashFilter
    /// The same under another hash. A chance hit costs a search of thousands of bytes.
    private var endsAgain: HashFilter
    /// Those of the long spellings, such as a private key's, for which a search must begin much further back.
    private var longEnds: HashFilter = HashFilter(words: 1 << 12)
    /// Two bits for each hash of four bytes among the last seven. Among few values, this alone turns nearly every place away.
    private var mayEnd: [UInt64] = Array(repeating: 0, count: 1 << 12)
    /// For how many places one look at `mayEnd` answers.
    private var stride: Int = 4
    private var hasShortEnds: Bool = false
    /// Whether a spelling is too short to have an end.
    private var isUseless: Bool = false
    private var longest: Int = 0
    /// The most blanks and zeros that one ends in.
    private var longestTail: Int = 0
    private var shortest: Int = .max
    /// The bytes that a spelling may have in it once it is escaped.
    private var isInWord: [Bool] = (0...UInt8.max).map { $0.isBase64 || $0.isAny(of: "\\%&#;=?\u{1B}[{}") }
    /// Which of the bytes that are most common between words are among those.
    private var hasLowBytes: Bool = false
    private var hasBlank: Bool = false
    private var hasHighBytes: Bool = false

    init(capacity: Int) {
        ends = HashFilter(words: min(max(capacity, 1 << 10), 1 << 21))
        endsAgain = ends
    }

    /// Without `mayBeEscaped`, it is not looked for under escapes that leave its punctuation as it is.
    mutating func insert(_ spelling: [UInt8], mayBeEscaped: Bool) {
        var word: UInt64 = 0
        var count = 0
        for byte in spelling {
            if byte != 0, mayBeEscaped, !isInWord[Int(byte)] {
                isInWord[Int(byte)] = true
                hasLowBytes = hasLowBytes || byte <= 8
                hasBlank = hasBlank || byte == 0x20
                hasHighBytes = hasHighBytes || byte >= 0x80
            }
            guard !Self.isPassedOver(byte) else { continue }
            word = word &<< 8 | UInt64(byte)
            count += 1
        }
        let end = count < 8 ? word & 0xFFFF_FFFF : word
        ends.insert(end)
        endsAgain.insert(~end.byteSwapped)
        if spelling.count > Self.usualLength { longEnds.insert(end) }
        for back in 0..<(count < 7 ? 1 : 4) {
            let (slot, bits) = Self.place(of: UInt32(truncatingIfNeeded: word >> (8 * back)).bigEndian)
            mayEnd[slot] |= 1 &<< bits.0 | 1 &<< bits.1
        }
        if count < 7 { stride = 1 }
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
        // The last eight bytes that count are kept in front of the next block's.
        withUnsafeTemporaryAllocation(of: UInt8.self, capacity: Self.blockSize + 8) { kept in
            kept.initialize(repeating: 0)
            let raw = UnsafeMutableRawBufferPointer(kept)
            for start in Swift.stride(from: 0, to: text.count, by: Self.blockSize) {
                let end = min(text.count, start + Self.blockSize)
                let count = Self.gather(Text(rebasing: text[start..<end]), into: kept)
                if case let length = longestEnding(among: count, in: raw), length > 0 {
                    spots.append(max(0, start - 2 * length - 257)..<min(text.count, end + longestTail))
                }
                raw.storeBytes(of: raw.loadUnaligned(fromByteOffset: count, as: UInt64.self), as: UInt64.self)
            }
        }
        return spots.ranges
    }

    /// Puts the bytes that count behind the first eight of `kept`, and returns how many they are.
    @inline(never) private static func gather(_ block: Text, into kept: UnsafeMutableBufferPointer<UInt8>) -> Int {
        weights.withUnsafeBufferPointer { weights in
            var count = 0
            // Without a branch, which blanks would make hard to foresee.
            for byte in block {
                kept[count &+ 8] = byte
                count &+= Int(weights[Int(byte)])
            }
            return count
        }
    }

    /// Whether any place among these bytes passes `mayEnd`. The loop has no other branch, and stays in registers.
    @inline(never) private static func hasSuspect(
        among count: Int, in kept: UnsafeMutableRawBufferPointer, by mayEnd: UnsafeBufferPointer<UInt64>,
        from index: inout Int, every stride: Int
    ) -> Bool {
        var next = index
        defer { index = next }
        while next < count {
            let (slot, bits) = place(of: kept.loadUnaligned(fromByteOffset: next &+ 5, as: UInt32.self))
            if mayEnd[slot] &>> bits.0 & mayEnd[slot] &>> bits.1 & 1 == 1 { return true }
            next &+= stride
        }
        return false
    }

    /// How long a spelling that ends among these bytes may be, or 0.
    private func longestEnding(among count: Int, in kept: UnsafeMutableRawBufferPointer) -> Int {
        mayEnd.withUnsafeBufferPointer { mayEnd in
            var (index, length): (Int, Int) = (0, 0)
            while Self.hasSuspect(among: count, in: kept, by: mayEnd, from: &index, every: stride) {
                for last in index..<min(count, index + stride) {
                    let word = UInt64(bigEndian: kept.loadUnaligned(fromByteOffset: last &+ 1, as: UInt64.self))
                    guard isEnd(word) || (hasShortEnds && isEnd(word & 0xFFFF_FFFF)) else { continue }
                    if longEnds.mayHold(word) || longEnds.mayHold(word & 0xFFFF_FFFF) { return longest }
                    length = min(longest, Self.usualLength)
                }
                index += stride
            }
            return length
        }
    }

    private func isEnd(_ word: UInt64) -> Bool { ends.mayHold(word) && endsAgain.mayHold(~word.byteSwapped) }

    /// For four bytes as they lie in memory. A shift takes only the lowest six bits of each of `bits`.
    @inline(__always) private static func place(of bytes: UInt32) -> (slot: Int, bits: (UInt64, UInt64)) {
        let hash = UInt64(bytes) &* 0x9E37_79B9_7F4A_7C15
        return (Int(hash >> 52), (hash >> 46, hash >> 40))
    }

    /// The words that have an escape in them, and are long enough.
    func escaped(in text: Text) -> [Range<Int>] {
        var words: [Range<Int>] = []
        var floor = 0
        for start in Swift.stride(from: 0, to: text.count, by: 64) where start + 64 > floor {
            var signs = Lanes.bits(in: text, at: start) {
                $0.equal(0x5C) | $0.within(0x25, 0x26) | $0.equal(0x3D) | $0.equal(0x1B)
            }
            guard signs != 0 else { continue }
            if shortest >= 7 { signs &= ~Self.amongBreaks(breaks(in: text, at: start)) }
            while signs != 0 {
                let offset = start + signs.trailingZeroBitCount
                signs &= signs - 1
                guard offset >= floor, Self.isEscape(at: offset, in: text) else { continue }
                let word = word(around: offset, in: text)
                floor = word.upperBound
                if word.count > shortest { words.append(word) }
            }
        }
        return RangeList(words).ranges
    }

    /// Some of the 64 bytes from this offset on that no word has.
    @inline(__always) private func breaks(in text: Text, at start: Int) -> UInt64 {
        let (lastLow, blank): (UInt8, UInt8) = (hasLowBytes ? 0 : 8, hasBlank ? 0 : 0x20)
        let high: UInt64 = hasHighBytes ? 0 : .max
        return Lanes.bits(in: text, at: start) {
            $0.within(0, lastLow) | $0.equal(blank) | $0.within(0x80, 0xFF) & high
        }
    }

    /// The bytes that have a break within four places on each side, and so are in a word of at most seven.
    @inline(__always) private static func amongBreaks(_ breaks: UInt64) -> UInt64 {
        let (before, after) = (breaks &<< 1 | breaks &<< 2, breaks &>> 1 | breaks &>> 2)
        return (before | before &<< 2) & (after | after &>> 2)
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
        case "=": text.hexByte(at: sign + 1) != nil || text[sign + 1].isAny(of: "?\r\n")
        case "&": text[sign...].prefix(11).contains(UInt8(ascii: ";"))
        case "\u{1B}": text[sign + 1] == UInt8(ascii: "[")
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
