import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayProtect

/// The record of a `sanitize` run, for an auditor.
public struct Receipt: Sendable {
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
        try matches(directory, record: SavedReceipt.read(File(userPath: path)).receipt.record, at: path, meter: meter)
    }

    static func matches(_ target: BytePath, record: ReceiptRecord, at path: BytePath, meter: Meter) throws -> Bool {
        let shipment = try Shipment(target)
        guard case .directory = shipment else {
            return try record.file?.sha256 == Seal(of: shipment, omitting: [], meter: meter).digest
        }
        guard record.file == nil else { return false }
        let root = try Container(root: target, policy: Policy()).root
        guard let digest = record.tree?.sha256 else {
            throw ScrubJayError(
                .damaged, "\(path) has no digest of the tree", hint: "the run that wrote it could not read it all")
        }
        let own = try inside(root, paths: Plan.SanitizeOptions.paths(ofReceipt: path))
        let tree = TreeDigest(root: root, omitted: record.omitted + own, meter: meter)
        return try tree.value(skippingZeros: record.schema >= ReceiptRecord.treeSchema) == digest
    }

    /// Those of the paths that lie in the root, relative to it.
    static func inside(_ root: Directory, paths: [BytePath]) throws -> [BytePath] {
        guard let base = try Host.resolve(root.path) else { return [] }
        return try paths.compactMap { path in
            guard let parent = try Host.resolve(path.parent), parent.isWithin(base) else { return nil }
            return parent.appending(path.name).relative(to: base)
        }
    }
}
