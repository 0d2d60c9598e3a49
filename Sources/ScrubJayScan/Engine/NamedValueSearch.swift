import ScrubJayFormats

/// Has each reader say which values belong to the telling names in one text, and judges those.
struct NamedValueSearch {
    private let text: Text
    private let detector: Detector
    private let language: Language?
    private let isBinary: Bool
    private let syntax: PairSyntax
    private var claims: Claims = Claims()
    /// It is read only once something depends on it.
    private lazy var source: SourceText? = language.flatMap { $0.isShell ? nil : SourceText(text, in: $0) }
    private var keys: KeyJudge { detector.keys }
    private var isCode: Bool { language?.isShell == false }

    init(in text: Text, by detector: Detector, language: Language?, isBinary: Bool, syntax: PairSyntax) {
        self.text = text
        self.detector = detector
        self.language = language
        self.isBinary = isBinary
        self.syntax = syntax
    }

    mutating func addClaims(at clues: Clues, to all: inout Claims) {
        swap(&claims, &all)
        defer { swap(&claims, &all) }
        let isRead = !isBinary && detector.genre != .samples
        if isRead { readCommands(at: clues) }
        Pair.forEach(
            in: text, near: detector.hasCustomKeyRules ? nil : clues.stems, isBinary: isBinary, syntax: syntax
        ) { key, read in
            let matches = keys.matches(for: key)
            if !matches.isEmpty, let pair = read() { judge(pair, under: matches) }
        }
        guard isRead else { return }
        Mention.forEach(in: text, near: clues.stems, language: language) { read($0) }
        readWithoutNames(at: clues)
    }

    private mutating func readCommands(at clues: Clues) {
        for (program, name) in clues.programs {
            for candidate in CommandWords.secrets(
                of: Program.all[program], named: name, in: text, isScript: language?.isShell == true)
            { judge(candidate) }
        }
        for start in clues.shortOptions {
            if let candidate = CommandWords.secret(afterShortOptionAt: start, in: text) { judge(candidate) }
        }
    }

    private mutating func readWithoutNames(at clues: Clues) {
        if detector.genre != .installed {
            let offsets = isCode ? clues.logins.filter { text.lead(of: $0).isComment } : clues.logins
            for candidate in LoginLines.candidates(in: text, around: offsets) { judge(candidate) }
        }
        if language == nil, detector.genre.isData || detector.genre == .illustration {
            let offsets = (clues.logins + clues.stems + clues.locks).sorted()
            for candidate in Sentences.candidates(in: text, around: offsets) { judge(candidate) }
        }
        for start in clues.calls {
            for candidate in Calls.arguments(ofOneAt: start, in: text, language: language) { judge(candidate) }
        }
    }

    private mutating func read(_ mention: Mention) {
        let genre = detector.genre
        if genre != .installed {
            for candidate in Prose.candidates(for: mention) { judge(candidate) }
            if let candidate = Siblings.flagged(by: mention) { judge(candidate) }
        }
        let matches = keys.matches(for: Literals.subject(of: mention)).filter { !$0.compiled.isCustom }
        guard !matches.isEmpty else { return }
        var candidates =
            CommandWords.candidates(for: mention) + Literals.candidates(for: mention)
            + Siblings.candidates(for: mention)
        if genre.isWritten {
            candidates += Directives.candidates(for: mention)
            if !syntax.isDump { candidates += SQLValues.candidates(for: mention) }
        }
        if language == nil, genre.isData || genre == .illustration { candidates += TextTables.candidates(for: mention) }
        for candidate in candidates { judge(candidate, under: matches) }
    }

