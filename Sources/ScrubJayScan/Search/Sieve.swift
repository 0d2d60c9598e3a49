/// Finds where any of many needles begins, in one pass whose time hardly depends on how many there are.
///
/// The needles lie in eight buckets. A table says, for a byte and half of the next, at which of a needle's first eight
/// places each bucket cannot have them. The entries of a text's bytes are shifted against one another and joined in a
/// vector. A bit that stays clear names a place and a bucket, whose needles are then compared.
final class Sieve: @unchecked Sendable {
    /// With two lanes, the compiler would load each by itself.
    private typealias Vector = SIMD4<UInt32>
    /// The bits that have stayed clear for the eight bytes from this offset on.
    private typealias Suspects = (offset: Int, bits: UInt64)

    private static var batch: Int { 60 }

    private static let pairs: Int = 1 << 12
    private static let places: Int = 8

    /// Eight zero bytes lie on both sides of each entry, so that reading it from an earlier address shifts it.
    private let table: UnsafeMutableBufferPointer<UInt64> = .allocate(capacity: 2 * pairs + 1)
    /// The needles by bucket and first byte, and where each such group starts among them.
    private let members: UnsafeMutableBufferPointer<(needle: Needle, number: Int)>
    private let starts: UnsafeMutableBufferPointer<Int> = .allocate(capacity: 8 * 256 + 1)

    init(_ needles: [Needle]) {
        var groups = [[Int]](repeating: [], count: 8 * 256)
        var open: UInt64 = 0
        let halves = Array(0..<16)
        let table = table
        table.initialize(repeating: 0)
        for (number, bucket) in Self.buckets(for: needles).enumerated() {
            let needle = needles[number]
            needle.forEachByte(at: 0) { groups[bucket << 8 | $0].append(number) }
            for place in 0..<Self.places {
                let bit: UInt64 = 1 << (8 * (Self.places - 1 - place) + bucket)
                guard place < needle.count else {
                    open |= bit
                    continue
                }
                needle.forEachByte(at: place) { byte in
                    guard place + 1 < needle.count else {
                        return halves.forEach { table[2 * ($0 << 8 | byte) + 1] |= bit }
                    }
                    needle.forEachByte(at: place + 1, limit: 16) { table[2 * (($0 & 15) << 8 | byte) + 1] |= bit }
                }
            }
        }
        for pair in 0..<Self.pairs { table[2 * pair + 1] = ~(table[2 * pair + 1] | open) }
        members = .allocate(capacity: groups.reduce(0) { $0 + $1.count })
        _ = members.initialize(fromContentsOf: groups.flatMap { $0.map { (needles[$0], $0) } })
        starts[0] = 0
        for (index, group) in groups.enumerated() { starts[index + 1] = starts[index] + group.count }
    }

    deinit {
        table.deallocate()
        members.deallocate()
        starts.deallocate()
    }

    /// A bucket is as lax as its shortest and widest needles, so like goes with like.
    private static func buckets(for needles: [Needle]) -> [Int] {
        needles.map { needle in
            if needle.hasRanges { return needle.isExact(at: 0) && needle.isExact(at: 1) || needle.count < 8 ? 1 : 0 }
            let half = Int(needle.first & 1)
            return needle.count < 4 ? 2 : needle.count < 5 ? 3 + half : needle.count < 7 ? 5 : 6 + half
        }
    }

    /// Reports each needle's number with its offset, in the order of the text.
    @inline(__always) func search(_ text: Text, found: (_ needle: Int, _ offset: Int) -> Void) {
        guard !text.isEmpty else { return }
        // No needle begins before the text.
        var (offset, carried): (Int, UInt64) = (0, .max >> 8)
        withUnsafeTemporaryAllocation(of: Suspects.self, capacity: Self.batch) { batch in
            while offset < text.count &+ Self.places &- 1 {
                for index in 0..<gather(in: text, from: &offset, carrying: &carried, into: batch) {
                    compare(batch[index], in: text, found: found)
                }
            }
        }
    }

    @inline(__always) private func compare(_ suspects: Suspects, in text: Text, found: (Int, Int) -> Void) {
        var bits = suspects.bits
        while bits != 0 {
            let bit = bits.trailingZeroBitCount
            bits &= bits &- 1
            let start = suspects.offset &+ bit >> 3 &- (Self.places - 1)
            guard start < text.count else { return }
            let block = text.block(at: start)
            let group = (bit & 7) << 8 | Int(block[0])
            for index in starts[group]..<starts[group &+ 1]
            where members[index].needle.matches(block) && start &+ members[index].needle.count <= text.count {
                found(members[index].number, start)
            }
        }
    }

    /// Goes on, eight bytes at a time, until the batch is full or the text ends. Returns how much of the batch it has filled.
    @inline(never) private func gather(
        in text: Text, from start: inout Int, carrying state: inout UInt64,
        into batch: UnsafeMutableBufferPointer<Suspects>
    ) -> Int {
        guard let bytes = text.baseAddress, let table = table.baseAddress else { return 0 }
        var (offset, carried, count): (Int, UInt64, Int) = (start, state, 0)
        // Without a branch on the bits, which would be hard to foresee.
        @inline(__always) func add(_ bits: UInt64) {
            batch[count] = (offset, bits)
            count &+= bits == 0 ? 0 : 1
            offset &+= 8
        }
        while count < Self.batch, offset &+ 9 <= text.count { add(Self.step(bytes + offset, table, &carried)) }
        while count < Self.batch, offset < text.count &+ Self.places &- 1 {
            add(withUnsafePointer(to: text.block(at: offset)) { Self.step($0, table, &carried) })
        }
        (start, state) = (offset, carried)
        return count
    }

    @inline(__always) private static func step(
        _ bytes: UnsafeRawPointer, _ table: UnsafeRawPointer, _ carried: inout UInt64
    ) -> UInt64 {
        let word = bytes.loadUnaligned(as: UInt64.self)
        let last = UInt64(bytes.loadUnaligned(fromByteOffset: 7, as: UInt16.self))
        @inline(__always) func entry(_ index: Int) -> Vector {
            let pair = Int(truncatingIfNeeded: index < 7 ? word &>> (8 * index) : last) & (1 << 12 - 1)
            return table.loadUnaligned(fromByteOffset: 16 &* pair &+ 8 &- index, as: Vector.self)
        }
        let first: Vector = (entry(0) | entry(1)) | (entry(2) | entry(3))
        let joined = unsafeBitCast(first | (entry(4) | entry(5)) | (entry(6) | entry(7)), to: SIMD2<UInt64>.self)
        defer { carried = joined[1] }
        return ~(joined[0] | carried)
    }
}
