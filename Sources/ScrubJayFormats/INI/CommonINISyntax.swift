import ScrubJayFiles

/// An INI file as most programs read it. It has the entries that configparser finds, but a value on one line loses its
/// quotes and its comment.
enum CommonINISyntax: Syntax {
    static func read(_ text: [UInt8], nodeLimit: Int) throws -> Node {
        func trim(_ node: inout Node) {
            for index in node.children.indices { trim(&node.children[index]) }
            guard !node.isContainer, !node.bytes.contains(where: \.isLineBreak) else { return }
            let (value, length) = unquoted(node.bytes) ?? withoutComment(node.bytes)
            let hasComment = length < node.bytes.count
            node.bytes = value
            guard hasComment else { return }
            // An empty value stands before the blanks that set its comment apart.
            let blanks = length > 0 ? 0 : text[..<node.place.value.lowerBound].trailingCount(where: \.isBlank)
            let start = node.place.value.lowerBound - (blanks > 1 ? blanks - 1 : blanks)
            node.place.value = start..<start + length
            node.place.end = start + length
        }
        var root = try ConfigParserSyntax.read(text, nodeLimit: nodeLimit)
        trim(&root)
        return root
    }

    static func spell(_ scalar: Node) -> [UInt8] {
        scalar.bytes.isEmpty ? [] : TextWriter(.keyValue).iniText(scalar.bytes, isInSection: true, quote: nil)
    }

    static func entry(_ node: Node) throws -> [UInt8] {
        try node.isContainer ? section(node) : node.key + " = ".utf8 + spell(node)
    }

    static func startsComment(_ text: ArraySlice<UInt8>) -> Bool { text.first?.isAny(of: "#;") == true }

    /// The value and the length of its spelling, if it is in quotes that nothing but a comment follows.
    private static func unquoted(_ line: [UInt8]) -> (value: [UInt8], length: Int)? {
        var cursor = TextCursor(line, nodeLimit: 0)
        guard let value = cursor.readQuoted() else { return nil }
        let rest = line[cursor.offset...].drop(while: \.isBlank)
        return rest.isEmpty || startsComment(rest) ? (value, cursor.offset) : nil
    }

    /// A comment's sign stands by itself, since a password may have one in it.
    private static func withoutComment(_ line: [UInt8]) -> (value: [UInt8], length: Int) {
        let sign = line.indices.first { index in
            let isAfterBlank = index == 0 || line[index - 1].isBlank
            return isAfterBlank && startsComment(line[index...]) && line.dropFirst(index + 1).first?.isBlank != false
        }
        let value = Array(line[..<(sign ?? line.count)]).trimmed
        return (value, value.count)
    }
}
