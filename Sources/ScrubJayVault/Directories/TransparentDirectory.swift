import ScrubJayFiles

/// A directory that the kernel encrypts under an app's key, so that any program can use it while it is open.
public struct TransparentDirectory: Sendable {
    /// Whether programs can use it. Raw values are stable, and later releases may add states.
    public struct State: RawRepresentable, Hashable, Sendable {
        /// The state as it appears in JSON.
        public let rawValue: String

        /// Makes the state with this name.
        public init(rawValue: String) { self.rawValue = rawValue }

        /// The kernel has its key. Whoever has permission reads plaintext.
        public static let open: State = State(rawValue: "open")
        /// Nothing in it can be read, and its entries show under other names.
        public static let closed: State = State(rawValue: "closed")
        /// It was closed while files were in use. Those can be read until they are let go and it is closed again.
        public static let closing: State = State(rawValue: "closing")
        /// A conversion is running, or was interrupted.
        public static let converting: State = State(rawValue: "converting")
        /// The home has a record of it, but nothing encrypted is to be seen at its path.
        public static let missing: State = State(rawValue: "missing")
    }

    /// The id of the app whose key it is under.
    public let app: String
    /// In a listing or a report, relative to the container, which is itself `.`. Otherwise it is absolute.
    public package(set) var path: BytePath
    /// When it can be opened.
    public let protection: ProtectionClass
    /// Whether it is open.
    public internal(set) var state: State
    /// The processes that use it, each as its id and name, as far as this user can see them. Only a status fills it in.
    public
        package(set) var users: [String] = []
    /// For a directory on a volume of its own. Only a status fills it in.
    package var volume: (isMounted: Bool, usage: ImageVolume.Usage?)?
}

/// The attribute at the top of a transparent directory, which names app and class for those who have no key.
package struct DirectoryLabel: Hashable, Sendable {
    package static let attributeName: BytePath = "user.scrubjay"

    package let app: KeyOwner
    package let protection: ProtectionClass
    package let key: KernelKey

    package init(app: KeyOwner, protection: ProtectionClass, key: KernelKey) {
        self.app = app
        self.protection = protection
        self.key = key
    }

    /// Nil unless the directory has a label, and is encrypted under the key that this names. A copy keeps only the label.
    package init?(on directory: Directory) throws {
        guard directory.status.isEncrypted, let key = try directory.file.encryptionKey(),
            try directory.file.attributeNames().contains(Self.attributeName)
        else { return nil }
        let words = String(decoding: try directory.file.attribute(Self.attributeName), as: UTF8.self).split(
            separator: " ")
        if let version = words.first.flatMap({ Int($0) }), version > 1 {
            throw ScrubJayError.tooNew(version).about(directory.path)
        }
        guard words.count == 4, words[3] == key.id.hex, let app = try? KeyOwner(String(words[1])) else { return nil }
        self.init(app: app, protection: String(words[2]), key: String(words[3]))
    }

    init?(app: KeyOwner, protection name: String, key id: String) {
        guard let protection = ProtectionClass(rawValue: name), let key = [UInt8](hex: id).flatMap(KernelKey.init)
        else { return nil }
        self.init(app: app, protection: protection, key: key)
    }

    /// For an entry of a walk. It needs no key.
    package init?(on entry: Entry) throws {
        guard entry.status.kind == .directory, entry.status.isEncrypted, !entry.directory.status.isEncrypted else {
            return nil
        }
        try self.init(on: entry.directory.openShell(entry.name))
    }

    /// The label of the transparent directory that `directory` is, or lies in.
    package init?(around directory: Directory) throws {
        guard directory.status.isEncrypted else { return nil }
        try self.init(on: Self.climb(from: directory).top)
    }

    /// The outermost encrypted directory, and the plain one above it if the user may open that.
    static func climb(from directory: Directory) throws -> (top: Directory, outside: Directory?) {
        var top = directory
        while let parent = try ignoring(.accessDenied, in: { try top.openShell("..") }),
            parent.status.identity != top.status.identity, parent.status.identity.device == top.status.identity.device
        {
            guard parent.status.isEncrypted else { return (top, parent) }
            top = parent
        }
        return (top, nil)
    }

    package var text: [UInt8] { Array("1 \(app.name) \(protection.rawValue) \(key.id.hex)".utf8) }

    /// `volume` is any file on its file system.
    package func describe(_ path: BytePath, on volume: File) throws -> TransparentDirectory {
        let state: TransparentDirectory.State =
            switch try key.state(on: volume) {
            case .present: .open
            case .absent: .closed
            case .stillInUse: .closing
            }
        return TransparentDirectory(
            app: app.name, path: path.isEmpty ? "." : path, protection: protection, state: state)
    }
}

extension TransparentDirectory {
    /// Nil unless the path, as the user named it, is the top of one. It needs no key.
    package static func at(_ path: BytePath) throws -> TransparentDirectory? {
        // Whoever goes on to open it reports the cause.
        guard !path.isEmpty,
            let top = try ignoring(
                .noSuchEntry, .notADirectory, .accessDenied, .link, in: { try Directory(shellOf: path) })
        else { return nil }
        return try DirectoryLabel(on: top)?.describe("", on: top.file)
    }
}
