/// Protects, lifts, upgrades and wipes, as the policy says.
struct MigrateCommand: ContainerCommand {
    let consultedRules: [Plan.Command] = [.migrate]
    let habits: CommandHabits = CommandHabits(
        needsKnownInstall: true, settlesConflicts: true, makesFilesOrdinary: true, followsAppRules: true,
        holdsToRecord: true)
    var options: Plan.MigrateOptions = Plan.MigrateOptions()

    func review(_ policy: Policy, layout: Profile, root: BytePath) throws -> [String] {
        guard policy.text.isEmpty, !options.isTransparent, (policy.profile ?? layout) != .iosApp else { return [] }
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

    func ruling(from rules: MatchedRules) -> Ruling? {
        guard let ruling = rules.first(for: .migrate) else { return nil }
        let isCache = ruling.action == .wipe && ruling.rule.actions[.purge] == .wipe
        return isCache && options.keepsCaches ? ruling.with(.keep) : ruling
    }

    /// It is protected byte for byte. Where no rule gives it a class, it gets the strongest that needs no unlock.
    func rulingInAside(own: Ruling?, original: Ruling?) -> Ruling? {
        let protection = original.protecting?.protection ?? .completeUnlessOpen
        return .builtIn(.protect(Protecting(namedClass: protection, rebuilds: false)), "it was set aside in a conflict")
    }

    func looksInside(_ ruling: Ruling?, rulesReachInside: @autoclosure () -> Bool) -> Bool {
        !ruling.keeps || rulesReachInside()
    }

    func wish(forDirectory present: ProtectionClass?, isContainer: Bool, _ ruling: Ruling?) -> DirectoryWish {
        let own = Protecting(namedClass: options.protection, isTransparent: options.isTransparent)
        guard let wanted = isContainer ? own : ruling.protecting, wanted.isTransparent else {
            return present.map(DirectoryWish.become) ?? .leave
        }
        return .become(wanted.namedClass ?? present ?? .untilFirstUnlock)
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

    func decide(_ file: some FileFacts, _ ruling: Ruling?) throws -> Decision {
        if file.transparency != .outside { return try decideInsideTransparentDirectory(file, ruling) }
        guard let ruling else { return try upgrade(file, nil) }
        return try decideOutsideTransparentDirectories(file, ruling)
    }

    func decideOutsideTransparentDirectories(_ file: some FileFacts, _ ruling: Ruling) throws -> Decision {
        switch ruling.action {
        case .protect(let protecting): try protect(file, protecting, reason: ruling.reason)
        case .lift(let selection, let accessibility):
            try Decision(refusingOnError: .lift, ruling) { try lift(file, selection, accessibility, by: ruling.rule) }
        case .redact: try Decision(refusingOnError: .redact, ruling) { try redact(file, ruling) }
        case .keep, .mask, .truncate, .wipe: try Decision(following: ruling, for: file)
        }
    }

    /// The directory protects it, so what was protected by itself becomes an ordinary file again.
    private func decideInsideTransparentDirectory(_ file: some FileFacts, _ ruling: Ruling?) throws -> Decision {
        let decision = try Decision(following: ruling, for: file)
        guard case .keep = decision.outcome else { return decision }
        if case .protectedFile(_, isOurs: false) = try file.form(), file.transparency == .pending,
            !ruling.keeps
        {
            return unreadable(file)
        }
        return try file.form().isOurs ? RevertCommand().decide(file, nil) : decision
    }

    func protect(_ file: some FileFacts, _ protecting: Protecting, reason: String) throws -> Decision {
        if protecting.isTransparent {
            throw ScrubJayError.cannotConvert(
                file.fullPath, "it is a file, and only a directory can be transparent",
                "make its rule match the directory itself, as /data does")
        }
        switch try file.form() {
        case .plain: return try protectAsFiles(file, protecting, reason: reason)
        case .plainDatabase: return try protectDatabase(file, protecting, reason: reason)
        case .protectedFile(_, isOurs: false): return unreadable(file)
        case .protectedFile: return try upgrade(file, protecting)
        case .protectedDatabase(let protection, isOurs: true):
            return try upgradeDatabase(file, from: protection, protecting)
        case .protectedDatabase:
            // What is not whole pages only happens to start like a database of ours.
            return try file.size % 512 == 0 ? unreadable(file) : protectAsFiles(file, protecting, reason: reason)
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

    private func protectAsFiles(_ file: some FileFacts, _ protecting: Protecting, reason: String) throws -> Decision {
        let reason =
            try file.hasProtectedTwin() ? "a protected copy exists; the original goes only if they match" : reason
        let obstacle = try file.obstacleToRenaming()
        return Decision(
            .change(.protect, .protect(protecting.protection), reason: reason, sidecars: .shared, obstacle: obstacle))
    }

    private func protectDatabase(_ file: some FileFacts, _ protecting: Protecting, reason: String) throws -> Decision {
        if try file.hasProtectedTwin() { return try protectAsFiles(file, protecting, reason: reason) }
        if let cause = try obstacleToConverting(file, protecting) {
            return try protectAsFiles(file, protecting, reason: Instruction.reason(forKeepingAsFiles: cause))
        }
        let work = Work.protectDatabase(protecting.protection)
        return Decision(.change(.protect, work, reason: "\(reason); it stays a live database", sidecars: .absorbed))
    }

    private func obstacleToConverting(_ file: some FileFacts, _ protecting: Protecting) throws -> String? {
        if !protecting.rebuilds { return "its rule says so" }
        if protecting.protection == .completeUnlessOpen { return "a live one cannot be complete-unless-open" }
        if try file.obstacleToCheckpoint() != nil { return "it has sidecars and another hard link" }
        return try file.obstacleToConverting()
    }

    /// Does what `upgrade` would, and also raises a file to a stronger class that its rule names.
    private func upgrade(_ file: some FileFacts, _ protecting: Protecting?) throws -> Decision {
        guard let named = protecting?.namedClass, case .protectedFile(let protection, isOurs: true) = try file.form(),
            protection != .completeUnlessOpen, protection.isWeaker(than: named)
        else { return try UpgradeCommand.upgrade(file, protecting) }
        return Decision(
            .change(.upgrade, .upgrade(from: protection, to: named), reason: Self.raised, sidecars: .untouched))
    }

    private func upgradeDatabase(_ file: some FileFacts, from protection: ProtectionClass, _ protecting: Protecting)
        throws
        -> Decision
    {
        guard let named = protecting.namedClass, protection.isWeaker(than: named) else { return .keep }
        // A live database cannot be complete-unless-open, so it gets the next class up.
        let work = Work.upgradeDatabase(from: protection, to: named == .completeUnlessOpen ? .complete : named)
        let obstacle = try file.obstacleToCheckpoint()
        return Decision(.change(.upgrade, work, reason: Self.raised, sidecars: .absorbed, obstacle: obstacle))
    }

    private func lift(
        _ file: some FileFacts, _ selection: EntrySelection, _ accessibility: Keychain.Accessibility,
        by rule: Policy.Rule
    ) throws -> Decision {
        switch try file.form() {
        case .protectedFile, .misnamedProtectedFile: return try upgrade(file, nil)
        case .protectedDatabase: return .keep
        case .foreignAge: throw ScrubJayError.cannotEditProtected(file.fullPath, as: .lift)
        case .plain, .plainDatabase: break
        }
        let entries = try file.entries(selection)
        let work = Work.lift(keys: entries.keyPaths, accessibility, selection.dialect)
        var decision = Decision(
            entries.keyPaths.isEmpty ? .keep : .change(.lift, work, reason: rule.reason, sidecars: .untouched),
            warnings: entries.warnings(for: file.path, as: .lift))
        if selection.keys == nil, !entries.certainlyLeft.isEmpty {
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
        if selection.keys == nil, !rule.isBuiltIn, present.isEmpty, try !file.wasLifted(nil) {
            decision.warnings.append("nothing in \(file.path) looks like a secret to lift; its rule can name \"keys\"")
        }
        for key in selection.keys ?? [] where try !present.contains(key) && !file.wasLifted(key) {
            decision.warnings.append("\(file.path) has no value at '\(key.printable)' to lift")
        }
        return decision
    }

    private func redact(_ file: some FileFacts, _ ruling: Ruling) throws -> Decision {
        switch try file.form() {
        case .protectedFile, .misnamedProtectedFile: try upgrade(file, nil)
        case .plain, .plainDatabase, .protectedDatabase, .foreignAge: try Decision(following: ruling, for: file)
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
