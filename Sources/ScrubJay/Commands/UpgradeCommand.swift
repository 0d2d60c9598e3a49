/// Re-encrypts the files that were written while the device was locked.
struct UpgradeCommand: ContainerCommand {
    let consultedRules: [Plan.Command] = [.migrate]
    let habits: CommandHabits = CommandHabits(entersTransparentDirectories: false)

    /// Of `migrate`'s rules it heeds only which files are kept, and their class. It never wipes.
    func ruling(from rules: MatchedRules) -> Ruling? {
        let ruling = rules.first(for: .migrate)
        return ruling.keeps ? ruling : ruling?.with(.protect(ruling.protecting ?? Protecting()))
    }

    func looksInside(_ ruling: Ruling?, rulesReachInside: @autoclosure () -> Bool) -> Bool {
        !ruling.keeps || rulesReachInside()
    }

    func decide(_ file: some FileFacts, _ ruling: Ruling?) throws -> Decision {
        try ruling.keeps ? .keep : AgeFileStore.upgrade(file, ruling.protecting)
    }
}
