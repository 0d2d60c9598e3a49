import ScrubJayFiles
import Synchronization

/// Matches globs against paths that come in about the order of a walk, at the cost of one name each. Any thread can use it.
package final class GlobTrail: Sendable {
    private let globs: GlobSet
    private let isEmpty: Bool
    private let trail: Mutex<DirectoryTrail<GlobSet.State>>

    package init(_ groups: [[Glob]]) {
        globs = GlobSet(groups)
        isEmpty = groups.allSatisfy(\.isEmpty)
        trail = Mutex(DirectoryTrail(root: globs.root))
    }

    package func state(of path: BytePath, isDirectory: Bool) -> GlobSet.State {
        guard !isEmpty, !path.isEmpty else { return globs.root }
        let parent = trail.withLock { trail in
            trail.state(of: path.parent) { above, name, _ in globs.step(from: above, name: name, isDirectory: true) }
        }
        return globs.step(from: parent, name: path.name, isDirectory: isDirectory)
    }
}
