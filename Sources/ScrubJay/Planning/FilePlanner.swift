import ScrubJayFormats

/// Chooses the steps for one regular file and its sidecars.
final class FilePlanner {
    typealias Verdict = (index: Int, action: Policy.Action)

    let builder: PlanBuilder
    let container: Container
    let rules: [Policy.Rule]
    let meter: Meter
    /// The id of the app's file keys, if it has any.
    let keyID: String?
    let nameLimit: Int
    /// The rules that have led to a step.
    private(set) var appliedRules: Set<Int> = []
    var storedItems: Set<Keychain.ItemID>?
    private var instructions: [String: Instruction] = [:]

    var command: Plan.Command { builder.plan.command }

    init(builder: PlanBuilder, container: Container, rules: [Policy.Rule], meter: Meter) throws {
        (self.builder, self.container, self.rules, self.meter) = (builder, container, rules, meter)
        nameLimit = try container.root.file.space().nameLimit
        keyID = try builder.plan.app.flatMap { app in
            try builder.plan.device?.withHome(.shared) { try KeySet.id(.files, of: app, in: $0) }
        }
        // Now, so that a bad list of known values is refused before any change.
        if command == .sanitize { _ = try finder() }
    }

    /// Returns whether the file will be gone.
    func plan(_ file: Candidate, _ verdict: Verdict?) throws -> Bool {
        let rule: Policy.Rule? = verdict.map { rules[$0.index] }
        if let verdict, verdict.action != .keep { appliedRules.insert(verdict.index) }
        switch (command, verdict?.action, rule) {
        case (.revert, _, _): try planUnprotecting(file)
        case (.upgrade, .keep, _), (.migrate, .keep, _): break
        case (.upgrade, _, _), (.migrate, nil, _): try planUpgrade(file, rule)
        case (_, .wipe, let rule?): return wipe(file, rule.reason)
        case (_, .protect, let rule?): try planProtecting(file, rule)
        case (_, .lift, let rule?), (_, .redact, let rule?):
            return try planEditing(file, rule, lifts: verdict?.action == .lift)
        case (_, .truncate, let rule?): try planTruncating(file, rule)
        case (.reset, _, _): return try planResetting(file, isKept: rule != nil)
        case (.sanitize, _, _): return try planSanitizing(file, rule)
        default: break
        }
        return false
    }

    /// Instructions are shared among the steps that have the same.
    func instruction(_ action: Plan.Step.Action, _ work: Instruction.Work, _ reason: String, joins: Bool = false)
        -> Instruction
    {
        let key: String = "\(joins ? "+" : "")\(action.rawValue) \(work.variant) \(reason)"
        if let known: Instruction = instructions[key] { return known }
        let made: Instruction = Instruction(action, work, reason, joinsPrevious: joins)
        instructions[key] = made
        return made
    }

    @discardableResult
    func add(
        _ main: Instruction, _ file: Candidate, sidecars: [Candidate] = [], as joined: Instruction? = nil,
        failure: ScrubJayError? = nil
    ) -> Bool {
        let joined: Instruction =
            joined ?? (sidecars.isEmpty ? main : instruction(main.action, main.work, main.reason, joins: true))
        return builder.add(
            [(main, file.entry, file.openFile)] + sidecars.map { (joined, $0.entry, $0.openFile) }, failure: failure)
    }

    /// For the sidecars of a database that is rewritten.
    var absorbed: Instruction {
        instruction(.wipe, .wipe, "a sidecar; what it has committed goes into its database", joins: true)
    }

    func wipe(_ file: Candidate, _ reason: String) -> Bool {
        // A file that cannot be read can still be wiped. Any sidecars then go by their own rule.
        let sidecars: [Candidate] = (try? file.sidecars()) ?? []
        return add(instruction(.wipe, .wipe, reason), file, sidecars: sidecars)
    }

    /// Made on first use: compiling the rules takes longer than a run that has nothing to do.
    func finder() throws -> LeakFinder {
        let finder: LeakFinder =
            try builder.plan.finder
            ?? LeakFinder(policy: container.policy, knownValuesFile: builder.plan.options.knownValuesFile?.bytePath)
        builder.plan.finder = finder
        return finder
    }

    private func planTruncating(_ file: Candidate, _ rule: Policy.Rule) throws {
        guard file.entry.status.size > 0 else { return }
        if try file.protectedFile() != nil { return cannotEdit(file, as: .truncate, rule) }
        let sidecar: Instruction = instruction(.wipe, .wipe, rule.reason, joins: true)
        add(instruction(.truncate, .truncate, rule.reason), file, sidecars: try file.sidecars(), as: sidecar)
    }

    func cannotEdit(_ file: Candidate, as action: Plan.Step.Action, _ rule: Policy.Rule) {
        let error: ScrubJayError = ScrubJayError(
            .unsupported, "cannot \(action.rawValue) \(file.label): it is protected",
            hint: "have its rule wipe it or keep it")
        builder.leave(file.entry.path, as: action, rule.reason, error: error)
    }

    private func planResetting(_ file: Candidate, isKept: Bool) throws -> Bool {
        let isOurs: Bool =
            switch try file.protection() {
            case .file(let label): label.keyID == keyID
            case .database(let salt): salt.isUnder(keyID: keyID)
            default: false
            }
        guard isOurs else { return false }
        guard isKept else { return wipe(file, "protected under the keys that are erased") }
        builder.obstacleToErasure = ScrubJayError(
            .conflict, "the app's file keys were not erased, since a rule keeps \(file.label), which needs them",
            hint: "change the rule, or revert that file first")
        return false
    }
}

extension Instruction.Work {
    /// Tells apart the works that are shared among steps.
    fileprivate var variant: String {
        switch self {
        case .upgrade: keyClasses.map(\.rawValue).joined()
        case .protectDatabase, .unprotectDatabase, .upgradeDatabase: "database " + keyClasses.map(\.rawValue).joined()
        case .protect(let protection), .unprotect(let protection): protection.rawValue
        default: ""
        }
    }
}
