import ScrubJayFiles
import ScrubJayFormats

/// What a gitleaks file says is no finding of its rules.
struct Allowlist: Sendable {
    enum Target: String {
        case secret, match, line
    }

    struct Candidate {
        /// How much of a long line counts on either side of a match.
        private static let reach: Int = 1024

        let secret: [UInt8]
        let match: [UInt8]
        let line: [UInt8]

        init(whole: Range<Int>, secret: Range<Int>, in text: Text) {
            self.secret = Array(text[secret])
            // A pattern may take the line end after the secret with it.
            let last = whole.upperBound - (text[whole.upperBound - 1].isLineBreak ? 1 : 0)
            match = Array(text[whole.lowerBound..<last])
            let before = text[..<whole.lowerBound].suffix(Self.reach).reversed().prefix { !$0.isLineBreak }
            line = before.reversed() + match + text[last...].prefix(Self.reach).prefix { !$0.isLineBreak }
        }
    }

    let paths: [Pattern]
    let regexes: [Pattern]
    let target: Target
    /// In lower case.
    let stopwords: [[UInt8]]
    let namesCommits: Bool
    /// Whether each kind of condition that it has must be met, and not just one.
    let needsAll: Bool

    /// Without a `subject`, the finding is of the file as a whole.
    func allows(_ subject: Candidate?, in path: BytePath, with matcher: Matcher) -> Bool {
        let text = subject.map { target == .secret ? $0.secret : target == .match ? $0.match : $0.line } ?? []
        let secret = subject?.secret.map(\.lowercased) ?? []
        let met: [Bool] = [
            paths.isEmpty ? nil : paths.contains { matcher.matches($0, path.bytes) },
            regexes.isEmpty ? nil : regexes.contains { matcher.matches($0, text) },
            stopwords.isEmpty ? nil : stopwords.contains(where: secret.holds), namesCommits ? false : nil,
        ].compactMap { $0 }
        return met.contains(true) && !(needsAll && met.contains(false))
    }
}
