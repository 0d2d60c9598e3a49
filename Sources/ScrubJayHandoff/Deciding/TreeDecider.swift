import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayProtect
import ScrubJayTrees

/// Gives each entry of a tree its fate in a copy. `Sanitizer` decides on a file; this adds what depends on its
/// neighbours: a store goes whole or not at all, and a directory only once it is empty.
final class TreeDecider<Source: TreeFile> {
    private let sanitizer: Sanitizer
    private let rules: TreeRules
    private var stores: FileSetMap = FileSetMap()
    /// By the index of a store.
    private var lastChanges: [Int: Int] = [:]
    private var losses: [Int: FileSetLoss] = [:]
    private var refusedStores: Set<Int> = []
    /// The directories that a rule wipes, and in which something stays.
    private var occupied: Set<BytePath> = []
    /// The rules of the files to which links lead whose own rules edit content.
    private var linkedRulings: [BytePath: Ruling?] = [:]
    /// In an image, the databases whose log lies in another layer.
    var splitDatabases: Set<BytePath> = []

    init<Tree: FileTree>(_ tree: Tree, rules: TreeRules, sanitizer: Sanitizer) throws where Tree.Source == Source {
        self.sanitizer = sanitizer
        self.rules = rules
        if rules.editsContent { try noteLinkedFiles(in: tree) }
        guard rules.mayDestroy || rules.hasAges || sanitizer.wipesFindings else { return }
        stores = try FileSetMap(of: tree)
        if !stores.stores.isEmpty, rules.hasAges { try tree.forEachEntry(noteAge) }
        if !stores.stores.isEmpty { try tree.forEachEntry(noteLoss) }
        if rules.mayDestroy { try tree.forEachEntry(noteOccupant) }
    }

    func ruling(for file: Source) throws -> Ruling? {
        // What cannot be read is matched by its own name. If its rule needs the content, that fails in turn.
        let alias = (try? file.protectedFile())?.name
        let storeTime = stores.index(ofStoreWith: file.path).flatMap { lastChanges[$0] }
        let own = try rules.ruling(for: file.path, alias: alias, modified: storeTime ?? file.lastChange())
        if let main = splitDatabase(of: file.path), main != file.path,
            case let theirs = try rules.ruling(for: main, modified: file.modified), theirs.destroys
        {
            return theirs
        }
        // Of protected files only the names can be seen, so a rule of its own comes first.
        guard own == nil, alias != nil, let main = try? file.mainFile() else { return own }
        return try ruling(for: main)
    }

    /// For a sidecar, the database whose fate it shares.
    func leader(of file: Source) throws -> Source? {
        // A file whose neighbours cannot be read stands by itself.
        guard let main = try? file.mainFile(), try main.leadsSidecars() else { return nil }
        _ = try ruling(for: file)
        return main
    }

    func fate(of findings: FileFindings<Source>, under ruling: Ruling?) throws -> Fate {
        let file = findings.file.source
        guard !isMarker(file.path, under: ruling) else { return .keep }
        let fate: Fate
        do {
            fate = try sanitizer.fate(of: findings.file, with: findings, under: ruling)
        } catch let error as ScrubJayError where error.code != .cancelled {
            return .fail(.keep, reason: "it could not be examined", error)
        }
        if splitDatabase(of: file.path) != nil, !fate.destroys {
            // Only its log can tell whether a redaction is needed.
            return refusing(fate.edit?.action ?? (ruling.redaction == nil ? .keep : .redact), of: file)
        }
        guard fate.destroys, let index = try storeThatNeeds(file) else { return fate }
        // One that only its findings would have taken is named by the closing scan.
        guard ruling.destroys, refusedStores.insert(index).inserted else { return .keep }
        return .fail(.wipe, reason: FileSet.partReason, stores.stores[index].damage(without: file.path))
    }

    /// For a sidecar that its database still needs.
    func fate(ofStaying sidecar: Source, of database: Source) throws -> Fate {
        guard try ruling(for: sidecar).destroys, try ruling(for: database).keepsAsItIs else { return .keep }
        return .fail(.wipe, reason: Sidecar.reason, Sidecar.cannotPart(sidecar.fullPath))
    }

    func fate(ofDirectory path: BytePath) throws -> Fate {
        guard let ruling = try wipe(ofDirectory: path), !occupied.contains(path) else { return .keep }
        return .drop(reason: ruling.reason)
    }

