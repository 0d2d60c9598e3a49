import ScrubJayFiles

/// What has been found in one file, each thing once, and what was not fully examined.
final class MatchList {
    private struct Key: Hashable {
        let trail: [Segment]
        let rule: String
        let severity: Severity
        let knownValue: Int?
    }

    private struct Listed {
        let key: Key
        let rule: DetectionRule
        let line: Int?
        let keyPath: String?
        /// The secret, if this may only repeat another match.
        let copyOf: [UInt8]?
        var spot: Spot?
    }

    /// While set, a secret that has been reported is not reported again: an index repeats its table.
    var skipsRepeats: Bool = false
    /// While set, a line that has a finding gets no other, unless that is graver: a second reader sees it again.
    var skipsLines: Bool = false
    /// How many matches were high, and how many at least medium, whether or not they were listed.
    private(set) var tally: (high: Int, medium: Int) = (0, 0)
    private(set) var foundKnownValues: Set<Int> = []
    private(set) var secrets: [[UInt8]: Severity] = [:]

    /// If set, it gathers the values that are rated high, each with whether it is a session.
    var values: [[UInt8]: Bool]?

    /// Whether the results carry the values of the rules that find secrets.
    var gathers: Bool = false
    /// If set, each result has the digest of its values, as those of a file at this path.
    var digestedPath: BytePath?
    var needsWholeValues: Bool { gathers || digestedPath != nil }
    private var digested: [Key: Set<[UInt8]>] = [:]
    var known: ValueList = ValueList()

    private var gathered: [Key: Set<[UInt8]>] = [:]
    private let trail: Trail
    private let limitPerRule: Int
    private var listed: [Listed] = []
    private var keys: Set<Key> = []
    private var lines: [Int: Severity] = [:]
    private var counts: [Key: Int] = [:]
    /// The secrets that were found while repeats were not skipped.
    private var originals: [[UInt8]: Severity] = [:]
    /// The providers' tokens at each place.
    private var tokens: [[Segment]: [[UInt8]]] = [:]
    private var gaps: [(trail: [Segment], cause: String, hidesText: Bool)] = []

    init(at trail: Trail, limitPerRule: Int) {
        self.trail = trail
        self.limitPerRule = limitPerRule
    }

    var isEmpty: Bool { listed.isEmpty && gaps.isEmpty }

    func add(
        _ rule: DetectionRule, _ severity: Severity, secret: some Collection<UInt8>, knownValue: Int? = nil,
        ordinal: Int = 0, whole: [UInt8]? = nil
    ) {
        guard !MaskBook.isMask(secret) else { return }
        let kind = Key(trail: [], rule: rule.id, severity: severity, knownValue: nil)
        if gathers, knownValue == nil, rule.findsSecret, !rule.findsOnlyFirstLine(whole ?? Array(secret)) {
            gathered[kind, default: []].insert(whole ?? Array(secret))
        }
        let key = Key(trail: trail.segments, rule: rule.id, severity: severity, knownValue: knownValue)
        if digestedPath != nil, severity > .low {
            let value = whole ?? Array(secret)
            if counts[kind] ?? 0 < limitPerRule { digested[key, default: []].insert(value) }
            if digested[kind]?.count ?? 0 < 1 << 17 { digested[kind, default: []].insert(value) }
        }
        let spot = trail.anchor.map { Spot(anchor: $0, secret: Array(secret), ordinal: ordinal) }
        let secret = Array(secret.prefix(256))
        if severity == .high { tally.high += 1 }
        if severity == .high, !rule.findsKeyBlock, values?[secret] != true { values?[secret] = rule.findsSession }
        if severity >= .medium { tally.medium += 1 }
        if let knownValue { foundKnownValues.insert(knownValue) }
        guard spot == nil else {
            return listed.append(
                Listed(key: key, rule: rule, line: trail.line, keyPath: trail.keyPath, copyOf: nil, spot: spot))
        }
        let mayRepeat = skipsRepeats && knownValue == nil
        guard !(mayRepeat && Self.isAmong(secrets, secret, severity)), !keys.contains(key) else { return }
        if let line = trail.line {
            let isKnown = lines[line].map { $0 >= severity } == true
            if skipsLines, knownValue == nil, isKnown { return }
            if !isKnown, !skipsLines, counts[kind] ?? 0 < limitPerRule { lines[line] = severity }
        }
        counts[kind, default: 0] += 1
        guard counts[kind, default: 0] <= limitPerRule else { return }
        keys.insert(key)
        listed.append(
            Listed(key: key, rule: rule, line: trail.line, keyPath: trail.keyPath, copyOf: mayRepeat ? secret : nil))
        if rule.isProviders, severity == .high { tokens[trail.segments, default: []].append(secret) }
        if !skipsRepeats { originals[secret] = max(severity, originals[secret] ?? .low) }
        secrets[secret] = max(severity, secrets[secret] ?? .low)
    }

