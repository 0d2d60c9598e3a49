import ScrubJayFiles
import ScrubJayVault

/// The mode and owner of each entry of a tree, in the order of a walk. It has no names.
struct AccessList {
    private static let entrySize: Int = 12

    private(set) var bytes: [UInt8] = []

    init(bytes: [UInt8]) { self.bytes = bytes }

    init(of tree: Directory) throws {
        append(try tree.file.status())
        try Tree(root: tree).forEachEntry { append($0.status) }
    }

    /// For the tree that it was made of. In one that has lost or gained entries it changes nothing.
    func apply(to name: BytePath, in parent: Directory) throws {
        guard let top = try parent.status(of: name), bytes.count >= Self.entrySize else { return }
        try apply(entry: 0, to: name, with: top, in: parent)
        let tree = Tree(root: try parent.openDirectory(name))
        var count = 1
        try tree.forEachEntry { entry in
            count += 1
            guard entry.status.kind == .directory, Host.userID != 0, entry.status.permissions & 0o500 != 0o500 else {
                return
            }
            try entry.directory.setPermissions(
                entry.status.permissions | 0o500, of: entry.name, identity: entry.status.identity)
        }
        guard count * Self.entrySize == bytes.count else { return }
        var index = 0
        try tree.forEachEntry { entry in
            index += 1
            if index < count { try apply(entry: index, to: entry.name, with: entry.status, in: entry.directory) }
        }
    }

    private func apply(entry index: Int, to name: BytePath, with status: FileStatus, in directory: Directory) throws {
        let fields: [UInt32] = stride(from: index * Self.entrySize, to: (index + 1) * Self.entrySize, by: 4).map {
            bytes[$0..<$0 + 4].reduce(0) { $0 << 8 | UInt32($1) }
        }
        let owner = Ownership(user: fields[1], group: fields[2])
        guard status.owner != owner || status.permissions != fields[0] else { return }
        // A new owner takes the set-id bits away, so the mode comes second.
        if status.owner != owner { try directory.setOwner(owner, of: name) }
        if status.kind != .link { try directory.setPermissions(fields[0], of: name, identity: status.identity) }
    }

    private mutating func append(_ status: FileStatus) {
        for field in [status.permissions, status.owner.user, status.owner.group] {
            withUnsafeBytes(of: field.bigEndian) { bytes += $0 }
        }
    }
}
