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
        let place = ContentPlace(fullPath: root)
        let scan = try ArchiveScan(of: history, at: place, by: run.scan)
        let tree = ArchiveTree(history, scan: scan, judging: scan.judging(by: judge), acceptOutside: acceptOutside)
        let copy = try ArchiveCopy(tree, rules: run.rules(policy, signs: tree.signs), in: run)
        let writer = try HistoryWriter(history)
        let rewritten = try writer.rewrite { try copy.edit($0) }
        run.masking.notes.add(rewritten: writer, of: path, hadStash: repository.hasStash)
        return rewritten
    }
}
