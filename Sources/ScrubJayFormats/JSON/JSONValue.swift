import ScrubJayFiles

/// JSON to be written. Members keep their order.
package enum JSONValue: Sendable {
    case null
    case bool(Bool)
    case integer(Int64)
    case string(String)
    case array([JSONValue])
    case object([(String, JSONValue)])
    /// An array whose elements are made as they are written, so that a long one is never in memory.
    case generated(count: Int, @Sendable (Int) -> JSONValue)

    /// An object without the members whose value is nil.
    package static func members(_ pairs: KeyValuePairs<String, (any JSONConvertible)?>) -> JSONValue {
        .object(pairs.compactMap { name, value in value.map { (name, $0.json) } })
    }

    /// This object followed by the members of another.
    package func merging(_ other: JSONValue) -> JSONValue {
        guard case .object(let first) = self, case .object(let second) = other else { return self }
        return .object(first + second)
    }

    /// The UTF-8 text, with a final newline.
    package func serialized() -> [UInt8] {
        var whole: [UInt8] = []
        write { whole += $0 }
        return whole
    }

    /// Hands out the text in pieces. The outer two levels get a line for each element.
    package func write(to sink: ([UInt8]) throws -> Void) rethrows {
        var buffer: [UInt8] = []
        try append(to: &buffer, depth: 0, sink: sink)
        try sink(buffer + [0x0A])
    }

    private func append(to buffer: inout [UInt8], depth: Int, sink: ([UInt8]) throws -> Void) rethrows {
        let count: Int
        let element: (Int) -> (String?, JSONValue)
        var brackets: (UInt8, UInt8) = (0x5B, 0x5D)
        switch self {
        case .null: return buffer += "null".utf8
        case .bool(let value): return buffer += String(value).utf8
        case .integer(let value): return buffer += String(value).utf8
        case .string(let text): return Self.appendQuoted(text, to: &buffer)
        case .array(let values): (count, element) = (values.count, { (nil, values[$0]) })
        case .generated(let total, let make): (count, element) = (total, { (nil, make($0)) })
        case .object(let pairs): (count, element, brackets) = (pairs.count, { pairs[$0] }, (0x7B, 0x7D))
        }
        let indent: (Int) -> [UInt8] = { [0x0A] + [UInt8](repeating: 0x20, count: 2 * $0) }
        buffer.append(brackets.0)
        for index in 0..<count {
            if index > 0 { buffer.append(0x2C) }
            if depth < 2 { buffer += indent(depth + 1) } else if index > 0 { buffer.append(0x20) }
            let (name, value) = element(index)
            if let name {
                Self.appendQuoted(name, to: &buffer)
                buffer += ": ".utf8
            }
            try value.append(to: &buffer, depth: depth + 1, sink: sink)
            if buffer.count > 1 << 16 {
                try sink(buffer)
                buffer.removeAll(keepingCapacity: true)
            }
        }
        if depth < 2, count > 0 { buffer += indent(depth) }
        buffer.append(brackets.1)
    }

    private static func appendQuoted(_ text: String, to buffer: inout [UInt8]) {
        buffer.append(0x22)
        for byte in text.utf8 {
            switch byte {
            case 0x22, 0x5C: buffer += [0x5C, byte]
            case 0x0A: buffer += "\\n".utf8
            case ..<0x20, 0x7F: buffer += ("\\u00" + [byte].hex).utf8
            default: buffer.append(byte)
            }
        }
        buffer.append(0x22)
    }
}

package protocol JSONConvertible {
    var json: JSONValue { get }
}

extension JSONValue: JSONConvertible {
    package var json: JSONValue { self }
}

extension String: JSONConvertible {
    package var json: JSONValue { .string(self) }
}

extension Bool: JSONConvertible {
    package var json: JSONValue { .bool(self) }
}

extension Int: JSONConvertible {
    package var json: JSONValue { .integer(Int64(self)) }
}

extension Int64: JSONConvertible {
    package var json: JSONValue { .integer(self) }
}

extension Array: JSONConvertible where Element: JSONConvertible {
    package var json: JSONValue { .array(map(\.json)) }
}
