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
        /// UTF-16 among binary data, which may hold an encoded run.
        case wideText
        case binaryPlist, database
    }

    var range: Range<Int>
    let kind: Kind
    /// What the range stands for, if that is not its bytes.
    var value: [UInt8]?
    /// Whether it is a further line of the hit before it, which only a mask needs.
    var isSequel: Bool = false
}

/// Applies a scanner's rules to text, and to values by their keys. It serves one file, on one thread.
struct Detector {

    private let scanner: Scanner
    let genre: Genre
    private let matcher: Matcher
    private let limitPerRule: Int
    let keys: KeyJudge

    init(_ scanner: Scanner, genre: Genre, limitPerRule: Int = Limits.scanning.findingsPerRule) throws {
        self.limitPerRule = limitPerRule
        self.scanner = scanner
        self.genre = genre
        matcher = try Matcher()
        keys = KeyJudge(scanner, genre: genre, matcher: matcher)
    }

    var hasCustomKeyRules: Bool { scanner.hasCustomKeyRules }
    var findsPersonalData: Bool { scanner.findsPersonalData }
    var known: KnownValues { scanner.known }
    var accounts: Bool { scanner.accounts }
    var commandRule: CompiledRule? { scanner.keyRules.first { $0.rule.id == DetectionRule.commandPassword.id } }
    var gathers: Bool { scanner.gathers }
    /// Whether encoded text is decoded however it begins. Published software is full of encoded tables and test data.
    var decodesAll: Bool { scanner.accounts && genre != .installed && genre != .samples }
    /// Whether a pattern has run into PCRE2's limits, and so may have missed something.
    var gaveUp: Bool { matcher.gaveUp }

    func clues(in text: Text) -> Clues { scanner.clueFinder(for: genre).clues(in: text) }

    /// Nil if any entry may hold something, as with a policy's rules.
    func marks(in document: Document) -> Marks? {
        guard document.format == .json, !hasCustomKeyRules, scanner.searchedPatterns.isEmpty else { return nil }
        return document.source.withUnsafeBufferPointer { text in
            var offsets: [Int] = []
            known.search(text) { offset, _, _ in offsets.append(offset) }
            return Marks(in: text, clues: clues(in: text), knownValues: offsets, isThorough: decodesAll)
        }
    }

    /// Whether a rule could match a key in this text.
    func mayHoldKey(_ text: [UInt8]) -> Bool {
        hasCustomKeyRules || text.withUnsafeBufferPointer(scanner.clueFinder.hasStem)
    }

    func hits(in text: Text) -> [Hit] { hits(in: text, at: clues(in: text), isBinary: false, key: []) }

    /// What the rules find in `text` as it stands.
    func hits(
        in text: Text, at clues: Clues, isBinary: Bool, key: [UInt8], withPairs: Bool = true, language: Language? = nil,
        syntax: PairSyntax = PairSyntax()
    ) -> [Hit] {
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
            let cards = numbers.indices.filter { Shape(text[numbers[$0].1]).isCard }
            let isAmongNumbers = numbers.count > 4 * cards.count + 1
            for index in cards {
                let (compiled, range) = numbers[index]
                let near = numbers[max(0, index - 24)...].prefix(49).map(\.1)
                guard !isAmongNumbers || !DetectionRule.isInColumnOfIDs(range, among: near, in: text) else { continue }
                judge(compiled, whole: range, group: range, isAmongNumbers: isAmongNumbers)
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
            var search = NamedValueSearch(
                in: text, by: self, language: language, isBinary: isBinary, syntax: syntax)
            search.addClaims(at: clues, to: &claims)
        }
        return claims.settled(in: text, language: language, limitPerRule: 4 * limitPerRule)
            + joinedHits(in: text, at: clues, language: language)
    }

    /// For a token that code puts together from several literals.
    private func joinedHits(in text: Text, at clues: Clues, language: Language?) -> [Hit] {
        guard let language, !language.isShell else { return [] }
        var end = 0
        return clues.literals.flatMap { rule, range -> [Hit] in
            guard scanner.textRules[rule].rule.isProviders, range.lowerBound >= end,
                let quote = text[..<range.lowerBound].suffix(3).lastIndex(where: { $0.isAny(of: "\"'") })
            else { return [] }
            var cursor = CodeCursor(text, at: quote, in: language)
            guard let literal = cursor.literal(), let joined = literal.joined else { return [] }
            end = literal.range.upperBound
            return joined.withUnsafeBufferPointer(hits).prefix(1).map {
                Hit(range: literal.range, kind: $0.kind, value: joined)
            }
        }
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
        var rest = candidates[...]
        while let rule = rest.first?.rule {
            let own = rest.prefix { $0.rule == rule }
            rest = rest[own.endIndex...]
            let compiled = scanner.textRules[rule]
            guard let pattern = try? compiled.deferred?.get().handle else {
                matcher.gaveUp = true
                continue
            }
            var end = 0
            let reach = compiled.rule.reach
            for (_, range) in own where range.lowerBound >= end {
                let part = reach > 0 ? Text(rebasing: text[..<range.upperBound]) : text
                guard let (whole, group) = matcher.find(pattern, in: part, from: max(0, range.lowerBound - reach))
                else { continue }
                end = whole.upperBound
                found(compiled, whole, group)
            }
        }
    }

    /// The secrets among the cookies that a header lists. Empty for any other value.
    func cookies(in text: Text, from start: Int, under key: some Collection<UInt8>) -> [CookieHeader.Cookie] {
        guard CookieHeader.isKey(key), genre.isData else { return [] }
        return CookieHeader.secrets(in: text, from: start, isTelling: isTelling)
    }

    func isTelling(_ key: [UInt8]) -> Bool { keys.isTelling(key) }

    /// Whether a key, table or column name looks like something that must not be shown.
    func looksSecret(name: [UInt8]) -> Bool {
        if name.split(whereSeparator: { !$0.isBase64 }).contains(where: { $0.count >= 16 && Shape($0).isRandom }) {
            return true
        }
        return name.withUnsafeBufferPointer { text in
            var isKnown = false
            known.search(text) { _, _, _ in isKnown = true }
            return isKnown || !hits(in: text).isEmpty
        }
    }
}
