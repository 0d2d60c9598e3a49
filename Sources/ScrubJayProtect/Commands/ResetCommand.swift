import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayVault
import ScrubJayWipe

/// Wipes the app's data, clears its items and erases its keys.
package struct ResetCommand: ContainerCommand {
    package static let wipeOfAside: Ruling = .builtIn(.wipe, "it was set aside in a conflict")
    private static let underErasedKeys: String = "protected under the keys that are erased"
    private static let neededByOriginal: ScrubJayError = ScrubJayError(
        .conflict,
        "the app's file keys were not erased, since this is a copy and the original's transparent directories need them",
        hint: "wiping this copy destroys its data, and leaves the original whole")

    package let consultedRules: [Plan.Command] = [.reset, .logout, .purge, .migrate]
    package let habits: CommandHabits = CommandHabits(
        needsKnownInstall: true, sharedKeys: .destroys, mustDestroy: true, followsAppRules: true, strays: .asInside,
        holdsToRecord: true, clearsBrowser: true)

    package init() {}

    package func review(_ policy: Policy, layout: Profile, root: BytePath) -> [String] {
        policy.warnings(ofNoRulesFor: root, layout: layout, reach: "items, keys and protected files")
    }

    /// Without a rule of its own, it wipes what another command would wipe or protect, and redacts what one would edit.
    package func ruling(from rules: MatchedRules) -> Ruling? {
        if let own = rules.first(for: .reset) { return own }
        let others = consultedRules.dropFirst().compactMap(rules.first)
        if let owning = others.first(where: { [.wipe, .protect].contains($0.action.word) }) {
            return owning.with(.wipe)
        }
        guard let editing = others.first(where: { $0.action.word != .keep }) else { return nil }
        guard case .lift(let selection, _) = editing.action else { return editing }
        return editing.with(.redact(Redaction(entries: selection)))
    }

    /// All of it is under the keys, so it goes unless the user's own rule for `reset` says otherwise.
    package func rulingInTransparentDirectory(from rules: MatchedRules) -> Ruling? {
        if let own = rules.first(for: .reset), !own.rule.isBuiltIn || own.action.word == .keep { return own }
        return .builtIn(.wipe, Self.underErasedKeys)
    }

    package func rulingInAside(own: Ruling?, original: Ruling?) -> Ruling? { Self.wipeOfAside }

    /// Whether it is known, without a walk, that no rule of the user's keeps anything in the home's own container.
    static func keepsNothing(in context: PlanningContext) throws -> Bool {
        guard let identity = context.identity,
            try DirectoryRecord(of: identity.app, on: identity.device).container
                == Host.resolve(context.container.root.path)
        else { return false }
        try context.recallPolicy()
        return context.ownPolicy.rules.allSatisfy { ($0.actions[.reset] ?? .wipe) == .wipe }
    }

    /// For an entry of a half-converted tree: whether something other than a rule of the user's may keep it.
    static func mayBeKept(_ entry: Entry) throws -> Bool {
        if entry.path == Marker.name || ProfileText.alwaysKept.contains(entry.path.description) { return true }
        guard entry.status.kind == .directory else { return false }
        return try entry.isHome() || entry.directory.openDirectory(entry.name).status(of: Marker.name) != nil
    }

    /// These hold none of the app's data.
    package func outlivesKeys(_ path: BytePath) -> Bool { path == Marker.name || path == Profile.metadataName }

    package func decide(_ file: some FileFacts, _ ruling: Ruling?) throws -> Decision {
        // It could not outlive the keys, so only a rule for reset itself has it edited.
        if ruling.redaction != nil, ruling?.rule.actions[.reset] == nil,
            case .protectedFile(_, isOurs: true) = try file.form()
        {
            return .wipe(Self.underErasedKeys)
        }
        if ruling.changes {
            var decision = try Decision(following: ruling, for: file)
            decision.comesLast =
                ruling?.rule.isBuiltIn == true && file.transparency == .outside && Browser.lastMarks.contains(file.path)
            return decision
        }
        if try file.form().isOurs { return ruling == nil ? .wipe(Self.underErasedKeys) : Decision(.keepWithKeys) }
        guard file.mayBeOurs else { return .keep }
        let error = ScrubJayError(
            .locked, "\(file.fullPath) may be under one of the app's keys, which only an unlock can tell",
            remedy: .unlock)
        return Decision(.refuse(.wipe, reason: "an age file that another program wrote", error))
    }

    /// The keys go last, since the next run could not tell this app's files from another's without them.
    package func end(_ context: PlanningContext, after walk: WalkSummary) throws {
        if walk.filesWithoutRule > 0 {
            context.builder.warn("unprotected files that no rule names stay: \(walk.filesWithoutRule)")
        }
        guard let identity = context.identity else { return }
        let keptFiles = try keptFilesWithLiftedSecrets(of: identity, in: context)
        try context.addClearing("the app's keychain items", keeping: keptFiles.map(\.pattern), in: .closing)
        try context.addDesktopClearing()
        let conversions = try context.conversions()
        if !context.builder.hasWork, !walk.hasWorkInRoots, conversions.lost.isEmpty,
            try context.store.map(ResetStamp.init)?.holds() == true
        {
            return
        }
        let obstacle =
            conversions.originalHasDirectories
            ? Self.neededByOriginal : obstacleToErasure(walk, context)
        let directories = obstacle == nil ? walk.transparent : []
        // A directory cannot change its key, so it is plain, and all but empty, while the keys are replaced.
        let emptied = Instruction.Prerequisite(
            actions: [.wipe], consequence: "it keeps its key, since not all in it was wiped")
        for (path, protection, _) in directories {
            _ = try conversions.assess(path, from: protection, to: nil, needsRoom: false)
            try conversions.add(
                Conversion(old: protection, way: .wholeCopy, keepsRecord: true), at: path, after: emptied)
        }
        for purpose in KeySet.Purpose.allCases where try hasKeys(purpose, identity) {
            let reason = "no copy of the app's \(purpose == .files ? "files" : "keychain items") opens without it"
            if purpose == .files, let obstacle {
                context.builder.skip(identity.path(of: purpose), as: .eraseKeys, reason, error: obstacle)
            } else if purpose == .keychain, let kept = keptFiles.first?.shown {
                let error = ScrubJayError(
                    .conflict,
                    "the app's keychain keys were not erased, since \(kept) stays, and its lifted secrets need them",
                    hint: "revert first; without the rule that keeps it, reset destroys them")
                context.builder.skip(identity.path(of: purpose), as: .eraseKeys, reason, error: error)
            } else {
                let converted = Instruction.Prerequisite(
                    actions: [.convert], consequence: "the keys stay, since a directory needs them")
                context.builder.add(
                    Instruction(.eraseKeys, .eraseKeys(purpose), reason, after: purpose == .files ? converted : nil),
                    path: identity.path(of: purpose),
                    assurance: try VolumeAssurances().assurance(in: identity.device.directory), in: .closing)
            }
        }
        let tree = Tree(root: context.container.root)
        let interrupted = try conversions.lost.filter { lost in
            try ignoring(.noSuchEntry) { try tree.directory(at: lost.path) } != nil
        }
        let canEncrypt = context.container.root.file.encryptionSupport == .available
        for (path, protection) in directories.map({ ($0.path, $0.protection) }) + (obstacle == nil ? interrupted : []) {
            let conversion = canEncrypt ? Conversion(new: protection, way: .wholeCopy) : Conversion(way: .recordOnly)
            try conversions.add(conversion, at: path, after: .conversion, in: .closing)
        }
    }

    private func keptFilesWithLiftedSecrets(of identity: AppIdentity, in context: PlanningContext) throws
        -> [LiftedFile]
    {
        guard Self.keepsAnything(context) else { return [] }
        var matcher = LiftedFileMatcher(commands: [.reset])
        return try LiftedFile.all(of: identity, in: context.container, roots: context.roots).filter {
            try matcher.rules(for: $0).first(for: .reset).keeps
                && (Host.status(of: context.container.fullPath(of: $0.shown)) != nil
                    || context.roots.contains(where: \.isAway))
        }
    }

    /// By a rule of the user's own.
    private static func keepsAnything(_ context: PlanningContext) -> Bool {
        let rules = ([context.container.policy] + context.roots.map(\.policy)).flatMap(\.rules)
        return rules.contains { !$0.isBuiltIn && $0.actions[.reset] == .keep }
    }

    private func hasKeys(_ purpose: KeySet.Purpose, _ identity: AppIdentity) throws -> Bool {
        try identity.device.withHome(.shared) { home in
            guard let folder = try home.folder(of: identity.app) else { return false }
            return try folder.status(of: purpose.fileName) != nil || !folder.leftovers(of: purpose.fileName).isEmpty
        }
    }

    private func obstacleToErasure(_ walk: WalkSummary, _ context: PlanningContext) -> ScrubJayError? {
        if let kept = walk.keptWithKeys {
            return ScrubJayError(
                .conflict, "the app's file keys were not erased, since \(kept) stays, and needs them",
                hint: "revert first; without the rule that keeps it, reset destroys it")
        }
        if let closed = walk.closedDirectory {
            return ScrubJayError(
                .locked, "the app's file keys were not erased, since \(closed) must be emptied first", remedy: .unlock)
        }
        if let root = context.roots.first(where: { $0.isAway && ($0.isUnmounted || Self.keepsAnything(context)) }) {
            return root.absence.followed(by: "; the app's file keys were not erased, since files there may need them")
        }
        guard let path = walk.unexamined, Self.keepsAnything(context) else { return nil }
        return ScrubJayError(
            .conflict, "the app's file keys were not erased, since a rule may keep files in \(path) that need them",
            hint: "make it readable, then repeat the command")
    }
}
