import ScrubJayFormats

/// A match's value, and where it lies in the outermost text, document or database. Only a scan for masking keeps it.
struct Spot: Sendable {
    enum Anchor: Sendable {
        /// These bytes are the value.
        case exact(Range<Int>)
        case encoded(Range<Int>, Armor)
        /// A known value begins here, in another spelling.
        case spelled(Int)
        case line(Int)
        case entry(Node)
        case cell(table: [UInt8], row: Int64?, Node)
        /// Nowhere that can be edited, such as in a deleted row.
        case nowhere

        var isEncoded: Bool { if case .encoded = self { true } else { false } }
    }

    let anchor: Anchor
    let secret: [UInt8]
    /// How often a short secret occurs before this place in its value, as a user's name may before the same password.
    var ordinal: Int = 0
}

extension DetectionRule {
    /// All of the value of which a pattern has matched enough to tell.
    func extent(of range: Range<Int>, in text: Text) -> Range<Int> {
        // Each pattern and reader stops at some length, and a value may go on beyond that.
        if !findsKeyBlock, range.count >= 128, text[range.upperBound - 1].isBase64 {
            let rest = text[range.upperBound...].prefix { $0.isBase64 || $0.isAny(of: "=.%~") }
            if rest.contains(where: \.isAlphanumeric) { return range.lowerBound..<rest.endIndex }
        }
        guard !literals.isEmpty || !outlines.isEmpty else { return range }
        if findsKeyBlock {
            let rest = Text(rebasing: text[range.lowerBound...].prefix(Limits.overlap))
            let ends = [
                rest.offset(of: "---- END", from: 0), rest.offset(of: "-----END", from: 0),
                rest.offset(of: "Private-MAC:", from: 0),
            ]
            var end =
                ends.compactMap { $0 }.min() ?? rest.firstIndex {
                    !$0.isBase64 && !$0.isLineBreak && !$0.isAny(of: "=\\")
                } ?? rest.count
            while end > range.count,
                rest[end - 1].isSpace || (rest[end - 2] == UInt8(ascii: "\\") && rest[end - 1].isAny(of: "rn\\"))
                    || rest[end - 1] == UInt8(ascii: "\\")
            { end -= 1 }
            return range.lowerBound..<range.lowerBound + max(end, range.count)
        }
        guard [.token, .randomToken, .email, .none].contains(check) else { return range }
        let belongs: (UInt8) -> Bool = { $0.isAlphanumeric || (check == .email && $0.isAny(of: "._+-")) }
        let isCut = !text[range.lowerBound].isAlphanumeric || id == "stripe-key"
        let before =
            isCut && check != .randomToken
            ? text[max(0, range.lowerBound - 64)..<range.lowerBound].reversed().prefix(while: belongs).count : 0
        return range.lowerBound - before..<range.upperBound
            + text[range.upperBound...].prefix(4096).prefix(while: \.isAlphanumeric).count
    }
}
