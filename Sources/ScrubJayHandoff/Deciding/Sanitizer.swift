import ScrubJayFiles
import ScrubJayFindings
import ScrubJayPolicy
import ScrubJayProtect

/// What a decision may ask about the findings in a file. Only those that count are meant.
protocol FindingFacts {
    /// The edit that does `earlier` and then masks these columns and the findings. Nil if nothing can be masked.
    func masking(after earlier: Edit?, columns: [String]) throws -> Edit?
    /// Whether any is left after the edit, for which the file may be wiped.
    func remain(after edit: Edit?) throws -> Bool
    /// Whether they are all in an archive's members, which a copy can leave out one by one.
    func canLoseMembers() throws -> Bool
    /// Whether an earlier run has left a copy of a secret in it.
    func isMarked() throws -> Bool
    /// Whether it is compiled Python whose source changes. With `orHasSecret`, also whether it is a cached one with a secret in it.
    func isOutdatedBytecode(orHasSecret: Bool) throws -> Bool
}

/// The one decision of `sanitize`: what becomes of a file, by its facts and its rule. It reads and changes nothing itself.
struct Sanitizer {
    static let dropReason: String = "findings would remain in it"
    static let maskReason: String = "its findings are masked"

    var masks: Bool = false
    var wipesFindings: Bool = false

    func fate(of file: some ContentFacts, with findings: some FindingFacts, under ruling: Ruling?) throws -> Fate {
        let role = try file.role()
        guard role != .bound else { return try Fate(of: file, under: ruling) }
        let ruled = try ruledFate(of: file, under: ruling)
        guard !ruled.destroys else { return ruled }
        if !ruling.shields, try findings.isOutdatedBytecode(orHasSecret: masksFindings(under: ruling)) {
            return .drop(reason: "compiled Python, which is made again from its source")
        }
        let mayWipe = wipesFindings && role == .free && !ruling.keeps
        let masked = try Fate(.mask, reason: ruling.changes ? ruling?.reason ?? "" : Self.maskReason) {
            try masksFindings(under: ruling) || (mayWipe && findings.canLoseMembers())
                ? findings.masking(after: ruled.edit, columns: ruling.columns) : nil
        }
        if mayWipe, try findings.remain(after: masked.edit ?? ruled.edit) {
            return .drop(reason: Self.dropReason)
        }
        if let edit = ruled.edit, try findings.isMarked() {
            return .fail(edit.action, reason: "an edit would lose its mark", CopyMark.obstacle)
        }
        if case .keep = masked { return ruled }
        // A mask can stand in for a redaction that names nothing, since both take what the scanner finds.
        if case .fail = ruled, ruling.redaction?.isGuess != true { return ruled }
        return masked
    }

    /// By its rule, or wherever no rule of the user's own keeps the file.
    func masksFindings(under ruling: Ruling?) -> Bool { ruling.masks || (masks && !ruling.shields) }

    /// Whether the findings in a file with this rule are meant to go.
    func removesFindings(under ruling: Ruling?) -> Bool {
        ruling.changes || masksFindings(under: ruling) || (wipesFindings && !ruling.keeps)
    }

    /// False only if `fate` is sure to keep a file that is no database.
    func mayChange(under ruling: Ruling?, hasFindings: Bool) -> Bool {
        guard !ruling.masks else { return hasFindings || !ruling.columns.isEmpty }
        return ruling.changes || (hasFindings && (masks || wipesFindings))
    }

    private func ruledFate(of file: some ContentFacts, under ruling: Ruling?) throws -> Fate {
        switch ruling?.action {
        case nil, .keep(rebuilds: true), .mask: try rebuilding(file)
        case .keep(rebuilds: false), .protect, .lift, .redact, .truncate, .wipe: try Fate(of: file, under: ruling)
        }
    }

    /// A database that no rule changes may still hold deleted rows.
    private func rebuilding(_ file: some ContentFacts) throws -> Fate {
        guard try file.form() == .plainDatabase else { return .keep }
        return try Fate(.rebuild, reason: "a database that may hold deleted rows") {
            do {
                try file.requireRebuildable()
            } catch let error as ScrubJayError where error.code == .tooLarge {
                // Its size says nothing against it.
                if try file.mayHoldDeletedRows() { throw error }
            }
            return try file.mayHoldDeletedRows() ? .rebuilding(sql: [], masks: []) : nil
        }
    }
}

extension Sanitizer {
    init(_ options: Plan.SanitizeOptions) { self.init(masks: options.masks, wipesFindings: options.wipesFindings) }
}

extension Report {
    /// The steps that have taken a file out for its findings, and not by a rule.
    package var takenOutForFindings: [Plan.Step] {
        steps.filter { $0.status == .done && $0.reason == Sanitizer.dropReason }
    }
}
