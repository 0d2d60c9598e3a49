/// Walks a container, and has each entry planned as the policy says.
final class Inventory: TreeVisitor {
    private let builder: PlanBuilder
    private let command: Plan.Command
    private let tree: Tree
    private let exclusions: Exclusions
    private let matcher: RuleMatcher
    private let keptDirectories: GlobSet
    private let files: FilePlanner
    private let meter: Meter
    private var ledger: DirectoryLedger = DirectoryLedger()
    /// Links that stay, each with the path that it leads to.
    private var links: [(path: BytePath, target: BytePath)] = []
    /// How many files stay because no rule matches them.
    private var unruled: Int = 0
    private lazy var rootPath: Result<BytePath?, any Error> = Result { try Host.resolve(tree.root.path) }

    init(builder: PlanBuilder, container: Container, exclusions: Exclusions, meter: Meter) throws {
        (self.builder, command, self.exclusions, self.meter) = (builder, builder.plan.command, exclusions, meter)
        tree = Tree(root: container.root)
        let commands: [Plan.Command] =
            switch command {
            case .upgrade: [.migrate]
            case .reset: [.reset, .logout, .purge, .migrate]
            default: [command]
            }
        matcher = RuleMatcher(container.policy, commands: commands)
        keptDirectories = GlobSet([container.policy.keptDirectories])
        files = try FilePlanner(builder: builder, container: container, rules: matcher.rules, meter: meter)
    }

    func take() throws {
        try tree.walk(visitor: self)
        if command == .revert { try files.planPuttingBack(in: tree) }
        if command == .reset, unruled > 0 {
            builder.plan.warnings.append("unprotected files that no rule names stay: \(unruled)")
        }
        let renamed: Set<BytePath> = links.isEmpty ? [] : builder.renamedPaths(among: Set(links.map(\.target)))
        for (path, target) in links where renamed.contains(target) {
            builder.leave(path, "a link to \(target), which leads nowhere while that is \(target)\(FileLabel.suffix)")
        }
        for (index, rule) in matcher.rules.enumerated() where rule.actions[command] != nil {
            if let warning: String = rule.warning, files.appliedRules.contains(index) {
                builder.plan.warnings.append(warning)
            }
            if !rule.isBuiltIn, !matcher.used.contains(index) {
                builder.plan.warnings.append(
                    "the rule for \(rule.globs[0].text.printable), line \(rule.line), matches nothing")
            }
        }
    }

    func visit(_ entry: Entry) throws -> Bool {
        try meter.advance()
        builder.see(entry.status)
        var goes: Bool = false
        do {
            if entry.status.kind == .directory {
                if try enters(entry) { return true }
            } else {
                goes = try plan(entry)
            }
        } catch let error as ScrubJayError where error.code != .cancelled {
            failed(entry.path, error)
        }
        if !goes {
            ledger.spare()
            try builder.note(entry.path.bytes)
        }
        return false
    }

    func leave(_ path: BytePath) { ledger.leave(path, in: tree, builder: builder) }

    func failed(_ path: BytePath, _ error: ScrubJayError) {
        ledger.spare()
        // Only root can look into a volume's lost+found, and no app writes there.
        guard path != "lost+found" || error.code != .permission else { return }
        builder.leave(path.isEmpty ? "." : path, "it could not be examined", error: error)
        guard command == .reset, matcher.rules.contains(where: { !$0.isBuiltIn && $0.actions[.reset] == .keep }) else {
            return
        }
        builder.obstacleToErasure = ScrubJayError(
            .conflict, "the app's file keys were not erased, since a rule may keep files in \(path) that need them",
            hint: "make it readable, then repeat the command")
    }

    private func enters(_ entry: Entry) throws -> Bool {
        let match: RuleMatcher.Match = try matcher.match(entry)
        let verdict: FilePlanner.Verdict? = verdict(for: match)
        let looksInside: Bool =
            switch command {
            case .purge, .logout: matcher.reachesInto(match, command: command)
            case .migrate, .upgrade: verdict?.action != .keep || matcher.reachesInto(match, command: .migrate)
            default: true
            }
        guard looksInside || builder.plan.options.hardLinks == .overwrite, !passesOver(entry, verdict) else {
            return false
        }
        if try entry.isHome() {
            builder.leave(entry.path, "a scrubjay home")
            return false
        }
        if entry.isMountPoint {
            // The closing scan of `sanitize` names it in any case.
            let matters: Bool = command != .sanitize || matcher.reachesInto(match, command: command)
            if matters { failed(entry.path, .mountPoint(entry.directory.path.appending(entry.name))) }
            return false
        }
        let isDoomed: Bool =
            verdict?.action == .wipe && command != .upgrade && !exclusions.passesThrough(entry.status)
            && !keptDirectories.state(of: entry.path, isDirectory: true).matchesItself && entry.path != "lost+found"
        ledger.enter(entry, isDoomed: isDoomed)
        return true
    }

