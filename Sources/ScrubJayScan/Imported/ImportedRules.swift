import ScrubJayFiles
import ScrubJayFormats

/// The rules of a gitleaks file. They see a file's text as it stands, as gitleaks does.
package struct ImportedRules: Sendable {
    struct Rule: Sendable {
        let detection: DetectionRule
        let regex: Pattern?
        let path: Pattern?
        /// In lower case.
        let keywords: [String]
        /// 0 for the first group that is not empty.
        let secretGroup: Int
        let entropy: Double
        let allowlists: [Allowlist]
    }

    package static let sizeLimit: Int = 4 << 20

    private let rules: [Rule]
    private let keywords: [(rule: Int, word: [UInt8])]
    private let sieve: Sieve

    /// - Throws: `policy`, with the line, if the file is no gitleaks configuration.
    package init(parsing bytes: [UInt8]) throws {
        rules = try GitleaksReader.rules(in: bytes)
        keywords = rules.enumerated().flatMap { index, rule in rule.keywords.map { (index, Array($0.utf8)) } }
        sieve = Sieve(keywords.map { Needle($0.word, inAnyCase: true) })
    }

    var ids: [String] { rules.map(\.detection.id) }

    /// The rules that are about nothing but a file's path, and match this one.
    func rules(matching path: BytePath, with matcher: Matcher) -> [DetectionRule] {
        rules.filter { rule in
            rule.regex == nil && rule.path.map { matcher.matches($0, path.bytes) } == true
                && !rule.allowlists.contains { $0.allows(nil, in: path, with: matcher) }
        }
        .map(\.detection)
    }

    func hits(in text: Text, of path: BytePath, with matcher: Matcher) -> [Hit] {
        var present = rules.map(\.keywords.isEmpty)
        sieve.search(text) { number, offset in
            let (rule, word) = keywords[number]
            present[rule] = present[rule] || text[offset...].lazy.map(\.lowercased).starts(with: word)
        }
        var hits: [Hit] = []
        for (index, rule) in rules.enumerated() where present[index] {
            guard let regex = rule.regex, rule.path.map({ matcher.matches($0, path.bytes) }) != false else { continue }
            var start = 0
            while let (whole, _) = matcher.find(regex.handle, in: text, from: start) {
                start = whole.upperBound
                let groups = matcher.groups
                let secret =
                    (rule.secretGroup > 0
                        ? groups.dropFirst(rule.secretGroup - 1).first : groups.first { !$0.isEmpty }) ?? whole
                let found = Allowlist.Candidate(whole: whole, secret: secret, in: text)
                guard rule.entropy == 0 || found.secret.entropy > rule.entropy,
                    !found.line.holds("gitleaks:allow".utf8),
                    !rule.allowlists.contains(where: { $0.allows(found, in: path, with: matcher) })
                else { continue }
                let place = secret.isEmpty ? whole : secret
                hits.append(
                    Hit(range: place, kind: .rule(rule.detection, .high, secret: Array(text[place].prefix(256)))))
            }
        }
        return hits
    }
}
