import ScrubJayFiles

/// Ranges that are asked about many times. Those that touch become one.
struct RangeList {
    private(set) var ranges: [Range<Int>] = []

    init(_ unordered: [Range<Int>] = []) {
        for range in unordered.sorted(by: { $0.lowerBound < $1.lowerBound }) { append(range) }
    }

    /// It must not begin before the last one does.
    mutating func append(_ range: Range<Int>) {
        guard let last = ranges.last, range.lowerBound <= last.upperBound else { return ranges.append(range) }
        ranges[ranges.count - 1] = last.lowerBound..<max(last.upperBound, range.upperBound)
    }

    func overlaps(_ range: Range<Int>) -> Bool { first(endingAfter: range.lowerBound)?.overlaps(range) == true }

    func holds(_ range: Range<Int>) -> Bool {
        first(endingAfter: range.lowerBound).map { range.clamped(to: $0) == range } == true
    }

    private func first(endingAfter offset: Int) -> Range<Int>? {
        ranges.dropFirst(ranges.partitionPoint { $0.upperBound > offset }).first
    }
}
