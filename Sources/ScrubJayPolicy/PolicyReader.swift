import ScrubJayFiles
import ScrubJayFormats
import ScrubJayScan
import ScrubJayVault

/// Turns JSON into a policy, and refuses whatever it does not understand.
enum PolicyReader {
    private static let commands: [PlanCommand] = [.migrate, .purge, .logout, .reset, .sanitize]

    /// The keys of a rule that are the arguments of actions.
    private static let arguments: [(key: String, takers: [RuleAction.Word])] = [
        ("class", [.protect]), ("accessible", [.lift]), ("keys", [.lift, .redact]), ("format", [.lift, .redact]),
        ("sql", [.redact]), ("columns", [.mask]), ("rebuild", [.protect, .keep]), ("transparent", [.protect]),
        ("from", [.protect]),
    ]

    static func read(_ node: JSONNode) throws -> Policy {
        // Before the keys, since a later version may have others.
        if let version = node["version"], version.integer != 1 {
            throw (version.integer ?? 0) > 1
                ? mistake(version, "this release reads version 1 of the policy format only", hint: "upgrade scrubjay")
                : mistake(version, "'version' must be 1")
        }
        try allow(
            [
                "version", "app", "extends", "roots", "rules", "secretService", "keepItems", "keepDirectories",
                "accept", "sites", "detect",
            ],
            in: node)
        _ = try required("version", in: node)
        var policy = Policy(profile: try node["extends"].map { try choice($0, "extends") })
        policy.app = try node["app"].map { value in try at(value) { try KeyOwner(text(value, "app")).name } }
        policy.roots = try node["roots"].map(roots) ?? []
        for item in try list("rules", in: node) {
            if let root = try root(of: item, among: policy.roots) {
                policy.roots[root].rules.append(try rule(item))
            } else {
                policy.rules.append(try rule(item))
            }
        }
        policy.secretService = try list("secretService", in: node).map(attributes)
        policy.keptDirectories = try node["keepDirectories"].map(globs) ?? []
        policy.keptItems = try list("keepItems", in: node).map { item in
            try allow(["service", "server", "account"], in: item)
            if item.members?.isEmpty == true { throw mistake(item, "name a service, server or account to keep") }
            return try Policy.ItemPattern(
                service: text("service", in: item), server: text("server", in: item), account: text("account", in: item)
            )
        }
        for item in try list("accept", in: node) {
            try allow(["root", "match", "rule", "upTo", "reason"], in: item)
            _ = try text("reason", in: item)
            let acceptance = try Policy.Acceptance(
                globs: globs(required("match", in: item)), rule: text("rule", in: item),
                limit: item["upTo"].map { try choice($0, "upTo") } ?? .high)
            if let root = try root(of: item, among: policy.roots) {
                policy.roots[root].accepted.append(acceptance)
            } else {
                policy.accepted.append(acceptance)
            }
        }
        policy.sites = try list("sites", in: node).map { item in
            try allow(["match", "rule", "fix"], in: item)
            return try Policy.Site(
                globs: globs(required("match", in: item)), rule: text(required("rule", in: item), "rule"),
                fix: text("fix", in: item) ?? "wipe it")
        }
        policy.detectors = try list("detect", in: node).map(detector)
        return policy
    }