    private mutating func judge(_ offered: Candidate, under own: [KeyJudge.KeyMatch] = []) {
        guard offered.value.count >= 4, !endsInsideEntity(offered.value) else { return }
        // In a template, bars part filters and no cells.
        if offered.setting == .cell, case let lead = text.lead(of: offered.value.lowerBound),
            lead.last(where: { $0.isAny(of: "{}") }) == UInt8(ascii: "{"), Array(lead).holds("{{".utf8)
        {
            return
        }
        var candidate = offered
        if case .argument = candidate.setting {
            let lead = text.lead(of: offered.value.lowerBound)
            if !syntax.isScript {
                candidate.value = offered.value.prefix { !syntax.delimits(at: $0, in: text, lead: lead) }
            }
            candidate.joined = ShellWords.joined(candidate.value, in: text)
        }
        let matches = candidate.key.map { keys.matches(for: $0).filter { !$0.compiled.isCustom } } ?? own
        let value = candidate.joined ?? Array(text[candidate.value])
        let verdicts = value.withUnsafeBufferPointer {
            keys.verdicts(on: $0, under: matches, setting: candidate.setting)
        }
        // Outside its literals and comments, code holds no value.
        guard !verdicts.isEmpty, !Self.runsIntoMarkup(value), String(validating: value, as: UTF8.self) != nil,
            candidate.setting == .listed || source?.part(at: candidate.value.lowerBound) != .code
        else { return }
        let scheme = candidate.joined == nil ? Shape.lengthOfScheme(value) : 0
        for (compiled, severity) in verdicts {
            let isCommands = if case .argument = candidate.setting { candidate.key != nil } else { false }
            claims.add(
                isCommands ? detector.commandRule ?? compiled : compiled, severity, candidate.value.dropFirst(scheme),
                joined: candidate.joined, isWhole: candidate.setting.isRead)
        }
    }

    /// A reader that stops at a semicolon takes `&quot` for a part of its word. The line is read again without its entities.
    private func endsInsideEntity(_ value: Range<Int>) -> Bool {
        text[value.upperBound...].first == UInt8(ascii: ";")
            && ["&quot", "&apos", "&#34", "&#39", "&#x27", "&lt", "&gt"].contains {
                text[value].reversed().starts(with: $0.utf8.reversed())
            }
    }

    /// Whether a value that ends at a blank has taken the next element or member with it.
    private static func runsIntoMarkup(_ value: [UInt8]) -> Bool {
        [("><", "</"), ("\",\"", "\":")].contains { value.holds($0.utf8) && value.holds($1.utf8) }
            || ["\":\"", #"\":\""#, #"\",\""#, "&nbsp;", "mathrm{"].contains { value.holds($0.utf8) }
    }

    private mutating func judge(_ pair: Pair, under matches: [KeyJudge.KeyMatch]) {
        let cookies = detector.cookies(in: text, from: pair.value.lowerBound, under: text[pair.key])
        if cookies.isEmpty, let setting = setting(of: pair) {
            if let compiled = ValueRest.rule(among: matches) { claims.addValue(pair.value, of: compiled) }
            // In code, `Literals` has the last word on what is assigned.
            claim(pair.value, under: matches, setting: setting) {
                $1.isCustom || $0.source?.part(at: pair.key.lowerBound) != .code
            }
        }
        for (name, value) in cookies {
            // The first cookie is the header's own value. A later one goes by its name, if that tells.
            let own = value.overlaps(pair.value) ? [] : keys.matches(for: Text(rebasing: text[name]))
            if !claim(value, under: own, setting: .cookie) { claim(value, under: matches, setting: .cookie) }
        }
    }

    /// In a literal or a comment, a value needs no quotes of its own, as in a string that names a database.
    private mutating func setting(of pair: Pair) -> Setting? {
        guard language != nil, case .text(isQuoted: false, _) = pair.setting,
            pair.value.lowerBound == pair.key.upperBound + 1, Shape(text[pair.value]).isPassword
        else { return pair.setting }
        return source?.part(at: pair.value.lowerBound) == .code ? nil : .literal(.paired)
    }

    /// Returns whether it is rated high.
    @discardableResult
    private mutating func claim(
        _ range: Range<Int>, under matches: [KeyJudge.KeyMatch], setting: Setting,
        if counts: (inout NamedValueSearch, CompiledRule) -> Bool = { _, _ in true }
    ) -> Bool {
        let found = keys.verdicts(on: Text(rebasing: text[range]), under: matches, setting: setting).filter {
            counts(&self, $0.0)
        }
        for (compiled, severity) in found { claims.add(compiled, severity, range) }
        return found.contains { $1 == .high }
    }
}
