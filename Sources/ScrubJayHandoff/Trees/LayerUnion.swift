import ScrubJayTrees

/// All the layers of an image as one tree, since the files of a store may lie in several.
struct LayerUnion: FileTree {
    let layers: [ArchiveTree]

    func forEachEntry(_ body: (TreeEntry<MemberFile>) throws -> Void) throws {
        for layer in layers { try layer.forEachEntry(body) }
    }
}
