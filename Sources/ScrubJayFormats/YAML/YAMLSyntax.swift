internal import CScrubJayYAML
import ScrubJayFiles

/// YAML, read by libyaml. Several documents in one file are a list.
enum YAMLSyntax: Syntax {
    static func read(_ text: [UInt8], nodeLimit: Int) throws -> Node {
        var parser = yaml_parser_t()
        guard yaml_parser_initialize(&parser) == 1 else {
            throw ScrubJayError(.io, "cannot start libyaml", hint: "free some memory, then repeat the command")
        }
        defer { yaml_parser_delete(&parser) }
        return try withUnsafeMutablePointer(to: &parser) { parser in
            try (text + [0]).withUnsafeBufferPointer { input in
                yaml_parser_set_input_string(parser, input.baseAddress, text.count)
                var reader = YAMLReader(parser: parser, text: text, nodeLimit: nodeLimit)
                return try reader.documents()
            }
        }
    }

    static func spell(_ scalar: Node) -> [UInt8] {
        scalar.kind == .integer || scalar.kind == .bool ? scalar.bytes : scalar.bytes.doubleQuoted
    }

    static func entry(_ node: Node) throws -> [UInt8] {
        try node.key.doubleQuoted + ": ".utf8
            + (node.isContainer ? TextWriter(.json).value(node, depth: 0) : spell(node))
    }

    static func document(_ root: Node) throws -> [UInt8] {
        guard root.kind == .dictionary else { throw ScrubJayError.noNesting }
        return try root.children.flatMap { try entry($0) + "\n".utf8 }
    }
}

private struct YAMLReader {
    /// One of libyaml's events, with its marks as offsets.
    private struct Event {
        let type: yaml_event_type_t
        var range: Range<Int> = 0..<0
        var line: Int = 0
        var value: [UInt8] = []
        var isPlain: Bool = false
        var isFlow: Bool = false
        var hasProperties: Bool = false
        var refers: Bool = false
        /// The name that a scalar is given, or that an alias refers to.
        var anchor: String?
    }

    private let parser: UnsafeMutablePointer<yaml_parser_t>
    private let text: [UInt8]
    private var budget: NodeBudget
    private var offsets: CharacterOffsets
    /// The values that have a name and are short enough to be a secret. An alias reads as its value.
    private var anchored: [String: [UInt8]] = [:]

    init(parser: UnsafeMutablePointer<yaml_parser_t>, text: [UInt8], nodeLimit: Int) {
        self.parser = parser
        self.text = text
        budget = NodeBudget(nodeLimit)
        offsets = CharacterOffsets(text)
    }

    mutating func documents() throws -> Node {
        var documents: [Node] = []
        while case let event = try next(), event.type != YAML_STREAM_END_EVENT {
            if event.type == YAML_DOCUMENT_START_EVENT { documents.append(try node(next(), depth: 0)) }
        }
        guard documents.count <= 1 else { return Node(.array, children: documents) }
        return documents.first.flatMap { $0.kind == .null ? nil : $0 } ?? Node(.dictionary)
    }

    private mutating func node(_ event: Event, depth: Int) throws -> Node {
        try budget.spend(depth: depth)
        var node = Node(event.type == YAML_MAPPING_START_EVENT ? .dictionary : .array)
        var range = event.range
        if event.type == YAML_MAPPING_START_EVENT || event.type == YAML_SEQUENCE_START_EVENT {
            node.children = try members(of: event, depth: depth + 1)
        } else {
            node.kind = event.isPlain ? Self.kind(ofPlain: event.value) : .string
            node.bytes = node.kind == .null ? [] : event.value
            if let name = event.anchor, event.type == YAML_ALIAS_EVENT {
                node.bytes = anchored[name] ?? []
            } else if let name = event.anchor {
                anchored[name] = node.bytes.count <= 512 ? node.bytes : nil
            }
            // A block scalar reaches to whatever follows it.
            range = range.lowerBound..<range.upperBound - text[range].trailingCount(where: \.isSpace)
        }
        node.place = TextPlace(
            start: range.lowerBound, value: range, end: range.upperBound, line: event.line, valueLine: event.line)
        if !node.isContainer, event.hasProperties { node.place.handling = event.refers ? .referring : .marked }
        // YAML 1.1 reads these as octal or with base 60, and 1.2 does not.
        if event.isPlain, node.kind == .string, Self.mayBeNumber(event.value) { node.place.handling = .ambiguous }
        return node
    }

