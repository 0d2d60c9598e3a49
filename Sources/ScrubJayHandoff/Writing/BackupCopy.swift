import ScrubJayFiles
import ScrubJayFindings
import ScrubJayFormats
import ScrubJayTrees

/// Writes the files of an iOS backup that are kept, as a plain tree of their domains and real paths. Only those are decrypted onto a disk.
struct BackupCopy {
    private let tree: ArchiveTree
    private let rules: TreeRules
    private let run: CopyRun

    init(_ backup: DeviceBackup, finder: LeakFinder, in run: CopyRun) throws {
        let scan = try ArchiveScan(of: backup, at: ContentPlace(fullPath: ""), by: run.scan)
        tree = ArchiveTree(backup, scan: scan, judging: scan.judging(by: finder.judge))
        rules = run.rules(finder.judge.policy, signs: tree.signs)
        self.run = run
    }

    func add(to survey: inout Survey) throws { try survey.add(tree, rules: rules) }

    /// Nil for a dry run.
    func write(to destination: Directory?) throws {
        let copy = try ArchiveCopy(tree, rules: rules, in: run)
        let output = destination.map(Tree.init)
        _ = try tree.archive.forEach { member in
            let edit = try copy.edit(member)
            guard edit?.isDropped != true else { return }
            if let obstacle = member.obstacle {
                let error = ScrubJayError(
                    .damaged, "\(obstacle)", hint: "make a new backup, or have a rule wipe that file")
                return run.note(.keep, member.name, "it cannot be read, and is not in the copy", error: error)
            }
            let path = try edit?.rename?(member.name) ?? member.name
            guard let file = try output?.directory(at: path.parent, creating: true).createFile(path.name) else {
                return
            }
            try (edit?.content ?? member.content).forEachPiece { try file.write($0, at: nil) }
        }
    }
}
