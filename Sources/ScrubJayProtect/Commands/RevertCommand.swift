import ScrubJayPolicy
import ScrubJayVault

/// Decrypts everything, and puts lifted secrets back. No rule has a say in it.
package struct RevertCommand: ContainerCommand {
    package let consultedRules: [Plan.Command] = []
    package let habits: CommandHabits = CommandHabits(
        needsKnownInstall: true, sharedKeys: .usesUp, settlesConflicts: true, makesFilesOrdinary: true,
        strays: .madePlain, joinsProtectedSidecars: true, missingRoots: .fail)

    package init() {}

    package func decide(_ file: some FileFacts, _ ruling: Ruling?) throws -> Decision {
        try Stores.first { try $0.reverting(file) } ?? .keep
    }

    package func wish(forDirectory present: ProtectionClass?, isContainer: Bool, _ ruling: Ruling?) -> DirectoryWish {
        present == nil ? .leave : .become(nil)
    }

    package func endInRoot(_ context: PlanningContext) throws {
        try PutBackPlanner(context).add(place: { _, _ in .outside })
    }

    package func end(_ context: PlanningContext, after walk: WalkSummary) throws {
        for store in Stores.all { try store.planRevert(in: context, after: walk) }
    }
}
