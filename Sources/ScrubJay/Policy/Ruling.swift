/// A rule that applies to a path, and what a command makes of it.
struct Ruling {
    let index: Int
    let rule: Policy.Rule
    let action: RuleAction

    var reason: String { rule.reason }

    /// One that no rule of the policy has given.
    static func builtIn(_ action: RuleAction, _ reason: String) -> Ruling {
        Ruling(index: -1, rule: Policy.Rule(line: 0, globs: [], reason: reason, isBuiltIn: true), action: action)
    }

    func with(_ action: RuleAction) -> Ruling { Ruling(index: index, rule: rule, action: action) }
}

/// Nil stands for a path that no rule matches.
extension Ruling? {
    var keeps: Bool { self?.action.word == .keep }
    /// Whether a rule of the user's own keeps it.
    var shields: Bool { keeps && self?.rule.isBuiltIn == false }
    var changes: Bool { self != nil && !keeps }
    var wipes: Bool { self?.action == .wipe }
    var destroys: Bool { wipes || self?.action == .truncate }

    /// Whether it lifts or redacts entries that it names itself.
    var namesKeys: Bool {
        if case .lift(let selection, _) = self?.action { return selection.keys != nil }
        return redaction?.entries.keys != nil
    }

    var protecting: Protecting? {
        guard case .protect(let protecting) = self?.action else { return nil }
        return protecting
    }

    var redaction: Redaction? {
        guard case .redact(let redaction) = self?.action else { return nil }
        return redaction
    }
}
