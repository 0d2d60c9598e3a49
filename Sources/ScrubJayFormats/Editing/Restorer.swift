import ScrubJayFiles

/// Puts lifted entries back into a document's tree.
struct Restorer {
    private struct Placement {
        let keyPath: String
        let occurrence: Origin.Occurrence
        let node: Node
        /// Whether the file is still in the format that the occurrence's spelling is in.
        let isNative: Bool
        let isUnchanged: Bool
        /// Whether this is the last occurrence, which must end up last among its namesakes.
        let isFinal: Bool
    }

    /// Why an entry cannot go back.
    private enum Dispute: Error {
        case differs, homeless
    }

    /// The document that `root` is an edit of: the given one, or a new one if that was empty.
    let document: Document
    private(set) var root: Node
    private(set) var differing: [String] = []
    private(set) var homeless: [String] = []
    private(set) var doubtful: [String] = []
    private let overrides: Bool

    init(_ entries: [LiftedEntry], into target: EditableDocument, overriding: Bool) throws {
        let lifted = try entries.map { (entry: $0, origin: try Origin($0.origin)) }
        document = try Self.base(for: lifted[0].origin, in: target)
        root = document.root ?? Node(.dictionary)
        overrides = overriding
        let relocator = Relocator(lifted, in: document)
        // Where only scalars leave, the landmarks hold for the file as it is, and not once some have returned.
        let fixed = document.format.syntax == nil ? nil : Locator(root: root, format: document.format)
        // Outer entries go first, since an inner one may belong inside them.
        for (_, level) in Dictionary(grouping: lifted, by: { $0.origin.occurrences[0].steps.count })
            .sorted(by: { $0.key < $1.key })
        {
            let locator = fixed ?? Locator(root: root, format: document.format)
            var placements: [Placement] = []
            var taken: [[UInt8]: [UInt8]] = [:]
            for (entry, origin) in level {
                if relocator.doubts(entry, origin, with: locator) {
                    doubtful.append(entry.keyPath)
                    guard overriding else { continue }
                }
                guard let moved = try relocator.origin(of: entry, origin, with: locator) else {
                    if try !isBackAlready(entry, origin) { homeless.append(entry.keyPath) }
                    continue
                }
                let place = Array(moved.occurrences[0].steps.keyPath.utf8)
                if let earlier = taken[place] {
                    if earlier != entry.value { homeless.append(entry.keyPath) }
                    continue
                }
                taken[place] = entry.value
                placements += try self.placements(for: entry, origin: moved)
            }
            place(placements)
        }
    }

    private mutating func place(_ placements: [Placement]) {
        // In the file's own order, each entry finds the one before it already in place.
        let sorted = placements.sorted {
            $0.occurrence.steps.lazy.map(\.index).lexicographicallyPrecedes($1.occurrence.steps.lazy.map(\.index))
        }
        for placement in sorted {
            var displaces = false
            let overrides = overrides
            do throws(Dispute) {
                try Self.place(placement, steps: placement.occurrence.steps[...], in: &root, of: document) {
                    displaces = true
                    return overrides
                }
            } catch {
                if error == .homeless { homeless.append(placement.keyPath) }
            }
            if displaces, differing.last != placement.keyPath { differing.append(placement.keyPath) }
        }
    }

    /// An element that is nothing but its secret has no blank to be found by once it is back.
    private func isBackAlready(_ entry: LiftedEntry, _ origin: Origin) throws -> Bool {
        guard origin.occurrences[0].steps.last?.container != .dictionary, let path = root.paths(to: entry.keyPath).last
        else { return false }
        return try root[path: path].liftedValue(in: origin.format) == entry.value
    }

