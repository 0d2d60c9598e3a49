import ScrubJayFiles

/// The names in one layer, and what it does to those below.
private struct LayerNames {
    var last: [BytePath: Int] = [:]
    /// With those that are only named as parents.
    var directories: Set<BytePath> = []
    /// What it deletes or replaces with all that lies inside.
    var ends: Set<BytePath> = []
    /// The directories that it empties.
    var opaque: Set<BytePath> = []
    var hardLinks: [BytePath: [(name: BytePath, index: Int)]] = [:]

    /// Only what concerns `names` is kept. The directories above each of them must be among them too.
    init(of members: MemberList, among names: Set<BytePath>) throws {
        var lastParent: BytePath = ""
        try members.forEach { member in
            let name = member.name
            if name.parent != lastParent { directories.formUnion(name.ancestors(among: names)) }
            lastParent = name.parent
            if name.name == ".wh..wh..opq" {
                opaque.insert(name.parent)
            } else if name.name.hasPrefix(".wh.") {
                ends.insert(name.parent.appending(BytePath(bytes: Array(name.name.bytes.dropFirst(4)))))
            } else if names.contains(name), member.kind == .directory {
                directories.insert(name)
            } else if names.contains(name) {
                last[name] = member.index
            }
            if case .hardLink(let target) = member.kind, names.contains(target) {
                hardLinks[target, default: []].append((name, member.index))
            }
        }
    }

    func covers(_ name: BytePath) -> Bool {
        directories.contains(name)
            || sequence(first: name) { $0.isEmpty ? nil : $0.parent }.contains {
                last[$0] != nil || ends.contains($0) || ($0 != name && opaque.contains($0))
            }
    }
}

/// The layers of one image, from the lowest up.
package struct LayerStack {
    private let layers: [LayerNames]

    /// It can be asked only about the names that `isAsked` accepts. A layer that is no tar archive is nil.
    package init(_ layers: [MemberList?], about isAsked: (ListedMember, _ layer: Int) throws -> Bool) throws {
        var asked: Set<BytePath> = []
        for (number, layer) in layers.enumerated() {
            try layer?.forEach { if try isAsked($0, number) { asked.insert($0.name) } }
        }
        for layer in layers where !asked.isEmpty {
            try layer?.forEach {
                if case .hardLink(let target) = $0.kind, asked.contains(target) { asked.insert($0.name) }
            }
        }
        for name in asked {
            var parent = name.parent
            while !parent.isEmpty, asked.insert(parent).inserted { parent = parent.parent }
        }
        let empty = try MemberList.Writer().finish()
        self.layers = try layers.map { try LayerNames(of: asked.isEmpty ? empty : $0 ?? empty, among: asked) }
    }

    /// Whether a running container cannot reach a member that is no directory, by its own name or by a hard link.
    package func hides(_ name: BytePath, index: Int, inLayer number: Int) -> Bool {
        func isCovered(_ name: BytePath, _ index: Int, _ number: Int) -> Bool {
            guard let last = layers[number].last[name] else { return false }
            return last != index || layers[(number + 1)...].contains { $0.covers(name) }
        }
        return isCovered(name, index, number)
            && layers.indices[number...].allSatisfy { upper in
                (layers[upper].hardLinks[name] ?? []).allSatisfy {
                    upper == number && isCovered($0.name, $0.index, upper)
                }
            }
    }

    /// Whether a lower layer has something at this name, which would show again if the member were simply left out.
    package func shadows(_ member: ListedMember, inLayer number: Int) -> Bool {
        let name = member.name
        let lower = layers[..<number]
        // A directory only adds to one below it.
        guard member.kind != .directory else { return lower.contains { $0.last[name] != nil } }
        return layers[number].last[name] == member.index
            && lower.contains { $0.last[name] != nil || $0.directories.contains(name) }
    }
}

extension BytePath {
    /// The directories above it, from the top, as far as they are among `names`.
    fileprivate func ancestors(among names: Set<BytePath>) -> some Sequence<BytePath> {
        bytes.indices.lazy.filter { bytes[$0] == Self.separator }.map { BytePath(bytes: Array(bytes[..<$0])) }
            .prefix(while: names.contains)
    }
}
