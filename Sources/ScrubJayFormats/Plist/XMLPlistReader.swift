import ScrubJayFiles

/// Reads an XML property list. It expands only the five built-in entities, and fetches nothing.
struct XMLPlistReader {
    private static let kinds: [String: Node.Kind] = [
        "dict": .dictionary, "array": .array, "string": .string, "data": .data, "date": .date, "integer": .integer,
        "real": .real, "true": .bool, "false": .bool,
    ]

    private var cursor: TextCursor

    /// Nil if the `plist` element is empty.
    static func read(_ text: [UInt8], nodeLimit: Int) throws -> Node? {
        var reader = XMLPlistReader(cursor: TextCursor(text, nodeLimit: nodeLimit))
        try reader.skip()
        let start = reader.cursor.offset
        let (name, isEmpty): (String, Bool) = try reader.openTag()
        var root: Node?
        if name != "plist" {
            guard name == "dict" || name == "array" else {
                throw ScrubJayError(.unsupported, "it is XML, but not a property list")
            }
            reader.cursor.offset = start
            root = try reader.value(depth: 0)
        } else if !isEmpty {
            try reader.skip()
            if !reader.cursor.sees("</") { root = try reader.value(depth: 0) }
            try reader.skip()
            try reader.closeTag(name)
        }
        try reader.skip()
        guard reader.cursor.isAtEnd else { throw reader.cursor.error("text follows the end of the property list") }
        return root
    }

    private mutating func skip() throws {
        while true {
            cursor.skip(while: \.isSpace)
            if cursor.take("<!--") {
                try cursor.read(through: "-->", closing: "a comment")
            } else if cursor.take("<?") {
                try cursor.read(through: "?>", closing: "a declaration")
            } else if cursor.take("<!DOCTYPE") {
                cursor.skip { !$0.isAny(of: "[>") }
                if cursor.take("[") { try cursor.read(through: "]", closing: "the document type") }
                try cursor.read(through: ">", closing: "the document type")
            } else {
                return
            }
        }
    }

    private mutating func openTag() throws -> (name: String, isEmpty: Bool) {
        guard cursor.take("<") else { throw cursor.error(cursor.isAtEnd ? "the text ends early" : "expected a tag") }
        let name = cursor.read { !$0.isSpace && $0 != UInt8(ascii: "/") && $0 != UInt8(ascii: ">") }.lossyText
        return (name, try cursor.read(through: ">", closing: "a tag").last == UInt8(ascii: "/"))
    }

    private mutating func closeTag(_ name: String) throws {
        let isThere = cursor.take("</") && cursor.read(while: \.isLetter).elementsEqual(name.utf8)
        cursor.skip(while: \.isSpace)
        guard isThere, cursor.take(">") else { throw cursor.error("expected </\(name)>") }
    }

    private mutating func value(depth: Int) throws -> Node {
        var node = try cursor.node(.string, depth: depth)
        let (name, isEmpty): (String, Bool) = try openTag()
        guard let kind = Self.kinds[name] else { throw cursor.error("expected a property list's value") }
        node.kind = kind
        if !isEmpty {
            if node.isContainer {
                node.children = try children(keyed: kind == .dictionary, depth: depth + 1)
            } else {
                node.bytes = try characters()
            }
            try closeTag(name)
        }
        if kind != .string, !node.isContainer { node.bytes = try scalar(node.bytes.trimmed, kind: kind, name: name) }
        cursor.finish(&node)
        return node
    }

    private mutating func scalar(_ text: [UInt8], kind: Node.Kind, name: String) throws -> [UInt8] {
        let bytes: [UInt8]? =
            switch kind {
            case .bool: text.isEmpty ? Array(name.utf8) : nil
            case .data: Base64.decode(text)
            case .integer: PlistScalar.integer(text) == nil ? nil : text
            case .real: PlistScalar.real(text) == nil ? nil : text
            case .string, .date, .null, .uid, .array, .set, .dictionary: text
            }
        guard let bytes else { throw cursor.error("the contents of <\(name)> are not valid") }
        return bytes
    }

    private mutating func children(keyed: Bool, depth: Int) throws -> [Node] {
        var children: [Node] = []
        try skip()
        while !cursor.sees("</") {
            let keyPlace = Place(start: cursor.offset, line: cursor.line())
            var key: [UInt8] = []
            if keyed {
                let (name, isEmpty): (String, Bool) = try openTag()
                guard name == "key" else { throw cursor.error("expected <key>") }
                if !isEmpty {
                    key = try characters()
                    try closeTag(name)
                }
                try skip()
            }
            var child = try value(depth: depth)
            child.key = key
            child.place.follow(keyPlace)
            children.append(child)
            try skip()
        }
        return children
    }

    private mutating func characters() throws -> [UInt8] {
        var bytes: [UInt8] = []
        while true {
            bytes += cursor.read { $0 != UInt8(ascii: "<") && $0 != UInt8(ascii: "&") }.withUnixLineEnds
            if cursor.take("&") {
                bytes.append(codePoint: try entity())
            } else if cursor.take("<![CDATA[") {
                bytes += Array(try cursor.read(through: "]]>", closing: "a CDATA section")).withUnixLineEnds
            } else if cursor.take("<!--") {
                try cursor.read(through: "-->", closing: "a comment")
            } else {
                return bytes
            }
        }
    }

    private mutating func entity() throws -> UInt32 {
        if cursor.take("amp;") { return UInt32(UInt8(ascii: "&")) }
        if cursor.take("lt;") { return UInt32(UInt8(ascii: "<")) }
        if cursor.take("gt;") { return UInt32(UInt8(ascii: ">")) }
        if cursor.take("quot;") { return UInt32(UInt8(ascii: "\"")) }
        if cursor.take("apos;") { return UInt32(UInt8(ascii: "'")) }
        guard cursor.take("#"), let value: UInt32 = cursor.number(radix: cursor.take("x") ? 16 : 10, digits: 1...8),
            value <= 0x10FFFF, cursor.take(";")
        else { throw cursor.error("an entity is unknown; write an ampersand as &amp;") }
        return value
    }
}
