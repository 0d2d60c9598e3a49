import ScrubJayFiles

/// A configuration format whose values are edited where they stand in the text, as `LineEdits` finds them.
protocol Syntax: Sendable {
    /// The values as the format's own reader gives them, each with its place. An error quotes nothing from the text.
    static func read(_ text: [UInt8], nodeLimit: Int) throws -> Node
    /// A scalar as it is written after its key.
    static func spell(_ scalar: Node) -> [UInt8]
    /// The same, where `head` is the text of its entry before it.
    static func spell(_ scalar: Node, after head: ArraySlice<UInt8>) -> [UInt8]
    /// A whole new entry, without its indentation and its last line end.
    static func entry(_ node: Node) throws -> [UInt8]
    /// Whether this text after an entry is a comment that can stand by itself, once the entry has gone.
    static func startsComment(_ text: ArraySlice<UInt8>) -> Bool
}

extension Syntax {
    static func startsComment(_ text: ArraySlice<UInt8>) -> Bool { false }

    static func spell(_ scalar: Node, after head: ArraySlice<UInt8>) -> [UInt8] { spell(scalar) }

    static func entry(_ node: Node) throws -> [UInt8] {
        guard !node.isContainer else { throw ScrubJayError.noNesting }
        return node.key + "=".utf8 + spell(node)
    }

    static func document(_ root: Node) throws -> [UInt8] { try root.children.flatMap { try entry($0) + "\n".utf8 } }

    /// For the formats that have sections.
    static func section(_ node: Node) throws -> [UInt8] {
        let sections = node.kind == .dictionary ? [node] : node.children
        guard sections.allSatisfy({ $0.kind == .dictionary && !$0.children.contains(where: \.isContainer) }) else {
            throw ScrubJayError.noNesting
        }
        let lines = try sections.flatMap { try [Array("[".utf8) + node.key + "]".utf8] + $0.children.map(entry) }
        return Array(lines.joined(separator: "\n".utf8))
    }
}

extension ScrubJayError {
    static let noNesting: ScrubJayError = ScrubJayError(.unsupported, "the file's format cannot hold nested values")
}

extension [UInt8] {
    /// The bytes between two quotes, with each byte for which `escape` has a spelling replaced by that.
    package func quoted(by quote: String, escape: (Character) -> String?) -> [UInt8] {
        let body = flatMap { byte in
            (byte < 0x80 ? escape(Character(Unicode.Scalar(byte))) : nil).map { [UInt8]($0.utf8) } ?? [byte]
        }
        return [UInt8](quote.utf8) + body + quote.utf8
    }

    /// As a string of JSON, which YAML and TOML read too.
    var doubleQuoted: [UInt8] {
        quoted(by: "\"") { character in
            guard let byte = character.unicodeScalars.first.map({ UInt8($0.value) }) else { return nil }
            return byte.isAny(of: "\"\\") ? "\\\(character)" : byte < 0x20 || byte == 0x7F ? "\\u00\([byte].hex)" : nil
        }
    }
}

/// These go by bytes. As a character, a quote with an accent after it would not be seen.
extension String {
    package var sqlName: String { Array(utf8).quoted(by: "\"") { $0 == "\"" ? "\"\"" : nil }.lossyText }
    package var sqlText: String { Array(utf8).quoted(by: "'") { $0 == "'" ? "''" : nil }.lossyText }
}

extension [Node] {
    /// The same entries, with those of one key gathered into a list.
    var gatheringRepeats: [Node] {
        var places: [[UInt8]: Int] = [:]
        var groups: [[Node]] = []
        for node in self {
            let place = places[node.key] ?? groups.count
            if place == groups.count { groups.append([]) }
            places[node.key] = place
            groups[place].append(node)
        }
        return groups.map { group in
            guard group.count > 1 else { return group[0] }
            var list = Node(.array, key: group[0].key, children: group)
            list.place = group[0].place
            for index in group.indices { list.children[index].key = [] }
            return list
        }
    }
}
