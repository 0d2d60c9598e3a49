import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayProtect

/// Sanitizes a directory in place: each file's fate becomes steps of a plan, which `Replacer` carries out.
package final class SanitizeCommand: ContainerCommand {
    package let consultedRules: [Plan.Command] = [.sanitize]
    package let habits: CommandHabits = CommandHabits(
        mustDestroy: true, endsWithScan: true, clearsBrowser: true, visitsFormerRoots: false)
    private let options: Plan.SanitizeOptions
    private var handoff: Handoff?

    package init(_ options: Plan.SanitizeOptions) { self.options = options }

    package func review(_ policy: Policy, layout: Profile, root: BytePath) -> [String] {
        policy.warnings(ofUnusedProfile: layout)
    }

    /// Now, so that a bad list of known values or signing key is refused before any change.
    package func begin(_ context: PlanningContext) throws {
        let root = context.container.root
        guard options.backupPasswordFile == nil else {
            throw ScrubJayError(.usage, "an encrypted backup cannot be changed in place", hint: "give --output")
        }
        try context.useFinder { own, resolved in
            var handoff = try Handoff(options, policy: own, resolved: resolved, root: root)
            let inputs = try Receipt.inside(root, paths: options.ownPaths)
            let tree = DirectoryTree(
                root: root, finder: handoff.finder, inputs: inputs, meter: Meter(within: context.meter))
            let roots = context.roots.compactMap(\.container)
            let inRoots = try roots.map { container in
                let inputs = try Receipt.inside(container.root, paths: options.ownPaths)
                return DirectoryTree(
                    root: container.root, finder: handoff.inRoot(container).finder, inputs: inputs, meter: tree.meter)
            }
            let unsearched = try handoff.survey { survey in
                try survey.add(tree, rules: TreeRules(resolved, signs: tree.signs))
                for (container, tree) in zip(roots, inRoots) {
                    try survey.add(tree, rules: TreeRules(container.policy, signs: tree.signs), root: container.scope)
                }
            }
            Host.releaseFreedMemory()
            try unsearched?.lookAhead()
            Host.releaseFreedMemory()
            handoff.add(roots: roots)
            self.handoff = handoff
            return handoff.finder
        }
        context.handoff = handoff
    }

    package func inRoot(_ context: PlanningContext) throws -> any ContainerCommand {
        guard let own = handoff?.roots.first(where: { $0.handoff.scope == context.container.scope })?.handoff else {
            throw ScrubJayError(.usage, "sanitize has not begun")
        }
        let command = SanitizeCommand(options)
        command.handoff = own
        context.useFinder { _, _ in own.finder }
        context.handoff = own
        return command
    }

    /// There is no other copy, so a policy that names a wrong column changes nothing.
    package func end(_ context: PlanningContext, after walk: WalkSummary) throws {
        if let error = handoff?.unusedColumns.first?.error { throw error }
    }

    package func rulingInAside(own: Ruling?, original: Ruling?) -> Ruling? { ResetCommand.wipeOfAside }

    package func decide(_ file: ExaminedFile, _ ruling: Ruling?) throws -> Decision {
        guard var masking = handoff?.masking(isInPlace: true, meter: file.meter) else {
            throw ScrubJayError(.usage, "sanitize has not begun")
        }
        let sanitizer = Sanitizer(options)
        masking.masksAttributes = sanitizer.masksFindings(under: ruling)
        let findings = FileFindings(of: file, masking: masking)
        let fate = try sanitizer.fate(of: file, with: findings, under: ruling)
        var decision = try Decision(fate, for: file)
        decision.findings = try findings.taken(by: fate)
        decision.warnings += masking.notes.take()
        guard masking.rules.follows, !masking.followed.origins.contains((handoff?.scope ?? "").appending(file.path)),
            try findings.all().contains(where: \.isFollowed)
        else {
            return decision
        }
        // A value is known only from where it was first met. So its copies go first, or are marked, in case the run is interrupted.
        decision.comesFirst = true
        if case .keep = fate { handoff?.copies.add(file.path) }
        return decision
    }
}
