import ScrubJayFormats

/// Matches keys against the rules, and judges the values under them. It serves one file, on one thread.
final class KeyJudge {
    /// A rule whose key pattern matches.
    typealias KeyMatch = (compiled: CompiledRule, key: KeyTraits)

    private static let namingKeys: [StaticString] = [
        "existing_secret", "pull_secret", "pull_secrets", "signingkey", "password_key", "from_secret", "store_key",
    ]
    /// The same, only as Kubernetes and Helm spell them.
    private static let kubernetesKeys: [String] = ["asswordSecret", "redentialsSecret", "tlsSecret", "VarsSecret"]
    /// These hold a secret whatever comes before them.
    private static let plainKeys: [StaticString] = [
        "secret", "secret_key", "api_key", "apikey", "access_token", "auth_token", "db_password",
    ]
    /// Helm notes the digest of a secret's manifest under this.
    static var digestPrefix: String { "checksum/" }
    private static let slots: Int = 256

    private let scanner: Scanner
    private let genre: Genre
    private let matcher: Matcher
    /// Most files repeat their few keys. For each slot, `places` has an index in this, or -1.
    private var known: [(key: [UInt8], matches: [KeyMatch])] = []
    private var places: [Int16] = []

    init(_ scanner: Scanner, genre: Genre, matcher: Matcher) {
        self.scanner = scanner
        self.genre = genre
        self.matcher = matcher
    }

    func matches(for whole: Text) -> [KeyMatch] {
        let key = Text(rebasing: whole.suffix(4096))
        let slot = key.reduce(0) { $0 &* 31 &+ Int($1) } & (Self.slots - 1)
        let place = places.isEmpty ? -1 : Int(places[slot])
        if place >= 0, known[place].key.elementsEqual(key) { return known[place].matches }
        guard scanner.hasCustomKeyRules || scanner.clueFinder.hasStem(key) else { return [] }
        let custom = scanner.keyRules.filter {
            $0.isCustom && $0.keyPattern.flatMap { matcher.find($0, in: key) } != nil
        }
        let matches = builtInMatches(for: key) + custom.map { ($0, KeyTraits()) }
        if places.isEmpty { places = Array(repeating: -1, count: Self.slots) }
        if place >= 0 {
            known[place] = (Array(key), matches)
        } else {
            places[slot] = Int16(known.count)
            known.append((Array(key), matches))
        }
        return matches
    }

    func matches(for key: StaticString) -> [KeyMatch] { key.withUTF8Buffer(matches) }

    func isTelling(_ key: [UInt8]) -> Bool {
        key.withUnsafeBufferPointer(matches).contains { $0.compiled.rule.check != .someKey }
    }

    private func builtInMatches(for key: Text) -> [KeyMatch] {
        guard key.offset(of: "REDACTED-", from: 0) == nil else { return [] }
        guard !key.starts(with: Self.digestPrefix.utf8) else { return [] }
        let words = [UInt8](wordsOf: Text(rebasing: key.suffix(200)))
        var matches: [KeyMatch] = []
        for compiled in scanner.keyRules where !compiled.isCustom {
            guard matches.isEmpty || compiled.rule.check != .someKey, let pattern = compiled.keyPattern,
                let range = words.withUnsafeBufferPointer({ matcher.find(pattern, in: $0) })
            else { continue }
            var traits = matches.first?.key ?? Self.traits(of: key, words: words)
            traits.isExact = range.upperBound == words.count && !Self.speaksOfSecret(words, named: range)
            // Base64 spells a telling word now and then, and ends in an equals sign.
            if !traits.isExact, range.count < 6, key.count >= 16, key.allSatisfy(\.isAlphanumeric),
                case let shape = Shape(key),
                shape.isRandom, !shape.isWordy
            {
                continue
            }
            matches.append((compiled, traits))
        }
        return matches
    }

    private static func speaksOfSecret(_ words: [UInt8], named range: Range<Int>) -> Bool {
        let before = words[..<range.lowerBound].split(separator: UInt8(ascii: "_"))
        return before.contains(where: DetectionRule.wordsAboutSecrets.contains)
            && !plainKeys.contains { words.ends(inAnyCase: $0) }
    }

    private static func traits(of key: Text, words: [UInt8]) -> KeyTraits {
        func has(_ part: StaticString) -> Bool { words.withUnsafeBufferPointer { $0.offset(of: part, from: 0) != nil } }
        return KeyTraits(
            mayName: key.elementsEqual("secrets".utf8) || key.offset(of: ".io/", from: 0) != nil
                || namingKeys.contains { words.ends(inAnyCase: $0) }
                || kubernetesKeys.contains { key.reversed().starts(with: $0.utf8.reversed()) },
            isVariable: words.contains(UInt8(ascii: "_")) && !key.contains(where: \.isLowercase),
            isPass: words.ends(inAnyCase: "pass") || words.ends(inAnyCase: "pw"),
            isPlural: words.ends(inAnyCase: "words"),
            isMnemonic: words.ends(inAnyCase: "mnemonic"),
            namesAction: key.contains(UInt8(ascii: "/"))
                || ["reset", "new", "edit", "forgot", "change", "update"].contains(where: has),
            namesSession: (has("token") || has("jwt") || has("bearer") || has("cookie") || has("auth"))
                && !(has("secret") || has("pass") || has("signing") || has("masterauth")))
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
}
