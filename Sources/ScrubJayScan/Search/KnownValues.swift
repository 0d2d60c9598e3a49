/// Looks for given values in all their spellings at once, in time that hardly depends on how many there are.
final class KnownValues: Sendable {
    private static let window: Int = 1 << 18
    /// A longer list is not looked for in base32, base85 and uuencode as it stands, but only where those are decoded, and not in pieces.
    private static let rareLimit: Int = 10_000

    private static let escapings: [Escaping] = Escaping.allCases.filter {
        ![.folding, .seam, .noBreakSpace].contains($0)
    }

    let values: ValueList
    private let needles: NeedleIndex
    private let hotSpots: HotSpots
    private let fragments: Fragments?
    private let pieces: ValuePieces

    /// With `skims`, a text is searched only if it holds a fragment of a value.
    init(_ values: ValueList, skims: Bool = false) {
        fragments = skims ? Fragments(values) : nil
        self.values = values
        let capacity =
            values.count * (Spellings.mostPerValue + (values.count <= Self.rareLimit ? Spellings.rarePerValue : 0))
        var needles = NeedleIndex(capacity: capacity, longest: Spellings.longest)
        var hotSpots = HotSpots(capacity: capacity)
        var pieces = ValuePieces()
        for index in values.indices {
            func insert(_ spelling: [UInt8], mayBeEscaped: Bool) {
                needles.insert(spelling, value: index)
                if spelling.count >= NeedleIndex.shortest { hotSpots.insert(spelling, mayBeEscaped: mayBeEscaped) }
            }
            // Escaped binary data is a run of its own, which is decoded.
            let isText = !values[index].contains { $0 < 9 }
            Spellings.forEach(of: values[index]) { insert($0, mayBeEscaped: isText) }
            guard values.count <= Self.rareLimit else { continue }
            Spellings.forEachRare(of: values[index]) { insert($0, mayBeEscaped: false) }
            guard !skims, values.source(of: index) != .guessed else { continue }
            for mark in pieces.insert(Array(values[index]), value: index) { hotSpots.insert(mark, mayBeEscaped: false) }
        }
        self.needles = needles
        self.pieces = pieces
        self.hotSpots = hotSpots
    }

    private static func forEachSpelling(of index: Int, in values: ValueList, _ body: ([UInt8]) -> Void) {
        Spellings.forEach(of: values[index], body)
        if values.count <= rareLimit { Spellings.forEachRare(of: values[index], body) }
    }

    func occur(in bytes: [UInt8]) -> Bool {
        var isFound = false
        bytes.withUnsafeBufferPointer { search($0) { _, _, _ in isFound = true } }
        return isFound
    }

    /// Reports the offset and the number of each value that is found, in no order and perhaps more than once. Where only a piece
    /// of one stands, that comes with it.
    func search(_ text: Text, found: (_ offset: Int, _ value: Int, _ piece: [UInt8]?) -> Void) {
        guard !values.isEmpty else { return }
        for start in stride(from: 0, to: text.count, by: Self.window) {
            let part = Text(rebasing: text[start...].prefix(Self.window + Limits.overlap))
            guard fragments?.occur(in: part) != false else { continue }
            var (wholes, pieces): ([Range<Int>], [ValuePieces.Piece]) = ([], [])
            search(part, layers: 4) { offset, value, piece in
                if let piece { return pieces.append((offset, value, piece)) }
                // Line breaks and escapes may have cut it into pieces, and have made it longer.
                wholes.append(offset..<offset + 3 * values[value].count)
                if offset < Self.window { found(start + offset, value, nil) }
            }
            guard !pieces.isEmpty, case let held = RangeList(wholes.sorted { $0.lowerBound < $1.lowerBound }) else {
                continue
            }
            for (offset, value, piece) in pieces where offset < Self.window {
                if !held.overlaps(offset..<offset + piece.count) { found(start + offset, value, piece) }
            }
        }
    }

    /// `layers` is how many backslashes may lie over one another. Any other escape counts for two.
    private func search(_ text: Text, layers: Int, found: (Int, Int, [UInt8]?) -> Void) {
        for part in hotSpots.plain(in: text) {
            let spot = Text(rebasing: text[part])
            match(spot) { found(part.lowerBound + $0.lowerBound, $1, nil) }
            pieces.all(in: text, around: part).forEach(found)
            guard let joined = Escaping.folding.undo(spot) else { continue }
            joined.bytes.withUnsafeBufferPointer { bytes in
                // Without its spaces, any text may happen to spell a short value.
                match(bytes) { range, value in
                    guard range.count >= (values[value].count < 8 ? 20 : 10) else { return }
                    found(part.lowerBound + joined.origin(of: range.lowerBound), value, nil)
                }
            }
        }
        guard layers > 0 else { return }
        func search(_ part: Range<Int>, under escaping: Escaping) {
            guard let plain = escaping.undo(Text(rebasing: text[part])) else { return }
            plain.bytes.withUnsafeBufferPointer { bytes in
                self.search(bytes, layers: layers - (escaping == .backslash ? 1 : 2)) {
                    found(part.lowerBound + plain.origin(of: $0), $1, $2)
                }
            }
        }
        for part in hotSpots.escaped(in: text) { for escaping in Self.escapings { search(part, under: escaping) } }
        for part in Seams.surroundings(in: text, reach: 128) { search(part, under: .seam) }
    }

    private func match(_ text: Text, found: (Range<Int>, Int) -> Void) {
        // A value that fills a text is spelled out only once.
        var confirmed: (value: Int, spelling: [UInt8]) = (-1, [])
        needles.forEachCandidate(in: text) { range, value in
            let matches = { (spelling: [UInt8]) in spelling.count == range.count && text[range].elementsEqual(spelling)
            }
            if value != confirmed.value || !matches(confirmed.spelling) {
                Self.forEachSpelling(of: value, in: values) { if matches($0) { confirmed = (value, $0) } }
            }
            if value == confirmed.value, matches(confirmed.spelling) { found(range, value) }
        }
    }
}
