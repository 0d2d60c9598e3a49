import FoundationEssentials
import ScrubJayFiles
import ScrubJayTrees

/// The rules that match one path, in the policy's order.
package struct MatchedRules {
    package let path: BytePath
    package let isDirectory: Bool
    fileprivate let alias: BytePath?
    fileprivate let state: GlobSet.State
    fileprivate let indices: [Int]
    fileprivate let rules: [Policy.Rule]

    /// The first that names the command.
    package func first(for command: PlanCommand) -> Ruling? {
        indices.lazy.compactMap { index in
            rules[index].actions[command].map { Ruling(index: index, rule: explained(rules[index]), action: $0) }
        }.first
    }

    /// Under a policy that is narrowed to an account: whether a rule for the command matches the path by that name.
    package func belongsToAccount(for command: PlanCommand) -> Bool {
        indices.contains { index in
            guard rules[index].actions[command] != nil, let globs = rules[index].accountGlobs else { return false }
            return [path, alias.map(path.parent.appending)].compactMap { $0 }.contains {
                !globs.state(of: $0, isDirectory: isDirectory).matched.isEmpty
            }
        }
    }

    /// Whether any of them has this action, even one that an earlier rule overrides.
    package func has(_ action: RuleAction, for command: PlanCommand) -> Bool {
        indices.contains { rules[$0].actions[command] == action }
    }

    /// A rule with several globs and no reason of its own names the glob that has matched.
    private func explained(_ rule: Policy.Rule) -> Policy.Rule {
        guard let each = rule.eachGlob else { return rule }
        let matched = [path, alias.map(path.parent.appending)].compactMap { $0 }.flatMap {
            each.state(of: $0, isDirectory: isDirectory).matched
        }
        var named = rule
        named.reason = Policy.Rule.reason(for: rule.globs[matched.min() ?? 0])
        return named
    }
}

