import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayTrees

/// Looks through a container for what is under the app's keys. It uses no plan, and no key is erased without asking here.
struct KeyDependents {
    /// What only may be under them: it cannot be seen, is damaged, or is under a key that the home does not know.
    enum Doubts {
        case count, ignored
    }

    private let store: AppStore
    private let keys: KeysInQuestion
    private let doubts: Doubts

    init(on age: KeysInQuestion.Age, in store: AppStore, doubts: Doubts) throws {
        self.store = store
        keys = try KeysInQuestion(age, of: store)
        self.doubts = doubts
    }

    /// Throws if the keys are still needed.
    func requireNone(following follows: (BytePath) throws -> Bool = { _ in true }, meter: Meter) throws {
        guard let path = try first(following: follows, meter: meter) else { return }
        throw ScrubJayError(
            .conflict, "the \(keys.age == .old ? "old" : "app's") keys stay, since \(path) may still need them",
            hint: "if a link leads to it, put it in the link's place; repeat the command once it is mended")
    }

    /// What lies behind a link counts if `follows` says so of the link's path.
    func first(following follows: (BytePath) throws -> Bool = { _ in true }, meter: Meter) throws -> BytePath? {
        if let whole = try Stores.first({ try $0.dependent(on: keys) }) { return whole }
        return try first(in: store.container, following: follows, meter: meter) ?? firstInRoots(meter: meter)
    }

    /// Those on record count, whatever the policy and the environment say by now.
    private func firstInRoots(meter: Meter) throws -> BytePath? {
        let roots = try store.roots()
        if let away = roots.first(where: \.isAway), doubts == .count {
            throw away.absence.followed(by: "; the keys stay")
        }
        let (app, container) = (store.identity.app, store.container)
        let recorded = try store.identity.device.withHome(.shared) {
            try Installation(of: app, root: container.root, in: $0).original() == nil
                ? RootRecord(of: app, in: $0).lines : []
        }
        for path in Set(recorded.filter(\.holdsProtectedData).map(\.path) + roots.map(\.path)).sorted() {
            guard let tree = try Host.resolve(path).map({ try Container(root: $0, policy: Policy()) }) else { continue }
            if let found = try first(in: tree, following: { _ in doubts == .count }, meter: meter) { return found }
        }
        return nil
    }

    private func first(in tree: Container, following follows: (BytePath) throws -> Bool, meter: Meter) throws
        -> BytePath?
    {
        let root = tree.root
        let links = try LinkLedger(root: root)
        var outside: [BytePath] = []
        var absent: [BytePath] = []
        let found = try first(in: root, doubts: doubts, meter: meter) { entry in
            guard entry.status.kind == .link, try follows(entry.path) else { return false }
            if let target = try links.outsideTarget(of: entry) { outside.append(target) }
            if try root.path == store.root && links.absentTarget(of: entry) != nil { absent.append(entry.path) }
            return true
        }
        return try found ?? firstProtected(amongDangling: absent) ?? first(behindLinksTo: outside, meter: meter)
    }

    /// What a link stands for may come back.
    private func firstProtected(amongDangling links: [BytePath]) throws -> BytePath? {
        guard doubts == .count, !links.isEmpty else { return nil }
        let own = try store.container.recall().policyIfAny(given: store.container.policy)
        let matcher = try RuleMatcher(
            own.resolved(fallback: Profile(layoutOf: store.container.root)), commands: [.migrate])
        return try links.first { path in
            let action = try matcher.match(path, isDirectory: true).first(for: .migrate)?.action.word
            return try path.plainName != nil || action == .protect
                || (action == nil && matcher.namesContents(of: path, command: .migrate))
        }.map(store.root.appending)
    }

    /// Further links and mounts are followed too. Much that lies there is not the app's, so an unknown key is no doubt.
    private func first(behindLinksTo targets: [BytePath], meter: Meter) throws -> BytePath? {
        let container = try Host.resolve(store.root) ?? store.root
        var (waiting, seen) = (targets, Set<BytePath>())
        while let target = waiting.popLast() {
            guard !target.isWithin(container), !container.isWithin(target), seen.insert(target).inserted else {
                continue
            }
            do {
                guard let entry = try Tree(root: Directory(shellOf: target.parent)).entry(at: target.name) else {
                    continue
                }
                if !entry.isMountPoint, try depends(entry) { return target }
                guard entry.status.kind == .directory else { continue }
                let top = try Directory(shellOf: target)
                let links = try LinkLedger(root: top)
                let found = try first(in: top, doubts: .ignored, meter: meter) { entry in
                    let next =
                        try entry.isMountPoint
                        ? entry.fullPath : entry.status.kind == .link ? links.outsideTarget(of: entry) : nil
                    if let next { waiting.append(next) }
                    return next != nil
                }
                if let found { return found }
            } catch let error as ScrubJayError where error.code != .cancelled {
                if error.code == .locked || (error.code == .permission && doubts == .count) { return target }
            }
        }
        return nil
    }

    /// `isDealtWith` takes the entries that lead elsewhere.
    private func first(in root: Directory, doubts: Doubts, meter: Meter, isDealtWith: (Entry) throws -> Bool) throws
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
            // It has a copy of the keys.
            if entry.name.hasPrefix(ReservedName.attemptPrefix) { return false }
            do {
                if try isDealtWith(entry), entry.status.kind != .link { return false }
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
        let file = StoredFile(entry, keys: keys.probe)
        return try Stores.all.contains { try $0.depends(file, on: keys) }
    }
}
