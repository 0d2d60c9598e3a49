import ScrubJayFiles
import ScrubJayFormats
import ScrubJayTrees

/// Something in a run of bytes that is to be reported or decoded.
struct Hit {
    enum Kind {
        indirect case rule(DetectionRule, Severity, secret: [UInt8])
        case known(Int)
        case encoded(Armor)
        case packed(Compression)
        case binaryPlist
    }

    var range: Range<Int>
    let kind: Kind
}

/// Applies a scanner's rules to text, and to values by their keys. It serves one file, on one thread.
struct Detector {
    /// A rule whose key pattern matches.
    typealias KeyMatch = (compiled: CompiledRule, key: KeyTraits)

    private static let namingKeys: [String] = [
        "existing_secret", "pull_secret", "pull_secrets", "signingkey", "password_key",
    ]

    private let scanner: Scanner
    private let genre: Genre
    private let matcher: Matcher
    private let limitPerRule: Int

    init(_ scanner: Scanner, genre: Genre, limitPerRule: Int = Limits.scanning.findingsPerRule) throws {
        self.limitPerRule = limitPerRule
        self.scanner = scanner
        self.genre = genre
        matcher = try Matcher()
    }

    var hasCustomKeyRules: Bool { scanner.hasCustomKeyRules }
    var findsPersonalData: Bool { scanner.findsPersonalData }
    var known: KnownValues { scanner.known }
    var accounts: Bool { scanner.accounts }
    var gathers: Bool { scanner.gathers }
    /// Whether encoded text is decoded however it begins. Published software is full of encoded tables and test data.
    var decodesAll: Bool { scanner.accounts && genre != .installed && genre != .samples }
    /// Whether a pattern has run into PCRE2's limits, and so may have missed something.
    var gaveUp: Bool { matcher.gaveUp }

    func clues(in text: Text) -> Clues { scanner.clueFinder.clues(in: text) }

    /// Nil if any entry may hold something, as with a policy's rules or known values.
    func marks(in document: Document) -> Marks? {
        guard document.format == .json, !known.occur(in: document.source), !hasCustomKeyRules,
            scanner.searchedPatterns.isEmpty
        else { return nil }
        return document.source.withUnsafeBufferPointer { Marks(in: $0, clues: clues(in: $0), isThorough: decodesAll) }
    }

    /// Whether a rule could match a key in this text.
    func mayHoldKey(_ text: [UInt8]) -> Bool {
        hasCustomKeyRules || text.withUnsafeBufferPointer(scanner.clueFinder.hasStem)
    }

    func hits(in text: Text) -> [Hit] { hits(in: text, at: clues(in: text), isBinary: false, key: []) }

    /// What the rules find in `text` as it stands.
    func hits(in text: Text, at clues: Clues, isBinary: Bool, key: [UInt8], withPairs: Bool = true) -> [Hit] {
        var claims = Claims()
        var numbers: [(CompiledRule, Range<Int>)] = []
        func judge(_ compiled: CompiledRule, whole: Range<Int>, group: Range<Int>, isAmongNumbers: Bool) {
            let secret: Range<Int> = compiled.isCustom ? whole : group
            let severity = compiled.rule.severity(
                ofMatch: whole, secret: secret, in: text, key: key, genre: genre, isAmongNumbers: isAmongNumbers)
            if let severity {
                claims.add(compiled, findsPersonalData && compiled.rule.check == .email ? .medium : severity, secret)
            }
        }
        if !clues.literals.isEmpty {
            confirm(clues.literals.sorted { $0.rule < $1.rule }, in: text) { compiled, whole, group in
                guard compiled.rule.check != .card else { return numbers.append((compiled, whole)) }
                judge(compiled, whole: whole, group: group, isAmongNumbers: false)
            }
        }
        if !numbers.isEmpty {
            let cards = numbers.filter { Shape(text[$1]).isCard }
            for (compiled, range) in cards {
                judge(compiled, whole: range, group: range, isAmongNumbers: numbers.count > 4 * cards.count + 1)
            }
        }
        for (index, pattern) in scanner.searchedPatterns {
            var start = 0
            while let (whole, group) = matcher.find(pattern, in: text, from: start) {
                start = max(whole.upperBound, start + 1)
                judge(scanner.textRules[index], whole: whole, group: group, isAmongNumbers: false)
            }
        }
        if withPairs {
            Pair.forEach(in: text, near: scanner.hasCustomKeyRules ? nil : clues.stems, isBinary: isBinary) {
                key, read in
                let matches = matches(forKey: key)
                guard !matches.isEmpty, let pair = read() else { return }
                func claim(_ range: Range<Int>, under keys: [KeyMatch], setting: Setting) -> Bool {
                    let found = verdicts(on: Text(rebasing: text[range]), under: keys, setting: setting)
                    for (compiled, severity) in found { claims.add(compiled, severity, range) }
                    return found.contains { $1 == .high }
                }
                let cookies = cookies(in: text, from: pair.value.lowerBound, under: key)
                if cookies.isEmpty { _ = claim(pair.value, under: matches, setting: pair.setting) }
                for (name, value) in cookies {
                    // The first cookie is the header's own value. A later one goes by its name, if that tells.
                    let own = value.overlaps(pair.value) ? [] : self.matches(forKey: Text(rebasing: text[name]))
                    if !claim(value, under: own, setting: .cookie) {
                        _ = claim(value, under: matches, setting: .cookie)
                    }
                }
            }
            Directives.forEach(in: text, near: isBinary || !genre.isWritten ? [] : clues.stems) { pair in
                let matches = matches(forKey: Text(rebasing: text[pair.key])).filter { !$0.compiled.isCustom }
                for (compiled, severity) in verdicts(
                    on: Text(rebasing: text[pair.value]), under: matches, setting: pair.setting)
                {
                    claims.add(compiled, severity, pair.value)
                }
            }
        }
        return claims.settled(in: text, limitPerRule: 4 * limitPerRule)
    }

