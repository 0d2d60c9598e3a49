import FoundationEssentials
import ScrubJayFiles
import ScrubJayFormats
import ScrubJayVault

/// The findings of an earlier `scan --json`, which are accepted by their fingerprints.
package struct Baseline: Sendable {
    private struct Saved: Decodable {
        struct Entry: Decodable {
            let fingerprint: String
        }

        let findings: [Entry]
        /// `scan -v` lists those that its own baseline has accepted.
        let accepted: [Entry]?
    }

    private static let sizeLimit: Int = 256 << 20
    private static let placeLength: Int = 12

    private let fingerprints: Set<String>
    private let digests: Set<Substring>

    /// - Throws: `usage`.
    init(at path: BytePath) throws {
        let saved: Saved = try recoding(as: .usage) {
            let file = try File(userPathOrStandardInput: path)
            let text = try naming(file.path) { try DecodedText(file.readAll(limit: Self.sizeLimit)).utf8 }
            do { return try JSONDecoder().decode(Saved.self, from: Data(text)) } catch is DecodingError {
                throw ScrubJayError(
                    .usage, "\(file.path) is not the JSON of a scan, with a fingerprint for each finding",
                    hint: "make it with 'scrubjay scan --json'")
            }
        }
        fingerprints = Set((saved.findings + (saved.accepted ?? [])).map(\.fingerprint))
        digests = Set(fingerprints.map { $0.dropFirst(Self.placeLength) })
    }

    /// A hash of its rule and its file's path in its own tree, and then the digest of its value.
    static func fingerprint(of finding: Finding, at path: BytePath) -> String? {
        let place = try? SHA256.hash(Array(finding.rule.utf8).lengthPrefixed + path.bytes)
        return place.map { $0.prefix(placeLength / 2).hex + (finding.digest ?? "") }
    }

    func accepts(_ finding: Finding) -> Bool {
        // What is taken out elsewhere must not stay for having been seen before.
        !finding.isFollowed && !finding.isCopyMark && finding.fingerprint.map(fingerprints.contains) == true
    }

    /// Whether it has a finding with this value in a file of the same name.
    package func has(digest: String?) -> Bool { digest.map { digests.contains($0[...]) } ?? false }
}
