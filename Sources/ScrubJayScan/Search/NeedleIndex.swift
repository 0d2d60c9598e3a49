/// Finds where any of a great many byte strings may end in a text. It keeps only their hashes, a few bytes for each.
///
/// A hash grows backwards from an end, so that needles with the same tail cost no more than one. Filters of the
/// needles' tails, at doubling lengths, stop that early.
struct NeedleIndex: Sendable {
    static let shortest: Int = 4
    /// A slot has a value's number plus one in its low bits, and bits of the needle's hash above them.
    private static let valueMask: UInt32 = 1 << 23 - 1

    private var slots: [UInt32]
    private var hasLength: [Bool]
    private var hasShortNeedles: Bool = false
    private var longest: Int = 0
    /// The last eight bytes of each needle, or the last four of a shorter one.
    private var ends: HashFilter
    /// The last 16, 32 and so on, and the whole.
    private var tails: HashFilter

    /// There is room for `capacity` needles, of up to `longest` bytes.
    init(capacity: Int, longest: Int) {
        slots = [UInt32](repeating: 0, count: capacity + capacity / 8 + 1)
        hasLength = [Bool](repeating: false, count: longest + 1)
        ends = HashFilter(capacity: capacity)
        tails = HashFilter(capacity: capacity)
    }

    mutating func insert(_ needle: [UInt8], value: Int) {
        guard needle.count >= Self.shortest else { return }
        hasLength[needle.count] = true
        hasShortNeedles = hasShortNeedles || needle.count < 8
        longest = max(longest, needle.count)
        ends.insert(needle.suffix(needle.count < 8 ? 4 : 8).reduce(0) { $0 << 8 | UInt64($1) })
        var hash: UInt64 = 0
        for length in 1...needle.count {
            hash = Self.extend(hash, with: needle[needle.count - length])
            if Self.isCheckpoint(length) || length == needle.count { tails.insert(hash) }
        }
        let entry = Self.mark(of: hash) | UInt32(value + 1)
        var slot = hash.scaled(to: slots.count)
        while slots[slot] != 0, slots[slot] != entry { slot = (slot + 1) % slots.count }
        slots[slot] = entry
    }

    /// Reports each range that is probably a needle, with its value. The caller compares the bytes.
    func forEachCandidate(in text: Text, _ body: (Range<Int>, Int) -> Void) {
        var word: UInt64 = 0
        for index in text.indices {
            word = word &<< 8 | UInt64(text[index])
            if ends.mayHold(word) {
                lookBack(from: index + 1, by: longest, in: text, body)
            } else if hasShortNeedles, ends.mayHold(word & 0xFFFF_FFFF) {
                lookBack(from: index + 1, by: 7, in: text, body)
            }
        }
    }

    private func lookBack(from end: Int, by reach: Int, in text: Text, _ body: (Range<Int>, Int) -> Void) {
        var hash: UInt64 = 0
        for length in stride(from: 1, through: min(reach, end), by: 1) {
            hash = Self.extend(hash, with: text[end - length])
            if Self.isCheckpoint(length), !tails.mayHold(hash) { return }
            guard hasLength[length], tails.mayHold(hash) else { continue }
            var slot = hash.scaled(to: slots.count)
            while slots[slot] != 0 {
                if slots[slot] & ~Self.valueMask == Self.mark(of: hash) {
                    body(end - length..<end, Int(slots[slot] & Self.valueMask) - 1)
                }
                slot = (slot + 1) % slots.count
            }
        }
    }

    private static func isCheckpoint(_ length: Int) -> Bool { length >= 16 && length.nonzeroBitCount == 1 }
    private static func extend(_ hash: UInt64, with byte: UInt8) -> UInt64 { (hash &+ UInt64(byte) &+ 1).mixed }
    private static func mark(of hash: UInt64) -> UInt32 { UInt32(truncatingIfNeeded: hash) & ~valueMask }
}

/// A Bloom filter whose three bits for a key lie in one word.
struct HashFilter {
    private var words: [UInt64]

    init(capacity: Int) { words = [UInt64](repeating: 0, count: max(capacity / 6, min(capacity, 1 << 17), 1 << 10)) }

    init(words count: Int) { words = [UInt64](repeating: 0, count: count) }

    mutating func insert(_ key: UInt64) { words[key.mixed.scaled(to: words.count)] |= Self.bits(of: key.mixed) }

    func mayHold(_ key: UInt64) -> Bool {
        let bits = Self.bits(of: key.mixed)
        return words[key.mixed.scaled(to: words.count)] & bits == bits
    }

    private static func bits(of hash: UInt64) -> UInt64 { 1 &<< hash | 1 &<< (hash >> 6) | 1 &<< (hash >> 12) }
}

extension UInt64 {
    /// Spreads each bit over all, by folding a product with 2⁶⁴ divided by the golden ratio.
    fileprivate var mixed: UInt64 {
        let product = multipliedFullWidth(by: 0x9E37_79B9_7F4A_7C15)
        return product.high ^ product.low
    }

    /// A number below `count`, from the high bits.
    fileprivate func scaled(to count: Int) -> Int { Int(multipliedFullWidth(by: UInt64(count)).high) }
}
