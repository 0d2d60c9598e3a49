import ScrubJayFiles

/// The assignments in a file that a shell runs. Other statements are passed over, word by word.
enum ShellSyntax: Syntax {
    private static let declarations: [String] = [
        "export", "readonly", "local", "declare", "typeset", "then", "else", "do", "{",
    ]

    static func read(_ text: [UInt8], nodeLimit: Int) throws -> Node {
        var cursor = TextCursor(text, nodeLimit: nodeLimit)
        var root = try cursor.node(.dictionary, depth: 0)
        var hasOtherStatements = false
        while cursor.skipToEntry(comments: "#") {
            if try !statement(&cursor, into: &root.children) { hasOtherStatements = true }
        }
        guard hasOtherStatements else { return root }
        // A block may not be empty, and which of several assignments counts is not known.
        for index in root.children.indices where root.children[index].place.handling == .cut {
            root.children[index].place.handling = .blank
        }
        root.children = root.children.gatheringRepeats
        return root
    }

    static func spell(_ scalar: Node) -> [UInt8] { scalar.bytes.quoted(by: "'") { $0 == "'" ? "'\\''" : nil } }

    /// Reads up to the end of a statement. Returns whether that does nothing but assign.
    private static func statement(_ cursor: inout TextCursor, into entries: inout [Node]) throws -> Bool {
        var place = cursor.keyPlace()
        var (isCommand, isPlain): (Bool, Bool) = (false, true)
        while true {
            cursor.skip(while: \.isBlank)
            guard let byte = cursor.current, byte != UInt8(ascii: "\n"), byte != UInt8(ascii: "#") else {
                return isPlain
            }
            if cursor.sees("<<") { throw cursor.error("a here-document cannot be told from the statements around it") }
            if byte.isAny(of: ";&|()<>") {
                cursor.offset += 1
                return isPlain && byte == UInt8(ascii: ";")
            }
            let start = cursor.offset
            let name = cursor.read { $0.isAlphanumeric || $0 == UInt8(ascii: "_") }
            if !isCommand, name.first?.isDigit == false, cursor.take("=") {
                entries.append(try cursor.entry(name, at: place, read: word))
                place = cursor.keyPlace()
                continue
            }
            cursor.offset = start
            var other = Node(.string)
            try word(&cursor, into: &other)
            if other.bytes.elementsEqual("export".utf8) { continue }
            // `set -a` and its like start no block.
            if isPlain, isCommand || other.bytes.elementsEqual("set".utf8) {
                isCommand = true
                continue
            }
            isPlain = false
            isCommand =
                isCommand || !(declarations.contains(other.bytes.lossyText) || other.bytes.first == UInt8(ascii: "-"))
        }
    }

    private static func word(_ cursor: inout TextCursor, into node: inout Node) throws {
        if cursor.sees("~") || cursor.sees("(") { node.place.handling = .computed }
        var isInQuotes = false
        while let byte = cursor.current, isInQuotes || !byte.isAny(of: " \t\n;&|()<>") {
            cursor.offset += 1
            if byte == UInt8(ascii: "\"") {
                isInQuotes.toggle()
            } else if byte == UInt8(ascii: "'"), !isInQuotes {
                node.bytes += try cursor.read(through: "'", closing: "a quote")
            } else if byte == UInt8(ascii: "\\"), !isInQuotes || cursor.current?.isAny(of: "$`\"\\\n") == true {
                if let next = cursor.next(), next != UInt8(ascii: "\n") { node.bytes.append(next) }
            } else {
                let start = cursor.offset - 1
                if try skipExpansion(after: byte, &cursor, isInQuotes: isInQuotes) { node.place.handling = .computed }
                node.bytes += cursor.text[start..<cursor.offset]
            }
        }
        if isInQuotes { throw cursor.error("a quote is not closed") }
    }

    /// Returns whether `byte` starts something that the shell replaces.
    private static func skipExpansion(after byte: UInt8, _ cursor: inout TextCursor, isInQuotes: Bool) throws -> Bool {
        if byte == UInt8(ascii: "`") {
            try cursor.read(through: "`", closing: "a command")
            return true
        }
        if byte == UInt8(ascii: ":") { return !isInQuotes && cursor.sees("~") }
        guard byte == UInt8(ascii: "$"), let next = cursor.current else { return false }
        guard next.isAny(of: "({") else {
            if !isInQuotes, cursor.take("'") {
                while let inner = cursor.next(), inner != UInt8(ascii: "'") {
                    if inner == UInt8(ascii: "\\") { _ = cursor.next() }
                }
                return true
            }
            return next.isAlphanumeric || next.isAny(of: "_@*#?$!-[") || (!isInQuotes && next == UInt8(ascii: "\""))
        }
        var depth = 0
        repeat {
            guard let inner = cursor.next() else { throw cursor.error("a substitution is not closed") }
            depth +=
                inner == next
                ? 1 : inner == (next == UInt8(ascii: "(") ? UInt8(ascii: ")") : UInt8(ascii: "}")) ? -1 : 0
        } while depth > 0
        return true
    }
}