    func fate(ofNode path: BytePath, modified: Int, target: BytePath?) throws -> Fate {
        let ruling = try rules.ruling(for: path, modified: modified)
        if let target, !ruling.wipes { return try Fate(ofLink: path, to: target, under: ruling) { linkedRulings[$0] } }
        guard ruling.wipes, let ruling, !isPartOfStoreThatStays(path) else { return .keep }
        return .drop(reason: ruling.reason)
    }

    /// Whether rules take all of the store that has this file.
    func losesStore(with path: BytePath) -> Bool {
        stores.index(ofStoreWith: path).flatMap { losses[$0]?.isWhole } == true
    }

    /// The marker of a container inside the tree goes only with that container.
    private func isMarker(_ path: BytePath, under ruling: Ruling?) -> Bool {
        path == Marker.name || (path.name == Marker.name && !ruling.wipes)
    }

    private func wipe(ofDirectory path: BytePath) throws -> Ruling? {
        guard !path.isEmpty else { return nil }
        let ruling = try rules.ruling(for: path, isDirectory: true)
        return ruling.wipes && !rules.keepsDirectory(path) && !isPartOfStoreThatStays(path) ? ruling : nil
    }

    private func isPartOfStoreThatStays(_ path: BytePath) -> Bool {
        guard let index = stores.index(ofStoreWith: path) else { return false }
        return stores.stores[index].needs(path) && losses[index]?.isWhole != true
    }

    private func storeThatNeeds(_ file: Source) throws -> Int? {
        guard let index = try essentialStore(of: file), losses[index]?.holdsBack(file.path) == true else { return nil }
        return index
    }

    /// A database has its own way with its sidecars, and is no part of a store.
    private func essentialStore(of file: Source) throws -> Int? {
        guard let index = stores.index(ofStoreWith: file.path), stores.stores[index].isEssential(file.path) else {
            return nil
        }
        return try (try? file.isDatabase()) == true || leader(of: file) != nil ? nil : index
    }

    /// The database that it is, or is a sidecar of.
    private func splitDatabase(of path: BytePath) -> BytePath? {
        guard !splitDatabases.isEmpty, case let main = Sidecar.mainName(of: path) ?? path else { return nil }
        return splitDatabases.contains(main) ? main : nil
    }

    /// Its log would no longer fit it. Any deleted rows are for the closing scan to name.
    private func refusing(_ action: Plan.Step.Action, of file: Source) -> Fate {
        guard action != .rebuild, action != .keep else { return .keep }
        let error = ScrubJayError(
            .unsupported, "\(file.fullPath) and its log lie in different layers",
            hint: "unpack the image, such as with 'umoci unpack', and sanitize that; or have a rule wipe the database")
        return .fail(action, reason: "a database", error)
    }

    private func noteLinkedFiles<Tree: FileTree>(in tree: Tree) throws where Tree.Source == Source {
        var wanted: Set<BytePath> = []
        try tree.forEachEntry { entry in
            guard case .node(let path, let modified, let target?) = entry else { return }
            guard try rules.ruling(for: path, modified: modified)?.editsContent == true else { return }
            wanted.insert(BytePath(link: path, to: target))
        }
        guard !wanted.isEmpty else { return }
        try tree.forEachEntry { entry in
            guard case .file(let file) = entry, wanted.contains(file.path) else { return }
            linkedRulings[file.path] = try .some(ruling(for: file))
        }
    }

    private func noteAge(_ entry: TreeEntry<Source>) {
        guard case .file(let file) = entry, let index = stores.index(ofStoreWith: file.path) else { return }
        lastChanges[index] = max(file.modified, lastChanges[index] ?? .min)
    }

    private func noteLoss(_ entry: TreeEntry<Source>) throws {
        guard case .file(let file) = entry, let index = try essentialStore(of: file) else { return }
        let ruling = try ruling(for: file)
        let isDestroyed = ruling.wipes || (ruling.destroys && file.size > 0)
        losses[index, default: FileSetLoss()].add(file.path, isDestroyed: isDestroyed)
    }

    private func noteOccupant(_ entry: TreeEntry<Source>) throws {
        var directory = entry.path.parent
        guard !occupied.contains(directory), try rules.mayWipe(directory), try stays(entry) else { return }
        while !directory.isEmpty, occupied.insert(directory).inserted { directory = directory.parent }
    }

    private func stays(_ entry: TreeEntry<Source>) throws -> Bool {
        switch entry {
        case .directory(let path): return try wipe(ofDirectory: path) == nil
        case .node(let path, let modified, _): return try !fate(ofNode: path, modified: modified, target: nil).destroys
        case .file(let file):
            let file = try leader(of: file) ?? file
            return try !ruling(for: file).wipes || storeThatNeeds(file) != nil
        }
    }
}
