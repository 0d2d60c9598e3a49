internal import CScrubJayLanes

/// Sixteen bytes of a text, to be tested at once. A test gives a bit for each byte that passes, the first one's lowest.
struct Lanes {
    static var count: Int { 16 }

    private let bytes: SIMD16<UInt8>

    /// With zeros for the bytes beyond the end.
    @inline(__always) init(_ text: Text, at offset: Int) { bytes = text.block(at: offset) }

    @inline(__always) private init(_ start: UnsafeRawPointer) { bytes = start.loadUnaligned(as: SIMD16<UInt8>.self) }

    /// With `fold` 0x20, a capital counts as its small letter.
    @inline(__always) func within(_ lowest: UInt8, _ highest: UInt8, fold: UInt8 = 0) -> UInt64 {
        UInt64(scrubjay_within(bytes, lowest, highest, fold))
    }

    @inline(__always) func equal(_ byte: UInt8) -> UInt64 { within(byte, byte) }

    @inline(__always) var printable: UInt64 { within(0x21, 0x7E) }

    @inline(__always) var hexadecimal: UInt64 { within(0x30, 0x39) | within(0x61, 0x66, fold: 0x20) }

    /// In a name or a path.
    @inline(__always) var inName: UInt64 { within(0x61, 0x7A, fold: 0x20) | within(0x2D, 0x39) | equal(0x5F) }

    /// The slash comes just before the digits.
    @inline(__always) var base64: UInt64 {
        within(0x61, 0x7A, fold: 0x20) | within(0x2F, 0x39) | equal(0x2B) | equal(0x2D) | equal(0x5F)
    }

    /// The same for the 64 bytes from `offset` on.
    @inline(__always) static func bits(in text: Text, at offset: Int, where test: (Lanes) -> UInt64) -> UInt64 {
        guard offset &+ 64 <= text.count, let start = text.baseAddress else {
            return (0..<4).reduce(0) { $0 | test(Lanes(text, at: offset &+ 16 &* $1)) &<< (16 &* $1) }
        }
        @inline(__always) func part(_ shift: Int) -> UInt64 { test(Lanes(start + (offset &+ shift))) &<< shift }
        return (part(0) | part(16)) | (part(32) | part(48))
    }

    /// Visits each offset that passes the test together with the next. `visit` returns where to go on.
    @inline(__always) static func forEachPair(
        in text: Text, where first: (Lanes) -> UInt64, then second: (Lanes) -> UInt64, _ visit: (Int) -> Int
    ) {
        var floor = 0
        for offset in stride(from: 0, to: text.count, by: 64) {
            var starts = bits(in: text, at: offset, where: first)
            guard starts != 0 else { continue }
            starts &= bits(in: text, at: offset &+ 1, where: second)
            while starts != 0 {
                let start = offset &+ starts.trailingZeroBitCount
                starts &= starts &- 1
                if start >= floor { floor = visit(start) }
            }
        }
    }

    /// Visits the first offset at which so many bytes in a row pass the test, from 16 to 32. `visit` returns where to go on.
    @inline(__always) static func forEachRun(
        of length: Int, in text: Text, where test: (Lanes) -> UInt64, _ visit: (Int) -> Int
    ) {
        @inline(__always) func starts(in bits: UInt64) -> UInt64 {
            var long = bits & bits &>> 1
            long &= long &>> 2
            long &= long &>> 4
            long &= long &>> 8
            return long & long &>> (length &- 16)
        }
        var floor = 0
        var next = bits(in: text, at: 0, where: test)
        var offset = 0
        while offset &+ length <= text.count {
            let own = next
            next = bits(in: text, at: offset &+ 64, where: test)
            let long = starts(in: own) | starts(in: own &>> 32 | next &<< 32) &<< 32
            while long != 0, floor < offset &+ 64, case let rest = long & .max &<< max(0, floor &- offset), rest != 0 {
                floor = visit(offset &+ rest.trailingZeroBitCount)
            }
            offset &+= 64
        }
    }
}