    /// What is left of a file may no longer show its format (`{}`, or nothing at all), so the origin decides.
    private static func base(for origin: Origin, in target: EditableDocument) throws -> Document {
        var document = target.document
        guard origin.format.syntax == nil else {
            // A file that has become empty no longer shows its encoding.
            let encoding = target.bytes.isEmpty ? origin.encoding : document.encoding
            return Document(
                format: document.format, root: document.root, source: document.source, encoding: encoding,
                hasMark: document.hasMark, hint: document.hint)
        }
        if document.format != origin.format, document.format != .binaryPlist, origin.format != .binaryPlist {
            do {
                let reread = try Document(target.bytes, as: origin.format, hint: document.hint)
                if reread.root?.children.isEmpty == false || document.root?.children.isEmpty != false {
                    document = reread
                }
            } catch let error as ScrubJayError where error.code == .damaged || error.code == .unsupported {
                // The file has been converted since, and keeps its new format.
            }
        }
        let isBlank = document.source.allSatisfy(\.isSpace)
        let isRootless = document.root == nil || (isBlank && !origin.isBare)
        let format = isBlank ? origin.format : document.format
        var source = document.source
        if isRootless {
            let comments: [UInt8] = format == .json && !isBlank ? source + [UInt8(ascii: "\n")] : []
            source = comments + (try TextWriter.document(Node(origin.occurrences[0].steps[0].container), as: format))
        } else if !target.bytes.isEmpty {
            return document
        }
        // A new XML declaration says UTF-8.
        let isText = format != .binaryPlist && format != .xmlPlist
        let encoding: TextEncoding = !isText ? .utf8 : target.bytes.isEmpty ? origin.encoding : document.encoding
        return Document(
            format: format, root: try Document(source, as: format, hint: document.hint).root, source: source,
            encoding: encoding, hasMark: isText && document.hasMark, hint: document.hint)
    }

    /// Nothing, if the entry is there already.
    private mutating func placements(for entry: LiftedEntry, origin: Origin) throws -> [Placement] {
        let isNative = origin.format == document.format
        let placements = try origin.occurrences.enumerated().map { index, occurrence in
            let isUnchanged: Bool =
                try index != origin.principal || occurrence.node.liftedValue(in: origin.format) == entry.value
            var node = occurrence.node
            if !isUnchanged || !isNative {
                let readings: [Node] = isUnchanged ? [node] : Self.readings(of: entry.value, replacing: node)
                node = try fitted(readings, keyPath: entry.keyPath)
                node.key = occurrence.node.key
            }
            return Placement(
                keyPath: entry.keyPath, occurrence: occurrence, node: node, isNative: isNative,
                isUnchanged: isUnchanged,
                isFinal: index == origin.occurrences.count - 1)
        }
        let present = root.paths(to: origin.occurrences[0].steps.keyPath).map { root[path: $0] }
        guard let current = present.last(where: { !document.isVacant($0) }) else { return placements }
        if try current.hasSameValue(as: placements[origin.principal].node)
            || current.liftedValue(in: origin.format) == entry.value
        {
            return []
        }
        differing.append(entry.keyPath)
        return overrides ? placements : []
    }

    /// What a changed value may be, best first: of the type that it had, else a string, else data.
    private static func readings(of value: [UInt8], replacing former: Node) -> [Node] {
        var readings: [Node] = []
        if former.isContainer {
            // A value that is no document is simply a string now.
            if var root: Node = (try? Document(value, hint: .json, nodeLimit: NodeBudget.editingLimit))?.root?.detached
            {
                if root.kind == .array, former.kind == .set { root.kind = .set }
                if root.isContainer { readings.append(root) }
            }
        } else if former.kind == .bool {
            if ["true", "false"].contains(value.lossyText) { readings.append(Node(.bool, value)) }
        } else if former.kind == .date {
            if PlistScalar.date(value) != nil { readings.append(Node(.date, value)) }
        } else if former.kind != .string {
            readings.append(Node(former.kind, value))
        }
        return readings + [Node(String(validating: value, as: UTF8.self) == nil ? .data : .string, value)]
    }

