import ScrubJayFiles
import ScrubJayVault

/// The home's record of an app's container.
package struct InstallRecord: Equatable, Sendable {
    package let id: [UInt8]
    package let path: BytePath
    package internal(set) var mountPoint: BytePath
    /// That of the directory, which stays when it is renamed. Release 1 did not record it.
    var inode: UInt64?
    /// Written before the marker. Until the marker follows, it counts as no record.
    var isPending: Bool

    init(id: [UInt8], root: Directory, isPending: Bool) throws {
        self.id = id
        self.isPending = isPending
        inode = root.status.identity.inode
        path = try Host.resolve(root.path) ?? root.path
        mountPoint = try Volume(of: root).mountPoint ?? "/"
    }

    package init?(of app: KeyOwner, in home: Home) throws {
        guard let record = try home.read(.installRecord, name: Home.installName, of: app) else { return nil }
        (id, path, mountPoint) = try naming(
            home.directory.path.appending(app.description.bytePath).appending(Home.installName)
        ) {
            try (record.bytes("id"), BytePath(bytes: record.bytes("path")), BytePath(bytes: record.bytes("mount")))
        }
        inode = record["inode"].flatMap { UInt64($0) }
        isPending = record["state"] == "pending"
    }

    package func write(of app: KeyOwner, in home: Home) throws {
        var record = Record(.installRecord)
        record.add("id", id)
        record.add("path", path.bytes)
        record.add("mount", mountPoint.bytes)
        record.add("state", isPending ? "pending" : "marked")
        if let inode { record.add("inode", String(inode)) }
        try home.write(record, name: Home.installName, of: app, predecessor: .unlink)
    }

    /// Whether `root` is the recorded directory, under any name. Without an inode on record, only the name can tell.
    func isSame(as root: Directory) throws -> Bool {
        guard let inode else { return try path == Host.resolve(root.path) }
        return try inode == root.status.identity.inode
            && (path == Host.resolve(root.path) || mountPoint == Volume(of: root).mountPoint ?? "/")
    }

    var isMountAbsent: Bool { get throws { try mountPoint != "/" && !Volume.isMounted(at: mountPoint) } }

    /// Whether the recorded container is still at its place, and is another than `root`. What cannot be examined may be.
    func stillExists(apartFrom root: Directory) throws -> Bool {
        guard try isElsewhere(than: root) else { return false }
        guard case .success(let marker) = Result(catching: { try Marker(in: Directory(root: path)) }) else {
            return true
        }
        return try marker?.id == id || isMountAbsent
    }

    /// Whether the recorded directory is there and is another than `root`. What cannot be examined may be.
    func isElsewhere(than root: Directory) throws -> Bool {
        guard
            let status: FileStatus? = try ignoring(
                .accessDenied, .link, in: { try Host.status(of: path.appending(".")) })
        else {
            return true
        }
        return status.map { $0.identity != root.status.identity } ?? false
    }
}
