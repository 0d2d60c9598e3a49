/// Plans the clearing of a file system's free space.
enum FreeSpacePlanner {
    static func plan(_ path: BytePath, options: Plan.Options) throws -> Plan {
        let root: Directory = try Container(root: path, policy: Policy()).root
        let space: FreeSpace
        do {
            space = try FreeSpace(mountPoint: root)
        } catch let error as ScrubJayError where error.code == .unsupported {
            throw ScrubJayError(.usage, error.message, hint: error.hint)
        }
        let builder: PlanBuilder = try PlanBuilder(.wipeFreeSpace, options: options)
        builder.plan.roots = [Plan.Root(path: root.path, identity: root.status.identity)]
        let (room, isRoot): (Space, Bool) = (try root.file.space(), Host.userID == 0)
        func needsRoot(_ action: Plan.Step.Action, _ what: String) {
            let error: ScrubJayError = ScrubJayError(
                .permission, "only root can reach \(what) of \(root.path)", hint: "repeat the command as root")
            builder.leave(root.path, as: action, what, error: error)
        }
        if !space.trimSuffices {
            builder.add(Instruction(.fill, .fill, "a trim alone cannot be relied on here"), path: root.path)
            builder.plan.effort = room.usable
            builder.plan.warnings.append("the fill briefly leaves other programs no room on \(root.path)")
            if !isRoot, space.hasClearableJournal, room.free > room.available {
                needsRoot(.fill, "the reserved blocks")
            }
        }
        if space.hasClearableJournal, isRoot {
            builder.add(
                Instruction(.clearJournal, .clearJournal, "the journal keeps names and attributes"), path: root.path)
        } else if space.hasClearableJournal {
            needsRoot(.clearJournal, "the journal")
        } else {
            let limit: String =
                space.volume.type == "xfs"
                ? "the xfs log and freed inodes cannot be cleared, so names and attributes may remain"
                : "the metadata of \(space.volume.type) cannot be cleared in place, so names and attributes may remain"
            builder.leave(root.path, as: .clearJournal, limit)
            builder.plan.warnings.append(limit)
            if options.isStrict {
                throw ScrubJayError(.notAssured, "\(root.path): \(limit)", hint: "leave out --strict")
            }
        }
        if space.device?.discards == false {
            builder.leave(root.path, as: .trim, "the device does not take discards")
        } else if isRoot {
            builder.add(Instruction(.trim, .trim, "the device may then drop the free blocks"), path: root.path)
        } else {
            needsRoot(.trim, "the device")
        }
        if Assurance(on: space.volume).cause == .copyOnWrite {
            builder.plan.warnings.append("what a snapshot holds is not free space: delete snapshots first")
        }
        return try builder.finish()
    }
}