    /// The first reading that the document's format can hold, as it would read back from there.
    private func fitted(_ readings: [Node], keyPath: String) throws -> Node {
        for var reading in readings {
            if document.format == .shadow { return Node(.string, reading.bytes) }
            // The whole file is read back once it is written.
            if document.format.syntax != nil {
                let isTyped =
                    (reading.kind == .integer
                        && Int(reading.bytes.lossyText).map { Array(String($0).utf8) } == reading.bytes)
                    || reading.kind == .bool
                return isTyped ? reading : Node(.string, readings[readings.count - 1].bytes)
            }
            if document.format == .json, String(validating: reading.bytes, as: UTF8.self) == nil { continue }
            reading.key = [UInt8(ascii: "k")]
            do {
                let file = try TextWriter.document(Node(.dictionary, children: [reading]), as: document.format)
                let children: [Node] = try Document(file, as: document.format, hint: nil).root?.children ?? []
                if children.count == 1, children[0].isContainer == reading.isContainer || reading.kind == .uid,
                    children[0].bytes == reading.bytes || reading.kind == .real || reading.kind == .uid
                {
                    return children[0].detached
                }
            } catch let error as ScrubJayError where error.code == .damaged || error.code == .unsupported {
                continue
            }
        }
        throw ScrubJayError(
            .unsupported, "its format cannot hold the current value of '\(keyPath.printable)'",
            hint: "set the keychain's item to text, then repeat the command")
    }

    /// `mayDisplace` is asked when another value is in the way.
    private static func place(
        _ placement: Placement, steps: ArraySlice<Origin.Step>, in container: inout Node, of document: Document,
        mayDisplace: () -> Bool
    ) throws(Dispute) {
        guard let step = steps.first else {
            guard document.isVacant(container) || mayDisplace() else { throw .differs }
            let literal = placement.occurrence.spelling.literal
            return container.replace(
                with: placement.node, literal: placement.isNative && placement.isUnchanged ? literal : nil)
        }
        if !container.isContainer || (container.kind == .dictionary) != (step.container == .dictionary) {
            guard document.isVacant(container) || mayDisplace() else { throw .differs }
            container.replace(with: Node(step.container))
        }
        container.touch()
        let index = try slot(for: placement, steps: steps, in: &container, format: document.format)
        try place(
            placement, steps: steps.dropFirst(), in: &container.children[index], of: document, mayDisplace: mayDisplace)
    }

    /// The index of the child that the first step leads to. One that is missing is added, empty.
    private static func slot(
        for placement: Placement, steps: ArraySlice<Origin.Step>, in container: inout Node, format: Format
    ) throws(Dispute) -> Int {
        let step = steps[steps.startIndex]
        let isLeaf = steps.count == 1
        var child = Node(.string, key: step.key)
        child.change = .inserted(literal: nil, nil)
        guard container.kind == .dictionary else {
            container.children += repeatElement(child, count: max(0, step.index + 1 - container.children.count))
            return step.index
        }
        let namesakes = container.children.indices.filter { container.children[$0].key == step.key }
        if let last = namesakes.last, step.ordinal < namesakes.count || !isLeaf {
            let index: Int =
                step.ordinal < namesakes.count && !(isLeaf && placement.isFinal) ? namesakes[step.ordinal] : last
            // Where repeated parents have become one, an earlier occurrence may have taken the slot.
            if !isLeaf || container.children[index].change == nil { return index }
        }
        guard format != .shadow, format != .xml else { throw .homeless }
        var index: Int = isLeaf ? min(step.index, container.children.count) : container.children.count
        let previous = placement.occurrence.previousKey
        if isLeaf, step.index > 0, index == 0 || container.children[index - 1].key != previous {
            index = container.children.lastIndex { $0.key == previous }.map { $0 + 1 } ?? index
        }
        index = max(index, (namesakes.last ?? -1) + 1)
        if format == .keyValue {
            // What follows a section's header belongs to the section.
            let sections = container.children.firstIndex(where: \.isContainer) ?? container.children.count
            index = !isLeaf || placement.node.isContainer ? max(index, sections) : min(index, sections)
        }
        if isLeaf, placement.isNative { child.change = .inserted(literal: nil, placement.occurrence.spelling) }
        container.children.insert(child, at: index)
        return index
    }
}
