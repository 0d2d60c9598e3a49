import ScrubJayFiles
import ScrubJayFormats
import ScrubJayVault

/// A pack of git objects. Each file, commit and tag is a member, named by its id and, for a file, a path that it has had.
struct GitPack: Archive {
    private static let heldSize: Int64 = 24 << 20

    private let source: ByteSource
    private let allowance: Allowance

    init(_ source: ByteSource, allowance: Allowance) {
        self.source = source
        self.allowance = allowance
    }

    var isHistory: Bool { true }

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
        // Nothing says which hash a pack uses but the checksum that it ends in.
        let body = source.slice(Int64(base)..<max(Int64(base), source.size - 32))
        let algorithm: Fingerprint =
            try Fingerprint.sha256.of(body) == source.read(32, at: Int64(base) + body.size) ? .sha256 : .sha1
        // Its objects are small, and each is read several times.
        let objects = try GitObjects(
            source.size <= Self.heldSize ? .memory(source.bytes()) : source, namedBy: algorithm, allowance: allowance)
        var (end, failure): (Int64, ScrubJayError?) = (Int64(base + 12), nil)
        do {
            for _ in 0..<count { end = try objects.add(at: end) }
        } catch let error as ScrubJayError where [.damaged, .tooLarge].contains(error.code) {
            failure = error
        }
        // Trees come first, for the names that they give.
        var paths = GitPaths()
        var index = 0
        let unresolved = try objects.resolve { object, id in
            guard object.kind != .tree else { return try paths.add(tree: object.content, id: id) }
            try visit(Member(index: index, name: paths.name(of: id), kind: .file, content: object.content))
            index += 1
        }
        if let failure { throw failure }
        // Only the checksum follows the last object.
        guard source.size - end == algorithm.size else { throw ScrubJayError.damagedArchive }
        if unresolved > 0 {
            throw ScrubJayError(.damaged, "\(unresolved) of its objects are changes to objects that it lacks")
        }
        // Without its first byte, a bundle's header does not pass for a further bundle.
        return [.memory(start[..<base].dropFirst() + paths.allNames)]
    }
}
