import FoundationEssentials
import ScrubJayFormats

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
                _ = try Receipt.readHead(old)
            }
        }
    }

    func write(_ report: Report, of shipment: Shipment, seal: Seal, pageDigest: String?, rules: ScanRules) throws {
        let plan = report.plan
        try directory.wipeLeftovers(of: name)
        try directory.wipeLeftovers(of: name.adding(suffix: ".sig"))
        let volume =
            switch shipment {
            case .directory(let root): try Volume(of: root)
            case .file(let entry): try Volume(of: entry.directory)
            }
        let assurance = report.notAssured.first.map { .notAssured($0.cause) } ?? Assurance(on: volume)
        let profile: [UInt8] = Array((plan.profile?.json ?? "").utf8)
        let patterns: [String] =
            (1..<plan.options.overwrite.passes).map { $0 % 2 == 1 ? "0x55" : "0xAA" } + ["random"]
            + (plan.options.overwrite.endsWithZeros ? ["0x00"] : [])
        let forms = JSONForms(censor: plan.censor) { $0.forPrograms }
        let accepted = report.scan?.acceptedFindings ?? []
        let counts = Dictionary(grouping: accepted, by: \.rule).map { ($0, JSONValue.integer(Int64($1.count))) }.sorted
        { $0.0 < $1.0 }
        let opening = JSONValue.members(["schema": seal.schema, "kind": Receipt.kind]).merging(seal.json(of: shipment))
        let head: JSONValue = .members([
            "tool": JSONValue.members(["name": "scrubjay", "version": scrubJayVersion]), "time": Date().timestamp,
            "host": Host.name,
            "operator": JSONValue.members([
                "user": Host.account(String(Host.userID))?.name, "uid": Int(Host.userID),
                "sudoUser": Host.variable("SUDO_USER")?.jsonText,
            ]),
            "target": (try Host.resolve(shipment.path) ?? shipment.path).jsonText,
            "policy": JSONValue.members([
                "file": rules.policy.file?.jsonText,
                "sha256": try SHA256.hash(rules.policy.text.isEmpty ? profile : rules.policy.text).hex,
                "profileSha256": try SHA256.hash(profile).hex,
            ]),
            "method": JSONValue.members([
                "passes": patterns, "syncedAfterEach": true, "verified": plan.options.overwrite.verifies,
                "limit":
                    "a file overwrite; flash storage may keep old blocks, and no NIST 800-88 Clear or Purge is claimed",
            ]),
            "storage": JSONValue.members([
                "fileSystem": volume.type, "mountPoint": volume.mountPoint?.jsonText,
                "assurance": assurance.name,
                "cause": assurance.cause?.rawValue,
            ]),
            "complete": report.isComplete, "clean": report.isClean,
            "threshold": plan.options.sanitize.threshold.rawValue,
            "signingKey": try key?.publicBytes().hex, "scan": report.scan.map(forms.summary),
            "lookedFor": JSONValue.members([
                "rules": rules.scanner.ruleIDs, "knownValues": rules.scanner.knownValueCount,
                "personalData": rules.options.findsPersonalData,
            ]),
            "accepted": JSONValue.members([
                "byRule": JSONValue.object(counts),
                "findings": accepted.filter { $0.severity >= plan.options.sanitize.threshold }.map(forms.json),
                "unexamined": plan.options.sanitize.allowedUnexamined,
            ]),
            "report": pageDigest.map {
                JSONValue.members(["name": plan.options.sanitize.page?.bytePath.name.jsonText, "sha256": $0])
            },
        ])
        let text = opening.merging(head).merging(plan.censor.json(forms.json(report))).serialized()
        let signature: BytePath = name.adding(suffix: ".sig")
        // That of an earlier receipt would not fit this one.
        if try directory.status(of: name) != nil, try directory.status(of: signature)?.size == 64 {
            try directory.remove(signature)
        }
        try directory.store(text, as: name, predecessor: .unlink, permissions: 0o644)
        if let key { try directory.store(key.sign(text), as: signature, predecessor: .unlink, permissions: 0o644) }
    }
}
