import ScrubJayFiles
import ScrubJayFormats

/// Looks for given values in all their spellings at once, in time that hardly depends on how many there are.
struct KnownValues: Sendable {
    private struct Needle {
        let bytes: [UInt8]
        let value: Int
    }

    static let shortest: Int = 4
    /// Only this much of a value is compared, so that every spelling fits into the overlap of two windows.
    private static let longest: Int = 1024
    private static let window: Int = 1 << 18

    let values: [[UInt8]]
    /// Needles by a hash of their last bytes, since tokens of one kind begin alike: eight, or four of a short one.
    private var needles: [UInt64: [Needle]] = [:]
    /// Whether any needle ends in four bytes with this hash.
    private var filter: [Bool] = []

    init(_ values: [[UInt8]]) throws {
        self.values = values
        guard values.allSatisfy({ $0.count >= Self.shortest }) else { throw Self.tooShort }
        if !values.isEmpty { filter = [Bool](repeating: false, count: 1 << 20) }
        for (index, value) in values.enumerated() {
            for bytes in Self.spellings(of: Array(value.prefix(Self.longest))) where bytes.count >= Self.shortest {
                let tail: UInt64 = bytes.suffix(bytes.count < 8 ? 4 : 8).reduce(0) { $0 << 8 | UInt64($1) }
                needles[tail, default: []].append(Needle(bytes: bytes, value: index))
                filter[Self.slot(tail)] = true
            }
        }
    }

    /// Reports the offset and the number of each value that is found, in no order and perhaps more than once.
    func search(_ text: Text, found: (Int, Int) -> Void) {
        guard !values.isEmpty else { return }
        for start in stride(from: 0, to: text.count, by: Self.window) {
            let piece: Text = Text(rebasing: text[start...].prefix(Self.window + Limits.overlap))
            search(piece, undoing: 2) { offset, value in if offset < Self.window { found(start + offset, value) } }
        }
    }

    private func search(_ text: Text, undoing layers: Int, found: (Int, Int) -> Void) {
        match(text, found: found)
        guard layers > 0 else { return }
        for escaping in Escaping.allCases {
            guard let plain: Escaping.Plain = escaping.undo(text) else { continue }
            plain.bytes.withUnsafeBufferPointer { bytes in
                search(bytes, undoing: escaping == .folding ? 0 : layers - 1) { offset, value in
                    // Without its spaces, any text may happen to spell a short value.
                    if escaping != .folding || values[value].count >= 10 { found(plain.origin(of: offset), value) }
                }
            }
        }
    }

    private func match(_ text: Text, found: (Int, Int) -> Void) {
        var (tail, end): (UInt64, Int) = (0, 0)
        while advance(&tail, &end, in: text) {
            let candidates: [Needle] =
                (needles[tail] ?? []) + (tail > UInt32.max ? needles[tail & 0xFFFF_FFFF] ?? [] : [])
            for needle in candidates where needle.bytes.count <= end {
                let start: Int = end - needle.bytes.count
                if text[start..<end].elementsEqual(needle.bytes) { found(start, needle.value) }
            }
        }
    }

    /// Moves on to the next place at which a needle may end. False at the end of the text.
    private func advance(_ tail: inout UInt64, _ end: inout Int, in text: Text) -> Bool {
        var (word, index): (UInt64, Int) = (tail, end)
        defer { (tail, end) = (word, index) }
        while index < text.count {
            word = word &<< 8 | UInt64(text[index])
            index += 1
            if filter[Self.slot(word)] { return true }
        }
        return false
    }

    private static func slot(_ tail: UInt64) -> Int { Int((UInt32(truncatingIfNeeded: tail) &* 0x9E37_79B1) &>> 12) }

