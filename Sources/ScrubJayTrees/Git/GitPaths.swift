import ScrubJayFiles
import ScrubJayFormats
import ScrubJayVault

/// For each object, one tree that lists it.
struct GitPaths {
    private var parents: [ObjectID: (tree: ObjectID, name: [UInt8])] = [:]
    private var names: Set<[UInt8]> = []
    /// A tree mostly follows another version of itself.
    private var previous: [UInt8] = []

    var allNames: [UInt8] { Array(names.sorted { $0.lexicographicallyPrecedes($1) }.joined(separator: [0x0A])) }

    /// An entry is a mode, a blank, a name, a zero and an id.
    mutating func add(tree: ByteSource, id: [UInt8]) throws {
        let bytes = try tree.read(Spool.memoryLimit, at: 0)
        var rest = bytes[...]
        defer { previous = bytes }
        while let zero = rest.firstIndex(of: 0), zero + 1 + id.count <= rest.endIndex {
            let place = zero + 1..<zero + 1 + id.count
            let isRepeated = place.upperBound <= previous.count && previous[place] == bytes[place]
            if !isRepeated, case let child = ObjectID(bytes[place]), parents[child] == nil,
                parents.count < Allowance.members
            {
                let name = Array(rest[..<zero].drop { $0 != 0x20 }.dropFirst())
                parents[child] = (ObjectID(id[...]), name)
                names.insert(name)
            }
            rest = rest[place.upperBound...]
        }
    }

    /// The id, and then a path that the object has had.
    func name(of id: [UInt8]) -> BytePath { BytePath(bytes: id.hexDigits(uppercase: false)).appending(path(of: id)) }

    func path(of id: [UInt8]) -> BytePath {
        let names =
            parents[ObjectID(id[...])].map { sequence(first: $0) { parents[$0.tree] }.prefix(64).map(\.name) } ?? []
        return BytePath(member: names.reversed().joined(separator: [BytePath.separator]).map { $0 })
    }
}
