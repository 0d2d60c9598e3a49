/// What an edit did to a node. Edits work on the tree alone; a writer for each format then follows these marks.
indirect enum NodeEdit: Sendable {
    /// Something below the node changed.
    case within
    case removed
    /// The node has a new value. `literal` is how the file once spelled it, if that is known.
    case replaced(literal: [UInt8]?)
    case inserted(literal: [UInt8]?, Spelling?)
}

extension Node {
    var isRemoved: Bool { if case .removed = change { true } else { false } }

    var literal: [UInt8]? {
        switch change {
        case .replaced(let literal), .inserted(let literal, _): literal
        case .within, .removed, nil: nil
        }
    }

    /// The tree as a reader should find it once it is written.
    var edited: Node {
        change == nil ? self : Node(kind, bytes, key: key, children: children.filter { !$0.isRemoved }.map(\.edited))
    }

    /// The value, without any tie to the file that it came from.
    var detached: Node { Node(kind, bytes, key: key, children: children.map(\.detached)) }

    subscript(path path: some Sequence<Int>) -> Node { path.reduce(self) { $0.children[$1] } }

    /// Runs `body` on the node that the child indices lead to, and marks the way there.
    mutating func edit<Value>(at path: ArraySlice<Int>, _ body: (inout Node) throws -> Value) rethrows -> Value {
        guard let index = path.first else { return try body(&self) }
        touch()
        return try children[index].edit(at: path.dropFirst(), body)
    }

    /// Notes that the children are about to change, after which a remembered literal is no longer true.
    mutating func touch() {
        switch change {
        case nil: change = .within
        case .replaced: change = .replaced(literal: nil)
        case .inserted(_, let spelling): change = .inserted(literal: nil, spelling)
        case .within, .removed: break
        }
    }

    /// Takes another's value, and keeps its own key and place.
    mutating func replace(with other: Node, literal: [UInt8]? = nil) {
        kind = other.kind
        bytes = other.bytes
        children = other.children
        switch change {
        case .inserted(_, let spelling): change = .inserted(literal: literal, spelling)
        case .removed: break
        case .replaced, .within, nil: change = .replaced(literal: literal)
        }
    }

    /// The child indices of everything at a key path, in the file's order: several, where keys repeat.
    func paths(to keyPath: String) -> [[Int]] {
        var found: [[Int]] = [[]]
        for component in Array(keyPath.utf8).split(separator: UInt8(ascii: "/"), omittingEmptySubsequences: false) {
            var key: [UInt8] = []
            for index in component.indices {
                let isEscaped = index > component.startIndex && component[index - 1] == UInt8(ascii: "~")
                if isEscaped, component[index] == UInt8(ascii: "1") {
                    key[key.count - 1] = UInt8(ascii: "/")
                } else if !isEscaped || component[index] != UInt8(ascii: "0") {
                    key.append(component[index])
                }
            }
            found = found.flatMap { path in self[path: path].indices(of: key).map { path + [$0] } }
        }
        return found
    }

    private func indices(of key: [UInt8]) -> [Int] {
        guard kind == .dictionary else {
            guard let index = Int(key.lossyText), key.elementsEqual(String(index).utf8) else { return [] }
            return children.indices.contains(index) ? [index] : []
        }
        // A key that is not UTF-8 can only be named with replacement characters.
        let isLossy = key.lossyText.unicodeScalars.contains("\u{FFFD}")
        return children.indices.filter {
            children[$0].key == key || (isLossy && children[$0].key.lossyText.utf8.elementsEqual(key))
        }
    }
}
