import ScrubJayFiles
import ScrubJayVault

/// The free space without which a unit is not started: for its copies, and for a revert of all that is done by then.
struct RoomDemand {
    private let step: Plan.Step
    private let footprint: Footprint
    private let site: Worksite

    init(_ unit: ArraySlice<Plan.Step>, at site: Worksite) {
        step = unit[unit.startIndex]
        footprint = Footprint(of: unit)
        self.site = site
    }

    var bytes: Int64 {
        guard footprint.wayBack > 0 else { return footprint.peak }
        return max(footprint.peak, footprint.growth.addingClamped(max(site.copies.wayBack, footprint.wayBack)))
    }

    func room() throws -> Int64 { try site.places.root(of: step).file.space().dependable }

    func require() throws {
        guard try bytes > room() else { return }
        // Space that was just freed may count only after the journal's next commit.
        try site.places.root(of: step).file.syncFileSystem()
        let free = try room()
        guard bytes > free else { return }
        let subject = step.instruction.group?.set.subject ?? step.path
        let purpose = bytes > footprint.peak ? "its copy and the way back" : "its copy"
        throw ScrubJayError(
            .noSpace, "\(subject) needs \(bytes) bytes for \(purpose), and \(free) are free; it was left as it is",
            hint: "free some space, then repeat the command")
    }

    /// Notes that the unit goes ahead, and returns what it takes for good.
    func grant() -> Int64 {
        site.copies.wayBack = max(site.copies.wayBack, footprint.wayBack)
        return max(footprint.growth, 0)
    }
}
