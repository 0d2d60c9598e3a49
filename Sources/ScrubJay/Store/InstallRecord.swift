/// The home's record of an app's container.
struct InstallRecord: Equatable, Sendable {
    let id: [UInt8]
    let path: BytePath
    let mountPoint: BytePath
    /// Written before the marker. Until the marker follows, it counts as no record.
    var isPending: Bool

    init(id: [UInt8], root: Directory, isPending: Bool) throws {
        self.id = id
        self.isPending = isPending
        path = try Host.resolve(root.path) ?? root.path
        mountPoint = try Volume(of: root).mountPoint ?? "/"
    }

    init?(of app: KeyOwner, in home: Home) throws {
        guard let record = try home.read(.installRecord, name: Home.installName, of: app) else { return nil }
        (id, path, mountPoint) = try naming(
            home.directory.path.appending(app.description.bytePath).appending(Home.installName)
        ) {
            try (record.bytes("id"), BytePath(bytes: record.bytes("path")), BytePath(bytes: record.bytes("mount")))
        }
        isPending = record["state"] == "pending"
    }

    func write(of app: KeyOwner, in home: Home) throws {
        var record = Record(.installRecord)
        record.add("id", id)
        record.add("path", path.bytes)
        record.add("mount", mountPoint.bytes)
        record.add("state", isPending ? "pending" : "marked")
        try home.write(record, name: Home.installName, of: app, predecessor: .unlink)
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
