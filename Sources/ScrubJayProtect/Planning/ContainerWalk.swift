import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayTrees
import ScrubJayVault

/// What a walk has seen that a command may need afterwards.
package struct WalkSummary {
    /// How many files stay because no rule matches them.
    var filesWithoutRule: Int = 0
    /// A file that stays and needs the app's keys.
    var keptWithKeys: BytePath?
    /// Something that could not be examined.
    var unexamined: BytePath?
    /// A file that is under keys which the home lacks.
    var underUnknownKey: BytePath?
    /// The directories that are transparent when the run has ended.
    var transparent: [PathRules.Zone] = []
    /// A transparent directory that could not be opened.
    var closedDirectory: BytePath?

    var hasWorkInRoots: Bool = false

    /// Takes in what the walk of a root has seen.
    mutating func add(_ other: WalkSummary, of root: Container) {
        filesWithoutRule += other.filesWithoutRule
        keptWithKeys = keptWithKeys ?? other.keptWithKeys
        unexamined = unexamined ?? other.unexamined.map(root.shown)
        underUnknownKey = underUnknownKey ?? other.underUnknownKey.map(root.shown)
    }
}

/// Walks a container, asks the command about each entry, and hands its answers to the builder.
final class ContainerWalk: TreeVisitor {
    private let command: any ContainerCommand
    private let context: PlanningContext
    private let tree: Tree
    private let exclusions: Exclusions
    private let rules: PathRules
    private let sets: SetPlanner
    private let keptDirectories: GlobTrail
    private let examiner: FileExaminer
    private let recorder: DecisionRecorder
    private var ledger: DirectoryLedger = DirectoryLedger()
    private let links: LinkPlanner
    private var summary: WalkSummary = WalkSummary()
    /// The latest container that the walk has met inside this one.
    private var inner: BytePath?

    private var builder: PlanBuilder { context.builder }
    private var matcher: RuleMatcher { rules.matcher }

    init(_ command: any ContainerCommand, in context: PlanningContext) throws {
        self.command = command
        self.context = context
        tree = Tree(root: context.container.root)
        exclusions = try context.exclusions()
        rules = PathRules(command, in: context)
        keptDirectories = GlobTrail([context.container.policy.keptDirectories])
        examiner = try FileExaminer(context)
        recorder = DecisionRecorder(examiner)
        sets = try SetPlanner(command, rules: rules, examiner: examiner, recorder: recorder)
        links = try LinkPlanner(command, rules: rules, in: context)
    }

    func run() throws -> WalkSummary {
        let label = try DirectoryLabel(around: tree.root)
        guard label == nil || command.habits.entersTransparentDirectories else { return summary }
        try planDirectory("", label: label, nil)
        try tree.walk(visitor: self)
        summary.transparent = rules.zones
        summary.keptWithKeys = summary.keptWithKeys ?? sets.heldBack
        return summary
    }

    /// Names the links that lead astray or nowhere, and gives the warnings of the rules for the command `name`.
    func addNotes(for name: Plan.Command) throws {
        try links.finish()
        matcher.rules.warnings(for: name, used: matcher.used, applied: rules.applied).forEach(builder.warn)
    }

    func enter(_ path: BytePath, names: [BytePath]) throws {
        if !path.isEmpty, inner.map(path.isWithin) != true, names.contains(Marker.name) { inner = path }
        try sets.plan(in: path, names: names)
    }

