/// Destroys files, and keeps no copy.
final class Wiping: FileOperation {
    func prepare(_ job: Job) throws { try job.claimFiles() }
}

/// Destroys a file and its sidecars, and leaves an empty file in its place.
final class Truncation: FileOperation {
    func prepare(_ job: Job) throws { try job.rewrite(job.claimFiles()[0], with: []) }
}

/// Empties a directory of the user's own whose contents could not be listed in the plan.
///
/// The plan says so, and is refused if it must be strict or was reviewed by its id.
struct UnlistedDirectoryWiping: LoneOperation {
    func perform(_ step: Plan.Step, at site: Worksite) throws -> OperationResult {
        let directory = try site.places.unlock(step)
        let inner = try TargetWalk.plan(
            contentsOf: directory, path: step.path, options: site.options, meter: site.meter)
        let steps = Executor(inner, workspace: nil, root: directory, meter: site.meter).run()
        return OperationResult(result: .emptied(stays: site.options.wipe.keepsFiles), additions: steps)
    }
}
