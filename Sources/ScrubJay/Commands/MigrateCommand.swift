/// Protects, lifts, upgrades and wipes, as the policy says.
struct MigrateCommand: ContainerCommand {
    let consultedRules: [Plan.Command] = [.migrate]
    let habits: CommandHabits = CommandHabits(
        needsKnownInstall: true, settlesConflicts: true, makesFilesOrdinary: true, followsAppRules: true,
        holdsToRecord: true)
    var keepsCaches: Bool = false
    /// Whether all of the container becomes a transparent directory, and of which class.
    var isTransparent: Bool = false
    var protection: ProtectionClass?

    func review(_ policy: Policy, layout: Profile, root: BytePath) throws -> [String] {
        guard policy.text.isEmpty, !isTransparent, (policy.profile ?? layout) != .iosApp else { return [] }
        let cause: Message =
            policy.profile.map { "the profile \($0.rawValue) has no rules for migrate" }
            ?? "\(root) does not look like an iOS app container"
        throw ScrubJayError(.usage, cause, remedy: .givePolicy)
    }

    func begin(_ context: PlanningContext) throws {
        if try !context.addRemembering(), context.installation?.isUnmarked == true {
            context.addMark("the first run with scrubjay; items are kept")
        }
    }

    func verdict(from rules: MatchedRules) -> Verdict? {
        guard let verdict = rules.first(for: .migrate) else { return nil }
        let isCache = verdict.action == .wipe && verdict.rule.actions[.purge] == .wipe
        return isCache && keepsCaches ? verdict.with(.keep) : verdict
    }

    /// It is protected byte for byte. Where no rule gives it a class, it gets the strongest that needs no unlock.
    func verdictInAside(own: Verdict?, original: Verdict?) -> Verdict? {
        .builtIn(.protect, "it was set aside in a conflict") {
            $0.namedProtection = original?.action == .protect ? original?.rule.protection : .completeUnlessOpen
            $0.rebuilds = false
        }
    }

    func looksInside(_ verdict: Verdict?, rulesReachInside: @autoclosure () -> Bool) -> Bool {
        verdict?.action != .keep || rulesReachInside()
    }

    func wish(forDirectory present: ProtectionClass?, isContainer: Bool, _ verdict: Verdict?) -> DirectoryWish {
        guard isContainer ? isTransparent : verdict?.action == .protect && verdict?.rule.isTransparent == true else {
            return present.map(DirectoryWish.become) ?? .leave
        }
        return .become((isContainer ? protection : verdict?.rule.namedProtection) ?? present ?? .untilFirstUnlock)
    }

    func end(_ context: PlanningContext, after walk: WalkSummary) throws {
        if !walk.transparent.isEmpty {
            try PutBackPlanner(context).add(place: { path, _ in
                walk.transparent.first { path.isWithin($0.path) }?.transparency
            })
        }
        try requireClasses(context, of: walk.transparent)
        for path in try walk.closedDirectory == nil ? context.conversions().forgetRenamed() : [] {
            let error = ScrubJayError(
                .conflict,
                "\(context.container.root.path.appending(path)) should be a transparent directory, and is not",
                hint:
                    "check that its volume is mounted; if it is gone, make it anew, or have 'scrubjay revert' forget it"
            )
            context.builder.skip(path.isEmpty ? "." : path, as: .convert, "the home has it on record", error: error)
        }
    }

    /// A directory whose class nobody has named gets that of the best-protected data that goes into it.
    private func requireClasses(_ context: PlanningContext, of zones: [PathRules.Zone]) throws {
        var floors: [BytePath: ProtectionClass] = [:]
        for (path, protection, _) in zones {
            let needed = Set(context.builder.decryptingSteps(in: path).flatMap(\.instruction.traits.keyClasses))
            let strongest = needed.map(\.directoryClass).max { $0.isWeaker(than: $1) }
            if let strongest, protection.isWeaker(than: strongest) { floors[path] = strongest }
        }
        guard !floors.isEmpty else { return }
        guard !context.classFloors.isEmpty else { throw StrongerClassesNeeded(floors: floors) }
        context.builder.warn("data of a stronger class gets the one that is named for its transparent directory")
    }

