import ScrubJayFiles
import ScrubJayFormats
import ScrubJayPolicy
import ScrubJayTrees
import ScrubJayVault

/// Wipes the session, and clears the app's keychain items. What the app needs to start, or to read its data, stays.
package struct LogoutCommand: ContainerCommand {
    package let consultedRules: [Plan.Command] = [.logout]
    package let habits: CommandHabits = CommandHabits(
        needsKnownInstall: true, sharedKeys: .destroys, mustDestroy: true, followsAppRules: true, clearsBrowser: true,
        visitsFormerRoots: false)

    /// Whether the policy has been narrowed to one account.
    private let isForOneAccount: Bool

    package init(isForOneAccount: Bool = false) { self.isForOneAccount = isForOneAccount }

    /// For one account, the first rule still decides, but only on what some rule matches by that account's name.
    package func ruling(from rules: MatchedRules) -> Ruling? {
        isForOneAccount && !rules.belongsToAccount(for: .logout) ? nil : rules.first(for: .logout)
    }

    package func review(_ policy: Policy, layout: Profile, root: BytePath) -> [String] {
        policy.warnings(ofNoRulesFor: root, layout: layout, reach: "keychain items")
    }

    /// A lifted secret fares as it would in its file.
    package func begin(_ context: PlanningContext) throws {
        guard let identity = context.identity else { return }
        var kept = context.container.policy.keptItems
        var matcher = LiftedFileMatcher(commands: [.logout, .migrate])
        var going: [[UInt8]] = []
        for file in try LiftedFile.all(of: identity, in: context.container, roots: context.roots) {
            let entry = try file.entry()
            let rules = try matcher.rules(for: file, modified: entry?.status.modified.tv_sec)
            guard let ruling = ruling(from: rules), ruling.action.word != .keep else {
                kept.append(file.pattern)
                continue
            }
            going.append(file.shown.bytes)
            let isNamed = rules.first(for: .migrate).namesKeys
            // A file that cannot be read shows nothing.
            let text = try? entry.map { try StoredFile($0).file().readAll(limit: EditableDocument.sizeLimit) }
            let isOnDevice = ruling.rule.isBuiltIn || SecretKind.namesDatabaseFile(text ?? [])
            for id in file.items.map(\.id)
            where try stays(id, under: ruling, isNamed: isNamed, isOnDevice: isOnDevice, in: context) {
                kept.append(Policy.ItemPattern(service: id.service, server: nil, account: id.account))
            }
        }
        if let account = context.container.policy.account {
            kept.append(Policy.ItemPattern(allBut: account, services: going))
            warnOfNoRuleForAccounts(context)
        }
        try context.addClearing("the app's keychain items", keeping: kept)
        try context.addDesktopClearing()
    }

    private func warnOfNoRuleForAccounts(_ context: PlanningContext) {
        let rules = ([context.container.policy] + context.roots.map(\.policy)).flatMap(\.rules)
        guard !rules.contains(where: { $0.actions[.logout] != nil && $0.globs.contains(where: \.namesAccount) }) else {
            return
        }
        context.builder.warn("no rule for logout has \(Glob.account) in it, so only the account's items go")
    }

    /// An earlier version of the session's files goes with them.
    package func rulingInAside(own: Ruling?, original: Ruling?) -> Ruling? {
        original.changes ? original?.with(.wipe) : own.wipes && own?.rule.isBuiltIn == false ? own : nil
    }

    package func end(_ context: PlanningContext, after walk: WalkSummary) {
        guard let account = context.container.policy.account, !context.builder.hasWork, !walk.hasWorkInRoots else {
            return
        }
        context.builder.warn("there is no file or item of the account '\(account.printable)'")
    }

    package func looksInside(_ ruling: Ruling?, rulesReachInside: @autoclosure () -> Bool) -> Bool {
        rulesReachInside()
    }

    package func decide(_ file: some FileFacts, _ ruling: Ruling?) throws -> Decision {
        if Aside.originalPath(of: file.path) == FailedState.itemsOrigin, ruling == nil {
            return .wipe("keychain values that an attempt has set aside")
        }
        // The audit names the secrets that a redaction leaves.
        let fate = try Fate(of: file, under: ruling)
        guard !ruling.namesKeys, let ruling, case .removing(let found, let dialect) = fate.edit else {
            return try Decision(fate, for: file)
        }
        let isOnDevice = try ruling.rule.isBuiltIn || file.namesDatabaseFile()
        let keys = try found.filter {
            try SecretKind(keyPath: $0, value: file.value(at: $0), isOnDevice: isOnDevice) != .credential
        }
        let going = found.filter { !keys.contains($0) }
        let redaction = Fate.replace(.removing(keyPaths: going, dialect), reason: ruling.reason)
        var decision = try Decision(going.isEmpty ? .keep : redaction, for: file)
        decision.notes = keys.map(Self.note)
        return decision
    }

    /// `isNamed` tells that the rule which lifted it has `keys`, so that no guess has picked it.
    private func stays(
        _ id: Keychain.ItemID, under ruling: Ruling, isNamed: Bool, isOnDevice: Bool, in context: PlanningContext
    ) throws
        -> Bool
    {
        let isRedacted = ruling.action.word == .redact
        if case .redact(let redaction) = ruling.action, let keys = redaction.entries.keys {
            return !id.account.withEnclosingKeyPaths.contains(where: keys.contains)
        }
        if !isRedacted, isNamed { return false }
        // Logging out asks for no passcode, and goes on without one.
        let value = try? context.identity?.keychain.secret(id, mayPrompt: false)?.value
        let kind = SecretKind(keyPath: id.account, value: value, isOnDevice: isOnDevice)
        guard kind == .keyOfData || (kind == .someKey && isRedacted) else { return false }
        context.builder.skip(BytePath(bytes: id.name), Self.note(on: id.account))
        return true
    }

    private static func note(on keyPath: String) -> String {
        "'\(keyPath.printable)' stays, since it may be the key of data; reset takes it, and so does a rule with \"keys\""
    }
}
