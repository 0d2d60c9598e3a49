/// A rule that applies to a path, and what a command makes of it.
package struct Ruling {
    package let index: Int
    package let rule: Policy.Rule
    package let action: RuleAction

    package var reason: String { rule.reason }

    /// One that no rule of the policy has given.
    package static func builtIn(_ action: RuleAction, _ reason: String) -> Ruling {
        Ruling(index: -1, rule: Policy.Rule(line: 0, globs: [], reason: reason, isBuiltIn: true), action: action)
    }

    package func with(_ action: RuleAction) -> Ruling { Ruling(index: index, rule: rule, action: action) }
}

/// Nil stands for a path that no rule matches.
extension Ruling? {
    package var keeps: Bool { self?.action.word == .keep }
    /// Whether it keeps a database without even rebuilding it.
    package var keepsAsItIs: Bool { self?.action == .keep(rebuilds: false) }
    /// Whether a rule of the user's own keeps it.
    package var shields: Bool { keeps && self?.rule.isBuiltIn == false }
    package var changes: Bool { self != nil && !keeps }
    package var masks: Bool { self?.action.word == .mask }
    package var columns: [String] { self?.action.columns ?? [] }
    package var wipes: Bool { self?.action == .wipe }
    package var destroys: Bool { wipes || self?.action == .truncate }

    /// Whether it lifts or redacts entries that it names itself.
    package var namesKeys: Bool {
        if case .lift(let selection, _) = self?.action { return selection.keys != nil }
        return redaction?.entries.keys != nil
    }

    package var protecting: Protecting? {
        guard case .protect(let protecting) = self?.action else { return nil }
        return protecting
    }

    package var redaction: Redaction? {
        guard case .redact(let redaction) = self?.action else { return nil }
        return redaction
    }
}

extension Ruling {
    /// Whether it is the user's own, and empties a file or takes something out of it.
    package var editsContent: Bool { !rule.isBuiltIn && (action == .truncate || action.word == .redact) }
}
