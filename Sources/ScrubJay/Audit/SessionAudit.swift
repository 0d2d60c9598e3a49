import ScrubJayFormats
import Synchronization

/// Scans what a `logout` or a `reset` leaves, protected data and lifted secrets too, for sessions and for copies of the
/// values that went. What a rule of the user's keeps is passed over.
final class SessionAudit: Sendable {
    private static let sessionFix: String =
        #"have a rule wipe or redact it; if it is no session, give its file a rule with "logout": "keep", or accept it"#
    private static let keyFix: String =
        #"if data is under this key, name it in "keepItems" or accept it; if not, name it in the "keys" of a rule that redacts it"#

    private let command: Plan.Command
    private let store: AppStore
    private let finder: LeakFinder
    private let plaintexts: Plaintexts
    private let exclusions: Exclusions
    /// Why some of the values that went could not be read.
    private let lock: ScrubJayError?
    private let earlier: KnownCopies
    private let copies: Mutex<KnownCopies> = Mutex(KnownCopies())

    private var policy: Policy { store.container.policy }

    init(before plan: Plan, in workspace: Workspace, of identity: AppIdentity, meter: Meter) throws {
        command = plan.command
        store = AppStore(container: workspace.container, identity: identity)
        let destroyed = try DestroyedValues(by: plan.steps, in: store, meter: Meter(within: meter))
        lock = destroyed.lock
        finder = try LeakFinder(
            ScanRules(workspace.ownPolicy, ScanOptions(), known: destroyed.list), resolved: workspace.container.policy,
            root: nil)
        plaintexts = Plaintexts(of: identity, mayPrompt: true)
        exclusions = try Exclusions(of: identity.device, options: plan.options, policy: workspace.ownPolicy)
        earlier = try workspace.isCopy ? KnownCopies() : KnownCopies(of: identity)
    }

    func run(meter: Meter) throws -> ScanReport {
        let matcher = RuleMatcher(policy, commands: [.reset, .logout])
        let root = store.container.root
        let finder = LeakFinder(finder.rules, judge: finder.judge, root: root)
        let scan = TreeScan(of: root, with: finder, entersTransparentDirectories: true, meter: meter)
        scan.chooseExamination = { [self] entry in
            guard try !isPassedOver(entry) else { return nil }
            let isDirectory = entry.status.kind == .directory
            let rules = try matcher.match(
                entry.path, isDirectory: isDirectory, alias: entry.name.plainName,
                modified: StoredFile(entry).lastChange())
            if isKept(rules), !(isDirectory && matcher.reachesInto(rules, command: command)) { return nil }
            let guess = guessingRule(rules)
            return { try self.examine(entry, with: finder, redactedBy: guess, meter: meter) }
        }
        var report = try scan.run()
        report.findings.removeAll { $0.rule == "scrubjay-aside" }
        try report.add(liftedSecrets(matcher, meter: meter), root: root.path)
        // Without those values, a copy of one could be in any file that is the app's.
        if let lock, command == .logout, report.files > 0 { report.unreadable.append(Problem(path: ".", error: lock)) }
        report.unreadable = withOneLock(report.unreadable.filter { $0.path != "lost+found" })
        try remember(isWhole: report.unreadable.isEmpty)
        return report
    }

    private func isPassedOver(_ entry: Entry) throws -> Bool {
        try entry.path == Marker.name || exclusions.contains(entry.status) || entry.isHome()
            || store.container.otherApp(in: entry) != nil
    }

    /// By a rule of the user's own. For `reset`, one that keeps a file at `logout` says as well that it is no session.
    private func isKept(_ rules: MatchedRules) -> Bool {
        let verdict = (command == .reset ? rules.first(for: .reset) : nil) ?? rules.first(for: .logout)
        return verdict?.action == .keep && verdict?.rule.isBuiltIn == false
    }

    /// The rule that redacts the file by the scanner's guess, and so has decided on all that it rates high.
    private func guessingRule(_ rules: MatchedRules) -> Policy.Rule? {
        guard command == .logout, let verdict = rules.first(for: .logout), verdict.action == .redact else { return nil }
        return verdict.rule.keys == nil && verdict.rule.sql.isEmpty ? verdict.rule : nil
    }

