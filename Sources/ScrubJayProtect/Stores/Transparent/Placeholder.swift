import ScrubJayFiles
import ScrubJayVault

/// The file that stands in a directory's place while its files are moved, so that no program starts on half of them.
///
/// It remembers the modes and times of the old tree's directories, which the move changes.
struct Placeholder {
    private static let opening: [UInt8] = Array(
        """
        scrubjay placeholder 1
        This directory is being converted. Its data is beside it, in .scrubjay-from-* and .scrubjay-to-*.
        Remove none of the three. To finish, repeat the 'scrubjay migrate' or 'scrubjay revert' that was interrupted.

        """.utf8)

    /// By inode: the mode, and the seconds and nanoseconds of the last access and the last change.
    private var directories: [UInt64: [Int]] = [:]

    /// One that remembers nothing.
    init() {}

    init(for tree: Directory) throws {
        try remember(tree.file.status())
        try Tree(root: tree).forEachEntry { entry in
            if entry.status.kind == .directory { remember(entry.status) }
        }
    }

    /// Nil if the file is something else.
    init?(_ file: File) throws {
        guard try file.read(count: Self.opening.count, at: 0) == Self.opening else { return nil }
        for line in try file.readAll(limit: 1 << 30).dropFirst(Self.opening.count).split(separator: UInt8(ascii: "\n"))
        {
            let numbers = String(decoding: line, as: UTF8.self).split(separator: " ").compactMap { Int($0) }
            if numbers.count == 6 { directories[UInt64(truncatingIfNeeded: numbers[0])] = Array(numbers.dropFirst()) }
        }
    }

    func write(as name: BytePath, in parent: Directory) throws {
        let lines = directories.map {
            ([Int(truncatingIfNeeded: $0.key)] + $0.value).map(String.init).joined(separator: " ") + "\n"
        }
        let file = try parent.createFile(name)
        try file.write(Self.opening + lines.joined().utf8, at: 0)
        try file.apply(FileMetadata(owner: parent.ownerOfNewEntries, permissions: 0o444))
        try file.sync()
    }

    /// Gives each directory of the new tree the owner, mode, times and attributes that its original had.
    func finishDirectories(
        of new: Directory, like old: Directory, except isLeftOut: (BytePath) -> Bool = { _ in false }
    ) throws {
        var paths: [BytePath] = isLeftOut("") ? [] : [""]
        try Tree(root: old).forEachEntry(except: isLeftOut) { entry in
            if entry.status.kind == .directory { paths.append(entry.path) }
        }
        let originals = Tree(root: old)
        let copies = Tree(root: new)
        for path in paths.reversed() {
            let original = try originals.directory(at: path)
            var metadata = try FileMetadata(of: original.file)
            // A copy that is transparent has its own.
            if path.isEmpty || original.status.isEncrypted { metadata.attributes?[DirectoryLabel.attributeName] = nil }
            if let saved = directories[original.status.identity.inode] {
                metadata.permissions = UInt32(truncatingIfNeeded: saved[0])
                metadata.times = [
                    FileTime(tv_sec: saved[1], tv_nsec: saved[2]), FileTime(tv_sec: saved[3], tv_nsec: saved[4]),
                ]
            }
            try copies.directory(at: path).file.apply(metadata)
        }
        try new.file.syncFileSystem()
    }

    private mutating func remember(_ status: FileStatus) {
        directories[status.identity.inode] =
            [Int(status.permissions)] + [status.accessed, status.modified].flatMap { [$0.tv_sec, $0.tv_nsec] }
    }
}
