import FoundationEssentials
import ScrubJayFiles
import ScrubJayFindings
import ScrubJayPolicy
import ScrubJayProtect
import ScrubJayVault
import ScrubJayWipe

/// Writes and signs the receipt of a `sanitize` run.
struct ReceiptWriter: Sendable {
    private let directory: Directory
    private let name: BytePath
    private let key: AsymmetricKey?

    /// Checks, before any change, that the receipt can be written and signed. Nil if the options ask for none.
    init?(_ options: Plan.SanitizeOptions) throws {
        guard let path = options.receipt?.bytePath else { return nil }
        guard !path.name.isEmpty else { throw ScrubJayError.emptyArgument }
        name = path.name
        directory = try recoding(as: .usage) { try Directory(root: path.parent) }
        key = try recoding(as: .usage) { try options.signingKey.map { try AsymmetricKey(ed25519File: $0.bytePath) } }
        try recoding(as: .usage) {
            if let obstacle = directory.obstacleToWriting(".") { throw obstacle }
            // An earlier receipt is replaced, and nothing else is.
            if let old = try directory.openFileIfPresent(name), try old.status().size > 0 {
                _ = try SavedReceipt.read(old)
            }
        }
    }

    func write(_ report: Report, of shipment: Shipment, seal: Seal, pageDigest: String?, rules: ScanRules) throws {
        try directory.wipeLeftovers(of: name)
        try directory.wipeLeftovers(of: name.adding(suffix: ".sig"))
        var record = seal.record(of: shipment)
        try record.describeRun(report, of: shipment, policy: rules.policy)
        record.describeVerdict(report, rules: rules)
        record.signingKey = try key?.publicBytes().hex
        let pageName = report.plan.options.sanitize.page?.bytePath.name.jsonText
        record.report = pageDigest.map { ReceiptRecord.Page(name: pageName, sha256: $0) }
        let text = try Renaming(rules: rules).renamed(text: Self.text(of: record, report))
        let signature: BytePath = name.adding(suffix: ".sig")
        // That of an earlier receipt would not fit this one.
        if try directory.status(of: name) != nil, try directory.status(of: signature)?.size == 64 {
            try directory.remove(signature)
        }
        try directory.store(text, as: name, predecessor: .unlink, permissions: 0o644)
        if let key { try directory.store(key.sign(text), as: signature, predecessor: .unlink, permissions: 0o644) }
    }

    /// One object: the summary and the verdict, the record, and the rest of what `sanitize --json` gives. The findings that do not
    /// count are in the record, as numbers.
    private static func text(of record: ReceiptRecord, _ whole: Report) throws -> [UInt8] {
        var report = whole
        report.scan?.findings = whole.remaining
        let censor = report.plan.censor
        var forms = JSONForms(censor: censor) { $0.forPrograms }
        forms.isForRecipient = true
        let parts = try [
            censor.json(forms.outcome(of: whole)).serialized(), record.prettyJSON(),
            censor.json(forms.details(of: report)).serialized(),
        ]
        let members = parts.map { $0.trimmed.dropFirst("{".utf8.count).dropLast("\n}".utf8.count) }
        return "{".utf8 + Array(members.joined(separator: ",".utf8)) + "\n}\n".utf8
    }
}

extension ReceiptRecord {
    private static let limit: String =
        "a file overwrite; flash storage may keep old blocks, and no NIST 800-88 Clear or Purge is claimed"

    /// Who ran what, when, where and how.
    fileprivate mutating func describeRun(_ report: Report, of shipment: Shipment, policy own: Policy) throws {
        tool = Tool(name: "scrubjay", version: scrubJayVersion)
        time = Date().timestamp
        host = Host.name
        self.operator = Operator(
            user: Host.account(String(Host.userID))?.name, uid: Int(Host.userID),
            sudoUser: Host.variable("SUDO_USER")?.jsonText)
        target = (try Host.resolve(shipment.path) ?? shipment.path).jsonText
        let profile = Array((report.plan.profile?.json ?? "").utf8)
        policy = try PolicyDigests(
            file: own.file?.jsonText, sha256: SHA256.hash(own.text.isEmpty ? profile : own.text).hex,
            profileSha256: SHA256.hash(profile).hex)
        let overwrite = report.plan.options.overwrite
        let patterns = (1..<overwrite.passes).map { $0 % 2 == 1 ? "0x55" : "0xAA" }
        let passes = patterns + ["random"] + (overwrite.endsWithZeros ? ["0x00"] : [])
        method = Method(passes: passes, syncedAfterEach: true, verified: overwrite.verifies, limit: Self.limit)
        let volume =
            switch shipment {
            case .directory(let root): try Volume(of: root)
            case .file(let entry, _): try Volume(of: entry.directory)
            }
        let assurance = report.notAssured.first.map { .notAssured($0.cause) } ?? Assurance(on: volume)
        storage = StorageFacts(
            fileSystem: volume.type, mountPoint: volume.mountPoint?.jsonText, assurance: assurance.name,
            cause: assurance.cause?.rawValue)
    }

    fileprivate mutating func describeVerdict(_ report: Report, rules: ScanRules) {
        let options = report.plan.options.sanitize
        complete = report.isComplete
        clean = report.isClean
        threshold = options.threshold.rawValue
        scan = report.scan.map { Dictionary(uniqueKeysWithValues: $0.counts) }
        lookedFor = LookedFor(
            rules: rules.scanner.ruleIDs, knownValues: rules.scanner.knownValueCount,
            personalData: rules.options.findsPersonalData)
        let lesser = report.scan?.findings.filter { $0.severity < options.threshold } ?? []
        belowThreshold = Dictionary(grouping: lesser, by: \.rule).mapValues(\.count)
        let findings = report.scan?.acceptedFindings ?? []
        accepted = Accepted(
            byRule: Dictionary(grouping: findings, by: \.rule).mapValues(\.count),
            findings: findings.filter { $0.severity >= options.threshold }.map(FindingRecord.init),
            unexamined: options.allowedUnexamined)
    }
}
