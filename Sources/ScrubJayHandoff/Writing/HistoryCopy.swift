import ScrubJayFiles
import ScrubJayFindings
import ScrubJayFormats
import ScrubJayPolicy
import ScrubJayTrees

/// Rewrites the history of a repository or a bundle. Each version of a file has the fate that the file would have.
struct HistoryCopy {
    private let repository: GitRepository
    private let path: BytePath
    private let run: CopyRun

    /// `path` is for messages.
    init(_ repository: GitRepository, at path: BytePath, in run: CopyRun) {
        self.repository = repository
        self.path = path
        self.run = run
    }

    /// The policy has been resolved. Its globs count from `root`, in which the work tree lies at `prefix`.
    func rewrite(
        under policy: Policy, judge: Judge, root: BytePath = "", prefix: BytePath = "",
        acceptOutside: ((inout Examination) -> Void)? = nil
    ) throws -> GitRepository {
        let history = try GitHistory(of: repository, prefix: prefix)
        let tree = try tree(of: history, judge: judge, root: root, acceptOutside: acceptOutside)
        let rules = run.rules(policy, signs: tree.signs)
        try noteEarlierNames(in: history, under: rules)
        let copy = try ArchiveCopy(tree, rules: rules, in: run)
        let writer = try HistoryWriter(history)
        let rewritten = try writer.rewrite { try copy.edit($0) }
        run.masking.notes.add(rewritten: writer, of: path, hadStash: repository.hasStash)
        return rewritten
    }

    func add(to survey: inout Survey, under policy: Policy, judge: Judge) throws {
        let tree = try tree(of: GitHistory(of: repository, prefix: ""), judge: judge, root: "", acceptOutside: nil)
        try survey.add(tree, rules: run.rules(policy, signs: tree.signs))
    }

    private func tree(
        of history: GitHistory, judge: Judge, root: BytePath, acceptOutside: ((inout Examination) -> Void)?
    ) throws -> ArchiveTree {
        let scan = try ArchiveScan(of: history, at: ContentPlace(fullPath: root), by: run.scan)
        return ArchiveTree(history, scan: scan, judging: scan.judging(by: judge), acceptOutside: acceptOutside)
    }

    /// What a rule of the user's takes out of a file is still there under the file's earlier names, unless they have a rule too.
    private func noteEarlierNames(in history: GitHistory, under rules: TreeRules) throws {
        func takesOut(_ action: RuleAction?) -> Bool {
            action.map { [.wipe, .truncate, .redact].contains($0.word) || !$0.columns.isEmpty } == true
        }
        guard rules.all.contains(where: { !$0.isBuiltIn && takesOut($0.actions[.sanitize]) }) else { return }
        let earlier = Dictionary(grouping: try history.renames(), by: \.new)
        var waiting = try earlier.keys.sorted().filter { name in
            try rules.ruling(for: name).map { !$0.rule.isBuiltIn && takesOut($0.action) } == true
        }
        var seen = Set(waiting)
        while let name = waiting.popLast() {
            for (old, _) in earlier[name] ?? [] where seen.insert(old).inserted {
                let ruling = try rules.ruling(for: old)
                guard ruling.map({ $0.rule.isBuiltIn && !takesOut($0.action) }) ?? true else { continue }
                let error = ScrubJayError(
                    .policy, "the history has \(name) under this earlier name, for which the policy has no rule",
                    hint: #"add this path to that file's rule, or give it a rule with "sanitize": "keep""#)
                run.note(.keep, old, "an earlier name", error: error)
                waiting.append(old)
            }
        }
    }
}

extension Policy {
    /// Whether a rule of the user's has `sanitize` change anything.
    var changesAnyByOwnRule: Bool {
        rules.contains { !$0.isBuiltIn && ($0.actions[.sanitize]?.word ?? .keep) != .keep }
    }
}
