import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayTrees
import ScrubJayVault

/// Plans the files of a set, before the walk meets them one by one: a store is changed whole or not at all.
final class SetPlanner {
    /// A file of a set, and what the command wants for it.
    private struct SetFile {
        let path: BytePath
        let isEssential: Bool
        var ruling: Ruling?
        var decision: Decision
        /// A database has its own way with its sidecars, and takes no part in the set's unit.
        let isOnItsOwn: Bool

        var change: (action: Plan.Step.Action, work: Work, reason: String, obstacle: ScrubJayError?)? {
            guard case .change(let action, let work, let reason, _, let obstacle) = decision.outcome else { return nil }
            return (action, work, reason, obstacle)
        }

        var changesForm: Bool { change?.action == .protect || change?.action == .unprotect }
        var destroys: Bool { change?.action == .wipe || change?.action == .truncate }
    }

    private let command: any ContainerCommand
    private let rules: PathRules
    private let examiner: FileExaminer
    private let recorder: DecisionRecorder
    private let exclusions: Exclusions
    private let tree: Tree
    /// The files that are dealt with here, and whether each will be gone.
    private var planned: [BytePath: Bool] = [:]
    /// The latest store that takes up a whole directory, and whether it is to be wiped.
    private var enclosing: (set: FileSet, isWiped: Bool)?
    /// A protected file that stays although the command would have wiped it.
    private(set) var heldBack: BytePath?

    private var context: PlanningContext { examiner.context }

    init(_ command: any ContainerCommand, rules: PathRules, examiner: FileExaminer, recorder: DecisionRecorder) throws {
        self.command = command
        self.rules = rules
        self.examiner = examiner
        self.recorder = recorder
        exclusions = try examiner.context.exclusions()
        tree = Tree(root: examiner.context.container.root)
    }

    /// Whether the entry will be gone, or nil if it is still to be planned. Each path is asked about once.
    func outcome(of path: BytePath) -> Bool? { planned.isEmpty ? nil : planned.removeValue(forKey: path) }

    /// Whether a directory or link is a part of a store that stays.
    func needs(_ path: BytePath) -> Bool {
        guard let (set, isWiped) = enclosing else { return false }
        return !isWiped && set.needs(path)
    }

    func plan(in directory: BytePath, names: [BytePath]) throws {
        if let enclosing, directory.isWithin(enclosing.set.directory) { return }
        for set in FileSetFinder(in: directory, names: names).sets() {
            if set.isTree { enclosing = (set, false) }
            let isTaken = set.names.contains { planned[directory.appending($0)] != nil }
            guard !isTaken, set.kind != .file || command.habits.settlesConflicts else { continue }
            do {
                try plan(set)
            } catch let error as ScrubJayError where error.code != .cancelled {
                // The walk meets the same error in a single file.
                if set.kind != .file { try leave(set, because: error) }
            }
        }
    }

    private func plan(_ set: FileSet) throws {
        try rules.matcher.noteAge(of: set, in: tree)
        var paths: [BytePath] = []
        try set.forEachMember(in: tree) { if !exclusions.contains($0.status) { paths.append($0.path) } }
        // Most single files are in no conflict, and then there is no need to decide on them twice.
        if set.kind == .file {
            guard let conflict = try conflict(in: set, paths) else { return }
            return try settle(conflict, in: set, members: paths.compactMap { try member($0, of: set) })
        }
        guard paths.count > 1 else { return }
        var members = try paths.compactMap { try member($0, of: set) }
        try unify(&members, of: set)
        if command.habits.settlesConflicts, members.contains(where: { $0.isEssential && $0.changesForm }),
            let conflict = try conflict(in: set, paths)
        {
            return try settle(conflict, in: set, members: members)
        }
        try addUnit(of: set, members, all: paths)
    }

    private func conflict(in set: FileSet, _ paths: [BytePath]) throws -> Conflict? {
        try Conflict(in: set, members: paths, tree: tree, keys: context.keys, meter: context.meter) { file in
            let content = try PlainContent(file.file())
            guard let scheme = try rules.ruling(for: file).protecting?.source, scheme.name != .sqlcipher,
                let keychain = context.identity?.keychain, try scheme.mayHaveWritten(content)
            else { return content }
            return try scheme.plaintext(of: content, with: keychain)
        }
    }