/// Tells which of a policy's rules match a path. Paths that come in the order of a walk cost one name each.
package final class RuleMatcher {
    private struct Level {
        let state: GlobSet.State
        /// Whether it is in a tagged cache, and whether it holds the outermost tag.
        let isCache: Bool
        let holdsTag: Bool
        /// Whether it is in an installed program. Nil until a rule for caches has asked.
        var isProgram: Bool?
    }

    package let rules: [Policy.Rule]
    /// The rules that have matched anything so far, or may have where the walk has not looked.
    package private(set) var used: Set<Int> = []
    private let globs: GlobSet
    private let signs: DirectorySigns
    private let needsCacheTags: Bool
    private let now: Int = Int(Date().timeIntervalSince1970)
    private var trail: DirectoryTrail<Level>?
    private var storeTimes: [BytePath: Int] = [:]

    /// Follows the rules that name one of `commands`. `signs` is asked about directories, if a rule cares.
    package init(_ policy: Policy, commands: [PlanCommand], signs: DirectorySigns = DirectorySigns()) {
        rules = policy.rules.filter { rule in commands.contains { rule.actions[$0] != nil } }
        globs = GlobSet(rules.map(\.globs))
        self.signs = signs
        needsCacheTags = rules.contains(where: \.needsCacheTag)
    }

    /// `alias` is the name that a protected file has without its suffix. A rule may match either.
    ///
    /// `modified` is asked for the file's last change, in seconds since 1970, if a rule cares. Without one nothing is old.
    package func match(
        _ path: BytePath, isDirectory: Bool, alias: BytePath? = nil, modified: @autoclosure () throws -> Int? = nil
    ) throws -> MatchedRules {
        let parent = try level(at: path.parent)
        let name = path.name
        let state = globs.step(from: parent.state, name: name, isDirectory: isDirectory)
        var indices = state.matched
        if let alias {
            indices = Set(indices + globs.step(from: parent.state, name: alias, isDirectory: false).matched).sorted()
        }
        // The tag stays, so that an interrupted purge is finished by the next.
        if !parent.isCache || (parent.holdsTag && name == DirectorySigns.cacheTagName) {
            indices.removeAll { rules[$0].needsCacheTag }
        }
        used.formUnion(indices)
        if indices.contains(where: { rules[$0].guessesCache }), try isInProgram() {
            indices.removeAll { rules[$0].guessesCache }
        }
        if indices.contains(where: { rules[$0].minimumAge != nil }) {
            let time: Int = try (isDirectory ? nil : storeTimes[path] ?? modified()) ?? .max
            indices.removeAll { rules[$0].minimumAge.map { time >= now - $0 } ?? false }
        }
        return MatchedRules(
            path: path, isDirectory: isDirectory, alias: alias, state: state, indices: indices, rules: rules)
    }

    /// From now on, the files of a store are all as old as its newest.
    package func noteAge(of set: FileSet, in tree: Tree) throws {
        guard set.kind != .file, rules.contains(where: { $0.minimumAge != nil }) else { return }
        var paths: [BytePath] = []
        var newest: Int = .min
        try set.forEachMember(in: tree) { entry in
            paths.append(entry.path)
            newest = max(newest, entry.status.modified.tv_sec, storeTimes[entry.path] ?? .min)
        }
        for path in paths { storeTimes[path] = newest }
    }

    package func noteUnvisited(_ directory: MatchedRules) { used.formUnion(globs.groups(below: directory.state)) }

    /// Whether the command may do anything but keep to what lies in a matched directory.
    package func reachesInto(_ match: MatchedRules, command: PlanCommand) -> Bool {
        let decided = match.first(for: command)?.index ?? .max
        return match.state.matched.contains { $0 <= decided && changes($0, command) }
            || globs.mayMatchBelow(match.state, upTo: decided) { changes($0, command) }
    }

    /// Whether a rule would change what lies at the path, were it a directory.
    package func namesContents(of path: BytePath, command: PlanCommand) throws -> Bool {
        let state = globs.step(from: try level(at: path.parent).state, name: path.name, isDirectory: true)
        return globs.mayMatchBelow(state) { !rules[$0].needsCacheTag && changes($0, command) }
    }

    /// For the directory of the latest match.
    private func isInProgram() throws -> Bool {
        guard var trail = trail.take() else { return false }
        defer { self.trail = trail }
        let known = trail.states.lastIndex { $0.isProgram != nil } ?? -1
        for index in known + 1..<trail.states.count {
            let isInherited = index > 0 && trail.states[index - 1].isProgram == true
            // A root that is an environment may have caches of its own, unless all of it passes for one.
            let counts = index > 0 || trail.states[index].holdsTag
            trail.states[index].isProgram = try isInherited || (counts && signs.holdsProgram(trail.path(at: index)))
        }
        return trail.states.last?.isProgram == true
    }

    private func changes(_ index: Int, _ command: PlanCommand) -> Bool {
        (rules[index].actions[command]?.word ?? .keep) != .keep
    }

    private func level(at path: BytePath) throws -> Level {
        var trail = try trail.take() ?? DirectoryTrail(root: level(globs.root, isInCache: false) { "" })
        defer { self.trail = trail }
        return try trail.state(of: path) { above, name, path in
            try level(globs.step(from: above.state, name: name, isDirectory: true), isInCache: above.isCache, at: path)
        }
    }

    private func level(_ state: GlobSet.State, isInCache: Bool, at path: () -> BytePath) throws -> Level {
        let holdsTag = try needsCacheTags && !isInCache && signs.holdsCacheTag(path())
        return Level(state: state, isCache: holdsTag || isInCache, holdsTag: holdsTag)
    }
}

extension [Policy.Rule] {
    /// Their own warnings, and one for each of the user's that has matched nothing. The sets hold indices.
    package func warnings(for command: PlanCommand, used: Set<Int>, applied: Set<Int>) -> [String] {
        var warnings: [String] = []
        for (index, rule) in enumerated() where rule.actions[command] != nil {
            if let warning = rule.warning, applied.contains(index) { warnings.append(warning) }
            guard !rule.isBuiltIn, !used.contains(index) else { continue }
            warnings.append("the rule for \(rule.globs[0].text.printable), line \(rule.line), matches nothing")
        }
        return warnings
    }
}
