/// Reaches the directories below a root, at any depth, with a handful of descriptors. Not for use by two threads.
package final class Tree {
    private struct Level {
        /// The length of this level's path, as a prefix of `current`.
        let end: Int
        let identity: FileIdentity
        var directory: Directory?
    }

    private static let openLevels: Int = 4

    package let root: Directory
    private var levels: [Level] = []
    private var current: BytePath = ""

    package init(root: Directory) { self.root = root }

    /// The directory at a relative path. Going from one to its neighbour is cheap.
    package func directory(at path: BytePath, creating: Bool = false) throws -> Directory {
        while !path.isWithin(current) { ascend() }
        let start = current.bytes.count
        for component in path.bytes[start...].split(separator: BytePath.separator) {
            let name = BytePath(bytes: Array(component))
            let parent = levels.last?.directory ?? root
            let child: Directory = try creating ? parent.ensureDirectory(name) : parent.openDirectory(name)
            current = current.appending(name)
            levels.append(Level(end: current.bytes.count, identity: child.status.identity, directory: child))
            if levels.count > Self.openLevels { levels[levels.count - Self.openLevels - 1].directory = nil }
        }
        return levels.last?.directory ?? root
    }

    private func ascend() {
        let left: Directory? = levels.popLast()?.directory
        if let top = levels.last, top.directory == nil {
            // ".." is a shortcut. If it fails or leads elsewhere, start again at the root, which reports the cause.
            if let parent = try? left?.openParent(), parent.status.identity == top.identity {
                levels[levels.count - 1].directory = parent
            } else {
                levels = []
            }
        }
        current = BytePath(bytes: Array(current.bytes[..<(levels.last?.end ?? 0)]))
    }
}
