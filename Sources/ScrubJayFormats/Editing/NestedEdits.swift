import ScrubJayFiles

/// Turns the changes of a tree into edits of its text, for a format whose entries nest between brackets or tags.
struct NestedEdits {
    private let document: Document
    private let fidelity: Fidelity
    private let writer: TextWriter
    private var edits: TextEdits
    /// The new text since the last thing that stays, and where that ends in the old one.
    private var output: [UInt8] = []
    private var start: Int = 0

    static func write(_ edited: Node, over original: Node, in document: Document, fidelity: Fidelity) throws -> [UInt8]
    {
        var nested = NestedEdits(
            document: document, fidelity: fidelity, writer: TextWriter(document.format, like: document.source),
            edits: TextEdits(in: document.source))
        try nested.value(edited, over: original, depth: 0)
        return nested.edits.applied()
    }

    private mutating func value(_ node: Node, over original: Node, depth: Int) throws {
        let range = original.place.value
        guard let change = node.change else { return }
        guard case .within = change, let interior = document.interior(of: original) else {
            start = range.lowerBound
            try newValue(node, depth: depth, former: document.source[range].first)
            return replace(upTo: range.upperBound)
        }
        start = interior.lowerBound
        try children(of: node, over: original, depth: depth + 1)
        replace(upTo: interior.upperBound)
    }

    /// Puts the new text in the place of the old.
    private mutating func replace(upTo end: Int) {
        if !output.elementsEqual(document.source[start..<end]) { edits.replace(start..<end, with: output) }
        output = []
    }

    private mutating func newValue(_ node: Node, depth: Int, former: UInt8?) throws {
        if fidelity != .valueOnly, let literal = node.literal { return output += literal }
        output += try writer.value(node.edited, depth: depth, quote: fidelity == .valueOnly ? nil : former)
    }

    private mutating func children(of container: Node, over original: Node, depth: Int) throws {
        let separator = writer.separator(in: container.kind)
        var pending = document.joint(before: 0, in: original)
        var index = 0
        var isFirst = true
        var dropsComma = false
        for child in container.children {
            if child.isRemoved {
                let spelling = document.spelling(at: index, in: original)
                index += 1
                pending.after.removeLast(spelling.indent.count)
                pending.after += document.joint(before: index, in: original).after.dropFirst(spelling.tail.after.count)
                dropsComma = spelling.wasLast && spelling.tail.separator.isEmpty
                continue
            }
            let needed: [UInt8] = isFirst ? [] : separator
            if case .inserted(_, let remembered) = child.change {
                let spelling: Spelling? = fidelity == .valueOnly ? nil : remembered
                if fidelity == .placeAndSpelling, let spelling,
                    let rest = text(of: pending, after: spelling.lead)
                {
                    write(spelling.lead, needing: needed)
                    output += spelling.indent
                    pending = spelling.tail
                    dropsComma = !spelling.wasLast
                    pending.after += rest
                } else {
                    dropsComma = pending.separator.isEmpty || dropsComma
                    let after = open(pending, needing: needed, isLast: index == original.children.count)
                    pending = Joint(separator: separator, after: after)
                }
                output += spelling?.head ?? writer.head(of: child, keyed: container.kind == .dictionary)
                try newValue(child, depth: depth, former: spelling?.literal.first)
            } else {
                write(pending, needing: needed)
                let place = original.children[index].place
                replace(upTo: place.start)
                try value(child, over: original.children[index], depth: depth)
                start = place.value.upperBound
                index += 1
                pending = document.joint(before: index, in: original)
                dropsComma = false
            }
            isFirst = false
        }
        output += (dropsComma && separator == [UInt8(ascii: ",")] ? pending.withoutSeparator : pending).text
    }

    private mutating func write(_ joint: Joint, needing separator: [UInt8]) {
        output += (joint.separator.isEmpty ? separator : []) + joint.text
    }

    /// What is left of `joint` after the text that once led up to an entry; nil if that text is not there.
    private func text(of joint: Joint, after lead: Joint) -> [UInt8]? {
        let expected: [UInt8] = (joint.separator.isEmpty ? lead.withoutSeparator : lead).text
        guard joint.separator.isEmpty || !lead.separator.isEmpty, joint.text.starts(with: expected) else { return nil }
        return Array(joint.text[expected.count...])
    }

    /// Makes room for an entry at the end of `joint`, and returns the white space that is to follow the entry.
    private mutating func open(_ joint: Joint, needing separator: [UInt8], isLast: Bool) -> [UInt8] {
        let space: [UInt8] = joint.text.suffix(joint.text.trailingCount(where: \.isSpace))
        // What is written here may depend on the line that it goes on.
        let before = document.source[..<start].trailingCount { !$0.isLineBreak }
        let line = document.source[(start - before)..<start] + output
        let indent = Array(line.suffix(line.trailingCount { !$0.isLineBreak }).prefix(while: \.isBlank))
        write(joint, needing: separator)
        let blanks = output.trailingCount(where: \.isBlank)
        if document.format == .keyValue {
            let last = output.dropLast(blanks).last ?? document.source[..<start].last
            if last?.isLineBreak == false { output += writer.lineBreak }
            return writer.lineBreak + output.suffix(min(blanks, output.trailingCount(where: \.isBlank)))
        }
        if isLast, space.contains(where: \.isLineBreak) {
            output.replaceSubrange((output.count - blanks)..., with: indent)
        }
        return space
    }
}
