import ScrubJayFiles

/// Reads dotenv and INI files: `key = value` lines, under `[section]` headers or none. Every value is a string.
///
/// A section's value runs from its header to the next one. The scanner reads any such text with it, and entries that
/// were lifted under its format go back through it. New lifts use the `Syntax` of the file's own reader.
struct KeyValueReader {
    private var cursor: TextCursor
    private var isInSection: Bool = false

    /// A line that is no entry, header or comment is passed over if `isLenient`, and an error if not.
    static func read(_ text: [UInt8], isLenient: Bool, nodeLimit: Int) throws -> Node {
        var reader = KeyValueReader(cursor: TextCursor(text, nodeLimit: nodeLimit))
        return try reader.root(isLenient: isLenient)
    }

    private var isAtLineEnd: Bool { cursor.isAtLineEnd }

    private mutating func root(isLenient: Bool) throws -> Node {
        var root = try cursor.node(.dictionary, depth: 0)
        while true {
            cursor.skip(while: \.isSpace)
            if isInSection { cursor.finish(&root.children[root.children.count - 1]) }
            guard let first = cursor.current else { break }
            if first.isAny(of: "#;") {
                cursor.skip { !$0.isLineBreak }
            } else if let section = try header() {
                root.children.append(section)
                isInSection = true
            } else if let entry = try entry(allowsColon: isLenient || isInSection) {
                if isInSection {
                    root.children[root.children.count - 1].children.append(entry)
                } else {
                    root.children.append(entry)
                }
            } else if !cursor.read(while: { !$0.isLineBreak }).trimmed.allSatisfy(\.isInKey) || !isInSection {
                guard isLenient else { throw cursor.error("expected KEY=value") }
            }
        }
        cursor.finish(&root)
        return root
    }

    private mutating func header() throws -> Node? {
        let start = cursor.offset
        guard cursor.take("[") else { return nil }
        let name = cursor.read { $0 != UInt8(ascii: "]") && !$0.isLineBreak }
        let isClosed = cursor.take("]")
        let end = cursor.offset
        cursor.skip(while: \.isBlank)
        let isHeader = isClosed && (isAtLineEnd || cursor.current?.isAny(of: "#;") == true)
        cursor.offset = isHeader ? end : start
        guard isHeader else { return nil }
        var section = try cursor.node(.dictionary, depth: 1)
        section.key = name.trimmed
        section.place.start = start
        return section
    }

    /// Reads through the equals sign, or stays where it is.
    private mutating func key(allowsColon: Bool) -> [UInt8]? {
        let start = cursor.offset
        if cursor.take("export ") || cursor.take("export\t") {
            cursor.skip(while: \.isBlank)
            if cursor.sees("=") { cursor.offset = start }
        }
        let isInSection = isInSection
        var key = cursor.read { $0.isInKey || $0 == UInt8(ascii: ":") || (isInSection && $0.isBlank) }
        cursor.skip(while: \.isBlank)
        // A colon is part of a key, as in npm's `//host/:_authToken=`, unless a blank follows it.
        if let colon = key.indices.first(where: {
            key[$0] == UInt8(ascii: ":") && key.dropFirst($0 + 1).first?.isBlank != false
        }
        ) {
            cursor.offset = start
            cursor.skip { $0 != UInt8(ascii: ":") }
            key.removeSubrange(colon...)
            if allowsColon, colon > 0, !key.contains(UInt8(ascii: ":")), cursor.take(":") { return key.trimmed }
        } else if !key.isEmpty, cursor.take("=") {
            return key.trimmed
        }
        cursor.offset = start
        return nil
    }

    private mutating func entry(allowsColon: Bool) throws -> Node? {
        let keyPlace = TextPlace(start: cursor.offset, line: cursor.line())
        guard let key = key(allowsColon: allowsColon) else { return nil }
        let afterSign = cursor.offset
        cursor.skip(while: \.isBlank)
        var node = try cursor.node(.string, depth: 2)
        if let quoted = try quoted() {
            node.bytes = quoted
        } else {
            node.bytes = continuing(bare(), indent: cursor.text[..<keyPlace.start].trailingCount(where: \.isBlank))
            if cursor.offset == node.place.start {
                cursor.offset = afterSign
                node.place.value = afterSign..<afterSign
            }
        }
        cursor.finish(&node)
        node.key = key
        node.place.follow(keyPlace)
        return node
    }

