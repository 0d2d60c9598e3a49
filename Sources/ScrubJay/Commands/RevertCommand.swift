/// Decrypts everything, and puts lifted secrets back. No rule has a say in it.
struct RevertCommand: ContainerCommand {
    let consultedRules: [Plan.Command] = []
    let habits: CommandHabits = CommandHabits(
        needsKnownInstall: true, affectsCopies: true, joinsProtectedSidecars: true)

    func decide(_ file: some FileFacts, _ verdict: Verdict?) throws -> Decision {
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
        case .misnamedProtectedFile, .plain, .plainDatabase, .foreignAge: return .keep
        }
    }

    func end(_ context: PlanningContext, after walk: WalkSummary) throws {
        guard let identity = context.identity else { return }
        let (files, damaged) = try LiftedSecrets(keychain: identity.keychain).all()
        for error in damaged {
            context.builder.skip(Keychain.fileName, as: .putBack, "it may hold a lifted secret", error: error)
        }
        let tree = Tree(root: context.container.root)
        for (path, items) in files {
            let instruction = Instruction(.putBack, .putBack(items), "secrets that migrate lifted")
            do {
                try add(instruction, at: path, in: tree, to: context.builder)
            } catch {
                context.builder.skip(path, as: .putBack, instruction.reason, error: ScrubJayError(error))
            }
        }
    }

    /// A file that is not there comes last, since an earlier step may decrypt it.
    private func add(_ instruction: Instruction, at path: BytePath, in tree: Tree, to builder: PlanBuilder) throws {
        guard let parent = try ignoring(.noSuchEntry, in: { try tree.directory(at: path.confined().parent) }),
            let status = try parent.status(of: path.name)
        else { return builder.add(instruction, path: path, in: .closing) }
        let entry = Entry(path: path, status: status, directory: parent)
        builder.add([PlanBuilder.Member(instruction, entry, file: try parent.openFile(path.name))])
    }
}