    /// Notes that something here was not fully examined. `hidesText` unless all its bytes were searched as they stand.
    func addGap(_ cause: String, hidesText: Bool = true) {
        guard !gaps.contains(where: { $0 == (trail.segments, cause, hidesText) }) else { return }
        if gaps.count <= Limits.gaps { return gaps.append((trail.segments, cause, hidesText)) }
        if hidesText { gaps[Limits.gaps].hidesText = true }
    }

    func addRawGap(_ cause: String = "too large to parse") {
        addGap("\(cause); it was searched as raw bytes", hidesText: false)
    }

    /// `isSecret` tells whether a key, table or column name must itself be hidden.
    func result(otherGaps: () -> [String], hiding isSecret: ([UInt8]) -> Bool) throws -> FileScan {
        var verdicts: [[UInt8]: Bool] = [:]
        func location(_ trail: [Segment]) -> String {
            trail.location { name in
                let verdict = verdicts[name] ?? isSecret(name)
                verdicts[name] = verdict
                return verdict
            }
        }
        var causes = gaps.enumerated().map { index, gap in
            let cause = [location(gap.trail), gap.cause].filter { !$0.isEmpty }.joined(separator: ": ")
            return Gap(
                index < Limits.gaps ? cause : "more parts were not fully examined", gap.hidesText ? .hidden : .raw)
        }
        causes += otherGaps().map { Gap($0, .hidden) }
        causes += counts.filter { $0.value > limitPerRule }.map { kind, _ in
            "only the first \(limitPerRule) \(kind.severity.rawValue) findings of \(kind.rule) are listed"
        }.sorted().map { Gap($0, .unlisted) }
        // A stale copy may have been read before its row.
        var digests: [Key: String] = [:]
        var matches = try listed.filter { entry in
            entry.copyOf.map { Self.isAmong(originals, $0, entry.key.severity) } != true && !repeatsToken(entry.key)
        }.map {
            Match(
                location: $0.spot == nil ? location($0.key.trail) : "", line: $0.line, keyPath: $0.keyPath,
                rule: $0.rule,
                severity: $0.key.severity, isRemnant: $0.key.trail.isRemnant,
                isInShownText: $0.key.trail.contains(.shownText), spot: $0.spot,
                source: $0.key.knownValue.map(known.source), followedValue: $0.key.knownValue.flatMap(known.hash),
                digest: try digest(of: $0, known: &digests))
        }
        for (kind, values) in gathered {
            // One that a second reader has found is not listed if its line has another.
            let index =
                matches.firstIndex { $0.rule.id == kind.rule && $0.severity == kind.severity }
                ?? matches.firstIndex { $0.severity >= kind.severity && $0.rule.findsSecret }
            if let index { matches[index].values += values }
        }
        return FileScan(matches: matches, shortfalls: causes)
    }

    private func digest(of entry: Listed, known: inout [Key: String]) throws -> String? {
        guard let path = digestedPath else { return nil }
        let kind = Key(trail: [], rule: entry.key.rule, severity: entry.key.severity, knownValue: nil)
        if let shared = known[kind] { return shared }
        let all = digested[kind] ?? []
        let isShared =
            entry.spot == nil
            && (counts[kind] ?? 0 > limitPerRule
                || (all.count > ValueDigest.weakLimit && all.count(where: ValueDigest.isWeak) > ValueDigest.weakLimit))
        let own = entry.spot.map { [$0.secret] } ?? digested[entry.key] ?? []
        let digest = try ValueDigest.of(isShared ? all : own, rule: entry.key.rule, in: path)
        if isShared { known[kind] = digest }
        return digest
    }

    /// A followed value needs no finding of its own where its provider's rule has found it.
    private func repeatsToken(_ key: Key) -> Bool {
        guard let index = key.knownValue, known.source(of: index) != .listed else { return false }
        return tokens[key.trail]?.contains { Array(known[index]).holds($0) } == true
    }

    /// In raw bytes a match may run on into whatever follows the secret, so a long prefix counts too.
    private static func isAmong(_ secrets: [[UInt8]: Severity], _ secret: [UInt8], _ severity: Severity) -> Bool {
        (min(secret.count, 20)...secret.count).reversed().contains { count in
            secrets[Array(secret[..<count])].map { $0 >= severity } == true
        }
    }
}
