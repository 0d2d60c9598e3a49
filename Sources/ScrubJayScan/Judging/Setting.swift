/// How sure it is that a value belongs to its key.
enum Setting: Equatable, Sendable {
    /// A format's reader said so.
    case parsed
    case cookie
    /// They stand side by side in a text. That is doubtful in a comment, and with only a colon between them.
    case text(isQuoted: Bool, isDoubtful: Bool)
    /// The same, with no sign between them.
    case unsigned(isQuoted: Bool, Standing)

    /// A literal of source code.
    case literal(Tie)
    /// A list of bytes or characters in source code, which no mask fits.
    case listed
    /// A word of a command. It is sure where nothing else could stand in its place.
    case argument(isSure: Bool)
    /// It stands beside or below its key in a table that no reader knows for one.
    case cell
    /// A word of a sentence. It is near if the verb comes straight before it.
    case prose(isNear: Bool)

    /// A sentence says outright that it is the password.
    case told
    /// A sentence about a password sets it apart, in quotes or in bold.
    case setApart
    /// It only stands on a line that speaks of logging in.
    case nearby

    /// Whether a reader of code, commands or tables has found it.
    var isRead: Bool {
        switch self {
        case .literal, .listed, .argument, .cell: true
        case .parsed, .cookie, .text, .unsigned, .prose, .told, .setApart, .nearby: false
        }
    }

    /// How a literal belongs to its name.
    enum Tie {
        case assigned
        /// It is the next argument or element.
        case paired
        /// It is somewhere in the same expression.
        case passed
    }

    enum Standing {
        /// The two are a line of their own, or the value is in quotes.
        case plain
        case amongWords
        case doubtful
    }
}

/// What a key says beyond the rule that it matches.
struct KeyTraits {
    /// Whether it ends in the word that matched.
    var isExact: Bool = true
    /// Whether its value is as often the name of a secret that is kept elsewhere.
    var mayName: Bool = false
    /// Whether it is spelled like a variable of the environment.
    var isVariable: Bool = false
    /// Whether it ends in `pass`, which only in configuration is sure to mean a password.
    var isPass: Bool = false
    var isPlural: Bool = false
    var isMnemonic: Bool = false
    /// Whether it could be the name of a page, as `reset_password` is.
    var namesAction: Bool = false
    /// Whether it names a token or a cookie, and not the secret that a server signs those with.
    var namesSession: Bool = false
}
