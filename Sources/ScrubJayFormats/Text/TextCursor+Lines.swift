/// What the readers of `KEY=value` lines have in common.
extension TextCursor {
    var isAtLineEnd: Bool { current?.isLineBreak ?? true }

    mutating func skipLine() { skip { !$0.isLineBreak } }

    /// Moves past one line end, and returns whether there was one.
    mutating func takeLineEnd() -> Bool { take("\r\n") || take("\n") || take("\r") }

    /// Moves to the next thing that is no white space and no comment line. Returns false at the end.
    mutating func skipToEntry(comments: StaticString) -> Bool {
        while true {
            skip(while: \.isSpace)
            guard current?.isAny(of: comments) == true else { return !isAtEnd }
            skipLine()
        }
    }

    /// The place of a key that starts here.
    mutating func keyPlace() -> TextPlace { TextPlace(start: offset, line: line()) }

    /// An entry whose value starts here. `read` fills in its bytes, and leaves the cursor at its end.
    mutating func entry(_ key: [UInt8], at place: TextPlace, read: (inout TextCursor, inout Node) throws -> Void) throws
        -> Node
    {
        var node = try node(.string, depth: 2)
        node.key = key
        node.place.handling = .cut
        try read(&self, &node)
        finish(&node)
        node.place.follow(place)
        return node
    }

    /// The rest of the line without the white space at its end, which the cursor stops before.
    mutating func readRestOfLine() -> [UInt8] {
        let start = offset
        skipLine()
        offset -= text[start..<offset].trailingCount(where: \.isSpace)
        return Array(text[start..<offset])
    }

    /// An empty section, if a header starts here. The cursor moves to the end of its line.
    mutating func sectionHeader() throws -> Node? {
        let line = text[offset...].prefix { !$0.isLineBreak }
        guard line.first == UInt8(ascii: "["), let close = line.lastIndex(of: UInt8(ascii: "]")), close > offset + 1
        else {
            return nil
        }
        var section = try node(.dictionary, depth: 1)
        section.key = Array(text[offset + 1..<close])
        offset = line.endIndex
        return section
    }
}
