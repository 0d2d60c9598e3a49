import ScrubJayFiles
import ScrubJayVault

/// Copies a tree in batches. Each is durable, and has been read back from the device, before anybody hears of it.
///
/// The destination may hold what an interrupted run left, so a copier can take up where another stopped.
final class TreeCopier: TreeVisitor {
    typealias Original = (path: BytePath, status: FileStatus)

    private struct LinkedFile {
        let copy: FileIdentity
        var names: [Original]
    }

    private let source: Tree
    private let destination: Tree
    private let meter: Meter
    private let byteLimit: Int64
    private let fileLimit: Int
    /// Hears of the entries whose copies are safe. The names of one file come together.
    private let copied: ([Original]) throws -> Void
    private let isLeftOut: (BytePath) -> Bool
    /// Whether a transparent directory's copy gets the same key, where otherwise it gets that of its new place.
    var keepsKeys: Bool = false
    private var files: [FileCopy] = []
    private var originals: [Original] = []
    private var bytes: Int64 = 0
    private var linked: [FileIdentity: LinkedFile] = [:]

    init(
        from source: Directory, to destination: Directory,
        except isLeftOut: @escaping (BytePath) -> Bool = { _ in false }, meter: Meter,
        copied: @escaping ([Original]) throws -> Void
    )
        throws
    {
        self.source = Tree(root: source)
        self.destination = Tree(root: destination)
        self.meter = meter
        self.isLeftOut = isLeftOut
        self.copied = copied
        let space = try destination.file.space()
        byteLimit = min(1 << 28, space.dependable / 2)
        fileLimit = max(1, min(1024, (Host.spareDescriptors() - 48) / 3, space.spareFiles / 4))
    }

    func run() throws {
        try source.walk(visitor: self)
        // An interrupted run may have removed some of a file's names.
        originals += linked.values.flatMap(\.names)
        try flush()
    }

    func visit(_ entry: Entry) throws -> Bool {
        try meter.advance()
        if isLeftOut(entry.path) { return false }
        if entry.isMountPoint { throw ScrubJayError.mountPoint(entry.fullPath) }
        let status = entry.status
        let size = min(status.allocated, 1 << 54) + 4096
        if originals.count + files.count >= 2 * fileLimit || files.count >= fileLimit
            || (bytes > 0 && bytes + size > byteLimit)
        {
            try flush()
        }
        let directory = try destination.directory(at: entry.path.parent)
        if status.kind == .directory {
            if keepsKeys, let label = try DirectoryLabel(on: entry) {
                // Opening the original has its key lent.
                _ = try entry.directory.openDirectory(entry.name)
                _ = try directory.makeTree(entry.name, label: label)
            } else if try directory.status(of: entry.name) == nil {
                try directory.makeDirectory(entry.name)
            }
            return true
        }
        // What lies under a reserved name is being wiped, and is no data.
        guard !ReservedName.isReserved(entry.name) else { return false }
        if let group = linked[status.identity] {
            try link(entry, to: group, in: directory)
        } else {
            try copy(entry, into: directory)
            bytes += size
        }
        try note(entry, in: directory)
        return false
    }

    func leave(_ path: BytePath) {}
    func failed(_ path: BytePath, _ error: ScrubJayError) throws { throw error }

    private func copy(_ entry: Entry, into directory: Directory) throws {
        if let earlier = try directory.status(of: entry.name) {
            // Its other names may be gone from the source, so a whole copy with several must stay the one.
            if earlier.links > 1, try isWhole(copyOf: entry, in: directory) { return }
            try directory.remove(entry.name)
        }
        guard entry.status.kind == .regular else { return try directory.makeNode(like: entry) }
        files.append(try FileCopy(of: entry, to: directory.createFile(entry.name)))
    }

    private func isWhole(copyOf entry: Entry, in directory: Directory) throws -> Bool {
        guard entry.status.kind == .regular else { return true }
        let earlier = try FileCopy(of: entry, to: directory.openFile(entry.name))
        try earlier.copy.sync()
        try earlier.copy.dropCache()
        guard try earlier.isWhole(meter: meter) else { return false }
        try earlier.applyMetadata()
        return true
    }

    private func link(_ entry: Entry, to group: LinkedFile, in directory: Directory) throws {
        if let earlier = try directory.status(of: entry.name) {
            if earlier.identity == group.copy { return }
            try directory.remove(entry.name)
        }
        let first = group.names[0].path
        try directory.link(entry.name, to: first.name, in: Tree(root: destination.root).directory(at: first.parent))
    }

    private func note(_ entry: Entry, in directory: Directory) throws {
        let identity = entry.status.identity
        guard entry.status.links > 1 else { return originals.append((entry.path, entry.status)) }
        guard let copy = try directory.status(of: entry.name) else { throw ScrubJayError.changed(entry.fullPath) }
        linked[identity, default: LinkedFile(copy: copy.identity, names: [])].names.append((entry.path, entry.status))
        if linked[identity]?.names.count == Int(entry.status.links) {
            originals += linked.removeValue(forKey: identity)?.names ?? []
        }
    }

    private func flush() throws {
        try secureFiles()
        files = []
        try copied(originals)
        originals = []
        bytes = 0
    }

    private func secureFiles() throws {
        let files = files
        let shared: [Bool] = try inParallel(files.count) { try files[$0].share() }.map { try $0.get() }
        let written = zip(files, shared).filter { !$1 }.map(\.0)
        for result in inParallel(written.count, { try written[$0].write(meter: meter) }) { try result.get() }
        // For the directories, links and special files too.
        try destination.root.file.syncFileSystem()
        for case let failure? in GroupSync.sync(files.map(\.copy)) { throw failure }
        for file in written {
            try file.copy.dropCache()
            file.copy.startReading(length: 1 << 18)
        }
        for result in inParallel(files.count, { try files[$0].verify(isShared: shared[$0], meter: meter) }) {
            try result.get()
        }
    }
}
