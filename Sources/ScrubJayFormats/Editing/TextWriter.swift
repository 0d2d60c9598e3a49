import ScrubJayFiles

/// Spells new keys and values in a text format.
package struct TextWriter {
    let format: Format
    let lineBreak: [UInt8]

    /// Uses the line ends that `text` has.
    init(_ format: Format, like text: [UInt8] = []) {
        self.format = format
        let rest: ArraySlice<UInt8> = text.drop { !$0.isLineBreak }
        lineBreak = rest.starts(with: [0x0D, 0x0A]) ? [0x0D, 0x0A] : [rest.first ?? 0x0A]
    }

    /// A whole file in any format.
    package static func document(_ root: Node, as format: Format) throws -> [UInt8] {
        if format == .binaryPlist { return try BinaryPlistWriter.write(root) }
        let body: [UInt8] = try TextWriter(format).value(root, depth: 0)
        guard format == .xmlPlist else { return format == .ini ? body : body + [0x0A] }
        let prolog: String = """
            <?xml version="1.0" encoding="UTF-8"?>
            <!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
            <plist version="1.0">

            """
        return enclose(prolog, body, "\n</plist>\n")
    }

    func separator(in container: Node.Kind) -> [UInt8] {
        format == .openStep && container == .dictionary ? [0x3B] : format == .json || format == .openStep ? [0x2C] : []
    }

    func head(of node: Node, keyed: Bool) -> [UInt8] {
        guard keyed else { return [] }
        switch format {
        case .xmlPlist, .binaryPlist: return enclose("<key>", xmlText(node.key), "</key>")
        case .json: return quoted(node.key) + ": ".utf8
        case .openStep: return quoted(node.key) + " = ".utf8
        case .ini, .shadow: return node.isContainer ? enclose("[", node.key, "]") : node.key + [0x3D]
        }
    }

    /// `quote` is the first character of the value that this one replaces.
    func value(_ node: Node, depth: Int, quote: UInt8? = nil) throws -> [UInt8] {
        if node.isContainer { return try container(node, depth: depth) }
        switch (format, node.kind) {
        case (.shadow, _): return node.bytes
        case (.ini, _): return iniText(node.bytes, isInSection: depth > 1, quote: quote)
        case (.json, .null): return Array("null".utf8)
        case (.json, .bool), (.json, .integer), (.json, .real), (.json, .uid): return node.bytes
        case (.openStep, .data): return Array("<\(node.bytes.hex)>".utf8)
        case (.openStep, .bool): return Array((node.bytes.first == 0x74 ? "<*BY>" : "<*BN>").utf8)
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
        let keyed: Bool = node.kind == .dictionary
        let entries: [[UInt8]] = try node.children.map {
            head(of: $0, keyed: keyed) + (try value($0, depth: depth + 1))
        }
        switch format {
        case .json: return enclose(keyed ? "{" : "[", entries.joined(separator: ", ".utf8), keyed ? "}" : "]")
        case .openStep where keyed: return enclose("{", entries.flatMap { $0 + [0x3B] }, "}")
        case .openStep: return enclose("(", entries.joined(separator: ", ".utf8), ")")
        case .xmlPlist, .binaryPlist:
            return enclose(keyed ? "<dict>" : "<array>", entries.joined(), keyed ? "</dict>" : "</array>")
        case .ini where keyed && depth < 2: return (depth == 1 ? lineBreak : []) + entries.flatMap { $0 + lineBreak }
        case .ini, .shadow: throw ScrubJayError(.unsupported, "the file's format cannot hold nested values")
        }
    }

    private func xmlText(_ text: [UInt8]) -> [UInt8] {
        text.flatMap { byte in
            let entity: String? = byte == 0x26 ? "&amp;" : byte == 0x3C ? "&lt;" : byte == 0x3E ? "&gt;" : nil
            return (entity ?? (byte == 0x0D ? "&#13;" : nil)).map { Array($0.utf8) } ?? [byte]
        }
    }

    private func quoted(_ text: [UInt8]) -> [UInt8] {
        var bytes: [UInt8] = [0x22]
        for byte in text {
            switch byte {
            case 0x09, 0x0A, 0x0D: bytes += [0x5C, byte == 0x09 ? 0x74 : byte == 0x0A ? 0x6E : 0x72]
            case 0x22, 0x5C: bytes += [0x5C, byte]
            case 0x24 where format == .ini, 0x60 where format == .ini: bytes += [0x5C, byte]
            case ..<0x20 where format != .ini: bytes += ((format == .json ? "\\u00" : "\\U00") + [byte].hex).utf8
            default: bytes.append(byte)
            }
        }
        return bytes + [0x22]
    }

    /// Many readers of INI sections keep quotes as part of the value, so there they are a last resort.
    private func iniText(_ text: [UInt8], isInSection: Bool, quote: UInt8?) -> [UInt8] {
        let isPlain: Bool =
            isInSection
            ? text == text.trimmed && text.first?.isAny(of: "\"'`#;") == false && text.last != 0x5C
                && !zip(text, text.dropFirst()).contains { $0.isLineBreak || ($0.isBlank && $1.isAny(of: "#;")) }
            : text.allSatisfy { $0.isAlphanumeric || $0 >= 0x80 || $0.isAny(of: "_-+=/.,:@%") }
        if isPlain, quote?.isAny(of: "\"'") != true { return text }
        let needsEscapes: Bool = text.contains { $0 == 0x27 || $0.isLineBreak }
        let keepsDouble: Bool = quote == 0x22 && !text.contains { $0.isAny(of: "$`") }
        return needsEscapes || keepsDouble ? quoted(text) : enclose("'", text, "'")
    }
}

private func enclose(_ open: String, _ body: some Sequence<UInt8>, _ close: String) -> [UInt8] {
    var bytes: [UInt8] = Array(open.utf8)
    bytes += body
    bytes += close.utf8
    return bytes
}
