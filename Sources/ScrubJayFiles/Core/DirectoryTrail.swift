/// What is known of each directory on the way to a path, worked out from the top. Paths that come in the order of a walk
/// cost one name each, however deep they lie.
package struct DirectoryTrail<State> {
    /// From the root down.
    package var states: [State]
    /// The length of each one's path, as a prefix of `current`.
    private var ends: [Int] = [0]
    private var current: BytePath = ""

    package init(root: State) { states = [root] }

    package func path(at level: Int) -> BytePath { BytePath(bytes: Array(current.bytes[..<ends[level]])) }

    /// `step` gives the state of a directory from that of the one above it, its name, and its path if that is asked for.
    package mutating func state(
        of directory: BytePath, step: (_ above: State, _ name: BytePath, _ path: () -> BytePath) throws -> State
    ) rethrows -> State {
        let bytes = directory.bytes
        let shared = current.sharedLength(with: directory)
        while let end = ends.last, end > 0, end > shared || (end < bytes.count && bytes[end] != BytePath.separator) {
            ends.removeLast()
            states.removeLast()
        }
        current = directory
        for name in bytes[ends[ends.count - 1]...].split(separator: BytePath.separator) {
            let path = { BytePath(bytes: Array(bytes[..<name.endIndex])) }
            states.append(try step(states[states.count - 1], BytePath(bytes: Array(name)), path))
            ends.append(name.endIndex)
        }
        return states[states.count - 1]
    }
}

extension DirectoryTrail: Sendable where State: Sendable {}
