import ScrubJayFormats

/// What came of a plan. A step that fails does not stop the others, so look at ``isComplete``.
public struct Report: Sendable {
    /// The plan, with each step's outcome.
    public internal(set) var plan: Plan
    /// For `sanitize`, the closing scan.
    public internal(set) var scan: ScanReport?

    package init(plan: Plan) { self.plan = plan }

    /// The steps, each with its status.
    public var steps: [Plan.Step] { plan.steps }
    /// Whether anything was changed.
    public var changed: Bool { steps.contains { $0.status == .done } }
    /// The steps that failed.
    public var failures: [Plan.Step] { steps.filter { $0.status == .failed } }
    /// The steps that were put off by a lock or a cancellation. The same command does them later.
    public var deferred: [Plan.Step] { steps.filter { $0.status == .skipped && $0.error != nil } }
    /// Whether nothing failed or was put off, and the closing scan could read everything.
    public var isComplete: Bool { !steps.contains { $0.error != nil } && scan?.unreadable.isEmpty != false }

    /// The findings of the closing scan that reach the plan's threshold.
    public var remaining: [Finding] { scan?.findings.filter { $0.severity >= plan.options.threshold } ?? [] }

    /// How many steps were, or would be, not assured, for each cause.
    package var notAssured: [(cause: Assurance.Cause, count: Int)] {
        var counts: [Assurance.Cause: Int] = [:]
        for step in steps { if let cause: Assurance.Cause = step.assurance?.cause { counts[cause, default: 0] += 1 } }
        return counts.map { ($0, $1) }.sorted { $0.cause.rawValue < $1.cause.rawValue }
    }

    package var json: JSONValue {
        let steps: [Plan.Step] = steps
        let count: (Plan.Step.Status) -> Int = { status in steps.count { $0.status == status } }
        let summary: JSONValue = .members([
            "changed": changed, "steps": steps.count, "planned": count(.planned), "done": count(.done),
            "skipped": count(.skipped), "failed": count(.failed),
            "bytes": steps.reduce(Int64(0)) {
                $1.status == .planned || $1.status == .done ? $0.addingClamped($1.bytes) : $0
            },
            "notAssured": notAssured.reduce(0) { $0 + $1.count }, "spaceNeeded": plan.spaceNeeded,
            "spaceAvailable": plan.spaceAvailable, "findings": scan?.findings.count,
        ])
        let head: JSONValue = .members([
            "planId": plan.id, "root": plan.root?.jsonText, "app": plan.app?.name, "profile": plan.profile?.rawValue,
            "firstRun": plan.firstRun?.rawValue, "summary": summary, "warnings": plan.warnings,
            "steps": JSONValue.generated(count: steps.count) { steps[$0].json },
        ])
        return scan.map { head.merging($0.lists) } ?? head
    }
}

extension Plan.Step {
    var json: JSONValue {
        JSONValue.members(["action": action.rawValue]).merging(path.json).merging(
            .members([
                "reason": reason, "bytes": bytes, "status": status.rawValue, "class": protection?.rawValue,
                "keys": keys.isEmpty ? nil : keys, "assurance": assurance?.name, "cause": assurance?.cause?.rawValue,
                "error": error?.json,
            ]))
    }
}
