/// A JSON value that remembers its line, for files that people write.
package struct JSONNode: Sendable {
    package enum Value: Sendable {
        case null
        case bool(Bool)
        case number(String)
        case string(String)
        case array([JSONNode])
        case object([JSONMember])
    }

    package let value: Value
    package let line: Int

    /// Accepts any Unicode encoding, comments and trailing commas. An error names the line and quotes nothing.
    package static func parse(_ bytes: [UInt8]) throws -> JSONNode {
        JSONNode(try JSONReader.read(DecodedText(bytes).utf8, nodeLimit: NodeBudget.editingLimit))
    }

    /// The same for a document with one list of any length, under `key`. Its elements go to `sink`, and are not kept.
    package static func parse(_ bytes: [UInt8], streaming key: String, to sink: @escaping (JSONNode) throws -> Void)
        throws -> JSONNode
    {
        JSONNode(
            try JSONReader.read(
                DecodedText(bytes).utf8, nodeLimit: NodeBudget.editingLimit,
                stream: (Array(key.utf8), { try sink(JSONNode($0)) })))
    }

    private init(_ node: Node) {
        line = node.place.valueLine
        switch node.kind {
        case .null: value = .null
        case .bool: value = .bool(node.bytes.elementsEqual("true".utf8))
        case .integer, .real, .uid: value = .number(node.bytes.lossyText)
        case .string, .data, .date: value = .string(node.bytes.lossyText)
        case .array, .set: value = .array(node.children.map(JSONNode.init))
        case .dictionary:
            value = .object(
                node.children.map { JSONMember(key: $0.key.lossyText, line: $0.place.line, value: JSONNode($0)) })
        }
    }

    /// The last member with this key.
    package subscript(key: String) -> JSONNode? { members?.last { $0.key.utf8.elementsEqual(key.utf8) }?.value }

    package var string: String? { if case .string(let text) = value { text } else { nil } }
    package var integer: Int? { if case .number(let text) = value { Int(text) } else { nil } }
    package var bool: Bool? { if case .bool(let flag) = value { flag } else { nil } }
    package var array: [JSONNode]? { if case .array(let elements) = value { elements } else { nil } }
    package var members: [JSONMember]? { if case .object(let members) = value { members } else { nil } }
}

/// One key of a JSON object. An object keeps repeated keys.
package struct JSONMember: Sendable {
    package let key: String
    package let line: Int
    package let value: JSONNode
}

extension JSONNode: JSONConvertible {
    /// Without its comments. A number that is not whole becomes a string.
    package var json: JSONValue {
        switch value {
        case .null: .null
        case .bool(let flag): .bool(flag)
        case .number(let text): Int64(text).map(JSONValue.integer) ?? .string(text)
        case .string(let text): .string(text)
        case .array(let elements): elements.json
        case .object(let members): .object(members.map { ($0.key, $0.value.json) })
        }
    }
}