    /// Returns whether the entry will be gone.
    private func plan(_ entry: Entry) throws -> Bool {
        if entry.path == Marker.name { return false }
        if ReservedName.isReserved(entry.name), !exclusions.contains(entry.status) {
            return builder.destroy(entry, as: PlanBuilder.leftover)
        }
        guard entry.status.kind == .regular else { return try planLinkOrSpecial(entry) }
        let candidate: Candidate = Candidate(entry)
        var verdict: FilePlanner.Verdict? = try verdict(for: candidate)
        // The marker of a container inside this one goes only with that container.
        if passesOver(entry, verdict) || (entry.name == Marker.name && verdict?.action != .wipe) { return false }
        if let main: Candidate = (try? candidate.main()) ?? nil, !exclusions.contains(main.entry.status) {
            let theirs: FilePlanner.Verdict? = try self.verdict(for: main)
            if try main.isDatabase() || command == .revert {
                if verdict?.action ?? .keep != .keep, theirs?.action ?? .keep == .keep {
                    warn("\(entry.path) stays with its database, since it may hold committed rows")
                }
                // It follows its database, which tells the ledger if they stay.
                return true
            }
            // Of protected files only the names can be seen, so a rule of its own comes first.
            verdict = verdict ?? theirs
        }
        let goes: Bool = try files.plan(candidate, verdict)
        if !goes, verdict == nil { unruled += 1 }
        return goes
    }

    private func planLinkOrSpecial(_ entry: Entry) throws -> Bool {
        let verdict: FilePlanner.Verdict? = verdict(for: try matcher.match(entry))
        if passesOver(entry, verdict) { return false }
        if verdict?.action == .wipe, command != .upgrade { return builder.destroy(entry, as: PlanBuilder.link) }
        guard [.migrate, .purge, .logout].contains(command) else { return false }
        if entry.status.kind == .special {
            if verdict?.action == .protect { builder.leave(entry.path, "a special file, which holds no data") }
        } else if let target: BytePath = try target(of: entry) {
            if command == .migrate { links.append((entry.path, target)) }
        } else if try verdict?.action ?? .keep != .keep || matcher.namesContents(of: entry, command: command) {
            warn("\(entry.path) is a link that leads outside, and is not followed")
        }
        return false
    }

    private func warn(_ warning: String) {
        let count: Int = builder.plan.warnings.count
        if count <= 20 { builder.plan.warnings.append(count < 20 ? warning : "further warnings are left out") }
    }

    private func verdict(for file: Candidate) throws -> FilePlanner.Verdict? {
        // What cannot be read is matched by its own name. If its rule needs the content, that fails in turn.
        verdict(for: try matcher.match(file.entry, alias: (try? file.protectedFile())?.name))
    }

    private func passesOver(_ entry: Entry, _ verdict: FilePlanner.Verdict?) -> Bool {
        guard exclusions.contains(entry.status) else { return false }
        if (verdict?.action ?? .keep) != .keep { builder.leave(entry.path, "scrubjay itself is using it") }
        return true
    }

    private func verdict(for match: RuleMatcher.Match) -> FilePlanner.Verdict? {
        switch command {
        case .migrate, .upgrade:
            guard let (index, action) = matcher.rule(for: .migrate, in: match) else { return nil }
            let isCache: Bool = action == .wipe && matcher.rules[index].actions[.purge] == .wipe
            return (index, isCache && builder.plan.options.keepsCaches ? .keep : action)
        case .reset:
            if let named: FilePlanner.Verdict = matcher.rule(for: .reset, in: match) { return named }
            // Without a rule of its own, it wipes what another command would wipe or protect.
            let others: [FilePlanner.Verdict] = [.logout, .purge, .migrate].compactMap {
                matcher.rule(for: $0, in: match)
            }
            if let doomed = others.first(where: { $0.action == .wipe || $0.action == .protect }) {
                return (doomed.index, .wipe)
            }
            return others.first { $0.action != .keep }.map { ($0.index, $0.action == .lift ? .redact : $0.action) }
        default: return matcher.rule(for: command, in: match)
        }
    }

    /// Where in the container a link points, going by its text alone.
    private func target(of link: Entry) throws -> BytePath? {
        let text: BytePath = try link.directory.readLink(link.name)
        guard let root: BytePath = try rootPath.get() else { return nil }
        let whole: BytePath = (text.isAbsolute ? text : root.appending(link.path.parent).appending(text)).components
            .reduce("/") { $1 == ".." ? $0.parent : $1 == "." ? $0 : $0.appending($1) }
        return whole.relative(to: root)
    }
}
