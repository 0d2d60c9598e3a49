import ScrubJayFiles

/// JSON to be written. Members keep their order.
///
/// It is for reports of any length. `JSONEncoder` holds all of one: for 200,000 steps it took 166 MB.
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

    /// The text, all in one line.
    package var line: String {
        var whole: [UInt8] = []
        var rest: [UInt8] = []
        append(to: &rest, depth: 2) { whole += $0 }
        return String(decoding: whole + rest, as: UTF8.self)
    }

    /// Hands out the text in pieces. The outer two levels get a line for each element.
    package func write(to sink: ([UInt8]) throws -> Void) rethrows {
        var buffer: [UInt8] = []
        try append(to: &buffer, depth: 0, sink: sink)
        try sink(buffer + [UInt8(ascii: "\n")])
    }

    private func append(to buffer: inout [UInt8], depth: Int, sink: ([UInt8]) throws -> Void) rethrows {
        let count: Int
        let element: (Int) -> (String?, JSONValue)
        var brackets: (UInt8, UInt8) = (UInt8(ascii: "["), UInt8(ascii: "]"))
        switch self {
        case .null: return buffer += "null".utf8
        case .bool(let value): return buffer += String(value).utf8
        case .integer(let value): return buffer += String(value).utf8
        case .string(let text): return Self.appendQuoted(text, to: &buffer)
        case .array(let values): (count, element) = (values.count, { (nil, values[$0]) })
        case .generated(let total, let make): (count, element) = (total, { (nil, make($0)) })
        case .object(let pairs):
            count = pairs.count
            element = { pairs[$0] }
            brackets = (UInt8(ascii: "{"), UInt8(ascii: "}"))
        }
        let indent: (Int) -> [UInt8] = { [UInt8(ascii: "\n")] + [UInt8](repeating: UInt8(ascii: " "), count: 2 * $0) }
        buffer.append(brackets.0)
        for index in 0..<count {
            if index > 0 { buffer.append(UInt8(ascii: ",")) }
            if depth < 2 { buffer += indent(depth + 1) } else if index > 0 { buffer.append(UInt8(ascii: " ")) }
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
        buffer.append(UInt8(ascii: "\""))
        for byte in text.utf8 {
            switch byte {
            case UInt8(ascii: "\""), UInt8(ascii: "\\"): buffer += [UInt8(ascii: "\\"), byte]
            case UInt8(ascii: "\n"): buffer += "\\n".utf8
            case ..<0x20, 0x7F: buffer += ("\\u00" + [byte].hex).utf8
            default: buffer.append(byte)
            }
        }
        buffer.append(UInt8(ascii: "\""))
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
