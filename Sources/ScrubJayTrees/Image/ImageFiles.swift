import ScrubJayFiles
import ScrubJayFormats

/// The files of an image, in a directory or in a tar archive.
package struct ImageFiles {
    /// In order, directories included.
    package let names: [BytePath]
    package let kinds: [BytePath: Member.Kind]
    /// What an archive holds besides the files.
    package private(set) var leftovers: [ByteSource] = []
    package private(set) var headers: [UInt8] = []
    private let read: (BytePath) throws -> ByteSource

    package init(_ entries: [(name: BytePath, kind: Member.Kind)], read: @escaping (BytePath) throws -> ByteSource) {
        names = entries.map(\.name)
        kinds = Dictionary(entries.map { ($0.name, $0.kind) }) { $1 }
        self.read = read
    }

    /// Nil unless the first members look like an image's, and no name repeats. A compressed archive is spooled whole.
    package init?(in archive: any Archive, source: ByteSource, allowance: Allowance) throws {
        guard let tar = archive as? FramedArchive, tar.isTar else { return nil }
        let start =
            try tar.compression.map {
                try Decompression.start(4096, of: source, as: $0, meter: allowance.meter)
            } ?? source.read(4096, at: 0)
        let firstNames = stride(from: 0, to: start.count, by: 512).flatMap { offset -> [BytePath] in
            let name: ArraySlice<UInt8> = start[offset...].prefix(100).prefix { $0 != 0 }
            return Array(BytePath(member: name).components.prefix(1))
        }
        let usual: [BytePath] = ["blobs", "oci-layout", "index.json", "manifest.json", "repositories", "version"]
        guard firstNames.contains(where: { usual.contains($0) || !$0.bytes.sha256Digests.isEmpty })
        else { return nil }
        let decompression = tar.compression.map { Decompression(source, as: $0, within: allowance) }
        let plain = try decompression?.whole() ?? source
        var members: [Member] = []
        let leftovers = try FramedArchive(plain, .tar, compression: nil, allowance: allowance).forEach {
            members.append($0)
        }
        let contents = Dictionary(members.map { ($0.name, $0.content) }) { $1 }
        guard contents.count == members.count else { return nil }
        self.init(members.map { ($0.name, $0.kind) }) { contents[$0] ?? .memory([]) }
        self.leftovers = leftovers + (decompression.map { [$0.remainder] + $0.skipped } ?? [])
        headers = members.flatMap(\.header)
    }

    package func has(_ name: BytePath) -> Bool { kinds[resolved(name)] == .file }
    package func open(_ name: BytePath) throws -> ByteSource { try read(resolved(name)) }

    /// Docker stores a layer that repeats as a link. It is followed only among these names.
    func resolved(_ name: BytePath) -> BytePath {
        switch kinds[name] {
        case .link(let target): BytePath(member: name.parent.appending(target).bytes)
        case .hardLink(let target): target
        case .file, .directory, .other, nil: name
        }
    }
}
