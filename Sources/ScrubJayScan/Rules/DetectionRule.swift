/// How much a finding matters.
public enum Severity: String, CaseIterable, Comparable, Sendable {
    /// A place or a kind of data that deserves a look.
    case low
    /// Personal data, or something that may be a secret.
    case medium
    /// A secret.
    case high

    /// Orders severities from low to high.
    public static func < (left: Severity, right: Severity) -> Bool { left != right && (left == .low || right == .high) }
}

/// One kind of finding.
///
/// `pattern` alone is looked for in all text. With `keyPattern`, only the values of matching keys, columns and cookies
/// count: those that `pattern` matches, or all that are not empty if there is none. Both are PCRE2 expressions.
package struct DetectionRule: Sendable {
    /// What a built-in rule asks of a value beyond its patterns. A check can only lower the severity.
    enum Check: Sendable {
        case none
        /// Not a placeholder.
        case token
        /// As `token`, for a prefix that names in code have too.
        case randomToken
        /// As `token`, and only medium in source code and documentation, which are full of examples.
        case example
        case urlPassword
        /// A word of a command or a statement that looks as if it had been chosen as a password.
        case argument
        /// Such a word where nothing but a password can stand.
        case statement
        case authorization
        case random
        /// Only in a text that is an assertion of SAML's.
        case assertion
        case card
        case email
        case version6
        // The rest go with a key pattern, which sees the key as lower-case words joined by underscores.
        case password
        case pin
        case credential
        case looseCredential
        case session
        /// A variable whose name only says that it is some key.
        case someKey
    }

    package let id: String
    package let severity: Severity
    package let fix: String
    package let pattern: String?
    package let keyPattern: String?
    let check: Check
    /// Every match begins with one of these. With a `reach`, it ends with one instead, at most that far from its start.
    let literals: [String]
    let reach: Int
    /// The same, as outlines of a `Needle`.
    let outlines: [String]
    var checksum: Checksum?
    var isProviders: Bool = false
    private var isUsers: Bool = false
    /// Whether what it has found lets its holder in as somebody who has logged in: a token or a cookie.
    package internal(set) var findsSession: Bool = false

    package init(id: String, severity: Severity, fix: String, pattern: String?, keyPattern: String?) {
        self.init(id, severity, .none, fix: fix, pattern: pattern, key: keyPattern)
        isUsers = true
    }

    init(
        _ id: String, _ severity: Severity, _ check: Check, fix: String, literals: String = "", reach: Int = 0,
        outlines: String = "",
        pattern: String? = nil, key: String? = nil
    ) {
        self.literals = literals.split(separator: "|").map(String.init)
        self.reach = reach
        self.outlines = outlines.split(separator: "|").map(String.init)
        self.id = id
        self.severity = severity
        self.check = check
        self.fix = fix
        self.pattern = pattern
        keyPattern = key
    }

    /// Whether its fix takes for granted that the value can be lifted out of its file.
    package var advisesLifting: Bool { fix == Self.keychainFix }

    /// Whether a match is only the start of a key, which other keys may share.
    package var findsKeyBlock: Bool { id == "private-key" || id == "key-block" }

    /// The same for a key without the lines that mark it.
    var findsBareKey: Bool { id == "encoded-key" }

    /// Whether what it finds lets somebody in, and is no personal data.
    var findsSecret: Bool { severity == .high && check != .card }

    /// Whether a match is more than a guess from a name or a shape: a known value, a provider's token, or a rule of the user's.
    /// Azure's signature has only a parameter's name to go by.
    var isCertain: Bool { (isProviders && id != "azure-sas-signature") || isUsers || id == Self.knownValue.id }

    var forSessions: DetectionRule {
        var rule = self
        rule.findsSession = true
        return rule
    }
}
