/// Looks through a container for what is under the app's keys. It uses no plan, and no key is erased without asking here.
struct KeyDependents {
    enum Keys {
        case all
        /// All but those that an unfinished rotation has made.
        case old
    }

    /// What only may be under them: it cannot be seen, is damaged, or is under a key that the home does not know.
    enum Doubts {
        case count, ignored
    }

    private let store: AppStore
    private let keys: Keys
    private let doubts: Doubts
    private let probe: KeyProbe
    private let strays: StrayFinder
    private let links: LinkLedger?

    /// Without `followsLinks`, what lies outside the container may lose its keys.
    init(on keys: Keys, in store: AppStore, doubts: Doubts, followsLinks: Bool = true) throws {
        links = try followsLinks ? LinkLedger(root: store.container.root) : nil
        self.store = store
        self.keys = keys
        self.doubts = doubts
        probe = try KeyProbe(store.identity)
        strays = StrayFinder(identity: store.identity, loans: store.container.loans)
    }

    /// Throws if the keys are still needed.
    func requireNone(meter: Meter) throws {
        guard let path = try first(meter: meter) else { return }
        throw ScrubJayError(
            .conflict, "the \(keys == .old ? "old" : "app's") keys stay, since \(path) may still need them",
            hint: "if a link leads to it, put it in the link's place; repeat the command once it is mended")
    }

    func first(meter: Meter) throws -> BytePath? {
        let root = store.container.root
        if try HalfConverted.site(at: root.path) != nil { return root.path }
        if let kept = try store.container.keptTrees(of: store.identity.app).first { return kept }
        if let label = try DirectoryLabel(on: root), try depends(label) { return root.path }
        var outside: Set<BytePath> = []
        let found = try first(in: root, doubts: doubts, meter: meter) { link in
            if let target = try links?.outsideTarget(of: link) { outside.insert(target) }
        }
        return try found ?? outside.sorted().lazy.compactMap { try first(behindLinkTo: $0, meter: meter) }.first
    }

    /// Much that lies there is not the app's, so only what is certain counts.
    private func first(behindLinkTo target: BytePath, meter: Meter) throws -> BytePath? {
        do {
            guard let entry = try Tree(root: Directory(shellOf: target.parent)).entry(at: target.name) else {
                return nil
            }
            if !entry.isMountPoint, try depends(entry) { return target }
            guard entry.status.kind == .directory else { return nil }
            return try first(in: Directory(shellOf: target), doubts: .ignored, meter: meter) { _ in }
        } catch let error as ScrubJayError where error.code != .cancelled {
            return error.code == .locked ? target : nil
        }
    }

    private func first(in root: Directory, doubts: Doubts, meter: Meter, link: (Entry) throws -> Void) throws
        -> BytePath?
    {
        var found: BytePath?
        var otherApp: BytePath?
        func doubt(_ path: BytePath, _ error: ScrubJayError) {
            let isLostAndFound = path == "lost+found" && error.code == .permission
            let isOtherApps = error.code == .unknownKey && otherApp.map(path.isWithin) == true
            // A locked key may be the app's own.
            guard !isLostAndFound, !isOtherApps, doubts == .count || error.code == .locked else { return }
            found = found ?? root.path.appending(path)
        }
        try Tree(root: root).walk { entry in
            try meter.advance()
            guard found == nil, !ReservedName.isReserved(entry.name) else { return false }
            do {
                if entry.status.kind == .link { try link(entry) }
                if otherApp.map(entry.path.isWithin) != true, try store.container.otherApp(in: entry) != nil {
                    otherApp = entry.path
                }
                if try depends(entry) { found = entry.fullPath }
            } catch let error as ScrubJayError where error.code != .cancelled {
                doubt(entry.path, error)
                return false
            }
            return found == nil
        } failed: {
            doubt($0, $1)
        }
        return found
    }

    /// Throws for what is in doubt.
    private func depends(_ entry: Entry) throws -> Bool {
        if entry.isMountPoint { throw ScrubJayError.mountPoint(entry.fullPath) }
        if ConversionSite.isWorkingName(entry.name) { return true }
        if let label = try DirectoryLabel(on: entry) ?? strays.label(of: entry), try depends(label) { return true }
        guard entry.status.kind == .regular else { return false }
        let file = StoredFile(entry, keys: probe)
        let form = try file.form()
        if form.isOurs { return try keys == .all || !file.isUnderNewKeys() }
        if form.isUnderUnknownKey { throw ScrubJayError.unknownKey(entry.fullPath, store.identity.app.name) }
        if let damage = try file.damage() { throw damage }
        return file.mayBeOurs
    }

    private func depends(_ label: DirectoryLabel) throws -> Bool {
        guard label.app == store.identity.app else { throw ScrubJayError.unknownKey("", store.identity.app.name) }
        return try keys == .all || !probe.areNew(for: label)
    }
}
