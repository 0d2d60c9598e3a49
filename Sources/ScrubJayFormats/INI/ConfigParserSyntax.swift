import ScrubJayFiles

/// An INI file as Python's configparser reads it, without interpolation. Repeated sections and keys become lists.
enum ConfigParserSyntax: Syntax {
    static func read(_ text: [UInt8], nodeLimit: Int) throws -> Node {
        var cursor = TextCursor(text, nodeLimit: nodeLimit)
        var root = try cursor.node(.dictionary, depth: 0)
        while cursor.skipToEntry(comments: "#;") {
            if let section = try cursor.sectionHeader() {
                root.children.append(section)
                continue
            }
            let place = cursor.keyPlace()
            let key = cursor.read { !$0.isAny(of: "=:") && !$0.isLineBreak }.trimmed
            // A key may have no value.
            guard cursor.next()?.isLineBreak == false else { continue }
            guard !key.isEmpty else { throw cursor.error("expected KEY = value") }
            cursor.skip(while: \.isBlank)
            let indent = text[..<place.start].trailingCount(where: \.isBlank)
            let entry = try cursor.entry(key, at: place) { value(&$0, into: &$1, indent: indent) }
            if root.children.last?.isContainer == true {
                root.children[root.children.count - 1].children.append(entry)
            } else {
                root.children.append(entry)
            }
        }
        for index in root.children.indices {
            root.children[index].children = root.children[index].children.gatheringRepeats
        }
        root.children = root.children.gatheringRepeats
        return root
    }

    static func spell(_ scalar: Node) -> [UInt8] {
        scalar.bytes.quoted(by: "") { $0 == "\n" ? "\n\t\t\t\t\t\t\t\t" : nil }
    }

    static func entry(_ node: Node) throws -> [UInt8] {
        try node.isContainer ? section(node) : node.key + " = ".utf8 + spell(node)
    }

    /// It goes on in the lines that are indented further than its key, across empty ones and comments.
    private static func value(_ cursor: inout TextCursor, into node: inout Node, indent: Int) {
        node.bytes = cursor.readRestOfLine()
        var end = cursor.offset
        var (breaks, hasComment): (Int, Bool) = (0, false)
        while true {
            cursor.skipLine()
            guard cursor.takeLineEnd() else { break }
            let isIndented = cursor.read(while: \.isBlank).count > indent
            if cursor.current?.isAny(of: "#;") == true {
                hasComment = true
                continue
            }
            breaks += 1
            if cursor.isAtLineEnd { continue }
            guard isIndented else { break }
            node.bytes += repeatElement(UInt8(ascii: "\n"), count: breaks) + cursor.readRestOfLine()
            if hasComment { node.place.handling = .interrupted }
            end = cursor.offset
            breaks = 0
        }
        cursor.offset = end
        // They leave with the value, or an empty one would be read as standing after them.
        cursor.skip(while: \.isBlank)
    }
}
