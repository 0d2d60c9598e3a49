/// The steps that encrypt and decrypt.
extension FilePlanner {
    func planProtecting(_ file: Candidate, _ rule: Policy.Rule) throws {
        switch try file.protection() {
        case .file where try file.protectedFile() != nil: return try planUpgrade(file, rule)
        case .file:
            return builder.leave(file.entry.path, "a protected file that has lost its \(FileLabel.suffix) suffix")
        case .foreignAge: return builder.leave(file.entry.path, "somebody else's age file")
        case .database(let salt) where salt.isUnder(keyID: keyID) || file.entry.status.size % 512 == 0:
            guard salt.isUnder(keyID: keyID) else { return builder.leave(file.entry.path, Self.underAnotherKey) }
            guard let named = rule.namedProtection, salt.protection.isWeaker(than: named) else { return }
            // A live database cannot be complete-unless-open, so it gets the next class up.
            let work = Instruction.Work.upgradeDatabase(
                from: salt.protection, to: named == .completeUnlessOpen ? .complete : named)
            let sidecars = try file.sidecars()
            add(
                instruction(.upgrade, work, "its rule names a stronger class"), file, sidecars: sidecars, as: absorbed,
                failure: obstacleToSettling(file, sidecars))
            return
        case .plain, .plainDatabase, .database: break
        }
        let sidecars: [Candidate] = try file.sidecars()
        let twins: [Entry?] = try ([file] + sidecars).map {
            try $0.sibling($0.entry.name.adding(suffix: FileLabel.suffix))
        }
        let hasTwin: Bool = twins.contains { $0 != nil }
        var reason: String = hasTwin ? "a protected copy exists; the original goes only if they match" : rule.reason
        if !hasTwin, case .plainDatabase = try file.protection() {
            guard let obstacle: String = try obstacleToConverting(file, sidecars, rule) else {
                let work: Instruction.Work = .protectDatabase(rule.protection)
                add(
                    instruction(.protect, work, "\(reason); it stays a live database"), file, sidecars: sidecars,
                    as: absorbed)
                return
            }
            reason = Instruction.asFiles(obstacle)
        }
        let failure: ScrubJayError? = try zip([file] + sidecars, twins).lazy.compactMap(obstacleToRenaming).first
        add(instruction(.protect, .protect(rule.protection), reason), file, sidecars: sidecars, failure: failure)
    }

    func planUpgrade(_ file: Candidate, _ rule: Policy.Rule?) throws {
        guard let label: FileLabel = try file.protectedFile()?.label else { return }
        guard label.keyID == keyID else { return builder.leave(file.entry.path, Self.underAnotherKey) }
        if label.protection == .completeUnlessOpen, rule?.protection != .completeUnlessOpen {
            let work = Instruction.Work.upgrade(from: .completeUnlessOpen, to: .complete)
            add(instruction(.upgrade, work, "written as complete-unless-open"), file)
        } else if command == .migrate, let named = rule?.namedProtection, label.protection.isWeaker(than: named) {
            add(
                instruction(.upgrade, .upgrade(from: label.protection, to: named), "its rule names a stronger class"),
                file)
        }
    }

    func planUnprotecting(_ file: Candidate) throws {
        guard let app: KeyOwner = builder.plan.app else { return }
        if case .database(let salt) = try file.protection() {
            let main: Instruction = instruction(.unprotect, .unprotectDatabase(salt.protection), "a protected database")
            let sidecars: [Candidate] = try file.sidecars()
            let failure: ScrubJayError? =
                salt.isUnder(keyID: keyID) ? obstacleToSettling(file, sidecars) : .unknownKey(file.label, app)
            add(main, file, sidecars: sidecars, as: absorbed, failure: failure)
        } else if let label: FileLabel = try file.protectedFile()?.label {
            let failure: ScrubJayError? = label.keyID == keyID ? nil : .unknownKey(file.label, app)
            let main: Instruction = instruction(.unprotect, .unprotect(label.protection), "a protected file")
            add(main, file, sidecars: try file.protectedSidecars(), failure: failure)
        } else if case .file(let label) = try file.protection(), label.keyID == keyID {
            throw ScrubJayError(
                .conflict,
                "\(file.label) is a protected file without the suffix \(FileLabel.suffix), so it stays encrypted",
                hint: "add the suffix, then repeat the command")
        }
    }

    /// Its sidecars' commits are written into a database before it is replaced, and another name would show that.
    func obstacleToSettling(_ file: Candidate, _ sidecars: [Candidate]) -> ScrubJayError? {
        guard file.entry.status.links > 1, !sidecars.isEmpty else { return nil }
        return ScrubJayError(
            .hardLink, "\(file.label) has sidecars and another hard link",
            hint: "open it once, or remove the other name")
    }

    private static let underAnotherKey: String = "protected under a key that this home does not hold for the app"

    private func obstacleToConverting(_ file: Candidate, _ sidecars: [Candidate], _ rule: Policy.Rule) throws -> String?
    {
        if !rule.rebuilds { return "its rule says so" }
        if rule.protection == .completeUnlessOpen { return "a live one cannot be complete-unless-open" }
        if obstacleToSettling(file, sidecars) != nil { return "it has sidecars and another hard link" }
        if try file.namedLikeSidecars().count > sidecars.count {
            return "another file has the name of one of its sidecars"
        }
        let files: DatabaseFiles = try file.databaseFiles(with: sidecars)
        return try DatabaseRebuilder.obstacle(files)
            ?? (files.hasTrailingData() ? "it has data after its last page" : nil)
    }

    private func obstacleToRenaming(_ file: Candidate, twin: Entry?) throws -> ScrubJayError? {
        guard file.entry.name.bytes.count + FileLabel.suffix.utf8.count <= nameLimit else {
            return ScrubJayError(
                .nameTooLong,
                "the name of \(file.label) has no room for \(FileLabel.suffix), so it is still unprotected",
                hint: "give it a shorter name")
        }
        if let twin, try twin.status.kind != .regular || Candidate(twin).protectedFile()?.label.keyID ?? "" != keyID {
            return .clash(file.label, file.label.adding(suffix: FileLabel.suffix))
        }
        // Renaming `x.age` would free that name for `x`, and `revert` could not then tell which is which.
        guard let base: BytePath = file.entry.name.removing(suffix: FileLabel.suffix),
            try file.sibling(base)?.status.kind == .regular
        else { return nil }
        return .clash(file.label.parent.appending(base), file.label)
    }
}

extension Instruction {
    static func asFiles(_ cause: String) -> String { "a database that is protected as files, byte for byte: \(cause)" }
}

extension ScrubJayError {
    static func clash(_ plain: BytePath, _ protected: BytePath) -> ScrubJayError {
        ScrubJayError(
            .conflict, "\(plain) and \(protected) both exist and are not the same data, so both were kept",
            hint: "rename or remove one, then repeat the command")
    }
}
