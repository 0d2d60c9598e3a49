import ScrubJayFiles
import ScrubJayFormats

/// What the files in a directory say of it: that it is a cache, or an installed program.
package struct DirectorySigns {
    package static let cacheTagName: BytePath = "CACHEDIR.TAG"
    private static let cacheTagSignature: [UInt8] = Array("Signature: 8a477f597d28d172789f06886806bc55".utf8)
    /// At the top of a Python environment, a conda environment, and a browser that Playwright has installed.
    package static let programMarks: [BytePath] = ["pyvenv.cfg", "conda-meta", "INSTALLATION_COMPLETE"]

    package var holdsCacheTag: (BytePath) throws -> Bool = { _ in false }
    package var holdsProgram: (BytePath) throws -> Bool = { _ in false }

    package init(
        holdsCacheTag: @escaping (BytePath) throws -> Bool = { _ in false },
        holdsProgram: @escaping (BytePath) throws -> Bool = { _ in false }
    ) {
        self.holdsCacheTag = holdsCacheTag
        self.holdsProgram = holdsProgram
    }

    /// The same signs, for paths that count from `top`.
    package func below(_ top: BytePath) -> DirectorySigns {
        DirectorySigns(
            holdsCacheTag: { try holdsCacheTag(top.appending($0)) },
            holdsProgram: { try holdsProgram(top.appending($0)) })
    }
}

extension DirectorySigns {
    package init(in tree: Tree) {
        holdsCacheTag = { path in
            guard let tag = try tree.entry(at: path.appending(Self.cacheTagName)), tag.status.kind == .regular else {
                return false
            }
            return try Self.isCacheTag(ByteSource(tag.directory.openFile(tag.name)))
        }
        holdsProgram = { path in try Self.programMarks.contains { try tree.entry(at: path.appending($0)) != nil } }
    }

    package static func isCacheTag(_ content: ByteSource) throws -> Bool {
        try content.read(cacheTagSignature.count, at: 0) == cacheTagSignature
    }
}
