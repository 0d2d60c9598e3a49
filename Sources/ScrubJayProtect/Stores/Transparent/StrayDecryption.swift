import ScrubJayFiles
import ScrubJayWipe

/// Replaces a file that was moved out of a transparent directory with a plain copy.
final class StrayDecryption: FileOperation {
    private var copy: (file: FileCopy, draft: Draft)?

    func prepare(_ job: Job) throws {
        let source = try job.claimFiles()[0]
        if try job.linkEarlierCopy(of: source, as: source.name) { return }
        let draft = try job.draft(source.name, like: source)
        copy = (try FileCopy(of: source.contents(), to: draft.file), draft)
    }

    func write(meter: Meter) throws {
        guard let (file, draft) = copy else { return }
        try file.write(meter: meter)
        draft.verify = { if try !file.isWhole(meter: meter) { throw ScrubJayError.readBack($0.path) } }
    }
}

/// The same for a symbolic link, whose target the kernel encrypts.
struct StrayLinkDecryption: LoneOperation {
    func perform(_ step: Plan.Step, at site: Worksite) throws -> OperationResult {
        let directory = try site.places.directory(holding: step)
        guard let status = try directory.status(of: step.path.name), step.stamp?.matches(status) == true else {
            throw ScrubJayError.changed(step.path)
        }
        let draft = try ReservedName.temporary(for: step.path.name)
        try directory.makeNode(like: Entry(path: step.path, status: status, directory: directory), as: draft)
        try directory.sync()
        try directory.rename(draft, over: step.path.name)
        try directory.sync()
        return .done
    }
}
