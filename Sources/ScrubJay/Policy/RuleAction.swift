import ScrubJayFormats

/// What a rule asks of one command. Each action carries all that it needs, so that no route can overlook a part of it.
enum RuleAction: Equatable, Sendable {
    /// With `rebuilds`, `sanitize` still takes a database's deleted rows out.
    case keep(rebuilds: Bool)
    case protect(Protecting)
    case lift(EntrySelection, Keychain.Accessibility)
    case redact(Redaction)
    case mask
    case truncate
    case wipe

    /// As a policy spells it.
    enum Word: String, CaseIterable {
        case keep, protect, lift, redact, mask, truncate, wipe
    }

    static let keep: RuleAction = .keep(rebuilds: true)

    var word: Word {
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
struct Protecting: Equatable, Sendable {
    /// The class that the rule itself names. Data of a weaker one is raised to it.
    var namedClass: ProtectionClass?
    /// Whether a SQLite database may be rebuilt. If not, it is protected as files.
    var rebuilds: Bool = true
    /// Whether the directories that it matches become transparent ones.
    var isTransparent: Bool = false

    var protection: ProtectionClass { namedClass ?? .complete }
}

/// Which entries of a document are meant.
struct EntrySelection: Equatable, Sendable {
    /// Nil for whatever the scanner rates high.
    var keys: [String]?
    /// Nil for the one that the file's name and content suggest.
    var dialect: Dialect?
}

/// What a rule takes out of a document, and out of a database.
struct Redaction: Equatable, Sendable {
    var entries: EntrySelection = EntrySelection()
    var sql: [String] = []

    /// Whether it names nothing, and leaves the choice to the scanner.
    var isGuess: Bool { entries.keys == nil && sql.isEmpty }
    var isForDatabasesOnly: Bool { entries.keys == nil && !sql.isEmpty }
}
