/// The one way from a command to its report, for an app and for the command line alike.
///
/// It holds the container's lock for as long as it lives, so that what was planned and agreed to is what is done.
package final class Session {
    private let container: Container?
    private let lock: Directory?
    /// The locks of the trees that have taken the container's place.
    private var laterLocks: [Directory] = []
    /// Whether other programs have had time since the plan was made.
    private var isResumed: Bool = false

    /// A shared lock is enough for planning, and for executing a plan that has no work.
    package init(_ container: Container?, lock kind: File.LockKind, waits: Bool, meter: Meter = Meter()) throws {
        self.container = container
        lock = try container?.lock(kind, wait: waits, meter: meter)
    }

    /// For the commands that work on no container.
    package convenience init() throws { try self.init(nil, lock: .exclusive, waits: false) }

    /// For executing a plan that an earlier session made.
    convenience init(resuming plan: Plan, meter: Meter) throws {
        try self.init(plan.workspace?.ownContainer, lock: .exclusive, waits: plan.options.waits, meter: meter)
        isResumed = true
    }

    package func plan(_ command: Plan.Command, for identity: AppIdentity?, options: Plan.Options, meter: Meter) throws
        -> Plan
    {
        guard let container else { throw ScrubJayError(.usage, "\(command.rawValue) needs a container") }
        return try withExtendedLifetime(lock) {
            try ContainerPlanner.plan(
                command, as: command.onContainer(container, of: identity, options: options), on: container,
                identity: identity, options: options, meter: meter)
        }
    }

    package func planRotation(of device: Device, passcode: Passcode?, options: Plan.Options) throws -> Plan {
        try DeviceRotateCommand.plan(device, passcode: passcode, options: options)
    }

    package func planWiping(_ targets: [BytePath], options: Plan.Options, meter: Meter) throws -> Plan {
        try TargetWalk.plan(targets, options: options, meter: meter)
    }

    /// The plan as it is shown before it is carried out. With `checks`, one that has no work gets its scan for sessions.
    package func preview(_ plan: Plan, checks: Bool, meter: Meter) throws -> Report {
        var report = Report(plan: plan)
        guard let audit = try Audit(before: plan, meter: meter) else { return report }
        audit.hideDestroyedValues(in: &report.plan)
        // What cannot be read is no work, and the command itself names it.
        if checks, !plan.hasWork, var scan = try audit.leftSessions(meter: meter), !scan.findings.isEmpty {
            scan.unreadable = []
            report.scan = scan
        }
        return report
    }

    /// Throws only before the first change.
    package func execute(_ plan: Plan, meter: Meter) throws -> Report {
        defer { withExtendedLifetime(lock) {} }
        var plan = plan
        if isResumed, plan.options.isAllOrNothing { try Rehearsal.run(&plan, meter: meter) }
        try plan.validate()
        let workspace = plan.workspace
        let executor = PartRunner(plan, meter: meter)
        try executor.fetchKeys()
        if let device = workspace?.identity?.device {
            try workspace?.installation?.confirm(on: device, profile: plan.profile)
        }
        // The plan has warned that this may be a copy, and once is enough.
        if [.revert, .logout, .reset].contains(plan.command) || plan.rotatesKeys,
            plan.hasWork || plan.options.keys.sharesKeys, let workspace,
            let identity = workspace.identity, try workspace.installation?.lostOriginal() != nil
        {
            try AppStore(container: workspace.container, identity: identity).adoptDirectory()
        }
        let audit = try Audit(before: plan, meter: meter)
        try executor.recordRoots()
        for part in plan.allParts.compactMap(\.workspace) { part.handoff?.begin(in: part.container.root) }
        meter.expect(plan.effort)
        var report = Report(plan: plan)
        report.plan.steps = executor.run()
        laterLocks += executor.locks
        if plan.comesFirst, report.isComplete { return continuing(report, meter: meter) }
        audit?.complete(&report, isPlanFresh: !isResumed, meter: meter) {
            try self.plan(plan.command, for: workspace?.identity, options: $0, meter: meter)
        }
        if let workspace {
            workspace.handoff?.complete(&report, in: workspace.container.root, meter: meter)
        }
        return report
    }

    /// Plans and executes the command itself, once an interrupted conversion is out of the way.
    private func continuing(_ first: Report, meter: Meter) -> Report {
        let earlier = first.plan
        do {
            let next = try plan(
                earlier.command, for: earlier.workspace?.identity, options: earlier.options, meter: meter)
            var report = try execute(next, meter: meter)
            report.plan.steps = first.steps + report.steps
            return report
        } catch {
            var report = first
            report.plan.steps.append(
                Plan.Step(skipping: ".", "\(earlier.title) was to follow", error: ScrubJayError(error)))
            return report
        }
    }
}
