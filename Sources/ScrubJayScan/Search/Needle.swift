import ScrubJayFormats

/// What a `Sieve` looks for: up to 16 bytes, each from a range.
struct Needle {
    typealias Block = SIMD16<UInt8>

    let count: Int
    private var lowest: Block = .zero
    private var span: Block = Block(repeating: .max)
    /// The bit that tells a letter's cases apart, where both will do.
    private var fold: Block = .zero

    /// Only the start of a longer literal counts.
    init(_ literal: some Collection<UInt8>, inAnyCase: Bool = false) {
        self.init(literal.map { inAnyCase ? $0.lowercased...$0.lowercased : $0...$0 })
        for index in 0..<count where inAnyCase && lowest[index].isLetter { fold[index] = 0x20 }
    }

    /// In an outline `0` is a digit, `A` a capital, and `?` anything from `-` to `z`.
    init(outline: String) {
        let classes: [UInt8: ClosedRange<UInt8>] = [0x30: 0x30...0x39, 0x41: 0x41...0x5A, 0x3F: 0x2D...0x7A]
        self.init(outline.utf8.map { classes[$0] ?? $0...$0 })
    }

    init(_ ranges: [ClosedRange<UInt8>]) {
        count = min(ranges.count, Block.scalarCount)
        for index in 0..<count {
            lowest[index] = ranges[index].lowerBound
            span[index] = ranges[index].upperBound - ranges[index].lowerBound
        }
    }

    var hasRanges: Bool { !(0..<count).allSatisfy(isExact) }

    func isExact(at index: Int) -> Bool { span[index] == 0 }

    /// Visits the first `limit` of the bytes that can stand at an index below `count`.
    func forEachByte(at index: Int, limit: Int = 256, _ body: (Int) -> Void) {
        var byte = Int(lowest[index])
        if fold[index] != 0 { body(byte - 0x20) }
        let end = byte + min(limit, Int(span[index]) + 1)
        while byte < end {
            body(byte)
            byte += 1
        }
    }

    var first: UInt8 { lowest[0] }

    @inline(__always) func matches(_ block: Block) -> Bool { !any((block | fold) &- lowest .> span) }
}

extension Text {
    /// The 16 bytes from `offset` on, with zeros for those beyond the end.
    @inline(__always) func block(at offset: Int) -> Needle.Block {
        guard offset &+ 16 > count else {
            return UnsafeRawBufferPointer(self).loadUnaligned(fromByteOffset: offset, as: Needle.Block.self)
        }
        return lastBlock(at: offset)
    }

    @inline(never) private func lastBlock(at offset: Int) -> Needle.Block {
        var block = Needle.Block.zero
        guard let start = baseAddress, offset < count else { return block }
        Swift.withUnsafeMutableBytes(of: &block) {
            $0.baseAddress?.copyMemory(from: start + offset, byteCount: count - offset)
        }
        return block
    }
}
