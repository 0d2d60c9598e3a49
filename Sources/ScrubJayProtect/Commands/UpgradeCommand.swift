import ScrubJayPolicy

/// Re-encrypts the files that were written while the device was locked.
package struct UpgradeCommand: ContainerCommand {
    package let consultedRules: [Plan.Command] = [.migrate]
    package let habits: CommandHabits = CommandHabits(entersTransparentDirectories: false, missingRoots: .warnedOf)

    package init() {}

    /// Of `migrate`'s rules it heeds only which files are kept, and their class. It never wipes.
    package func ruling(from rules: MatchedRules) -> Ruling? {
        let ruling = rules.first(for: .migrate)
        return ruling.keeps ? ruling : ruling?.with(.protect(ruling.protecting ?? Protecting()))
    }

    package func looksInside(_ ruling: Ruling?, rulesReachInside: @autoclosure () -> Bool) -> Bool {
        !ruling.keeps || rulesReachInside()
    }

    package func decide(_ file: some FileFacts, _ ruling: Ruling?) throws -> Decision {
        try ruling.keeps ? .keep : AgeFileStore.upgrade(file, ruling.protecting)
    }
}