    private mutating func quoted() throws -> [UInt8]? {
        let start = cursor.offset
        guard cursor.current?.isAny(of: "\"'`") == true else { return nil }
        let bytes = cursor.readQuoted()
        let isClosed = bytes != nil
        let end = cursor.offset
        cursor.skip(while: \.isBlank)
        let isWhole = isClosed && (isAtLineEnd || cursor.current?.isAny(of: "#;") == true)
        cursor.offset = isWhole ? end : start
        if isWhole { return bytes }
        // What only begins with a quoted word is taken as it stands, and in a section so is a stray quote.
        guard isInSection || (isClosed && !cursor.text[start..<end].contains(where: \.isLineBreak)) else {
            throw cursor.error("a quoted value is not closed")
        }
        return nil
    }

    /// The rest of the line up to a comment, which the cursor stops before.
    private mutating func bare() -> [UInt8] {
        let start = cursor.offset
        let text = cursor.text
        while let byte = cursor.current, !byte.isLineBreak {
            if byte == UInt8(ascii: "#") || (byte == UInt8(ascii: ";") && isInSection), text[cursor.offset - 1].isBlank,
                !isInSection || cursor.offset + 1 == text.count || text[cursor.offset + 1].isSpace
            {
                break
            }
            cursor.offset += 1
        }
        cursor.offset -= text[start..<cursor.offset].trailingCount(where: \.isBlank)
        return Array(text[start..<cursor.offset])
    }

    /// Adds the lines that follow a backslash or are indented further, unless they are entries themselves.
    private mutating func continuing(_ first: [UInt8], indent: Int) -> [UInt8] {
        var bytes = first
        while true {
            let end = cursor.offset
            cursor.skip(while: \.isBlank)
            let hasNext = cursor.take("\r\n") || cursor.take("\n") || cursor.take("\r")
            let isIndented = cursor.read(while: \.isBlank).count > indent
            let start = cursor.offset
            var continues: Bool =
                hasNext && (isIndented || bytes.last == UInt8(ascii: "\\"))
                && cursor.current?.isAny(of: "#;[\r\n") == false
            if continues, let key = key(allowsColon: false) {
                // The padding at the end of base64 is no equals sign.
                cursor.skip { $0 == UInt8(ascii: "=") }
                continues = isAtLineEnd && (cursor.offset - start).isMultiple(of: 4) && !key.contains(UInt8(ascii: "_"))
            }
            cursor.offset = continues ? start : end
            guard continues else { return bytes }
            if bytes.last == UInt8(ascii: "\\") {
                bytes.removeLast()
            } else if !bytes.isEmpty {
                bytes.append(UInt8(ascii: "\n"))
            }
            bytes += bare()
        }
    }
}

extension TextCursor {
    /// A value in quotes of any kind. Only double ones have escapes. Nil if none starts here, or if it is not closed.
    mutating func readQuoted() -> [UInt8]? {
        guard let quote = current, quote.isAny(of: "\"'`") else { return nil }
        offset += 1
        var bytes: [UInt8] = []
        while true {
            bytes += read { $0 != quote && ($0 != UInt8(ascii: "\\") || quote != UInt8(ascii: "\"")) }.withUnixLineEnds
            guard take("\\") else { return next() == nil ? nil : bytes }
            let isEscape = current?.isAny(of: "nrt\"\\$`") == true
            bytes.append(isEscape ? next()?.unescaped ?? UInt8(ascii: "\\") : UInt8(ascii: "\\"))
        }
    }
}

extension UInt8 {
    fileprivate var isInKey: Bool { isAlphanumeric || self >= 0x80 || isAny(of: "_.-/@[]*$!") }
}

extension BidirectionalCollection<UInt8> {
    func trailingCount(where test: (UInt8) -> Bool) -> Int { reversed().prefix(while: test).count }
}