    private static func rule(_ node: JSONNode) throws -> Policy.Rule {
        let conditions: [String] = ["if", "olderThan", "reason", "warning"]
        try allow(["root", "match"] + commands.map(\.rawValue) + arguments.map(\.key) + conditions, in: node)
        var rule = Policy.Rule(line: node.line, globs: try globs(required("match", in: node)))
        let words = try actionWords(in: node)
        for (key, takers) in arguments where !words.values.contains(where: takers.contains) {
            guard let value = node[key] else { continue }
            throw mistake(value, "'\(key)' needs the action \(takers.map(\.rawValue).joined(separator: " or "))")
        }
        for command in commands { rule.actions[command] = try words[command].map { try action($0, in: node) } }
        if let value = node["root"], rule.isTransparent {
            throw mistake(value, "only the container can have a transparent directory")
        }
        for key in ["keys", "sql"]
        where try node[key].map({ try texts($0, key) })?.contains(where: { $0.contains(Glob.account) }) == true {
            throw mistake(node, "\(Glob.account) can stand in 'match', but not in '\(key)'")
        }
        if let value = node["if"] {
            guard value.string == "cachedir-tag" else { throw mistake(value, "'if' must be \"cachedir-tag\"") }
            rule.needsCacheTag = true
        }
        if let value = node["olderThan"] {
            if rule.isTransparent {
                throw mistake(value, "'olderThan' is for files, and 'transparent' for a directory")
            }
            rule.minimumAge = try seconds(value)
        }
        rule.reason = try text("reason", in: node) ?? Policy.Rule.reason(for: rule.globs[0])
        if node["reason"] == nil, rule.globs.count > 1 { rule.eachGlob = GlobSet(rule.globs.map { [$0] }) }
        rule.warning = try text("warning", in: node)
        return rule
    }

    private static func actionWords(in node: JSONNode) throws -> [PlanCommand: RuleAction.Word] {
        var words: [PlanCommand: RuleAction.Word] = [:]
        for command in commands {
            guard let value = node[command.rawValue] else { continue }
            let word: RuleAction.Word = try choice(value, command.rawValue)
            guard command == .migrate || (word != .protect && word != .lift) else {
                throw mistake(value, "\(command.rawValue) cannot \(word.rawValue)", hint: "only migrate can")
            }
            guard command == .sanitize || word != .mask else {
                throw mistake(value, "\(command.rawValue) cannot mask", hint: "only sanitize can")
            }
            words[command] = word
        }
        guard !words.isEmpty else {
            throw mistake(node, "the rule names no command", hint: "add one, such as \"migrate\": \"protect\"")
        }
        return words
    }

    private static func action(_ word: RuleAction.Word, in node: JSONNode) throws -> RuleAction {
        switch word {
        case .keep: .keep(rebuilds: try flag("rebuild", in: node) ?? true)
        case .protect: .protect(try protecting(in: node))
        case .lift: try .lift(selection(in: node), choice("accessible", in: node) ?? .whenUnlocked)
        case .redact:
            try .redact(Redaction(entries: selection(in: node), sql: node["sql"].map { try texts($0, "sql") } ?? []))
        case .mask: try .mask(columns: node["columns"].map { try texts($0, "columns") } ?? [])
        case .truncate: .truncate
        case .wipe: .wipe
        }
    }

    private static func protecting(in node: JSONNode) throws -> Protecting {
        var protecting = try Protecting(
            namedClass: choice("class", in: node), rebuilds: flag("rebuild", in: node) ?? true,
            isTransparent: flag("transparent", in: node) ?? false)
        if protecting.isTransparent, protecting.namedClass == .completeUnlessOpen {
            throw mistake(
                node["transparent"] ?? node, "a transparent directory cannot be complete-unless-open",
                hint: "use complete, until-first-unlock or none")
        }
        protecting.source = try node["from"].map { try oldScheme($0, for: protecting) }
        return protecting
    }

    private static func selection(in node: JSONNode) throws -> EntrySelection {
        try EntrySelection(keys: node["keys"].map { try texts($0, "keys") }, dialect: choice("format", in: node))
    }

    private static func flag(_ key: String, in node: JSONNode) throws -> Bool? {
        guard let value = node[key] else { return nil }
        guard let flag = value.bool else { throw mistake(value, "'\(key)' must be true or false") }
        return flag
    }

    static func choice<Value: RawRepresentable<String> & CaseIterable>(_ key: String, in node: JSONNode) throws
        -> Value?
    {
        try node[key].map { try choice($0, key) }
    }

