/// An expression that some file gives for its own values. It serves one thread.
struct TextPattern {
    private let pattern: Pattern
    private let matcher: Matcher

    /// Nil if PCRE2 does not know its syntax.
    init?(_ source: String) {
        guard let pattern = try? Pattern(source, isText: true), let matcher = try? Matcher() else { return nil }
        self.pattern = pattern
        self.matcher = matcher
    }

    /// Nil once it has run into PCRE2's limits.
    func matches(_ value: [UInt8]) -> Bool? {
        let isMatch = matcher.matches(pattern, value)
        return matcher.gaveUp ? nil : isMatch
    }
}