    func visit(_ entry: Entry) throws -> Bool {
        try context.meter.advance()
        builder.see(entry.status)
        var goes = false
        do {
            if ConversionSite.isWorkingName(entry.name) {
                try context.conversions().noteWorkingName(entry)
            } else if entry.name.hasPrefix(ReservedName.attemptPrefix) {
                let error = ScrubJayError(
                    .conflict, "\(entry.fullPath) is the snapshot of an attempt, and holds data",
                    hint: "end that attempt first; 'scrubjay status' names it")
                if command.habits.mustDestroy { builder.skip(entry.path, "the snapshot of an attempt", error: error) }
            } else if try isDealtWithAsStray(entry) {
                goes = false
            } else if let isGone = sets.outcome(of: entry.path) {
                goes = isGone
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
            if isInside(entry.path), !command.outlivesKeys(entry.path) { summary.keptWithKeys = entry.fullPath }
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
        let matched = try matcher.match(entry.path, isDirectory: true)
        let ruling = try rules.ruling(from: matched)
        let label = try DirectoryLabel(on: entry)
        guard label == nil || command.habits.entersTransparentDirectories else { return false }
        let reachesInside = {
            self.command.consultedRules.prefix(1).contains { self.matcher.reachesInto(matched, command: $0) }
        }
        let mayHoldRecorded = try context.conversions().lost.contains { $0.path.isWithin(entry.path) }
        // Content is overwritten under all its names only if the walk has seen that none of them is to stay.
        guard
            command.looksInside(ruling, rulesReachInside: reachesInside())
                || (command.habits.makesFilesOrdinary && (label != nil || isInside(entry.path)))
                || (command.habits.holdsToRecord && mayHoldRecorded)
                || context.options.hardLinks == .overwrite
                || (command.habits.mustDestroy && Aside.originalPath(of: entry.path) != nil),
            !isExcluded(entry, ruling)
        else {
            matcher.noteUnvisited(matched)
            return false
        }
        if try entry.isHome() {
            builder.skip(entry.path, "a scrubjay home")
            return false
        }
        if try isSetApart(entry, label: label, ruling) { return false }
        if entry.isMountPoint {
            // A conversion refuses it with the remedy.
            try planDirectory(entry.path, label: nil, ruling)
            if !command.habits.endsWithScan || reachesInside() { failed(entry.path, .mountPoint(entry.fullPath)) }
            return false
        }
        if !isInside(entry.path) { try planDirectory(entry.path, label: label, ruling) }
        let isDoomed =
            try ruling.wipes && label == nil && context.conversions().recordedClass(of: entry.path) == nil
            && !exclusions.passesThrough(entry.status) && !sets.needs(entry.path)
            && entry.path != "lost+found"
            && !keptDirectories.state(of: entry.path, isDirectory: true).matchesItself
        ledger.enter(entry, isDoomed: isDoomed)
        return true
    }

    private func planDirectory(_ path: BytePath, label: DirectoryLabel?, _ ruling: Ruling?) throws {
        guard !context.container.isRoot else {
            if label != nil { throw ScrubJayError.encryptedInRoot(tree.root.path.appending(path)) }
            return
        }
        if let label, let app = context.identity?.app, label.app != app {
            throw ScrubJayError.unknownKey(tree.root.path.appending(path), app.name)
        }
        let lostClass =
            try label == nil && command.habits.holdsToRecord ? context.conversions().recordedClass(of: path) : nil
        if lostClass != nil { rules.annexes.insert(path) }
        let present = context.classFloors[path] ?? label?.protection ?? lostClass
        let wish = command.wish(forDirectory: present, isContainer: path.isEmpty, ruling)
        guard label != nil || wish != .leave else { return }
        // A container that lies inside an encrypted directory is not on record, and is refused any change of class.
        let isOwn = try !path.isEmpty || !tree.root.status.isEncrypted || DirectoryLabel(on: tree.root) != nil
        let mustAsk = isOwn || (wish != .leave && wish != .become(label?.protection))
        let converts = try mustAsk && context.conversions().plan(path, from: label, wish)
        if converts { rules.noteApplied(ruling) }
        context.aside.transparentTops.append(path)
        let protection: ProtectionClass? = if case .become(let new) = wish, isOwn { new } else { label?.protection }
        if let protection { rules.zones.append((path, protection, converts ? .pending : .inside)) }
    }

    /// Whether the directory is another app's container, or the old tree that a conversion has kept. No rule is for those.
    private func isSetApart(_ entry: Entry, label: DirectoryLabel?, _ ruling: Ruling?) throws -> Bool {
        if command.habits.needsKnownInstall, command.habits.strays != .madePlain,
            entry.name.hasPrefix(ConversionSite.keptPrefix)
        {
            builder.skip(entry.path, "it holds the app's data", error: .keptTree(entry.fullPath))
            return true
        }
        // Another app's transparent directory holds nothing under this app's keys.
        let isOthers = label.map { $0.app != context.identity?.app } == true && context.identity != nil
        guard command.habits.followsAppRules || isOthers, let other = try context.container.otherApp(in: entry) else {
            return false
        }
        let isWanted =
            try command.habits.followsAppRules && !ruling.keeps
            && (ruling.changes
                || command.consultedRules.contains { try matcher.namesContents(of: entry.path, command: $0) })
        let rule = #"{"match": \#(("/" + entry.path.jsonText).json.line), "\#(builder.command.rawValue)": "keep"}"#
        let isProtected = builder.command == .migrate && isInside(entry.path)
        let error = ScrubJayError(
            .conflict, "\(entry.fullPath) is the container of \(other.printable), and was left as it is",
            hint: "begin the rules with \(rule), and run the command on that container itself")
        builder.skip(entry.path, "another app's container", error: isWanted && !isProtected ? error : nil)
        return true
    }

    /// Returns false for all else, and for a stray that is still to be planned as any other entry.
    private func isDealtWithAsStray(_ entry: Entry) throws -> Bool {
        guard command.habits.strays != .ignored, let label = try context.strays.label(of: entry) else { return false }
        switch command.habits.strays {
        case .ignored: return false
        case .asInside:
            rules.annexes.insert(entry.path)
            return false
        case .refused:
            throw ScrubJayError(
                .cannotConvert,
                "\(entry.fullPath) was moved out of a transparent directory, and is still under its key",
                hint:
                    "under 'scrubjay run', move it back in, or replace it with a copy, which is plain; nothing was changed"
            )
        case .madePlain: return try makePlain(entry, from: label)
        }
    }

    private func makePlain(_ stray: Entry, from label: DirectoryLabel) throws -> Bool {
        guard stray.status.kind != .directory else {
            if context.container.isRoot { throw ScrubJayError.encryptedInRoot(stray.fullPath) }
            _ = try context.conversions().plan(stray.path, from: label, .become(nil))
            return false
        }
        // Its own step replaces it anyway.
        if try stray.status.kind == .regular && StoredFile(stray, keys: context.keys).form().isOurs { return false }
        let instruction = Instruction(
            .unprotect, .unprotectStray(stray.status.kind), "it was moved out of a transparent directory")
        builder.add([PlanBuilder.Participant(instruction, stray)])
        return true
    }

    private func isInside(_ path: BytePath) -> Bool { rules.transparency(of: path) != .outside }

    /// Returns whether the entry will be gone.
    private func plan(_ entry: Entry) throws -> Bool {
        if entry.path == Marker.name { return false }
        if ReservedName.isReserved(entry.name), !exclusions.contains(entry.status) {
            return builder.destroy(entry, as: .leftover)
        }
        guard entry.status.kind == .regular else { return try planLinkOrSpecial(entry) }
        let file = StoredFile(entry, keys: context.keys)
        var ruling = try rules.ruling(for: file)
        // The marker of a container inside this one goes only with that container.
        if isExcluded(entry, ruling) || (entry.name == Marker.name && !ruling.wipes) { return false }
        if try isSidecarOfOldDatabase(file) { return true }
        // A file whose neighbours cannot be read is planned by itself.
        if let main = (try? file.mainFile()) ?? nil, !exclusions.contains(main.entry.status) {
            let theirs = try rules.ruling(for: main)
            if try main.leadsSidecars() || command.habits.joinsProtectedSidecars
                || (command.habits.makesFilesOrdinary && isInside(entry.path) && !theirs.wipes)
            {
                if builder.command == .sanitize, ruling.destroys, theirs.keepsAsItIs {
                    builder.skip(entry.path, as: .wipe, Sidecar.reason, error: Sidecar.cannotPart(entry.fullPath))
                } else if ruling.changes, !theirs.changes {
                    builder.warnOfEntry("\(entry.path) stays with its database, since it may hold committed rows")
                }
                // It follows its database, which tells the ledger if they stay.
                return true
            }
            // Of protected files only the names can be seen, so a rule of its own comes first.
            ruling = ruling ?? theirs
        }
        return try plan(file, ruling)
    }

    /// Only its database's rule shows that.
    private func isSidecarOfOldDatabase(_ file: StoredFile) throws -> Bool {
        guard builder.command == .migrate, let name = Sidecar.mainName(of: file.name),
            let main = try file.regularSiblings([name]).first, main.size > 0,
            try rules.ruling(for: main).protecting?.source?.name == .sqlcipher
        else { return false }
        return try main.form() == .plain && file.looksLikeSidecar()
    }

    private func plan(_ file: StoredFile, _ ruling: Ruling?) throws -> Bool {
        rules.noteApplied(ruling)
        let path = file.entry.path
        let facts = ExaminedFile(file, transparency: rules.transparency(of: path), examiner: examiner)
        var decision = try command.decide(facts, ruling)
        if file.openFile != nil, try file.form().isUnderUnknownKey {
            if let inner, path.isWithin(inner), case .change(.unprotect, _, _, _, _) = decision.outcome {
                decision = Decision(.skip(reason: "it is protected as part of the container \(inner)"))
            }
            if inner.map(path.isWithin) != true { summary.underUnknownKey = path }
        }
        if case .keepWithKeys = decision.outcome { summary.keptWithKeys = file.entry.fullPath }
        let goes = try recorder.record(decision, for: facts)
        if !goes, ruling == nil { summary.filesWithoutRule += 1 }
        return goes
    }

    private func planLinkOrSpecial(_ entry: Entry) throws -> Bool {
        let ruling = try rules.ruling(
            from: matcher.match(entry.path, isDirectory: false, modified: entry.status.modified.tv_sec))
        if isExcluded(entry, ruling) { return false }
        return try links.plan(entry, ruling, isNeeded: sets.needs(entry.path))
    }

    private func isExcluded(_ entry: Entry, _ ruling: Ruling?) -> Bool {
        guard exclusions.contains(entry.status) else { return false }
        if ruling.changes { builder.skip(entry.path, "scrubjay itself is using it") }
        return true
    }
}
