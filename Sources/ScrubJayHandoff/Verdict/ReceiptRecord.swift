import FoundationEssentials
import ScrubJayFiles
import ScrubJayFindings

/// A receipt's own members, as docs/reference/formats.md lists them. Those of the run's report follow them in the same object.
///
/// All but the first two are optional, since an earlier schema lacks some and a reader needs few.
struct ReceiptRecord: Codable {
    struct TreeSeal: Codable {
        /// Nil if something could not be read.
        var sha256: String?
        var omits: [String]?
    }

    struct FileSeal: Codable {
        var sha256: String?
        var name: String?
        var bytes: Int64?
    }

    struct Tool: Codable {
        var name: String
        var version: String
    }

    struct Operator: Codable {
        var user: String?
        var uid: Int
        var sudoUser: String?
    }

    struct PolicyDigests: Codable {
        var file: String?
        var sha256: String
        var profileSha256: String?
    }

    struct Method: Codable {
        var passes: [String]
        var syncedAfterEach: Bool
        var verified: Bool
        var limit: String
    }

    struct StorageFacts: Codable {
        var fileSystem: String?
        var mountPoint: String?
        var assurance: String
        var cause: String?
    }

    struct LookedFor: Codable {
        var rules: [String]
        var knownValues: Int
        var personalData: Bool
    }

    struct Accepted: Codable {
        var byRule: [String: Int]?
        var findings: [FindingRecord]?
        var unexamined: [String]?
    }

    struct Page: Codable {
        var name: String?
        var sha256: String?
    }

    static let kind: String = "scrubjay-receipt"
    /// For a tree. Its digest leaves out blocks of zeros, which that of schema 1 does not.
    static let treeSchema: Int = 2
    static let fileSchema: Int = 3

    var schema: Int
    var kind: String = Self.kind
    var tree: TreeSeal?
    var file: FileSeal?
    var tool: Tool?
    var time: String?
    var host: String?
    var `operator`: Operator?
    var target: String?
    var policy: PolicyDigests?
    var method: Method?
    var storage: StorageFacts?
    var complete: Bool?
    var clean: Bool?
    var threshold: String?
    var signingKey: String?
    var scan: [String: Int64]?
    var lookedFor: LookedFor?
    var accepted: Accepted?
    /// The numbers of the findings that do not count, by rule.
    var belowThreshold: [String: Int]?
    var report: Page?

    var omitted: [BytePath] { (tree?.omits ?? []).map(\.bytePath) }
}

/// A receipt as it is read: its own members, and what `verify` needs of the report's.
struct SavedReceipt: Decodable {
    private struct Opening: Decodable {
        let kind: String
        let schema: Int
    }

    /// Stands for a value of which it only counts that it is there.
    struct Anything: Decodable {
        init(from decoder: any Decoder) {}
    }

    struct Run: Decodable {
        struct StepRecord: Decodable {
            let error: Anything?
            let cause: Anything?
        }

        struct Verdict: Decodable {
            let clean: Bool?
            let coverage: Anything?
        }

        let profile: String?
        let steps: [StepRecord]?
        let findings: [FindingRecord]?
        let unreadable: [Anything]?
        let verdict: Verdict?
    }

    private static let sizeLimit: Int = 1 << 30

    let record: ReceiptRecord
    let run: Run

    init(from decoder: any Decoder) throws {
        let opening = try Opening(from: decoder)
        guard opening.kind == ReceiptRecord.kind else { throw Self.noReceipt }
        guard opening.schema <= ReceiptRecord.fileSchema else { throw ScrubJayError.tooNew(opening.schema) }
        record = try ReceiptRecord(from: decoder)
        run = try Run(from: decoder)
    }

    /// Also gives the bytes that a signature is of.
    static func read(_ file: File) throws -> (receipt: SavedReceipt, text: [UInt8]) {
        try naming(file.path) {
            // Any other file that was named by mistake is not read further.
            let first = try file.read(count: 1 << 16, at: 0).first { $0 > 0x20 && $0 < 0x80 }
            guard first == UInt8(ascii: "{") else { throw noReceipt }
            let text = try file.readAll(limit: sizeLimit)
            do {
                return (try JSONDecoder().decode(SavedReceipt.self, from: Data(text)), text)
            } catch is DecodingError {
                throw noReceipt
            }
        }
    }

    private static let noReceipt: ScrubJayError = ScrubJayError(
        .damaged, "it is not a scrubjay receipt, or not a whole one", hint: "check that it is the right file")
}

/// A finding, as a report's JSON has it.
struct FindingRecord: Codable {
    var path: String?
    var pathBase64: String?
    var root: String?
    var member: String?
    var layer: Int?
    var createdBy: String?
    var hidden: Bool?
    var location: String?
    var line: Int?
    var rule: String?
    var severity: String?
    var fix: String?
    var fingerprint: String?
}

extension FindingRecord {
    init(_ finding: Finding) {
        self.init(
            path: finding.path.jsonText, pathBase64: finding.path.exactBase64,
            root: finding.root.isEmpty ? "." : finding.root.jsonText, member: finding.member?.jsonText,
            layer: finding.layer, createdBy: finding.createdBy, hidden: finding.blob == nil ? nil : finding.isHidden,
            location: finding.location, line: finding.line, rule: finding.rule, severity: finding.severity.rawValue,
            fix: finding.fix, fingerprint: finding.fingerprint)
    }
}