    private mutating func members(of start: Event, depth: Int) throws -> [Node] {
        var members: [Node] = []
        while case let first = try next(), first.type != YAML_MAPPING_END_EVENT, first.type != YAML_SEQUENCE_END_EVENT {
            guard start.type == YAML_MAPPING_START_EVENT else {
                members.append(try node(first, depth: depth))
                continue
            }
            guard first.type == YAML_SCALAR_EVENT else {
                throw ScrubJayError(.unsupported, "line \(first.line): a key is not a plain value")
            }
            var member = try node(next(), depth: depth)
            member.key = first.value
            member.place.follow(TextPlace(start: first.range.lowerBound, line: first.line))
            if !start.isFlow, member.place.handling == .blank { member.place.handling = .cut }
            members.append(member)
        }
        return members
    }

    private mutating func next() throws -> Event {
        var raw = yaml_event_t()
        guard yaml_parser_parse(parser, &raw) == 1, raw.type != YAML_NO_EVENT else {
            let cause = parser.pointee.problem.map { String(cString: $0) } ?? "it ends too soon"
            throw ScrubJayError(.damaged, "line \(parser.pointee.problem_mark.line + 1): \(cause)")
        }
        defer { yaml_event_delete(&raw) }
        var event = Event(type: raw.type, line: raw.start_mark.line + 1)
        let start = offsets.offset(ofCharacter: raw.start_mark.index)
        event.range = start..<max(start, offsets.offset(ofCharacter: raw.end_mark.index))
        if raw.type == YAML_SCALAR_EVENT {
            let scalar = raw.data.scalar
            event.value = Array(UnsafeBufferPointer(start: scalar.value, count: scalar.length))
            event.isPlain = scalar.style == YAML_PLAIN_SCALAR_STYLE
            event.hasProperties = scalar.anchor != nil || scalar.tag != nil
            event.refers = scalar.tag.map { Node.refers(byTag: String(cString: $0).utf8) } == true
            event.anchor = scalar.anchor.map { String(cString: $0) }
        }
        if raw.type == YAML_ALIAS_EVENT {
            event.hasProperties = true
            event.anchor = raw.data.alias.anchor.map { String(cString: $0) }
        }
        if raw.type == YAML_MAPPING_START_EVENT {
            event.isFlow = raw.data.mapping_start.style == YAML_FLOW_MAPPING_STYLE
        }
        return event
    }

    private static func kind(ofPlain value: [UInt8]) -> Node.Kind {
        guard value.count <= 20 else { return .string }
        let text = value.lossyText
        if ["", "~", "null", "Null", "NULL"].contains(text) { return .null }
        if ["true", "false"].contains(text) { return .bool }
        return Int(text).map(String.init) == text ? .integer : .string
    }

    private static func mayBeNumber(_ value: [UInt8]) -> Bool {
        if value.starts(with: "0x".utf8), value.count > 2 {
            return value.dropFirst(2).allSatisfy { $0.hexValue != nil }
        }
        let isOctal = value.first == UInt8(ascii: "0") && value.allSatisfy { $0.isAny(of: "01234567") }
        return isOctal
            || (value.first?.isDigit == true && value.contains { $0.isAny(of: "_:") }
                && value.allSatisfy { $0.isDigit || $0.isAny(of: "_:") })
    }
}
