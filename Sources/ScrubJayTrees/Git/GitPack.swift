import ScrubJayFiles
import ScrubJayFormats
import ScrubJayVault

/// A pack of git objects. Each file, commit and tag is a member, named by its id and, for a file, a path that it has had.
struct GitPack: Archive {
    private let source: ByteSource
    private let allowance: Allowance

    init(_ source: ByteSource, allowance: Allowance) {
        self.source = source
        self.allowance = allowance
    }

    /// A bundle is a list of references, an empty line and a pack.
    static func hasMagic(_ head: [UInt8]) -> Bool {
        head.starts(with: "PACK\0\0\0\u{2}".utf8) || head.starts(with: "# v2 git bundle\n".utf8)
            || head.starts(with: "# v3 git bundle\n".utf8)
    }

    func forEach(_ visit: (Member) throws -> Void) throws -> [ByteSource] {
        let start = try source.read(1 << 22, at: 0)
        guard let base = start.offset(of: Array("PACK\0\0\0".utf8), from: 0),
            let count = start.bigEndian(at: base + 8, size: 4)
        else {
            throw ScrubJayError.damagedArchive
        }
        let objects = GitObjects(source, allowance: allowance)
        var (end, failure): (Int64, ScrubJayError?) = (Int64(base + 12), nil)
        do {
            for _ in 0..<count { end = try objects.add(at: end) }
        } catch let error as ScrubJayError where [.damaged, .tooLarge].contains(error.code) {
            failure = error
        }
        // Trees come first, for the names that they give.
        var paths = GitPaths()
        let unresolved = try objects.resolve { object, id in
            if object.kind == .tree { try paths.add(tree: object.content, id: id) }
        }
        for (index, entry) in objects.identified.enumerated() where entry.kind != .tree {
            let name = BytePath(bytes: Array(entry.id.hex.utf8)).appending(paths.path(of: entry.id))
            try visit(Member(index: index, name: name, kind: .file, content: objects.object(at: entry.offset).content))
        }
        if let failure { throw failure }
        // Only the checksum follows the last object.
        guard [20, 32].contains(source.size - end) else { throw ScrubJayError.damagedArchive }
        if unresolved > 0 {
            throw ScrubJayError(.damaged, "\(unresolved) of its objects are changes to objects that it lacks")
        }
        // Without its first byte, a bundle's header does not pass for a further bundle.
        return [.memory(start[..<base].dropFirst() + paths.allNames)]
    }
}

/// For each object, one tree that lists it.
private struct GitPaths {
    private var parents: [[UInt8]: (tree: [UInt8], name: [UInt8])] = [:]
    private var names: Set<[UInt8]> = []

    var allNames: [UInt8] { Array(names.sorted { $0.lexicographicallyPrecedes($1) }.joined(separator: [0x0A])) }

    /// An entry is a mode, a blank, a name, a zero and an id.
    mutating func add(tree: ByteSource, id: [UInt8]) throws {
        var rest = try tree.read(Spool.memoryLimit, at: 0)[...]
        while let zero = rest.firstIndex(of: 0), zero + 21 <= rest.endIndex {
            let child = Array(rest[zero + 1..<zero + 21])
            if parents[child] == nil, parents.count < Allowance.members {
                let name = Array(rest[..<zero].drop { $0 != 0x20 }.dropFirst())
                parents[child] = (id, name)
                names.insert(name)
            }
            rest = rest[(zero + 21)...]
        }
    }

    func path(of id: [UInt8]) -> BytePath {
        let names = parents[id].map { sequence(first: $0) { parents[$0.tree] }.prefix(64).map(\.name) } ?? []
        return BytePath(member: names.reversed().joined(separator: [BytePath.separator]).map { $0 })
    }
}
