/// Replacements in one text. Every edit of a text goes through here, whatever its format: a lift, a redaction, a
/// return or a mask. All other bytes stay.
package struct TextEdits {
    /// It is given the range that it replaces in the end.
    package typealias Replacement = (Range<Int>) -> [UInt8]

    package let text: [UInt8]
    private var edits: [(range: Range<Int>, replacement: Replacement)] = []

    package init(in text: [UInt8]) { self.text = text }

    package var isEmpty: Bool { edits.isEmpty }

    /// Insertions at one offset keep their order.
    package mutating func replace(_ range: Range<Int>, with bytes: [UInt8]) { replace(range) { _ in bytes } }

    /// Replacements are asked for in the order of the text, and only if they are used.
    package mutating func replace(_ range: Range<Int>, by replacement: @escaping Replacement) {
        edits.append((range, replacement))
    }

    /// Where ranges overlap, the longest takes the place of all.
    package func applied() -> [UInt8] {
        var result: [UInt8] = []
        result.reserveCapacity(text.count)
        var done = 0
        var rest = edits.sorted {
            ($0.range.lowerBound, $0.range.count.signum()) < ($1.range.lowerBound, $1.range.count.signum())
        }[...]
        while var longest = rest.popFirst() {
            var range = longest.range
            while let next = rest.first, next.range.lowerBound < range.upperBound {
                rest.removeFirst()
                range = range.lowerBound..<max(range.upperBound, next.range.upperBound)
                if next.range.count > longest.range.count { longest = next }
            }
            result += text[done..<range.lowerBound]
            result += longest.replacement(range)
            done = range.upperBound
        }
        result += text[done...]
        return result
    }
}

/// How much of a restored entry's remembered text is used. Less is needed where the file has changed since.
enum Fidelity: CaseIterable {
    case placeAndSpelling, spelling, valueOnly
}
