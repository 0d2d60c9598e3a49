import ScrubJayFormats

/// Wipes the session, and clears the app's keychain items. What the app needs to start, or to read its data, stays.
struct LogoutCommand: ContainerCommand {
    let consultedRules: [Plan.Command] = [.logout]
    let habits: CommandHabits = CommandHabits(
        needsKnownInstall: true, sharedKeys: .destroys, mustDestroy: true, followsAppRules: true)

    func review(_ policy: Policy, layout: Profile, root: BytePath) -> [String] {
        policy.warnings(ofNoRulesFor: root, layout: layout, reach: "keychain items")
    }

    /// A lifted secret fares as it would in its file.
    func begin(_ context: PlanningContext) throws {
        guard let keychain = context.identity?.keychain else { return }
        var kept = context.container.policy.keptItems
        let matcher = RuleMatcher(context.container.policy, commands: [.logout, .migrate])
        for (path, items) in try LiftedSecrets(keychain: keychain).all().files {
            let entry = try Tree(root: context.container.root).entry(at: path)
            let modified = entry?.status.modified.tv_sec
            let rules = try matcher.match(path, isDirectory: false, modified: modified)
            let service = items[0].id.service
            guard let verdict = verdict(from: rules), verdict.action != .keep else {
                kept.append(Policy.ItemPattern(service: service, server: nil, account: nil))
                continue
            }
            let isNamed = rules.first(for: .migrate)?.rule.keys != nil
            // A file that cannot be read shows nothing.
            let text = try? entry.map { try StoredFile($0).file().readAll(limit: EditableDocument.sizeLimit) }
            let isOnDevice = verdict.rule.isBuiltIn || SecretKind.namesDatabaseFile(text ?? [])
            for id in items.map(\.id)
            where try stays(id, under: verdict, isNamed: isNamed, isOnDevice: isOnDevice, in: context) {
                kept.append(Policy.ItemPattern(service: service, server: nil, account: id.account))
            }
        }
        try context.addClearing("the app's keychain items", keeping: kept)
    }

    /// An earlier version of the session's files goes with them.
    func verdictInAside(own: Verdict?, original: Verdict?) -> Verdict? {
        Verdict.changes(original) ? original?.with(.wipe) : nil
    }

    func looksInside(_ verdict: Verdict?, rulesReachInside: @autoclosure () -> Bool) -> Bool { rulesReachInside() }

    func decide(_ file: some FileFacts, _ verdict: Verdict?) throws -> Decision {
        let decision = try RuleActions.decide(file, verdict)
        // The audit names the secrets that a redaction leaves.
        guard let rule = verdict?.rule, rule.keys == nil,
            case .change(.redact, .redact(let found, let dialect, let protection), let reason, _, nil) = decision
                .outcome
        else { return Decision(decision.outcome) }
        let isOnDevice = try rule.isBuiltIn || file.namesDatabaseFile()
        let keys = try found.filter {
            try SecretKind(keyPath: $0, value: file.value(at: $0), isOnDevice: isOnDevice) != .credential
        }
        let going = found.filter { !keys.contains($0) }
        let redaction = Decision.Outcome.change(
            .redact, .redact(keys: going, dialect, protection: protection), reason: reason, sidecars: .untouched)
        return Decision(going.isEmpty ? .keep : redaction, notes: keys.map(Self.note))
    }

    /// `isNamed` tells that the rule which lifted it has `keys`, so that no guess has picked it.
    private func stays(
        _ id: Keychain.ItemID, under verdict: Verdict, isNamed: Bool, isOnDevice: Bool, in context: PlanningContext
    ) throws
        -> Bool
    {
        if verdict.action == .redact, let keys = verdict.rule.keys {
            return !id.account.withEnclosingKeyPaths.contains(where: keys.contains)
        }
        if verdict.action != .redact, isNamed { return false }
        // Logging out asks for no passcode, and goes on without one.
        let value = try? context.identity?.keychain.secret(id, mayPrompt: false)?.value
        let kind = SecretKind(keyPath: id.account, value: value, isOnDevice: isOnDevice)
        guard kind == .keyOfData || (kind == .someKey && verdict.action == .redact) else { return false }
        context.builder.skip(BytePath(bytes: id.name), Self.note(on: id.account))
        return true
    }

    private static func note(on keyPath: String) -> String {
        "'\(keyPath.printable)' stays, since it may be the key of data; reset takes it, and so does a rule with \"keys\""
    }
}
