import ScrubJayFiles
import ScrubJayFormats

/// Reads a gitleaks configuration. As there, the case of a field's name does not matter.
enum GitleaksReader {
    static func rules(in bytes: [UInt8]) throws -> [ImportedRules.Rule] {
        let root = try Reading(bytes, name: "", dialect: Dialect(rawValue: "toml")).document.root ?? Node(.dictionary)
        let extended = field("extend", of: root)
        if let other = extended.flatMap({ field("path", of: $0) }) {
            throw mistake(other, "it extends another file", hint: "copy that file's rules into this one")
        }
        let shared = try allowlists(of: root)
        let rules = try tables("rules", of: root).compactMap { node -> ImportedRules.Rule? in
            guard let id = try text("id", of: node), !id.isEmpty else { throw mistake(node, "a rule has no 'id'") }
            let (regex, path) = try (patterns("regex", of: node).first, patterns("path", of: node).first)
            guard regex != nil || path != nil else {
                // It changes one of the rules that gitleaks itself has.
                if extended != nil { return nil }
                throw mistake(node, "a rule has neither 'regex' nor 'path'")
            }
            let (group, entropy) = try (text("secretGroup", of: node) ?? "0", text("entropy", of: node) ?? "0")
            guard let group = Int(group), (0...min(regex?.groupCount ?? 0, Matcher.groupLimit)).contains(group),
                let entropy = Double(entropy)
            else { throw mistake(node, "'secretGroup' is none of the pattern's groups, or 'entropy' is no number") }
            let applying = try shared.filter { $0.targets.isEmpty || $0.targets.contains(id) } + allowlists(of: node)
            return try ImportedRules.Rule(
                detection: DetectionRule(id, .high, .none, fix: "revoke it, and protect or wipe the file"),
                regex: regex, path: path,
                keywords: texts("keywords", of: node).filter { !$0.isEmpty }.map { $0.lowercased() },
                secretGroup: group, entropy: entropy, allowlists: applying.map(\.list))
        }
        guard !rules.isEmpty || extended != nil else {
            throw ScrubJayError(.policy, "it has no [[rules]]", hint: "name a gitleaks configuration")
        }
        return rules
    }

    private static func allowlists(of owner: Node) throws -> [(list: Allowlist, targets: [String])] {
        try (tables("allowlist", of: owner) + tables("allowlists", of: owner)).map { node in
            let condition = try text("condition", of: node)?.lowercased() ?? "or"
            let named = try text("regexTarget", of: node) ?? ""
            guard let target = named.isEmpty ? .secret : Allowlist.Target(rawValue: named),
                ["and", "&&", "or", "||", ""].contains(condition)
            else { throw mistake(node, "'regexTarget' is secret, match or line, and 'condition' is AND or OR") }
            let list = try Allowlist(
                paths: patterns("paths", of: node), regexes: patterns("regexes", of: node), target: target,
                stopwords: texts("stopwords", of: node).map { Array($0.lowercased().utf8) },
                namesCommits: !texts("commits", of: node).isEmpty, needsAll: ["and", "&&"].contains(condition))
            return try (list, texts("targetRules", of: node))
        }
    }

    private static func field(_ name: String, of node: Node) -> Node? {
        node.children.last { $0.key.map(\.lowercased) == name.utf8.map(\.lowercased) }
    }

    /// A list's elements, or the one value that stands in its place.
    private static func elements(_ name: String, of node: Node) -> [Node] {
        field(name, of: node).map { $0.kind == .array ? $0.children : [$0] } ?? []
    }

    private static func tables(_ name: String, of node: Node) throws -> [Node] {
        let tables = elements(name, of: node)
        if let odd = tables.first(where: { $0.kind != .dictionary }) { throw mistake(odd, "'\(name)' is no table") }
        return tables
    }

    private static func texts(_ name: String, of node: Node) throws -> [String] {
        try elements(name, of: node).map {
            guard !$0.isContainer else { throw mistake($0, "'\(name)' is no text") }
            return $0.bytes.lossyText
        }
    }

    private static func text(_ name: String, of node: Node) throws -> String? { try texts(name, of: node).first }

    private static func patterns(_ name: String, of node: Node) throws -> [Pattern] {
        try texts(name, of: node).filter { !$0.isEmpty }.map { source in
            do { return try Pattern(source, isGo: true) } catch {
                throw mistake(
                    field(name, of: node) ?? node, "'\(name)': \(ScrubJayError(error).message)",
                    hint: "write it so that PCRE2 takes it too")
            }
        }
    }

    private static func mistake(_ node: Node, _ cause: String, hint: String = "correct that line") -> ScrubJayError {
        ScrubJayError(.policy, "line \(node.line ?? 1): \(cause)", hint: hint)
    }
}
