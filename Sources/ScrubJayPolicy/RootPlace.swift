import ScrubJayFiles

/// Where a further directory of an app lies, as a policy writes it: from `/`, from `~`, or from a variable.
package struct RootPlace: Sendable {
    /// The directories that all of a user's apps share, each with its default below the home directory.
    package static let shared: [String: BytePath] = [
        "XDG_CACHE_HOME": ".cache", "XDG_CONFIG_HOME": ".config", "XDG_DATA_HOME": ".local/share",
        "XDG_STATE_HOME": ".local/state",
    ]

    package let text: String
    private let variable: String?
    private let rest: BytePath

    /// Throws `policy` with the cause alone.
    package init(_ text: String) throws {
        let first = text.bytePath.firstComponent
        self.text = text
        variable = try first.isEmpty && !text.isEmpty ? nil : Self.variable(namedBy: first.description)
        let names = text.bytePath.components.dropFirst(variable == nil ? 0 : 1)
        rest = names.reduce("") { $0.appending($1) }
        if names.contains("..") || names.contains(".") { throw Self.bad("has '.' or '..' in it") }
        if rest.holds("$") { throw Self.bad("has a variable after its start") }
        if rest.bytes.contains(where: { $0 == 0 || $0.isAny(of: "*?") }) { throw Self.bad("must name one directory") }
        if rest.isEmpty, variable.map({ $0 == "HOME" || $0.hasPrefix("XDG_") }) ?? true {
            throw Self.bad("is a directory that all apps share")
        }
    }

    /// - Throws: `policy` if its variable has no default, and is unset or no absolute path.
    package func path() throws -> BytePath { try (variable.map(Self.directory) ?? "/").appending(rest) }

    /// As the XDG specification has it, a relative value counts as none.
    package static func directory(_ variable: String) throws -> BytePath {
        let value = Host.variable(variable)
        if let value, value.isAbsolute { return value.withoutTrailingSlashes }
        if let usual = shared[variable] { return try directory("HOME").appending(usual) }
        if variable == "HOME", value == nil, let home = Host.account(String(Host.userID))?.home, home.isAbsolute {
            return home
        }
        throw ScrubJayError(
            .policy, "$\(variable) is \(value == nil ? "not set" : "not an absolute path")",
            hint: "set it as it is for the app, or write the whole path into the policy")
    }

    private static func variable(namedBy word: String) throws -> String {
        if word == "~" { return "HOME" }
        guard let match = word.wholeMatch(of: /\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})/), let name = match.1 ?? match.2
        else { throw bad("must begin with '/', '~/' or a variable such as '$XDG_CACHE_HOME/'") }
        return String(name)
    }

    private static func bad(_ cause: String) -> ScrubJayError { ScrubJayError(.policy, "\(cause)") }
}
