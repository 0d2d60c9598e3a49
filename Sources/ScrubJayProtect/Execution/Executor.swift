import ScrubJayFiles

/// Runs the steps of any plan in order, and stops starting new ones once it is cancelled.
package final class Executor {
    private let log: StepLog
    private let site: Worksite
    private let batch: Batch
    private let notes: LiftNoteKeeper
    private var start: Int = 0
    /// A store that could not be wiped keeps its links and empty directories too. Their steps follow its own.
    private var survivor: BytePath?

    /// `root` is the plan's only root, if the caller has it open.
    package init(_ plan: Plan, workspace: Workspace?, root: Directory? = nil, meter: Meter) {
        log = StepLog(plan.steps)
        site = Worksite(plan, workspace: workspace, root: root, meter: meter)
        batch = Batch(log: log, site: site)
        notes = LiftNoteKeeper(for: plan.command, at: site)
    }

    /// The locks that conversions have taken, which must last as long as the container's.
    package var locks: [Directory] { site.places.locks }

    /// A wrong passcode or a damaged key file stops the run before it starts. A lock only puts steps off.
    package func fetchKeys() throws { try site.keys.fetch(for: log.steps) }

    /// Takes the steps before this one, as far as it has not yet.
    func run(upTo end: Int) {
        while start < end, let unit = log.unit(startingAt: start) {
            start = unit.upperBound
            let step = log.steps[unit.lowerBound]
            if step.status == .planned, step.action == .remove, survivor.map(step.path.isWithin) == true {
                log.skip(unit.lowerBound, because: "its store is left")
            }
            if log.isReady(unit) { log.attempt(unit) { try perform(unit) } }
            if let set = step.instruction.group?.set, set.isTree, log.steps[unit.lowerBound].status != .done {
                survivor = set.directory
            }
        }
        batch.flush()
    }

    /// After a failure elsewhere, so that the steps which wait for this are left.
    func noteUnmet(_ prerequisite: Instruction.Prerequisite) { log.noteUnmet(prerequisite) }

    /// Returns the steps with their outcomes. One that fails does not stop the others.
    package func run() -> [Plan.Step] {
        run(upTo: log.steps.count)
        do {
            try notes.finish(log.steps)
        } catch {
            log.append([Plan.Step(skipping: Marker.name, "its list of lifted secrets", error: ScrubJayError(error))])
        }
        site.places.restorePermissions { path, error in
            log.append([Plan.Step(skipping: path, "its mode was to be put back", error: error)])
        }
        return log.finish()
    }

    private func perform(_ unit: Range<Int>) throws {
        let index = unit.lowerBound
        let instruction = log.steps[index].instruction
        try site.meter.advance()
        try site.keys.requireUnlocked(instruction.traits.keyClasses)
        let operation = instruction.work.operation
        if case .alone = operation { batch.flush() }
        if instruction.group != nil || instruction.concludes { batch.flush() }
        try log.requirePrerequisite(of: index)
        if let group = instruction.group { return try SetChange(unit, of: group, log: log, site: site).run() }
        if instruction.action == .lift { try notes.begin(log.steps) }
        switch operation {
        case .none: break
        case .onFiles(let operation): try batch.add(unit, operation)
        case .removeDirectory: batch.removeDirectoryAfterwards(index)
        case .alone(let operation):
            let outcome = try operation.perform(log.steps[index], at: site)
            log.record(outcome, of: index)
            if case .emptied = outcome.result { batch.removeDirectoryAfterwards(index) }
        }
    }
}
