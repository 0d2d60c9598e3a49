import ScrubJayFormats

/// The places in a JSON text at which a built-in rule could find something, or a known value stands. Most entries have none.
struct Marks {
    private let offsets: [Int]
    /// Whether many entries may together be one run of encoded data.
    private let hasList: Bool

    init(in text: Text, clues: Clues, knownValues: [Int] = [], isThorough: Bool) {
        var offsets =
            clues.stems + clues.calls + clues.shortOptions + clues.programs.map(\.name.lowerBound)
            + clues.literals.map(\.range.lowerBound)
        offsets += knownValues
        offsets += EncodedRuns.all(in: text, isThorough: isThorough).flatMap {
            [$0.range.lowerBound, $0.range.upperBound - 1]
        }
        var index = 0
        // An escape can spell any clue, unless it stands for something beyond ASCII.
        while let sign = text.offset(of: "\\", from: index) {
            index = sign + 2
            let isBeyond =
                index < text.count && text[sign + 1] == UInt8(ascii: "u")
                && (text.hexByte(at: index) != 0 || text.hexByte(at: index + 2) ?? 0 >= 0x80)
            if !isBeyond { offsets.append(sign) }
        }
        self.offsets = offsets.sorted()
        hasList = clues.headers.contains { $0.armor == .numberList }
    }

    var isEmpty: Bool { offsets.isEmpty && !hasList }

    func touch(_ range: Range<Int>) -> Bool {
        let index = offsets.partitionPoint { $0 >= range.lowerBound }
        return index < offsets.count && offsets[index] < range.upperBound
    }
}
