/// Runs the steps of any plan in order, and stops starting new ones once it is cancelled.
final class Executor {
    private let log: StepLog
    private let site: Worksite
    private let batch: Batch

    /// `root` is the plan's only root, if the caller has it open.
    init(_ plan: Plan, workspace: Workspace?, root: Directory? = nil, meter: Meter) {
        log = StepLog(plan.steps)
        site = Worksite(plan, workspace: workspace, root: root, meter: meter)
        batch = Batch(log: log, site: site)
    }

    /// The locks that conversions have taken, which must last as long as the container's.
    var locks: [Directory] { site.places.locks }

    /// A wrong passcode or a damaged key file stops the run before it starts. A lock only puts steps off.
    func fetchKeys() throws {
        var seen: Set<ObjectIdentifier> = []
        let planned = log.steps.lazy.filter { $0.status == .planned }.map(\.instruction)
        var wanted: Set<KeyClass> = []
        for instruction in planned where seen.insert(ObjectIdentifier(instruction)).inserted {
            wanted.formUnion(instruction.traits.keyClasses)
        }
        try site.keys.fetch(wanted)
    }

    /// Returns the steps with their outcomes. One that fails does not stop the others.
    func run() -> [Plan.Step] {
        var start = 0
        while let unit = log.unit(startingAt: start) {
            start = unit.upperBound
            if log.isReady(unit) { log.attempt(unit) { try perform(unit) } }
        }
        batch.flush()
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
        try log.requirePrerequisite(of: index)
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
