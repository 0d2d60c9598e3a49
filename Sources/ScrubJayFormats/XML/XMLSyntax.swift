import ScrubJayFiles

/// XML, read by expat. An element is its text or else a dictionary of its attributes and children, with any text as
/// `value`. Repeated children become lists. Values are only ever emptied, so the markup stays as it is.
enum XMLSyntax: Syntax {
    static func read(_ text: [UInt8], nodeLimit: Int) throws -> Node {
        let reader = XMLReader(text: text, nodeLimit: nodeLimit)
        try Expat.parse(text[...], as: "UTF-8", for: reader)
        return reader.root
    }

    /// It suits an attribute and an element's text alike.
    static func spell(_ scalar: Node) -> [UInt8] {
        scalar.bytes.quoted(by: "") { character in
            "&<>\"'\t\n\r".contains(character) ? character.unicodeScalars.first.map { "&#\($0.value);" } : nil
        }
    }

    static func entry(_ node: Node) throws -> [UInt8] {
        throw ScrubJayError(.unsupported, "XML that is gone cannot be made anew")
    }
}

private final class XMLReader: XMLEvents {
    private struct Element {
        var node: Node
        var content: Node
        var hasChildren: Bool = false
    }

    private let text: [UInt8]
    private var budget: NodeBudget
    private var open: [Element] = [Element(node: Node(.dictionary), content: Node(.string))]

    init(text: [UInt8], nodeLimit: Int) {
        self.text = text
        budget = NodeBudget(nodeLimit)
    }

    var root: Node { open[0].node }

    func characters(_ text: UnsafeRawBufferPointer, in parser: Expat) { open[open.count - 1].content.bytes += text }
    func interrupt(byEntity: Bool, in parser: Expat) { open[open.count - 1].content.place.handling = .interrupted }

    func start(_ name: UnsafePointer<CChar>, attributes: [(name: [UInt8], value: [UInt8])], in parser: Expat) throws {
        let tag = parser.event
        let line = parser.line
        func node(_ kind: Node.Kind, _ value: [UInt8], key: [UInt8], at range: Range<Int>) throws -> Node {
            try budget.spend(depth: 2 * open.count)
            var node = Node(kind, value, key: key)
            node.place = TextPlace(
                start: range.lowerBound, value: range, end: range.upperBound, line: line, valueLine: line)
            return node
        }
        var element = try node(.dictionary, [], key: Array(String(cString: name).utf8), at: tag)
        // The tag is well-formed, so its quotes come in pairs, one for each attribute.
        var rest = text[tag]
        for (key, value) in attributes {
            guard let opening = rest.firstIndex(where: { $0.isAny(of: "\"'") }),
                let closing = rest[(opening + 1)...].firstIndex(of: text[opening])
            else { break }
            element.children.append(try node(.string, value, key: key, at: opening + 1..<closing))
            rest = rest[(closing + 1)...]
        }
        open[open.count - 1].hasChildren = true
        let key = element.children.contains { $0.key.elementsEqual("value".utf8) } ? "#text" : "value"
        open.append(
            Element(
                node: element, content: try node(.string, [], key: Array(key.utf8), at: tag.upperBound..<tag.upperBound)
            ))
    }

    func end(in parser: Expat) {
        let event = parser.event
        var element = open.removeLast()
        let isEmptyTag = event.isEmpty
        let start = element.content.place.start
        element.content.place.value = start..<max(start, event.lowerBound)
        element.content.place.end = element.content.place.value.upperBound
        if element.hasChildren { element.content.place.handling = .interrupted }
        if element.node.children.isEmpty, !isEmptyTag {
            element.content.key = element.node.key
            return open[open.count - 1].node.children.append(element.content)
        }
        if !isEmptyTag, !element.hasChildren || !element.content.bytes.trimmed.isEmpty {
            element.node.children.append(element.content)
        }
        element.node.children = element.node.children.gatheringRepeats
        open[open.count - 1].node.children.append(element.node)
    }
}
