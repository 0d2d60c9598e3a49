import ScrubJayFiles
import ScrubJayVault

/// The mode and owner of each entry of a snapshot. A `chown -R` or `chmod -R` of the container also reaches one that lies in it.
///
/// The names may be secret, so it has one hash of them all, and the entries in the order of a walk.
struct AccessList {
    private static let hashSize: Int = 32
    private static let entrySize: Int = 12

    private(set) var bytes: [UInt8]

    init(bytes: [UInt8]) { self.bytes = bytes }

    init(of tree: Directory) throws {
        bytes = try Self.hashOfNames(in: tree)
        append(try tree.file.status())
        try Tree(root: tree).forEachEntry { append($0.status) }
    }

    /// Does nothing to a tree that has lost or gained entries.
    func apply(to name: BytePath, in parent: Directory) throws {
        try parent.restoreOwnAccess(to: name)
        guard let top = try parent.status(of: name), case let tree = try parent.openDirectory(name),
            try bytes.starts(with: Self.hashOfNames(in: tree))
        else { return }
        var rest = bytes.dropFirst(Self.hashSize)
        try Self.applyNext(of: &rest, to: name, with: top, in: parent)
        try Tree(root: tree).forEachEntry {
            try Self.applyNext(of: &rest, to: $0.name, with: $0.status, in: $0.directory)
        }
    }

    private static func hashOfNames(in tree: Directory) throws -> [UInt8] {
        let hash = try SHA256()
        try Tree(root: tree).forEachEntry { entry in
            if entry.status.permissions & 0o500 != 0o500 { try entry.directory.restoreOwnAccess(to: entry.name) }
            try hash.update(entry.path.bytes.lengthPrefixed)
        }
        return try hash.finish()
    }

    private static func applyNext(
        of list: inout ArraySlice<UInt8>, to name: BytePath, with status: FileStatus, in directory: Directory
    ) throws {
        guard list.count >= entrySize else { return }
        let fields: [UInt32] = (0..<3).map { list.dropFirst(4 * $0).prefix(4).reduce(0) { $0 << 8 | UInt32($1) } }
        list = list.dropFirst(entrySize)
        let (permissions, owner) = (fields[0], Ownership(user: fields[1], group: fields[2]))
        // No file gets a set-id bit back, since another user may have written to it meanwhile.
        guard status.kind != .regular || permissions & 0o6000 == 0 else { return }
        if status.owner != owner { try directory.setOwner(owner, of: name) }
        guard status.kind != .link, status.permissions != permissions else { return }
        try directory.setPermissions(permissions, of: name, identity: status.identity)
    }

    private mutating func append(_ status: FileStatus) {
        for field in [status.permissions, status.owner.user, status.owner.group] {
            withUnsafeBytes(of: field.bigEndian) { bytes += $0 }
        }
    }
}
