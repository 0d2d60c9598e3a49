import ScrubJayFormats

/// A directory, and the policy that governs it.
package struct Container: Sendable {
    var policy: Policy
    let loans: KeyLoans
    private let current: ContainerRoot

    /// `device` gives the home with whose keys transparent directories are opened, if there is one.
    package init(root path: BytePath, policy: Policy, device: @escaping @Sendable () throws -> Device? = { nil }) throws
    {
        guard !path.isEmpty else { throw ScrubJayError.emptyArgument }
        self.policy = policy
        loans = KeyLoans(device: device)
        do {
            current = try ContainerRoot(path.withoutTrailingSlashes, loans: loans)
        } catch let error as ScrubJayError where error.code == .missing {
            throw error.recoded(as: .usage)
        }
    }

    package var root: Directory { current.directory }
    /// Whether an interrupted conversion has left the files in two trees, of which `root` is one.
    var isSplit: Bool { current.isSplit }

    /// Makes `root` the tree that a conversion has put in its place, if one has.
    func followConversion() throws { _ = try current.follow() }

    /// For those who need all of the files.
    func wholeRoot() throws -> Directory {
        try followConversion()
        if isSplit { throw ScrubJayError.unfinishedConversion(root.path) }
        return root
    }

    /// The place of a directory in the container, or for the empty path of the container itself.
    func site(of path: BytePath) throws -> ConversionSite {
        try path.isEmpty
            ? ConversionSite(at: root.path, lender: loans)
            : ConversionSite(of: path.name, in: Tree(root: root).directory(at: path.parent))
    }

    /// The app that the policy names.
    package var app: String? { policy.app }

    /// The app id, on which all that give one must agree.
    package func app(named: String?) throws -> KeyOwner {
        var claims: [(source: String, id: String?)] = [("the id given", named), ("the policy", policy.app)]
        var unreadable: ScrubJayError?
        let stored: [(String, () throws -> String?)] = [
            (
                "the container's marker",
                { try current.appOfSplitTree() ?? Marker(in: root)?.app ?? DirectoryLabel(on: root)?.app.name }
            ),
            ("its metadata", metadataIdentifier),
        ]
        for (source, read) in stored {
            // One that cannot be read makes no claim. For the marker, the first-run check then refuses.
            do { claims.append((source, try read())) } catch { unreadable = ScrubJayError(error) }
        }
        guard let (source, id) = claims.first(where: { $0.id != nil }), let id else {
            throw ScrubJayError(
                .usage, "nothing says whose container \(root.path) is\(unreadable.map { " (\($0.message))" } ?? "")",
                remedy: .nameApp)
        }
        if let other = claims.first(where: { ($0.id ?? id) != id }), let otherID = other.id {
            throw ScrubJayError(
                .usage, "\(root.path): \(source) says \(id.printable), but \(other.source) says \(otherID.printable)",
                hint: "check that it is the right container")
        }
        return try KeyOwner(id)
    }

    /// Keeps other runs out for as long as the result lives.
    package func lock(_ kind: File.LockKind, wait: Bool, meter: Meter = Meter()) throws -> Directory {
        let holder = try root.reopened()
        while try !holder.file.lock(kind, wait: false) {
            guard wait else {
                throw ScrubJayError(
                    .busy, "another run is working on \(root.path); nothing was changed",
                    remedy: .wait)
            }
            try meter.advance()
            Host.sleep(microseconds: 20_000)
        }
        // The run that had the lock may have converted the container.
        return try current.follow() ? lock(kind, wait: wait, meter: meter) : holder
    }

    /// Visits each regular file but our own marker and leftovers, and collects the failures.
    ///
    /// A transparent directory is not gone into, but handed to `transparent`.
    func forEachFile(
        meter: Meter, _ body: (StoredFile) throws -> Void, transparent: (BytePath, DirectoryLabel) throws -> Void
    ) throws -> [Problem] {
        if let label = try DirectoryLabel(around: wholeRoot()) {
            try transparent("", label)
            return []
        }
        var failed: [Problem] = []
        var unlisted: [Problem] = []
        try Tree(root: root).walk { entry in
            try meter.advance()
            guard entry.name != Marker.name, !ReservedName.isReserved(entry.name) else {
                return entry.status.kind == .directory
            }
            do {
                if ConversionSite.isWorkingName(entry.name) { throw ScrubJayError.unfinishedConversion(entry.fullPath) }
                if let label = try DirectoryLabel(on: entry) {
                    try transparent(entry.path, label)
                } else if entry.status.kind == .regular {
                    try body(StoredFile(entry))
                } else {
                    return true
                }
            } catch let error as ScrubJayError
                where !error.endsInspection
            {
                failed.append(Problem(path: entry.path, error: error))
            }
            return false
        } failed: { path, error in
            if path != "lost+found" || error.code != .permission { unlisted.append(Problem(path: path, error: error)) }
        }
        return failed + unlisted
    }

    private func metadataIdentifier() throws -> String? {
        guard let file = try root.openFileIfPresent(Profile.metadataName) else { return nil }
        return try EditableDocument(file: file, name: Profile.metadataName).string(at: "MCMMetadataIdentifier")
    }
}

/// An app, and the home that holds its keys.
package struct AppIdentity: Sendable {
    package let device: Device
    package let app: KeyOwner

    package init(device: Device, app: KeyOwner) {
        self.device = device
        self.app = app
    }

    var keychain: Keychain { Keychain(owner: app, device: device) }

    /// The keys for one operation.
    func fileKeys() -> FileKeys { FileKeys(device: device, app: app) }

    /// Where one of the app's key files lies in the home.
    func path(of purpose: KeySet.Purpose) -> BytePath { app.description.bytePath.appending(purpose.fileName) }
}

extension ScrubJayError {
    /// Whether it would meet every file and item alike, and so is no problem of one.
    var endsInspection: Bool { [.cancelled, .wrongPasscode, .wrongDeviceKey].contains(code) }

    package static let emptyArgument: ScrubJayError = ScrubJayError(
        .usage, "an empty argument names no file", hint: "check for a variable that is not set")
}
