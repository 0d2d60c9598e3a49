import ScrubJayFormats
import ScrubJayVault

/// What a rule asks of one command. Each action carries all that it needs, so that no route can overlook a part of it.
package enum RuleAction: Equatable, Sendable {
    /// With `rebuilds`, `sanitize` still takes a database's deleted rows out.
    case keep(rebuilds: Bool)
    case protect(Protecting)
    case lift(EntrySelection, Keychain.Accessibility)
    case redact(Redaction)
    /// All of these columns, and the findings.
    case mask(columns: [String])
    case truncate
    case wipe

    /// As a policy spells it.
    package enum Word: String, CaseIterable {
        case keep, protect, lift, redact, mask, truncate, wipe
    }

    package static let keep: RuleAction = .keep(rebuilds: true)

    package var columns: [String] { if case .mask(let columns) = self { columns } else { [] } }

    package var word: Word {
        switch self {
        case .keep: .keep
        case .protect: .protect
        case .lift: .lift
        case .redact: .redact
        case .mask: .mask
        case .truncate: .truncate
        case .wipe: .wipe
        }
    }
}

/// How a rule has data protected.
package struct Protecting: Equatable, Sendable {
    /// The class that the rule itself names. Data of a weaker one is raised to it.
    package var namedClass: ProtectionClass?
    /// Whether a SQLite database may be rebuilt. If not, it is protected as files.
    package var rebuilds: Bool = true
    /// Whether the directories that it matches become transparent ones.
    package var isTransparent: Bool = false
    /// How an earlier release has encrypted the data.
    package var source: OldScheme?

    package init(namedClass: ProtectionClass? = nil, rebuilds: Bool = true, isTransparent: Bool = false) {
        self.namedClass = namedClass
        self.rebuilds = rebuilds
        self.isTransparent = isTransparent
    }

    package var protection: ProtectionClass { namedClass ?? .complete }
}

/// Which entries of a document are meant.
package struct EntrySelection: Equatable, Sendable {
    /// Nil for whatever the scanner rates high.
    package var keys: [String]?
    /// Nil for the one that the file's name and content suggest.
    package var dialect: Dialect?

    package init(keys: [String]? = nil, dialect: Dialect? = nil) {
        self.keys = keys
        self.dialect = dialect
    }
}

/// What a rule takes out of a document, and out of a database.
package struct Redaction: Equatable, Sendable {
    package var entries: EntrySelection = EntrySelection()
    package var sql: [String] = []

    package init(entries: EntrySelection = EntrySelection(), sql: [String] = []) {
        self.entries = entries
        self.sql = sql
    }

    /// Whether it names nothing, and leaves the choice to the scanner.
    package var isGuess: Bool { entries.keys == nil && sql.isEmpty }
    package var isForDatabasesOnly: Bool { entries.keys == nil && !sql.isEmpty }
}
