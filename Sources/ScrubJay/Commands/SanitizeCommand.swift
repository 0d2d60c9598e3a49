/// Prepares a directory for handoff. The closing scan and the receipt are `Handoff`'s.
struct SanitizeCommand: ContainerCommand {
    private static let wipeForFindings: Decision = .wipe("findings would remain in it")

    let consultedRules: [Plan.Command] = [.sanitize]
    let habits: CommandHabits = CommandHabits(mustDestroy: true, endsWithScan: true)
    var wipesFindings: Bool = false
    var masks: Bool = false

    func review(_ policy: Policy, layout: Profile, root: BytePath) -> [String] {
        policy.warnings(ofUnusedProfile: layout)
    }

    /// Now, so that a bad list of known values or signing key is refused before any change.
    func begin(_ context: PlanningContext) throws {
        context.handoff = try Handoff(context.options, finder: context.finder())
    }

    func verdictInAside(own: Verdict?, original: Verdict?) -> Verdict? { ResetCommand.wipeOfAside }

    func decide(_ file: some FileFacts, _ verdict: Verdict?) throws -> Decision {
        let role = try file.role()
        guard role != .bound || Verdict.changes(verdict) else { return .keep }
        let mayWipe = wipesFindings && role == .free
        if role != .bound, Verdict.masks(verdict, unasked: masks),
            let decision = try masking(file, verdict, mayWipe: mayWipe)
        {
            return decision
        }
        return try decide(file, verdict, mayWipe: mayWipe)
    }

    private func decide(_ file: some FileFacts, _ verdict: Verdict?, mayWipe: Bool) throws -> Decision {
        switch verdict?.action {
        case nil, .keep, .mask: try decideUnchanged(file, verdict?.rule, mayWipe: mayWipe && verdict?.action != .keep)
        case .redact, .wipe, .truncate, .protect, .lift:
            try wipingWhatRemains(
                of: file, after: RuleActions.decide(file, verdict), mayWipe: mayWipe && verdict?.action == .redact)
        }
    }

    /// Masks what the file's rule leaves. Nil if that is nothing.
    private func masking(_ file: some FileFacts, _ verdict: Verdict?, mayWipe: Bool) throws -> Decision? {
        var earlier = Work.nothing
        switch try decide(file, verdict, mayWipe: false).outcome {
        case .change(_, let work, _, _, nil): earlier = work
        case .keep, .refuse(.redact, _, _): break
        case .change, .skip, .refuse, .keepWithKeys: return nil
        }
        guard let (work, leavesFindings) = try file.masking(after: earlier) else { return nil }
        if leavesFindings, mayWipe, verdict?.action != .keep { return Self.wipeForFindings }
        let sidecars: Decision.SidecarFate = if case .rebuild = work { .absorbed } else { .untouched }
        return Decision(
            .change(
                .mask, work, reason: Verdict.changes(verdict) ? verdict?.rule.reason ?? "" : Cleaner.maskReason,
                sidecars: sidecars))
    }

    /// With `wipesFindings`, a file goes if its redaction fails or would leave findings. The closing scan names the rest.
    private func wipingWhatRemains(of file: some FileFacts, after decision: Decision, mayWipe: Bool) throws
        -> Decision
    {
        guard mayWipe else { return Decision(decision.outcome) }
        let left: FileState? =
            switch decision.outcome {
            case .change(_, .redact(let keys, _, _), _, _, _): .without(keyPaths: keys)
            case .keep: try file.form() == .plain ? .without(keyPaths: []) : nil
            case .refuse: try [.plain, .plainDatabase].contains(file.form()) ? .asItIs : nil
            case .change, .skip, .keepWithKeys: nil
            }
        return try left.map(file.hasFindings) == true ? Self.wipeForFindings : Decision(decision.outcome)
    }

    /// A file that no rule changes may still hold findings or deleted rows. A rule that keeps it shields it from a wipe.
    private func decideUnchanged(_ file: some FileFacts, _ rule: Policy.Rule?, mayWipe: Bool) throws -> Decision {
        guard rule?.rebuilds != false else { return .keep }

        guard try file.form() == .plainDatabase else {
            return try mayWipe && file.hasFindings(.asItIs) ? Self.wipeForFindings : .keep
        }
        let canRebuild = try RuleActions.obstacleToRebuilding(file) == nil
        if mayWipe, try file.hasFindings(canRebuild ? .rebuilt : .withSidecars) { return Self.wipeForFindings }
        guard try !canRebuild || file.mayHoldDeletedRows() else { return .keep }
        return try RuleActions.rebuild(
            file, as: .rebuild, sql: [], protection: nil, reason: "a database that may hold deleted rows")
    }
}
