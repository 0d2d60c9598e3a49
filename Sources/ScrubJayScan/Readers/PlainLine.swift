import ScrubJayFormats

/// A line of a log or a mail with its colours, its escapes and rsyslog's line breaks undone.
struct PlainLine {
    private static let reach: Int = 1 << 14

    private let start: Int
    private var layers: [Escaping.Plain] = []

    var bytes: [UInt8] { layers.last?.bytes ?? [] }

    /// The lines around these offsets, which are in order, that have anything to undo.
    static func all(in text: Text, around offsets: [Int]) -> [PlainLine] {
        let head = Text(rebasing: text.prefix(1 << 16))
        let isMail = !offsets.isEmpty && head.offset(of: "quoted-printable", from: 0) != nil
        let isFolded =
            head.offset(of: "BEGIN:V", from: 0) != nil || head.starts(with: "dn: ".utf8)
            || head.offset(of: "\ndn: ", from: 0) != nil
        let escapings: [Escaping] =
            (isFolded ? [.continuation] : []) + (isMail ? [.quotedPrintable] : []) + [
                .syslog, .backslash, .backslash, .backslash, .colour, .entity, .noBreakSpace, .emphasis,
            ]
        var lines: [PlainLine] = []
        var end = 0
        // A fold may cut the very clue in two.
        let folds = (isFolded ? text.fold(from: 0) : nil).map { Array(sequence(first: $0) { text.fold(from: $0 + 1) }) }
        for offset in folds.map({ (offsets + $0).sorted() }) ?? offsets where offset >= end {
            let before = text[end..<offset].suffix(reach)
            let start = before.lastIndex(of: 0x0A).map { $0 + 1 } ?? before.startIndex
            let rest = Text(rebasing: text[offset...].prefix(reach))
            var length = rest.offset(of: "\n", from: 0) ?? rest.count
            func goesOn() -> Bool {
                (isMail && rest[..<length].suffix(2).contains(UInt8(ascii: "=")))
                    || (isFolded && rest[(length + 1)...].first?.isBlank == true)
            }
            while length < rest.count, goesOn() {
                length = rest.offset(of: "\n", from: length + 1) ?? rest.count
            }
            end = offset + max(1, length)
            if isMail || isFolded || hasSign(among: start..<end, in: text),
                let line = PlainLine(Text(rebasing: text[start..<end]), at: start, undoing: escapings)
            {
                lines.append(line)
            }
        }
        return lines
    }

    /// Whether one of the escapes that any text may have begins there.
    private static func hasSign(among range: Range<Int>, in text: Text) -> Bool {
        stride(from: range.lowerBound, to: range.upperBound, by: 64).contains { offset in
            let signs = Lanes.bits(in: text, at: offset) {
                $0.equal(0x23) | $0.equal(0x5C) | $0.equal(0x1B) | $0.equal(0x26) | $0.equal(0x3C) | $0.equal(0xC2)
            }
            return signs != 0 && offset + signs.trailingZeroBitCount < range.upperBound
        }
    }

    private init?(_ line: Text, at start: Int, undoing escapings: [Escaping]) {
        self.start = start
        for escaping in escapings {
            if let plain = layers.isEmpty ? escaping.undo(line) : bytes.withUnsafeBufferPointer(escaping.undo) {
                layers.append(plain)
            }
        }
        if layers.isEmpty { return nil }
    }

    /// Where a part of it stands in the text. An escape directly after it is left out.
    func origin(of range: Range<Int>) -> Range<Int> {
        let inLine = layers.reversed().reduce(range) { $1.origin(of: $0) }
        return start + inLine.lowerBound..<start + inLine.upperBound
    }
}
