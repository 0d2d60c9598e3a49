import ScrubJayFiles

/// The stores of several files in a tree, and which of them a path belongs to.
package struct FileSetMap {
    package private(set) var stores: [FileSet] = []
    /// The index of a store, by the paths of its files or, if all of its directory belongs to it, by that.
    private var byFile: [BytePath: Int] = [:]
    private var byDirectory: [BytePath: Int] = [:]
    /// The lengths of those directories' paths, in order.
    private var lengths: [Int] = []

    package init() {}

    package init(of tree: some FileTree) throws {
        var listings: [BytePath: Set<BytePath>] = [:]
        try tree.forEachEntry { if FileSetFinder.mayAnchorStore($0.path.name) { listings[$0.path.parent] = [] } }
        guard !listings.isEmpty else { return }
        lengths = Set(listings.keys.map(\.bytes.count)).sorted()
        // An archive need not list its directories, so each entry also names those above it.
        try tree.forEachEntry { entry in
            for directory in ancestors(of: entry.path) {
                guard let name = entry.path.relative(to: directory)?.firstComponent else { continue }
                listings[directory]?.insert(name)
            }
        }
        for (directory, names) in listings.sorted(by: { $0.key < $1.key }) {
            for store in FileSetFinder(in: directory, names: names.sorted()).sets() where store.kind != .file {
                add(store)
            }
        }
    }

    package func index(ofStoreWith path: BytePath) -> Int? {
        guard !stores.isEmpty else { return nil }
        return ancestors(of: path).lazy.compactMap { byDirectory[$0] }.first ?? byFile[path] ?? byFile[path.parent]
    }

    private mutating func add(_ store: FileSet) {
        let paths = store.names.map(store.directory.appending)
        guard !paths.contains(where: { index(ofStoreWith: $0) != nil }) else { return }
        if store.isTree {
            byDirectory[store.directory] = stores.count
        } else {
            for path in paths { byFile[path] = stores.count }
        }
        stores.append(store)
    }

    /// Those that could be a store's directory, from the top.
    private func ancestors(of path: BytePath) -> [BytePath] {
        lengths.prefix { $0 < path.bytes.count }.filter { $0 == 0 || path.bytes[$0] == BytePath.separator }.map {
            BytePath(bytes: Array(path.bytes[..<$0]))
        }
    }
}
