import ScrubJayFiles

/// A file as Java's `Properties.load` reads it. Of a repeated key the last counts.
enum PropertiesSyntax: Syntax {
    static func read(_ text: [UInt8], nodeLimit: Int) throws -> Node {
        var cursor = TextCursor(text, nodeLimit: nodeLimit)
        var root = try cursor.node(.dictionary, depth: 0)
        while cursor.skipToEntry(comments: "#!") {
            let place = cursor.keyPlace()
            let key = try unescaped(&cursor) { $0.isAny(of: "=: \t\u{C}") }
            skipBlanks(&cursor)
            if cursor.take("=") || cursor.take(":") { skipBlanks(&cursor) }
            root.children.append(try cursor.entry(key, at: place) { $1.bytes = try unescaped(&$0) { _ in false } })
        }
        return root
    }

    /// In ASCII, since the file may be read as Latin-1 or as UTF-8.
    static func spell(_ scalar: Node) -> [UInt8] {
        scalar.bytes.lossyText.utf16.enumerated().flatMap { index, unit -> [UInt8] in
            let byte = UInt8(truncatingIfNeeded: unit)
            guard (0x20..<0x7F).contains(unit) else { return Array("\\u\([UInt8(unit >> 8), byte].hex)".utf8) }
            return byte == UInt8(ascii: "\\") || (index == 0 && byte.isAny(of: " =:"))
                ? [UInt8(ascii: "\\"), byte] : [byte]
        }
    }

    static func entry(_ node: Node) throws -> [UInt8] {
        guard !node.isContainer else { throw ScrubJayError.noNesting }
        return node.key.quoted(by: "") { "\\=: #!".contains($0) ? "\\\($0)" : nil } + "=".utf8 + spell(node)
    }

    /// Moves past a backslash at the end of a line, and the blanks that start the next.
    private static func takeContinuation(_ cursor: inout TextCursor) -> Bool {
        guard cursor.take("\\\r\n") || cursor.take("\\\n") || cursor.take("\\\r") else { return false }
        cursor.skip { $0.isAny(of: " \t\u{C}") }
        return true
    }

    private static func skipBlanks(_ cursor: inout TextCursor) {
        repeat { cursor.skip { $0.isAny(of: " \t\u{C}") } } while takeContinuation(&cursor)
    }

    private static func unescaped(_ cursor: inout TextCursor, until isEnd: (UInt8) -> Bool) throws -> [UInt8] {
        var bytes: [UInt8] = []
        while true {
            bytes += cursor.read { $0 != UInt8(ascii: "\\") && !$0.isLineBreak && !isEnd($0) }
            if takeContinuation(&cursor) { continue }
            guard cursor.take("\\"), let letter = cursor.next() else { return bytes }
            guard letter == UInt8(ascii: "u") else {
                bytes.append(letter.isAny(of: "tnfr") ? letter.asControlCharacter ?? letter : letter)
                continue
            }
            guard let unit = cursor.number(radix: 16, digits: 4...4) else {
                throw cursor.error("a \\u escape is malformed")
            }
            bytes.append(utf16Unit: unit)
        }
    }
}
