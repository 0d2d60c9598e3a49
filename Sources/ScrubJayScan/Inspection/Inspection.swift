import ScrubJayFiles
import ScrubJayFormats

/// The state of one file's examination: where it is, what it has found, and what is left of its limits.
final class Inspection {
    private struct Finding: Hashable {
        let trail: [Segment]
        let rule: String
        let severity: Severity
        let knownValue: Int?
    }

    let scanner: Scanner
    let matcher: Matcher
    let genre: Genre
    let meter: Meter

    var trail: [Segment] = []
    /// The line of the outermost text.
    var line: Int?
    private(set) var depth: Int = 0
    var spareBytes: Int = Limits.parsedBytes
    var spareValues: Int = Limits.parsedValues
    /// While set, a secret that has been reported is not reported again: an index repeats its table.
    var skipsRepeats: Bool = false
    /// Collects the key paths of high findings in the outermost document, if it is not nil.
    var keyPaths: [String]?
    /// How many findings were high, and how many at least medium, whether or not they were listed.
    private(set) var tally: (high: Int, medium: Int) = (0, 0)
    private(set) var foundKnownValues: Set<Int> = []

    private var findings: [(finding: Finding, rule: Rule, line: Int?, copyOf: [UInt8]?)] = []
    private var listed: Set<Finding> = []
    private var counts: [Finding: Int] = [:]
    private var secrets: [[UInt8]: Severity] = [:]
    /// The secrets that were found while repeats were not skipped.
    private var originals: [[UInt8]: Severity] = [:]
    private var gaps: [(trail: [Segment], cause: String)] = []
    private var spareExpansion: Int64
    private var counted: Int64 = 0
    private var isOnWorkbench: Bool = false

    init(_ scanner: Scanner, genre: Genre, size: Int64, meter: Meter) throws {
        (self.scanner, self.genre, self.meter, matcher) = (scanner, genre, meter, try Matcher())
        spareExpansion = Limits.expansion(ofSize: size)
    }

    func report(_ rule: Rule, _ severity: Severity, secret: some Collection<UInt8>, knownValue: Int? = nil) {
        let secret: [UInt8] = Array(secret.prefix(256))
        if severity == .high { tally.high += 1 }
        if severity >= .medium { tally.medium += 1 }
        if let knownValue { foundKnownValues.insert(knownValue) }
        let finding: Finding = Finding(trail: trail, rule: rule.id, severity: severity, knownValue: knownValue)
        let mayRepeat: Bool = skipsRepeats && knownValue == nil
        let isRepeat: Bool = mayRepeat && Self.isAmong(secrets, secret, severity)
        guard !isRepeat, !listed.contains(finding) else { return }
        let kind: Finding = Finding(trail: [], rule: rule.id, severity: severity, knownValue: nil)
        counts[kind, default: 0] += 1
        guard counts[kind, default: 0] <= Limits.findingsPerRule else { return }
        listed.insert(finding)
        findings.append((finding, rule, line, mayRepeat ? secret : nil))
        if !skipsRepeats { originals[secret] = max(severity, originals[secret] ?? .low) }
        secrets[secret] = max(severity, secrets[secret] ?? .low)
    }

    /// In raw bytes a match may run on into whatever follows the secret, so a long prefix counts too.
    private static func isAmong(_ secrets: [[UInt8]: Severity], _ secret: [UInt8], _ severity: Severity) -> Bool {
        (min(secret.count, 20)...secret.count).reversed().contains { count in
            secrets[Array(secret[..<count])].map { $0 >= severity } == true
        }
    }

    /// Notes that something here was not fully examined.
    func gap(_ cause: String) {
        if gaps.count <= Limits.gaps, !gaps.contains(where: { $0 == (trail, cause) }) { gaps.append((trail, cause)) }
    }

    func at(_ segment: Segment?, _ body: () throws -> Void) rethrows {
        guard let segment else { return try body() }
        trail.append(segment)
        defer { trail.removeLast() }
        try body()
    }

    /// Runs `body` one level of nesting further in, unless that is too deep.
    func descend(_ segment: Segment?, _ body: () throws -> Void) rethrows {
        guard depth < Limits.nesting else { return gap("nested more than \(Limits.nesting) formats deep") }
        depth += 1
        defer { depth -= 1 }
        try at(segment, body)
    }

    /// Runs `body` with `count` bytes less to spare.
    func holding(_ count: Int, _ body: () throws -> Void) rethrows {
        let held: Int = min(count, spareBytes)
        spareBytes -= held
        defer { spareBytes += held }
        try body()
    }

    /// Runs `body`, on the workbench if it `isLarge`.
    func parsing(isLarge: Bool, _ body: () throws -> Void) throws {
        guard isLarge, !isOnWorkbench else { return try body() }
        isOnWorkbench = true
        defer { isOnWorkbench = false }
        try scanner.workbench.run(body)
    }

    /// Whether `count` more bytes may be decoded.
    func mayExpand(by count: Int) -> Bool {
        let wasSpent: Bool = spareExpansion < 0
        spareExpansion -= Int64(count)
        if spareExpansion < 0, !wasSpent { gap("it expands beyond the limit; what is encoded after this was skipped") }
        return spareExpansion >= 0
    }

    /// Tells the meter how far into the file the work has come.
    func count(through offset: Int64) {
        guard depth == 0, offset > counted else { return }
        meter.add(offset - counted)
        counted = offset
    }

    func result() -> FileScan {
        var verdicts: [[UInt8]: Bool] = [:]
        func location(_ trail: [Segment]) -> String {
            trail.location { name in
                let verdict: Bool = verdicts[name] ?? isSecret(name)
                verdicts[name] = verdict
                return verdict
            }
        }
        var causes: [String] = gaps.prefix(Limits.gaps).map { gap in
            [location(gap.trail), gap.cause].filter { !$0.isEmpty }.joined(separator: ": ")
        }
        if gaps.count > Limits.gaps { causes.append("more parts were not fully examined") }
        if matcher.gaveUp { causes.append("a pattern ran into PCRE2's limits, and was not applied to all of the file") }
        causes += counts.filter { $0.value > Limits.findingsPerRule }.map { kind, _ in
            "only the first \(Limits.findingsPerRule) \(kind.severity.rawValue) findings of \(kind.rule) are listed"
        }.sorted()
        // A stale copy may have been read before its row.
        findings.removeAll { entry in entry.copyOf.map { Self.isAmong(originals, $0, entry.finding.severity) } == true }
        let matches: [Match] = findings.map {
            Match(
                location: location($0.finding.trail), line: $0.line, rule: $0.rule, severity: $0.finding.severity,
                isRemnant: $0.finding.trail.isRemnant)
        }
        return FileScan(matches: matches, gaps: causes)
    }

    /// Whether a key, table or column name is itself something that must not be shown.
    private func isSecret(_ name: [UInt8]) -> Bool {
        let name: [UInt8] = Array(name.prefix(Limits.overlap))
        if name.split(whereSeparator: { !$0.isBase64 }).contains(where: { $0.count >= 16 && Shape($0).isRandom }) {
            return true
        }
        return name.withUnsafeBufferPointer { text in
            let isFoundElsewhere: Bool = secrets.keys.contains { secret in
                secret.count < 4
                    ? secret == name && !name.isEmpty
                    : secret.withUnsafeBufferPointer { text.offset(of: $0, from: 0) != nil }
            }
            var isKnown: Bool = false
            scanner.known.search(text) { _, _ in isKnown = true }
            return isFoundElsewhere || isKnown || !hits(in: text, isBinary: false, key: []).isEmpty
        }
    }
}
