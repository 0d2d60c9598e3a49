/// Re-encrypts the files that were written while the device was locked.
struct UpgradeCommand: ContainerCommand {
    static let underAnotherKey: Decision = Decision(
        .skip(reason: "protected under a key that this home does not hold for the app"))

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
        try ruling.keeps ? .keep : Self.upgrade(file, ruling.protecting)
    }

    static func upgrade(_ file: some FileFacts, _ protecting: Protecting?) throws -> Decision {
        guard file.path.plainName != nil, case .protectedFile(let protection, let isOurs) = try file.form() else {
            return .keep
        }
        guard isOurs else { return underAnotherKey }
        guard protection == .completeUnlessOpen, protecting?.protection != .completeUnlessOpen else { return .keep }
        let work = Work.upgrade(from: protection, to: .complete)
        return Decision(.change(.upgrade, work, reason: "written as complete-unless-open", sidecars: .untouched))
    }
}
