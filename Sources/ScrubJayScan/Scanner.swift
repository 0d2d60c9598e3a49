import ScrubJayFiles
import ScrubJayFormats

/// One finding in a file. It never holds the value that was found.
package struct Match: Sendable {
    /// Where in the file; empty for a finding about the file as a whole.
    package let location: String
    /// The line, if the file is text.
    package let line: Int?
    package let rule: Rule
    /// The rule's severity, or less where the value or its surroundings leave a doubt.
    package let severity: Severity
    /// Whether it lies in what a database has deleted.
    package let isRemnant: Bool
}

/// What was found in a file, and what in it was not fully examined.
package struct FileScan: Sendable {
    package let matches: [Match]
    package let gaps: [String]
}

/// The bounds on a scan's memory and time. What lies beyond one is searched as raw bytes, or skipped, and is a gap.
enum Limits {
    /// The size of one document.
    static let documentBytes: Int = 8 << 20
    /// Documents over this size are parsed one at a time, and a text over it needs a name or a bracket to be parsed.
    static let largeDocument: Int = 1 << 19
    /// Bytes held for parsing, and values in the trees made from them, over all levels of nesting together.
    static let parsedBytes: Int = 16 << 20
    static let parsedValues: Int = 100_000
    /// Formats and encodings inside one another.
    static let nesting: Int = 12
    static let findingsPerRule: Int = 1000
    static let gaps: Int = 20
    /// Raw bytes are searched in windows. No match is longer than their overlap.
    static let window: Int = 1 << 20
    static let overlap: Int = 1 << 15

    /// All that may be decoded out of a file.
    static func expansion(ofSize size: Int64) -> Int64 { (64 << 20) + 100 * min(size, 1 << 50) }
}

/// Finds secrets in files and documents. Any number of threads can use one scanner.
package final class Scanner: Sendable {
    /// The built-in rules, then the extra ones.
    package let rules: [Rule]
    let textRules: [CompiledRule]
    /// The patterns of `textRules`.
    let textPatterns: [Pattern.Handle]
    let keyRules: [CompiledRule]
    let hasCustomKeyRules: Bool
    let known: KnownValues
    /// Matches a part of every key that a built-in rule could match, and so spares most keys the closer look.
    let keyFilter: Pattern
    let workbench: Workbench = Workbench()

    package init(extraRules: [Rule], knownValues: ValueList) throws {
        for rule in extraRules { try Self.validate(rule) }
        rules = Rule.builtIn + extraRules
        let compiled: [CompiledRule] = try rules.enumerated().map {
            try CompiledRule($1, isCustom: $0 >= Rule.builtIn.count)
        }
        textRules = compiled.filter { $0.pattern != nil && $0.keyPattern == nil }
        keyRules = compiled.filter { $0.keyPattern != nil }
        textPatterns = textRules.compactMap { $0.pattern?.handle }
        hasCustomKeyRules = keyRules.contains(where: \.isCustom)
        known = KnownValues(knownValues)
        keyFilter = try Pattern(Rule.keyStems)
    }

    /// - Throws: `policy` if the rule has no id, a built-in rule's id, no pattern, or one that does not compile.
    package static func validate(_ rule: Rule) throws {
        guard !rule.id.isEmpty, !Rule.builtIn.contains(where: { $0.id == rule.id }) else {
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

    /// The key paths, in the file's order, whose values hold something that is rated high.
    package func secretKeyPaths(in document: EditableDocument) throws -> [String] {
        let inspection: Inspection = try Inspection(
            self, genre: Genre(path: document.name, head: []), size: Int64(document.document.source.count),
            meter: Meter())
        inspection.keyPaths = []
        try inspection.walk(document.document)
        var seen: Set<[UInt8]> = []
        return (inspection.keyPaths ?? []).filter { seen.insert(Array($0.utf8)).inserted }
    }

    /// Examines a file without changing it, and adds its size to `meter`.
    ///
    /// - Parameter database: The main file, if `file` is its write-ahead log or journal.
    package func scan(_ file: File, name: BytePath, database: File?, meter: Meter) throws -> FileScan {
        // Where a file lies says whether a package manager put it there, so the longer of its two paths counts.
        let isLonger: Bool = file.path.bytes.reversed().starts(with: name.bytes.reversed())
        return try scan(
            ByteSource(file), name: isLonger ? file.path : name, database: database.map(ByteSource.init), meter: meter)
    }

    package func scan(_ source: ByteSource, name: BytePath, database: ByteSource?, meter: Meter) throws -> FileScan {
        let head: [UInt8] = try source.read(512, at: 0)
        let inspection: Inspection = try Inspection(
            self, genre: Genre(path: name, head: head), size: source.size, meter: meter)
        try inspection.examine(source, head: head, hint: Format(name: name), database: database)
        inspection.count(through: source.size)
        return inspection.result()
    }
}
