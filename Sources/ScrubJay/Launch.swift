/// What an app does at every start: the first-run check, then the upgrade of files that were written while locked.
struct Launch {
    let store: AppStore
    let options: Plan.Options
    let meter: Meter

    func run() throws -> Report {
        var report = try checkFirstRun()
        if report.isComplete { report.plan.steps += try upgrade() }
        return report
    }

    private func checkFirstRun() throws -> Report {
        // With nothing to do, the shared lock is enough, and writers are no obstacle.
        let unchanged = try planning(.firstRun, lock: .shared) { $1.hasWork ? nil : try $0.execute($1, meter: meter) }
        return try unchanged ?? planning(.firstRun, lock: .exclusive) { try $0.execute($1, meter: meter) }
    }

    private func upgrade() throws -> [Plan.Step] {
        do {
            return try planning(.upgrade, lock: .exclusive, waits: false) { try $0.execute($1, meter: meter).steps }
        } catch let busy as ScrubJayError where busy.code == .busy {
            // The rival may be the caller's own writer, so waiting might never end.
            return try planning(.upgrade, lock: .shared) { $1.steps }.filter { $0.action == .upgrade }.map {
                var step = $0
                step.stop(busy)
                step.status = .skipped
                return step
            }
        }
    }

    private func planning<Value>(
        _ command: Plan.Command, lock: File.LockKind, waits: Bool = true, then body: (Session, Plan) throws -> Value
    ) throws -> Value {
        let session = try Session(store.container, lock: lock, waits: waits, meter: meter)
        return try body(session, session.plan(command, for: store.identity, options: options, meter: meter))
    }
}
