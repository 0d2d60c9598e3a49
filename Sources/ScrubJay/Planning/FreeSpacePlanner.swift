/// Plans the clearing of a file system's free space.
enum FreeSpacePlanner {
    static func plan(_ path: BytePath, options: Plan.Options) throws -> Plan {
        let root: Directory = try Container(root: path, policy: Policy()).root
        let space = try FreeSpace(mountPoint: root)
        let builder = try PlanBuilder(.wipeFreeSpace, options: options)
        builder.plan.roots = [Plan.Root(path: root.path, identity: root.status.identity)]
        let isRoot = Host.userID == 0
        func needsRoot(_ action: Plan.Step.Action, _ what: String) throws {
            if options.isStrict {
                throw ScrubJayError(
                    .notAssured, "only root can reach \(what) of \(root.path)", hint: "repeat the command as root")
            }
            let error = ScrubJayError(
                .permission, "only root can reach \(what) of \(root.path)", hint: "repeat the command as root")
            builder.leave(root.path, as: action, what, error: error)
        }
        func outOfReach(_ action: Plan.Step.Action, _ limit: String) throws {
            if options.isStrict {
                throw ScrubJayError(.notAssured, "\(root.path): \(limit)", hint: "leave out --strict")
            }
            builder.leave(root.path, as: action, limit)
            builder.plan.warnings.append(limit)
        }
        let unreached = try space.spaceOutOfReach()
        let fill = Instruction(.fill, .fill(mustReachAll: unreached == nil), "a trim alone cannot be relied on")
        builder.add(fill, path: root.path)
        builder.plan.effort = try root.file.space().usable
        builder.plan.warnings.append("the fill briefly leaves other programs no room on \(root.path)")
        if space.isExt, !isRoot { try needsRoot(.fill, "the reserved blocks") }
        switch try space.journal() {
        case .clearable:
            builder.add(
                Instruction(.clearJournal, .clearJournal, "the journal keeps names and attributes"), path: root.path)
        case .absent: builder.leave(root.path, as: .clearJournal, "the file system has no journal")
        case .needsRoot: try needsRoot(.clearJournal, "the journal")
        case .outOfReach(let cause): try outOfReach(.clearJournal, "\(cause), so names and attributes may remain")
        }
        if let unreached, isRoot || !space.isExt {
            try outOfReach(.fill, "the fill does not reach \(unreached), so deleted data may remain there")
        }
        if try space.volume.takesDiscards() == false {
            builder.leave(root.path, as: .trim, "the device does not take discards")
        } else if isRoot {
            builder.add(Instruction(.trim, .trim, "the device may then drop the free blocks"), path: root.path)
        } else {
            try needsRoot(.trim, "the device")
        }
        if Assurance(on: space.volume).cause == .copyOnWrite {
            builder.plan.warnings.append("what a snapshot holds is not free space: delete snapshots first")
        }
        return try builder.finish()
    }
}
