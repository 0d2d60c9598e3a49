internal import CScrubJayZlib

/// Cyclic redundancy checks of 32 bits.
package enum CRC {
    package static func ieee(_ bytes: ArraySlice<UInt8>, continuing sum: UInt32 = 0) -> UInt32 {
        guard !bytes.isEmpty else { return sum }
        return bytes.withUnsafeBufferPointer { UInt32(crc32_z(UInt(sum), $0.baseAddress, $0.count)) }
    }

    /// zlib's own sum, which is no CRC but serves as one.
    package static func adler(_ bytes: [UInt8], continuing sum: UInt32) -> UInt32 {
        bytes.isEmpty ? sum : UInt32(adler32_z(UInt(sum), bytes, bytes.count))
    }

    package static func castagnoli(_ bytes: ArraySlice<UInt8>) -> UInt32 {
        ~bytes.reduce(UInt32.max) { sum, byte in
            (0..<8).reduce(sum ^ UInt32(byte)) { sum, _ in sum >> 1 ^ (sum & 1) * 0x82F6_3B78 }
        }
    }
}
