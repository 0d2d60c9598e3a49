internal import CScrubJayTOML
import ScrubJayFiles

/// TOML, read by toml++.
enum TOMLSyntax: Syntax {
    /// toml++ does not limit how deep dotted keys lead, and recurses.
    private static let dotLimit: Int = 64

    static func read(_ text: [UInt8], nodeLimit: Int) throws -> Node {
        var dots = 0
        for (previous, byte) in zip(text, text.dropFirst()) {
            dots = byte.isAny(of: "\n=,") ? 0 : dots + (byte == UInt8(ascii: ".") && previous != byte ? 1 : 0)
            guard dots <= dotLimit else { throw ScrubJayError(.tooLarge, "a key may have more than \(dotLimit) parts") }
        }
        let reader = TOMLReader(text, nodeLimit: nodeLimit)
        (text + [0]).withUnsafeBytes { raw in
            let context = Unmanaged.passUnretained(reader).toOpaque()
            scrubjay_toml_read(raw.baseAddress?.assumingMemoryBound(to: CChar.self), text.count, context) {
                context, event in
                guard let context, let event else { return false }
                return Unmanaged<TOMLReader>.fromOpaque(context).takeUnretainedValue().take(event.pointee)
            }
        }
        return try reader.result.get()
    }

    static func spell(_ scalar: Node) -> [UInt8] { scalar.kind == .string ? scalar.bytes.doubleQuoted : scalar.bytes }

    static func entry(_ node: Node) -> [UInt8] { node.key.doubleQuoted + " = ".utf8 + value(node) }

    private static func value(_ node: Node) -> [UInt8] {
        guard node.isContainer else { return spell(node) }
        let isTable = node.kind == .dictionary
        let members = node.children.map { isTable ? entry($0) : value($0) }.joined(separator: ", ".utf8)
        return Array((isTable ? "{" : "[").utf8) + members + (isTable ? "}" : "]").utf8
    }
}

private final class TOMLReader {
    private(set) var result: Result<Node, ScrubJayError> = .success(Node(.dictionary))
    private let text: [UInt8]
    /// Where each line starts, and each code point of the lines that are not ASCII.
    private var lineStarts: [Int] = [0]
    private var columns: [Int: [Int]] = [:]
    private var budget: NodeBudget
    private var open: [(node: Node, isInline: Bool)] = []

    init(_ text: [UInt8], nodeLimit: Int) {
        self.text = text
        budget = NodeBudget(nodeLimit)
        lineStarts += text.indices.filter { text[$0] == UInt8(ascii: "\n") }.map { $0 + 1 }
    }

    /// Returns whether to go on.
    func take(_ event: scrubjay_toml_event) -> Bool {
        do {
            // Its message would quote the text.
            if event.kind == SCRUBJAY_TOML_ERROR {
                throw ScrubJayError(.damaged, "line \(event.line): it is not valid TOML")
            }
            if event.kind == SCRUBJAY_TOML_END, var (node, _) = open.popLast() {
                node.children.sort { node.kind == .dictionary && $0.place.start < $1.place.start }
                add(node)
                return true
            }
            try budget.spend(depth: open.count)
            let node = node(for: event)
            if node.isContainer {
                open.append((node, event.is_inline || open.last?.isInline == true))
            } else {
                add(node)
            }
            return true
        } catch {
            result = .failure(ScrubJayError(error))
            return false
        }
    }

    private func add(_ node: Node) {
        if open.isEmpty { result = .success(node) } else { open[open.count - 1].node.children.append(node) }
    }

    private func node(for event: scrubjay_toml_event) -> Node {
        func bytes(_ start: UnsafePointer<CChar>?, _ count: Int) -> [UInt8] {
            Array(UnsafeRawBufferPointer(start: start, count: count))
        }
        let start = offset(line: event.line, column: event.column)
        let range = start..<max(start, offset(line: event.end_line, column: event.end_column))
        var node = Node(.string, bytes(event.text, event.text_length), key: bytes(event.key, event.key_length))
        node.place = TextPlace(
            start: start, value: range, end: range.upperBound, line: Int(event.line), valueLine: Int(event.line))
        if event.kind == SCRUBJAY_TOML_TABLE || event.kind == SCRUBJAY_TOML_ARRAY {
            node.kind = event.kind == SCRUBJAY_TOML_TABLE ? .dictionary : .array
            return node
        }
        if event.kind == SCRUBJAY_TOML_INTEGER { node.kind = .integer }
        if event.kind == SCRUBJAY_TOML_OTHER {
            node.bytes = Array(text[range])
            node.kind = node.bytes.first?.isAny(of: "tf") == true ? .bool : .real
        }
        // Outside an inline table, a key starts the line on which its value does.
        if open.last?.isInline == false, open.last?.node.kind == .dictionary {
            node.place.start = text[offset(line: event.line, column: 1)..<start].drop(while: \.isBlank).startIndex
            node.place.handling = .cut
        }
        return node
    }

    private func offset(line: UInt32, column: UInt32) -> Int {
        guard line > 0, line <= lineStarts.count else { return line == 0 ? 0 : text.count }
        let range = lineStarts[Int(line) - 1]..<(line < lineStarts.count ? lineStarts[Int(line)] : text.count)
        let starts =
            columns[Int(line)] ?? (text[range].allSatisfy { $0 < 0x80 } ? [] : range.filter { text[$0] & 0xC0 != 0x80 })
        columns[Int(line)] = starts
        let index = max(Int(column), 1) - 1
        return starts.isEmpty
            ? min(range.lowerBound + index, range.upperBound) : index < starts.count ? starts[index] : range.upperBound
    }
}
