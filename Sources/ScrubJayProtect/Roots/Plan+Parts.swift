import ScrubJayFiles
import ScrubJayVault

/// A plan for an app with roots is made of one part for each directory, with the container's first.
extension Plan {
    package var allParts: [Plan] { parts.isEmpty ? [self] : parts }

    /// Whether a step that is still to be done writes its file anew.
    var makesCopies: Bool { steps.contains { $0.status == .planned && $0.instruction.traits.copies } }

    /// The steps are shown in the order in which `PartRunner` takes them.
    package init(joining parts: [Plan]) throws {
        self = parts[0]
        guard parts.count > 1 else { return }
        self.parts = parts
        let roots = parts.dropFirst()
        steps = Self.steps(of: parts.map(\.steps), in: parts)
        warnings += roots.flatMap(\.warnings).filter { !parts[0].warnings.contains($0) }
        effort = parts.reduce(0) { $0.addingClamped($1.effort) }
        id = try SHA256.hash(parts.flatMap { Array($0.id.utf8) }).prefix(16).hex
    }

    /// Where the container's steps pause, until those of the roots are done.
    fileprivate var pause: Int { steps.firstIndex(where: \.instruction.concludes) ?? steps.count }

    fileprivate static func steps(of lists: [[Step]], in parts: [Plan]) -> [Step] {
        let pause = parts[0].pause
        let inRoots = zip(lists, parts).dropFirst().flatMap { steps, part in
            steps.map { step in
                var shown = step
                shown.path = part.workspace?.container.shown(step.path == "." ? "" : step.path) ?? step.path
                return shown
            }
        }
        return lists[0][..<pause] + inRoots + lists[0][pause...]
    }
}

/// Executes the parts of a plan. The keys are made before any root needs them, and erased after all.
package struct PartRunner {
    private let parts: [Plan]
    private let executors: [Executor]

    package init(_ plan: Plan, meter: Meter) {
        parts = plan.allParts
        executors = parts.map { Executor($0, workspace: $0.workspace, meter: meter) }
    }

    /// The locks that conversions have taken, which must last as long as the container's.
    package var locks: [Directory] { executors[0].locks }

    /// A wrong passcode or a damaged key file stops the run before it starts. A lock only puts steps off.
    package func fetchKeys() throws { for executor in executors { try executor.fetchKeys() } }

    /// Comes before the first step, so that nothing is protected in a place that the home does not know.
    package func recordRoots() throws {
        if parts[0].options.keys.sharesKeys, let workspace = parts[0].workspace, let identity = workspace.identity {
            try RootRecord.adopt(workspace.roots, of: identity)
        }
        guard parts[0].command == .migrate, let workspace = parts[0].workspace, let identity = workspace.identity else {
            return
        }
        let paths = Set(parts.filter(\.makesCopies).compactMap(\.workspace?.container.scope))
        let kept = workspace.roots.filter {
            $0.origin == .policy && !$0.isUnmounted && (!$0.isFormer || paths.contains($0.path))
        }
        try RootRecord.add(
            kept.map { try $0.line(holdsProtectedData: paths.contains($0.path)) },
            areAll: !workspace.isCopy && !workspace.roots.contains(where: \.isUnmounted), of: identity)
    }

    package func run() -> [Plan.Step] {
        guard parts.count > 1 else { return executors[0].run() }
        for (executor, part) in zip(executors, parts) { executor.run(upTo: part.leadingCount) }
        executors[0].run(upTo: parts[0].pause)
        let inRoots = executors.dropFirst().map { $0.run() }
        if inRoots.joined().contains(where: { $0.error != nil }) { executors[0].noteUnmet(.allWipes) }
        return Plan.steps(of: [executors[0].run()] + inRoots, in: parts)
    }
}
