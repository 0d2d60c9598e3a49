import ScrubJayFiles

/// A unit, if it has sections, and otherwise a file for `EnvironmentFile=`; see systemd.syntax(7) and systemd.exec(5).
///
/// In a unit, the variables of `Environment=` are entries of their own, such as `Service/Environment/DB_PASSWORD`.
enum SystemdSyntax: Syntax {
    private static let environment: [UInt8] = Array("Environment".utf8)

    static func read(_ text: [UInt8], nodeLimit: Int) throws -> Node {
        var cursor = TextCursor(text, nodeLimit: nodeLimit)
        var root = try cursor.node(.dictionary, depth: 0)
        let isUnit = cursor.skipToEntry(comments: "#;") && cursor.sees("[")
        while cursor.skipToEntry(comments: "#;") {
            if isUnit, let section = try cursor.sectionHeader() {
                root.children.append(section)
                continue
            }
            let place = cursor.keyPlace()
            let key = cursor.read { $0 != UInt8(ascii: "=") && !$0.isLineBreak }.trimmed
            guard !key.isEmpty, cursor.take("="), !isUnit || !root.children.isEmpty else {
                throw cursor.error("expected KEY=value")
            }
            cursor.skip(while: \.isBlank)
            guard isUnit else {
                root.children.append(try cursor.entry(key, at: place, read: variable))
                continue
            }
            let entry =
                try key == environment ? variables(&cursor, at: place) : cursor.entry(key, at: place, read: setting)
            root.children[root.children.count - 1].children.append(entry)
        }
        for index in root.children.indices where isUnit {
            root.children[index].children = gather(root.children[index].children)
        }
        if isUnit { root.children = root.children.gatheringRepeats }
        return root
    }

    /// With these few characters a value needs no quotes anywhere. Any other is for an environment file.
    static func spell(_ scalar: Node) -> [UInt8] {
        if scalar.bytes.allSatisfy({ $0.isAlphanumeric || $0.isAny(of: "_-+=/.,:@!^*~?&") }) { return scalar.bytes }
        return scalar.bytes.quoted(by: "\"") { "\"\\`$".contains($0) ? "\\\($0)" : nil }
    }

    /// In `Environment=` the quotes may be open already, a `$` is nothing special, and a `%` is.
    static func spell(_ scalar: Node, after head: ArraySlice<UInt8>) -> [UInt8] {
        guard head.drop(while: \.isBlank).starts(with: environment), spell(scalar) != scalar.bytes else {
            return spell(scalar)
        }
        let word = head.suffix(head.trailingCount { !$0.isBlank }).dropLast()
        let isOpen = word.suffix(word.trailingCount { $0 != UInt8(ascii: "=") }).first?.isAny(of: "'\"") == true
        return scalar.bytes.quoted(by: isOpen ? "" : "\"") { "\"'\\".contains($0) ? "\\\($0)" : $0 == "%" ? "%%" : nil }
    }

    static func entry(_ node: Node) throws -> [UInt8] {
        guard node.isContainer else { return node.key + "=".utf8 + spell(node) }
        let lines = try node.children.map {
            try node.key == environment ? environment + "=".utf8 + entry($0) : entry($0)
        }
        let header = node.key == environment ? [] : [Array("[".utf8) + node.key + "]".utf8]
        return Array((header + lines).joined(separator: "\n".utf8))
    }

    private static func gather(_ entries: [Node]) -> [Node] {
        guard var all = entries.first(where: \.isContainer) else { return entries.gatheringRepeats }
        all.children = entries.flatMap(\.children)
        return entries.filter { !$0.isContainer }.gatheringRepeats + [all]
    }

    /// Quotes count only at the start of the value or after another quote, and nothing starts a comment.
    private static func variable(_ cursor: inout TextCursor, into node: inout Node) throws {
        var end = cursor.offset
        while let quote = cursor.current, quote.isAny(of: "'\"") {
            cursor.offset += 1
            while cursor.current != quote {
                guard let byte = cursor.next() else { throw cursor.error("a quote is not closed") }
                let isEscape = quote == UInt8(ascii: "\"") && byte == UInt8(ascii: "\\")
                if isEscape, cursor.take("\n") { continue }
                node.bytes.append(
                    isEscape && cursor.current?.isAny(of: "\"\\`$") == true ? cursor.next() ?? byte : byte)
            }
            cursor.offset += 1
            end = cursor.offset
            cursor.skip(while: \.isBlank)
        }
        var kept = node.bytes.count
        while !cursor.isAtLineEnd, let byte = cursor.next() {
            let isEscape = byte == UInt8(ascii: "\\")
            if let next = isEscape ? cursor.next() : byte, !next.isLineBreak { node.bytes.append(next) }
            if !byte.isBlank { (kept, end) = (node.bytes.count, cursor.offset) }
        }
        node.bytes.removeSubrange(kept...)
        cursor.offset = end
    }

    /// An empty setting clears those before it, so only one that stands alone can be taken out.
    private static func setting(_ cursor: inout TextCursor, into node: inout Node) {
        node.bytes = cursor.readRestOfLine()
        while node.bytes.last == UInt8(ascii: "\\"), cursor.skipToEntry(comments: "#;") {
            node.bytes[node.bytes.count - 1] = UInt8(ascii: " ")
            node.bytes += cursor.readRestOfLine()
        }
        cursor.skip(while: \.isBlank)
        if node.key.starts(with: "Exec".utf8) { node.place.handling = .command }
        if node.bytes.contains(UInt8(ascii: "%")), node.place.handling == .cut { node.place.handling = .computed }
    }

    private static func variables(_ cursor: inout TextCursor, at place: TextPlace) throws -> Node {
        var list = try cursor.node(.dictionary, depth: 2)
        list.key = environment
        list.place.follow(place)
        while !cursor.isAtLineEnd {
            var quote = cursor.current?.isAny(of: "'\"") == true ? cursor.next() : nil
            let isWrapped = quote != nil
            let name = cursor.read { $0 != UInt8(ascii: "=") && !$0.isSpace }
            guard cursor.take("=") else { throw cursor.error("expected NAME=value") }
            var node = try cursor.entry(name, at: place) {
                try assignment(&$0, into: &$1, quote: &quote, isWrapped: isWrapped)
            }
            if isWrapped, cursor.next() != quote { throw cursor.error("a quote is not closed") }
            node.place.end = cursor.offset
            list.children.append(node)
            repeat { cursor.skip(while: \.isBlank) } while cursor.take("\\\n") || cursor.take("\\\r\n")
        }
        for index in list.children.indices where list.children.count > 1 && list.children[index].place.handling == .cut
        {
            list.children[index].place.handling = .blank
        }
        return list
    }

    /// Stops before the quote that closes a whole assignment.
    private static func assignment(
        _ cursor: inout TextCursor, into node: inout Node, quote: inout UInt8?, isWrapped: Bool
    ) throws {
        while let byte = cursor.current, !byte.isLineBreak, quote != nil || !byte.isBlank, !isWrapped || byte != quote {
            cursor.offset += 1
            if byte == quote || (quote == nil && byte.isAny(of: "'\"")) {
                quote = quote == nil ? byte : nil
            } else if byte.isAny(of: "\\%"),
                cursor.current?.isAny(of: byte == UInt8(ascii: "%") ? "%" : "\\\"'") == true
            {
                node.bytes.append(cursor.next() ?? byte)
            } else {
                if byte.isAny(of: "\\%") { node.place.handling = .computed }
                node.bytes.append(byte)
            }
        }
        if quote != nil, !isWrapped { throw cursor.error("a quote is not closed") }
    }
}