    func importedHits(in text: Text, of path: BytePath) -> [Hit] {
        scanner.imported?.hits(in: text, of: path, with: matcher) ?? []
    }

    func importedRules(matching path: BytePath) -> [DetectionRule] {
        scanner.imported?.rules(matching: path, with: matcher) ?? []
    }

    /// Tries each rule where one of its literals stands.
    private func confirm(
        _ candidates: [(rule: Int, range: Range<Int>)], in text: Text,
        _ found: (CompiledRule, _ whole: Range<Int>, _ group: Range<Int>) -> Void
    ) {
        var last: (rule: Int, end: Int) = (-1, 0)
        for candidate in candidates where candidate.rule != last.rule || candidate.range.lowerBound >= last.end {
            let compiled = scanner.textRules[candidate.rule]
            guard let pattern = try? compiled.deferred?.get() else {
                matcher.gaveUp = true
                continue
            }
            let reach = compiled.rule.reach
            let part = reach > 0 ? Text(rebasing: text[..<candidate.range.upperBound]) : text
            guard
                let (whole, group) = matcher.find(
                    pattern.handle, in: part, from: max(0, candidate.range.lowerBound - reach))
            else { continue }
            last = (candidate.rule, whole.upperBound)
            found(compiled, whole, group)
        }
    }

    func matches(forKey whole: Text) -> [KeyMatch] {
        let key = Text(rebasing: whole.suffix(4096))
        var matches: [KeyMatch] = []
        if scanner.clueFinder.hasStem(key), key.offset(of: "REDACTED-", from: 0) == nil {
            let words = [UInt8](wordsOf: Text(rebasing: key.suffix(200)))
            var traits = KeyTraits(
                mayName: key.elementsEqual("secrets".utf8) || key.offset(of: ".io/", from: 0) != nil
                    || Self.namingKeys.contains { words.suffix($0.utf8.count).elementsEqual($0.utf8) },
                isVariable: words.contains(UInt8(ascii: "_")) && !key.contains(where: \.isLowercase),
                isPass: words.ends(inAnyCase: "pass") || words.ends(inAnyCase: "pw"),
                isPlural: words.ends(inAnyCase: "words"), namesSession: Self.namesSession(words))
            for compiled in scanner.keyRules where !compiled.isCustom {
                guard matches.isEmpty || compiled.rule.check != .someKey, let pattern = compiled.keyPattern,
                    let range = words.withUnsafeBufferPointer({ matcher.find(pattern, in: $0) })
                else { continue }
                traits.isExact = range.upperBound == words.count
                matches.append((compiled, traits))
            }
        }
        guard scanner.hasCustomKeyRules else { return matches }
        for compiled in scanner.keyRules where compiled.isCustom {
            if compiled.keyPattern.flatMap({ matcher.find($0, in: key) }) != nil {
                matches.append((compiled, KeyTraits()))
            }
        }
        return matches
    }

    private static func namesSession(_ words: [UInt8]) -> Bool {
        let has: (String) -> Bool = { words.holds($0.utf8) }
        return ["token", "jwt", "bearer", "cookie", "auth"].contains(where: has)
            && !["secret", "pass", "signing", "masterauth"].contains(where: has)
    }

    /// The secrets among the cookies that a header lists. Empty for any other value.
    func cookies(in text: Text, from start: Int, under key: some Collection<UInt8>) -> [CookieHeader.Cookie] {
        guard CookieHeader.isKey(key), genre.isData else { return [] }
        return CookieHeader.secrets(in: text, from: start, isTelling: isTelling)
    }

    func isTelling(_ key: [UInt8]) -> Bool {
        key.withUnsafeBufferPointer(matches).contains { $0.compiled.rule.check != .someKey }
    }

    /// What the rules that match a key make of its value: each of a policy's rules, and the gravest built-in one.
    func verdicts(on value: Text, under matches: [KeyMatch], setting: Setting) -> [(CompiledRule, Severity)] {
        var verdicts: [(CompiledRule, Severity)] = []
        var best: (CompiledRule, Severity)? = nil
        for (compiled, key) in matches
        where !key.mayName || !(Shape(value).isResourceName || Shape(value).isFingerprint) {
            if compiled.isCustom {
                let isMatch = compiled.pattern.map { matcher.find($0, in: value) != nil } ?? !value.isEmpty
                if isMatch { verdicts.append((compiled, compiled.rule.severity)) }
            } else if let severity: Severity = compiled.rule.severity(
                ofValue: value, under: key, setting: setting, genre: genre), best.map({ $0.1 < severity }) ?? true
            {
                let isSession = key.namesSession || compiled.rule.check == .session || setting == .cookie
                best = (isSession ? CompiledRule(sessionOf: compiled) : compiled, severity)
            }
        }
        return verdicts + (best.map { [$0] } ?? [])
    }

    /// Whether a key, table or column name looks like something that must not be shown.
    func looksSecret(name: [UInt8]) -> Bool {
        if name.split(whereSeparator: { !$0.isBase64 }).contains(where: { $0.count >= 16 && Shape($0).isRandom }) {
            return true
        }
        return name.withUnsafeBufferPointer { text in
            var isKnown = false
            known.search(text) { _, _ in isKnown = true }
            return isKnown || !hits(in: text).isEmpty
        }
    }
}
