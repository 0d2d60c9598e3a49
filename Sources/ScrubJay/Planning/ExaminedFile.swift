import ScrubJayFormats

/// What the questions about all of a container's files have in common.
final class FileExaminer {
    let context: PlanningContext
    let nameLimit: Int
    private var cachedItems: [BytePath: Set<[UInt8]>]?

    init(_ context: PlanningContext) throws {
        self.context = context
        nameLimit = try context.container.root.file.space().nameLimit
    }

    /// The key paths of a file that the keychain has items for, with those above them. The items are listed once.
    func items(of path: BytePath) throws -> Set<[UInt8]> {
        let items =
            try cachedItems
            ?? (context.identity?.keychain.sortedEntries().items ?? []).reduce(into: [:]) { items, item in
                guard item.id.service != nil else { return }
                items[BytePath(bytes: item.id.name), default: []].formUnion(
                    item.id.account.withEnclosingKeyPaths.map { Array($0.utf8) })
            }
        cachedItems = items
        return items[path] ?? []
    }
}

/// Answers a command's questions from the disk.
final class ExaminedFile: FileFacts {
    let stored: StoredFile
    let transparency: Transparency
    /// Whether its other form, and any stray sidecar, will have been set aside by the time of its step.
    var standsAlone: Bool = false
    private let examiner: FileExaminer
    private var cachedSidecars: [StoredFile]?
    /// The one that its rule has named.
    private var dialect: Dialect?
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
        let sidecars = try cachedSidecars ?? (standsAlone && !stored.straySidecars().isEmpty ? [] : stored.sidecars())
        cachedSidecars = sidecars
        return sidecars
    }

    var mayBeOurs: Bool { stored.mayBeOurs }

    func form() throws -> StoredForm { try stored.form() }

    func isUnderNewKeys() throws -> Bool { try stored.isUnderNewKeys() }

    func classOfFile() throws -> ProtectionClass? {
        if case .file(let label) = try stored.protection() { label.protection } else { nil }
    }

    func hasProtectedTwin() throws -> Bool {
        try !standsAlone && ([stored] + sidecars()).contains { try $0.twin() != nil }
    }

    func obstacleToRenaming() throws -> ScrubJayError? {
        try ([stored] + sidecars()).compactMap { try $0.obstacleToRenaming(nameLimit: examiner.nameLimit) }
            .first { !standsAlone || $0.code != .conflict }
    }

    func damageToHeader() throws -> ScrubJayError? { try stored.damageToHeader() }
    func damage() throws -> ScrubJayError? { try stored.damage() }

    func unknownKeyError() -> ScrubJayError { .unknownKey(fullPath, context.identity?.app.name ?? "the app") }

    func mayHoldDeletedRows() throws -> Bool { try !sidecars().isEmpty || SQLiteFile.holdsDeletedData(stored.file()) }

    func isRedacted(by sql: [String]) throws -> Bool {
        guard try sidecars().isEmpty else { return false }
        var key: DatabaseKey?
        if case .database(let salt) = try stored.protection() {
            key = try context.keys.attempt { try $0.databaseKey(salt, path: fullPath) }
            guard key != nil else { return false }
        }
        do {
            return try DatabaseRebuilder.isRedacted(
                DatabaseFiles(main: stored.file(), key: key), statements: sql, scratch: stored.entry.directory,
                meter: context.meter)
        } catch let error as ScrubJayError where error.code != .cancelled {
            // The step meets the same error, and reports it.
            return false
        }
    }

    /// The size of what the work's copy of it holds, where its own size does not tell.
    func copySize(for work: Work) throws -> Int64? {
        if case .file(let label) = try stored.protection() {
            return work.traits.protection == nil ? label.dataSize : nil
        }
        guard try stored.isDatabase() else { return nil }
        let whole = try sidecars().reduce(size) { $0.addingClamped($1.entry.status.size) }
        guard case .protectDatabase = work else { return whole }
        // If it cannot be rebuilt after all, it is protected as files.
        let rebuilt = try DatabaseRebuilder.protectedSize(databaseFiles(), meter: context.meter)
        return max(rebuilt ?? 0, whole.addingClamped(whole / 4096 + 4096))
    }

    func obstacleToCheckpoint() throws -> ScrubJayError? {
        if !standsAlone, let stray = try stored.straySidecars().first {
            return .straySidecar(stray.entry.fullPath, of: fullPath)
        }
        // Another name of the database would show the commits too.
        guard stored.entry.status.links > 1, try !sidecars().isEmpty else { return nil }
        return ScrubJayError(
            .hardLink, "\(fullPath) has sidecars and another hard link",
            hint: "open and close it once with its app, under this name")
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

    func entries(named keyPaths: [String]?, in dialect: Dialect?) throws -> Entries {
        self.dialect = dialect
        let (document, finder) = try (document(), context.finder())
        return try naming(fullPath) {
            let wanted = try keyPaths.map(document.removable) ?? finder.secrets(in: document, meter: context.meter)
            let entries = try wanted.compactMap(document.entry)
            let present = entries.map(\.keyPath)
            context.builder.hideNames(repeating: entries)
            try document.requireUnambiguous(present)
            // An edit that would fail is known before any change.
            let rest = try document.removing(present)
            func findings(in bytes: [UInt8], named name: BytePath) throws -> [Finding] {
                try finder.examine(.memory(bytes), path: path, fullPath: name, limits: .editing, meter: context.meter)
                    .findings
            }
            let left = try findings(in: rest, named: document.name)
            var certain = left.filter { $0.severity == .high }
            // A key is a name, like a file's: the app finds its value by it, and all output hides it.
            if !certain.isEmpty {
                let keys = try EditableDocument(rest, name: document.name, dialect: dialect).document.root?.keys() ?? []
                let inKeys = try findings(in: Array(keys.joined(separator: "\n".utf8)), named: "keys")
                if inKeys.count(where: { $0.severity == .high }) >= certain.count { certain = [] }
            }
            return Entries(
                keyPaths: present, secretsLeft: left.filter(\.mayBeSecret).map(\.location),
                certainlyLeft: certain.map(\.location),
                caveats: document.caveats(ofRemoving: present))
        }
    }

    func value(at keyPath: String) throws -> [UInt8]? { try document().entry(at: keyPath)?.value }

    func namesDatabaseFile() throws -> Bool { try SecretKind.namesDatabaseFile(document().bytes) }

    func wasLifted(_ keyPath: String?) throws -> Bool {
        let items = try examiner.items(of: path)
        return keyPath.map { items.contains(Array($0.utf8)) } ?? !items.isEmpty
    }

    func hasFindings(_ state: FileState) throws -> Bool {
        // An archive is not wiped for the sake of one member.
        try findings(state).contains { $0.severity >= context.options.threshold && !$0.isInArchive }
    }

    func role() throws -> FileRole { try FileRole(of: fullPath) { try stored.entry.directory.status(of: $0) != nil } }

    func masking(after earlier: Work) throws -> (work: Work, leavesFindings: Bool)? {
        guard let handoff = context.handoff else { return nil }
        let (form, meter) = try (form(), context.meter)
        var (sql, keyPaths): ([String], [String]) = ([], [])
        if case .rebuild(let statements, nil) = earlier {
            sql = statements
        } else if case .redact(let keys, _, _) = earlier {
            keyPaths = keys
        } else if earlier != .nothing {
            return nil
        }
        if form == .plainDatabase, try RuleActions.obstacleToRebuilding(self) == nil {
            let masks = try handoff.statements(
                masking: databaseFiles().committedBytes(), path: path, fullPath: fullPath, meter: meter)
            return masks.isEmpty ? nil : (.rebuild(sql: sql + masks, protection: nil), false)
        }
        guard form == .plain else { return nil }
        let rest: ByteSource = try keyPaths.isEmpty ? ByteSource(stored.file()) : .memory(document().removing(keyPaths))
        guard
            let masked = try naming(
                fullPath, { try handoff.masked(rest, path: path, fullPath: fullPath, meter: meter) })
        else { return nil }
        let left =
            try context.options.wipesFindings
            ? handoff.findings(in: masked, path: path, fullPath: fullPath, meter: meter) : []
        return (.mask(keys: keyPaths, dialect), left.contains { !$0.isInArchive })
    }

    private func findings(_ state: FileState) throws -> [Finding] {
        let finder = try context.finder()
        func scan(_ source: ByteSource) throws -> [Finding] {
            try finder.examine(source, path: path, fullPath: fullPath, meter: context.meter).findings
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

    func document() throws -> EditableDocument {
        let document = try cachedDocument ?? readDocument()
        cachedDocument = document
        return document
    }

    private func readDocument() throws -> EditableDocument {
        guard case .protectedFile(_, isOurs: true) = try form() else {
            return try EditableDocument(file: stored.file(), name: path, dialect: dialect)
        }
        let document = try context.keys.attempt {
            try EditableDocument(protected: stored.file(), keys: $0, name: path, dialect: dialect)
        }
        guard let document else {
            throw ScrubJayError(.locked, "\(fullPath) cannot be edited while it is locked", remedy: .unlock)
        }
        return document
    }
}

extension Node {
    fileprivate func keys() -> [[UInt8]] { children.flatMap { [$0.key] + $0.keys() } }
}
