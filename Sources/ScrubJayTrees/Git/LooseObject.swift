import ScrubJayFiles
import ScrubJayFormats

/// A file's content that git has not packed yet. It is read as in a pack: as a member, by a path that it has had.
package struct LooseObject: Archive {
    private let source: ByteSource
    private let name: BytePath
    private let allowance: Allowance

    package init(_ source: ByteSource, named name: BytePath, allowance: Allowance) {
        self.source = source
        self.name = name
        self.allowance = allowance
    }

    package var isHistory: Bool { true }

    /// For a repository's `objects`: the name of each loose blob that a loose tree lists, by the blob's path in there.
    ///
    /// What cannot be read gets none, and is reported where it is scanned.
    package static func names(in objects: Directory, meter: Meter) throws -> [BytePath: BytePath] {
        var paths = GitPaths()
        var blobs: [(file: BytePath, id: [UInt8])] = []
        for prefix in try objects.names() where prefix.bytes.count == 2 {
            guard let directory = try? objects.openDirectory(prefix) else { continue }
            for rest in (try? directory.names()) ?? [] {
                guard let id = [UInt8](hex: (prefix.bytes + rest.bytes).lossyText),
                    let source = try? ByteSource(directory.openFile(rest))
                else { continue }
                let kind = try Decompression.start(5, of: source, as: .zlib, meter: meter).lossyText
                if kind == "blob " { blobs.append((prefix.appending(rest), id)) }
                guard kind == "tree ", let tree = try? unpack(source, within: Allowance(forSize: 0, meter: meter))
                else { continue }
                try paths.add(tree: tree.content, id: id)
            }
        }
        return Dictionary(blobs.filter { !paths.path(of: $0.id).isEmpty }.map { ($0.file, paths.name(of: $0.id)) }) {
            $1
        }
    }

    package func forEach(_ visit: (Member) throws -> Void) throws -> [ByteSource] {
        let (content, rest) = try Self.unpack(source, within: allowance)
        try visit(Member(index: 0, name: name, kind: .file, content: content))
        return [rest]
    }

    /// Its kind and its size come first, and end in a zero.
    private static func unpack(_ source: ByteSource, within allowance: Allowance) throws -> (
        content: ByteSource, rest: ByteSource
    ) {
        let stream = Decompression(source, as: .zlib, within: allowance, pieceSize: 1 << 15)
        let plain = try stream.whole()
        guard let zero = try plain.read(32, at: 0).firstIndex(of: 0) else { throw ScrubJayError.damagedArchive }
        return (plain.slice(Int64(zero + 1)..<plain.size), stream.remainder)
    }
}
