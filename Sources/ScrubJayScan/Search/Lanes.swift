/// Eight bytes of a text, to be tested at once. A test sets the high bit of each byte that passes.
struct Lanes {
    private static var ones: UInt64 { 0x0101_0101_0101_0101 }
    private let word: UInt64

    /// With zeros for the bytes beyond the end.
    @inline(__always) init(_ text: Text, at offset: Int) {
        word =
            offset &+ 8 <= text.count
            ? UnsafeRawBufferPointer(text).loadUnaligned(fromByteOffset: offset, as: UInt64.self)
            : unsafeBitCast(text.block(at: offset), to: (UInt64, UInt64).self).0
    }

    /// Both bounds are ASCII. With `fold` 0x20, a capital counts as its small letter.
    @inline(__always) func within(_ lowest: UInt64, _ highest: UInt64, fold: UInt64 = 0) -> UInt64 {
        let low = word & (0x7F &* Self.ones) | fold &* Self.ones
        return (low &+ (0x80 &- lowest) &* Self.ones) & ~(low &+ (0x7F &- highest) &* Self.ones) & ~word
            & (0x80 &* Self.ones)
    }

    @inline(__always) func equal(_ byte: UInt64) -> UInt64 { within(byte, byte) }

    @inline(__always) static func all(_ passed: UInt64) -> Bool { passed == 0x80 &* ones }

    /// How many bytes have passed a test.
    @inline(__always) static func count(_ passed: UInt64) -> Int {
        Int(truncatingIfNeeded: (passed >> 7 &* ones) >> 56)
    }

    /// The result of a test as eight bits, the first byte's lowest.
    @inline(__always) static func packed(_ passed: UInt64) -> UInt64 { (passed &* 0x0002_0408_1020_4081) >> 56 }
}
