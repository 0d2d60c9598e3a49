import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayVault

/// Deletes the app's items from the desktop's keyring.
struct DesktopItemClearing: LoneOperation {
    let patterns: [[String: String]]

    func perform(_ step: Plan.Step, at site: Worksite) throws -> OperationResult {
        try SecretService().delete(matching: patterns)
        return .done
    }
}

extension PlanningContext {
    private static let desktopPath: BytePath = "secret-service"
    /// The attributes under which the usual libraries keep the account.
    private static let accountAttributes: [String] = ["account", "username", "user"]

    /// Adds the step that clears them, if the policy names any and there are some. It fails if the keyring cannot be reached.
    func addDesktopClearing() throws {
        let patterns = container.policy.secretService.flatMap(narrowed)
        guard !patterns.isEmpty else { return }
        let reason = "the app's items in the desktop's keyring"
        do {
            let items = try SecretService().items(matching: patterns)
            guard !items.isEmpty else { return }
            let work = Work.clearDesktopItems(patterns, names: items.map(\.path))
            builder.add(
                Instruction(.clearItems, work, "\(reason): \(items.count)"), path: Self.desktopPath, in: .freeing)
        } catch let error as ScrubJayError {
            builder.skip(Self.desktopPath, as: .clearItems, reason, error: error, in: .freeing)
        }
    }

    private func narrowed(_ pattern: [String: String]) -> [[String: String]] {
        guard let account = container.policy.account else { return [pattern.filter { $1 != Glob.account }] }
        if pattern.values.contains(Glob.account) { return [pattern.mapValues { $0 == Glob.account ? account : $0 }] }
        let named = Self.accountAttributes.compactMap { pattern[$0] }
        guard named.isEmpty else { return named.contains(account) ? [pattern] : [] }
        return Self.accountAttributes.map { pattern.merging([$0: account]) { $1 } }
    }
}
