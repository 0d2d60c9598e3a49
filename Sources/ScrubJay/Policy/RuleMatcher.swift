/// Follows a walk, and tells which of a policy's rules match each entry.
final class RuleMatcher {
    /// The rules that match one entry, in order.
    struct Match {
        fileprivate var state: GlobSet.State
        fileprivate var indices: [Int]
    }

    private struct Level {
        let path: BytePath
        let state: GlobSet.State
        /// Whether it is in a tagged cache, and whether it holds the outermost tag.
        let isCache: Bool
        let holdsTag: Bool
    }

    private static let tagName: BytePath = "CACHEDIR.TAG"
    private static let tagSignature: [UInt8] = Array("Signature: 8a477f597d28d172789f06886806bc55".utf8)

    let rules: [Policy.Rule]
    /// The rules that have matched anything so far.
    private(set) var used: Set<Int> = []
    private let globs: GlobSet
    private let looksForTags: Bool
    private var levels: [Level] = []

    /// Only the rules that name one of `commands` are followed.
    init(_ policy: Policy, commands: [Plan.Command]) {
        rules = policy.rules.filter { rule in commands.contains { rule.actions[$0] != nil } }
        globs = GlobSet(rules.map(\.globs))
        looksForTags = rules.contains(where: \.needsCacheTag)
    }

    /// `alias` is the name that a protected file has without its suffix. A rule may match either.
    func match(_ entry: Entry, alias: BytePath? = nil) throws -> Match {
        let parent: Level = try level(of: entry)
        let state: GlobSet.State = globs.step(
            from: parent.state, name: entry.name, isDirectory: entry.status.kind == .directory)
        var indices: [Int] = state.matched
        if let alias {
            indices = Set(indices + globs.step(from: parent.state, name: alias, isDirectory: false).matched).sorted()
        }
        // The tag stays, so that an interrupted purge is finished by the next.
        if !parent.isCache || (parent.holdsTag && entry.name == Self.tagName) {
            indices.removeAll { rules[$0].needsCacheTag }
        }
        used.formUnion(indices)
        return Match(state: state, indices: indices)
    }

    /// The first matching rule that names the command.
    func rule(for command: Plan.Command, in match: Match) -> (index: Int, action: Policy.Action)? {
        for index in match.indices {
            if let action: Policy.Action = rules[index].actions[command] { return (index, action) }
        }
        return nil
    }

    /// Whether the command may do anything but keep to what lies in a matched directory.
    func reachesInto(_ match: Match, command: Plan.Command) -> Bool {
        let decided: Int = rule(for: command, in: match)?.index ?? .max
        let changes = { (self.rules[$0].actions[command] ?? .keep) != .keep }
        return match.state.matched.contains { $0 <= decided && changes($0) }
            || globs.mayMatchBelow(match.state, upTo: decided, where: changes)
    }

    /// Whether a rule would change what lies in the entry, were it a directory.
    func namesContents(of entry: Entry, command: Plan.Command) throws -> Bool {
        globs.mayMatchBelow(globs.step(from: try level(of: entry).state, name: entry.name, isDirectory: true)) {
            !rules[$0].needsCacheTag && (rules[$0].actions[command] ?? .keep) != .keep
        }
    }

    private func level(of entry: Entry) throws -> Level {
        let path: BytePath = entry.path.parent
        while let top: Level = levels.last, !path.isWithin(top.path) { levels.removeLast() }
        if let top: Level = levels.last, top.path.bytes.count == path.bytes.count { return top }
        let above: Level? = levels.last
        let holdsTag: Bool =
            try above?.isCache != true && looksForTags && Self.hasTag(entry.directory)
        let level: Level = Level(
            path: path,
            state: above.map { globs.step(from: $0.state, name: path.name, isDirectory: true) } ?? globs.root,
            isCache: holdsTag || above?.isCache == true, holdsTag: holdsTag)
        levels.append(level)
        return level
    }

    private static func hasTag(_ directory: Directory) throws -> Bool {
        try directory.status(of: tagName)?.kind == .regular
            && directory.openFile(tagName).read(count: tagSignature.count, at: 0) == tagSignature
    }
}
