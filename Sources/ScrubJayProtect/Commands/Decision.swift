import ScrubJayFiles
import ScrubJayFindings
import ScrubJayPolicy
import ScrubJayTrees
import ScrubJayVault

/// What a command wants for one file.
package struct Decision {
    package enum Outcome {
        case keep
        /// It stays, and can be opened only with the app's keys.
        case keepWithKeys
        /// It stays, and the plan says why.
        case skip(reason: String)
        /// What its rule asks for cannot be done.
        case refuse(Plan.Step.Action, reason: String, ScrubJayError)
        /// With an obstacle, the steps are listed as failed.
        case change(Plan.Step.Action, Work, reason: String, sidecars: SidecarFate, obstacle: ScrubJayError? = nil)
    }

    package enum SidecarFate {
        /// The file is changed alone.
        case untouched
        /// They get the same work as the file.
        case shared
        /// What they have committed goes into the rewritten database, and they are wiped.
        case absorbed
        case wiped
    }

    let outcome: Outcome
    package var warnings: [String] = []
    /// What of the file stays although its rule changes it, each with the reason.
    var notes: [String] = []
    /// What its rule is for, and the outcome leaves undone.
    var shortfall: ScrubJayError?

    /// What the change takes away.
    package var findings: [Finding] = []
    /// Whether its step comes before all others.
    package var comesFirst: Bool = false
    /// Whether it waits until all else has been wiped.
    var comesLast: Bool = false
    /// Whether a copy of the file as it is must be set aside first.
    var setsOriginalAside: Bool = false

    package init(_ outcome: Outcome, warnings: [String] = [], notes: [String] = []) {
        self.notes = notes
        self.outcome = outcome
        self.warnings = warnings
    }

    package static let keep: Decision = Decision(.keep)

    static let underAnotherKey: Decision = Decision(
        .skip(reason: "protected under a key that this home does not hold for the app"))
    static let raisedReason: String = "its rule names a stronger class"

    /// For data that was to be protected, and is under a key that the home lacks.
    package static func unreadable(_ file: some FileFacts) -> Decision {
        guard Aside.originalPath(of: file.path) == nil else {
            return Decision(.skip(reason: "it is under an unknown key"))
        }
        let error = file.unknownKeyError().followed(
            by: "", hint: "restore a backup of its time; if the app does not need it, wipe it, or have a rule keep it")
        return Decision(.refuse(.protect, reason: "the app could not read it", error))
    }

    package static func wipe(_ reason: String) -> Decision {
        Decision(.change(.wipe, .wipe, reason: reason, sidecars: .shared))
    }
}

extension Decision {
    /// The steps that carry a fate out in place.
    package init(_ fate: Fate, for file: some ContentFacts) throws {
        switch fate {
        case .keep: self = .keep
        case .drop(let reason): self = .wipe(reason)
        case .fail(let action, let reason, let error): self.init(.refuse(action, reason: reason, error))
        case .replace(let edit, let reason):
            let work: Work =
                switch edit {
                case .empty: .truncate
                case .removing(let keys, let dialect):
                    .redact(keys: keys, dialect, protection: try file.form().protection)
                case .masking(let keys, let dialect, let columns): .mask(keys: keys, dialect, columns: columns)
                case .rebuilding(let sql, let masks): .rebuild(sql: sql + masks, protection: try file.form().protection)
                }
            self.init(.change(edit.action, work, reason: reason, sidecars: edit.sidecars))
        }
    }

    /// What its rule asks for, with a warning for each secret that a redaction leaves in a document.
    init(following ruling: Ruling?, for file: some FileFacts) throws {
        let fate = try Fate(of: file, under: ruling)
        try self.init(fate, for: file)
        if case .fail = fate { return }
        guard let redaction = ruling.redaction, file.size > 0, try !file.form().isDatabase else { return }
        warnings = try file.entries(redaction.entries).warnings(for: file.path, as: .redact)
    }

    /// Lists an error as the failure of the rule's action.
    init(refusingOnError action: Plan.Step.Action, _ ruling: Ruling, _ decide: () throws -> Decision) throws {
        do {
            self = try decide()
        } catch let error as ScrubJayError where error.code != .cancelled {
            self.init(.refuse(action, reason: ruling.reason, error))
        }
    }
}

/// What a command wants for one directory.
package enum DirectoryWish: Equatable {
    case leave
    /// A transparent directory of this class, or for nil a plain one.
    case become(ProtectionClass?)
    /// A transparent directory of the same class, under the app's new keys.
    case renew
}
