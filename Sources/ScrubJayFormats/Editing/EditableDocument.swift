import ScrubJayFiles

/// An entry that was taken out of a file.
package struct LiftedEntry: Sendable {
    /// RFC 6901, without the leading slash. Compare key paths by their UTF-8: `String` merges Unicode's normal forms.
    package var keyPath: String
    /// A string's UTF-8, a data value's bytes, any other scalar's text, or a container as JSON or an XML plist.
    package var value: [UInt8]
    /// What `restoring` needs. It holds the value as the file spelled it, so it is as secret as the value.
    package var origin: [UInt8]

    package init(keyPath: String, value: [UInt8], origin: [UInt8]) {
        self.keyPath = keyPath
        self.value = value
        self.origin = origin
    }
}

/// A property list, JSON, dotenv, INI or shadow file, from which entries can be taken and to which they can return.
///
/// Every edit is read back and compared with what was meant before it is returned.
package struct EditableDocument: Sendable {
    /// The size of the largest file that can be edited.
    package static let sizeLimit: Int = 16 << 20

    package let document: Document
    package let bytes: [UInt8]
    package let name: BytePath

    /// - Throws: `damaged`, `too-large`, or `unsupported` for any other format.
    package init(_ bytes: [UInt8], name: BytePath) throws {
        self.bytes = bytes
        self.name = name
        do {
            guard bytes.count <= Self.sizeLimit else {
                throw ScrubJayError(.tooLarge, "a file over \(Self.sizeLimit >> 20) MiB cannot be edited")
            }
            document = try Document(bytes, hint: Format(name: name), nodeLimit: NodeBudget.editingLimit)
        } catch {
            let failure = ScrubJayError(error)
            let hint = "protect or wipe the whole file with a policy rule"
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
        var root = original
        let groups = keyPaths.map(original.paths).filter { paths in
            paths.contains { !document.isVacant(original[path: $0]) }
        }
        // The deepest go first, because emptying a container takes the way to its children.
        for path in groups.joined().sorted(by: { $0.count > $1.count }) {
            let isKeyed = original[path: path.dropLast()].kind == .dictionary
            root.edit(at: path[...]) { node in
                if document.format == .shadow {
                    node.replace(with: Node(.string, [UInt8(ascii: "*")]))
                } else if isKeyed {
                    node.change = .removed
                } else {
                    node.replace(with: Node(node.isContainer || node.kind == .data ? node.kind : .string))
                }
            }
        }
        return try write(root, over: document)
    }

    /// The file with these entries back in it, each with its current value. Those that are there already stay.
    ///
    /// - Throws: `conflict` if the file has another value for one of them, unless that value is empty.
    package func restoring(_ entries: [LiftedEntry]) throws -> [UInt8] {
        guard !entries.isEmpty else { return bytes }
        let restorer = try Restorer(entries, into: self)
        return try write(restorer.root, over: restorer.document)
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
        let expected = root.edited
        var cause = "the result would not read back as meant"
        for fidelity in TextRewriter.Fidelity.allCases {
            do {
                let result: [UInt8] =
                    try base.format == .binaryPlist
                    ? BinaryPlistWriter.write(root, source: base.source)
                    : base.encode(TextRewriter.write(root, over: original, in: base, fidelity: fidelity))
                let reread = try Document(result, as: base.format, hint: base.hint)
                guard reread.root?.hasSameValue(as: expected) == true, reread.hasMark == base.hasMark else { continue }
                // Lines that the reader passes over can come first now, and make the file look like another format.
                if base.format == .ini { _ = try Document(result, hint: base.hint, nodeLimit: NodeBudget.editingLimit) }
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
    /// The value as a keychain holds it.
    func liftedValue(in format: Format) throws -> [UInt8] {
        isContainer ? try TextWriter.document(self, as: format.isPlist ? .xmlPlist : .json) : bytes
    }
}
