import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayProtect
import ScrubJayTrees
import Synchronization

/// What a run has to report that comes up while content is made, however deep inside a file.
final class RunNotes: Sendable {
    private let state: Mutex<(seen: Set<String>, waiting: [String])> = Mutex(([], []))
    private let rewritten: Mutex<[BytePath: Report.RewrittenHistory]> = Mutex([:])
    private let columns: Mutex<Set<String>> = Mutex([])

    func add(brokenSignature path: BytePath) {
        add("the signature \(path) no longer holds, since what it signs has changed; sign that again")
    }

    func warn(of path: BytePath, _ text: String) { add("\(path): \(text)") }

    private func add(_ warning: String) {
        state.withLock { if $0.seen.insert(warning).inserted { $0.waiting.append(warning) } }
    }

    /// For a member of an archive that is itself a file of the tree.
    func add(takenOut member: BytePath, of archive: BytePath) {
        add("taken out of \(archive) for its findings: \(member)")
    }

    func add(rewritten history: HistoryWriter, of path: BytePath, hadStash: Bool) {
        func text(_ id: ObjectID) -> String { id.hex.lossyText }
        let ids = Dictionary(uniqueKeysWithValues: history.newIDs.map { (text($0), text($1)) })
        let unsigned = history.unsigned.map(text)
        rewritten.withLock { $0[path] = Report.RewrittenHistory(path: path, commits: ids, lostSignatures: unsigned) }
        var warnings = [
            "\(path): only what its references lead to is in the copy, so reflogs, staged changes, an unfinished merge or rebase and unreachable objects are left out"
        ]
        if hadStash { warnings.append("\(path): its stashes are left out") }
        if !ids.isEmpty {
            warnings.append("\(path): \(ids.count) commits and tags have new ids, which --json lists")
        }
        if !unsigned.isEmpty {
            let first = history.unsigned.prefix(5).compactMap { history.newIDs[$0] }.map(text).joined(separator: ", ")
            warnings.append(
                "\(path): \(unsigned.count) of those have lost their signatures; the first are now \(first)")
        }
        if history.hasSubmodules {
            warnings.append("\(path): if a submodule's history is rewritten too, this one still names its old commits")
        }
        warnings.forEach(add)
    }

    var histories: [Report.RewrittenHistory] { rewritten.withLock { $0.values.sorted { $0.path < $1.path } } }

    var usedColumns: Set<String> { columns.withLock { $0 } }

    func add(usedColumns entries: Set<String>) { columns.withLock { $0.formUnion(entries) } }

    /// A failed step for each entry of `columns` that has named nothing in any of its files.
    func unusedColumns(of policy: Policy) -> [Plan.Step] {
        let used = usedColumns
        return policy.rules.flatMap { rule in
            (rule.actions[.sanitize]?.columns ?? []).filter { !used.contains($0) }.map { entry in
                let error = ScrubJayError(
                    .policy, "line \(rule.line) of the policy: no file of that rule has a column '\(entry.printable)'",
                    hint: "write it as TABLE.COLUMN, where either may be *")
                return Plan.Step(
                    skipping: policy.file?.name ?? ".", as: .mask, "its columns were to be masked", error: error)
            }
        }
    }

    /// Each is given once.
    func take() -> [String] {
        state.withLock { state in
            defer { state.waiting = [] }
            return state.waiting
        }
    }
}
