internal import CScrubJayShim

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

    /// The same for the 64 bytes from `offset` on.
    @inline(__always) static func bits(in text: Text, at offset: Int, where test: (Lanes) -> UInt64) -> UInt64 {
        let low = test(Lanes(text, at: offset)) | test(Lanes(text, at: offset &+ 16)) &<< 16
        return low | test(Lanes(text, at: offset &+ 32)) &<< 32 | test(Lanes(text, at: offset &+ 48)) &<< 48
    }
}

extension FixedWidthInteger where Self: UnsignedInteger {
    /// The bits at which so many set ones begin, from 16 to 32.
    @inline(__always) func startsOfRuns(of length: Int) -> Self {
        var starts = self & self &>> 1
        starts &= starts &>> 2
        starts &= starts &>> 4
        starts &= starts &>> 8
        return starts & starts &>> (length &- 16)
    }
}
