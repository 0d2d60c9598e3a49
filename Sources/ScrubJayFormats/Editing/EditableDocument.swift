import ScrubJayFiles

/// An entry that was taken out of a file.
package struct LiftedEntry: Sendable {
    /// RFC 6901, without the leading slash. Compare key paths by their UTF-8: `String` merges Unicode's normal forms.
    package var keyPath: String
    /// A string's UTF-8, a data value's bytes, any other scalar's text, or a container as JSON or an XML plist.
    package var value: [UInt8]
    /// What `restoring` needs. It holds the value as the file spelled it, so it is as secret as the value.
    package var origin: [UInt8]
    /// What tells its element of a list from the others. Empty if it lay in no list, or if none were stored.
    package var landmarks: [UInt8]
    /// For one without landmarks: whether the file has been written since, so that positions in it may have changed.
    package var mayHaveMoved: Bool = false

    /// The names of the list elements that it lay in, such as `user=alice`, as far as they are known.
    package var owners: [String] {
        let found = (try? Landmarks(landmarks, along: Origin(origin)))?.occurrences.joined().compactMap { $0 } ?? []
        return found.flatMap { $0.marks.prefix($0.nameCount ?? $0.stableCount ?? 0) }.map {
            "\(Array($0.path.dropFirst()).lossyText)=\($0.value.lossyText)"
        }
    }

    /// Where its key was repeated, the values of the other entries, which left with it.
    package func otherValues() throws -> [[UInt8]] {
        let origin = try Origin(origin)
        return try origin.occurrences.enumerated().filter { $0.offset != origin.principal }.map {
            try $0.element.node.liftedValue(in: origin.format)
        }
    }

    package init(keyPath: String, value: [UInt8], origin: [UInt8], landmarks: [UInt8] = []) {
        self.landmarks = landmarks
        self.keyPath = keyPath
        self.value = value
        self.origin = origin
    }
}

/// A file with lifted entries back in it, as far as they go.
package struct Merge: Sendable {
    package var bytes: [UInt8]
    /// The key paths of the entries for which the file had another value.
    package var differing: [String] = []
    /// Those whose place in the file is gone, or cannot be told from others.
    package var homeless: [String] = []
    /// Those that are known only by a position, in a list that has changed. They are put there only when overriding.
    package var doubtful: [String] = []

    package init(bytes: [UInt8], homeless: [String] = []) {
        self.bytes = bytes
        self.homeless = homeless
    }

    /// Nil if all the entries are in, and nothing had to give way.
    package var conflict: ScrubJayError? {
        let cause: String? =
            differing.first.map { "it has another value at '\($0.printable)' than the keychain" }
            ?? (homeless + doubtful).first.map {
                "what '\($0.printable)' was lifted from is gone from it, or cannot be told from the rest"
            }
        return cause.map { ScrubJayError(.conflict, "\($0), so both were kept", remedy: .chooseWinner) }
    }
}

