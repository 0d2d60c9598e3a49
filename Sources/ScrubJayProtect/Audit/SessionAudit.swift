import ScrubJayFiles
import ScrubJayFindings
import ScrubJayFormats
import ScrubJayPolicy
import ScrubJayScan
import ScrubJayTrees
import ScrubJayVault
import Synchronization

/// Scans what a `logout` or a `reset` leaves, protected data and lifted secrets too, for sessions and for copies of the
/// values that went. What a rule of the user's keeps is passed over.
final class SessionAudit: Sendable {
    /// What counts in a file.
    private enum Interest {
        /// Of the values that went. A rule that keeps a file at `logout` tells `reset` that it is no session.
        case copies
        case sessions
        /// The rule redacts it by the scanner's guess, and so has decided on all that is rated high.
        case secrets(Policy.Rule)
    }

    private static let sessionFix: String =
        #"have a rule wipe or redact it; if it is no session, give its file a rule with "logout": "keep", or accept it"#
    private static let keyFix: String =
        #"if data is under this key, accept it, or name it in "keepItems" if it is lifted; if not, name it in the "keys" of a rule that redacts it"#

    private let command: Plan.Command
    private let store: AppStore
    private let roots: [AppRoot]
    private let finder: LeakFinder
    private let plaintexts: Plaintexts
    private let exclusions: Exclusions
    /// Why some of the values that went could not be read.
    private let lock: ScrubJayError?
    private let isCopy: Bool
    private let earlier: KnownCopies
    private let followed: Set<[UInt8]>
    /// The files that stay although no rule asks for that.
    private let unruled: Atomic<Int> = Atomic(0)
    private let hasMetRuledEntry: Atomic<Bool> = Atomic(false)
    private let copies: Mutex<KnownCopies> = Mutex(KnownCopies())

    private var policy: Policy { store.container.policy }
    var rules: ScanRules { finder.rules }

    init(before plan: Plan, in workspace: Workspace, of identity: AppIdentity, meter: Meter) throws {
        command = plan.command
        store = AppStore(container: workspace.container, identity: identity)
        roots = workspace.roots.filter { $0.origin != .record }
        let parts = plan.allParts
        var destroyed = try DestroyedValues(by: parts[0].steps, in: store, meter: Meter(within: meter))
        for part in parts.dropFirst() {
            guard let root = part.workspace?.container else { continue }
            let own = AppStore(container: root, identity: identity)
            destroyed.add(try DestroyedValues(by: part.steps, in: own, meter: Meter(within: meter)))
        }
        lock = destroyed.lock
        earlier = try workspace.isCopy ? KnownCopies() : KnownCopies(of: identity)
        followed = destroyed.values.union(earlier.values)
        isCopy = workspace.isCopy
        let known = followed.reduce(into: ValueList()) { $0.append($1) }
        var options = ScanOptions()
        options.skimsForValues = true
        finder = try LeakFinder(
            ScanRules(workspace.ownPolicy, options, known: known), resolved: workspace.container.policy,
            root: nil)
        plaintexts = Plaintexts(of: identity, mayPrompt: true)
        exclusions = try Exclusions(of: identity.device, options: plan.options, policy: workspace.ownPolicy)
    }

    func run(remembers: Bool, meter: Meter) throws -> ScanReport {
        var report = try scan(store.container, meter: meter)
        for root in roots.compactMap(\.container) { report.add(try scan(root, meter: meter), root: root.root.path) }
        report.findings.removeAll { $0.rule == "scrubjay-aside" }
        for index in report.findings.indices where report.findings[index].path.components.contains(Aside.name) {
            report.findings[index].fix =
                "it was set aside: take what you need from \(Aside.name), and 'scrubjay wipe -r' that"
        }
        try addLiftedSecrets(to: &report, meter: meter)
        report.unreadable = withOneLock(
            report.unreadable.filter { $0.path != "lost+found" }, filesChecked: report.files)
        report.unreadable += report.unexamined(allowing: []).map { Self.undecided($0) }
        if remembers, !isCopy { try remember(isWhole: report.unreadable.isEmpty && earlier.lock == nil) }
        return report
    }

