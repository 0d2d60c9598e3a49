/// Looks for given values in all their spellings at once, in time that hardly depends on how many there are.
struct KnownValues: Sendable {
    private static let window: Int = 1 << 18

    let values: ValueList
    private var needles: NeedleIndex
    private let fragments: Fragments?

    /// With `skims`, a text is searched only if it holds a fragment of a value.
    init(_ values: ValueList, skims: Bool = false) {
        fragments = skims ? Fragments(values) : nil
        self.values = values
        needles = NeedleIndex(capacity: values.count * Spellings.mostPerValue, longest: Spellings.longest)
        for (index, value) in values.enumerated() { Spellings.forEach(of: value) { needles.insert($0, value: index) } }
    }

    /// False if the search of the text, or of any part of it, would find nothing.
    func mayOccur(in bytes: [UInt8]) -> Bool {
        !values.isEmpty && bytes.withUnsafeBufferPointer { fragments?.occur(in: $0) != false }
    }

    /// Reports the offset and the number of each value that is found, in no order and perhaps more than once.
    func search(_ text: Text, found: (Int, Int) -> Void) {
        guard !values.isEmpty else { return }
        for start in stride(from: 0, to: text.count, by: Self.window) {
            let piece = Text(rebasing: text[start...].prefix(Self.window + Limits.overlap))
            guard fragments?.occur(in: piece) != false else { continue }
            search(piece, undoing: 2) { offset, value in if offset < Self.window { found(start + offset, value) } }
        }
    }

    private func search(_ text: Text, undoing layers: Int, found: (Int, Int) -> Void) {
        match(text, found: found)
        guard layers > 0 else { return }
        for escaping in Escaping.allCases {
            guard let plain = escaping.undo(text) else { continue }
            plain.bytes.withUnsafeBufferPointer { bytes in
                search(bytes, undoing: escaping == .folding ? 0 : layers - 1) { offset, value in
                    // Without its spaces, any text may happen to spell a short value.
                    if escaping != .folding || values[value].count >= 10 { found(plain.origin(of: offset), value) }
                }
            }
        }
    }

    private func match(_ text: Text, found: (Int, Int) -> Void) {
        // A value that fills a text is spelled out only once.
        var confirmed: (value: Int, spelling: [UInt8]) = (-1, [])
        needles.forEachCandidate(in: text) { range, value in
            let matches = { (spelling: [UInt8]) in spelling.count == range.count && text[range].elementsEqual(spelling)
            }
            if value != confirmed.value || !matches(confirmed.spelling) {
                Spellings.forEach(of: values[value]) { if matches($0) { confirmed = (value, $0) } }
            }
            if value == confirmed.value, matches(confirmed.spelling) { found(range.lowerBound, value) }
        }
    }
}
