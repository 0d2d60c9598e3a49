import ScrubJayFiles

/// Spells new keys and values in a text format.
package struct TextWriter {
    let format: Format
    let lineBreak: [UInt8]

    /// Uses the line ends that `text` has.
    init(_ format: Format, like text: [UInt8] = []) {
        self.format = format
        let rest: ArraySlice<UInt8> = text.drop { !$0.isLineBreak }
        lineBreak =
            rest.starts(with: [UInt8(ascii: "\r"), UInt8(ascii: "\n")])
            ? [UInt8(ascii: "\r"), UInt8(ascii: "\n")] : [rest.first ?? UInt8(ascii: "\n")]
    }

    /// A whole file in any format.
    package static func document(_ root: Node, as format: Format) throws -> [UInt8] {
        if format == .binaryPlist { return try BinaryPlistWriter.write(root) }
        if let syntax = format.syntax { return try syntax.document(root) }
        let body = try TextWriter(format).value(root, depth: 0)
        guard format == .xmlPlist else { return format == .keyValue ? body : body + [UInt8(ascii: "\n")] }
        let prolog: String = """
            <?xml version="1.0" encoding="UTF-8"?>
            <!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
            <plist version="1.0">

            """
        return enclose(prolog, body, "\n</plist>\n")
    }

    func separator(in container: Node.Kind) -> [UInt8] {
        format == .openStep && container == .dictionary
            ? [UInt8(ascii: ";")] : format == .json || format == .openStep ? [UInt8(ascii: ",")] : []
    }

    func head(of node: Node, keyed: Bool) -> [UInt8] {
        guard keyed else { return [] }
        switch format {
        case .xmlPlist, .binaryPlist: return enclose("<key>", xmlText(node.key), "</key>")
        case .json: return quoted(node.key) + ": ".utf8
        case .openStep: return quoted(node.key) + " = ".utf8
        case .keyValue, .shadow: return node.isContainer ? enclose("[", node.key, "]") : node.key + [UInt8(ascii: "=")]
        default: return []
        }
    }

    /// `quote` is the first character of the value that this one replaces.
    func value(_ node: Node, depth: Int, quote: UInt8? = nil) throws -> [UInt8] {
        if node.isContainer { return try container(node, depth: depth) }
        switch (format, node.kind) {
        case (.shadow, _): return node.bytes
        case (.keyValue, _): return iniText(node.bytes, isInSection: depth > 1, quote: quote)
        case (.json, .null): return Array("null".utf8)
        case (.json, .bool), (.json, .integer), (.json, .real), (.json, .uid): return node.bytes
        case (.openStep, .data): return Array("<\(node.bytes.hex)>".utf8)
        case (.openStep, .bool): return Array((node.bytes.first == UInt8(ascii: "t") ? "<*BY>" : "<*BN>").utf8)
        case (.openStep, .integer): return enclose("<*I", node.bytes, ">")
        case (.openStep, .real): return enclose("<*R", node.bytes, ">")
        case (.openStep, .date): return enclose("<*D", node.bytes, ">")
        case (.json, _), (.openStep, _): return quoted(node.bytes)
        case (_, .bool): return enclose("<", node.bytes, "/>")
        case (_, .data): return enclose("<data>", Base64.encode(node.bytes), "</data>")
        case (_, .uid): return enclose("<dict><key>CF$UID</key><integer>", node.bytes, "</integer></dict>")
        case (_, .integer): return enclose("<integer>", node.bytes, "</integer>")
        case (_, .real): return enclose("<real>", node.bytes, "</real>")
        case (_, .date): return enclose("<date>", xmlText(node.bytes), "</date>")
        case (_, .string), (_, .null), (_, .array), (_, .set), (_, .dictionary):
            return enclose("<string>", xmlText(node.bytes), "</string>")
        }
    }

    private func container(_ node: Node, depth: Int) throws -> [UInt8] {
        let keyed = node.kind == .dictionary
        let entries: [[UInt8]] = try node.children.map {
            head(of: $0, keyed: keyed) + (try value($0, depth: depth + 1))
        }
        switch format {
        case .json: return enclose(keyed ? "{" : "[", entries.joined(separator: ", ".utf8), keyed ? "}" : "]")
        case .openStep where keyed: return enclose("{", entries.flatMap { $0 + [UInt8(ascii: ";")] }, "}")
        case .openStep: return enclose("(", entries.joined(separator: ", ".utf8), ")")
        case .xmlPlist, .binaryPlist:
            return enclose(keyed ? "<dict>" : "<array>", entries.joined(), keyed ? "</dict>" : "</array>")
        case .keyValue where keyed && depth < 2:
            return (depth == 1 ? lineBreak : []) + entries.flatMap { $0 + lineBreak }
        default: throw ScrubJayError.noNesting
        }
    }

    private func xmlText(_ text: [UInt8]) -> [UInt8] {
        text.quoted(by: "") { ["&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"][$0] }
    }

    private func quoted(_ text: [UInt8]) -> [UInt8] {
        var bytes: [UInt8] = [UInt8(ascii: "\"")]
        for byte in text {
            switch byte {
            case UInt8(ascii: "\t"), UInt8(ascii: "\n"), UInt8(ascii: "\r"):
                bytes += [
                    UInt8(ascii: "\\"),
                    byte == UInt8(ascii: "\t")
                        ? UInt8(ascii: "t") : byte == UInt8(ascii: "\n") ? UInt8(ascii: "n") : UInt8(ascii: "r"),
                ]
            case UInt8(ascii: "\""), UInt8(ascii: "\\"): bytes += [UInt8(ascii: "\\"), byte]
            case UInt8(ascii: "$") where format == .keyValue, UInt8(ascii: "`") where format == .keyValue:
                bytes += [UInt8(ascii: "\\"), byte]
            case ..<0x20 where format != .keyValue: bytes += ((format == .json ? "\\u00" : "\\U00") + [byte].hex).utf8
            default: bytes.append(byte)
            }
        }
        return bytes + [UInt8(ascii: "\"")]
    }

    /// Many readers of INI sections keep quotes as part of the value, so there they are a last resort.
    func iniText(_ text: [UInt8], isInSection: Bool, quote: UInt8?) -> [UInt8] {
        let isPlain: Bool =
            isInSection
            ? text == text.trimmed && text.first?.isAny(of: "\"'`#;") == false && text.last != UInt8(ascii: "\\")
                && !zip(text, text.dropFirst()).contains { $0.isLineBreak || ($0.isBlank && $1.isAny(of: "#;")) }
            : text.allSatisfy { $0.isAlphanumeric || $0 >= 0x80 || $0.isAny(of: "_-+=/.,:@%") }
        if isPlain, quote?.isAny(of: "\"'") != true { return text }
        let needsEscapes = text.contains { $0 == UInt8(ascii: "'") || $0.isLineBreak }
        let keepsDouble = quote == UInt8(ascii: "\"") && !text.contains { $0.isAny(of: "$`") }
        return needsEscapes || keepsDouble ? quoted(text) : enclose("'", text, "'")
    }
}

private func enclose(_ open: String, _ body: some Sequence<UInt8>, _ close: String) -> [UInt8] {
    var bytes = Array(open.utf8)
    bytes += body
    bytes += close.utf8
    return bytes
}