    private func scan(_ tree: Container, meter: Meter) throws -> ScanReport {
        let matcher = RuleMatcher(tree.policy, commands: [.reset, .logout, .migrate])
        let root = tree.root
        let finder = LeakFinder(finder.rules, resolved: tree.policy, root: root)
        let scan = TreeScan(of: root, with: finder, entersTransparentDirectories: true, meter: meter)
        scan.chooseExamination = { [self] entry in
            guard try !isPassedOver(entry) else { return nil }
            let isDirectory = entry.status.kind == .directory
            let rules = try matcher.match(
                entry.path, isDirectory: isDirectory, alias: entry.name.plainName,
                modified: StoredFile(entry).lastChange())
            if isKept(rules), !(isDirectory && matcher.reachesInto(rules, command: command)) { return nil }
            let isRuled = rules.first(for: .logout).changes || entry.status.kind == .link
            if isRuled, !isDirectory { hasMetRuledEntry.store(true, ordering: .relaxed) }
            if entry.status.kind == .regular, entry.status.size > 0, rules.first(for: .reset) == nil,
                rules.first(for: .migrate) == nil
            {
                unruled.add(1, ordering: .relaxed)
            }
            let interest = interest(rules)
            return {
                try self.examine(entry, shownAs: tree.shown(entry.path), with: finder, for: interest, meter: meter)
            }
        }
        return try scan.run()
    }

    /// After `run`: whether it has seen that a new plan of `logout` could have no step, which saves a walk.
    func showsNoWork() throws -> Bool {
        guard command == .logout, policy.secretService.isEmpty, !hasMetRuledEntry.load(ordering: .relaxed) else {
            return false
        }
        let keychain = store.identity.keychain
        return try keychain.tags().count == LiftedSecrets(keychain: keychain).all().files.flatMap(\.items).count
    }

