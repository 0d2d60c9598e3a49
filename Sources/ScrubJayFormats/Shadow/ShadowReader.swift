import ScrubJayFiles

/// Reads `etc/shadow` and `etc/gshadow` as a dictionary from names to password hashes.
enum ShadowReader {
    static func read(_ text: [UInt8], nodeLimit: Int) throws -> Node {
        var cursor = TextCursor(text, nodeLimit: nodeLimit)
        var root = try cursor.node(.dictionary, depth: 0)
        cursor.skip(while: \.isSpace)
        while let first = cursor.current {
            let start = cursor.offset
            let name = cursor.read { $0 != UInt8(ascii: ":") && !$0.isLineBreak }
            if first != UInt8(ascii: "#"), cursor.take(":") {
                var entry = try cursor.node(.string, depth: 1)
                entry.key = name
                entry.bytes = cursor.read { $0 != UInt8(ascii: ":") && !$0.isLineBreak }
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
