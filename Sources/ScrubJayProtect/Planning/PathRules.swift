import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayTrees
import ScrubJayVault

/// Finds the rule that counts for each path of a walk. That also depends on where the path lies.
final class PathRules {
    typealias Zone = (path: BytePath, protection: ProtectionClass, transparency: Transparency)

    let matcher: RuleMatcher
    /// The directories that are transparent when the run has ended, as far as the walk has come.
    var zones: [Zone] = []
    /// What is plain or lies outside them, and is judged as if it were in one.
    var annexes: Set<BytePath> = []
    /// The rules that have asked for a change.
    private(set) var applied: Set<Int> = []
    private let command: any ContainerCommand
    /// For the paths that set-aside files once had, which need not exist.
    private lazy var originals: RuleMatcher = RuleMatcher(policy, commands: command.consultedRules)
    private let policy: Policy

    init(_ command: any ContainerCommand, in context: PlanningContext) {
        self.command = command
        policy = context.container.policy
        matcher = context.matcher(for: command)
    }

    func transparency(of path: BytePath) -> Transparency {
        zones.last.flatMap { path.isWithin($0.path) ? $0.transparency : nil } ?? .outside
    }

    private func isInAnnex(_ path: BytePath) -> Bool {
        guard !annexes.isEmpty else { return false }
        return annexes.contains(path) || (!path.isEmpty && isInAnnex(path.parent))
    }

    func noteApplied(_ ruling: Ruling?) {
        if ruling.changes, let ruling { applied.insert(ruling.index) }
    }

    func ruling(for file: StoredFile) throws -> Ruling? {
        // What cannot be read is matched by its own name. If its rule needs the content, that fails in turn.
        let alias = (try? file.protectedFile())?.name
        return try ruling(
            from: matcher.match(file.entry.path, isDirectory: false, alias: alias, modified: file.lastChange()))
    }

    /// No rule changes what is set aside, but one of the user's can keep it.
    func ruling(from rules: MatchedRules) throws -> Ruling? {
        guard let path = Aside.originalPath(of: rules.path) else {
            let isInside = transparency(of: rules.path) != .outside || isInAnnex(rules.path)
            return isInside ? command.rulingInTransparentDirectory(from: rules) : command.ruling(from: rules)
        }
        let own = command.ruling(from: rules)
        if own.shields { return own }
        let original =
            try path.isEmpty
            ? nil
            : command.ruling(from: originals.match(path, isDirectory: rules.isDirectory, alias: path.name.plainName))
        return command.rulingInAside(own: own, original: original)
    }
}