    private static func undecided(_ problem: Problem) -> Problem {
        let error = ScrubJayError(
            .unsupported, "\(problem.error.message), so it was not checked for sessions",
            hint: #"if it holds none, give it a rule with "logout": "keep"; otherwise have a rule wipe it"#)
        return Problem(path: problem.path, error: error)
    }

    private func isPassedOver(_ entry: Entry) throws -> Bool {
        try entry.path == Marker.name || exclusions.contains(entry.status) || entry.isHome()
            || store.container.otherApp(in: entry) != nil
    }

    /// By a rule of the user's own.
    private func isKept(_ rules: MatchedRules, at command: Plan.Command? = nil) -> Bool {
        rules.first(for: command ?? self.command).shields
    }

    private func interest(_ rules: MatchedRules) -> Interest {
        guard command == .logout else { return isKept(rules, at: .logout) ? .copies : .sessions }
        // The other accounts stay logged in.
        if policy.account != nil, !rules.belongsToAccount(for: .logout) { return .copies }
        guard let ruling = rules.first(for: .logout), case .redact(let redaction) = ruling.action, redaction.isGuess
        else { return .sessions }
        return .secrets(ruling.rule)
    }

    private func examine(
        _ entry: Entry, shownAs shown: BytePath, with finder: LeakFinder, for interest: Interest, meter: Meter
    ) throws
        -> ScanReport
    {
        let file = StoredFile(entry)
        let isRegular = entry.status.kind == .regular
        let plaintext = try isRegular ? plaintexts.decrypted(file) : nil
        var report = try finder.findings(in: file, plaintext: plaintext, meter: meter)
        if report.findings.contains(where: \.isCopy) {
            let source = try plaintext ?? (isRegular ? ByteSource(file.file()) : nil)
            try noteValues(in: [source, .memory(entry.name.bytes)].compactMap { $0 }, meter: meter)
        }
        if isRegular {
            noteCopies(in: &report, at: shown, changed: entry.status.stamp.modified, named: entry.path, by: finder)
        }
        keepWhatCounts(in: &report, for: interest)
        return report
    }

    private func addLiftedSecrets(to report: inout ScanReport, meter: Meter) throws {
        var matcher = LiftedFileMatcher(commands: [.reset, .logout, .migrate])
        for file in try LiftedFile.all(of: store.identity, in: store.container, roots: roots) {
            let rules = try matcher.rules(for: file)
            let ids = file.items.map(\.id).filter { id in
                !isKept(rules) && !policy.keptItems.contains { $0.matches(id) }
            }
            do {
                let secrets = try store.identity.keychain.secrets(ids).compactMap { $0 }
                let found = try examine(secrets, liftedFrom: file, for: interest(rules), meter: meter)
                report.add(
                    found,
                    root: file.shown.isAbsolute
                        ? BytePath(bytes: file.shown.bytes.dropLast(file.path.bytes.count + 1)) : store.root)
            } catch let error as ScrubJayError where error.code != .cancelled {
                report.unreadable.append(Problem(path: file.shown, error: error))
            }
        }
    }

    /// As the entries of their file.
    private func examine(
        _ secrets: [Keychain.Secret], liftedFrom file: LiftedFile, for interest: Interest, meter: Meter
    ) throws -> ScanReport {
        let path = file.path
        let finder = file.shown.isAbsolute ? LeakFinder(rules, resolved: file.policy ?? Policy(), root: nil) : finder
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
        if report.findings.contains(where: \.isCopy) {
            try noteValues(in: secrets.map { .memory($0.value) }, meter: meter)
        }
        let changed = secrets.map { Int($0.item.modified.timeIntervalSince1970 * 1000) }.max() ?? 0
        noteCopies(in: &report, at: Keychain.fileName.appending(file.shown), changed: changed, named: path, by: finder)
        keepWhatCounts(in: &report, for: interest)
        return report
    }

    private func noteValues(in sources: [ByteSource], meter: Meter) throws {
        for source in sources {
            let found = try followed.intersection(rules.scanner.values(in: source, path: "", meter: meter).keys)
            copies.withLock { $0.values.formUnion(found) }
        }
    }

    private func noteCopies(
        in report: inout ScanReport, at path: BytePath, changed: Int, named name: BytePath, by finder: LeakFinder
    ) {
        let isAssumed = earlier.times[path] == KnownCopies.anyTime && report.bytes > 0
        // A redaction keeps the file's time, so that counts only while the values cannot be looked for.
        let isUnchanged = earlier.times[path] == changed && (earlier.lock != nil || earlier.values.isEmpty)
        if isAssumed || isUnchanged, !report.findings.contains(where: \.isCopy) {
            var found = Examination(findings: [Finding(.knownValue, at: "found by an earlier run")])
            finder.judge.apply(to: &found, at: name, hasContent: false)
            report.findings += found.report(at: finder.rules.censor.path(name)).findings
        }
        if report.findings.contains(where: \.isCopy) {
            copies.withLock { $0.times[path] = isAssumed ? KnownCopies.anyTime : changed }
        }
    }

    private func keepWhatCounts(in report: inout ScanReport, for interest: Interest) {
        report.acceptedFindings = []
        var rule: Policy.Rule?
        switch interest {
        case .copies: (report.findings, report.notExamined) = (report.findings.filter(\.isCopy), [])
        case .sessions: break
        case .secrets(let guessing): rule = guessing
        }
        report.findings = report.findings.filter { $0.severity == .high }.compactMap { finding in
            let kind = finding.keyPath.map { SecretKind(keyPath: $0, value: [], isOnDevice: rule?.isBuiltIn == true) }
            let isSession = finding.isSession || finding.isCopy
            guard kind != .keyOfData || finding.isCopy, isSession || rule != nil else { return nil }
            var finding = finding
            finding.fix = isSession || kind == nil ? Self.sessionFix : Self.keyFix
            return finding
        }
    }

    /// All that is locked has one cause.
    private func withOneLock(_ problems: [Problem], filesChecked: Int) -> [Problem] {
        let others = problems.filter { !$0.error.isLock }
        let mayHaveCopies = command == .logout ? filesChecked > 0 : unruled.load(ordering: .relaxed) > 0
        if let lock, mayHaveCopies {
            let cause: Message =
                "the steps are done, but the values that went were locked, so no run can look for copies of them"
            return others + [Problem(path: ".", error: lock.about(cause))]
        }
        let locked = problems.first { $0.error.isLock } ?? earlier.lock.map { Problem(path: ".", error: $0) }
        let cause: Message = "the steps are done, but what stays was not checked for sessions"
        return others + [locked].compactMap { $0.map { Problem(path: $0.path, error: $0.error.about(cause)) } }
    }

    /// Unless all was seen, what an earlier run has found is kept too.
    private func remember(isWhole: Bool) throws {
        var found = copies.withLock { $0 }
        if !isWhole { found.keep(earlier) }
        if found != earlier { try found.store(of: store.identity) }
    }
}

extension Finding {
    fileprivate var isCopy: Bool { rule == DetectionRule.knownValue.id }
}