    private static func seconds(_ node: JSONNode) throws -> Int {
        let units: [Substring: Int] = ["s": 1, "min": 60, "h": 3600, "d": 86400, "w": 604_800]
        let text: String = node.string ?? ""
        let digits: Substring = text.prefix(while: \.isNumber)
        guard let count = UInt32(digits), count > 0, let unit = units[text.dropFirst(digits.count)] else {
            throw mistake(
                node, "'olderThan' must be a whole number above 0 with a unit",
                hint: "write it as \"30d\"; the units are s, min, h, d and w")
        }
        return Int(count) * unit
    }

    private static func detector(_ node: JSONNode) throws -> DetectionRule {
        try allow(["rule", "pattern", "key", "severity", "fix"], in: node)
        if node["pattern"] == nil, node["key"] == nil { throw mistake(node, "give a 'pattern', a 'key' or both") }
        let rule = try DetectionRule(
            id: text(required("rule", in: node), "rule"),
            severity: node["severity"].map { try choice($0, "severity") } ?? .high,
            fix: text("fix", in: node) ?? "protect it or wipe it", pattern: text("pattern", in: node),
            keyPattern: text("key", in: node))
        try at(node["pattern"] ?? node) { try Scanner.validate(rule) }
        return rule
    }

    private static func globs(_ node: JSONNode) throws -> [Glob] {
        try zip(node.array ?? [node], texts(node, "match")).map { value, text in
            do {
                return try Glob(text)
            } catch let error as ScrubJayError {
                throw mistake(value, "the glob '\(text.printable)' \(error.message)")
            }
        }
    }

    static func allow(_ keys: [String], in node: JSONNode) throws {
        guard let members = node.members else { throw mistake(node, "an object was expected") }
        var seen: Set<String> = []
        for member in members {
            let name = member.key.printable
            guard keys.contains(member.key) else {
                throw ScrubJayError(
                    .policy, "line \(member.line): unknown key '\(name)'", hint: name.suggestion(among: keys))
            }
            guard seen.insert(name).inserted else {
                throw ScrubJayError(.policy, "line \(member.line): '\(name)' is repeated")
            }
        }
    }

    static func required(_ key: String, in node: JSONNode) throws -> JSONNode {
        guard let value = node[key] else { throw mistake(node, "'\(key)' is missing") }
        return value
    }

    private static func list(_ key: String, in node: JSONNode) throws -> [JSONNode] {
        guard let value = node[key] else { return [] }
        guard let elements = value.array else { throw mistake(value, "'\(key)' must be a list") }
        return elements
    }

    static func text(_ key: String, in node: JSONNode) throws -> String? {
        try node[key].map { try text($0, key) }
    }

    static func text(_ node: JSONNode, _ key: String) throws -> String {
        guard let text = node.string else { throw mistake(node, "'\(key)' must be a string") }
        return text
    }

    /// One string, or a list of at least one.
    private static func texts(_ node: JSONNode, _ key: String) throws -> [String] {
        if node.array?.isEmpty == true { throw mistake(node, "'\(key)' is an empty list") }
        return try (node.array ?? [node]).map { try text($0, key) }
    }

    static func choice<Value: RawRepresentable<String> & CaseIterable>(_ node: JSONNode, _ key: String) throws
        -> Value
    {
        let word = try text(node, key)
        guard let value = Value(rawValue: word) else {
            throw mistake(
                node, "'\(key)' cannot be '\(word.printable)'",
                hint: word.suggestion(among: Value.allCases.map(\.rawValue)))
        }
        return value
    }

    static func at<Value>(_ node: JSONNode, _ body: () throws -> Value) throws -> Value {
        do {
            return try body()
        } catch let error as ScrubJayError where !error.message.hasPrefix("line ") {
            throw mistake(node, error.message, hint: error.hint)
        }
    }

    static func mistake(_ node: JSONNode, _ cause: String, hint: String? = nil) -> ScrubJayError {
        ScrubJayError(.policy, "line \(node.line): \(cause)", hint: hint)
    }
}
