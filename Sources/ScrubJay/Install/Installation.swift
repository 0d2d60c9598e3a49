import Glibc

/// What the first-run check found.
public enum FirstRun: String, Sendable {
    /// The container is the one that the home knows.
    case sameInstall = "same-install"
    /// The app was installed anew, so any items that it has are stale.
    case freshInstall = "fresh-install"
    /// The container has data from before scrubjay. Its items are kept.
    case adopted
    /// The container and the home do not agree, and nothing is done until somebody says what to assume.
    case unknown
}

/// The file in a container that names its app and its install.
struct Marker: Sendable {
    static let name: BytePath = ".scrubjay-install"
    private static let kind: String = "install-marker"

    let app: String
    let id: [UInt8]
    /// Whether it was an iOS app container when it was marked. Its layout may not always show that.
    let isIOSApp: Bool

    init(app: String, id: [UInt8], isIOSApp: Bool) { (self.app, self.id, self.isIOSApp) = (app, id, isIOSApp) }

    init?(in root: Directory) throws {
        guard let record: Record = try Record(Self.kind, name: Self.name, in: root) else { return nil }
        let id: [UInt8] = try naming(root.path.appending(Self.name)) { try record.bytes("id") }
        self.init(app: record["app"] ?? "", id: id, isIOSApp: record["layout"] == Profile.iosApp.rawValue)
    }

    func write(in root: Directory) throws {
        var record: Record = Record(Self.kind)
        record.add("app", app)
        record.add("id", id)
        if isIOSApp { record.add("layout", Profile.iosApp.rawValue) }
        try root.store(record.serialized(), as: Self.name, predecessor: .unlink, permissions: 0o644)
    }
}

/// The home's record of an app's container.
struct InstallRecord: Equatable, Sendable {
    let id: [UInt8]
    let path: BytePath
    let mountPoint: BytePath
    /// Written before the marker. Until the marker follows, it counts as no record.
    var isPending: Bool

    init(id: [UInt8], root: Directory, isPending: Bool) throws {
        (self.id, self.isPending) = (id, isPending)
        (path, mountPoint) = (try Host.resolve(root.path) ?? root.path, try Volume(of: root).mountPoint ?? "/")
    }

    init?(of app: KeyOwner, in home: Home) throws {
        guard let record: Record = try home.read(Home.installKind, name: Home.installName, of: app) else { return nil }
        (id, path, mountPoint) = try naming(
            home.directory.path.appending(app.description.bytePath).appending(Home.installName)
        ) {
            try (record.bytes("id"), BytePath(bytes: record.bytes("path")), BytePath(bytes: record.bytes("mount")))
        }
        isPending = record["state"] == "pending"
    }

    func write(of app: KeyOwner, in home: Home) throws {
        var record: Record = Record(Home.installKind)
        record.add("id", id)
        record.add("path", path.bytes)
        record.add("mount", mountPoint.bytes)
        record.add("state", isPending ? "pending" : "marked")
        try home.write(record, name: Home.installName, of: app, predecessor: .unlink)
    }

    /// Whether the recorded directory is there and is another than `root`. What cannot be examined may be.
    func isElsewhere(than root: Directory) throws -> Bool {
        guard let status: FileStatus? = try ignoring(EACCES, ELOOP, in: { try Host.status(of: path.appending(".")) })
        else {
            return true
        }
        return status.map { $0.identity != root.status.identity } ?? false
    }
}

/// A container's marker beside the home's record.
struct Installation: Sendable {
    let app: KeyOwner
    let root: Directory
    private let marker: Result<Marker?, ScrubJayError>
    private let record: InstallRecord?

    init(of app: KeyOwner, root: Directory, in home: Home) throws {
        (self.app, self.root) = (app, root)
        marker = Result { try Marker(in: root) }.mapError(ScrubJayError.init)
        if case .failure(let error) = marker, error.code == .tooNew { throw error }
        let stored: InstallRecord? = try InstallRecord(of: app, in: home)
        let isVoid: Bool = try stored?.isPending == true && marker.isAbsent && stored?.isElsewhere(than: root) == false
        record = isVoid ? nil : stored
    }

    var matches: Bool { record != nil && marker.value?.app == app.name && marker.value?.id == record?.id }
    /// Whether neither the container nor the home has heard of the other.
    var isUnmarked: Bool { record == nil && marker.isAbsent }

    func isSame(as other: Installation) -> Bool {
        marker.value?.id == other.marker.value?.id && record?.id == other.record?.id
    }

    /// The table of the design. For `unknown` it throws, with the cause.
    func assess(hasData: () throws -> Bool) throws -> FirstRun {
        if matches { return .sameInstall }
        if let cause: String = try doubt() { throw unknown(cause) }
        if try !hasData() { return .freshInstall }
        if record == nil { return .adopted }
        throw unknown("it has data but no marker, although the home has a record of the app")
    }

    /// For the commands that must not work on a stranger's container.
    func requireKnown() throws {
        guard !matches, !isUnmarked else { return }
        throw ScrubJayError(
            .unknownInstall,
            "\(root.path) is not the container that the home knows for \(app.name): \(try doubt() ?? "it has no marker")",
            hint: "run 'scrubjay first-run' on it; nothing was changed")
    }

    /// Makes marker and record agree. Needs the home's exclusive lock.
    func mark(in home: Home, profile: Profile?) throws {
        let existing: Marker? = marker.value.flatMap { $0.app == app.name ? $0 : nil }
        var next: InstallRecord = try InstallRecord(id: existing?.id ?? .random(count: 16), root: root, isPending: true)
        try root.wipeLeftovers(of: Marker.name)
        if existing == nil {
            try next.write(of: app, in: home)
            try Marker(app: app.name, id: next.id, isIOSApp: (profile ?? Profile(layoutOf: root)) == .iosApp).write(
                in: root)
        } else {
            try root.sync()
        }
        next.isPending = false
        try next.write(of: app, in: home)
    }

    /// Whether the record is unfinished, or names a place from which the container has moved. Left so, it would let
    /// an empty directory pass for a reinstall.
    func isOutdated() throws -> Bool {
        guard matches, let record else { return false }
        return try record.isPending || (record.path != Host.resolve(root.path) && !record.isElsewhere(than: root))
    }

    /// The recorded container, if this one is a copy of it.
    func original() throws -> BytePath? { try matches && record?.isElsewhere(than: root) == true ? record?.path : nil }

    private func doubt() throws -> String? {
        switch marker {
        case .failure(let error): return "its marker cannot be read (\(error.message))"
        case .success(.some):
            return record == nil ? "the home has no record of its marker" : "its marker is of another install"
        case .success(nil): break
        }
        guard let record else { return nil }
        if try record.isElsewhere(than: root) { return "the recorded container is still at \(record.path)" }
        let isAbsent: Bool = try record.mountPoint != "/" && !Volume.isMounted(at: record.mountPoint)
        return isAbsent ? "the recorded container was on \(record.mountPoint), where nothing is mounted now" : nil
    }

    private func unknown(_ cause: String) -> ScrubJayError {
        ScrubJayError(
            .unknownInstall, "cannot tell whether \(root.path) is a fresh install of \(app.name): \(cause)",
            hint: "nothing was changed; --assume same-install keeps the app's items, --assume fresh-install clears them"
        )
    }
}

extension Result where Success == Marker? {
    fileprivate var value: Marker? { if case .success(let marker) = self { marker } else { nil } }
    fileprivate var isAbsent: Bool { if case .success(nil) = self { true } else { false } }
}
