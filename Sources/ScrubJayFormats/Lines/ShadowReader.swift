import ScrubJayFiles

/// Reads `etc/shadow` and `etc/gshadow` as a dictionary from names to password hashes.
enum ShadowReader {
    static func read(_ text: [UInt8], nodeLimit: Int) throws -> Node {
        var cursor: TextCursor = TextCursor(text, nodeLimit: nodeLimit)
        var root: Node = try cursor.node(.dictionary, depth: 0)
        cursor.skip(while: \.isSpace)
        while let first: UInt8 = cursor.current {
            let start: Int = cursor.offset
            let name: [UInt8] = cursor.read { $0 != 0x3A && !$0.isLineBreak }
            if first != 0x23, cursor.take(":") {
                var entry: Node = try cursor.node(.string, depth: 1)
                (entry.key, entry.bytes) = (name, cursor.read { $0 != 0x3A && !$0.isLineBreak })
                cursor.finish(&entry)
                entry.place.start = start
                root.children.append(entry)
            } else if !first.isAny(of: "#+-") {
                throw cursor.error("expected fields with colons between them")
            }
            cursor.skip { !$0.isLineBreak }
            cursor.skip(while: \.isSpace)
        }
        cursor.finish(&root)
        return root
    }
}
