import ScrubJayFiles
import ScrubJayFindings
import Synchronization

/// Marks the files that are left with a copy of a followed value.
final class StayingCopies: Sendable {
    private let state: Mutex<(paths: [BytePath], failure: ScrubJayError?)> = Mutex(([], nil))

    /// For a file that is to be marked before the first change.
    func add(_ path: BytePath) { state.withLock { $0.paths.append(path) } }

    func markAdded(in root: Directory) {
        let tree = Tree(root: root)
        for path in state.withLock({ $0.paths }) {
            attempt { try CopyMark.set(on: tree.directory(at: path.parent).openFile(path.name), named: path.name) }
        }
    }

    @Sendable func mark(_ file: File, named name: BytePath) { attempt { try CopyMark.set(on: file, named: name) } }

    /// Nil if all could be marked.
    var warning: String? {
        state.withLock { $0.failure }.map {
            "a later run will not know the values that this one has followed, so deal with their copies now: \($0.message)"
        }
    }

    private func attempt(_ mark: () throws -> Void) {
        do { try mark() } catch { state.withLock { $0.failure = $0.failure ?? ScrubJayError(error) } }
    }
}
