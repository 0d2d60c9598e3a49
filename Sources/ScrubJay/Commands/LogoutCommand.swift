/// Wipes the session, and clears the app's keychain items.
struct LogoutCommand: ContainerCommand {
    let consultedRules: [Plan.Command] = [.logout]
    let habits: CommandHabits = CommandHabits(needsKnownInstall: true, affectsCopies: true, reportsLinks: true)

    func review(_ policy: Policy, layout: Profile, root: BytePath) -> [String] {
        policy.warnings(ofNoRulesFor: root, layout: layout, reach: "keychain items")
    }

    func begin(_ context: PlanningContext) throws {
        try context.addClearing("the app's keychain items", keeping: context.container.policy.keptItems)
    }

    func looksInside(_ verdict: Verdict?, rulesReachInside: @autoclosure () -> Bool) -> Bool { rulesReachInside() }

    func decide(_ file: some FileFacts, _ verdict: Verdict?) throws -> Decision {
        try RuleActions.decide(file, verdict)
    }
}
