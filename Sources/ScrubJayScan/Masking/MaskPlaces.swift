import ScrubJayFormats

/// Finds where secrets stand in one text, and has masks put there.
struct MaskPlaces {
    /// A value of this length is the same secret wherever it stands in its text.
    static let unmistakable: Int = 12

    private var edits: TextEdits
    private var text: [UInt8] { edits.text }

    init(in text: [UInt8]) { edits = TextEdits(in: text) }

    var isEmpty: Bool { edits.isEmpty }

    /// `bytes` is asked for only if it is used, so that masks are numbered in the order of the text.
    mutating func add(_ range: Range<Int>, _ bytes: @autoclosure @escaping () -> [UInt8]) {
        guard !range.isEmpty, range.upperBound <= text.count else { return }
        edits.replace(range) { [text] range in
            let quote = Self.quote(forNumberAt: range, in: text)
            return quote + bytes() + quote
        }
    }

    /// Where a secret stands in a part of the text, under up to two layers of escapes.
    func places(of secret: [UInt8], in range: Range<Int>) -> [Range<Int>] {
        func find(in bytes: [UInt8], layers: Int) -> [Range<Int>] {
            let plain = bytes.offsets(of: secret).map { $0..<$0 + secret.count }
            guard plain.isEmpty, layers > 0 else { return plain }
            for escaping in [Escaping.backslash, .percent, .entity] {
                guard let undone = bytes.withUnsafeBufferPointer(escaping.undo) else { continue }
                let found = find(in: undone.bytes, layers: layers - 1)
                if !found.isEmpty {
                    return found.map { undone.origin(of: $0.lowerBound)..<undone.origin(of: $0.upperBound) }
                }
            }
            return []
        }
        let range = range.clamped(to: text.indices)
        return find(in: Array(text[range]), layers: 2).map {
            range.lowerBound + $0.lowerBound..<range.lowerBound + $0.upperBound
        }
    }

    func applied() -> [UInt8] { edits.applied() }

    /// A number in a line of JSON becomes a string, with quotes that are escaped as its key's are.
    private static func quote(forNumberAt range: Range<Int>, in text: [UInt8]) -> [UInt8] {
        guard text[range].allSatisfy({ $0.isDigit || $0.isAny(of: "-.") }),
            text[range.upperBound...].first?.isAny(of: ",}] \r\n") == true
        else { return [] }
        let before = text[max(0, range.lowerBound - 16)..<range.lowerBound].reversed().drop(while: \.isBlank)
        guard before.starts(with: ":\"".utf8) else { return [] }
        return before.dropFirst(2).prefix { $0 == UInt8(ascii: "\\") } + [UInt8(ascii: "\"")]
    }
}

extension [UInt8] {
    func offsets(of part: [UInt8]) -> [Int] {
        offset(of: part, from: 0).map { [Int](sequence(first: $0) { offset(of: part, from: $0 + part.count) }) } ?? []
    }
}
