import ScrubJayFiles

/// A value in a document of any format, with its key if a dictionary holds it.
package struct Node: Sendable {
    /// The raw values are stored in a lifted entry's origin.
    package enum Kind: UInt8, Sendable {
        case null = 0
        case bool = 1
        case integer = 2
        case real = 3
        case date = 4
        case uid = 5
        case string = 6
        case data = 7
        case array = 8
        case set = 9
        case dictionary = 10
    }

    package var kind: Kind
    /// Whether it is a cookie that no script may read.
    package var isForServerOnly: Bool = false
    /// The key as UTF-8. Keys are compared as bytes, and may repeat.
    package var key: [UInt8] = []
    /// A string's UTF-8, a data value's bytes, or the text of any other scalar.
    package var bytes: [UInt8]
    package var children: [Node]
    var place: TextPlace = TextPlace()
    var change: NodeEdit?

    package init(_ kind: Kind, _ bytes: [UInt8] = [], key: [UInt8] = [], children: [Node] = []) {
        self.kind = kind
        self.bytes = bytes
        self.key = key
        self.children = children
    }

    @inline(__always) package var isContainer: Bool { kind == .array || kind == .set || kind == .dictionary }
    /// The key as a component of a key path (RFC 6901).
    package var escapedKey: String {
        guard key.contains(where: { $0.isAny(of: "~/") }) else { return key.lossyText }
        return key.flatMap {
            $0 == UInt8(ascii: "~")
                ? [UInt8(ascii: "~"), UInt8(ascii: "0")]
                : $0 == UInt8(ascii: "/") ? [UInt8(ascii: "~"), UInt8(ascii: "1")] : [$0]
        }.lossyText
    }
    /// The line on which the entry begins; nil in a binary format.
    package var line: Int? { place.line > 0 ? place.line : nil }

    /// Whether it is the name of what has the value, as after YAML's `!Ref` and `!secret`.
    package var isReference: Bool { place.handling == .referring }

    package static func refers(byTag tag: some Collection<UInt8>) -> Bool {
        ["!Ref", "!GetAtt", "!ImportValue", "!secret", "!include", "!input", "!env_var", "!env", "!var"].contains {
            tag.elementsEqual($0.utf8)
        }
    }

    /// Whether it is several words for a program, of which its key does not tell which is a secret.
    package var isCommand: Bool { place.handling == .command }

    package subscript(key: String) -> Node? {
        guard kind == .dictionary else { return nil }
        let count = key.utf8.count
        return children.indices.last { children[$0].key.count == count && children[$0].key.elementsEqual(key.utf8) }.map
        { children[$0] }
    }

    /// The number of values in the tree.
    package var weight: Int { 1 + Self.weight(of: children) }

    /// A call on each child would copy it.
    private static func weight(of nodes: [Node]) -> Int {
        var total = nodes.count
        for index in nodes.indices where nodes[index].isContainer { total += weight(of: nodes[index].children) }
        return total
    }

    /// Where the value lies in the source.
    package var valueRange: Range<Int> { place.value }

    /// Where the entry lies in a text, with its key.
    package var span: Range<Int> { place.start..<max(place.start, place.end) }

    /// Adds where this tree's scalars lie in the source that it was read from, in the entries that `count`. The rest is
    /// all that a walk of the tree does not see: keys, comments, and objects to which nothing refers.
    package func addScalarRanges(to ranges: inout [Range<Int>], where counts: (_ span: Range<Int>) -> Bool) {
        guard isContainer else { return ranges.append(place.value) }
        for index in children.indices where counts(children[index].span) {
            children[index].addScalarRanges(to: &ranges, where: counts)
        }
    }

    /// Visits the scalars that the source spells in another way.
    package func forEachRespelled(in source: [UInt8], _ body: ([UInt8]) -> Void) {
        guard !isContainer else { return children.forEach { $0.forEachRespelled(in: source, body) } }
        let own = source[place.value.clamped(to: source.indices)]
        if !own.starts(with: bytes), !own.dropFirst().starts(with: bytes) { body(bytes) }
    }

    /// Whether both hold the same, in the same order. Their own keys and their spelling do not count.
    package func hasSameValue(as other: Node) -> Bool {
        kind == other.kind && bytes == other.bytes
            && children.elementsEqual(other.children) { $0.key == $1.key && $0.hasSameValue(as: $1) }
    }
}

/// Where an entry lies in a decoded text. In a binary property list, `value` is a scalar's encoded object.
struct TextPlace: Sendable {
    /// The start of the key, or of the value if there is none.
    var start: Int = 0
    var value: Range<Int> = 0..<0
    /// The end, including a comma or semicolon that follows the value.
    var end: Int = 0
    var line: Int = 0
    var valueLine: Int = 0
    var handling: Handling = .blank

    /// Makes this the place of a value that follows the key at `key`.
    mutating func follow(_ key: TextPlace) {
        start = key.start
        line = key.line
    }
}

/// How a `Syntax` lets a value be taken out.
enum Handling: UInt8, Sendable {
    /// An empty value takes its place.
    case blank
    /// Its lines go, if it has them to itself.
    case cut
    /// The rest are refusals.
    case computed, command, marked, referring, interrupted, ambiguous

    /// Why the value cannot be taken out.
    var obstacle: String? {
        switch self {
        case .blank, .cut: nil
        case .computed: "is worked out from a variable or a command when it is read"
        case .command: "is a command line, which is more than its secret"
        case .marked, .referring: "has an anchor, an alias or a tag"
        case .interrupted: "has a comment or other markup inside it"
        case .ambiguous: "is not read the same by all versions of its reader"
        }
    }
}

/// Stops a reader before deep nesting exhausts the stack, or many values the memory.
package struct NodeBudget {
    package static let depthLimit: Int = 256
    /// The number of values that a document may have if it is to be edited.
    package static let editingLimit: Int = 1_000_000

    private let limit: Int
    private var spent: Int = 0

    init(_ limit: Int) { self.limit = limit }

    mutating func spend(depth: Int) throws {
        spent += 1
        if depth > Self.depthLimit { throw ScrubJayError(.tooLarge, "nested more than \(Self.depthLimit) levels deep") }
        if spent > limit { throw ScrubJayError(.tooLarge, "more than \(limit) values") }
    }
}
