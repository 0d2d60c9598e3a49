import ScrubJayFiles

/// A `.env` file as python-dotenv reads it. Of a repeated key the last counts.
///
/// A line that sets nothing, such as `set -a`, is passed over, and marks the root as `ambiguous`.
enum DotenvSyntax: Syntax {
    static func read(_ text: [UInt8], nodeLimit: Int) throws -> Node {
        var cursor = TextCursor(text, nodeLimit: nodeLimit)
        var root = try cursor.node(.dictionary, depth: 0)
        while cursor.skipToEntry(comments: "#") {
            let place = cursor.keyPlace()
            if cursor.take("export ") || cursor.take("export\t") { cursor.skip(while: \.isBlank) }
            let key =
                try cursor.take("'")
                ? Array(cursor.read(through: "'", closing: "a quoted key"))
                : cursor.read { !$0.isSpace && !$0.isAny(of: "=#") }
            cursor.skip(while: \.isBlank)
            if !key.isEmpty, cursor.take("=") {
                cursor.skip(while: \.isBlank)
                root.children.append(try cursor.entry(key, at: place, read: value))
                cursor.skip(while: \.isBlank)
            }
            guard !cursor.isAtLineEnd, !cursor.sees("#") else { continue }
            let error = cursor.error("expected KEY=value")
            cursor.skipLine()
            let isStatement =
                key.first == UInt8(ascii: ";") || !text[place.start..<cursor.offset].contains(UInt8(ascii: "="))
            guard isStatement else { throw error }
            root.place.handling = .ambiguous
        }
        return root
    }

    static func startsComment(_ text: ArraySlice<UInt8>) -> Bool { text.first == UInt8(ascii: "#") }

    /// As plainly as can be, so that a shell and Docker read the same.
    static func spell(_ scalar: Node) -> [UInt8] {
        if scalar.bytes.allSatisfy({ $0.isAlphanumeric || $0 >= 0x80 || $0.isAny(of: "_-+=/.,:@%") }) {
            return scalar.bytes
        }
        guard scalar.bytes.contains(where: { $0.isAny(of: "'\\\r\n") }) else {
            return scalar.bytes.quoted(by: "'") { _ in nil }
        }
        return scalar.bytes.quoted(by: "\"") { ["\"": "\\\"", "\\": "\\\\", "\n": "\\n", "\r": "\\r"][$0] }
    }

    private static func value(_ cursor: inout TextCursor, into node: inout Node) throws {
        if let quote = cursor.current, quote.isAny(of: "'\"") {
            try quoted(by: quote, &cursor, into: &node)
        } else {
            let start = cursor.offset
            let line = cursor.readRestOfLine()
            let comment = line.indices.dropFirst().first { line[$0] == UInt8(ascii: "#") && line[$0 - 1].isSpace }
            node.bytes = Array(line[..<(comment ?? line.count)]).trimmed
            cursor.offset = start + node.bytes.count
        }
        // It replaces `${NAME}` whatever the quotes.
        if let opening = node.bytes.firstRange(of: "${".utf8),
            node.bytes[opening.upperBound...].contains(UInt8(ascii: "}"))
        {
            node.place.handling = .computed
        }
    }

    private static func quoted(by quote: UInt8, _ cursor: inout TextCursor, into node: inout Node) throws {
        let start = cursor.offset
        cursor.offset += 1
        while true {
            node.bytes += cursor.read { $0 != quote && $0 != UInt8(ascii: "\\") }.withUnixLineEnds
            guard let stop = cursor.next() else {
                cursor.offset = start
                throw cursor.error("a quoted value is not closed")
            }
            if stop == quote { return }
            let isEscape = cursor.current?.isAny(of: quote == UInt8(ascii: "'") ? "\\'" : "\\'\"abfnrtv") == true
            guard isEscape, let letter = cursor.next() else {
                node.bytes.append(stop)
                continue
            }
            node.bytes.append(letter.asControlCharacter ?? letter)
            // Older versions take the second of two backslashes, with the closing quote, for an escape.
            if letter == stop, cursor.current == quote, cursor.text[(cursor.offset + 1)...].contains(quote) {
                node.place.handling = .ambiguous
            }
        }
    }
}

/// A file for Docker's `--env-file`: all after the first `=` is the value, quotes too.
enum DockerEnvSyntax: Syntax {
    static func read(_ text: [UInt8], nodeLimit: Int) throws -> Node {
        var cursor = TextCursor(text, nodeLimit: nodeLimit)
        var root = try cursor.node(.dictionary, depth: 0)
        while cursor.skipToEntry(comments: "#") {
            let place = cursor.keyPlace()
            let key = cursor.read { $0 != UInt8(ascii: "=") && !$0.isLineBreak }
            guard !key.isEmpty, !key.contains(where: \.isBlank) else { throw cursor.error("expected KEY=value") }
            guard cursor.take("=") else { continue }
            root.children.append(try cursor.entry(key, at: place) { $1.bytes = $0.read { !$0.isLineBreak } })
        }
        return root
    }

    static func spell(_ scalar: Node) -> [UInt8] { scalar.bytes }
}

extension UInt8 {
    /// What this letter stands for after a backslash in C.
    var asControlCharacter: UInt8? { Array("abtnvfr".utf8).firstIndex(of: self).map { UInt8(7 + $0) } }
}
