/// The text between two entries of a container, or between an entry and a bracket.
struct Joint: Sendable {
    var before: [UInt8] = []
    /// A comma or semicolon, with the blanks after it if the next entry follows them directly.
    var separator: [UInt8] = []
    /// All of the text, if there is no separator.
    var after: [UInt8] = []

    var text: [UInt8] { before + separator + after }
    var withoutSeparator: Joint { Joint(after: before + after) }
}

/// The text that goes when an entry is removed, and what lay before it.
struct Spelling: Sendable {
    /// What stays between the previous entry and this one.
    var lead: Joint
    var indent: [UInt8]
    /// The key, and all else up to the value.
    var head: [UInt8]
    /// The value as it was written; in a binary property list, a scalar's encoded object.
    var literal: [UInt8]
    /// What goes from the text after the value.
    var tail: Joint
    var wasLast: Bool
    /// Where in today's text it goes back, if that has been worked out. It is not stored.
    var offset: Int?

    /// In a format with a `Syntax`, the number of the line that it had to itself.
    var line: Int? { Int(lead.after.lossyText) }
}

extension Document {
    /// The text between a container's brackets; nil for XML's `<dict/>`, which has none.
    func interior(of container: Node) -> Range<Int>? {
        let range = container.place.value
        switch format {
        case .xmlPlist:
            guard let open = source[range].firstIndex(of: UInt8(ascii: ">")),
                let close: Int = source[range].lastIndex(of: UInt8(ascii: "<")),
                open < close
            else { return nil }
            return open + 1..<close
        case .json, .openStep:
            return source[range].first?.isAny(of: "{[(") == true ? range.dropFirst().dropLast() : range
        case .keyValue, .shadow, .binaryPlist: return range
        default: return nil
        }
    }

    /// The text before the child at `index` of an unedited container. After the last child comes one more.
    func joint(before index: Int, in container: Node) -> Joint {
        guard let interior = interior(of: container) else { return Joint() }
        let hasNext = index < container.children.count
        let end: Int = hasNext ? container.children[index].place.start : interior.upperBound
        guard index > 0 else { return Joint(after: Array(source[interior.lowerBound..<end])) }
        let previous = container.children[index - 1].place
        guard previous.end > previous.value.upperBound else { return Joint(after: Array(source[previous.end..<end])) }
        let split: Int = hasNext && source[previous.end..<end].allSatisfy(\.isBlank) ? end : previous.end
        return Joint(
            before: Array(source[previous.value.upperBound..<previous.end - 1]),
            separator: Array(source[previous.end - 1..<split]), after: Array(source[split..<end]))
    }

    /// An entry that has its lines to itself takes them along. Comments stay.
    func spelling(at index: Int, in container: Node) -> Spelling {
        let place = container.children[index].place
        guard format.syntax == nil else { return LineEdits.spelling(of: container.children[index], in: self) }
        guard format != .binaryPlist else {
            return Spelling(
                lead: Joint(), indent: [], head: [], literal: Array(source[place.value]), tail: Joint(), wasLast: false)
        }
        var lead = joint(before: index, in: container)
        var tail = joint(before: index + 1, in: container)
        var indent = lead.after.trailingCount(where: \.isBlank)
        var taken: Int = tail.after.prefix(while: \.isBlank).count
        let rest = tail.after[taken...]
        let lineEnd: Int =
            rest.starts(with: [UInt8(ascii: "\r"), UInt8(ascii: "\n")]) ? 2 : rest.first?.isLineBreak == true ? 1 : 0
        if format == .keyValue || (lineEnd > 0 && lead.after.dropLast(indent).last?.isLineBreak == true) {
            taken += lineEnd
        } else {
            indent = 0
            taken = 0
        }
        let blanks: [UInt8] = lead.after.suffix(indent)
        lead.after.removeLast(indent)
        tail.after.removeSubrange(taken...)
        return Spelling(
            lead: lead, indent: blanks, head: Array(source[place.start..<place.value.lowerBound]),
            literal: Array(source[place.value]), tail: tail,
            wasLast: index == container.children.count - 1)
    }
}
