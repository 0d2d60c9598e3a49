import ScrubJayFiles
import ScrubJayFormats
import ScrubJayTrees
import Synchronization

/// One finding in a file. Outside this module it never holds the value that was found.
package struct Match: Sendable {
    /// Where in the file; empty for a finding about the file as a whole.
    package let location: String
    /// The line, if the file is text.
    package let line: Int?
    /// The entry of the file's own document that holds it. Nil in a comment, a key or raw text. It is not masked.
    package let keyPath: String?
    package let rule: DetectionRule
    /// The rule's severity, or less where the value or its surroundings leave a doubt.
    package let severity: Severity
    /// Whether it lies in what a database has deleted.
    package let isRemnant: Bool
    /// Whether it lies only in the text that a document's reader shows.
    package let isInShownText: Bool
    var spot: Spot?
    /// Only from a scanner that gathers: the values of this match, and of those of its kind that are not listed.
    package var values: [[UInt8]] = []
    /// For a known value.
    package var source: ValueList.Source?
    /// For a followed one, its `hashValue`.
    package var followedValue: Int?
    /// Only from a scanner that digests: what changes with its value, and does not give that away.
    package var digest: String?

    /// Whether it is more than a guess from a name or a shape.
    package var isCertain: Bool { rule.isCertain && source != .guessed }
}

/// Something that was not fully examined.
package struct Gap: Sendable {
    package enum Kind: Sendable {
        /// It may hold text that no rule has seen.
        case hidden
        /// All its bytes were searched, but not read as their format.
        case raw
        /// It has more findings than are listed.
        case unlisted
    }

    package let cause: String
    package let kind: Kind
    /// How many bytes are opaque for it.
    package var bytes: Int64 = 0

    package init(_ cause: String, _ kind: Kind) {
        self.cause = cause
        self.kind = kind
    }
}

/// What is known of where a file comes from.
package enum Provenance: Sendable {
    /// Only what its path suggests.
    case unknown
    /// It has the checksum that a package's list gives.
    case packaged
    /// The packages' lists do not have it, although it lies among their files.
    case unpackaged
}

/// What was found in a file, and what in it was not fully examined.
package struct FileScan: Sendable {
    package let matches: [Match]
    package let shortfalls: [Gap]
    /// What the file is, apart from the bytes that look compressed or encrypted.
    package var reading: Coverage.Kind = .searched
    /// Those bytes, as many as they are once they are unpacked. They are counted only if the scanner `accounts`.
    package var opaqueBytes: Int64 = 0
    /// Whether a search of its bytes, and of `decoded`, finds any known value that it holds.
    package var isFlat: Bool = false
    package var decoded: [UInt8] = []

    package var gaps: [String] { shortfalls.map(\.cause) }

    package var isQuiet: Bool { matches.isEmpty && shortfalls.isEmpty && opaqueBytes == 0 }

    package init(matches: [Match] = [], shortfalls: [Gap] = []) {
        self.matches = matches
        self.shortfalls = shortfalls
    }
}

