import FoundationEssentials
import ScrubJayFormats

/// Writes and signs the receipt of a `sanitize` run.
struct ReceiptWriter: Sendable {
    private let directory: Directory
    private let name: BytePath
    private let key: AsymmetricKey?

    /// Checks, before any change, that the receipt can be written and signed. Nil if the options ask for none.
    init?(_ options: Plan.Options) throws {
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

    func write(_ report: Report, container: Container, meter: Meter) throws {
        let plan = report.plan
        let root = container.root
        let omitted = try Receipt.inside(root, paths: plan.options.receiptPaths)
        try directory.wipeLeftovers(of: name)
        try directory.wipeLeftovers(of: name.adding(suffix: ".sig"))
        let tree =
            report.scan?.unreadable.isEmpty == true ? TreeDigest(root: root, omitted: omitted, meter: meter) : nil
        let isSparse = try tree?.hasLargeHoles() == true
        let digest = try tree?.value(skippingZeros: isSparse)
        let volume = try Volume(of: root)
        let assurance = report.notAssured.first.map { .notAssured($0.cause) } ?? Assurance(on: volume)
        let profile: [UInt8] = Array((plan.profile?.json ?? "").utf8)
        let isClean: Bool =
            report.isComplete && report.remaining.isEmpty && report.notAssured.isEmpty
            && report.scan?.notExamined.isEmpty == true
        let patterns: [String] =
            (1..<plan.options.passes).map { $0 % 2 == 1 ? "0x55" : "0xAA" } + ["random"]
            + (plan.options.endsWithZeros ? ["0x00"] : [])
        let forms = JSONForms { $0.forPrograms }
        let head: JSONValue = .members([
            "schema": isSparse ? Receipt.sparseSchema : 1, "kind": Receipt.kind,
            "tree": JSONValue.members(["sha256": digest, "omits": omitted.map(\.jsonText)]),
            "tool": JSONValue.members(["name": "scrubjay", "version": scrubJayVersion]), "time": Date().timestamp,
            "host": Host.name,
            "operator": JSONValue.members([
                "user": Host.account(String(Host.userID))?.name, "uid": Int(Host.userID),
                "sudoUser": Host.variable("SUDO_USER")?.jsonText,
            ]),
            "target": (try Host.resolve(root.path) ?? root.path).jsonText,
            "policy": JSONValue.members([
                "file": container.policy.file?.jsonText,
                "sha256": try SHA256.hash(container.policy.text.isEmpty ? profile : container.policy.text).hex,
                "profileSha256": try SHA256.hash(profile).hex,
            ]),
            "method": JSONValue.members([
                "passes": patterns, "syncedAfterEach": true, "verified": plan.options.verifies,
                "limit":
                    "a file overwrite; flash storage may keep old blocks, and no NIST 800-88 Clear or Purge is claimed",
            ]),
            "storage": JSONValue.members([
                "fileSystem": volume.type, "mountPoint": volume.mountPoint?.jsonText,
                "assurance": assurance.name,
                "cause": assurance.cause?.rawValue,
            ]),
            "complete": report.isComplete, "clean": isClean,
            "threshold": plan.options.threshold.rawValue,
            "signingKey": try key?.publicBytes().hex, "scan": report.scan.map(forms.summary),
        ])
        let text = head.merging(forms.json(report)).serialized()
        let signature: BytePath = name.adding(suffix: ".sig")
        // That of an earlier receipt would not fit this one.
        if try directory.status(of: name) != nil, try directory.status(of: signature)?.size == 64 {
            try directory.remove(signature)
        }
        try directory.store(text, as: name, predecessor: .unlink, permissions: 0o644)
        if let key { try directory.store(key.sign(text), as: signature, predecessor: .unlink, permissions: 0o644) }
    }
}