    private func examine(_ path: BytePath, standsAlone: Bool = false) throws -> ExaminedFile {
        guard let entry = try tree.entry(at: path) else { throw ScrubJayError.changed(tree.root.path.appending(path)) }
        let file = ExaminedFile(
            StoredFile(entry, keys: context.keys), transparency: rules.transparency(of: path), examiner: examiner)
        file.standsAlone = standsAlone
        return file
    }

    /// Nil for what is no regular file, and for a sidecar, which follows its database.
    private func member(_ path: BytePath, of set: FileSet, standsAlone: Bool = false) throws -> SetFile? {
        try context.meter.advance()
        let file = try examine(path, standsAlone: standsAlone)
        guard file.stored.entry.status.kind == .regular, (try? file.stored.mainFile()) ?? nil == nil else { return nil }
        let ruling = try rules.ruling(for: file.stored)
        let decision = try command.decide(file, ruling)
        let isOnItsOwn =
            set.kind == .file
            || (file.stored.openFile != nil || ruling.changes)
                && (try? file.stored.isDatabase() || !file.stored.protectedSidecars().isEmpty) == true
        return SetFile(
            path: path, isEssential: set.isEssential(path), ruling: ruling, decision: decision, isOnItsOwn: isOnItsOwn
        )
    }

    /// A rule that protects a part of a store protects all of it, unless another keeps its anchor. One that wipes a part is
    /// not followed.
    private func unify(_ members: inout [SetFile], of set: FileSet) throws {
        let essential = members.indices.filter { members[$0].isEssential && !members[$0].isOnItsOwn }
        let plain = essential.filter { members[$0].path.plainName == nil }
        if let leader = plain.first(where: { members[$0].change?.action == .protect }).flatMap({ members[$0].ruling }) {
            guard !members.contains(where: { $0.path == set.anchor && $0.ruling.keeps }) else {
                for index in members.indices
                where members[index].changesForm || (members[index].isEssential && members[index].destroys) {
                    hold(&members[index])
                }
                let error = ScrubJayError(
                    .conflict,
                    "none of the \(set.kind.rawValue) \(set.subject) is protected, since a rule keeps \(set.anchor)",
                    hint: "have the rules keep all of the store, or protect all of it")
                return context.builder.skip(set.anchor, as: .protect, FileSet.partReason, error: error)
            }
            for index in members.indices where members[index].path.plainName == nil && !members[index].changesForm {
                let isOverruled =
                    members[index].isEssential && (members[index].destroys || members[index].ruling.keeps)
                if isOverruled {
                    context.builder.warnOfEntry(
                        "\(members[index].path) is protected with the rest of its \(set.kind.rawValue)")
                }
                guard members[index].ruling == nil || isOverruled else {
                    continue
                }
                members[index].ruling = leader
                members[index].decision = try command.decide(examine(members[index].path), leader)
            }
        }
        var loss = FileSetLoss()
        for index in essential { loss.add(members[index].path, isDestroyed: members[index].destroys) }
        let spared = essential.filter { members[$0].destroys && loss.holdsBack(members[$0].path) }
        for index in spared { hold(&members[index]) }
        if let path = spared.map({ members[$0].path }).first(where: { $0.plainName != nil }) {
            heldBack = tree.root.path.appending(path)
        }
        // One that only its findings would have taken is named by the closing scan.
        if command.habits.mustDestroy, let ruled = spared.first(where: { members[$0].ruling.destroys }) {
            let path = members[ruled].path
            context.builder.skip(path, as: .wipe, FileSet.partReason, error: set.damage(without: path))
        } else if let first = spared.first {
            context.builder.warnOfEntry(set.damage(without: members[first].path).message)
        }
    }

    private func hold(_ member: inout SetFile) {
        member.decision = .keep
        planned[member.path] = false
    }

