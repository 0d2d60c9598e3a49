import ScrubJayFormats

/// The record of a `sanitize` run, for an auditor.
public struct Receipt: Sendable {
    static let kind: String = "scrubjay-receipt"
    /// The version whose digest leaves out blocks of zeros.
    static let sparseSchema: Int = 2
    /// The version for what is handed over as one file.
    static let fileSchema: Int = 3
    static let sizeLimit: Int = 1 << 30

    private init() {}

    /// Whether a directory still has the names, modes and contents that a receipt records.
    ///
    /// It says nothing of who wrote the receipt, or whether its verdict is true. ``verify(_:receipt:key:)`` does.
    ///
    /// - Parameters:
    ///   - directory: The sanitized tree, or a copy of it.
    ///   - receipt: The file that `sanitize` wrote.
    /// - Throws: `damaged` or `tooNew` for the receipt, or whatever keeps a file from being read.
    public static func matches(_ directory: some PathConvertible, receipt: some PathConvertible) async throws -> Bool {
        try await Meter.run(progress: nil) { try matches(directory.bytePath, receipt: receipt.bytePath, meter: $0) }
    }

    package static func matches(_ directory: BytePath, receipt path: BytePath, meter: Meter) throws -> Bool {
        let head = try readHead(File(userPath: path))
        let shipment = try Shipment(directory)
        guard case .directory = shipment else {
            return try head["file"]?["sha256"]?.string == Seal(of: shipment, omitting: [], meter: meter).digest
        }
        guard head["file"] == nil else { return false }
        let root = try Container(root: directory, policy: Policy()).root
        guard let digest = head["tree"]?["sha256"]?.string,
            let omitted = head["tree"]?["omits"]?.array
        else {
            throw ScrubJayError(
                .damaged, "\(path) has no digest of the tree", hint: "the run that wrote it could not read it all")
        }
        let omits = omitted.compactMap { $0.string?.bytePath }
        let own = try inside(root, paths: Plan.SanitizeOptions.paths(ofReceipt: path))
        return try TreeDigest(root: root, omitted: omits + own, meter: meter)
            .value(skippingZeros: head["schema"]?.integer == sparseSchema) == digest
    }

    /// Those of the paths that lie in the root, relative to it.
    static func inside(_ root: Directory, paths: [BytePath]) throws -> [BytePath] {
        guard let base = try Host.resolve(root.path) else { return [] }
        return try paths.compactMap { path in
            guard let parent = try Host.resolve(path.parent), parent.isWithin(base) else { return nil }
            return parent.appending(path.name).relative(to: base)
        }
    }

    /// A receipt as we wrote it has its digest first, so that one with a million steps need not be parsed whole.
    static func readHead(_ file: File) throws -> JSONNode {
        let start: [UInt8] = try file.read(count: 1 << 16, at: 0)
        let cut: Int? = start.firstRange(of: Array(",\n  \"tool\": ".utf8))?.lowerBound
        // Any other file that was named by mistake is not read further.
        let mayBeJSON = start.first { $0 > 0 && $0 < 0x80 && !$0.isSpace }?.isAny(of: "{/") == true
        let head =
            try cut.flatMap { try? JSONNode.parse(start[..<$0] + [UInt8(ascii: "}")]) }
            ?? naming(file.path) { try mayBeJSON ? JSONNode.parse(file.readAll(limit: sizeLimit)) : nil }
        guard let head, head["kind"]?.string == kind, let schema = head["schema"]?.integer else {
            throw ScrubJayError(
                .damaged, "\(file.path) is not a scrubjay receipt", hint: "check that it is the right file")
        }
        if schema > fileSchema { throw ScrubJayError.tooNew(schema).about(file.path) }
        return head
    }
}