/// A configuration file, from which entries can be taken and to which they can return.
///
/// Every edit is read back and compared with what was meant before it is returned.
package struct EditableDocument: Sendable {
    /// The size of the largest file that can be edited.
    package static let sizeLimit: Int = 16 << 20

    package let document: Document
    package let bytes: [UInt8]
    package let name: BytePath
    let rivals: [(name: String, document: Document)]

    /// Without a `dialect`, the name and the content decide.
    ///
    /// - Throws: `damaged`, `too-large`, or `unsupported` for any other format.
    package init(_ bytes: [UInt8], name: BytePath, dialect: Dialect? = nil) throws {
        try self.init(bytes, name: name) { try Reading(bytes, name: name, dialect: dialect) }
    }

    /// Reads a file as it was read when entries of that format were lifted from it.
    package init(_ bytes: [UInt8], name: BytePath, liftedAs format: Format) throws {
        try self.init(bytes, name: name) {
            guard format.syntax != nil else {
                return Reading(try Document(bytes, hint: Format(name: name), nodeLimit: NodeBudget.editingLimit))
            }
            return Reading(try Document(bytes, as: format, hint: nil))
        }
    }

    private init(_ bytes: [UInt8], name: BytePath, read: () throws -> Reading) throws {
        self.bytes = bytes
        self.name = name
        do {
            guard bytes.count <= Self.sizeLimit else {
                throw ScrubJayError(.tooLarge, "a file over \(Self.sizeLimit >> 20) MiB cannot be edited")
            }
            let reading = try read()
            document = reading.document
            rivals = reading.rivals
        } catch {
            let failure = ScrubJayError(error)
            let hint =
                "name its \"format\" in its rule, or protect the whole file; a rule that wipes it destroys all of it"
            throw failure.recoded(
                as: failure.code,
                remedy: failure.remedy ?? .text(failure.code == .damaged ? "repair it, or \(hint)" : hint))
        }
    }

    /// The text of the scalar at a key path; of the last one, where keys repeat.
    package func string(at keyPath: String) -> String? {
        guard let root = document.root, let path = root.paths(to: keyPath).last else { return nil }
        let node = root[path: path]
        return node.isContainer || node.kind == .null ? nil : String(validating: node.bytes, as: UTF8.self)
    }

    /// Nil if nothing is there, or only an empty value such as the one that `removing` leaves in an array.
    package func entry(at keyPath: String) throws -> LiftedEntry? {
        guard let root = document.root else { return nil }
        let paths = root.paths(to: keyPath)
        guard let principal = paths.lastIndex(where: { !document.isVacant(root[path: $0]) }) else { return nil }
        var ordinals: [[Int]: Int] = [:]
        let origin = Origin(
            format: document.format, encoding: document.encoding, isBare: document.isBare, principal: principal,
            occurrences: paths.map { occurrence(at: $0, below: root, ordinals: &ordinals) })
        return LiftedEntry(
            keyPath: keyPath, value: try root[path: paths[principal]].liftedValue(in: document.format),
            origin: origin.serialized)
    }

    /// The file without these entries. Array elements are emptied instead, and password hashes become `*`.
    ///
    /// A key path for which `entry(at:)` is nil changes nothing.
    package func removing(_ keyPaths: [String]) throws -> [UInt8] {
        guard let original = document.root else { return bytes }
        let groups = keyPaths.map { (keyPath: $0, paths: original.paths(to: $0)) }.filter { group in
            group.paths.contains { !document.isVacant(original[path: $0]) }
        }
        for (keyPath, paths) in groups { for path in paths { try requireWhole(original[path: path], at: keyPath) } }
        // The deepest go first, because emptying a container takes the way to its children.
        let paths = groups.flatMap(\.paths).sorted { $0.count > $1.count }
        do {
            return try write(without(paths, in: original, cutting: true), over: document)
        } catch let error as ScrubJayError where error.code == .unsupported && document.format.syntax != nil {
            // Without their lines the rest would mean something else, so they stay with empty values.
            return try write(without(paths, in: original, cutting: false), over: document)
        }
    }

    /// The file with the values for which `change` gives another. It gets each scalar, and the container of that.
    package func replacing(_ change: (Node, _ parent: Node) throws -> Node?) throws -> [UInt8] {
        guard var root = document.root else { return bytes }
        func visit(_ parent: Node, at path: [Int]) throws {
            for (index, child) in parent.children.enumerated() {
                if child.isContainer {
                    try visit(child, at: path + [index])
                } else if let new = try change(child, parent) {
                    root.edit(at: (path + [index])[...]) { $0.replace(with: new) }
                }
            }
        }
        try visit(root, at: [])
        return try write(root, over: document)
    }

    /// The key paths themselves or, in a format whose containers cannot be taken out whole, those of all their values.
    package func removable(_ keyPaths: [String]) -> [String] {
        guard let root = document.root, document.format.syntax != nil else { return keyPaths }
        func scalars(_ node: Node, _ keyPath: String) -> [String] {
            guard node.isContainer else { return [keyPath] }
            return node.children.enumerated().flatMap {
                scalars($1, "\(keyPath)/\(node.kind == .dictionary ? $1.escapedKey : String($0))")
            }
        }
        var seen: Set<[UInt8]> = []
        return keyPaths.flatMap { keyPath in
            root.paths(to: keyPath).last.map { scalars(root[path: $0], keyPath) } ?? [keyPath]
        }
        .filter { seen.insert(Array($0.utf8)).inserted }
    }

    private func requireWhole(_ node: Node, at keyPath: String) throws {
        let isCutShort = node.bytes.starts(with: "-----BEGIN".utf8) && node.bytes.firstRange(of: "-----END".utf8) == nil
        guard let cause = node.place.handling.obstacle ?? (isCutShort ? "is only the first line of a key" : nil) else {
            return
        }
        throw ScrubJayError(
            .unsupported,
            "line \(node.place.line): the value at '\(keyPath.printable)' \(cause), so the file was not changed",
            hint: "write the secret as a plain, quoted value of its own, or protect the whole file")
    }

    private func without(_ paths: [[Int]], in original: Node, cutting: Bool) -> Node {
        var root = original
        // In YAML a mapping without entries is no mapping.
        let leaving = Dictionary(grouping: document.format == .yaml ? paths : []) { Array($0.dropLast()) }
        // And one that merges another would get that one's value for the key.
        let merging = Set(leaving.keys.filter { original[path: $0[...]]["<<"] != nil })
        for path in paths {
            let parent = original[path: path.dropLast()]
            let canCut =
                document.format.syntax == nil
                || (cutting && LineEdits.lines(of: original[path: path], in: document) != nil
                    && leaving[Array(path.dropLast())]?.count != parent.children.count
                    && !merging.contains(Array(path.dropLast())))
            root.edit(at: path[...]) { node in
                if document.format == .shadow {
                    node.replace(with: Node(.string, [UInt8(ascii: "*")]))
                } else if parent.kind == .dictionary, canCut {
                    node.change = .removed
                } else if document.format.syntax == nil || !document.isVacant(node) {
                    node.replace(with: Node(node.isContainer || node.kind == .data ? node.kind : .string))
                }
            }
        }
        return root
    }

    /// The key paths at which lifted entries belong today; nil for one whose place is gone.
    package func places(of entries: [LiftedEntry]) throws -> [String?] {
        let lifted = try entries.map { (entry: $0, origin: try Origin($0.origin)) }
        let (relocator, locator) = (
            Relocator(lifted, in: document), Locator(root: document.root ?? Node(.dictionary), format: document.format)
        )
        return try lifted.map { try relocator.origin(of: $0, $1, with: locator)?.occurrences[0].steps.keyPath }
    }

    /// The key paths of all its entries that are not empty.
    package var keyPaths: [String] {
        func list(_ node: Node, _ prefix: String) -> [String] {
            node.children.enumerated().filter { !document.isVacant($1) }.flatMap { index, child in
                let keyPath = prefix + (node.kind == .dictionary ? child.escapedKey : String(index))
                return [keyPath] + list(child, keyPath + "/")
            }
        }
        return document.root.map { list($0, "") } ?? []
    }

    /// The entries at these key paths, each with its landmarks, and the file without them.
    package func lifting(_ keyPaths: [String]) throws -> (entries: [LiftedEntry], rest: [UInt8]) {
        let rest = try removing(keyPaths)
        var entries = try keyPaths.compactMap(entry)
        guard !entries.isEmpty else { return (entries, rest) }
        let found = try Landmarks.of(
            entries.map { try Origin($0.origin) }, in: Document(rest, as: document.format, hint: document.hint))
        for (index, landmarks) in found.enumerated() { entries[index].landmarks = landmarks.serialized }
        // Where a key repeats, its lines do not always find their own places again.
        if document.format.syntax != nil, try entries.contains(where: { try Origin($0.origin).occurrences.count > 1 }),
            try Self.merging(entries, into: rest, name: name, overriding: false).bytes != bytes
        {
            throw ScrubJayError(
                .unsupported, "a key that repeats could not be put back as it stands, so the file was not changed",
                hint: "give the key only once, or protect the whole file")
        }
        return (entries, rest)
    }

    /// The file with these entries back in it, each with its current value. Those that are there already stay.
    ///
    /// - Throws: `conflict` if the file has another value for one of them, or no longer has its place.
    package static func restoring(_ entries: [LiftedEntry], into bytes: [UInt8], name: BytePath) throws -> [UInt8] {
        let merge = try merging(entries, into: bytes, name: name, overriding: false)
        if let conflict = merge.conflict { throw conflict }
        if merge.bytes != bytes, let doubt = try merge.misreading(of: entries, name: name) { throw doubt }
        return merge.bytes
    }

    /// The same without an error. Where the values differ, `overriding` gives the entry's, and otherwise the file's stays.
    package static func merging(_ entries: [LiftedEntry], into bytes: [UInt8], name: BytePath, overriding: Bool) throws
        -> Merge
    {
        var merge = Merge(bytes: bytes)
        // Each goes back through the reader that took it out. The formats that content shows come last.
        let groups = try Dictionary(grouping: entries) { entry -> Format in
            let format = try Origin(entry.origin).format
            return format.syntax == nil ? .keyValue : format
        }
        for (format, group) in groups.sorted(by: { $0.key.rawValue > $1.key.rawValue }) {
            let target = try EditableDocument(merge.bytes, name: name, liftedAs: format)
            let restorer = try Restorer(group, into: target, overriding: overriding)
            merge.bytes = try target.write(restorer.root, over: restorer.document)
            merge.differing += restorer.differing
            merge.homeless += restorer.homeless
            merge.doubtful += restorer.doubtful
        }
        return merge
    }

    private func occurrence(at path: [Int], below root: Node, ordinals: inout [[Int]: Int]) -> Origin.Occurrence {
        var node = root
        var parent = root
        var steps: [Origin.Step] = []
        for (depth, index) in path.enumerated() {
            parent = node
            node = node.children[index]
            // Occurrences come in order, so the count goes on from the previous one with the same key.
            let parentPath = Array(path[..<depth])
            let earlier: Int? =
                parent.kind == .dictionary ? parent.children[..<index].lastIndex { $0.key == node.key } : nil
            let ordinal: Int =
                earlier.map { earlier in
                    ordinals[parentPath + [earlier]].map { $0 + 1 }
                        ?? parent.children[..<index].count { $0.key == node.key }
                } ?? 0
            ordinals[parentPath + [index]] = ordinal
            steps.append(Origin.Step(container: parent.kind, key: node.key, index: index, ordinal: ordinal))
        }
        let index: Int = path.last ?? 0
        return Origin.Occurrence(
            steps: steps, previousKey: index > 0 ? parent.children[index - 1].key : [], node: node,
            spelling: document.spelling(at: index, in: parent))
    }

    private func write(_ root: Node, over base: Document) throws -> [UInt8] {
        guard root.change != nil, let original = base.root else { return bytes }
        // Where an entry goes among its siblings is for `LineEdits` to choose.
        func comparable(_ node: Node) -> Node { base.format.syntax == nil ? node : node.sortedByKey }
        let expected = comparable(root.edited)
        var cause = "the result would not read back as meant"
        for fidelity in Fidelity.allCases {
            do {
                let result: [UInt8] =
                    if let syntax = base.format.syntax {
                        try base.encode(
                            LineEdits.write(root, over: original, in: base, syntax: syntax, fidelity: fidelity))
                    } else if base.format == .binaryPlist {
                        try BinaryPlistWriter.write(root, source: base.source)
                    } else {
                        try base.encode(NestedEdits.write(root, over: original, in: base, fidelity: fidelity))
                    }
                let reread = try Document(result, as: base.format, hint: base.hint)
                guard reread.root.map(comparable)?.hasSameValue(as: expected) == true, reread.hasMark == base.hasMark
                else { continue }
                // Lines that the reader passes over can come first now, and make the file look like another format.
                if base.format == .keyValue {
                    _ = try Document(result, hint: base.hint, nodeLimit: NodeBudget.editingLimit)
                }
                return result
            } catch {
                cause = ScrubJayError(error).message
            }
        }
        throw ScrubJayError(
            .unsupported, "it cannot be edited safely: \(cause)", hint: "edit it by hand; it was not changed")
    }
}

extension Node {
    fileprivate var sortedByKey: Node {
        let sorted = children.map(\.sortedByKey).sorted {
            kind == .dictionary && $0.key.lexicographicallyPrecedes($1.key)
        }
        return Node(kind, bytes, key: key, children: sorted)
    }

    /// The value as a keychain holds it.
    func liftedValue(in format: Format) throws -> [UInt8] {
        isContainer ? try TextWriter.document(self, as: format.isPlist ? .xmlPlist : .json) : bytes
    }
}
