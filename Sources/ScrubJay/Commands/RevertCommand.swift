/// Decrypts everything, and puts lifted secrets back. No rule has a say in it.
struct RevertCommand: ContainerCommand {
    let consultedRules: [Plan.Command] = []
    let habits: CommandHabits = CommandHabits(
        needsKnownInstall: true, sharedKeys: .usesUp, settlesConflicts: true, makesFilesOrdinary: true,
        strays: .madePlain, joinsProtectedSidecars: true)

    func decide(_ file: some FileFacts, _ ruling: Ruling?) throws -> Decision {
        switch try file.form() {
        case .protectedFile(let protection, let isOurs):
            let obstacle = isOurs ? nil : file.unknownKeyError()
            return Decision(
                .change(
                    .unprotect, .unprotect(protection), reason: "a protected file", sidecars: .shared,
                    obstacle: obstacle))
        case .protectedDatabase(let protection, let isOurs):
            let obstacle = try isOurs ? file.obstacleToCheckpoint() : file.unknownKeyError()
            let work = Work.unprotectDatabase(protection)
            return Decision(
                .change(.unprotect, work, reason: "a protected database", sidecars: .absorbed, obstacle: obstacle))
        case .misnamedProtectedFile(isOurs: true): throw ScrubJayError.lostSuffix(file.fullPath)
        case .foreignAge where file.mayBeOurs:
            let error = ScrubJayError(
                .locked, "cannot tell whether \(file.fullPath) is under one of the app's keys", remedy: .unlock)
            return Decision(.refuse(.unprotect, reason: "an age file that another program wrote", error))
        case .plain, .foreignAge:
            if let error = try file.damageToHeader() {
                return Decision(.refuse(.unprotect, reason: "a protected file", error))
            }
            return .keep
        case .misnamedProtectedFile, .plainDatabase: return .keep
        }
    }

    func wish(forDirectory present: ProtectionClass?, isContainer: Bool, _ ruling: Ruling?) -> DirectoryWish {
        present == nil ? .leave : .become(nil)
    }

    func end(_ context: PlanningContext, after walk: WalkSummary) throws {
        try PutBackPlanner(context).add(namingDamage: true, place: { _, _ in .outside })
        try context.failForMissingSecrets()
        let conversions = try context.conversions()
        for (path, _) in conversions.lost where walk.unexamined == nil {
            try conversions.add(Conversion(way: .recordOnly), at: path)
        }
    }
}
