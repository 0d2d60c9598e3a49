import ScrubJayFormats

/// How a file's data lies on disk. `isOurs` tells whether it is under the app's present keys.
enum StoredForm: Equatable {
    case plain
    case plainDatabase
    case protectedFile(ProtectionClass, isOurs: Bool)
    /// A protected file that has lost its suffix.
    case misnamedProtectedFile(isOurs: Bool)
    case protectedDatabase(ProtectionClass, isOurs: Bool)
    /// An age file that scrubjay did not write.
    case foreignAge

    var isOurs: Bool {
        switch self {
        case .protectedFile(_, let isOurs), .misnamedProtectedFile(let isOurs), .protectedDatabase(_, let isOurs):
            isOurs
        case .plain, .plainDatabase, .foreignAge: false
        }
    }

    var isUnderUnknownKey: Bool { !isOurs && ![.plain, .plainDatabase, .foreignAge].contains(self) }
}

/// A regular file that a walk has met. It is opened only when something must be known of its content.
final class StoredFile {
    let entry: Entry
    /// Whether it is an age file without a label, of which only a locked key could tell whose it is.
    private(set) var mayBeOurs: Bool = false
    private let keys: KeyProbe?
    private var opened: (file: File, protection: Protection)?

    /// Without `keys`, nothing counts as the app's.
    init(_ entry: Entry, keys: KeyProbe? = nil) {
        self.entry = entry
        self.keys = keys
    }

    /// The open file, if it has been opened.
    var openFile: File? { opened?.file }

    func file() throws -> File { try open().file }
    func protection() throws -> Protection { try open().protection }

    func form() throws -> StoredForm {
        switch try protection() {
        case .plain: .plain
        case .plainDatabase: .plainDatabase
        case .file(let label):
            entry.name.plainName == nil
                ? .misnamedProtectedFile(isOurs: isOurs(label))
                : .protectedFile(label.protection, isOurs: isOurs(label))
        case .database(let salt):
            .protectedDatabase(salt.protection, isOurs: keys?.ids.contains(where: salt.isUnder) == true)
        case .foreignAge: .foreignAge
        }
    }

    /// For a protected file, its label and the name that it has without the suffix.
    func protectedFile() throws -> (label: FileLabel, name: BytePath)? {
        guard let name = entry.name.plainName, case .file(let label) = try protection() else { return nil }
        return (label, name)
    }

    func isDatabase() throws -> Bool {
        switch try protection() {
        case .plainDatabase, .database: true
        case .plain, .file, .foreignAge: false
        }
    }

