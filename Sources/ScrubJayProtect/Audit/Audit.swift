import ScrubJayFiles
import ScrubJayFindings
import ScrubJayTrees

/// The second look with which a command ends. It goes by what is on the disk, so exit 0 does not rest on the plan alone.
///
/// `key rotate` has its own in the step that erases the old keys, and `sanitize` has its closing scan.
package final class Audit {
    /// The steps that a `reset` makes whenever the app has keys are not among them.
    private static let destroying: [Plan.Step.Action] = [.wipe, .remove, .truncate, .redact, .clearItems]

    private let command: Plan.Command
    private let store: AppStore
    private let options: Plan.Options
    private let isCopy: Bool
    private let sessions: SessionAudit?

    /// Call it before the first step, while the values that are to be destroyed are still there. Nil for other commands.
    package init?(before plan: Plan, meter: Meter) throws {
        guard [.migrate, .revert, .logout, .reset].contains(plan.command), !plan.comesFirst,
            let workspace = plan.workspace, let identity = workspace.identity
        else { return nil }
        command = plan.command
        store = AppStore(container: workspace.ownContainer, identity: identity)
        options = plan.options
        isCopy = workspace.isCopy
        let endsSessions = command == .logout || command == .reset
        sessions = try endsSessions ? SessionAudit(before: plan, in: workspace, of: identity, meter: meter) : nil
    }

    /// The changes are made by now, so whatever it finds becomes a part of the report.
    ///
    /// `isPlanFresh` tells that the plan was made under the same lock, and so was itself a look at what is there now.
    /// That of `revert` does not look behind links.
    package func complete(
        _ report: inout Report, isPlanFresh: Bool, meter: Meter, planning: (Plan.Options) throws -> Plan
    ) {
        // It is not counted as progress, but can be cancelled.
        let meter = Meter(within: meter)
        hideDestroyedValues(in: &report.plan)
        do {
            let looksAgain = report.isComplete && (report.changed || !isPlanFresh || command == .revert)
            let scan = try sessions?.run(remembers: true, meter: meter)
            if looksAgain, try sessions?.showsNoWork() != true || !isPlanFresh {
                report.plan.steps += try undone(meter: meter, planning: planning)
            }
            let isDone = report.isComplete
            report.scan = scan
            if command == .reset, isDone { try ResetStamp(of: store).write() }
            let isAllPlain = command == .reset || (command == .revert && !options.rollback.undoesPlans)
            if isAllPlain, isDone, !isCopy {
                try RootRecord.release(store.roots().filter { command == .reset || !$0.isAway }, of: store.identity)
            }
        } catch {
            var step = Plan.Step(skipping: ".", "the result was to be checked")
            step.stop(ScrubJayError(error))
            report.plan.steps.append(step)
        }
    }

    /// A name may repeat a value that only its place showed to be a secret.
    package func hideDestroyedValues(in plan: inout Plan) {
        if let sessions { plan.censor = plan.censor.with(sessions.rules) }
    }

    /// The scan for sessions alone, which changes nothing.
    package func leftSessions(meter: Meter) throws -> ScanReport? { try sessions?.run(remembers: false, meter: meter) }

    private func undone(meter: Meter, planning: (Plan.Options) throws -> Plan) throws -> [Plan.Step] {
        guard command == .revert else { return try workLeft(planning: planning) }
        // After `--only`, what other migrations have protected rightly stays.
        guard !options.rollback.undoesPlans else { return [] }
        let lifted = try isCopy ? [] : LiftedSecrets(keychain: store.identity.keychain).all().files.map(\.path)
        let protected = try KeyDependents(on: .all, in: store, doubts: .ignored).first(meter: meter)
        return try (lifted.map(store.container.fullPath) + [protected].compactMap { $0 }).map { path in
            let hint =
                try path.isWithin(store.root) || store.roots().contains { path.isWithin($0.path) }
                ? Self.hint : "put it in the place of the link that leads to it, then repeat the command"
            let error = ScrubJayError(.changed, "\(path) still needs the app's keys", hint: hint)
            return Plan.Step(skipping: path.relative(to: store.root) ?? path, as: .unprotect, Self.reason, error: error)
        }
    }

    private func workLeft(planning: (Plan.Options) throws -> Plan) throws -> [Plan.Step] {
        var again = options
        again.expectedPlan = nil
        again.isAllOrNothing = false
        return try planning(again).steps.filter(isLeft).map { step in
            let error = ScrubJayError(
                .changed, "\(store.container.fullPath(of: step.path)) has been written since the plan was made",
                hint: Self.hint
            )
            var failed = Plan.Step(skipping: step.path, as: step.action, Self.reason)
            failed.stop(step.error ?? error)
            return failed
        }
    }

    private func isLeft(_ step: Plan.Step) -> Bool {
        if step.error != nil { return true }
        // A file that has just been set aside is protected as it was, and the next migration may raise its class.
        if step.action == .upgrade, Aside.originalPath(of: step.path) != nil { return false }
        // Statements need not settle: one that sets a random value changes rows each time.
        if case .rebuild = step.instruction.work { return false }
        return step.status == .planned && (command != .reset || Self.destroying.contains(step.action))
    }

    private static let reason: String = "a second look has found it"
    private static let hint: String = "stop the program that writes there, then repeat the command"
}
