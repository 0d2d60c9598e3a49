import ScrubJayFiles

/// Turns the changes of a tree into edits of its text, at the places that a `Syntax` has given.
struct LineEdits {
    private let document: Document
    private let syntax: any Syntax.Type
    private let fidelity: Fidelity
    private let lineBreak: [UInt8]
    private var edits: TextEdits
    /// Where the latest line was inserted.
    private var lastInsertion: Int?
    /// Lines that go back to the number that they had.
    private var numbered: [(line: Int, text: [UInt8])] = []

    static func write(
        _ edited: Node, over original: Node, in document: Document, syntax: any Syntax.Type,
        fidelity: Fidelity
    ) throws -> [UInt8] {
        var lines = LineEdits(
            document: document, syntax: syntax, fidelity: fidelity,
            lineBreak: TextWriter(document.format, like: document.source).lineBreak,
            edits: TextEdits(in: document.source))
        try lines.edit(edited, over: original, isRoot: true)
        return lines.restoringLines(to: lines.edits.applied())
    }

    private var source: [UInt8] { document.source }

    /// The lines of an entry that has them to itself. If a comment follows it, they end where that begins.
    static func lines(of node: Node, in document: Document) -> Range<Int>? {
        let source = document.source
        guard node.place.handling == .cut else { return nil }
        let start = node.place.start - source[..<node.place.start].trailingCount(where: \.isBlank)
        let rest = source[node.place.end...].drop(while: \.isBlank)
        guard start == 0 || source[start - 1].isLineBreak else { return nil }
        if rest.startIndex > node.place.end, document.format.syntax?.startsComment(rest) == true {
            return start..<rest.startIndex
        }
        guard rest.first?.isLineBreak != false else { return nil }
        let end = source.endOfLine(at: rest.startIndex)
        // Without them, a CR and an LF would become one line end.
        let joins = source[..<start].last == UInt8(ascii: "\r") && source[end...].first == UInt8(ascii: "\n")
        return joins ? nil : start..<end
    }

    /// All that is needed to put the entry back where it was. The lead holds the number of its line.
    static func spelling(of node: Node, in document: Document) -> Spelling {
        let source = document.source
        let value = node.place.value
        let lines = lines(of: node, in: document)
        return Spelling(
            lead: Joint(after: lines == nil ? [] : Array(String(node.place.line).utf8)), indent: [],
            head: lines.map { Array(source[$0.lowerBound..<value.lowerBound]) } ?? [], literal: Array(source[value]),
            tail: Joint(after: lines.map { Array(source[value.upperBound..<$0.upperBound]) } ?? []), wasLast: false)
    }

    private mutating func edit(_ node: Node, over original: Node, isRoot: Bool = false) throws {
        switch node.change {
        case nil: return
        case .removed:
            guard let lines = Self.lines(of: original, in: document) else { throw Self.noPlace }
            edits.replace(lines, with: [])
        case .replaced, .inserted:
            guard !original.isContainer, !node.isContainer, original.place.handling.obstacle == nil else {
                throw Self.noPlace
            }
            let range = original.place.value
            // YAML has nothing at all after the colon of an empty value.
            let text = value(node, after: source[min(original.place.start, range.lowerBound)..<range.lowerBound])
            let gap = original.kind == .null && range.isEmpty && !text.isEmpty ? " " : ""
            edits.replace(range, with: Array(gap.utf8) + text)
        case .within:
            var originals = original.children[...]
            for child in node.children {
                if case .inserted(_, let spelling) = child.change {
                    try insert(child, spelling: spelling, into: original, isRoot: isRoot)
                } else if let before = originals.popFirst() {
                    try edit(child, over: before)
                }
            }
        }
    }

    private func value(_ node: Node, after head: ArraySlice<UInt8>) -> [UInt8] {
        (fidelity == .valueOnly ? nil : node.literal) ?? syntax.spell(node, after: head)
    }

    private mutating func insert(_ node: Node, spelling: Spelling?, into container: Node, isRoot: Bool) throws {
        guard container.kind == .dictionary else { throw Self.noPlace }
        let remembered = spelling.flatMap { $0.head.isEmpty ? nil : $0 }
        if let spelling, let offset = spelling.offset {
            let text = spelling.head + value(node, after: spelling.head[...]) + spelling.tail.after
            let end = offset < source.count && text.last?.isLineBreak == false ? lineBreak : []
            return insert(line: text + end, at: offset)
        }
        if fidelity == .placeAndSpelling, let remembered, let line = remembered.line {
            return numbered.append(
                (line, remembered.head + value(node, after: remembered.head[...]) + remembered.tail.after))
        }
        let entry =
            try (fidelity == .valueOnly ? nil : remembered).map {
                $0.head.drop(while: \.isBlank) + value(node, after: $0.head[...])
            }
            ?? syntax.entry(node.edited)[...]
        // A new section goes last, and any other entry beside one of its own kind.
        let isSection = node.isContainer && entry.first == UInt8(ascii: "[")
        let neighbour =
            container.children.last { !$0.isContainer && $0.place.handling == .cut } ?? container.children.first
        var offset = isSection ? source.count : isRoot ? 0 : source.endOfLine(at: container.place.start)
        var indent = 0
        if let neighbour, !isSection, !neighbour.isContainer || neighbour.place.handling == .cut {
            indent = source[..<neighbour.place.start].trailingCount { !$0.isLineBreak }
            offset = neighbour.isContainer ? neighbour.place.start - indent : source.endOfLine(at: neighbour.place.end)
        }
        let blanks = [UInt8](repeating: UInt8(ascii: " "), count: indent)
        insert(line: blanks + entry + lineBreak, at: offset)
    }

    /// It first ends the line before, if nothing has.
    private mutating func insert(line: [UInt8], at offset: Int) {
        let endsLine = offset > 0 && !source[offset - 1].isLineBreak && lastInsertion != offset
        edits.replace(offset..<offset, with: (endsLine ? lineBreak : []) + line)
        lastInsertion = offset
    }

    /// Their numbers count in the text that has had all other edits.
    private func restoringLines(to text: [UInt8]) -> [UInt8] {
        var edits = TextEdits(in: text)
        var offset = 0
        var line = 1
        var last: UInt8?
        for (number, entry) in numbered.sorted(by: { $0.line < $1.line }) {
            while line < number, offset < text.count {
                offset = text.endOfLine(at: offset)
                last = text[offset - 1]
                line += 1
            }
            let isBeforeItsComment = entry.last?.isBlank == true && syntax.startsComment(text[offset...])
            let isOpen = entry.last?.isLineBreak == false && offset < text.count && !isBeforeItsComment
            let whole = (last?.isLineBreak == false ? lineBreak : []) + entry + (isOpen ? lineBreak : [])
            edits.replace(offset..<offset, with: whole)
            last = whole.last
            line += entry.withUnixLineEnds.count { $0.isLineBreak }
        }
        return edits.applied()
    }

    private static let noPlace: ScrubJayError = ScrubJayError(.unsupported, "it has no place for the value")
}

extension [UInt8] {
    /// The offset after the line end that is at `offset` or next follows it.
    func endOfLine(at offset: Int) -> Int {
        guard let end = self[offset...].firstIndex(where: \.isLineBreak) else { return count }
        return self[end...].starts(with: "\r\n".utf8) ? end + 2 : end + 1
    }
}
