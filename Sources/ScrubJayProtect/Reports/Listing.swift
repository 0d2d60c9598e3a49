import ScrubJayFiles
import ScrubJayFindings
import ScrubJayPolicy
import ScrubJayTrees
import ScrubJayVault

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
    }

    /// In the order of their names.
    public internal(set) var files: [Item] = []
    /// The transparent directories. The files in them are not listed.
    public internal(set) var directories: [TransparentDirectory] = []
    /// What could not be examined.
    public internal(set) var problems: [Problem] = []

    /// Lists a directory.
    ///
    /// ```swift
    /// let exposed = try Listing(of: "data").files.filter { $0.protection == nil }
    /// ```
    ///
    /// - Throws: `usage` if there is no such directory. What cannot be examined inside it is among the ``problems``.
    public init(of directory: some PathConvertible) throws {
        try HalfConverted.refuse(around: directory.bytePath)
        try ImageVolume(at: directory.bytePath)?.mount()
        if let own = try TransparentDirectory.at(directory.bytePath) {
            directories = [own]
            return
        }
        var found: [Item] = []
        var transparent: [TransparentDirectory] = []
        let container = try Container(root: directory.bytePath, policy: Policy())
        problems = try container.forEachFile(meter: Meter()) { file in
            var path = file.entry.path
            var protection: ProtectionClass? = nil
            if let (label, name) = try file.protectedFile() {
                path = path.parent.appending(name)
                protection = label.protection
            }
            if case .database(let salt) = try file.protection() { protection = salt.protection }
            // The sidecars of a protected database are encrypted with it.
            if case .database = try file.mainFile()?.protection() { return }
            found.append(
                Item(
                    path: path, protection: protection, isDatabase: try file.isDatabase(), bytes: file.entry.status.size
                ))
        } transparent: { path, label in
            transparent.append(try label.describe(path, on: container.root.file))
        }
        files = found
        directories = transparent
    }
}
