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

    func wish(forDirectory present: ProtectionClass?, isContainer: Bool, _ verdict: Verdict?) -> DirectoryWish {
        present == nil ? .leave : .become(nil)
    }

    func end(_ context: PlanningContext, after walk: WalkSummary) throws {
        try Self.putBack(in: context, namingDamage: true) { _ in .outside }
        let conversions = try context.conversions()
        for (path, _) in conversions.lost where walk.unexamined == nil {
            try conversions.add(Conversion(way: .recordOnly), at: path)
        }
    }

    /// Adds the steps that put lifted secrets back, for the files of which `place` tells where they lie.
    static func putBack(in context: PlanningContext, namingDamage: Bool = false, place: (BytePath) -> Transparency?)
        throws
    {
        guard let identity = context.identity else { return }
        let (files, damaged) = try LiftedSecrets(keychain: identity.keychain).all()
        for error in damaged where namingDamage {
            context.builder.skip(Keychain.fileName, as: .putBack, "it may hold a lifted secret", error: error)
        }
        let tree = Tree(root: context.container.root)
        for (path, items) in files {
            guard let place = place(path) else { continue }
            let instruction = Instruction(
                .putBack, .putBack(items), "secrets that migrate lifted", after: place == .pending ? .conversion : nil)
            do {
                try add(instruction, at: path, in: tree, to: context.builder)
            } catch {
                context.builder.skip(path, as: .putBack, instruction.reason, error: ScrubJayError(error))
            }
        }
    }

    /// A file that is not there comes last, since an earlier step may decrypt it.
    private static func add(_ instruction: Instruction, at path: BytePath, in tree: Tree, to builder: PlanBuilder)
        throws
    {
        guard let parent = try ignoring(.noSuchEntry, in: { try tree.directory(at: path.confined().parent) }),
            let status = try parent.status(of: path.name)
        else { return builder.add(instruction, path: path, in: .closing) }
        let entry = Entry(path: path, status: status, directory: parent)
        builder.add([PlanBuilder.Member(instruction, entry, file: try parent.openFile(path.name))])
    }
}
