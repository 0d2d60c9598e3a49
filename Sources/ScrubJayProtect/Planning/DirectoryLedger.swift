import ScrubJayFiles

/// Follows a walk's directories, and plans the removal of each doomed one in which nothing stays.
struct DirectoryLedger {
    private struct Level {
        let status: FileStatus
        var isDoomed: Bool
    }

    private var levels: [Level] = []

    mutating func enter(_ entry: Entry, isDoomed: Bool) {
        levels.append(Level(status: entry.status, isDoomed: isDoomed))
    }

    /// Something stays in the current directory.
    mutating func spare() { if !levels.isEmpty { levels[levels.count - 1].isDoomed = false } }

    /// Returns whether the directory will go.
    @discardableResult
    mutating func leave(_ path: BytePath, in tree: Tree, builder: PlanBuilder) -> Bool {
        guard let level = levels.popLast() else { return false }
        var goes = false
        do {
            if level.isDoomed {
                let entry = Entry(
                    path: path, status: level.status, directory: try tree.directory(at: path.parent))
                goes = builder.add([PlanBuilder.Participant(.directory, entry)])
            }
        } catch {
            builder.skip(path, as: .remove, Instruction.directory.reason, error: ScrubJayError(error))
        }
        if !goes { spare() }
        return goes
    }
}
