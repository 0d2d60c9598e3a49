internal import CScrubJayLanes

/// Sixteen bytes of a text, to be tested at once. A test gives a bit for each byte that passes, the first one's lowest.
struct Lanes {
    static var count: Int { 16 }

    private let bytes: SIMD16<UInt8>

    /// With zeros for the bytes beyond the end.
    @inline(__always) init(_ text: Text, at offset: Int) { bytes = text.block(at: offset) }

    /// With `fold` 0x20, a capital counts as its small letter.
    @inline(__always) func within(_ lowest: UInt8, _ highest: UInt8, fold: UInt8 = 0) -> UInt64 {
        UInt64(scrubjay_within(bytes, lowest, highest, fold))
    }

    @inline(__always) func equal(_ byte: UInt8) -> UInt64 { within(byte, byte) }

    @inline(__always) var printable: UInt64 { within(0x21, 0x7E) }

    /// The slash comes just before the digits.
    @inline(__always) var base64: UInt64 {
        within(0x61, 0x7A, fold: 0x20) | within(0x2F, 0x39) | equal(0x2B) | equal(0x2D) | equal(0x5F)
    }

    /// The same for the 64 bytes from `offset` on.
    @inline(__always) static func bits(in text: Text, at offset: Int, where test: (Lanes) -> UInt64) -> UInt64 {
        let low = test(Lanes(text, at: offset)) | test(Lanes(text, at: offset &+ 16)) &<< 16
        return low | test(Lanes(text, at: offset &+ 32)) &<< 32 | test(Lanes(text, at: offset &+ 48)) &<< 48
    }

    /// Visits the first offset at which so many bytes in a row pass the test, from 16 to 32. `visit` returns where to go on.
    @inline(__always) static func forEachRun(
        of length: Int, in text: Text, where test: (Lanes) -> UInt64, _ visit: (Int) -> Int
    ) {
        var floor = 0
        var next = bits(in: text, at: 0, where: test)
        var offset = 0
        while offset &+ length <= text.count {
            let own = next
            next = bits(in: text, at: offset &+ 64, where: test)
            var long = UInt128(next) &<< 64 | UInt128(own)
            long &= long &>> 1
            long &= long &>> 2
            long &= long &>> 4
            long &= long &>> 8
            long &= long &>> UInt128(length &- 16)
            while floor < offset &+ 64,
                case let starts = UInt64(truncatingIfNeeded: long) & .max &<< max(0, floor &- offset), starts != 0
            {
                floor = visit(offset &+ starts.trailingZeroBitCount)
            }
            offset &+= 64
        }
    }
}
