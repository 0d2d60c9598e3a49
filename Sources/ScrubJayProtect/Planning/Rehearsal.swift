import ScrubJayFiles
import ScrubJayWipe

/// Stops the steps that would fail for a reason that a plan does not show: a locked key, or a file that is in use.
package enum Rehearsal {
    package static func run(_ plan: inout Plan, meter: Meter) throws {
        guard plan.parts.isEmpty else {
            var parts = plan.parts
            for index in parts.indices { try run(&parts[index], meter: meter) }
            plan = try Plan(joining: parts)
            return
        }
        guard let workspace = plan.workspace else { return }
        let keys = AppKeys(workspace.identity)
        try keys.fetch(for: plan.steps)
        let tree = Tree(root: workspace.container.root)
        let uses = UseDetector()
        for index in plan.steps.indices where plan.steps[index].status == .planned {
            try meter.advance()
            let step = plan.steps[index]
            do {
                try keys.requireUnlocked(step.instruction.traits.keyClasses)
                try step.instruction.group?.set.requireUnused(in: tree, uses: uses)
                if let stamp = step.stamp, let entry = try tree.entry(at: step.path) {
                    guard stamp.matches(entry.status) else { throw ScrubJayError.changed(entry.fullPath) }
                    try uses.requireUnused(entry)
                }
            } catch let error as ScrubJayError where error.code != .cancelled {
                plan.steps[index].stop(error)
            }
        }
    }
}
