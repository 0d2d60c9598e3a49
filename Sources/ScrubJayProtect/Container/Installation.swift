import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayVault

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

/// A container's marker beside the home's record.
package struct Installation: Sendable {
    package let app: KeyOwner
    package let root: Directory
    private let marker: Result<Marker?, ScrubJayError>
    private let record: InstallRecord?

    init(of app: KeyOwner, root: Directory, in home: Home) throws {
        self.app = app
        self.root = root
        marker = Result { try Marker(in: root) }.mapError(ScrubJayError.init)
        if case .failure(let error) = marker, error.code == .tooNew { throw error }
        let stored: InstallRecord? = try InstallRecord(of: app, in: home)
        let isVoid = try stored?.isPending == true && marker.isAbsent && stored?.isElsewhere(than: root) == false
        record = isVoid ? nil : stored
    }

    package var matches: Bool { record != nil && marker.value?.app == app.name && marker.value?.id == record?.id }
    /// Whether neither the container nor the home has heard of the other.
    var isUnmarked: Bool { record == nil && marker.isAbsent }

    /// Throws if the marker or the record has changed since this was read. Then finishes what a killed run left of them.
    package func confirm(on device: Device, profile: Profile?) throws {
        let current = { try Installation(of: app, root: root, in: $0) }
        let now = try device.withHome(.shared, current)
        guard now.isSame(as: self) else {
            throw ScrubJayError(
                .planChanged, "the marker of \(root.path) or its record changed after the plan was made",
                hint: "plan again")
        }
        guard try now.isOutdated() || device.withHome(.shared, { try $0.hasLeftovers(of: app) }) else { return }
        try device.withHome(.exclusive) { home in
            try home.preparedFolder(of: app)
            if try now.isOutdated() { try current(home).mark(in: home, profile: profile) }
        }
    }

    private func isSame(as other: Installation) -> Bool {
        marker.value?.id == other.marker.value?.id && record?.id == other.record?.id
    }

    /// Follows the table in docs/reference/protecting.md. Where the answer is `unknown`, it throws with the cause.
    func assess(hasData: () throws -> Bool) throws -> FirstRun {
        if matches { return .sameInstall }
        if let cause = try doubt() { throw try unknown(cause) }
        if try !hasData() { return .freshInstall }
        if record == nil { return .adopted }
        throw try unknown("it has data but no marker, although the home has a record of the app")
    }

    /// For the commands that must not work on a stranger's container.
    func requireKnown() throws {
        guard !matches, !isUnmarked else { return }
        throw ScrubJayError(
            .unknownInstall,
            "\(root.path) is not the container that the home knows for \(app.name): \(try doubt() ?? "it has no marker")",
            remedy: try remedy() ?? .checkFirstRun)
    }

    /// Makes marker and record agree. Needs the home's exclusive lock.
    func mark(in home: Home, profile: Profile?) throws {
        let existing: Marker? = marker.value.flatMap { $0.app == app.name ? $0 : nil }
        var next = try InstallRecord(id: existing?.id ?? .random(count: 16), root: root, isPending: true)
        // A copy that has taken the original's place must still be known for one.
        if matches, let record, try !record.isSame(as: root) { next.inode = record.inode ?? 0 }
        try root.wipeLeftovers(of: Marker.name)
        if existing == nil {
            try next.write(of: app, in: home)
            var marker = Marker(
                app: app.name, id: next.id, isIOSApp: try (profile ?? Profile(layoutOf: root)) == .iosApp)
            // A damaged one is for the commands that need it to report.
            marker.policy = (try? RememberedPolicy.all(of: app, for: next.path, in: home))?.first?.note
            try marker.write(in: root)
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
        return try record.isPending || (record.path != Host.resolve(root.path) && !record.stillExists(apartFrom: root))
    }

    /// Whether the record names another place, whatever is there now.
    var isRecordedElsewhere: Bool { get throws { try record != nil && record?.path != Host.resolve(root.path) } }

    /// The recorded container, if it still exists and is another than this one.
    func otherContainer() throws -> BytePath? { try record?.stillExists(apartFrom: root) == true ? record?.path : nil }

    /// The recorded container, if this one is a copy of it.
    func original() throws -> BytePath? { try matches ? otherContainer() : nil }

    /// Where the home last saw the container, if this may be a copy of it although it is not to be found there.
    package func lostOriginal() throws -> BytePath? {
        guard matches, let record, try original() == nil, try !record.isSame(as: root) else { return nil }
        return record.path
    }

    /// Takes this directory for the recorded one from now on. Needs the home's exclusive lock.
    package func adoptDirectory(in home: Home) throws {
        guard var record, record.inode != nil, try lostOriginal() != nil else { return }
        record.inode = root.status.identity.inode
        // It may have moved into a volume, or out of one.
        if try record.path == Host.resolve(root.path) { record.mountPoint = try Volume(of: root).mountPoint ?? "/" }
        try record.write(of: app, in: home)
    }

    private func doubt() throws -> String? {
        switch marker {
        case .failure(let error): return "its marker cannot be read (\(error.message))"
        case .success(.some):
            return record == nil ? "the home has no record of its marker" : "its marker is of another install"
        case .success(nil): break
        }
        guard let record else { return nil }
        if try record.isElsewhere(than: root) { return "the recorded container is still at \(record.path)" }
        return try record.isMountAbsent
            ? "the recorded container was on \(record.mountPoint), where nothing is mounted now" : nil
    }

    /// For the doubts that an assumption would settle at the cost of the app's secrets.
    private func remedy() throws -> Remedy? {
        if record == nil, marker.value != nil { return .restoreHome }
        return try marker.isAbsent && otherContainer() != nil ? .useOwnID : nil
    }

    private func unknown(_ cause: String) throws -> ScrubJayError {
        ScrubJayError(
            .unknownInstall, "cannot tell whether \(root.path) is a fresh install of \(app.name): \(cause)",
            remedy: try remedy() ?? .assumeInstall
        )
    }
}

extension Result where Success == Marker? {
    fileprivate var value: Marker? { if case .success(let marker) = self { marker } else { nil } }
    fileprivate var isAbsent: Bool { if case .success(nil) = self { true } else { false } }
}
