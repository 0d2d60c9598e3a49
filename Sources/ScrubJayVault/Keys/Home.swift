import ScrubJayFiles
import ScrubJayWipe

/// Whose keys and items: an app's own, or those of a shared group.
package struct KeyOwner: Hashable, Sendable, CustomStringConvertible {
    package let name: String
    package let isGroup: Bool

    package init(_ name: String, isGroup: Bool = false) throws {
        let allowed = name.allSatisfy { $0.isASCII && ($0.isLetter || $0.isNumber || "._-@+".contains($0)) }
        guard allowed, (1...200).contains(name.utf8.count), name.first != "." else {
            throw ScrubJayError(
                .usage, "'\(name.printable)' is not a valid \(isGroup ? "group name" : "app id")",
                hint: "use letters, digits, dots, dashes and underscores, such as com.acme.notes")
        }
        self.name = name
        self.isGroup = isGroup
    }

    static func all(apps: [String], groups: [String]) throws -> [KeyOwner] {
        try apps.map { try KeyOwner($0) } + groups.map { try KeyOwner($0, isGroup: true) }
    }

    static func folder(isGroup: Bool) -> BytePath { isGroup ? "groups" : "apps" }

    /// Its directory in the home, which also names it in stored formats.
    package var description: String { "\(Self.folder(isGroup: isGroup))/\(name)" }
}

/// The home directory, for as long as its lock is held. Readers share the lock; a writer has it alone.
package struct Home {
    package static let recordName: BytePath = "device"
    /// The file in an app's folder that says which container is the app's.
    package static let installName: BytePath = "install"
    /// The one that holds its remembered policy.
    package static let policyName: BytePath = "policy"
    package static let rootsName: BytePath = "roots"
    package static let deviceKeyName: BytePath = "device.key"
    /// Its successor, while a rotation replaces it.
    static let nextDeviceKeyName: BytePath = "device-next.key"

    package let directory: Directory

    /// The lock is not re-entrant: `body` must not take it again.
    static func locked<Value>(_ directory: Directory, _ kind: File.LockKind, _ body: (Home) throws -> Value) throws
        -> Value
    {
        let holder = try directory.reopened()
        _ = try holder.file.lock(kind, wait: true)
        return try withExtendedLifetime(holder) { try body(Home(directory: directory)) }
    }

    /// Whether a directory is a home, by the first line of its device record.
    package static func isHome(_ directory: Directory) throws -> Bool {
        guard try directory.status(of: recordName)?.kind == .regular else { return false }
        return try isRecord(recordName) { try directory.openFile(recordName).read(count: $0, at: 0) }
    }

    /// Whether a file of this name makes its directory a home. `start` gives so many of its first bytes.
    package static func isRecord(_ name: BytePath, start: (Int) throws -> [UInt8]) rethrows -> Bool {
        let opening = Record.Kind.device.opening
        return try name == recordName && start(opening.count) == opening
    }

    package func folder(of owner: KeyOwner) throws -> Directory? {
        try ignoring(.noSuchEntry) { try Tree(root: directory).directory(at: owner.description.bytePath) }
    }

    package func read(_ kind: Record.Kind, name: BytePath, of owner: KeyOwner) throws -> Record? {
        try folder(of: owner).flatMap { try Record(kind, name: name, in: $0) }
    }

    package func write(_ record: Record, name: BytePath, of owner: KeyOwner, predecessor: Directory.Predecessor) throws
    {
        try preparedFolder(of: owner).store(record.serialized(), as: name, predecessor: predecessor)
    }

    /// Makes the owner's folder exist, durably and without leftovers. A run that was killed may have put a key
    /// there whose name has not reached the device yet.
    @discardableResult
    package func preparedFolder(of owner: KeyOwner) throws -> Directory {
        let parent = try directory.ensureDirectory(KeyOwner.folder(isGroup: owner.isGroup))
        let folder = try parent.ensureDirectory(owner.name.bytePath)
        for level in [folder, parent, directory] { try level.sync() }
        for level in [folder, directory] { try level.wipeLeftovers() }
        return folder
    }

    @discardableResult
    package func wipeKey(named name: BytePath, of owner: KeyOwner) throws -> Assurance {
        try preparedFolder(of: owner).wipeIfPresent(name)
    }

    package func hasLeftovers(of owner: KeyOwner) throws -> Bool {
        try !directory.leftovers().isEmpty || folder(of: owner)?.leftovers().isEmpty == false
    }

    package func owners() throws -> [KeyOwner] {
        try [false, true].flatMap { isGroup in
            let names: [BytePath]? = try ignoring(.noSuchEntry) {
                try directory.openDirectory(KeyOwner.folder(isGroup: isGroup)).names()
            }
            // A name that no owner can have is somebody's stray file.
            return (names ?? []).compactMap { try? KeyOwner($0.description, isGroup: isGroup) }
        }
    }
}

extension Directory {
    /// Returns what an overwrite in that place reaches.
    @discardableResult
    func wipeIfPresent(_ name: BytePath) throws -> Assurance {
        let wiped = try status(of: name).flatMap { _ in
            try Replacer.perform { $0.sources = [try Claim(name, in: self)] }
        }
        return try wiped ?? VolumeAssurances().assurance(in: self)
    }
}
