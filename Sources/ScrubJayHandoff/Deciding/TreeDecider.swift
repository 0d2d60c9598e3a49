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

    init<Tree: FileTree>(_ tree: Tree, rules: TreeRules, sanitizer: Sanitizer) throws where Tree.Source == Source {
        self.sanitizer = sanitizer
        self.rules = rules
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

    func fate(ofNode path: BytePath, modified: Int) throws -> Fate {
        let ruling = try rules.ruling(for: path, modified: modified)
        guard ruling.wipes, let ruling, !isPartOfStoreThatStays(path) else { return .keep }
        return .drop(reason: ruling.reason)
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
        case .node(let path, let modified): return try !fate(ofNode: path, modified: modified).destroys
        case .file(let file):
            let file = try leader(of: file) ?? file
            return try !ruling(for: file).wipes || storeThatNeeds(file) != nil
        }
    }
}
