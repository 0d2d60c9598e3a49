import ScrubJayFiles
import ScrubJayFindings
import ScrubJayPolicy
import ScrubJayProtect
import ScrubJayTrees

/// What the trees of one sanitized copy share: how they are decided on, and the list of what was done.
final class CopyRun {
    let sanitizer: Sanitizer
    let masking: Masking
    /// Whether it is of an archive that is a file of another tree. Only findings are changed there.
    let isNested: Bool
    private(set) var steps: [Plan.Step] = []
    private var allRules: [TreeRules] = []

    init(_ sanitizer: Sanitizer, masking: Masking, isNested: Bool = false) {
        self.sanitizer = sanitizer
        self.masking = masking
        self.isNested = isNested
    }

    var meter: Meter { masking.meter }
    var renaming: Renaming { Renaming(rules: masking.rules) }
    var scan: ContentScan { ContentScan(rules: masking.rules, meter: meter) }
    var hasChanged: Bool { steps.contains { $0.status == .done } }

    /// The user's own rules come first in every tree, so one is used if it is in any.
    var warnings: [String] {
        let used = allRules.reduce(into: Set<Int>()) { $0.formUnion($1.used) }
        var seen: Set<String> = []
        return allRules.flatMap { $0.all.warnings(for: .sanitize, used: used, applied: $0.applied) }.filter {
            seen.insert($0).inserted
        }
    }

    /// `policy` has been resolved.
    func rules(_ policy: Policy, signs: DirectorySigns, top: BytePath = "") -> TreeRules {
        let rules = TreeRules(policy, signs: signs, top: top)
        allRules.append(rules)
        return rules
    }

    func note(
        _ action: Plan.Step.Action, _ path: BytePath, _ reason: String, findings: [Finding] = [],
        error: ScrubJayError? = nil
    ) {
        var step = Plan.Step(skipping: masking.rules.censor.path(path), as: action, reason, error: error)
        if error == nil { step.status = .done }
        // An array that has grown has up to twice the room that it needs, and a run keeps many.
        step.findings = findings.map { $0 }
        steps.append(step)
    }

    /// Notes the step if `change` gives a result, or fails for a cause that lies in the content.
    func attempt<Value>(
        _ action: Plan.Step.Action, _ path: BytePath, _ reason: String, findings: [Finding] = [],
        _ change: () throws -> Value?
    )
        throws -> Value?
    {
        do {
            let result = try change()
            if result != nil { note(action, path, reason, findings: findings) }
            return result
        } catch let error as ScrubJayError where [.damaged, .unsupported, .tooLarge, .sql].contains(error.code) {
            note(action, path, reason, error: error)
            return nil
        }
    }
}
