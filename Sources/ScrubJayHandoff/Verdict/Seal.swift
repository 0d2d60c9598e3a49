import ScrubJayFiles
import ScrubJayFormats
import ScrubJayVault

/// The digest that binds a receipt to what is handed over.
struct Seal {
    private(set) var digest: String?
    private(set) var omitted: [BytePath] = []

    /// For what could not be read in full.
    init() {}

    /// `paths` are as the user named them.
    init(of shipment: Shipment, omitting paths: [BytePath], meter: Meter) throws {
        switch shipment {
        case .directory(let root):
            omitted = try Receipt.inside(root, paths: paths)
            digest = try TreeDigest(root: root, omitted: omitted, meter: meter).value(skippingZeros: true)
        case .file(_, let file):
            digest = try SHA256.hash(ByteSource(file), meter: meter).hex
        }
    }

    /// A receipt that has nothing but the seal.
    func record(of shipment: Shipment) -> ReceiptRecord {
        switch shipment {
        case .directory:
            let seal = ReceiptRecord.TreeSeal(sha256: digest, omits: omitted.map(\.jsonText))
            return ReceiptRecord(schema: ReceiptRecord.treeSchema, tree: seal)
        case .file(let entry, _):
            let seal = ReceiptRecord.FileSeal(sha256: digest, name: entry.name.jsonText, bytes: entry.status.size)
            return ReceiptRecord(schema: ReceiptRecord.fileSchema, file: seal)
        }
    }
}