    /// The error for a plain file that has a protected one's name, or a protected database's key id.
    func lossOfMagic(keyIDs: [String]) throws -> ScrubJayError? {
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
    func isUnderNewKeys() throws -> Bool {
        guard let id = try keys?.newID() else { return false }
        return switch try protection() {
        case .file(let label): label.keyID == id
        case .database(let salt): salt.isUnder(keyID: id)
        case .plain, .plainDatabase, .foreignAge: false
        }
    }

    /// The error for a protected file that is too damaged to be known for one.
    func damageToHeader() throws -> ScrubJayError? {
        guard entry.name.plainName != nil else { return nil }
        do {
            _ = try keys?.attempt { try $0.requireForeign(file()) }
            return nil
        } catch let error as ScrubJayError where error.code == .damaged {
            return error
        }
    }

    /// The same, also for one that only its name or key id shows to have been protected.
    func damage() throws -> ScrubJayError? { try lossOfMagic(keyIDs: keys?.ids ?? []) ?? damageToHeader() }

    /// Whatever has the name that this file would get if it were protected.
    func twin() throws -> Entry? { try sibling(entry.name.protectedName) }

    /// In seconds since 1970. A database may change in its sidecars alone, so they all count as one.
    func lastChange() throws -> Int {
        let plain = entry.name.plainName ?? entry.name
        let main = Sidecar.mainName(of: plain) ?? plain
        let family = try regularSiblings(([main] + Sidecar.names(of: main)).flatMap { [$0, $0.protectedName] })
        return family.reduce(entry.status.modified.tv_sec) { max($0, $1.entry.status.modified.tv_sec) }
    }

    /// Why the file cannot be given its protected name.
    func obstacleToRenaming(nameLimit: Int) throws -> ScrubJayError? {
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

    /// A database's sidecars. A file that only has the name of one is not among them.
    func sidecars() throws -> [StoredFile] {
        guard try isDatabase() || isOpaqueDatabase() else { return [] }
        return try namedLikeSidecars().filter { try $0.looksLikeSidecar() }
    }

    /// Whether only its log or journal shows it to be a database, as with one that another program has encrypted.
    func isOpaqueDatabase() throws -> Bool {
        guard entry.status.size >= 512, entry.status.size % 512 == 0, case .plain = try protection() else {
            return false
        }
        return try namedLikeSidecars().contains { try $0.looksLikeSidecar() && $0.holdsPages() }
    }

    func looksLikeSidecar() throws -> Bool {
        try entry.status.kind == .regular && Sidecar.startsLikeOne(file(), named: entry.name)
    }

    /// For a sidecar, whether it has anything that SQLite would write into a database.
    func holdsPages() throws -> Bool { try Sidecar.pages(in: file(), named: entry.name) != nil }

    /// For a protected database, the sidecars that were written for another one.
    func straySidecars() throws -> [StoredFile] {
        guard entry.status.kind == .regular, case .database(let salt) = try protection() else { return [] }
        return try sidecars().filter {
            try Sidecar.pages(in: $0.file(), named: $0.entry.name)?.areForeign(to: salt) == true
        }
    }

    func namedLikeSidecars() throws -> [StoredFile] { try regularSiblings(Sidecar.names(of: entry.name)) }

    /// For a database that is protected as files, its sidecars, as far as their names tell.
    func protectedSidecars() throws -> [StoredFile] {
        guard let name = try protectedFile()?.name else { return [] }
        // A diary is as likely as a database to be called "-journal".
        let kinds = Sidecar.allCases.filter { $0 != .journal || name.bytes.contains(UInt8(ascii: ".")) }
        return try regularSiblings(kinds.map { $0.name(of: name).protectedName }).filter {
            try $0.protectedFile() != nil
        }
    }

    /// The file whose sidecar this is, if any.
    func mainFile() throws -> StoredFile? {
        let name = entry.name
        let mainNames = [Sidecar.mainName(of: name), name.plainName.flatMap(Sidecar.mainName)?.protectedName]
        return try regularSiblings(mainNames.compactMap { $0 }).first { main in
            try (main.sidecars() + main.protectedSidecars()).contains { $0.entry.name == name }
        }
    }

    func databaseFiles(with sidecars: [StoredFile], key: DatabaseKey? = nil) throws -> DatabaseFiles {
        func find(_ kind: Sidecar) throws -> File? {
            try sidecars.first { $0.entry.name == kind.name(of: entry.name) }?.file()
        }
        return try DatabaseFiles(main: file(), wal: find(.wal), journal: find(.journal), key: key)
    }

    private func isOurs(_ label: FileLabel) -> Bool { keys?.ids.contains(label.keyID) == true }

    private func sibling(_ name: BytePath) throws -> Entry? {
        try entry.directory.status(of: name).map {
            Entry(path: entry.path.parent.appending(name), status: $0, directory: entry.directory)
        }
    }

    func regularSiblings(_ names: [BytePath]) throws -> [StoredFile] {
        try names.compactMap(sibling).filter { $0.status.kind == .regular }.map { StoredFile($0, keys: keys) }
    }

    private func open() throws -> (file: File, protection: Protection) {
        if let opened { return opened }
        let file = try entry.directory.openFile(entry.name)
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
    init(file: File, name: BytePath, dialect: Dialect? = nil) throws {
        self = try naming(file.path) {
            try EditableDocument(file.readAll(limit: Self.sizeLimit), name: name, dialect: dialect)
        }
    }

    /// `name` is the one that it has on the disk.
    init(protected file: File, keys: FileKeys, name: BytePath, dialect: Dialect?) throws {
        let reader = try keys.reader(of: file)
        self = try naming(file.path) {
            // One byte more than the limit is refused like any larger document.
            let bytes = try reader.bytes(0..<min(reader.size, Int64(Self.sizeLimit) + 1))
            return try EditableDocument(bytes, name: name.plainName ?? name, dialect: dialect)
        }
    }
}
