/// Re-encrypts the files that were written while the device was locked.
struct UpgradeCommand: ContainerCommand {
    static let underAnotherKey: Decision = Decision(
        .skip(reason: "protected under a key that this home does not hold for the app"))

    let consultedRules: [Plan.Command] = [.migrate]
    let habits: CommandHabits = CommandHabits(entersTransparentDirectories: false)

    /// Of `migrate`'s rules it heeds only which files are kept, and their class. It never wipes.
    func verdict(from rules: MatchedRules) -> Verdict? {
        rules.first(for: .migrate).map { $0.action == .keep ? $0 : $0.with(.protect) }
    }

    func looksInside(_ verdict: Verdict?, rulesReachInside: @autoclosure () -> Bool) -> Bool {
        verdict?.action != .keep || rulesReachInside()
    }

    func decide(_ file: some FileFacts, _ verdict: Verdict?) throws -> Decision {
        try verdict?.action == .keep ? .keep : Self.upgrade(file, verdict?.rule)
    }

    static func upgrade(_ file: some FileFacts, _ rule: Policy.Rule?) throws -> Decision {
        guard file.path.plainName != nil, case .protectedFile(let protection, let isOurs) = try file.form() else {
            return .keep
        }
        guard isOurs else { return underAnotherKey }
        guard protection == .completeUnlessOpen, rule?.protection != .completeUnlessOpen else { return .keep }
        let work = Work.upgrade(from: protection, to: .complete)
        return Decision(.change(.upgrade, work, reason: "written as complete-unless-open", sidecars: .untouched))
    }
}
