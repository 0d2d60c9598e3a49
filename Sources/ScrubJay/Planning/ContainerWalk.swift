/// What a walk has seen that a command may need afterwards.
struct WalkSummary {
    /// How many files stay because no rule matches them.
    var filesWithoutRule: Int = 0
    /// A file that stays and needs the app's keys.
    var keptWithKeys: BytePath?
    /// Something that could not be examined.
    var unexamined: BytePath?
    /// The directories that are transparent when the run has ended.
    var transparent: [(path: BytePath, protection: ProtectionClass, transparency: Transparency)] = []
    /// A transparent directory that could not be opened.
    var closedDirectory: BytePath?

    func transparency(of path: BytePath) -> Transparency {
        transparent.last.flatMap { path.isWithin($0.path) ? $0.transparency : nil } ?? .outside
    }
}

/// Walks a container, asks the command about each entry, and hands its answers to the builder.
final class ContainerWalk: TreeVisitor {
    private let command: any ContainerCommand
    private let context: PlanningContext
    private let tree: Tree
    private let exclusions: Exclusions
    private let matcher: RuleMatcher
    private let keptDirectories: GlobSet
    private let examiner: FileExaminer
    private let recorder: DecisionRecorder
    private var ledger: DirectoryLedger = DirectoryLedger()
    private var links: LinkLedger
    private var summary: WalkSummary = WalkSummary()
    /// The rules that have asked for a change to a file.
    private var appliedRules: Set<Int> = []

    private var builder: PlanBuilder { context.builder }
    /// Whether the command makes the files in a transparent directory ordinary, whatever their rules.
    private var followsTransparency: Bool { command.wish(forDirectory: .complete, isContainer: false, nil) != .leave }

    init(_ command: any ContainerCommand, in context: PlanningContext) throws {
        self.command = command
        self.context = context
        tree = Tree(root: context.container.root)
        exclusions = try context.exclusions()
        matcher = context.matcher(for: command)
        keptDirectories = GlobSet([context.container.policy.keptDirectories])
        examiner = try FileExaminer(context)
        recorder = DecisionRecorder(builder: context.builder)
        links = try LinkLedger(root: context.container.root)
    }

    func run() throws -> WalkSummary {
        let label = try DirectoryLabel(around: tree.root)
        guard label == nil || command.habits.entersTransparentDirectories else { return summary }
        try planDirectory("", label: label, nil)
        try tree.walk(visitor: self)
        return summary
    }

    /// Names the links that will lead nowhere, and gives the warnings of the rules for the command `name`.
    func addNotes(for name: Plan.Command) {
        links.noteDangling(in: builder)
        for (index, rule) in matcher.rules.enumerated() where rule.actions[name] != nil {
            if let warning = rule.warning, appliedRules.contains(index) { builder.warn(warning) }
            if !rule.isBuiltIn, !matcher.used.contains(index) {
                builder.warn("the rule for \(rule.globs[0].text.printable), line \(rule.line), matches nothing")
            }
        }
    }

    func visit(_ entry: Entry) throws -> Bool {
        try context.meter.advance()
        builder.see(entry.status)
        var goes = false
        do {
            if ConversionSite.isWorkingName(entry.name) {
                try context.conversions().noteWorkingName(entry)
            } else if entry.status.kind != .directory {
                goes = try plan(entry)
            } else if try enters(entry) {
                return true
            }
        } catch let error as ScrubJayError where error.code != .cancelled && error.code != .cannotConvert {
            if error.code == .locked { summary.closedDirectory = entry.fullPath }
            failed(entry.path, error)
        }
        if !goes {
            if isInside(entry.path), !ResetCommand.outlivesKeys(entry.path) { summary.keptWithKeys = entry.fullPath }
            ledger.spare()
            try builder.includeInID(entry.path.bytes)
        }
        return false
    }

    func leave(_ path: BytePath) { ledger.leave(path, in: tree, builder: builder) }

    func failed(_ path: BytePath, _ error: ScrubJayError) {
        ledger.spare()
        // Only root can look into a volume's lost+found, and no app writes there.
        guard path != "lost+found" || error.code != .permission else { return }
        builder.skip(path.isEmpty ? "." : path, "it could not be examined", error: error)
        summary.unexamined = path
    }

    private func enters(_ entry: Entry) throws -> Bool {
        let rules = try matcher.match(entry.path, isDirectory: true)
        let verdict = verdict(from: rules, at: entry.path)
        let label = try DirectoryLabel(on: entry)
        guard label == nil || command.habits.entersTransparentDirectories else { return false }
        let reachesInside = {
            self.command.consultedRules.prefix(1).contains { self.matcher.reachesInto(rules, command: $0) }
        }
        // Content is overwritten under all its names only if the walk has seen that none of them is to stay.
        guard
            command.looksInside(verdict, rulesReachInside: reachesInside())
                || (followsTransparency && (label != nil || isInside(entry.path)))
                || context.options.hardLinks == .overwrite,
            !isExcluded(entry, verdict)
        else { return false }
        if try entry.isHome() {
            builder.skip(entry.path, "a scrubjay home")
            return false
        }
        if entry.isMountPoint {
            // A conversion refuses it with the remedy.
            try planDirectory(entry.path, label: nil, verdict)
            if !command.habits.endsWithScan || reachesInside() { failed(entry.path, .mountPoint(entry.fullPath)) }
            return false
        }
        if !isInside(entry.path) { try planDirectory(entry.path, label: label, verdict) }
        let isDoomed =
            try verdict?.action == .wipe && label == nil && !context.conversions().isOnRecord(entry.path)
            && !exclusions.passesThrough(entry.status)
            && entry.path != "lost+found"
            && !keptDirectories.state(of: entry.path, isDirectory: true).matchesItself
        ledger.enter(entry, isDoomed: isDoomed)
        return true
    }

