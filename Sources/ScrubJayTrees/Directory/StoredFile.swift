import ScrubJayFiles
import ScrubJayFormats
import ScrubJayVault

/// How a file's data lies on disk. `isOurs` tells whether it is under the app's present keys.
package enum StoredForm: Equatable {
    case plain
    case plainDatabase
    case protectedFile(ProtectionClass, isOurs: Bool)
    /// A protected file that has lost its suffix.
    case misnamedProtectedFile(isOurs: Bool)
    case protectedDatabase(ProtectionClass, isOurs: Bool)
    /// An age file that scrubjay did not write.
    case foreignAge

    package var isOurs: Bool {
        switch self {
        case .protectedFile(_, let isOurs), .misnamedProtectedFile(let isOurs), .protectedDatabase(_, let isOurs):
            isOurs
        case .plain, .plainDatabase, .foreignAge: false
        }
    }

    package var isDatabase: Bool {
        switch self {
        case .plainDatabase, .protectedDatabase: true
        case .plain, .protectedFile, .misnamedProtectedFile, .foreignAge: false
        }
    }

    package var isAgeFileWithLabel: Bool {
        switch self {
        case .protectedFile, .misnamedProtectedFile: true
        case .plain, .plainDatabase, .protectedDatabase, .foreignAge: false
        }
    }

    package var protection: ProtectionClass? {
        switch self {
        case .protectedFile(let protection, _), .protectedDatabase(let protection, _): protection
        case .plain, .plainDatabase, .misnamedProtectedFile, .foreignAge: nil
        }
    }

    package var isUnderUnknownKey: Bool { !isOurs && ![.plain, .plainDatabase, .foreignAge].contains(self) }

    /// `keyIDs` are those of the app's keys.
    package init(_ protection: Protection, name: BytePath, keyIDs: [String]) {
        self =
            switch protection {
            case .plain: .plain
            case .plainDatabase: .plainDatabase
            case .file(let label) where name.plainName == nil:
                .misnamedProtectedFile(isOurs: keyIDs.contains(label.keyID))
            case .file(let label): .protectedFile(label.protection, isOurs: keyIDs.contains(label.keyID))
            case .database(let salt): .protectedDatabase(salt.protection, isOurs: keyIDs.contains(where: salt.isUnder))
            case .foreignAge: .foreignAge
            }
    }
}