    private static func spellings(of value: [UInt8]) -> Set<[UInt8]> {
        var latin1: [UInt32] = []
        value.forEachCodePoint { latin1.append($0) }
        var forms: Set<[UInt8]> = Set(TextEncoding.allCases.map { $0.encode(value) })
        if latin1.allSatisfy({ $0 < 256 }) { forms.insert(latin1.map { UInt8($0) }) }
        // Forms write a space as a plus; SQL and CSV double their quotes; numbers are stored without their grouping.
        forms.insert(value.map { $0 == 0x20 ? 0x2B : $0 })
        for quote: UInt8 in [0x22, 0x27] { forms.insert(value.flatMap { $0 == quote ? [$0, $0] : [$0] }) }
        if value.allSatisfy({ $0.isDigit || $0.isAny(of: " -") }) { forms.insert(value.filter(\.isDigit)) }
        for bytes in [value, TextEncoding.utf16LittleEndian.encode(value)] {
            forms.formUnion([Array(bytes.hex.utf8), Array(bytes.hex.uppercased().utf8)])
            // In base64 a value has three spellings, by where it begins. Its neighbours affect the characters at its ends.
            for shift in 0..<3 {
                let whole: [UInt8] = Base64.encode([UInt8](repeating: 0, count: shift) + bytes)
                let core: [UInt8] = Array(whole[(shift * 8 + 5) / 6..<(shift + bytes.count) * 8 / 6])
                if core.count < 7 { continue }
                forms.formUnion([core, core.map { $0 == 0x2B ? 0x2D : $0 == 0x2F ? 0x5F : $0 }])
            }
        }
        return forms.union([Base64.encode(value)].filter { $0.count <= 8 })
    }

    private static let tooShort: ScrubJayError = ScrubJayError(
        .usage, "a value of fewer than \(shortest) bytes would be found in nearly every file",
        hint: "take it out of the list, or add what surrounds it")

    /// One value a line. Whatever is trimmed from a line leaves a part of it, which is found wherever the whole is.
    static func parse(list bytes: [UInt8]) throws -> [[UInt8]] {
        var (values, seen): ([[UInt8]], Set<[UInt8]>) = ([], [])
        let lines: [ArraySlice<UInt8>] = try DecodedText(bytes).utf8.withUnixLineEnds
            .split(separator: 0x0A, omittingEmptySubsequences: false)
        for (index, line) in lines.enumerated() {
            let whole: [UInt8] = Array(line).trimmed
            if whole.isEmpty || (whole[0] == 0x23 && whole.dropFirst().first?.isAny(of: " \t#") != false) { continue }
            guard whole.count >= shortest else { throw tooShort.about("line \(index + 1)") }
            let value: [UInt8] = [bare(withoutName(whole)), bare(whole[...])].first { $0.count >= shortest } ?? whole
            if seen.insert(value).inserted { values.append(value) }
        }
        if values.isEmpty { throw ScrubJayError(.usage, "the list holds no value", hint: "write one value a line") }
        return values
    }

    /// A line without `NAME=` or `export name=`.
    private static func withoutName(_ line: [UInt8]) -> ArraySlice<UInt8> {
        let isExported: Bool = line.starts(with: "export ".utf8)
        let rest: ArraySlice<UInt8> = line.dropFirst(isExported ? 7 : 0)
        let name: ArraySlice<UInt8> = rest.prefix {
            $0.isUppercase || $0.isDigit || $0 == 0x5F || (isExported && $0.isLetter)
        }
        let isNamed: Bool = name.count >= (isExported ? 1 : 3) && rest.dropFirst(name.count).first == 0x3D
        return isNamed ? rest.dropFirst(name.count + 1) : line[...]
    }

    /// A value without its quotes and its comment.
    private static func bare(_ rest: ArraySlice<UInt8>) -> [UInt8] {
        if let quote: UInt8 = rest.first, quote.isAny(of: "\"'"), let end: Int = rest.dropFirst().lastIndex(of: quote) {
            return Array(rest[rest.startIndex + 1..<end])
        }
        let comment: Int? = rest.indices.first { rest[$0...].starts(with: " # ".utf8) }
        return Array(rest[..<(comment ?? rest.endIndex)]).trimmed
    }
}
