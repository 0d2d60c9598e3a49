import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayVault

/// A `revert` that takes back the steps of one migration, where their result is still there, and nothing else.
package struct UndoCommand: ContainerCommand {
    private static let reason: String = "as it was before the migration"

    package let consultedRules: [Plan.Command] = []
    package var habits: CommandHabits {
        var habits = RevertCommand().habits
        if !migration.directories.values.contains(where: { $0.old == nil }) { habits.strays = .ignored }
        return habits
    }
    private var migration: Migration

    package init(_ options: Plan.RollbackOptions, in app: AppStore?) throws {
        migration = try Migration(
            plans: options.undoes, files: options.planFiles, hidden: app.map { HiddenNames(in: $0) })
    }

    package func begin(_ context: PlanningContext) throws {
        if let other = migration.apps.first(where: { $0 != context.identity?.app.name }) {
            throw ScrubJayError(
                .usage, "the plan is of \(other.printable), and \(context.container.root.path) is another app's",
                hint: "give the plan that was made for this container")
        }
        if migration.irreversible > 0 {
            context.builder.warn(
                "steps that cannot be undone, such as wipes, and whose result stays: \(migration.irreversible)")
        }
    }

    package func inRoot(_ context: PlanningContext) throws -> any ContainerCommand {
        var command = self
        command.migration = try migration.part(in: context.container.scope)
        return command
    }

    package func endInRoot(_ context: PlanningContext) throws { try end(context, after: WalkSummary()) }

    /// A directory's ruling says what it is to become, or else whether there is anything to do in it.
    package func ruling(from rules: MatchedRules) -> Ruling? {
        guard rules.isDirectory else { return migration.touches(rules.path) ? nil : .builtIn(.keep, Self.reason) }
        guard let change = migration.directories[rules.path] else {
            return migration.parents.contains(rules.path) ? nil : .builtIn(.keep, Self.reason)
        }
        return .builtIn(.protect(Protecting(namedClass: change.old)), Self.reason)
    }

    package func rulingInAside(own: Ruling?, original: Ruling?) -> Ruling? { own }

    package func looksInside(_ ruling: Ruling?, rulesReachInside: @autoclosure () -> Bool) -> Bool {
        !ruling.keeps || habits.strays == .madePlain
    }

    package func wish(forDirectory present: ProtectionClass?, isContainer: Bool, _ ruling: Ruling?) -> DirectoryWish {
        guard present != nil else { return .leave }
        if isContainer { return migration.directories[""].map { .become($0.old) } ?? .leave }
        return ruling.protecting.map { .become($0.namedClass) } ?? .leave
    }

    package func decide(_ file: some FileFacts, _ ruling: Ruling?) throws -> Decision {
        guard ruling == nil else { return .keep }
        switch (try file.form(), migration.change(of: file.path)) {
        case (.protectedFile, .protected?), (.protectedDatabase, .protected?):
            return try RevertCommand().decide(file, nil)
        case (.protectedFile(let present, isOurs: true), .raised(let old)?) where present != old:
            return Decision(
                .change(.upgrade, .upgrade(from: present, to: old), reason: Self.reason, sidecars: .untouched))
        case (.protectedDatabase(let present, isOurs: true), .raised(let old)?) where present != old:
            let (work, obstacle) = (Work.upgradeDatabase(from: present, to: old), try file.obstacleToCheckpoint())
            return Decision(.change(.upgrade, work, reason: Self.reason, sidecars: .absorbed, obstacle: obstacle))
        case (.plain, .unprotected(let old, let wasLive)?), (.plainDatabase, .unprotected(let old, let wasLive)?):
            let protect = RuleAction.protect(Protecting(namedClass: old, rebuilds: wasLive))
            return try MigrateCommand.decideOutsideTransparentDirectories(file, .builtIn(protect, Self.reason))
        case (let form, _):
            guard form == .plain, let (keys, accessibility) = migration.putBack[file.path] else { return .keep }
            let lift = RuleAction.lift(EntrySelection(keys: keys), accessibility)
            return try MigrateCommand.decideOutsideTransparentDirectories(file, .builtIn(lift, Self.reason))
        }
    }

    package func end(_ context: PlanningContext, after walk: WalkSummary) throws {
        try PutBackPlanner(context).add(
            namingDamage: !migration.lifted.isEmpty, stays: { migration.lifted[$0]?[Array($1.utf8)] == .held },
            place: { migration.lifted[$0]?[Array($1.utf8)] == nil ? nil : .outside })
        try UndoAudit(migration: migration, context: context).nameWhatIsMissing()
    }
}