    func decide(_ file: some FileFacts, _ verdict: Verdict?) throws -> Decision {
        if file.transparency != .outside { return try decideInsideTransparentDirectory(file, verdict) }
        guard let verdict else { return try upgrade(file, nil) }
        let rule = verdict.rule
        return switch verdict.action {
        case .protect: try protect(file, rule)
        case .lift: try RuleActions.refusingOnError(.lift, rule) { try lift(file, rule) }
        case .redact: try RuleActions.refusingOnError(.redact, rule) { try redact(file, rule) }
        case .keep, .mask, .truncate, .wipe: try RuleActions.decide(file, verdict)
        }
    }

    /// The directory protects it, so what was protected by itself becomes an ordinary file again.
    private func decideInsideTransparentDirectory(_ file: some FileFacts, _ verdict: Verdict?) throws -> Decision {
        let decision = try RuleActions.decide(file, verdict)
        guard case .keep = decision.outcome else { return decision }
        if case .protectedFile(_, isOurs: false) = try file.form(), file.transparency == .pending,
            verdict?.action != .keep
        {
            return unreadable(file)
        }
        return try file.form().isOurs ? RevertCommand().decide(file, nil) : decision
    }

    func protect(_ file: some FileFacts, _ rule: Policy.Rule) throws -> Decision {
        if rule.isTransparent {
            throw ScrubJayError.cannotConvert(
                file.fullPath, "it is a file, and only a directory can be transparent",
                "make its rule match the directory itself, as /data does")
        }
        switch try file.form() {
        case .plain: return try protectAsFiles(file, rule, reason: rule.reason)
        case .plainDatabase: return try protectDatabase(file, rule)
        case .protectedFile(_, isOurs: false): return unreadable(file)
        case .protectedFile: return try upgrade(file, rule)
        case .protectedDatabase(let protection, isOurs: true): return try upgradeDatabase(file, from: protection, rule)
        case .protectedDatabase:
            // What is not whole pages only happens to start like a database of ours.
            return try file.size % 512 == 0 ? unreadable(file) : protectAsFiles(file, rule, reason: rule.reason)
        case .misnamedProtectedFile(isOurs: true):
            return Decision(.refuse(.protect, reason: "the app would not find it", .lostSuffix(file.fullPath)))
        case .misnamedProtectedFile: return Decision(.skip(reason: "somebody else's protected file"))
        case .foreignAge: return Decision(.skip(reason: "somebody else's age file"))
        }
    }

    private func unreadable(_ file: some FileFacts) -> Decision {
        guard Aside.originalPath(of: file.path) == nil else {
            return Decision(.skip(reason: "it is under an unknown key"))
        }
        let error = file.unknownKeyError().followed(
            by: "", hint: "restore a backup of its time; if the app does not need it, wipe it, or have a rule keep it")
        return Decision(.refuse(.protect, reason: "the app could not read it", error))
    }

    private func protectAsFiles(_ file: some FileFacts, _ rule: Policy.Rule, reason: String) throws -> Decision {
        let reason =
            try file.hasProtectedTwin() ? "a protected copy exists; the original goes only if they match" : reason
        let obstacle = try file.obstacleToRenaming()
        return Decision(
            .change(.protect, .protect(rule.protection), reason: reason, sidecars: .shared, obstacle: obstacle))
    }

    private func protectDatabase(_ file: some FileFacts, _ rule: Policy.Rule) throws -> Decision {
        if try file.hasProtectedTwin() { return try protectAsFiles(file, rule, reason: rule.reason) }
        if let cause = try obstacleToConverting(file, rule) {
            return try protectAsFiles(file, rule, reason: Instruction.reason(forKeepingAsFiles: cause))
        }
        let reason = "\(rule.reason); it stays a live database"
        return Decision(.change(.protect, .protectDatabase(rule.protection), reason: reason, sidecars: .absorbed))
    }

