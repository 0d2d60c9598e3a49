import ScrubJayFiles
import ScrubJayWipe

/// Destroys what a conversion leaves behind, as `wipe` would, and keeps the weakest assurance.
final class TreeWiper {
    private static let instruction: Instruction = Instruction(.wipe, .wipe, "it has been copied")

    private(set) var assurance: Assurance?
    private var options: Plan.Options = Plan.Options()
    private let meter: Meter

    init(options given: Plan.Options, meter: Meter) {
        self.meter = meter
        options.overwrite.passes = given.overwrite.passes
        options.overwrite.endsWithZeros = given.overwrite.endsWithZeros
        options.wipe.forces = true
        options.hardLinks = .unlink
        options.allowsDangerousTargets = true
    }

    /// An entry that has changed since it was copied stays, and is an error.
    func wipe(_ originals: [TreeCopier.Original], in root: Directory) throws {
        let builder = try PlanBuilder(.wipe, options: options)
        builder.begin(at: Plan.Root(path: root.path, identity: root.status.identity))
        let tree = Tree(root: root)
        for (path, status) in originals {
            builder.destroy(
                Entry(path: path, status: status, directory: try tree.directory(at: path.parent)), as: Self.instruction)
        }
        try run(builder.finish(), in: root)
    }

    func wipe(tree name: BytePath, in parent: Directory) throws {
        guard let status = try parent.status(of: name) else { return }
        if status.permissions & 0o700 != 0o700, Host.userID != 0 {
            try parent.setPermissions(status.permissions | 0o700, of: name, identity: status.identity)
        }
        if try !parent.openShell(name).isEmpty() {
            let root = try parent.openDirectory(name)
            try run(TargetWalk.plan(contentsOf: root, path: "", options: options, meter: meter), in: root)
        }
        guard try parent.destroyDirectory(name, expected: status.stamp) else {
            throw ScrubJayError.changed(parent.path.appending(name))
        }
        try parent.sync()
    }

    /// For a file that the kernel holds open, and that therefore cannot be claimed.
    func overwrite(_ file: File, in directory: Directory) throws {
        let ranges = try file.dataRanges()
        if !ranges.isEmpty, let failure = try options.overwrite.overwriter(meter: meter).overwrite([(file, ranges)])[0]
        {
            throw failure
        }
        note(try VolumeAssurances().assess(file, in: directory, flush: false).0)
    }

    func note(_ other: Assurance?) { if assurance?.cause == nil { assurance = other ?? assurance } }

    private func run(_ plan: Plan, in root: Directory) throws {
        for step in Executor(plan, workspace: nil, root: root, meter: meter).run() {
            if let error = step.error { throw error }
            note(step.assurance)
        }
    }
}