/// Finds secrets in files and documents. Any number of threads can use one scanner.
package final class Scanner: Sendable {
    /// The built-in rules, then the extra ones.
    package let rules: [DetectionRule]
    let textRules: [CompiledRule]
    let clueFinder: ClueFinder
    /// The rules without literals, which are tried on all text, by their places in `textRules`.
    let searchedPatterns: [(rule: Int, pattern: Pattern.Handle)]
    let keyRules: [CompiledRule]
    let hasCustomKeyRules: Bool
    let known: KnownValues
    let imported: ImportedRules?
    package let findsPersonalData: Bool
    /// Whether it accounts for every byte. For that it also decodes what does not begin like anything.
    package let accounts: Bool
    /// Whether its matches carry their values, which are then to be followed.
    let gathers: Bool
    private let digests: Bool
    private let isSkimming: Bool
    private let codeClueFinder: AtomicLazyReference<ClueFinder> = AtomicLazyReference()
    private let workbench: Workbench = Workbench()

    package init(
        extraRules: [DetectionRule], knownValues: ValueList, skimsForValues: Bool = false,
        imported: ImportedRules? = nil,
        findsPersonalData: Bool = false, domains: [String] = [], accounts: Bool = false, gathers: Bool = false,
        digests: Bool = false
    ) throws {
        self.accounts = accounts
        self.gathers = gathers
        self.digests = digests
        self.findsPersonalData = findsPersonalData
        self.imported = imported
        for rule in extraRules { try Self.validate(rule) }
        // Who skims wants only what is certain.
        let builtIn = DetectionRule.builtIn.filter { !skimsForValues || $0.severity == .high }
        rules =
            try builtIn + (findsPersonalData ? DetectionRule.morePersonalData : [])
            + DetectionRule.hostNames(under: domains) + extraRules
        let compiled: [CompiledRule] = try rules.enumerated().map {
            try CompiledRule($1, isCustom: $0 >= builtIn.count)
        }
        textRules = compiled.filter { $0.rule.pattern != nil && $0.keyPattern == nil }
        keyRules = compiled.filter { $0.keyPattern != nil }
        isSkimming = skimsForValues
        clueFinder = ClueFinder.shared(textRules.map(\.rule), skims: skimsForValues, forData: true)
        searchedPatterns = textRules.enumerated().compactMap { index, rule in rule.pattern.map { (index, $0.handle) } }
        hasCustomKeyRules = keyRules.contains(where: \.isCustom)
        known = KnownValues(knownValues, skims: skimsForValues)
    }

    /// - Throws: `policy` if the rule has no id, a built-in rule's id, no pattern, or one that does not compile.
    package static func validate(_ rule: DetectionRule) throws {
        // The table of providers grows, and a policy that is stored must not stop working for that.
        let isTaken = DetectionRule.builtIn.contains { $0.id == rule.id && !$0.isProviders }
        guard !rule.id.isEmpty, !isTaken else {
            throw ScrubJayError(
                .policy, rule.id.isEmpty ? "a rule has no id" : "rule '\(rule.id)' is built in",
                hint: "give it an id of its own")
        }
        guard rule.pattern ?? rule.keyPattern != nil, rule.pattern != "", rule.keyPattern != "" else {
            throw ScrubJayError(
                .policy, "rule '\(rule.id.printable)' has no pattern, or an empty one",
                hint: "give it a pattern for values, one for keys, or both")
        }
        _ = try CompiledRule(rule, isCustom: true)
    }

    /// Examines the values of a file that is about to be edited. Each match has the key path of its entry.
    package func scan(entriesOf document: Document, path: BytePath, meter: Meter) throws -> FileScan {
        // A rule has said that this is configuration, even if it is written as a script.
        let genre =
            document.format == .shell ? .configuration : Genre(path: path, head: Array(document.source.prefix(512)))
        let inspection = Inspection(
            detector: try Detector(self, genre: genre),
            budget: Budget(.editing, fileSize: Int64(document.source.count), workbench: workbench), meter: meter)
        try ValueWalker(inspection, marks: inspection.detector.marks(in: document)).walk(document)
        return try inspection.result()
    }

    /// For a value that has been judged outside a scan.
    func match(of value: [UInt8], by rule: DetectionRule, _ severity: Severity, in path: BytePath) throws -> Match {
        Match(
            location: "", line: nil, keyPath: nil, rule: rule, severity: severity, isRemnant: false,
            isInShownText: false,
            digest: try digests ? ValueDigest.of([value], rule: rule.id, in: path) : nil)
    }

    func clueFinder(for genre: Genre) -> ClueFinder {
        guard !genre.isData, genre != .illustration else { return clueFinder }
        return codeClueFinder.load()
            ?? codeClueFinder.storeIfNil(ClueFinder.shared(textRules.map(\.rule), skims: isSkimming, forData: false))
    }

    /// The ids of all that it looks for.
    package var ruleIDs: [String] {
        var seen: Set<String> = []
        return (rules.map(\.id) + (imported?.ids ?? [])).filter { seen.insert($0).inserted }
    }

    package var knownValueCount: Int { known.values.listedCount }

    /// Whether a scan by that name may find what one by the `other` does not.
    package static func readsMore(_ path: BytePath, than other: BytePath) -> Bool {
        ConfigurationSearch.readsMore(path, than: other)
    }

    /// Whether less counts in a directory of that path, as among packages, manuals or translations.
    package static func excusesFiles(in directory: BytePath) -> Bool {
        !Genre(path: directory.appending("en.json"), head: []).isData
    }

    /// The words of a key in small letters, whether it is in camel case or has separators.
    package static func words(of key: [UInt8]) -> [String] {
        [UInt8].words(of: key[...]).map { Array($0).lossyText }
    }

    /// Whether a known value stands in these bytes, in any spelling. Nothing is unpacked.
    package func holdsKnownValue(_ source: ByteSource) throws -> Bool {
        try !known.values.isEmpty
            && stride(from: 0, to: source.size, by: Limits.window).contains {
                try known.occur(in: source.read(Limits.window + Limits.overlap, at: $0))
            }
    }

    /// What the directories above a file mean to a scan. Nil if a scan may depend on more of it.
    package func bearing(of path: BytePath, head: [UInt8], provenance: Provenance) -> String? {
        guard imported == nil else { return nil }
        return "\(Genre(path: path, head: head, provenance: provenance).rawValue) \(Field.isInSecrets(path))"
    }

    /// The addresses and host names in a name, where personal data is looked for.
    package func addresses(in name: [UInt8]) throws -> [(range: Range<Int>, rule: DetectionRule)] {
        guard findsPersonalData else { return [] }
        return try name.withUnsafeBufferPointer(Detector(self, genre: .data).hits).compactMap {
            if case .rule(let rule, _, _) = $0.kind, rule.findsAddress { ($0.range, rule) } else { nil }
        }
    }

    /// Whether a key must not be shown.
    package func looksSecret(_ name: [UInt8]) throws -> Bool {
        try Detector(self, genre: .data).looksSecret(name: name)
    }

    /// Examines bytes that are no file, or a file that cannot be read as its format.
    package func scan(raw source: ByteSource, meter: Meter) throws -> FileScan {
        let inspection = Inspection(
            detector: try Detector(self, genre: .data),
            budget: Budget(.scanning, fileSize: source.size, workbench: workbench), meter: meter)
        let subject = Subject(source: source, head: try source.read(512, at: 0))
        if Compression(head: subject.head) != nil {
            try inspection.examine(subject)
        } else {
            try TextSearch(inspection).search(source)
        }
        return try inspection.result()
    }

    /// Whether there can be nothing in a short text such as a name. That is much quicker than a scan.
    package func isQuiet(_ text: [UInt8]) -> Bool {
        guard !known.occur(in: text), !hasCustomKeyRules, searchedPatterns.isEmpty, !text.mayBeNested else {
            return false
        }
        return text.withUnsafeBufferPointer {
            Marks(in: $0, clues: clueFinder.clues(in: $0), isThorough: false).isEmpty
        }
    }

    /// Examines a file's bytes, and adds their size to `meter`.
    ///
    /// - Parameters:
    ///   - path: Where the file lies, from as far up as is known. That tells whether a package manager put it there.

    ///   - database: The main file, if this is its write-ahead log or journal.
    package func scan(
        _ source: ByteSource, path: BytePath, provenance: Provenance = .unknown, database: ByteSource? = nil,
        limits: Limits = .scanning, meter: Meter
    ) throws -> FileScan {
        try inspect(source, path: path, provenance: provenance, database: database, limits: limits, meter: meter)
            .result()
    }

    /// The values that a scan rates high, or their first 256 bytes, each with whether it is a session.
    package func values(in source: ByteSource, path: BytePath, meter: Meter) throws -> [[UInt8]: Bool] {
        try inspect(source, path: path, gathersValues: true, meter: meter).matches.values ?? [:]
    }

    private func inspect(
        _ source: ByteSource, path: BytePath, provenance: Provenance = .unknown, database: ByteSource? = nil,
        limits: Limits = .scanning, gathersValues: Bool = false, meter: Meter
    ) throws -> Inspection {
        let source = try source.size <= Limits.largeDocument ? .memory(source.read(Int(source.size), at: 0)) : source
        let head = try source.read(512, at: 0)
        let genre = Genre(path: path, head: head, provenance: provenance)
        let inspection = Inspection(
            detector: try Detector(self, genre: genre, limitPerRule: limits.findingsPerRule),
            budget: Budget(limits, fileSize: source.size, workbench: workbench), meter: meter)
        if digests { inspection.matches.digestedPath = path }
        let language = Language(name: path, head: head)
        if source.size < Limits.window { inspection.language = language }
        inspection.syntax = PairSyntax(of: path, head: head, language: language)
        inspection.syntax.hasBlocks = !genre.isData || Dialect(name: path)?.format != .yaml
        if gathersValues { inspection.matches.values = [:] }
        if genre.isData, !path.isEmpty { inspection.configurationPath = path }
        try inspection.examine(
            Subject(source: source, head: head, hint: Format(name: path), database: database, name: path))
        if imported != nil, !path.isEmpty, source.size > 0 {
            let path = path.hasPrefix("./") ? BytePath(bytes: Array(path.bytes.dropFirst(2))) : path
            for rule in inspection.detector.importedRules(matching: path) {
                inspection.matches.add(rule, .high, secret: [])
            }
            try TextSearch(inspection, scope: .imported(path)).search(decoding: source, head: head)
        }
        try PackedDump.examine(source, head: head, in: inspection)
        try OfficeTextSearch.search(source, head: head, in: inspection)
        if let path = inspection.configurationPath {
            try ConfigurationSearch(inspection, path: path).search(source, head: head)
        }
        inspection.count(through: source.size)
        return inspection
    }
}