    private func obstacleToConverting(_ file: some FileFacts, _ rule: Policy.Rule) throws -> String? {
        if !rule.rebuilds { return "its rule says so" }
        if rule.protection == .completeUnlessOpen { return "a live one cannot be complete-unless-open" }
        if try file.obstacleToCheckpoint() != nil { return "it has sidecars and another hard link" }
        return try file.obstacleToConverting()
    }

    /// Does what `upgrade` would, and also raises a file to a stronger class that its rule names.
    private func upgrade(_ file: some FileFacts, _ rule: Policy.Rule?) throws -> Decision {
        guard let named = rule?.namedProtection, case .protectedFile(let protection, isOurs: true) = try file.form(),
            protection != .completeUnlessOpen, protection.isWeaker(than: named)
        else { return try UpgradeCommand.upgrade(file, rule) }
        return Decision(
            .change(.upgrade, .upgrade(from: protection, to: named), reason: Self.raised, sidecars: .untouched))
    }

    private func upgradeDatabase(_ file: some FileFacts, from protection: ProtectionClass, _ rule: Policy.Rule) throws
        -> Decision
    {
        guard let named = rule.namedProtection, protection.isWeaker(than: named) else { return .keep }
        // A live database cannot be complete-unless-open, so it gets the next class up.
        let work = Work.upgradeDatabase(from: protection, to: named == .completeUnlessOpen ? .complete : named)
        let obstacle = try file.obstacleToCheckpoint()
        return Decision(.change(.upgrade, work, reason: Self.raised, sidecars: .absorbed, obstacle: obstacle))
    }

    func lift(_ file: some FileFacts, _ rule: Policy.Rule) throws -> Decision {
        switch try file.form() {
        case .protectedFile, .misnamedProtectedFile: return try upgrade(file, rule)
        case .protectedDatabase: return .keep
        case .foreignAge: return RuleActions.cannotEdit(file, as: .lift, rule)
        case .plain, .plainDatabase: break
        }
        let entries = try file.entries(named: rule.keys, in: rule.dialect)
        var decision = RuleActions.takeOut(
            entries, of: file, as: .lift, .lift(keys: entries.keyPaths, rule.accessibility, rule.dialect), rule)
        if rule.keys == nil, !entries.certainlyLeft.isEmpty {
            decision.warnings = entries.caveats.map { "\(file.path): \($0)" }
            decision.shortfall = ScrubJayError(
                .unsupported,
                "\(file.fullPath) keeps a secret that is no entry's value, and cannot be lifted: \(entries.certainlyLeft.abridged)",
                hint:
                    "take it out by hand, as from a comment; or protect the whole file, or accept the finding in the policy"
            )
        }
        // A key that is neither in the file nor in the keychain is likely a slip in the policy.
        let present = Set(entries.keyPaths.flatMap(\.withEnclosingKeyPaths))
        if rule.keys == nil, !rule.isBuiltIn, present.isEmpty, try !file.wasLifted(nil) {
            decision.warnings.append("nothing in \(file.path) looks like a secret to lift; its rule can name \"keys\"")
        }
        for key in rule.keys ?? [] where try !present.contains(key) && !file.wasLifted(key) {
            decision.warnings.append("\(file.path) has no value at '\(key.printable)' to lift")
        }
        return decision
    }

    private func redact(_ file: some FileFacts, _ rule: Policy.Rule) throws -> Decision {
        switch try file.form() {
        case .protectedFile, .misnamedProtectedFile: try upgrade(file, rule)
        case .plain, .plainDatabase, .protectedDatabase, .foreignAge: try RuleActions.redact(file, rule)
        }
    }

    private static let raised: String = "its rule names a stronger class"
}

/// Thrown to have a migration planned again, with these classes for its transparent directories.
struct StrongerClassesNeeded: Error {
    let floors: [BytePath: ProtectionClass]
}

extension KeyClass {
    /// The weakest class of a directory that can be opened only when this key can be had.
    fileprivate var directoryClass: ProtectionClass {
        switch self {
        case .complete, .unlessOpen, .passcodeSet: .complete
        case .sinceBoot: .untilFirstUnlock
        case .always: .alwaysAvailable
        }
    }
}
