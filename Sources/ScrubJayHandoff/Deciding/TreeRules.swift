import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayTrees

/// The rules of `sanitize` for the paths of one tree, or of all the layers of an image.
final class TreeRules {
    private let matcher: RuleMatcher
    /// In an archive whose members all lie in one directory, a glob may also count from there.
    private let wrapped: (top: BytePath, matcher: RuleMatcher)?
    private let keptDirectories: GlobTrail
    /// The rules that have asked for a change.
    private(set) var applied: Set<Int> = []

    /// `policy` has been resolved.
    init(_ policy: Policy, signs: DirectorySigns, top: BytePath = "") {
        matcher = RuleMatcher(policy, commands: [.sanitize], signs: signs)
        wrapped = top.isEmpty ? nil : (top, RuleMatcher(policy, commands: [.sanitize], signs: signs.below(top)))
        keptDirectories = GlobTrail([policy.keptDirectories])
    }

    var all: [Policy.Rule] { matcher.rules }
    var used: Set<Int> { matcher.used.union(wrapped?.matcher.used ?? []) }
    var hasAges: Bool { all.contains { $0.minimumAge != nil } }
    var editsContent: Bool {
        all.contains { !$0.isBuiltIn && [.redact, .truncate].contains($0.actions[.sanitize]?.word) }
    }
    var namesKeys: Bool {
        all.contains {
            if case .redact(let redaction) = $0.actions[.sanitize] { redaction.entries.keys != nil } else { false }
        }
    }
    var namesColumns: Bool { all.contains { $0.actions[.sanitize]?.columns.isEmpty == false } }
    var changesAny: Bool { all.contains { $0.actions[.sanitize].map { $0.word != .keep } == true } }
    var mayDestroy: Bool { all.contains { [.wipe, .truncate].contains($0.actions[.sanitize]) } }

    /// `alias` and `modified` are as for `RuleMatcher`.
    func ruling(
        for path: BytePath, isDirectory: Bool = false, alias: BytePath? = nil,
        modified: @autoclosure () throws -> Int? = nil
    ) throws -> Ruling? {
        try matches(path, isDirectory: isDirectory, alias: alias, modified: modified).compactMap {
            $0.first(for: .sanitize)
        }.min { $0.index < $1.index }
    }

    /// Whether any rule wipes this directory or one above it, even if an earlier rule keeps it.
    func mayWipe(_ directory: BytePath) throws -> Bool {
        try matches(directory, isDirectory: true, alias: nil) { nil }.contains { $0.has(.wipe, for: .sanitize) }
    }

    /// The rules that a file of this path may have, whatever its age and content.
    func possibleRulings(for path: BytePath) throws -> [Ruling?] {
        let ages: [Int?] = hasAges ? [nil, .min] : [nil]
        let aliases: [BytePath?] = [nil] + [path.name.plainName].filter { $0 != nil }
        return try ages.flatMap { age in try aliases.map { try ruling(for: path, alias: $0, modified: age) } }
    }

    /// Whether the directory is only ever emptied.
    func keepsDirectory(_ path: BytePath) -> Bool {
        let inner = wrapped.flatMap { path.relative(to: $0.top) } ?? path
        return inner.isEmpty || inner == "lost+found"
            || [path, inner].contains { keptDirectories.state(of: $0, isDirectory: true).matchesItself }
    }

    func noteApplied(_ ruling: Ruling?) { if ruling.changes, let ruling { applied.insert(ruling.index) } }

    private func matches(_ path: BytePath, isDirectory: Bool, alias: BytePath?, modified: () throws -> Int?) throws
        -> [MatchedRules]
    {
        guard !all.isEmpty, !path.isEmpty else { return [] }
        let whole = try matcher.match(path, isDirectory: isDirectory, alias: alias, modified: modified())
        guard let (top, matcher) = wrapped, let inner = path.relative(to: top), !inner.isEmpty else { return [whole] }
        return [whole, try matcher.match(inner, isDirectory: isDirectory, alias: alias, modified: modified())]
    }
}
