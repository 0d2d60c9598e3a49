import ScrubJayFormats

/// A directory, and the policy that governs it.
package struct Container: Sendable {
    package let root: Directory
    var policy: Policy

    package init(root path: BytePath, policy: Policy) throws {
        guard !path.isEmpty else { throw ScrubJayError.emptyArgument }
        do {
            root = try Directory(root: path.withoutTrailingSlashes)
        } catch let error as ScrubJayError where error.code == .missing {
            throw error.recoded(as: .usage)
        }
        self.policy = policy
    }

    /// The app that the policy names.
    package var app: String? { policy.app }

    /// The app id, on which all that give one must agree.
    package func app(named: String?) throws -> KeyOwner {
        var claims: [(source: String, id: String?)] = [("the id given", named), ("the policy", policy.app)]
        var unreadable: ScrubJayError?
        let stored: [(String, () throws -> String?)] = [
            ("the container's marker", { try Marker(in: root)?.app }), ("its metadata", metadataIdentifier),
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
        return holder
    }

    /// Visits each regular file but our own marker and leftovers, and collects the failures.
    func forEachFile(meter: Meter, _ body: (StoredFile) throws -> Void) throws -> [Problem] {
        var failed: [Problem] = []
        var unlisted: [Problem] = []
        try Tree(root: root).walk { entry in
            try meter.advance()
            guard entry.status.kind == .regular else { return true }
            guard entry.name != Marker.name, !ReservedName.isReserved(entry.name) else { return false }
            do {
                try body(StoredFile(entry))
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
