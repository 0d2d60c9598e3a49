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
    private var open: [Open] = []
    private var root: Node?

    /// Nil if the `plist` element is empty.
    ///
    /// A value may be in any encoding, so expat is told of Latin-1, in which every byte is a character.
    static func read(_ text: [UInt8], nodeLimit: Int) throws -> Node? {
        let reader = XMLPlistReader(text, nodeLimit: nodeLimit)
        try Expat.parse(PlistStandIn(for: text).text[...], as: "ISO-8859-1", for: reader)
        return reader.root
    }

    private init(_ text: [UInt8], nodeLimit: Int) {
        cursor = TextCursor(text, nodeLimit: nodeLimit)
    }

    func start(_ tag: UnsafePointer<CChar>, attributes: [(name: [UInt8], value: [UInt8])], in parser: Expat) throws {
        cursor.offset = parser.event.lowerBound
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
        let source = cursor.text[parser.event]
        switch element {
        case .plist, .value(.dictionary), .value(.array), .value(.bool):
            guard !text.allSatisfy(\.isSpace) else { return }
            cursor.offset = source.startIndex
            throw cursor.error("text stands where only a tag can")
        case .key, .value:
            // expat has changed a line end or a reference, and nothing else that is to be changed.
            let isReference = source.first == UInt8(ascii: "&") && source.count > text.count
            if isReference, let character = PlistStandIn.character(of: source) {
                open[open.count - 1].node.bytes.append(codePoint: character)
            } else if isReference || source.first?.isLineBreak == true {
                open[open.count - 1].node.bytes += text
            } else {
                open[open.count - 1].node.bytes += source
            }
        }
    }

    func interrupt(byEntity: Bool, in parser: Expat) throws {
        guard byEntity else { return }
        cursor.offset = parser.event.lowerBound
        throw cursor.error("an entity is unknown; write an ampersand as &amp;")
    }

    func end(in parser: Expat) throws {
        guard let closed = open.popLast() else { return }
        cursor.offset = parser.event.upperBound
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
