import ScrubJayFiles

/// Counts the names of each file that has several. They go one by one, and the content is overwritten with the last.
struct HardLinkLedger {
    private var planned: [FileIdentity: UInt32] = [:]
    private var seen: [FileIdentity: UInt32] = [:]

    /// Content is not overwritten while a name that the walk has met is to keep it.
    mutating func see(_ status: FileStatus) {
        if status.kind == .regular, status.links > 1 { seen[status.identity, default: 0] += 1 }
    }

    mutating func plan(_ stamp: FileStamp) { if stamp.links > 1 { planned[stamp.identity, default: 0] += 1 } }

    /// Says for each such step whether it overwrites, only unlinks, or fails.
    func resolve(_ steps: inout [Plan.Step], options: Plan.Options, refusesOutsideLinks: (Plan.Step) -> Bool) {
        var remaining = planned
        for index in steps.indices
        where !planned.isEmpty && steps[index].status == .planned && steps[index].assurance != nil {
            guard let stamp = steps[index].stamp, stamp.kind == .regular, let count = planned[stamp.identity] else {
                continue
            }
            let path = steps[index].path
            remaining[stamp.identity, default: 1] -= 1
            let isLast = remaining[stamp.identity] == 0
            if count >= stamp.links {
                steps[index].overwritesLinks = isLast && options.wipe.keepsFiles
            } else if options.hardLinks == .overwrite, seen[stamp.identity] ?? 0 <= count,
                !ReservedName.isTemporary(path.name)
            {
                steps[index].overwritesLinks = isLast
            } else if refusesOutsideLinks(steps[index]), !ReservedName.isReserved(path.name) {
                steps[index].stop(
                    ScrubJayError(
                        .hardLink,
                        "\(path) has a hard link outside the plan, which would keep its content; it was left as it is",
                        remedy: .chooseHardLinks))
            } else {
                steps[index].assurance = .notAssured(.hardLink)
            }
        }
    }
}
