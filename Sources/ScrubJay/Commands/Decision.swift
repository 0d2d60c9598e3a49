/// What a command wants for one file.
struct Decision {
    enum Outcome {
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

    enum SidecarFate {
        /// The file is changed alone.
        case untouched
        /// They get the same work as the file.
        case shared
        /// What they have committed goes into the rewritten database, and they are wiped.
        case absorbed
        case wiped
    }

    let outcome: Outcome
    var warnings: [String] = []
    /// What of the file stays although its rule changes it, each with the reason.
    var notes: [String] = []
    /// What its rule is for, and the outcome leaves undone.
    var shortfall: ScrubJayError?

    init(_ outcome: Outcome, warnings: [String] = [], notes: [String] = []) {
        self.notes = notes
        self.outcome = outcome
        self.warnings = warnings
    }

    static let keep: Decision = Decision(.keep)

    static func wipe(_ reason: String) -> Decision {
        Decision(.change(.wipe, .wipe, reason: reason, sidecars: .shared))
    }
}

/// What a command wants for one directory.
enum DirectoryWish: Equatable {
    case leave
    /// A transparent directory of this class, or for nil a plain one.
    case become(ProtectionClass?)
    /// A transparent directory of the same class, under the app's new keys.
    case renew
}
