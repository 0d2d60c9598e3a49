import ScrubJayPolicy
import ScrubJayVault

/// Keeps the marker's notes of lifted secrets in step with a run.
final class LiftNoteKeeper {
    private let command: Plan.Command
    private let site: Worksite
    private var hasBegun: Bool = false

    init(for command: Plan.Command, at site: Worksite) {
        self.command = command
        self.site = site
    }

    /// Notes all of the plan's lifts, once, before the first.
    func begin(_ steps: [Plan.Step]) throws {
        guard !hasBegun else { return }
        try notes().add(Self.ids(of: steps.lazy.filter { $0.action == .lift && $0.status == .planned }))
        hasBegun = true
    }

    /// Forgets the secrets that have been put back or cleared, and those whose lift did not happen.
    func finish(_ steps: [Plan.Step]) throws {
        let clearing = steps.filter { $0.action == .clearItems }
        // With no step, an interrupted run may have done all but this.
        if clearing.isEmpty ? [.logout, .reset].contains(command) : clearing.allSatisfy({ $0.status == .done }) {
            return try notes().prune(isSettled: isCleared)
        }
        let putBack = steps.filter { $0.action == .putBack && $0.status == .done }
        if hasBegun || !putBack.isEmpty || command == .revert { try notes().prune(settled: Self.ids(of: putBack)) }
    }

    /// A logout leaves the secrets of the files that it leaves, so the loss of one of those must still be noticed.
    private func isCleared(_ note: LiftNote) throws -> Bool {
        guard command == .logout else { return true }
        let rules = try RuleMatcher(site.container().policy, commands: [.logout]).match(
            note.path, isDirectory: false, modified: 0)
        return LogoutCommand(isForOneAccount: site.options.keys.account != nil).ruling(from: rules).changes
    }

    private func notes() throws -> LiftNotes {
        _ = try site.places.directory(at: "")
        return LiftNotes(store: try site.store())
    }

    private static func ids(of steps: some Sequence<Plan.Step>) -> [Keychain.ItemID] {
        steps.flatMap { step in step.keys.map { LiftedSecrets.id(of: $0, in: step.path) } }
    }
}
