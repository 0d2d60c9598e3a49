/// Tells bytes that look random, as compressed and encrypted data does, from all that a program writes plainly.
package enum Noise {
    private static let blockSize: Int = 32
    /// Hashes, keys and signatures are random too, and nothing tells a shorter run from a few of those.
    package static let shortestRun: Int = 128

    /// Whether equal bytes are about as rare as chance makes them. Text, machine code and tables of numbers have several
    /// times as many pairs of them, and a table that lists each byte has none.
    ///
    /// `alphabet` is the number of values that a byte can have here.
    package static func isNoise(_ bytes: Slice<UnsafeBufferPointer<UInt8>>, alphabet: Int = 256) -> Bool {
        let count = Double(min(bytes.count, 1024))
        let expected = count * (count - 1) / 2 / Double(alphabet)
        let spread = expected.squareRoot()
        return (expected - 4 * spread...2 * expected + 3 * spread).contains(Double(pairs(in: bytes.prefix(1024))))
    }

    /// The same for a whole value, which may be too short for pairs to tell it from text or from small numbers.
    package static func isNoise(whole bytes: [UInt8]) -> Bool {
        let high = bytes.count { $0 >= 0x80 }
        return high * 5 > bytes.count && high * 5 < 4 * bytes.count
            && bytes.withUnsafeBufferPointer { isNoise($0[...]) && !isTable($0[...]) }
            && String(validating: bytes, as: UTF8.self) == nil
    }

    /// How many of the bytes lie in runs of noise.
    package static func amount(in bytes: UnsafeBufferPointer<UInt8>) -> Int {
        var total = 0
        var offset = 0
        while offset + shortestRun <= bytes.count {
            // From the back, so that a plain block lets it pass over all before that.
            if let plain = stride(from: offset + shortestRun - blockSize, through: offset, by: -blockSize).first(
                where: { !mayBeNoise(bytes, at: $0) })
            {
                offset = plain + blockSize
                continue
            }
            let start = offset
            while offset + blockSize <= bytes.count, mayBeNoise(bytes, at: offset) { offset += blockSize }
            total += amount(in: bytes, among: start..<(offset + blockSize > bytes.count ? bytes.count : offset))
        }
        return total
    }

    /// Each part is judged by itself, since a table may lie next to what is random.
    private static func amount(in bytes: UnsafeBufferPointer<UInt8>, among run: Range<Int>) -> Int {
        stride(from: run.lowerBound, to: run.upperBound, by: 1024).reduce(0) { total, offset in
            let end = min(run.upperBound, offset + 1024)
            let part = bytes[min(offset, run.upperBound - shortestRun)..<end]
            return isNoise(part) && !isTable(part) ? total + end - offset : total
        }
    }

    /// In a table of numbers, the high bytes of neighbours are nearly the same.
    private static func isTable(_ bytes: Slice<UnsafeBufferPointer<UInt8>>) -> Bool {
        bytes.count >= shortestRun
            && [4, 8].contains { width in
                zip(bytes, bytes.dropFirst(width)).count { $0 &- $1 &+ 2 <= 4 } * 8 > bytes.count
            }
    }

    /// Quickly false for text and for most plain data: about half of random bytes have their high bit set, and few are zero.
    @inline(__always) private static func mayBeNoise(_ bytes: UnsafeBufferPointer<UInt8>, at offset: Int) -> Bool {
        let highBits: UInt64 = 0x8080_8080_8080_8080
        @inline(__always) func count(where test: (UInt64) -> UInt64) -> Int {
            var sums: UInt64 = 0
            for part in 0..<blockSize / 8 {
                let word = UnsafeRawBufferPointer(bytes).loadUnaligned(
                    fromByteOffset: offset &+ 8 &* part, as: UInt64.self)
                sums &+= (test(word) & highBits) >> 7
            }
            return Int(truncatingIfNeeded: (sums &* 0x0101_0101_0101_0101) >> 56)
        }
        return (5...27).contains(count { $0 }) && count { ~(($0 & ~highBits) &+ ~highBits | $0) } <= 3
    }

    private static func pairs(in bytes: Slice<UnsafeBufferPointer<UInt8>>) -> Int {
        withUnsafeTemporaryAllocation(of: UInt16.self, capacity: 256) { seen in
            seen.initialize(repeating: 0)
            return bytes.reduce(0) { pairs, byte in
                defer { seen[Int(byte)] &+= 1 }
                return pairs &+ Int(seen[Int(byte)])
            }
        }
    }
}
