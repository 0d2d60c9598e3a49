import ScrubJayFiles

/// Follows the volume's free space through a plan's steps, and through a revert of as many of them as were done.
struct SpaceLedger {
    /// The free space that is enough, without counting on the plan's wipes.
    private(set) var needed: Int64 = 0
    /// What those wipes free before the first copy is made.
    private(set) var freedFirst: Int64 = 0

    /// It gives the later names of a file their own footprint: they are links to its copy, and the last frees its blocks.
    /// `conversion` is the room that the largest conversion of a directory takes.
    init(_ steps: inout [Plan.Step], conversion: Int64, overhead: Int64) {
        let held = Self.settleLinks(&steps)
        var (used, highest, peak, wayBack, heldBack): (Int64, Int64, Int64, Int64, Int64) = (0, 0, 0, 0, 0)
        var start = 0
        while start < steps.count {
            let unit = start..<(steps[(start + 1)...].firstIndex { !$0.instruction.joinsPrevious } ?? steps.count)
            start = unit.upperBound
            guard steps[unit].allSatisfy({ $0.status == .planned }) else { continue }
            let footprint = Footprint(of: steps[unit])
            peak = max(peak, used.addingClamped(footprint.peak))
            guard footprint.copy > 0 else {
                if highest == 0 { freedFirst = freedFirst.addingClamped(footprint.freed) }
                continue
            }
            used = used.addingClamped(footprint.growth)
            highest = max(highest, used)
            wayBack = max(wayBack, heldBack.addingClamped(footprint.wayBack))
            for index in unit { heldBack = heldBack.addingClamped(held[index] ?? 0) }
        }
        needed = max(peak, highest.addingClamped(max(wayBack, conversion)))
        if needed > conversion { needed = needed.addingClamped(overhead) }
    }

    /// On the way back, too, a file is there twice from its first name to its last. Returns those changes by step.
    private static func settleLinks(_ steps: inout [Plan.Step]) -> [Int: Int64] {
        var names: [FileIdentity: [Int]] = [:]
        for (index, step) in steps.enumerated() where step.status == .planned && step.footprint != nil {
            if let stamp = step.stamp, stamp.links > 1 { names[stamp.identity, default: []].append(index) }
        }
        var held: [Int: Int64] = [:]
        for indices in names.values {
            var copied: Set<Work> = []
            var kept: Int64 = 0
            for index in indices {
                guard let own = steps[index].footprint else { continue }
                let work = steps[index].instruction.work
                let isLink = work.givesLinkableCopy && !copied.insert(work).inserted
                let isLast = index == indices.last
                let frees = isLast && indices.count >= Int(steps[index].stamp?.links ?? 0)
                steps[index].footprint = Footprint(
                    copy: isLink ? 1024 : own.copy, scratch: own.scratch, freed: frees ? own.freed : 0,
                    wayBack: isLink ? 1024 : own.wayBack)
                held[index] = isLast ? -kept : isLink ? 0 : own.wayBack
                kept = kept.addingClamped(isLink ? 0 : own.wayBack)
            }
        }
        return held
    }
}
