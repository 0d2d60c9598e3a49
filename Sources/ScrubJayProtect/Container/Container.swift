import ScrubJayFiles
import ScrubJayFindings
import ScrubJayFormats
import ScrubJayPolicy
import ScrubJayTrees
import ScrubJayVault

/// A directory, and the policy that governs it.
package struct Container: Sendable {
    package var policy: Policy
    package let loans: KeyLoans
    /// The app whose policy a command without a home follows, if the caller has named one.
    package var namedApp: KeyOwner?
    /// For one of an app's roots, its path. Empty for the container itself.
    package internal(set) var scope: BytePath = ""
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
        try HalfConverted.refuse(above: root.path)
        // Whatever is wrong with the marker is for the first-run check to report.
        if let app = try? Marker(in: root).map({ try KeyOwner($0.app) }) { loans.serve(app) }
    }

    package var root: Directory { current.directory }
    /// Whether an interrupted conversion has left the files in two trees, of which `root` is one.
    var isSplit: Bool { current.isSplit }

    /// Makes `root` the tree that a conversion has put in its place, if one has.
    func followConversion() throws { _ = try current.follow() }

    /// The same for the run that has converted the container itself. The old tree may have been kept under another name.
    func followOwnConversion() throws { try current.reopen() }

    /// For those who read and write its files. A copy that a conversion is making or wiping does not disturb them.
    func usableRoot() throws -> Directory {
        try followConversion()
        if isSplit { throw ScrubJayError.unfinishedConversion(root.path) }
        return root
    }

    /// For those who answer for all of the files.
    func wholeRoot() throws -> Directory {
        try HalfConverted.refuse(usableRoot().path)
        return root
    }

    /// The place of a directory in the container, or for the empty path of the container itself.
    func site(of path: BytePath) throws -> ConversionSite {
        try path.isEmpty
            ? ConversionSite(at: root.path, lender: loans)
            : ConversionSite(of: path.name, in: Tree(root: root).directory(at: path.parent))
    }

    /// Whether nothing shows that it has been migrated. What cannot be examined is for the plan to report.
    package func isNew() -> Bool {
        !isSplit && !root.status.isEncrypted && (try? root.status(of: Marker.name) == nil) == true
    }

    /// Throws what planning a migration would, if nothing says what to protect.
    package func requireRulesForMigrating(_ options: Plan.Options) throws {
        _ = try MigrateCommand(options: options.migrate).review(
            policy, layout: Profile(layoutOf: root), root: root.path)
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
        // A policy or metadata that names an app also suits its instances.
        if let instance = (named ?? claims.first { $0.source == stored[0].0 }?.id) {
            claims.removeAll {
                ["the policy", stored[1].0].contains($0.source) && Self.isInstance(instance, of: $0.id)
            }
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

    /// The same, unless the home has that app's container on record in another place. Then it is an id for this instance alone.
    package func ownApp(named: String?, on device: Device) throws -> KeyOwner {
        let isMarkedInstance = try Marker(in: root).map { Self.isInstance($0.app, of: named) } == true
        let app = try app(named: isMarkedInstance ? nil : named)
        let installation = try device.withHome(.shared) { try Installation(of: app, root: root, in: $0) }
        guard try Marker(in: root) == nil, try installation.isRecordedElsewhere else { return app }
        let place = try SHA256.hash((Host.resolve(root.path) ?? root.path).bytes)
        return try KeyOwner("\(app.name)@\(place.prefix(4).hex)")
    }

    /// The app whose container a directory in this one is, unless that is this one's app. A copy of it is its own data.
    func otherApp(in entry: Entry) throws -> String? {
        guard entry.status.kind == .directory, !entry.isMountPoint,
            let inner = try? Marker(in: entry.directory.openDirectory(entry.name))
        else { return nil }
        return (try? Marker(in: root))?.app == inner.app ? nil : inner.app
    }

    /// The old trees that conversions of the container have kept beside it.
    func keptTrees(of app: KeyOwner) throws -> [BytePath] {
        guard try DirectoryLabel(on: root) != nil || !root.status.isEncrypted else { return [] }
        return try ignoring(.accessDenied) { try ConversionSite(at: root.path, lender: nil).keptTrees(of: app) } ?? []
    }

    /// The container that this one lies in, if any. A directory above that cannot be examined ends the search.
    func outer() throws -> BytePath? {
        var path = try ignoring(.accessDenied, .link) { try Host.resolve(root.path) }.flatMap { $0 } ?? "/"
        while path.parent != path {
            path = path.parent
            let marker = try ignoring(.accessDenied) { try Host.status(of: path.appending(Marker.name)) } ?? nil
            if marker?.kind == .regular { return path }
        }
        return nil
    }

    /// Data under an unknown key has likely been protected as part of an outer container, if there is one.
    package func blamingOuter(_ error: ScrubJayError) -> ScrubJayError {
        guard error.code == .unknownKey, let outer = try? outer() else { return error }
        return error.followed(
            by: "; \(root.path) lies inside the container \(outer)",
            hint: "revert \(outer) first, and give its policy a rule that keeps this container")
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
    package func forEachFile(
        meter: Meter, keys: KeyProbe? = nil, _ body: (StoredFile) throws -> Void,
        transparent: (BytePath, DirectoryLabel) throws -> Void
    ) throws -> [Problem] {
        if let label = try DirectoryLabel(around: wholeRoot()) {
            try transparent("", label)
            return []
        }
        var failed: [Problem] = []
        var unlisted: [Problem] = []
        try Tree(root: root).walk { entry in
            try meter.advance()
            if entry.name.hasPrefix(ReservedName.attemptPrefix) { return false }
            guard entry.name != Marker.name, !ReservedName.isReserved(entry.name) else {
                return entry.status.kind == .directory
            }
            do {
                try HalfConverted.refuse(entry)
                if let label = try DirectoryLabel(on: entry) {
                    try transparent(entry.path, label)
                } else if entry.status.kind == .regular {
                    try body(StoredFile(entry, keys: keys))
                } else {
                    return true
                }
            } catch let error as ScrubJayError
                where !error.endsInspection
            {
                failed.append(Problem(path: entry.path, error: blamingOuter(error)))
            }
            return false
        } failed: { path, error in
            if path != "lost+found" || error.code != .permission { unlisted.append(Problem(path: path, error: error)) }
        }
        return failed + unlisted
    }

    private static func isInstance(_ id: String, of app: String?) -> Bool { app.map { id.hasPrefix($0 + "@") } == true }

    private func metadataIdentifier() throws -> String? {
        guard let file = try root.openFileIfPresent(Profile.metadataName) else { return nil }
        return try EditableDocument(file: file, name: Profile.metadataName).string(at: "MCMMetadataIdentifier")
    }
}

extension ScrubJayError {
    /// Whether it would meet every file and item alike, and so is no problem of one.
    var endsInspection: Bool { [.cancelled, .wrongPasscode, .wrongDeviceKey].contains(code) }
}
