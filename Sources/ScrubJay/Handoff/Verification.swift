import ScrubJayFormats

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
        let file = try File(userPath: path)
        _ = try readHead(file)
        let text = try file.readAll(limit: sizeLimit)
        var hasBadStep = false
        let receipt = try naming(path) {
            try JSONNode.parse(text, streaming: "steps") {
                if $0["error"] != nil || $0["cause"] != nil { hasBadStep = true }
            }
        }
        let isSealed = receipt["tree"]?["sha256"]?.string ?? receipt["file"]?["sha256"]?.string != nil
        let isSigned = try signature(of: text, at: path, by: key, named: receipt["signingKey"]?.string)
        let own: [String?] = try [
            SHA256.hash(text).hex, receipt["report"]?["sha256"]?.string,
            isSigned == true
                ? SHA256.hash(ByteSource(File(userPath: path.adding(suffix: ".sig"))), meter: meter).hex : nil,
        ]
        let matches =
            try isSealed && matches(target, receipt: path, meter: meter)
            && omits(only: own, from: target, by: receipt, at: path, meter: meter)
        let doubts =
            try doubts(about: receipt, hasBadStep: hasBadStep)
            ?? (matches
                ? rescan(target, by: receipt, at: path, isTrusted: key != nil && isSigned == true, meter: meter) : nil)
        let objections: [String?] = [
            matches ? nil : "\(target) is not what the receipt binds", doubts,
            isSigned == false
                ? "the receipt is not signed by \(key == nil ? "the key that it names" : "that key"), or has been changed since"
                : nil,
            try pageDiffers(receipt["report"], beside: path, meter: meter)
                ? "the page beside the receipt is not the one that it binds" : nil,
        ]
        return Verification(
            matches: matches, isClean: matches && doubts == nil, isSigned: isSigned,
            objections: objections.compactMap { $0 })
    }

    /// Whether all that the tree's digest leaves out is absent, or has one of these digests.
    private static func omits(
        only digests: [String?], from target: BytePath, by receipt: JSONNode, at path: BytePath, meter: Meter
    ) throws -> Bool {
        guard case .directory(let root) = try Shipment(target) else { return true }
        let named: [BytePath] = (receipt["tree"]?["omits"]?.array ?? []).compactMap { $0.string?.bytePath }
        return try (named + inside(root, paths: Plan.SanitizeOptions.paths(ofReceipt: path))).allSatisfy { omitted in
            guard let entry = try Tree(root: root).entry(at: omitted.confined()) else { return true }
            return try entry.status.kind == .regular
                && digests.contains(SHA256.hash(ByteSource(entry.directory.openFile(entry.name)), meter: meter).hex)
        }
    }

    private static func signature(of text: [UInt8], at path: BytePath, by key: AsymmetricKey?, named: String?) throws
        -> Bool?
    {
        guard key != nil || named != nil else { return nil }
        let signer =
            try key
            ?? named.flatMap { [UInt8](hex: $0) }.flatMap {
                $0.count == 32 ? try AsymmetricKey(ed25519Public: $0) : nil
            }
        let beside = path.adding(suffix: ".sig")
        guard let signer, try Host.status(of: beside) != nil else { return false }
        return try signer.verifies(File(userPath: beside).read(count: 65, at: nil), of: text)
    }

    private static func doubts(about receipt: JSONNode, hasBadStep: Bool) -> String? {
        guard receipt["clean"]?.bool == true else { return "the receipt does not say clean" }
        let threshold = receipt["threshold"]?.string.flatMap(Severity.init) ?? .low
        let hasFindings = (receipt["findings"]?.array ?? []).contains {
            $0["severity"]?.string.flatMap(Severity.init) ?? .high >= threshold
        }
        let agrees =
            !hasBadStep && !hasFindings && receipt["complete"]?.bool == true
            && receipt["unreadable"]?.array?.isEmpty == true && receipt["verdict"]?["clean"]?.bool != false
        return agrees ? nil : "the receipt says clean, but its own lists do not"
    }

    /// By the built-in rules. Anybody can write a receipt, so only one that `isTrusted` can accept or excuse anything.
    private static func rescan(
        _ target: BytePath, by receipt: JSONNode, at path: BytePath, isTrusted: Bool, meter: Meter
    ) throws
        -> String?
    {
        let shipment = try Shipment(target)
        let excuses = isTrusted ? receipt["accepted"] : nil
        var profile = receipt["profile"]?.string.flatMap(Profile.init).flatMap { $0 == .plain ? nil : $0 }
        if !isTrusted, case .directory(let root) = shipment, try Profile(layoutOf: root) != profile { profile = nil }
        var options = Plan.SanitizeOptions()
        options.findsPersonalData = receipt["lookedFor"]?["personalData"]?.bool == true
        let rules = try ScanRules(Policy(profile: profile), options.scanOptions)
        let omitted = (receipt["tree"]?["omits"]?.array ?? []).compactMap {
            $0.string.map { target.appending($0.bytePath) }
        }
        let scan = try Handoff(options, finder: LeakFinder(rules, judge: rules.judge(for: .plain), root: nil)).scan(
            shipment, skipping: omitted + Plan.SanitizeOptions.paths(ofReceipt: path), meter: meter)
        // A file may have been renamed since.
        let isFile = receipt["file"] != nil
        let accepted = Set(
            (excuses?["findings"]?.array ?? []).map {
                [isFile ? nil : $0["path"]?.string, $0["member"]?.string, $0["rule"]?.string]
            })
        let stated = receipt["threshold"]?.string.flatMap(Severity.init) ?? .low
        let threshold = isTrusted ? stated : min(stated, options.threshold)
        let remaining = scan.findings.count {
            $0.severity >= threshold
                && !accepted.contains([isFile ? nil : $0.path.jsonText, $0.member?.jsonText, $0.rule])
        }
        var known = scan
        if let name = receipt["file"]?["name"]?.string {
            known.notExamined = scan.notExamined.map {
                Problem(path: name.bytePath, error: $0.error, member: $0.member, mayHideText: $0.mayHideText)
            }
        }
        let unexamined =
            scan.unreadable.count
            + known.unexamined(allowing: (excuses?["unexamined"]?.array ?? []).compactMap(\.string)).count
        guard remaining + unexamined > 0 else { return nil }
        let excuse =
            isTrusted
            ? "that the receipt does not accept" : "that only a receipt signed by a key which you give can accept"
        return "a new scan has \(remaining) findings and \(unexamined) unexamined parts \(excuse)"
    }

    /// A page that was not handed over is no objection.
    private static func pageDiffers(_ page: JSONNode?, beside receipt: BytePath, meter: Meter) throws -> Bool {
        guard let name = page?["name"]?.string?.bytePath.name, case let path = receipt.parent.appending(name),
            try Host.status(of: path)?.kind == .regular
        else { return false }
        return try SHA256.hash(ByteSource(File(userPath: path)), meter: meter).hex != page?["sha256"]?.string
    }
}
