import ScrubJayFiles

/// What tells an element of a list, or one of several sections of one name, from its siblings once they have moved.
struct Landmark {
    /// A value in the element. The path starts with a slash, or is empty for the element itself.
    struct Mark: Hashable {
        /// How much a value says about whose the element is.
        enum Weight: Comparable {
            case name
            /// Other text, and numbers that identify.
            case stable
            /// Counts, times and switches, which change while the element stays the same.
            case passing
        }

        var path: [UInt8]
        var value: [UInt8]
    }

    /// In the order of their weights.
    var marks: [Mark]
    /// How many of them are names, and how many names or stable. Each is nil unless those told it from all its siblings.
    var nameCount: Int?
    var stableCount: Int?
    /// How many siblings there were, how many had all the marks, and which of those it was.
    var siblings: Int
    var lookalikes: Int
    var rank: Int

    /// The marks without which an XML element is another one.
    var identifiers: [Mark] { marks.filter { ["/id", "/key", "/name"].contains($0.path.lossyText) } }
}

extension Node {
    private static let nameKeys: Set<String> = [
        "user", "login", "email", "mail", "account", "uuid", "guid", "publickey",
    ]

    /// Its first scalars, with the weightiest first.
    func marks(limit: Int) -> [(mark: Landmark.Mark, weight: Landmark.Mark.Weight)] {
        var found: [(mark: Landmark.Mark, weight: Landmark.Mark.Weight)] = []
        func collect(_ node: Node, path: [UInt8]) {
            guard node.isContainer else {
                guard !node.bytes.isEmpty || path.isEmpty else { return }
                return found.append((Landmark.Mark(path: path, value: Array(node.bytes.prefix(256))), node.markWeight))
            }
            // Its own values come before those further in.
            for (index, child) in node.children.enumerated().sorted(by: {
                !$0.element.isContainer && $1.element.isContainer
            })
            where found.count < 1024 {
                collect(child, path: path + "/\(node.kind == .dictionary ? child.escapedKey : String(index))".utf8)
            }
        }
        collect(self, path: [])
        return Array(found.sorted { $0.weight < $1.weight }.prefix(limit))
    }

    private var markWeight: Landmark.Mark.Weight {
        let key = key.lossyText.lowercased()
        let isNamed = Self.nameKeys.contains(key) || key.hasSuffix("name")
        // A number may have been given by position.
        guard kind == .string else {
            return kind == .data || (kind == .integer && (isNamed || key.hasSuffix("id"))) ? .stable : .passing
        }
        if isNamed || bytes.contains(UInt8(ascii: "@")) || (key.hasSuffix("id") && !bytes.allSatisfy(\.isDigit)) {
            return .name
        }
        let isDate =
            bytes.count >= 10 && bytes.prefix(4).allSatisfy(\.isDigit) && bytes[4] == UInt8(ascii: "-")
            && bytes[7] == bytes[4]
        return isDate ? .passing : .stable
    }
}

/// The landmarks of one lifted entry: for each of its occurrences, those along its steps. docs/reference/formats.md has the layout.
struct Landmarks {
    private static let version: UInt8 = 1

    var occurrences: [[Landmark?]] = []

    var serialized: [UInt8] {
        guard occurrences.joined().contains(where: { $0 != nil }) else { return [] }
        var bytes: [UInt8] = [Self.version]
        func put(_ numbers: Int...) { for number in numbers { bytes.append(bigEndian: UInt64(number), size: 4) } }
        for landmark in occurrences.joined() {
            guard let landmark else {
                put(0)
                continue
            }
            put(landmark.siblings, landmark.lookalikes, landmark.rank)
            put((landmark.nameCount ?? -1) + 1, (landmark.stableCount ?? -1) + 1, landmark.marks.count)
            for field in landmark.marks.flatMap({ [$0.path, $0.value] }) {
                put(field.count)
                bytes += field
            }
        }
        return bytes
    }
}

extension Landmarks {
    /// For entries that have been lifted together, from what is left of their file.
    static func of(_ origins: [Origin], in rest: Document) -> [Landmarks] {
        guard let root = rest.root else { return origins.map { _ in Landmarks() } }
        var found = origins.map(Locator(root: root, format: rest.format).landmarks)
        guard var places = LineLocator(rest)?.landmarks(of: origins.flatMap(\.occurrences)).makeIterator() else {
            return found
        }
        for entry in found.indices {
            for index in found[entry].occurrences.indices { found[entry].occurrences[index][0] = places.next() ?? nil }
        }
        return found
    }

    init(_ bytes: [UInt8], along origin: Origin) throws {
        var reader = try Origin.Reader(bytes, version: Self.version)
        occurrences = try origin.occurrences.map { occurrence in
            try occurrence.steps.map { _ in
                let siblings = try reader.number()
                guard siblings > 0 else { return nil }
                let (lookalikes, rank) = try (reader.number(), reader.number())
                let counts: [Int?] = try [reader.number(), reader.number()].map { $0 == 0 ? nil : $0 - 1 }
                var marks: [Landmark.Mark] = []
                for _ in 0..<(try reader.number()) {
                    marks.append(try Landmark.Mark(path: reader.field(), value: reader.field()))
                }
                guard rank < lookalikes else { throw Origin.Reader.damaged }
                return Landmark(
                    marks: marks, nameCount: counts[0], stableCount: counts[1], siblings: siblings,
                    lookalikes: lookalikes, rank: rank)
            }
        }
    }
}
