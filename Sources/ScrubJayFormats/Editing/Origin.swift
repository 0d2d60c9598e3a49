import ScrubJayFiles

/// What is needed to put a lifted entry back. Keychains keep these for ever; docs/reference/formats.md has the layout.
struct Origin {
    /// One level of the way from the root to an entry.
    struct Step {
        var container: Node.Kind
        var key: [UInt8]
        var index: Int
        /// How many earlier siblings have the same key.
        var ordinal: Int

        /// Which of a list's elements it leads to, or which of the entries with its key.
        var position: Int {
            get { container == .dictionary ? ordinal : index }
            set { if container == .dictionary { ordinal = newValue } else { index = newValue } }
        }
    }

    /// One appearance of the key path. There are several where keys repeat.
    struct Occurrence {
        var steps: [Step]
        var previousKey: [UInt8]
        var node: Node
        var spelling: Spelling
    }

    private static let version: UInt8 = 1

    var format: Format
    var encoding: TextEncoding
    var isBare: Bool
    /// Which occurrence the entry's value belongs to.
    var principal: Int
    var occurrences: [Occurrence]

    var serialized: [UInt8] {
        var bytes: [UInt8] = [Self.version]
        func put(_ numbers: Int...) { for number in numbers { bytes.append(bigEndian: UInt64(number), size: 4) } }
        func put(fields: [UInt8]...) {
            for field in fields {
                put(field.count)
                bytes += field
            }
        }
        func put(node: Node) {
            put(Int(node.kind.rawValue), node.children.count)
            put(fields: node.key, node.bytes)
            for child in node.children { put(node: child) }
        }
        put(Int(format.rawValue), Int(encoding.rawValue), isBare ? 1 : 0, principal, occurrences.count)
        for occurrence in occurrences {
            put(occurrence.steps.count)
            for step in occurrence.steps {
                put(Int(step.container.rawValue), step.index, step.ordinal)
                put(fields: step.key)
            }
            put(fields: occurrence.previousKey)
            put(node: occurrence.node)
            let spelling = occurrence.spelling
            for joint in [spelling.lead, spelling.tail] { put(fields: joint.before, joint.separator, joint.after) }
            put(fields: spelling.indent, spelling.head, spelling.literal)
            put(spelling.wasLast ? 1 : 0)
        }
        return bytes
    }
}

extension Origin {
    init(_ bytes: [UInt8]) throws {
        var reader = try Reader(bytes, version: Self.version)
        (format, encoding, isBare, principal) = try (
            reader.code(), reader.code(), reader.number() != 0, reader.number()
        )
        occurrences = try (0..<reader.number()).reduce(into: []) { list, _ in list.append(try reader.occurrence()) }
        guard reader.offset == bytes.count, principal < occurrences.count else {
            throw Reader.damaged
        }
    }

    struct Reader {
        static let damaged: ScrubJayError = ScrubJayError(
            .damaged, "the record of where the entry came from is damaged", hint: "put its value back by hand")

        let bytes: [UInt8]
        var offset: Int = 1

        /// The bytes start with their version.
        init(_ bytes: [UInt8], version: UInt8) throws {
            if bytes.first ?? 0 > version {
                throw ScrubJayError(.tooNew, "a later release lifted the entry", hint: "upgrade scrubjay")
            }
            guard bytes.first == version else { throw Self.damaged }
            self.bytes = bytes
        }

        mutating func number() throws -> Int {
            guard let value = bytes.bigEndian(at: offset, size: 4) else { throw Self.damaged }
            offset += 4
            return Int(value)
        }

        mutating func code<Code: RawRepresentable<UInt8>>() throws -> Code {
            guard let code = UInt8(exactly: try number()).flatMap(Code.init) else { throw Self.damaged }
            return code
        }

        mutating func field() throws -> [UInt8] {
            let count = try number()
            guard count <= bytes.count - offset else { throw Self.damaged }
            offset += count
            return Array(bytes[offset - count..<offset])
        }

        mutating func node(depth: Int) throws -> Node {
            guard depth <= NodeBudget.depthLimit else { throw Self.damaged }
            let kind: Node.Kind = try code()
            let count = try number()
            var node = Node(kind, key: try field())
            node.bytes = try field()
            for _ in 0..<count { node.children.append(try self.node(depth: depth + 1)) }
            return node
        }

        mutating func joint() throws -> Joint { try Joint(before: field(), separator: field(), after: field()) }

        mutating func occurrence() throws -> Occurrence {
            var steps: [Step] = []
            for _ in 0..<(try number()) {
                let (container, index, ordinal): (Node.Kind, Int, Int) = try (code(), number(), number())
                guard Node(container).isContainer, index < NodeBudget.editingLimit else { throw Self.damaged }
                steps.append(Step(container: container, key: try field(), index: index, ordinal: ordinal))
            }
            guard (1...NodeBudget.depthLimit).contains(steps.count) else { throw Self.damaged }
            let (previousKey, node): ([UInt8], Node) = try (field(), self.node(depth: steps.count))
            let (lead, tail): (Joint, Joint) = try (joint(), joint())
            let spelling = try Spelling(
                lead: lead, indent: field(), head: field(), literal: field(), tail: tail, wasLast: number() != 0)
            return Occurrence(steps: steps, previousKey: previousKey, node: node, spelling: spelling)
        }
    }
}

extension Collection<Origin.Step> {
    /// The key path that these steps spell.
    var keyPath: String {
        map { $0.container == .dictionary ? Node(.null, key: $0.key).escapedKey : String($0.index) }.joined(
            separator: "/")
    }
}
