/// Replacements in one text. Every edit of a text goes through here, whatever its format: a lift, a redaction, a
/// return or a mask. All other bytes stay.
package struct TextEdits {
    /// It is given the range that it replaces in the end.
    package typealias Replacement = (Range<Int>) -> [UInt8]

    private struct Edit {
        let range: Range<Int>
        var bytes: [UInt8] = []
        var replacement: Replacement?
    }

    package let text: [UInt8]
    private var edits: [Edit] = []

    package init(in text: [UInt8]) { self.text = text }

    package var isEmpty: Bool { edits.isEmpty }

    /// Insertions at one offset keep their order.
    package mutating func replace(_ range: Range<Int>, with bytes: [UInt8]) {
        edits.append(Edit(range: range, bytes: bytes))
    }

    /// Replacements are asked for in the order of the text, and only if they are used.
    package mutating func replace(_ range: Range<Int>, by replacement: @escaping Replacement) {
        edits.append(Edit(range: range, replacement: replacement))
    }

    /// Where ranges overlap, the longest takes the place of all. What follows `end` is left out, and has no edits.
    package func applied(before end: Int? = nil) -> [UInt8] {
        var result: [UInt8] = []
        result.reserveCapacity(text.count)
        var done = 0
        let ranges = edits.map(\.range)
        var rest = ranges.indices.sorted {
            (ranges[$0].lowerBound, ranges[$0].count.signum()) < (ranges[$1].lowerBound, ranges[$1].count.signum())
        }[...]
        while var longest = rest.popFirst() {
            var range = ranges[longest]
            while let next = rest.first, ranges[next].lowerBound < range.upperBound {
                rest.removeFirst()
                range = range.lowerBound..<max(range.upperBound, ranges[next].upperBound)
                if ranges[next].count > ranges[longest].count { longest = next }
            }
            text.withUnsafeBufferPointer { result += UnsafeBufferPointer(rebasing: $0[done..<range.lowerBound]) }
            result += edits[longest].replacement?(range) ?? edits[longest].bytes
            done = range.upperBound
        }
        result += text[done..<(end ?? text.count)]
        return result
    }
}

/// How much of a restored entry's remembered text is used. Less is needed where the file has changed since.
enum Fidelity: CaseIterable {
    case placeAndSpelling, spelling, valueOnly
}
