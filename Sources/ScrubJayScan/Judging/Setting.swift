/// How sure it is that a value belongs to its key.
enum Setting: Equatable, Sendable {
    /// A format's reader said so.
    case parsed
    case cookie
    /// They stand side by side in a text. That is doubtful in a comment, and with only a colon between them.
    case text(isQuoted: Bool, isDoubtful: Bool)
    /// The same, with no sign between them.
    case unsigned(isQuoted: Bool, Standing)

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
    /// Whether it names a token or a cookie, and not the secret that a server signs those with.
    var namesSession: Bool = false
}
