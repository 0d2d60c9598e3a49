import FoundationEssentials
import Glibc
import ScrubJayFormats

/// The record of a `sanitize` run, for an auditor.
public struct Receipt: Sendable {
    private static let kind: String = "scrubjay-receipt"
    private static let sizeLimit: Int = 1 << 30
    /// The version whose digest leaves out blocks of zeros.
    private static let sparseSchema: Int = 2

    private let directory: Directory
    private let name: BytePath
    private let key: AsymmetricKey?

    /// Whether a directory still has the names, modes and contents that a receipt records.
    ///
    /// It says nothing of who wrote the receipt; `openssl pkeyutl -verify` checks the signature.
    public static func matches(_ directory: some PathConvertible, receipt: some PathConvertible) async throws -> Bool {
        try await Meter.run(progress: nil) { try matches(directory.bytePath, receipt: receipt.bytePath, meter: $0) }
    }

    package static func matches(_ directory: BytePath, receipt path: BytePath, meter: Meter) throws -> Bool {
        let root: Directory = try Container(root: directory, policy: Policy()).root
        let head: JSONNode = try readHead(File(userPath: path))
        guard let digest: String = head["tree"]?["sha256"]?.string,
            let omitted: [JSONNode] = head["tree"]?["omits"]?.array
        else {
            throw ScrubJayError(
                .damaged, "\(path) has no digest of the tree", hint: "the run that wrote it could not read it all")
        }
        let omits: [BytePath] = omitted.compactMap { $0.string?.bytePath }
        let own = try inside(root, paths: [path, path.adding(suffix: ".sig")])
        return try TreeDigest(root: root, omitted: omits + own, meter: meter)
            .value(skippingZeros: head["schema"]?.integer == sparseSchema) == digest
    }

    /// Checks, before any change, that the plan's receipt can be written and signed. Nil if it wants none.
    init?(for plan: Plan) throws {
        guard plan.command == .sanitize, let path: BytePath = plan.options.receipt?.bytePath else { return nil }
        do {
            guard !path.name.isEmpty else { throw ScrubJayError.emptyArgument }
            (directory, name) = (try Directory(root: path.parent), path.name)
            key = try plan.options.signingKey.map { try AsymmetricKey(ed25519File: $0.bytePath) }
            if let obstacle: ScrubJayError = directory.obstacleToWriting(".") { throw obstacle }
            // An earlier receipt is replaced, and nothing else is.
            if let old: File = try directory.openFileIfPresent(name), try old.status().size > 0 {
                _ = try Self.readHead(old)
            }
        } catch let error as ScrubJayError {
            throw ScrubJayError(.usage, error.message, hint: error.hint)
        }
    }

    static func paths(_ options: Plan.Options) -> [BytePath] {
        options.receipt.map { [$0.bytePath, $0.bytePath.adding(suffix: ".sig")] } ?? []
    }

    /// Those of the paths that lie in the root, relative to it.
    static func inside(_ root: Directory, paths: [BytePath]) throws -> [BytePath] {
        guard let base: BytePath = try Host.resolve(root.path) else { return [] }
        return try paths.compactMap { path in
            guard let parent: BytePath = try Host.resolve(path.parent), parent.isWithin(base) else { return nil }
            return parent.appending(path.name).relative(to: base)
        }
    }

    func write(_ report: Report, container: Container, meter: Meter) throws {
        let (plan, root): (Plan, Directory) = (report.plan, container.root)
        let omitted: [BytePath] = try Self.inside(root, paths: Self.paths(plan.options))
        try directory.wipeLeftovers(of: name)
        try directory.wipeLeftovers(of: name.adding(suffix: ".sig"))
        let tree =
            report.scan?.unreadable.isEmpty == true ? TreeDigest(root: root, omitted: omitted, meter: meter) : nil
        let isSparse = try tree?.hasLargeHoles() == true
        let digest = try tree?.value(skippingZeros: isSparse)
        let volume: Volume = try Volume(of: root)
        let assurance: Assurance = report.notAssured.first.map { .notAssured($0.cause) } ?? Assurance(on: volume)
        let profile: [UInt8] = Array((plan.profile?.json ?? "").utf8)
        let isClean: Bool =
            report.isComplete && report.remaining.isEmpty && report.notAssured.isEmpty
            && report.scan?.notExamined.isEmpty == true
        let patterns: [String] =
            (1..<plan.options.passes).map { $0 % 2 == 1 ? "0x55" : "0xAA" } + ["random"]
            + (plan.options.endsWithZeros ? ["0x00"] : [])
        let head: JSONValue = .members([
            "schema": isSparse ? Self.sparseSchema : 1, "kind": Self.kind,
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
            "signingKey": try key?.publicBytes().hex, "scan": report.scan?.summary,
        ])
        let text: [UInt8] = head.merging(report.json).serialized()
        let signature: BytePath = name.adding(suffix: ".sig")
        // That of an earlier receipt would not fit this one.
        if try directory.status(of: name) != nil, try directory.status(of: signature)?.size == 64 {
            try directory.remove(signature)
        }
        try directory.store(text, as: name, predecessor: .unlink, permissions: 0o644)
        if let key { try directory.store(key.sign(text), as: signature, predecessor: .unlink, permissions: 0o644) }
    }

    /// A receipt as we wrote it has its digest first, so that one with a million steps need not be parsed whole.
    private static func readHead(_ file: File) throws -> JSONNode {
        let start: [UInt8] = try file.read(count: 1 << 16, at: 0)
        let cut: Int? = start.firstRange(of: Array(",\n  \"tool\": ".utf8))?.lowerBound
        // Any other file that was named by mistake is not read further.
        let mayBeJSON = start.first { $0 > 0 && $0 < 0x80 && !$0.isSpace }?.isAny(of: "{/") == true
        let head =
            try cut.flatMap { try? JSONNode.parse(start[..<$0] + [0x7D]) }
            ?? naming(file.path) { try mayBeJSON ? JSONNode.parse(file.readAll(limit: sizeLimit)) : nil }
        guard let head, head["kind"]?.string == kind, let schema: Int = head["schema"]?.integer else {
            throw ScrubJayError(
                .damaged, "\(file.path) is not a scrubjay receipt", hint: "check that it is the right file")
        }
        if schema > sparseSchema { throw ScrubJayError.tooNew(schema).about(file.path) }
        return head
    }
}

extension Report {
    /// Ends a `sanitize` run with its scan and receipt. The changes are made by now, so a failure becomes a step.
    mutating func close(receipt: Receipt?, meter: Meter) {
        guard let container: Container = plan.container else { return }
        do {
            let finder: LeakFinder = try plan.finder ?? LeakFinder(policy: container.policy, knownValuesFile: nil)
            scan = try finder.scan(
                container.root, skipping: Receipt.inside(container.root, paths: Receipt.paths(plan.options)),
                meter: meter)
        } catch {
            scan = ScanReport(unreadable: [Problem(path: ".", error: ScrubJayError(error))])
        }
        do {
            try receipt?.write(self, container: container, meter: meter)
        } catch {
            plan.steps.append(
                .failure(
                    .keep, plan.options.receipt?.bytePath ?? "", "the receipt was to be written", ScrubJayError(error)))
        }
    }
}