    /// Adds the steps of a store that have the same action as those of its data, with the anchor's first.
    private func addUnit(
        of set: FileSet, _ members: [SetFile], all: [BytePath], after earlier: Instruction? = nil,
        failure: ScrubJayError? = nil
    ) throws {
        for action in [Plan.Step.Action.wipe, .unprotect, .protect] {
            let joined = members.filter { !$0.isOnItsOwn && $0.change?.action == action }
            guard joined.contains(where: \.isEssential) else { continue }
            let isAnchor = { (member: SetFile) in member.path == set.anchor || member.path.plainName == set.anchor }
            let unit = joined.filter(isAnchor) + joined.filter { !isAnchor($0) }
            let group = Instruction.Group(set, others: Set(all).subtracting(unit.map(\.path)))
            let waits = action == .unprotect && rules.transparency(of: set.anchor) == .pending
            let obstacle = failure ?? unit.lazy.compactMap { $0.change?.obstacle }.first
            let isPlanned = try context.builder.add(count: unit.count, failure: obstacle) { index in
                let file = try examine(unit[index].path)
                let (work, own) = (unit[index].change?.work ?? .nothing, unit[index].change?.reason ?? "")
                let reason = "\(own); the \(set.kind.rawValue) changes whole"
                let prerequisite =
                    earlier.map { .settingAside($0, followsConversion: waits) }
                    ?? (waits ? Instruction.Prerequisite.conversion : nil)
                let instruction =
                    index == 0
                    ? Instruction(action, work, reason, after: prerequisite, group: group)
                    : recorder.joining(action, work, reason, followsConversion: waits)
                return try PlanBuilder.Participant(
                    instruction, file.stored.entry, copySize: action == .unprotect ? file.copySize(for: work) : nil)
            }
            if set.isTree, isPlanned, action == .wipe { enclosing = (set, true) }
            for member in unit {
                planned[member.path] = isPlanned && action == .wipe
                rules.noteApplied(member.ruling)
            }
        }
    }

    /// Without a winner, the steps that would change the form fail. With one, the other side is set aside first.
    private func settle(_ conflict: Conflict, in set: FileSet, members: [SetFile]) throws {
        let isStray =
            conflict.isOverSidecar && !members.contains { $0.destroys && conflict.protected.paths.contains($0.path) }
        guard isStray || members.contains(where: \.changesForm) else { return }
        let all = conflict.plain.paths + conflict.protected.paths
        let conflicts = ConflictPlanner(context, tree: tree)
        let settlement: (winner: Plan.Side, step: Instruction)
        do {
            let isProtecting = rules.transparency(of: set.anchor) == .outside && context.builder.command == .migrate
            let protection = members.lazy.compactMap { $0.change?.work.traits.protection }.first ?? .completeUnlessOpen
            settlement = try conflicts.setLoserAside(
                of: conflict, in: set, encryptingAs: isProtecting ? protection : nil,
                waits: rules.transparency(of: set.anchor) == .pending)
        } catch let error as ScrubJayError where error.code != .cancelled {
            let changing = members.filter(\.changesForm)
            for member in changing {
                context.builder.skip(
                    member.path, as: member.change?.action ?? .keep, "it exists in two forms", error: error)
            }
            if changing.isEmpty { context.builder.skip(conflict.plain.paths[0], "a stray sidecar", error: error) }
            for path in all { planned[path] = false }
            return
        }
        for path in conflict[settlement.winner.other].paths { planned[path] = false }
        var winners = try conflict[settlement.winner].paths.compactMap { try member($0, of: set, standsAlone: true) }
        if set.kind != .file { try unify(&winners, of: set) }
        try addUnit(of: set, winners, all: all, after: settlement.step)
        for member in winners where planned[member.path] == nil && member.change != nil {
            rules.noteApplied(member.ruling)
            planned[member.path] = try recorder.record(
                member.decision, for: examine(member.path, standsAlone: true), after: settlement.step)
        }
    }

    /// A store that cannot be seen whole is left whole, if the command wants anything of it.
    private func leave(_ set: FileSet, because error: ScrubJayError) throws {
        var wanted = false
        func note(_ entry: Entry) throws -> Bool {
            guard entry.status.kind == .regular else { return entry.status.kind == .directory }
            guard set.isEssential(entry.path), !entry.name.hasPrefix(ReservedName.prefix) else { return false }
            // One that cannot be decided on is named by the walk.
            guard let member = try? member(entry.path, of: set), member.changesForm || member.destroys else {
                return false
            }
            planned[entry.path] = false
            wanted = true
            return false
        }
        for name in set.names {
            guard let entry = try tree.entry(at: set.directory.appending(name)), try note(entry) else { continue }
            try tree.walk(below: entry.path, visit: note) { _, _ in }
        }
        guard wanted else { return }
        heldBack = tree.root.path.appending(set.subject)
        context.builder.skip(set.subject, "a \(set.kind.rawValue) changes whole or not at all", error: error)
    }
}
