/// Wipes the caches.
struct PurgeCommand: ContainerCommand {
    let consultedRules: [Plan.Command] = [.purge]
    let habits: CommandHabits = CommandHabits(followsAppRules: true)

    func review(_ policy: Policy, layout: Profile, root: BytePath) -> [String] {
        policy.warnings(ofUnusedProfile: layout)
            + policy.warnings(ofNoRulesFor: root, layout: layout, reach: "what a CACHEDIR.TAG marks")
    }

    func looksInside(_ ruling: Ruling?, rulesReachInside: @autoclosure () -> Bool) -> Bool { rulesReachInside() }

    func decide(_ file: some FileFacts, _ ruling: Ruling?) throws -> Decision {
        try Decision(following: ruling, for: file)
    }
}
