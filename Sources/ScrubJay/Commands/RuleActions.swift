/// The actions that mean the same under every command.
enum RuleActions {
    /// `protect` and `lift` are `migrate`'s own, and `mask` is `sanitize`'s. A policy gives them to no other command.
    static func decide(_ file: some FileFacts, _ verdict: Verdict?) throws -> Decision {
        guard let verdict else { return .keep }
        return switch verdict.action {
        case .keep, .protect, .lift, .mask: .keep
        case .wipe: .wipe(verdict.rule.reason)
        case .truncate: try truncate(file, verdict.rule)
        case .redact: try refusingOnError(.redact, verdict.rule) { try redact(file, verdict.rule) }
        }
    }

    static func redact(_ file: some FileFacts, _ rule: Policy.Rule) throws -> Decision {
        switch try file.form() {
        case .plain: return try redactEntries(file, rule, protection: nil)
        case .protectedFile(let protection, isOurs: true): return try redactEntries(file, rule, protection: protection)
        case .plainDatabase: return try redactRows(file, rule, protection: nil)
        case .protectedDatabase(let protection, isOurs: true): return try redactRows(file, rule, protection: protection)
        case .protectedDatabase, .protectedFile, .misnamedProtectedFile, .foreignAge:
            return cannotEdit(file, as: .redact, rule)
        }
    }

    /// The steps that rewrite a database, or fail for what stands in the way of that.
    static func rebuild(
        _ file: some FileFacts, as action: Plan.Step.Action, sql: [String], protection: ProtectionClass?, reason: String
    ) throws -> Decision {
        let obstacle = try protection == nil ? obstacleToRebuilding(file) : file.obstacleToCheckpoint()
        let work = Work.rebuild(sql: sql, protection: protection)
        return Decision(.change(action, work, reason: reason, sidecars: .absorbed, obstacle: obstacle))
    }

    static func obstacleToRebuilding(_ file: some FileFacts) throws -> ScrubJayError? {
        try file.obstacleToCheckpoint()
            ?? file.obstacleToRebuilding().map { .cannotRebuild(file.fullPath, $0) }
    }

    /// Takes the entries out of a document, and warns of the secrets that this leaves there.
    static func takeOut(
        _ entries: Entries, of file: some FileFacts, as action: Plan.Step.Action, _ work: Work, _ rule: Policy.Rule
    ) -> Decision {
        let places =
            entries.secretsLeft.prefix(3).joined(separator: ", ") + (entries.secretsLeft.count > 3 ? ", ..." : "")
        let warning =
            "\(file.path) keeps what may be a secret, which \(action.rawValue) does not take out: \(places)"
            + (entries.keyPaths.isEmpty ? "" : " (in the edited file)")
        return Decision(
            entries.keyPaths.isEmpty ? .keep : .change(action, work, reason: rule.reason, sidecars: .untouched),
            warnings: (entries.secretsLeft.isEmpty ? [] : [warning]) + entries.caveats.map { "\(file.path): \($0)" })
    }

    static func cannotEdit(_ file: some FileFacts, as action: Plan.Step.Action, _ rule: Policy.Rule) -> Decision {
        let error = ScrubJayError(
            .unsupported, "cannot \(action.rawValue) \(file.fullPath): it is protected",
            hint: "have its rule keep it, or revert first; a rule that wipes it destroys all of it")
        return Decision(.refuse(action, reason: rule.reason, error))
    }

    /// Lists an error as the failure of the rule's action.
    static func refusingOnError(_ action: Plan.Step.Action, _ rule: Policy.Rule, _ decide: () throws -> Decision) throws
        -> Decision
    {
        do {
            return try decide()
        } catch let error as ScrubJayError where error.code != .cancelled {
            return Decision(.refuse(action, reason: rule.reason, error))
        }
    }

    private static func truncate(_ file: some FileFacts, _ rule: Policy.Rule) throws -> Decision {
        guard file.size > 0 else { return .keep }
        if case .protectedFile = try file.form() { return cannotEdit(file, as: .truncate, rule) }
        return Decision(.change(.truncate, .truncate, reason: rule.reason, sidecars: .wiped))
    }

    private static func redactEntries(_ file: some FileFacts, _ rule: Policy.Rule, protection: ProtectionClass?) throws
        -> Decision
    {
        guard rule.sql.isEmpty || rule.keys != nil || file.size == 0 else {
            throw ScrubJayError.noDatabase(file.fullPath)
        }
        let entries = try file.entries(named: rule.keys, in: rule.dialect)
        let work = Work.redact(keys: entries.keyPaths, rule.dialect, protection: protection)
        return takeOut(entries, of: file, as: .redact, work, rule)
    }

    private static func redactRows(_ file: some FileFacts, _ rule: Policy.Rule, protection: ProtectionClass?) throws
        -> Decision
    {
        guard !rule.sql.isEmpty else {
            throw ScrubJayError(
                .unsupported, "\(file.fullPath) is a database", hint: "give its rule the 'sql' that redacts it")
        }
        if try file.isRedacted(by: rule.sql) { return .keep }
        return try rebuild(file, as: .redact, sql: rule.sql, protection: protection, reason: rule.reason)
    }
}

extension ScrubJayError {
    static func noDatabase(_ path: BytePath) -> ScrubJayError {
        ScrubJayError(.unsupported, "\(path) is not a SQLite database", hint: "'sql' is for databases only")
    }
}
