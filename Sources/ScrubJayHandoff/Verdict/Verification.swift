import ScrubJayFiles
import ScrubJayFindings
import ScrubJayFormats
import ScrubJayPolicy
import ScrubJayProtect
import ScrubJayScan
import ScrubJayVault

extension Receipt {
    /// What a receipt is worth for what was handed over.
    public struct Verification: Sendable {
        /// Whether the target is what the receipt binds.
        public let matches: Bool
        /// Whether the receipt says clean, its own lists agree, and so does a new scan.
        public let isClean: Bool
        /// Whether its signature is by the given key or, without one, by the key that it names. Nil if it claims none.
        public let isSigned: Bool?
        /// Each thing that is amiss, in a sentence. It passes only if there is none.
        public let objections: [String]
    }

    /// Checks that a target is what its receipt binds, that it is clean, and who has signed for that.
    ///
    /// - Parameters:
    ///   - target: The directory or file.
    ///   - receipt: The file that `sanitize` wrote. Its signature and its page are looked for beside it.
    ///   - key: The signer's Ed25519 public key, in PEM form. Without it, anybody may have written the receipt.
    /// - Throws: `usage` for the key; `damaged` or `tooNew` for the receipt; or whatever keeps a file from being read.
    public static func verify(
        _ target: some PathConvertible, receipt: some PathConvertible, key: (any PathConvertible)? = nil
    ) async throws -> Verification {
        try await Meter.run(progress: nil) {
            try verify(target.bytePath, receipt: receipt.bytePath, key: key?.bytePath, meter: $0)
        }
    }

    package static func verify(_ target: BytePath, receipt path: BytePath, key: BytePath?, meter: Meter) throws
        -> Verification
    {
        let key = try key.map { path in try recoding(as: .usage) { try AsymmetricKey(ed25519PublicFile: path) } }
        return try ReceiptCheck(of: target, by: path, meter: meter).run(key: key)
    }
}

/// Holds what was handed over against its receipt.
private struct ReceiptCheck {
    private let target: BytePath
    private let path: BytePath
    private let text: [UInt8]
    private let record: ReceiptRecord
    private let run: SavedReceipt.Run
    private let meter: Meter

    init(of target: BytePath, by path: BytePath, meter: Meter) throws {
        let (receipt, text) = try SavedReceipt.read(File(userPath: path))
        self.target = target
        self.path = path
        self.text = text
        record = receipt.record
        run = receipt.run
        self.meter = meter
    }

    private var signaturePath: BytePath { path.adding(suffix: ".sig") }
    private var threshold: Severity { record.threshold.flatMap(Severity.init) ?? .low }

    func run(key: AsymmetricKey?) throws -> Receipt.Verification {
        let isSigned = try isSigned(by: key)
        let isSealed = record.tree?.sha256 != nil || record.file?.sha256 != nil
        let matches =
            try isSealed && Receipt.matches(target, record: record, at: path, meter: meter)
            && omitsOnlyItself(isSigned: isSigned == true)
        var doubt = doubtByItsOwnWords
        if doubt == nil, matches { doubt = try doubtByNewScan(isTrusted: key != nil && isSigned == true) }
        var objections: [String] = []
        if !matches { objections.append("\(target) is not what the receipt binds") }
        if let doubt { objections.append(doubt) }
        if isSigned == false {
            let signer = key == nil ? "the key that it names" : "that key"
            objections.append("the receipt is not signed by \(signer), or has been changed since")
        }
        if try pageDiffers() { objections.append("the page beside the receipt is not the one that it binds") }
        return Receipt.Verification(
            matches: matches, isClean: matches && doubt == nil, isSigned: isSigned, objections: objections)
    }

    /// Nil if no key is given, and it names none.
    private func isSigned(by key: AsymmetricKey?) throws -> Bool? {
        guard key != nil || record.signingKey != nil else { return nil }
        guard let signer = try key ?? namedKey(), try Host.status(of: signaturePath) != nil else { return false }
        return try signer.verifies(File(userPath: signaturePath).read(count: 65, at: nil), of: text)
    }

    private func namedKey() throws -> AsymmetricKey? {
        guard let bytes = record.signingKey.flatMap({ [UInt8](hex: $0) }), bytes.count == 32 else { return nil }
        return try AsymmetricKey(ed25519Public: bytes)
    }