    private func examine(_ entry: Entry, with finder: LeakFinder, redactedBy rule: Policy.Rule?, meter: Meter) throws
        -> ScanReport
    {
        let file = StoredFile(entry)
        let isRegular = entry.status.kind == .regular
        let plaintext = try isRegular ? plaintexts.decrypted(file) : nil
        var report = try finder.findings(in: file, plaintext: plaintext, meter: meter)
        if isRegular { noteCopies(in: &report, at: entry.path, changed: entry.status.stamp.modified) }
        keepWhatCounts(in: &report, redactedBy: rule)
        return report
    }

    private func liftedSecrets(_ matcher: RuleMatcher, meter: Meter) throws -> ScanReport {
        let keychain = store.identity.keychain
        var report = ScanReport()
        for (path, items) in try LiftedSecrets(keychain: keychain).all().files {
            let rules = try matcher.match(path, isDirectory: false)
            let ids = items.map(\.id).filter { id in !isKept(rules) && !policy.keptItems.contains { $0.matches(id) } }
            do {
                let secrets = try keychain.secrets(ids).compactMap { $0 }
                report.add(
                    try examine(secrets, liftedFrom: path, redactedBy: guessingRule(rules), meter: meter), root: "")
            } catch let error as ScrubJayError where error.code != .cancelled {
                report.unreadable.append(Problem(path: path, error: error))
            }
        }
        return report
    }

    /// As the entries of their file.
    private func examine(
        _ secrets: [Keychain.Secret], liftedFrom path: BytePath, redactedBy rule: Policy.Rule?, meter: Meter
    ) throws -> ScanReport {
        let entries: [JSONValue] = secrets.map { secret in
            let keys = secret.item.id.account.split(separator: "/").reversed()
            return keys.reduce(.string(secret.value.lossyText)) { .object([(String($1), $0)]) }
        }
        let members = entries.flatMap { if case .object(let members) = $0 { members } else { [(String, JSONValue)]() } }
        var report = try finder.examine(
            .memory(JSONValue.object(members).serialized()), path: path, fullPath: "lifted.json", meter: meter
        )
        .report(at: finder.rules.censor.path(path))
        for index in report.findings.indices { report.findings[index].line = nil }
        let changed = secrets.map { Int($0.item.modified.timeIntervalSince1970 * 1000) }.max() ?? 0
        noteCopies(in: &report, at: Keychain.fileName.appending(path), changed: changed, shownAs: path)
        keepWhatCounts(in: &report, redactedBy: rule)
        return report
    }

    private func noteCopies(in report: inout ScanReport, at path: BytePath, changed: Int, shownAs name: BytePath? = nil)
    {
        let isCopy: (Finding) -> Bool = { $0.rule == DetectionRule.knownValue.id }
        if earlier.times[path] == changed, !report.findings.contains(where: isCopy) {
            var found = Examination(findings: [
                Finding(
                    path: "", location: "found by an earlier \(command.rawValue), and unchanged since", line: nil,
                    rule: DetectionRule.knownValue.id, severity: .high, fix: "")
            ])
            finder.judge.apply(to: &found, at: name ?? path, hasContent: false)
            report.findings += found.report(at: finder.rules.censor.path(name ?? path)).findings
        }
        if report.findings.contains(where: isCopy) { copies.withLock { $0.times[path] = changed } }
    }

    private func keepWhatCounts(in report: inout ScanReport, redactedBy rule: Policy.Rule?) {
        report.acceptedFindings = []
        report.findings = report.findings.filter { $0.severity == .high }.compactMap { finding in
            let kind = finding.keyPath.map { SecretKind(keyPath: $0, value: [], isOnDevice: rule?.isBuiltIn == true) }
            let isSession = finding.isSession || finding.rule == DetectionRule.knownValue.id
            guard kind != .keyOfData, isSession || rule != nil else { return nil }
            var finding = finding
            finding.fix = isSession || kind == nil ? Self.sessionFix : Self.keyFix
            return finding
        }
    }

    /// All that is locked has one cause.
    private func withOneLock(_ problems: [Problem]) -> [Problem] {
        let isLock: (Problem) -> Bool = { [.locked, .wrongPasscode, .wrongDeviceKey].contains($0.error.code) }
        let first = problems.first(where: isLock).map {
            Problem(
                path: $0.path, error: $0.error.about("the steps are done, but what stays was not checked for sessions"))
        }
        return problems.filter { !isLock($0) } + [first].compactMap { $0 }
    }

    /// Unless all was seen, what an earlier run has found is kept too.
    private func remember(isWhole: Bool) throws {
        var found = copies.withLock { $0 }
        if !isWhole { found.times.merge(earlier.times) { new, _ in new } }
        if found != earlier { try found.store(of: store.identity) }
    }
}
