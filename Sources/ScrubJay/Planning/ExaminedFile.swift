import ScrubJayFormats

/// What the questions about all of a container's files have in common.
final class FileExaminer {
    let context: PlanningContext
    /// The id of the app's file keys, if it has any.
    let keyID: String?
    let nameLimit: Int
    private var cachedItems: Set<Keychain.ItemID>?

    init(_ context: PlanningContext) throws {
        self.context = context
        nameLimit = try context.container.root.file.space().nameLimit
        keyID = try context.identity.flatMap { identity in
            try identity.device.withHome(.shared) { try KeySet.id(.files, of: identity.app, in: $0) }
        }
    }

    /// The app's keychain items, listed once.
    func items() throws -> Set<Keychain.ItemID> {
        let items = try cachedItems ?? Set(context.identity?.keychain.sortedEntries().items.map(\.id) ?? [])
        cachedItems = items
        return items
    }
}

/// Answers a command's questions from the disk.
final class ExaminedFile: FileFacts {
    let stored: StoredFile
    let transparency: Transparency
    private let examiner: FileExaminer
    private var cachedSidecars: [StoredFile]?
    private var cachedDocument: EditableDocument?
    private var cachedObstacle: String??

    init(_ stored: StoredFile, transparency: Transparency, examiner: FileExaminer) {
        self.stored = stored
        self.transparency = transparency
        self.examiner = examiner
    }

    var path: BytePath { stored.entry.path }
    var fullPath: BytePath { stored.entry.fullPath }
    var size: Int64 { stored.entry.status.size }
    private var context: PlanningContext { examiner.context }

    func sidecars() throws -> [StoredFile] {
        let sidecars = try cachedSidecars ?? stored.sidecars()
        cachedSidecars = sidecars
        return sidecars
    }

    func form() throws -> StoredForm { try stored.form(appKeyID: examiner.keyID) }
    func hasProtectedTwin() throws -> Bool { try ([stored] + sidecars()).contains { try $0.twin() != nil } }

    func obstacleToRenaming() throws -> ScrubJayError? {
        try ([stored] + sidecars()).compactMap {
            try $0.obstacleToRenaming(nameLimit: examiner.nameLimit, appKeyID: examiner.keyID)
        }.first
    }

    func unknownKeyError() -> ScrubJayError { .unknownKey(fullPath, context.identity?.app.name ?? "the app") }

    func mayHoldDeletedRows() throws -> Bool { try !sidecars().isEmpty || SQLiteFile.holdsDeletedData(stored.file()) }

    /// Another name of the database would show the commits too.
    func obstacleToCheckpoint() throws -> ScrubJayError? {
        guard stored.entry.status.links > 1, try !sidecars().isEmpty else { return nil }
        return ScrubJayError(
            .hardLink, "\(fullPath) has sidecars and another hard link", hint: "open it once, or remove the other name")
    }

    func obstacleToRebuilding() throws -> String? {
        let obstacle = try cachedObstacle ?? DatabaseRebuilder.obstacle(databaseFiles())
        cachedObstacle = .some(obstacle)
        return obstacle
    }

    func obstacleToConverting() throws -> String? {
        if try stored.namedLikeSidecars().count > sidecars().count {
            return "another file has the name of one of its sidecars"
        }
        return try obstacleToRebuilding()
            ?? (databaseFiles().hasTrailingData() ? "it has data after its last page" : nil)
    }

    func entries(named keyPaths: [String]?) throws -> Entries {
        let document = try document()
        return try naming(fullPath) {
            var entries =
                try keyPaths.map { Entries(keyPaths: $0) }
                ?? context.finder().secrets(in: document, meter: context.meter)
            entries.keyPaths = try entries.keyPaths.filter { try document.entry(at: $0) != nil }
            // An edit that would fail is known before any change.
            _ = try document.removing(entries.keyPaths)
            return entries
        }
    }

    func wasLifted(_ keyPath: String) throws -> Bool {
        try examiner.items().contains(LiftedSecrets.id(of: keyPath, in: path))
    }

    func hasFindings(_ state: FileState) throws -> Bool {
        try findings(state).contains { $0.severity >= context.options.threshold }
    }

    private func findings(_ state: FileState) throws -> [Finding] {
        let finder = try context.finder()
        func scan(_ source: ByteSource) throws -> [Finding] {
            try finder.findings(in: source, path: path, fullPath: fullPath, meter: context.meter).findings
        }
        return switch state {
        case .asItIs: try finder.findings(in: stored, meter: context.meter).findings
        case .withSidecars:
            try ([stored] + sidecars()).flatMap { try finder.findings(in: $0, meter: context.meter).findings }
        case .rebuilt: try scan(databaseFiles().committedBytes()).filter { !$0.isRemnant }
        case .without(let keyPaths): try scan(.memory(naming(fullPath) { try document().removing(keyPaths) }))
        }
    }

    private func databaseFiles() throws -> DatabaseFiles { try stored.databaseFiles(with: sidecars()) }

    private func document() throws -> EditableDocument {
        let document = try cachedDocument ?? EditableDocument(file: stored.file(), name: path)
        cachedDocument = document
        return document
    }
}
