import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayVault

/// Protects, lifts, upgrades and wipes, as the policy says.
package struct MigrateCommand: ContainerCommand {
    package let consultedRules: [Plan.Command] = [.migrate]
    package let habits: CommandHabits = CommandHabits(
        needsKnownInstall: true, settlesConflicts: true, makesFilesOrdinary: true, followsAppRules: true,
        holdsToRecord: true)
    package var options: Plan.MigrateOptions = Plan.MigrateOptions()

    package init(options: Plan.MigrateOptions = Plan.MigrateOptions()) {
        self.options = options
    }

    package func review(_ policy: Policy, layout: Profile, root: BytePath) throws -> [String] {
        guard policy.text.isEmpty, !options.isTransparent, (policy.profile ?? layout) != .iosApp else { return [] }
        let cause: Message =
            policy.profile.map { "the profile \($0.rawValue) has no rules for migrate" }
            ?? "\(root) does not look like an iOS app container"
        throw ScrubJayError(.usage, cause, remedy: .givePolicy)
    }

    package func begin(_ context: PlanningContext) throws {
        if try !context.addRemembering(), context.installation?.isUnmarked == true {
            context.addMark("the first run with scrubjay; items are kept")
        }
    }

    package func ruling(from rules: MatchedRules) -> Ruling? {
        guard let ruling = rules.first(for: .migrate) else { return nil }
        let isCache = ruling.action == .wipe && ruling.rule.actions[.purge] == .wipe
        return isCache && options.keepsCaches ? ruling.with(.keep) : ruling
    }

    /// It is protected byte for byte. Where no rule gives it a class, it gets the strongest that needs no unlock.
    package func rulingInAside(own: Ruling?, original: Ruling?) -> Ruling? {
        let protection = original.protecting?.protection ?? .completeUnlessOpen
        return .builtIn(.protect(Protecting(namedClass: protection, rebuilds: false)), "it was set aside in a conflict")
    }

    package func looksInside(_ ruling: Ruling?, rulesReachInside: @autoclosure () -> Bool) -> Bool {
        !ruling.keeps || rulesReachInside()
    }

    package func wish(forDirectory present: ProtectionClass?, isContainer: Bool, _ ruling: Ruling?) -> DirectoryWish {
        let own = Protecting(namedClass: options.protection, isTransparent: options.isTransparent)
        guard let wanted = isContainer ? own : ruling.protecting, wanted.isTransparent else {
            return present.map(DirectoryWish.become) ?? .leave
        }
        return .become(wanted.namedClass ?? present ?? .untilFirstUnlock)
    }

    package func end(_ context: PlanningContext, after walk: WalkSummary) throws {
        for store in Stores.all { try store.planMigration(in: context, after: walk) }
    }

    package func decide(_ file: some FileFacts, _ ruling: Ruling?) throws -> Decision {
        guard file.transparency == .outside else { return try decideInsideTransparentDirectory(file, ruling) }
        return try Self.decideOutsideTransparentDirectories(file, ruling)
    }

    static func decideOutsideTransparentDirectories(_ file: some FileFacts, _ ruling: Ruling?) throws -> Decision {
        try Stores.first { try $0.migrating(file, under: ruling) } ?? Decision(following: ruling, for: file)
    }

    /// The directory protects it, so what was protected by itself becomes an ordinary file again.
    private func decideInsideTransparentDirectory(_ file: some FileFacts, _ ruling: Ruling?) throws -> Decision {
        if let refusal = try OldSchemeStore.refusal(inTransparentDirectory: file, under: ruling) { return refusal }
        let decision = try Decision(following: ruling, for: file)
        guard case .keep = decision.outcome else { return decision }
        if case .protectedFile(_, isOurs: false) = try file.form(), file.transparency == .pending,
            !ruling.keeps
        {
            return .unreadable(file)
        }
        return try file.form().isOurs ? RevertCommand().decide(file, nil) : decision
    }
}
