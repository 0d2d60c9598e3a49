import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayWipe

/// Destroys what earlier deletes left on a file system.
package enum WipeFreeSpaceCommand {
    /// What the decisions depend on.
    struct Facts {
        var isRoot: Bool = true
        var isExt: Bool = true
        var journal: FreeSpace.Journal = .clearable
        /// The free space that root's fill will not reach, in words.
        var spaceOutOfReach: String?
        var takesDiscards: Bool = true
    }

    package enum Part: Equatable {
        case perform(Plan.Step.Action, Work, String)
        /// There is no need for it, or no harm in its absence.
        case omit(Plan.Step.Action, String)
        case outOfReach(Plan.Step.Action, String)
        case needsRoot(Plan.Step.Action, String)
    }

    static func decide(_ facts: Facts) -> [Part] {
        var parts: [Part] = [
            .perform(.fill, .fill(mustReachAll: facts.spaceOutOfReach == nil), "a trim alone cannot be relied on")
        ]
        if facts.isExt, !facts.isRoot { parts.append(.needsRoot(.fill, "the reserved blocks")) }
        switch facts.journal {
        case .clearable: parts.append(.perform(.clearJournal, .clearJournal, "the journal keeps names and attributes"))
        case .absent: parts.append(.omit(.clearJournal, "the file system has no journal"))
        case .needsRoot: parts.append(.needsRoot(.clearJournal, "the journal"))
        case .outOfReach(let cause):
            parts.append(.outOfReach(.clearJournal, "\(cause), so names and attributes may remain"))
        }
        if let space = facts.spaceOutOfReach, facts.isRoot || !facts.isExt {
            parts.append(.outOfReach(.fill, "the fill does not reach \(space), so deleted data may remain there"))
        }
        guard facts.takesDiscards else { return parts + [.omit(.trim, "the device does not take discards")] }
        return parts + [
            facts.isRoot
                ? .perform(.trim, .trim, "the device may then drop the free blocks") : .needsRoot(.trim, "the device")
        ]
    }

    package static func plan(_ path: BytePath, options: Plan.Options) throws -> Plan {
        if let volume = try ImageVolume(at: path), try volume.outerSpace() == nil {
            throw ScrubJayError(
                .usage,
                "the volume on \(path) hides the file system there, which has the old plaintext in its free space",
                hint: "run 'scrubjay volume unmount \(path)', repeat the command, and mount it again")
        }
        // Where a volume is unmounted, it is the file system around its image that is meant.
        let root =
            try ImageVolume(at: path) == nil ? Container(root: path, policy: Policy()).root : Directory(shellOf: path)
        let space = try FreeSpace(mountPoint: root)
        let builder = try PlanBuilder(.wipeFreeSpace, options: options)
        builder.begin(at: Plan.Root(path: root.path, identity: root.status.identity))
        builder.expect(effort: try root.file.space().usable)
        builder.warn("the fill briefly leaves other programs no room on \(root.path)")
        let facts = try Facts(
            isRoot: Host.userID == 0, isExt: space.isExt, journal: space.journal(),
            spaceOutOfReach: space.spaceOutOfReach(),
            takesDiscards: space.volume.takesDiscards() != false)
        for part in decide(facts) { try add(part, at: root.path, to: builder, isStrict: options.isStrict) }
        if Assurance(on: space.volume).cause == .copyOnWrite {
            builder.warn("what a snapshot holds is not free space: delete snapshots first")
        }
        return try builder.finish()
    }

    private static func add(_ part: Part, at root: BytePath, to builder: PlanBuilder, isStrict: Bool) throws {
        switch part {
        case .perform(let action, let work, let reason): builder.add(Instruction(action, work, reason), path: root)
        case .omit(let action, let reason): builder.skip(root, as: action, reason)
        case .outOfReach(let action, let limit):
            if isStrict { throw ScrubJayError(.notAssured, "\(root): \(limit)", remedy: .relaxStrictness(then: nil)) }
            builder.skip(root, as: action, limit)
            builder.warn(limit)
        case .needsRoot(let action, let what):
            let error = ScrubJayError(
                .permission, "only root can reach \(what) of \(root)", hint: "repeat the command as root")
            if isStrict { throw error.recoded(as: .notAssured) }
            builder.skip(root, as: action, what, error: error)
        }
    }
}
