import ScrubJayFormats

/// The files of a container and how each is protected. Listing needs no key.
public struct Listing: Sendable {
    /// One regular file.
    public struct Item: Sendable {
        /// Relative to the container; for a protected file, without its suffix.
        public let path: BytePath
        /// Nil if scrubjay does not protect it.
        public let protection: ProtectionClass?
        /// Whether it is a SQLite database, plain or protected.
        public let isDatabase: Bool
        /// Its size on disk.
        public let bytes: Int64

        package var json: JSONValue {
            path.json.merging(
                .members([
                    "class": protection?.rawValue ?? "unprotected", "kind": isDatabase ? "database" : "file",
                    "bytes": bytes,
                ]))
        }
    }

    /// In the order of their names.
    public internal(set) var files: [Item] = []
    /// What could not be examined.
    public internal(set) var problems: [Problem] = []

    /// Lists a directory.
    public init(of directory: some PathConvertible) throws {
        var found: [Item] = []
        problems = try Container(root: directory.bytePath, policy: Policy()).forEachFile(meter: Meter()) { file in
            var (path, protection): (BytePath, ProtectionClass?) = (file.entry.path, nil)
            if let (label, name) = try file.protectedFile() {
                (path, protection) = (path.parent.appending(name), label.protection)
            }
            if case .database(let salt) = try file.protection() { protection = salt.protection }
            // The sidecars of a protected database are encrypted with it.
            if case .database = try file.main()?.protection() { return }
            found.append(
                Item(
                    path: path, protection: protection, isDatabase: try file.isDatabase(), bytes: file.entry.status.size
                ))
        }
        files = found
    }
}

extension Container {
    /// Visits each regular file but our own marker and leftovers, and collects the failures.
    func forEachFile(meter: Meter, _ body: (Candidate) throws -> Void) throws -> [Problem] {
        var (failed, unlisted): ([Problem], [Problem]) = ([], [])
        try Tree(root: root).walk { entry in
            try meter.advance()
            guard entry.status.kind == .regular else { return true }
            guard entry.name != Marker.name, !ReservedName.isReserved(entry.name) else { return false }
            do {
                try body(Candidate(entry))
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
}

extension ScrubJayError {
    /// Whether it would meet every file and item alike, and so is no problem of one.
    var endsInspection: Bool { [.cancelled, .wrongPasscode, .wrongDeviceKey].contains(code) }
}
