import ScrubJayFiles
import ScrubJayFormats
import ScrubJayTrees

/// All the layers of an image as one tree, since the files of a store may lie in several.
struct LayerUnion: FileTree {
    let layers: [ArchiveTree]

    /// The databases whose latest log or journal lies in another layer than they do.
    func splitDatabases() throws -> Set<BytePath> {
        var databases: [BytePath: Int] = [:]
        var logs: [BytePath: Int] = [:]
        for (number, layer) in layers.enumerated() {
            try layer.scan.members.forEach { member in
                if SQLiteFile.hasMagic(member.head) { databases[member.name] = number }
                let isIndex = member.name.removing(suffix: "-shm") != nil
                let isDeleted = member.name.name.hasPrefix(".wh.")
                let name =
                    isDeleted
                    ? member.name.parent.appending(BytePath(bytes: Array(member.name.name.bytes.dropFirst(4))))
                    : member.name
                guard !isIndex, let main = Sidecar.mainName(of: name) else { return }
                logs[main] = member.size > 0 ? number : nil
            }
        }
        return Set(logs.filter { main, layer in databases[main].map { $0 != layer } == true }.keys)
    }

    func forEachEntry(_ body: (TreeEntry<MemberFile>) throws -> Void) throws {
        for layer in layers { try layer.forEachEntry(body) }
    }
}
