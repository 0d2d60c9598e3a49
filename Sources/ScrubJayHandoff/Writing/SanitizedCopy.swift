import ScrubJayFiles
import ScrubJayFindings
import ScrubJayFormats
import ScrubJayPolicy
import ScrubJayProtect
import ScrubJayScan
import ScrubJayTrees
import ScrubJayVault

/// Writes a sanitized copy of a directory, an archive, an image or a file, in the same form. The source is only read.
package struct SanitizedCopy {
    /// What a source that is one file turns out to be.
    private enum Opened {
        case image(Image)
        case archive(any EditableArchive, ArchiveTree, TreeRules)
        case bundle(HistoryCopy, Policy)
        case lone(LoneFile, TreeRules)
    }

    private let source: Shipment
    /// If the source is to become a plain tree of its files.
    private let backup: DeviceBackup?
    private let parent: Directory
    private let name: BytePath
    private var handoff: Handoff
    private let warnings: [String]
    private let options: Plan.Options
    private let tableAhead: TableAhead = TableAhead()

    /// `app` narrows an iOS backup.
    ///
    /// - Throws: `usage` or `conflict` for what can be refused before anything is written.
    package init(
        of path: BytePath, at output: BytePath, policy given: Policy, options: Plan.Options, app: String? = nil,
        device: @escaping () throws -> Device? = Device.standardIfAny
    ) throws {
        var policy = given
        try options.validate()
        let output = output.withoutTrailingSlashes
        guard !output.name.isEmpty else { throw ScrubJayError.emptyArgument }
        source = try Shipment(path)
        name = output.name
        parent = try recoding(as: .usage) { try Directory(root: output.parent) }
        if let obstacle = parent.obstacleToWriting(".") { throw obstacle.recoded(as: .usage) }
        guard try parent.status(of: name) == nil else {
            throw ScrubJayError(.conflict, "\(output) exists already", hint: "name an output that does not exist")
        }
        try Handoff.requireDistinct(
            [output] + options.sanitize.writtenPaths + [options.sanitize.mapFile?.bytePath].compactMap { $0 })
        if case .file(let entry, let file) = source, try CopyMark.isSet(on: file, named: entry.name) {
            throw ScrubJayError(
                .conflict, "\(path) holds a copy of a secret that only the run which wrote it has known",
                hint: "sanitize that run's source again, with --wipe-findings")
        }
        var (layout, root): (Layout, Directory?) = (Layout(), nil)
        if case .directory(let directory) = source {
            for written in [output] + options.sanitize.writtenPaths
            where try !Receipt.inside(directory, paths: [written]).isEmpty {
                throw ScrubJayError(
                    .usage, "\(written) lies inside \(path), which is not to change", hint: "name a place outside it")
            }
            policy = try PolicyRecall(for: directory, device: device).policy(given: given)
            (layout, root) = (try Layout(of: directory), directory)
        }
        backup = try options.sanitize.backupPasswordFile.map {
            try DeviceBackup(at: root, path: path, passwordFile: $0.bytePath, app: app)
        }
        if backup != nil { (layout, root) = (.ofDeviceBackup, nil) }
        warnings = policy.warnings(ofUnusedProfile: layout.profile)
        self.options = options
        if let root { layout = try layout.completed(for: policy, in: root) }
        let resolved = try policy.resolved(fallback: layout.safeProfile, in: layout)
        handoff = try Handoff(options.sanitize, policy: policy, resolved: resolved, root: root)
        if Scanner.excusesFiles(in: output) { handoff.origin = root?.path }
    }

    /// The output gets its name last: once it is whole and durable, and its verdict has been written. A dry run does the work, and
    /// keeps nothing of it.
    package func run(isDryRun: Bool, meter: Meter) throws -> Report {
        var surveyed = self
        try surveyed.handoff.survey { try survey(&$0, in: newRun(meter: Meter(within: meter))) }
        Host.releaseFreedMemory()
        let run = surveyed.newRun(meter: meter)
        guard isDryRun else { return try surveyed.publish(in: run) }
        try surveyed.write(as: nil, in: run)
        var report = try surveyed.report(of: run, isDryRun: true)
        report.plan.steps += handoff.unusedColumns
        return report
    }

    private func newRun(meter: Meter) -> CopyRun {
        var masking = handoff.masking(isInPlace: false, meter: meter)
        masking.tableAhead = tableAhead
        return CopyRun(Sanitizer(options.sanitize), masking: masking)
    }

    private func survey(_ survey: inout Survey, in run: CopyRun) throws {
        if let backup { return try BackupCopy(backup, finder: handoff.finder, in: run).add(to: &survey) }
        switch source {
        case .directory(let root):
            let tree = try tree(at: root, in: run)
            try beside(tree, signs: tree.signs, in: run) {
                try survey.add(tree, rules: run.rules(handoff.finder.judge.policy, signs: tree.signs))
            }
        case .file(let entry, let file):
            switch try naming(entry.fullPath, { try open(ByteSource(file), of: entry, in: run) }) {
            case .image(let image): try naming(entry.fullPath) { try ImageCopy(image, in: run).add(to: &survey) }
            case .archive(_, let tree, let rules): try survey.add(tree, rules: rules)
            case .bundle(let copy, let policy): try copy.add(to: &survey, under: policy, judge: handoff.finder.judge)
            case .lone(let file, let rules):
                try beside(file, signs: file.signs, in: run) { try survey.add(file, rules: rules) }
            }
        }
    }

    private func beside<Tree: ScannedTree>(
        _ tree: Tree, signs: DirectorySigns, in run: CopyRun, survey: () throws -> Void
    ) throws
    where Tree.Source == StoredFile {
        let rules = TreeRules(handoff.finder.judge.policy, signs: signs)
        try tableAhead.prepare(in: tree, rules: rules, masking: run.masking, during: survey)
    }

    private func report(of run: CopyRun, isDryRun: Bool) throws -> Report {
        var plan = try Plan(ofCopy: run.steps, isDryRun: isDryRun, options: options)
        plan.warnings = warnings + run.warnings + handoff.notes.take()
        plan.root = source.path
        plan.profile = handoff.finder.judge.policy.profile
        plan.policySource = handoff.rules.policy.source
        plan.censor = handoff.rules.censor
        return Report(plan: plan)
    }

    private func publish(in run: CopyRun) throws -> Report {
        for leftover in try parent.leftovers(of: name) { try parent.discard(leftover) }
        let draft = try ReservedName.temporary(for: name)
        do {
            try write(as: draft, in: run)
            let syncing = Pipeline<Void>(capacity: 1) { try $0.get() }
            if case .directory = source { try syncing.add { [parent] in try parent.file.syncFileSystem() } }
            var report = try report(of: run, isDryRun: false)
            let shipment: Shipment =
                switch source {
                case .directory: .directory(try parent.openDirectory(draft, label: parent.path.appending(name)))
                case .file: try Shipment(file: draft, in: parent, as: name)
                }
            handoff.complete(&report, of: shipment, meter: run.meter)
            try syncing.finish()
            try run.meter.advance()
            try parent.rename(draft, to: name)
            try parent.sync()
            return report
        } catch {
            try parent.discard(draft)
            throw error
        }
    }

    private func write(as draft: BytePath?, in run: CopyRun) throws {
        switch source {
        case .directory(let root):
            if let draft { try parent.makeDirectory(draft) }
            let destination = try draft.map { try parent.openDirectory($0, label: name) }
            if let backup {
                try BackupCopy(backup, finder: handoff.finder, in: run).write(to: destination)
            } else {
                try DirectoryCopy(tree(at: root, in: run), to: destination, in: run).write()
            }
        case .file(let entry, let original):
            let copy = try draft.map { try parent.createFile($0, label: name) }
            try naming(entry.fullPath) {
                try write(ByteSource(original), of: entry, in: run) { try copy?.write($0, at: nil) }
            }
            guard try entry.status.stamp.hasContent(of: original.status()) else {
                throw ScrubJayError.changed(entry.fullPath)
            }
            try copy?.setPermissions(entry.status.permissions & 0o777)
            try copy?.sync()
        }
    }

    private func tree(at root: Directory, in run: CopyRun) throws -> DirectoryTree {
        let inside = try Receipt.inside(root, paths: options.sanitize.ownPaths)
        return DirectoryTree(root: root, finder: handoff.finder, inputs: inside, meter: run.meter)
    }

    private func write(_ content: ByteSource, of entry: Entry, in run: CopyRun, to sink: @escaping Sink) throws {
        switch try open(content, of: entry, in: run) {
        case .image(let image):
            try ImageCopy(image, in: run).write(compressedBy: Compression(head: content.read(512, at: 0)), to: sink)
        case .archive(let archive, let tree, let rules):
            try ArchiveCopy(tree, rules: rules, in: run).write(archive, to: sink)
        case .bundle(let copy, let policy):
            try copy.rewrite(under: policy, judge: handoff.finder.judge).writeBundle(to: sink)
        case .lone(let file, let rules): try copied(file, holding: content, rules: rules, in: run).forEachPiece(sink)
        }
    }

    private func open(_ content: ByteSource, of entry: Entry, in run: CopyRun) throws -> Opened {
        let allowance = Allowance(forSize: content.size, meter: run.meter, passes: 3)
        if case let policy = handoff.finder.judge.policy, try GitRepository.isBundle(content.read(512, at: 0)),
            policy.changesAnyByOwnRule, try TreeRules(policy, signs: DirectorySigns()).ruling(for: entry.path) == nil
        {
            // The rules are about the files in its history.
            let repository = try GitRepository(bundle: content, meter: run.meter)
            return .bundle(HistoryCopy(repository, at: entry.fullPath, in: run), policy)
        }
        guard
            let archive = try content.archive(head: content.read(512, at: 0), within: allowance)
                as? any EditableArchive,
            try unlessMalformed({ try archive.lists(Workbook.isSheet) }) != true
        else {
            // A workbook's members belong together, so it is one file. A damaged list is met again where its members are read.
            let file = LoneFile(entry: entry, finder: handoff.finder, meter: run.meter)
            return .lone(file, run.rules(handoff.finder.judge.policy, signs: file.signs))
        }
        if let image = try Image(in: archive, source: content, meter: run.meter) { return .image(image) }
        let place = ContentPlace(fullPath: entry.fullPath)
        let scan = try ArchiveScan(of: archive, in: content, at: place, allowance: allowance, by: run.scan)
        guard scan.isWhole else {
            throw ScrubJayError(
                .damaged, "\(scan.rest.gaps.last?.gap.cause ?? "it cannot be read")",
                hint: "unpack what can be, and sanitize that directory")
        }
        let (layout, top) = scan.marks.layout
        let tree = try ArchiveTree(archive, scan: scan, judging: scan.judging())
        let policy = try handoff.finder.rules.policy.resolved(fallback: layout.safeProfile, in: layout)
        return .archive(archive, tree, run.rules(policy, signs: tree.signs, top: top))
    }

    /// For a file that is no archive.
    private func copied(_ file: LoneFile, holding content: ByteSource, rules: TreeRules, in run: CopyRun) throws
        -> ByteSource
    {
        let editor = try CopyEditor(file, rules: rules, in: run)
        editor.scratch = parent
        switch try editor.copied(TreeEntry(file.entry)) {
        case .asItIs: return content
        case .content(let new): return new
        case .nothing:
            throw ScrubJayError(
                .conflict, "all of it would be left out, so no copy was written",
                hint: "do not hand it over, or take the findings out by hand")
        }
    }
}
