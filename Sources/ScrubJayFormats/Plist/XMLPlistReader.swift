import ScrubJayFiles

/// Builds the tree of an XML property list from what expat reads.
final class XMLPlistReader: XMLEvents {
    private enum Element: Equatable {
        case plist, key
        case value(Node.Kind)
    }

    /// An element that has begun, and for a dictionary the key that waits for its value.
    private struct Open {
        let element: Element
        var node: Node
        var key: Node?
    }

    private static let elements: [String: Element] = [
        "plist": .plist, "key": .key, "dict": .value(.dictionary), "array": .value(.array), "string": .value(.string),
        "data": .value(.data), "date": .value(.date), "integer": .value(.integer), "real": .value(.real),
        "true": .value(.bool), "false": .value(.bool),
    ]

    /// It counts the lines and the values.
    private var cursor: TextCursor
    /// The length of the white space before the declaration, which is kept from expat.
    private let lead: Int
    private var open: [Open] = []
    private var root: Node?

    /// Nil if the `plist` element is empty.
    ///
    /// Apple's writer puts control characters into strings as they are, and a value may be in any encoding. XML allows
    /// neither, so expat sees Latin-1 with a letter for each such character, and the values come from the text itself.
    static func read(_ text: [UInt8], nodeLimit: Int) throws -> Node? {
        let reader = XMLPlistReader(text, nodeLimit: nodeLimit)
        let allowed = text[reader.lead...].map { $0 >= 0x20 || $0.isAny(of: "\t\n\r") ? $0 : UInt8(ascii: "x") }
        try Expat.parse(allowed[...], as: "ISO-8859-1", for: reader)
        return reader.root
    }

    private init(_ text: [UInt8], nodeLimit: Int) {
        cursor = TextCursor(text, nodeLimit: nodeLimit)
        lead = text.prefix(while: \.isSpace).count
    }

    func start(_ tag: UnsafePointer<CChar>, attributes: [(name: [UInt8], value: [UInt8])], in parser: Expat) throws {
        cursor.offset = lead + parser.event.lowerBound
        let name = String(cString: tag)
        let element = try expected(Self.elements[name])
        guard case .value(let kind) = element else {
            var holder = Node(.string)
            holder.place = cursor.keyPlace()
            return open.append(Open(element: element, node: holder))
        }
        var node = try cursor.node(kind, depth: open.count - (open.first?.element == .plist ? 1 : 0))
        if kind == .bool { node.bytes = Array(name.utf8) }
        open.append(Open(element: element, node: node))
    }

    func characters(_ text: UnsafeRawBufferPointer, in parser: Expat) throws {
        guard let element = open.last?.element else { return }
        let event = parser.event
        let source = cursor.text[lead + event.lowerBound..<lead + event.upperBound]
        switch element {
        case .plist, .value(.dictionary), .value(.array), .value(.bool):
            guard !text.allSatisfy(\.isSpace) else { return }
            cursor.offset = source.startIndex
            throw cursor.error("text stands where only a tag can")
        case .key, .value:
            // expat has changed a line end or a reference, and nothing else that is to be changed.
            let isReference = source.first == UInt8(ascii: "&") && source.count > text.count
            if isReference || source.first?.isLineBreak == true {
                open[open.count - 1].node.bytes += text
            } else {
                open[open.count - 1].node.bytes += source
            }
        }
    }

    func interrupt(byEntity: Bool, in parser: Expat) throws {
        guard byEntity else { return }
        cursor.offset = lead + parser.event.lowerBound
        throw cursor.error("an entity is unknown; write an ampersand as &amp;")
    }

    func end(in parser: Expat) throws {
        guard let closed = open.popLast() else { return }
        cursor.offset = lead + parser.event.upperBound
        guard closed.key == nil else { throw cursor.error("a key has no value") }
        var node = closed.node
        switch closed.element {
        case .plist: return
        case .key: return open[open.count - 1].key = node
        case .value: break
        }
        node.bytes = try scalar(node)
        cursor.finish(&node)
        guard let parent = open.indices.last, open[parent].element != .plist else { return root = node }
        if let key = open[parent].key.take() {
            node.key = key.bytes
            node.place.follow(key.place)
        }
        open[parent].node.children.append(node)
    }

    /// The element, if it may stand here.
    private func expected(_ element: Element?) throws -> Element {
        guard let parent = open.last else {
            guard let element, [.plist, .value(.dictionary), .value(.array)].contains(element) else {
                throw ScrubJayError(.unsupported, "it is XML, but not a property list")
            }
            return element
        }
        if parent.element == .value(.dictionary), parent.key == nil {
            guard element == .key else { throw cursor.error("expected <key>") }
            return .key
        }
        let takesValue = parent.node.isContainer || (parent.element == .plist && root == nil)
        guard takesValue else { throw cursor.error("expected a closing tag") }
        guard let element, case .value = element else { throw cursor.error("expected a property list's value") }
        return element
    }

    private func scalar(_ node: Node) throws -> [UInt8] {
        guard node.kind != .string, !node.isContainer else { return node.bytes }
        let text = node.bytes.trimmed
        let bytes: [UInt8]? =
            switch node.kind {
            case .data: Base64.decode(text)
            case .integer: PlistScalar.integer(text) == nil ? nil : text
            case .real: PlistScalar.real(text) == nil ? nil : text
            case .bool, .string, .date, .null, .uid, .array, .set, .dictionary: text
            }
        guard let bytes else { throw cursor.error("the contents of <\(node.kind)> are not valid") }
        return bytes
    }
}