    private func planDirectory(_ path: BytePath, label: DirectoryLabel?, _ verdict: Verdict?) throws {
        if let label, let app = context.identity?.app, label.app != app {
            throw ScrubJayError.unknownKey(tree.root.path.appending(path), app.name)
        }
        let wish = command.wish(forDirectory: label?.protection, isContainer: path.isEmpty, verdict)
        guard label != nil || wish != .leave else { return }
        // A container that lies inside an encrypted directory is not on record, and is refused any change of class.
        let isOwn = try !path.isEmpty || !tree.root.status.isEncrypted || DirectoryLabel(on: tree.root) != nil
        let mustAsk = isOwn || (wish != .leave && wish != .become(label?.protection))
        let converts = try mustAsk && context.conversions().plan(path, from: label?.protection, wish)
        if converts, let verdict { appliedRules.insert(verdict.index) }
        let protection: ProtectionClass? = if case .become(let new) = wish, isOwn { new } else { label?.protection }
        if let protection { summary.transparent.append((path, protection, converts ? .pending : .inside)) }
    }

    private func isInside(_ path: BytePath) -> Bool { summary.transparency(of: path) != .outside }

    private func verdict(from rules: MatchedRules, at path: BytePath) -> Verdict? {
        isInside(path) ? command.verdictInTransparentDirectory(from: rules) : command.verdict(from: rules)
    }

    /// Returns whether the entry will be gone.
    private func plan(_ entry: Entry) throws -> Bool {
        if entry.path == Marker.name { return false }
        if ReservedName.isReserved(entry.name), !exclusions.contains(entry.status) {
            return builder.destroy(entry, as: .leftover)
        }
        guard entry.status.kind == .regular else { return try planLinkOrSpecial(entry) }
        let file = StoredFile(entry)
        var verdict = try verdict(for: file)
        // The marker of a container inside this one goes only with that container.
        if isExcluded(entry, verdict) || (entry.name == Marker.name && verdict?.action != .wipe) { return false }
        // A file whose neighbours cannot be read is planned by itself.
        if let main = (try? file.mainFile()) ?? nil, !exclusions.contains(main.entry.status) {
            let theirs = try self.verdict(for: main)
            if try main.isDatabase() || command.habits.joinsProtectedSidecars
                || (followsTransparency && isInside(entry.path) && theirs?.action != .wipe)
            {
                if Verdict.changes(verdict), !Verdict.changes(theirs) {
                    builder.warnOfEntry("\(entry.path) stays with its database, since it may hold committed rows")
                }
                // It follows its database, which tells the ledger if they stay.
                return true
            }
            // Of protected files only the names can be seen, so a rule of its own comes first.
            verdict = verdict ?? theirs
        }
        return try plan(file, verdict)
    }

    private func plan(_ file: StoredFile, _ verdict: Verdict?) throws -> Bool {
        if let verdict, verdict.action != .keep { appliedRules.insert(verdict.index) }
        let facts = ExaminedFile(file, transparency: summary.transparency(of: file.entry.path), examiner: examiner)
        let decision = try command.decide(facts, verdict)
        if case .keepWithKeys = decision.outcome { summary.keptWithKeys = file.entry.fullPath }
        let goes = try recorder.record(decision, for: facts)
        if !goes, verdict == nil { summary.filesWithoutRule += 1 }
        return goes
    }

    private func planLinkOrSpecial(_ entry: Entry) throws -> Bool {
        let verdict = verdict(from: try matcher.match(entry.path, isDirectory: false), at: entry.path)
        if isExcluded(entry, verdict) { return false }
        if verdict?.action == .wipe { return builder.destroy(entry, as: .link) }
        guard command.habits.reportsLinks, !isInside(entry.path), let followed = command.consultedRules.first else {
            return false
        }
        if entry.status.kind == .special {
            if verdict?.action == .protect { builder.skip(entry.path, "a special file, which holds no data") }
        } else if try !links.addIfInside(entry),
            try Verdict.changes(verdict) || matcher.namesContents(of: entry.path, command: followed)
        {
            builder.warnOfEntry("\(entry.path) is a link that leads outside, and is not followed")
        }
        return false
    }

    private func verdict(for file: StoredFile) throws -> Verdict? {
        // What cannot be read is matched by its own name. If its rule needs the content, that fails in turn.
        let alias = (try? file.protectedFile())?.name
        return verdict(from: try matcher.match(file.entry.path, isDirectory: false, alias: alias), at: file.entry.path)
    }

    private func isExcluded(_ entry: Entry, _ verdict: Verdict?) -> Bool {
        guard exclusions.contains(entry.status) else { return false }
        if Verdict.changes(verdict) { builder.skip(entry.path, "scrubjay itself is using it") }
        return true
    }
}
