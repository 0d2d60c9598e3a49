import ScrubJayFiles
import ScrubJayFindings
import ScrubJayFormats
import ScrubJayPolicy
import ScrubJayTrees
import ScrubJayVault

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
        return items[context.container.shown(path)] ?? []
    }
}

/// Answers a command's questions from the disk.
package final class ExaminedFile: ExaminedContent<StoredFile>, FileFacts {
    package let transparency: Transparency
    /// Whether its other form, and any stray sidecar, will have been set aside by the time of its step.
    var standsAlone: Bool = false
    private let examiner: FileExaminer

    init(_ stored: StoredFile, transparency: Transparency, examiner: FileExaminer) {
        self.transparency = transparency
        self.examiner = examiner
        let context = examiner.context
        super.init(stored, keys: context.keys, scratch: stored.entry.directory, meter: context.meter) {
            try context.finder().vantage(of: $0, meter: context.meter)
        }
    }

    package var stored: StoredFile { source }
    package var mayBeOurs: Bool { stored.mayBeOurs }
    var context: PlanningContext { examiner.context }

    package override func sidecars() throws -> [StoredFile] {
        try standsAlone && !stored.straySidecars().isEmpty ? [] : super.sidecars()
    }

    package override func requireRebuildable() throws {
        if let obstacle = try obstacleToCheckpoint() { throw obstacle }
        try super.requireRebuildable()
    }

    override func didSelect(_ entries: [LiftedEntry]) { context.builder.hideNames(repeating: entries) }

    package func isUnderNewKeys() throws -> Bool { try stored.isUnderNewKeys() }

    package func classOfFile() throws -> ProtectionClass? {
        if case .file(let label) = try stored.protection() { label.protection } else { nil }
    }

    package func hasProtectedTwin() throws -> Bool {
        try !standsAlone && ([stored] + sidecars()).contains { try $0.twin() != nil }
    }

    package func obstacleToRenaming() throws -> ScrubJayError? {
        try ([stored] + sidecars()).compactMap { try $0.obstacleToRenaming(nameLimit: examiner.nameLimit) }
            .first { !standsAlone || $0.code != .conflict }
    }

    package func damageToHeader() throws -> ScrubJayError? { try stored.damageToHeader() }
    package func damage() throws -> ScrubJayError? { try stored.damage() }

    package func unknownKeyError() -> ScrubJayError { .unknownKey(fullPath, context.identity?.app.name ?? "the app") }

    /// The size of what the work's copy of it holds, where its own size does not tell.
    func copySize(for work: Work) throws -> Int64? {
        if case .file(let label) = try stored.protection() {
            return work.traits.protection == nil ? label.dataSize : nil
        }
        if case .reencrypt = work { return try sidecars().reduce(size) { $0.addingClamped($1.size) } }
        guard try stored.isDatabase() else { return nil }
        let whole = try sidecars().reduce(size) { $0.addingClamped($1.entry.status.size) }
        guard case .protectDatabase = work else { return whole }
        // If it cannot be rebuilt after all, it is protected as files.
        let rebuilt = try DatabaseRebuilder.protectedSize(databaseFiles(), meter: context.meter)
        return max(rebuilt ?? 0, whole.addingClamped(whole / 4096 + 4096))
    }

    package func obstacleToCheckpoint() throws -> ScrubJayError? {
        if !standsAlone, let stray = try stored.straySidecars().first {
            return .straySidecar(stray.entry.fullPath, of: fullPath)
        }
        // Another name of the database would show the commits too.
        guard stored.entry.status.links > 1, try !sidecars().isEmpty else { return nil }
        return ScrubJayError(
            .hardLink, "\(fullPath) has sidecars and another hard link",
            hint: "open and close it once with its app, under this name")
    }

    package func obstacleToConverting() throws -> String? {
        if try stored.namedLikeSidecars().count > sidecars().count {
            return "another file has the name of one of its sidecars"
        }
        return try obstacleToRebuilding()
            ?? (databaseFiles().hasTrailingData() ? "it has data after its last page" : nil)
    }

    package func entries(_ selection: EntrySelection) throws -> Entries {
        let (entries, rest) = try selected(selection)
        let present = entries.map(\.keyPath)
        let document = try document()
        let finder = try context.finder()
        return try naming(fullPath) {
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

    package func value(at keyPath: String) throws -> [UInt8]? { try document().entry(at: keyPath)?.value }

    package func namesDatabaseFile() throws -> Bool { try SecretKind.namesDatabaseFile(document().bytes) }

    package func wasLifted(_ keyPath: String?) throws -> Bool {
        let items = try examiner.items(of: path)
        return keyPath.map { items.contains(Array($0.utf8)) } ?? !items.isEmpty
    }
}

extension Node {
    fileprivate func keys() -> [[UInt8]] { children.flatMap { [$0.key] + $0.keys() } }
}
