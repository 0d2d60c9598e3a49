import ScrubJayFiles
import ScrubJayWipe

/// Overwrites a file system's free space.
struct Filling: LoneOperation {
    /// False if the plan has named what is out of reach.
    let mustReachAll: Bool

    func perform(_ step: Plan.Step, at site: Worksite) throws -> OperationResult {
        let missed = try FreeSpace(mountPoint: site.places.mountPoint(of: step)).fill(meter: site.meter)
        guard missed == 0 || !mustReachAll else {
            throw ScrubJayError(
                .notAssured, "the fill did not reach \(missed) bytes of the free space of \(step.path)",
                hint: "stop the programs that write there, make sure that an inode is free, and repeat the command")
        }
        return .done
    }
}

struct JournalClearing: LoneOperation {
    func perform(_ step: Plan.Step, at site: Worksite) throws -> OperationResult {
        try FreeSpace(mountPoint: site.places.mountPoint(of: step)).clearJournal()
        return .done
    }
}

struct Trimming: LoneOperation {
    func perform(_ step: Plan.Step, at site: Worksite) throws -> OperationResult {
        try FreeSpace(mountPoint: site.places.mountPoint(of: step)).trim()
            ? .done : OperationResult(result: .skipped(reason: "this kernel, file system or device does not offer it"))
    }
}
