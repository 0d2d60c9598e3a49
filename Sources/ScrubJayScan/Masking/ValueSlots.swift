/// Gives each of very many values a number of its own, in about eight bytes each. The number is the slot that the value has taken.
///
/// So no value ever moves. When a table is nearly full, one of twice its size follows it.
struct ValueSlots {
    private struct Table {
        /// Two parts of a hash. A free slot's tag is 0.
        var tags: [UInt16]
        var rests: [UInt32]
        var count: Int = 0

        init(size: Int) {
            tags = Array(repeating: 0, count: size)
            rests = Array(repeating: 0, count: size)
        }

        /// The value's slot, or the free one that it would take.
        func slot(from start: Int, tag: UInt16, rest: UInt32) -> Int {
            tags.withUnsafeBufferPointer { tags in
                var slot = start & (tags.count &- 1)
                while tags[slot] != 0, tags[slot] != tag || rests[slot] != rest {
                    slot = (slot &+ 1) & (tags.count &- 1)
                }
                return slot
            }
        }
    }

    /// No machine has the memory for a number as high as this.
    static let room: Double = 0x1p36

    private var tables: [Table] = []

    mutating func number(of hash: Int) -> UInt64 {
        let (tag, rest) = (max(1, UInt16(truncatingIfNeeded: hash >> 48)), UInt32(truncatingIfNeeded: hash >> 16))
        var first = 0
        var index = 0
        while true {
            if index == tables.count { tables.append(Table(size: 1 << (18 + index))) }
            let slot = tables[index].slot(from: hash, tag: tag, rest: rest)
            let size = tables[index].tags.count
            if tables[index].tags[slot] == 0, tables[index].count < size / 8 * 7 {
                (tables[index].tags[slot], tables[index].rests[slot]) = (tag, rest)
                tables[index].count += 1
            }
            guard tables[index].tags[slot] == 0 else { return UInt64(first + slot) }
            (first, index) = (first + size, index + 1)
        }
    }
}