    /// Whether all that the tree's digest leaves out is absent, or is the receipt, its signature or its page.
    private func omitsOnlyItself(isSigned: Bool) throws -> Bool {
        guard case .directory(let root) = try Shipment(target) else { return true }
        var digests = [try SHA256.hash(text).hex, record.report?.sha256]
        if isSigned { digests.append(try digest(of: File(userPath: signaturePath))) }
        return try (record.omitted + Receipt.inside(root, paths: [path, signaturePath])).allSatisfy { omitted in
            guard let entry = try Tree(root: root).entry(at: omitted.confined()) else { return true }
            return try entry.status.kind == .regular
                && digests.contains(digest(of: entry.directory.openFile(entry.name)))
        }
    }

    private var doubtByItsOwnWords: String? {
        guard record.clean == true else { return "the receipt does not say clean" }
        let hasBadStep = (run.steps ?? []).contains { $0.error != nil || $0.cause != nil }
        let hasFindings = (run.findings ?? []).contains { $0.severity.flatMap(Severity.init) ?? .high >= threshold }
        let isWhole = record.complete == true && run.unreadable?.isEmpty == true
        let agrees = isWhole && !hasBadStep && !hasFindings && run.verdict?.clean != false
        return agrees ? nil : "the receipt says clean, but its own lists do not"
    }

    /// By the built-in rules. Anybody can write a receipt, so only one that `isTrusted` can accept or excuse anything.
    private func doubtByNewScan(isTrusted: Bool) throws -> String? {
        var scan = try newScan(isTrusted: isTrusted)
        let excuses = isTrusted ? record.accepted : nil
        // A file may have been renamed since.
        let isFile = record.file != nil
        let accepted = Set((excuses?.findings ?? []).map { [isFile ? nil : $0.path, $0.member, $0.rule] })
        let threshold = isTrusted ? threshold : min(threshold, Plan.SanitizeOptions().threshold)
        let remaining = scan.findings.count {
            $0.severity >= threshold
                && !accepted.contains([isFile ? nil : $0.path.jsonText, $0.member?.jsonText, $0.rule])
        }
        if let name = record.file?.name {
            scan.notExamined = scan.notExamined.map {
                Problem(path: name.bytePath, error: $0.error, member: $0.member, mayHideText: $0.mayHideText)
            }
        }
        let unexamined = scan.unreadable.count + scan.unexamined(allowing: excuses?.unexamined ?? []).count
        guard remaining + unexamined > 0 else { return nil }
        let excuse =
            isTrusted
            ? "that the receipt does not accept"
            : "that an unsigned receipt cannot excuse; have it signed with --sign-key, and give --key"
        return "a new scan has \(remaining) findings and \(unexamined) unexamined parts \(excuse)"
    }

    private func newScan(isTrusted: Bool) throws -> ScanReport {
        let shipment = try Shipment(target)
        var profile = run.profile.flatMap(Profile.init).flatMap { $0 == .plain ? nil : $0 }
        if !isTrusted, case .directory(let root) = shipment, try Profile(layoutOf: root) != profile { profile = nil }
        var options = Plan.SanitizeOptions()
        options.findsPersonalData = record.lookedFor?.personalData == true
        var scanOptions = options.scanOptions
        // Earlier versions kept no account, so their signers could not excuse what is opaque.
        scanOptions.accounts = !isTrusted || run.verdict?.coverage != nil
        let rules = try ScanRules(Policy(profile: profile), scanOptions)
        let handoff = try Handoff(options, finder: LeakFinder(rules, judge: rules.judge(for: .plain), root: nil))
        return try handoff.scan(
            shipment, skipping: record.omitted.map(target.appending) + [path, signaturePath], meter: meter)
    }

    /// A page that was not handed over is no objection.
    private func pageDiffers() throws -> Bool {
        guard let name = record.report?.name?.bytePath.name, case let page = path.parent.appending(name),
            try Host.status(of: page)?.kind == .regular
        else { return false }
        return try digest(of: File(userPath: page)) != record.report?.sha256
    }

    private func digest(of file: File) throws -> String { try SHA256.hash(ByteSource(file), meter: meter).hex }
}
