import ScrubJayFormats

/// Tells quickly that a text holds no piece of some values, in any spelling.
///
/// It passes over a value that is escaped or broken every few bytes, as in a hex dump, so it is not for a handoff.
struct Fragments: Sendable {
    private static let size: Int = 8
    private static let stride: Int = 16
    /// Of all values together. Each byte gives some twenty fragments.
    private static let byteLimit: Int = 1 << 15

    private let step: Int
    private var filter: HashFilter
    private var fragments: Set<UInt64> = []

    /// Nil if there are too many, or if an escape may lie in every fragment of one.
    init?(_ values: ValueList) {
        let runs = values.map { $0.split { !$0.isAlphanumeric && !$0.isAny(of: "-_.") }.map(\.count).max() ?? 0 }
        guard let shortest = runs.min(), shortest >= Self.size, values.reduce(0, { $0 + $1.count }) <= Self.byteLimit
        else { return nil }
        // A value that a line break cuts in two still has a whole fragment at a place that is looked at.
        step = max(1, min(Self.stride, shortest / 2 - Self.size + 1))
        var all: Set<UInt64> = []
        for value in values {
            Spellings.forEach(of: value) { spelling in
                spelling.withUnsafeBufferPointer { text in
                    for offset in 0..<max(0, text.count - Self.size + 1) {
                        all.insert(Self.fragment(in: text, at: offset))
                    }
                }
            }
        }
        filter = HashFilter(capacity: all.count)
        for fragment in all { filter.insert(fragment) }
        fragments = all
    }

    func occur(in text: Text) -> Bool {
        var offset = 0
        while offset &+ Self.size <= text.count {
            let fragment = Self.fragment(in: text, at: offset)
            if filter.mayHold(fragment), fragments.contains(fragment) { return true }
            offset &+= step
        }
        return false
    }

    @inline(__always) private static func fragment(in text: Text, at offset: Int) -> UInt64 {
        UnsafeRawBufferPointer(text).loadUnaligned(fromByteOffset: offset, as: UInt64.self)
    }
}
