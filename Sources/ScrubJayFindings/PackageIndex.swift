import ScrubJayFiles
import ScrubJayFormats
import Synchronization

/// The files below a root that the system's or Python's packages list as theirs. Lists are read when they are first needed.
final class PackageIndex: Sendable {
    /// The sizes of the files that are listed in one directory. Compiled files are listed without one.
    private struct List {
        let directory: BytePath
        let sizes: [ArraySlice<UInt8>: Int64?]
    }

    private static let listLimit: Int = 16 << 20

    private let root: Directory
    private let lists: Mutex<(tree: Tree, trail: DirectoryTrail<[List]>?)>

    private let system: Mutex<SystemPackages?> = Mutex(nil)

    init(root: Directory) {
        self.root = root
        lists = Mutex((Tree(root: root), nil))
    }

    /// Lists that cannot be read vouch for nothing.
    var systemPackages: SystemPackages {
        system.withLock { system in
            if let system { return system }
            let tree = Tree(root: root)
            var packages = SystemPackages()
            packages.isOpaque = SystemPackages.opaquePlaces.contains { (try? tree.directory(at: $0)) != nil }
            for place in SystemPackages.places {
                guard let directory = try? tree.directory(at: place), let names = try? directory.names() else {
                    continue
                }
                for name in names {
                    try? packages.note(place.appending(name)) { try ByteSource(directory.openFile(name)) }
                }
            }
            system = packages
            return packages
        }
    }

    /// A file that has changed its size is its owner's.
    func vouches(for path: BytePath, size: Int64) -> Bool {
        let above = lists.withLock { state in
            func lists(in path: BytePath) -> [List] {
                // Where the lists cannot be read, findings keep their full weight.
                guard let sizes = try? read(in: state.tree.directory(at: path)), !sizes.isEmpty else { return [] }
                return [List(directory: path, sizes: sizes)]
            }
            var trail = state.trail.take() ?? DirectoryTrail(root: lists(in: ""))
            defer { state.trail = trail }
            return trail.state(of: path.parent) { above, _, path in above + lists(in: path()) }
        }
        return above.contains { list in
            guard let rest = path.relative(to: list.directory), let listed = list.sizes[rest.bytes[...]] else {
                return false
            }
            return listed ?? size == size
        }
    }

    private func read(in directory: Directory) throws -> [ArraySlice<UInt8>: Int64?] {
        var sizes: [ArraySlice<UInt8>: Int64?] = [:]
        for name in try directory.names() where name.removing(suffix: ".dist-info") != nil {
            let list =
                try directory.openDirectory(name).openFileIfPresent("RECORD")?.readAll(limit: Self.listLimit) ?? []
            for line in list.split(whereSeparator: \.isLineBreak) {
                let fields = line.split(separator: UInt8(ascii: ","), omittingEmptySubsequences: false)
                if fields.count == 3 { sizes[fields[0]] = .some(Int64(Array(fields[2]).lossyText)) }
            }
        }
        return sizes
    }
}
