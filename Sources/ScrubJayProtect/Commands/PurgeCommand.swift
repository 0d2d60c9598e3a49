import ScrubJayFiles
import ScrubJayPolicy

/// Wipes the caches.
package struct PurgeCommand: ContainerCommand {
    package let consultedRules: [Plan.Command] = [.purge]
    package let habits: CommandHabits = CommandHabits(
        followsAppRules: true, clearsBrowser: true, visitsFormerRoots: false)

    package init() {}

    package func review(_ policy: Policy, layout: Profile, root: BytePath) -> [String] {
        policy.warnings(ofUnusedProfile: layout)
            + policy.warnings(ofNoRulesFor: root, layout: layout, reach: "what a CACHEDIR.TAG marks")
    }

    package func looksInside(_ ruling: Ruling?, rulesReachInside: @autoclosure () -> Bool) -> Bool {
        rulesReachInside()
    }

    package func decide(_ file: some FileFacts, _ ruling: Ruling?) throws -> Decision {
        try Decision(following: ruling, for: file)
    }
}