/// A regular file that a walk has met. It is opened only when something must be known of its content.
package final class StoredFile: TreeFile {
    package let entry: Entry
    /// Whether it is an age file without a label, of which only a locked key could tell whose it is.
    package private(set) var mayBeOurs: Bool = false
    private let keys: KeyProbe?
    private var opened: (file: File, protection: Protection)?

    /// Without `keys`, nothing counts as the app's.
    package init(_ entry: Entry, keys: KeyProbe? = nil) {
        self.entry = entry
        self.keys = keys
    }

    /// For a file that is not to be opened by its name. What only looks like one of our formats is plain.
    package convenience init(_ entry: Entry, opened file: File) throws {
        self.init(entry)
        let head = try file.read(count: Protection.headSize, at: 0)
        opened = (file, (try? Protection(head: head, size: entry.status.size)) ?? .plain)
    }

    /// The open file, if it has been opened.
    package var openFile: File? { opened?.file }

    package var path: BytePath { entry.path }
    package var fullPath: BytePath { entry.fullPath }
    package var size: Int64 { entry.status.size }
    package var modified: Int { entry.status.modified.tv_sec }
    package var obstacleToEditing: ScrubJayError? { nil }

    package func content() throws -> ByteSource { try ByteSource(file()) }
    package func file() throws -> File { try open().file }
    package func protection() throws -> Protection { try open().protection }

    package func form() throws -> StoredForm { StoredForm(try protection(), name: entry.name, keyIDs: keys?.ids ?? []) }

    package func role() throws -> FileRole { try FileRole(of: fullPath) { try entry.directory.status(of: $0) != nil } }

    /// The error for a plain file that has a protected one's name, or a protected database's key id.
    package func lossOfMagic(keyIDs: [String]) throws -> ScrubJayError? {
        guard case .plain = try protection() else { return nil }
        if entry.name.plainName != nil {
            return ScrubJayError.damaged("it has the name of a protected file, but is not an age file").about(
                entry.fullPath)
        }
        guard entry.status.size >= 4096 else { return nil }
        let id: String = try file().read(count: 4, at: 4).hex
        guard keyIDs.contains(where: { $0.hasPrefix(id) }) else { return nil }
        return ScrubJayError.damaged("it has the key id of a protected database, but not its magic").about(
            entry.fullPath)
    }

    /// Whether it is under the keys that an unfinished rotation has made.
    package func isUnderNewKeys() throws -> Bool {
        guard let id = try keys?.newID() else { return false }
        return switch try protection() {
        case .file(let label): label.keyID == id
        case .database(let salt): salt.isUnder(keyID: id)
        case .plain, .plainDatabase, .foreignAge: false
        }
    }

    /// The error for a protected file that is too damaged to be known for one.
    package func damageToHeader() throws -> ScrubJayError? {
        guard entry.name.plainName != nil else { return nil }
        do {
            _ = try keys?.attempt { try $0.requireForeign(file()) }
            return nil
        } catch let error as ScrubJayError where error.code == .damaged {
            return error
        }
    }

    /// The same, also for one that only its name or key id shows to have been protected.
    package func damage() throws -> ScrubJayError? { try lossOfMagic(keyIDs: keys?.ids ?? []) ?? damageToHeader() }

    /// Whatever has the name that this file would get if it were protected.
    package func twin() throws -> Entry? { try sibling(entry.name.protectedName) }

    /// Why the file cannot be given its protected name.
    package func obstacleToRenaming(nameLimit: Int) throws -> ScrubJayError? {
        let path = entry.fullPath
        guard entry.name.protectedName.bytes.count <= nameLimit else { return .noRoomForSuffix(path) }
        if let twin = try twin(),
            try twin.status.kind != .regular
                || StoredFile(twin, keys: keys).protectedFile().map({ isOurs($0.label) }) != true
        {
            return .clash(path, path.protectedName)
        }
        // Renaming `x.age` would free that name for `x`, and `revert` could not then tell which is which.
        guard let base = entry.name.plainName, try sibling(base)?.status.kind == .regular else { return nil }
        return .clash(path.parent.appending(base), path)
    }

    /// For a protected database, the sidecars that were written for another one.
    package func straySidecars() throws -> [StoredFile] {
        guard entry.status.kind == .regular, case .database(let salt) = try protection() else { return [] }
        return try sidecars().filter {
            try Sidecar.pages(in: $0.content(), named: $0.entry.name)?.areForeign(to: salt) == true
        }
    }

    private func isOurs(_ label: FileLabel) -> Bool { keys?.ids.contains(label.keyID) == true }

    private func sibling(_ name: BytePath) throws -> Entry? {
        try entry.directory.status(of: name).map {
            Entry(path: entry.path.parent.appending(name), status: $0, directory: entry.directory)
        }
    }

    package func regularSiblings(_ names: [BytePath]) throws -> [StoredFile] {
        try names.compactMap(sibling).filter { $0.status.kind == .regular }.map { StoredFile($0, keys: keys) }
    }

    private func open() throws -> (file: File, protection: Protection) {
        if let opened { return opened }
        let file = try entry.directory.openFile(entry.name, known: entry.status)
        var found = (file: file, protection: try Protection(of: file))
        if case .foreignAge = found.protection, let keys, !keys.ids.isEmpty {
            let answer: FileLabel?? = try keys.attempt { try $0.impliedLabel(of: file) }
            mayBeOurs = answer == nil
            if let label = answer ?? nil { found.protection = .file(label) }
        }
        opened = found
        return found
    }
}

extension EditableDocument {
    package init(file: File, name: BytePath, dialect: Dialect? = nil) throws {
        try self.init(ByteSource(file), at: file.path, name: name, dialect: dialect)
    }

    package init(_ content: ByteSource, at fullPath: BytePath, name: BytePath, dialect: Dialect?) throws {
        self = try naming(fullPath) {
            // One byte more than the limit is refused like any larger document.
            try EditableDocument(content.read(Self.sizeLimit + 1, at: 0), name: name, dialect: dialect)
        }
    }

    /// `name` is the one that it has on the disk.
    package init(protected file: File, keys: FileKeys, name: BytePath, dialect: Dialect?) throws {
        let reader = try keys.reader(of: file)
        let content = ByteSource.computed(size: reader.size) { try reader.bytes($1..<$1 + Int64($0)) }
        try self.init(content, at: file.path, name: name.plainName ?? name, dialect: dialect)
    }
}

extension Entry {
    /// Whether it is a scrubjay home. A directory that cannot be opened is reported when it is listed.
    package func isHome() throws -> Bool {
        guard status.kind == .directory, !isMountPoint else { return false }
        return try ignoring(.accessDenied, .noSuchEntry, .notADirectory, .link) {
            // Hardly any has an entry of that name, and so needs to be opened.
            try directory.status(of: name.appending(Home.recordName)) != nil
                && Home.isHome(directory.openDirectory(name))
        } == true
    }
}
