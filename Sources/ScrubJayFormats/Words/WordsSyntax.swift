import ScrubJayFiles

/// Lines of a key, blanks and a value, as in redis.conf and sshd_config. Repeated keys become lists.
enum WordsSyntax: Syntax {
    static func read(_ text: [UInt8], nodeLimit: Int) throws -> Node {
        var cursor = TextCursor(text, nodeLimit: nodeLimit)
        var root = try cursor.node(.dictionary, depth: 0)
        while cursor.skipToEntry(comments: "#") {
            let place = cursor.keyPlace()
            let key = cursor.read { $0.isAlphanumeric || $0.isAny(of: "_-.") }
            guard !key.isEmpty, cursor.current?.isSpace != false else {
                throw cursor.error("expected a key and a value")
            }
            guard !key.elementsEqual("machine".utf8) else {
                throw ScrubJayError(.unsupported, "it is a netrc file, whose words belong to the machine before them")
            }
            cursor.skip(while: \.isBlank)
            root.children.append(try cursor.entry(key, at: place, read: value))
        }
        root.children = root.children.gatheringRepeats
        return root
    }

    /// Whether it needs no quotes, which only some of these programs take off.
    static func isWord(_ value: [UInt8]) -> Bool {
        value.first?.isAny(of: "#=") == false && value.last?.isAny(of: ";{\\") == false
            && !value.contains { $0.isSpace || $0.isAny(of: "\"'") }
    }

    static func spell(_ scalar: Node) -> [UInt8] {
        isWord(scalar.bytes)
            ? scalar.bytes
            : scalar.bytes.quoted(by: "\"") { ["\"": "\\\"", "\\": "\\\\", "\n": "\\n", "\r": "\\r"][$0] }
    }

    static func entry(_ node: Node) throws -> [UInt8] {
        guard !node.isContainer else { throw ScrubJayError.noNesting }
        return node.key + " ".utf8 + spell(node)
    }

    /// Only a value of one word is known to be all secret. Its quotes are Redis's.
    private static func value(_ cursor: inout TextCursor, into node: inout Node) throws {
        let line = cursor.readRestOfLine()
        // These are the marks of nginx's blocks, and of assignments.
        guard line.last?.isAny(of: ";{") != true, line.first != UInt8(ascii: "=") else {
            throw cursor.error("expected a key and a value")
        }
        if let unquoted = unquoted(line) { return node.bytes = unquoted }
        node.bytes = line
        if line.contains(where: \.isBlank) { node.place.handling = .command }
    }

    private static func unquoted(_ line: [UInt8]) -> [UInt8]? {
        var cursor = TextCursor(line, nodeLimit: 0)
        guard let quote = cursor.next(), quote.isAny(of: "\"'") else { return nil }
        var bytes: [UInt8] = []
        while let byte = cursor.next() {
            if byte == quote { return cursor.isAtEnd ? bytes : nil }
            guard byte == UInt8(ascii: "\\"), quote == UInt8(ascii: "\"") || cursor.current == quote,
                let letter = cursor.next()
            else {
                bytes.append(byte)
                continue
            }
            let start = cursor.offset
            let code = letter == UInt8(ascii: "x") ? cursor.number(radix: 16, digits: 2...2) : nil
            if code == nil { cursor.offset = start }
            bytes.append(
                code.map(UInt8.init) ?? (letter.isAny(of: "nrtba") ? letter.asControlCharacter : nil) ?? letter)
        }
        return nil
    }
}
