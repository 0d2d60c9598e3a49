import ScrubJayFiles
import ScrubJayTrees
import ScrubJayWipe

/// Carries out the steps of a set of files together or not at all. The first step is that of the anchor.
///
/// A store may have more files than can be open at once, so it goes in stages. All copies are made, the anchor's last;
/// then the originals are wiped, the anchor first. So one form is whole at every moment, and a form that is not whole
/// has no anchor. Until the program would see the change, a failure takes the copies away again.
struct SetChange {
    private let unit: Range<Int>
    private let group: Instruction.Group
    private let log: StepLog
    private let site: Worksite
    /// The steps, each with the stamp that its file has when the change begins.
    private let steps: [Plan.Step]
    private let tree: Tree

    init(_ unit: Range<Int>, of group: Instruction.Group, log: StepLog, site: Worksite) throws {
        self.unit = unit
        self.group = group
        self.log = log
        self.site = site
        let tree = Tree(root: try site.container().root)
        self.tree = tree
        steps = try log.steps[unit].map { step in
            try site.keys.requireUnlocked(step.instruction.traits.keyClasses)
            guard let status = try tree.entry(at: step.path)?.status,
                step.instruction.followsConversion || step.stamp?.matches(status) == true
            else { throw ScrubJayError.changed(tree.root.path.appending(step.path)) }
            var step = step
            // On an overlay, opening a file for writing moves its change time.
            step.stamp = status.stamp.allowingRename
            return step
        }
    }

    func run() throws {
        try requireUndisturbed()
        if steps[0].action == .setAside { return try setAside() }
        var published: [(source: BytePath, copy: Plan.Step)] = []
        do {
            if steps[0].instruction.traits.copies { try copyAll(noting: &published) }
        } catch {
            throw takeBack(published, after: ScrubJayError(error))
        }
        // Once the plain anchor is there, the program may have started on the store.
        let isVisible = steps[0].action == .unprotect
        let first = wipe(steps[..<1], at: isVisible ? site.unhurried : site)
        // A wipe can fail after it has taken the name away. Then the copies are the only whole form, and it goes on.
        if let failure = first[0].error, try tree.entry(at: steps[0].path) != nil {
            throw isVisible ? failure : takeBack(published, after: failure)
        }
        for (index, step) in zip(unit, first + wipe(steps[1...], at: site.unhurried)) {
            if let error = step.error {
                log.stop([index], error)
            } else {
                log.complete(index, assurance: step.assurance)
            }
        }
    }

    private func copyAll(noting published: inout [(source: BytePath, copy: Plan.Step)]) throws {
        let demand = RoomDemand(steps[...], at: site)
        try demand.require()
        for part in [steps[1...], steps[..<1]] {
            // Their room has been seen to as a whole.
            let copying = part.map { step in
                var step = step
                step.footprint = step.footprint.map { Footprint(copy: $0.copy) }
                return step
            }
            let stage = perform(copying, at: site, keepingSources: true)
            published += stage.publishedCopies.sorted { $0.key < $1.key }.map {
                (copying[$0].path, Plan.Step(.leftover, path: $1.path, stamp: $1.stamp.allowingRename))
            }
            if let failure = stage.steps.lazy.compactMap(\.error).first { throw failure }
            if part.startIndex == 1 || steps[0].action == .protect { try requireUndisturbed() }
        }
        _ = demand.grant()
    }

    /// A copy whose source has gone meanwhile stays, and all stay if the anchor's does.
    private func takeBack(_ published: [(source: BytePath, copy: Plan.Step)], after failure: ScrubJayError)
        -> ScrubJayError
    {
        let anchors = published.filter { $0.source == steps[0].path }
        for part in [anchors, published.filter { $0.source != steps[0].path }] {
            let spare = part.filter { (try? tree.entry(at: $0.source)) != nil }.map(\.copy)
            if let second = wipe(spare[...], at: site.unhurried).lazy.compactMap(\.error).first {
                return failure.followed(by: "; then, in clearing up: \(second.message)")
            }
            if anchors.count > spare.count { break }
        }
        return failure
    }

    private func setAside() throws {
        var moved: [Plan.Step] = []
        do {
            // The first step is of a file that shows the conflict, so the next run still sees that if this one is killed.
            for step in steps.reversed() {
                let directories = try SettingAside.rename(step, at: site)
                moved.append(step)
                for directory in directories { try directory.sync() }
            }
        } catch {
            for step in moved.reversed() {
                for directory in try SettingAside.rename(step, at: site, back: true) { try directory.sync() }
            }
            throw error
        }
        for index in unit { log.complete(index) }
    }

    /// Throws if the set is in use, if a file of the unit has changed, or if the data has gained a file.
    private func requireUndisturbed() throws {
        let set = group.set
        let names = try set.hasOpenNames ? tree.directory(at: set.directory).names() : []
        let now =
            FileSetFinder(in: set.directory, names: names).sets().first {
                $0.anchor == set.anchor && $0.kind == set.kind
            } ?? set
        try now.requireUnused(in: tree, uses: UseDetector(volumes: site.volumes))
        let known = Set(steps.map { $0.path.plainName ?? $0.path })
        try now.forEachMember(in: tree) { entry in
            guard set.kind != .file, set.isEssential(entry.path), !group.others.contains(entry.path),
                !known.contains(entry.path.plainName ?? entry.path)
            else { return }
            throw ScrubJayError.changed(tree.root.path.appending(set.subject))
        }
        for step in steps where try tree.entry(at: step.path).flatMap({ step.stamp?.matches($0.status) }) != true {
            throw ScrubJayError.changed(tree.root.path.appending(step.path))
        }
    }

    private func wipe(_ files: ArraySlice<Plan.Step>, at site: Worksite) -> [Plan.Step] {
        let wipes = files.map { file in
            var step = file
            step.instruction = .leftover
            step.footprint = file.footprint.map { Footprint(scratch: $0.scratch) }
            return step
        }
        return perform(wipes, at: site).finish()
    }

    /// Runs each step as a unit of its own.
    private func perform(_ steps: [Plan.Step], at site: Worksite, keepingSources: Bool = false) -> StepLog {
        let stage = StepLog(steps)
        let batch = Batch(log: stage, site: site, keepsSources: keepingSources)
        for index in steps.indices {
            guard case .onFiles(let operation) = steps[index].instruction.work.operation else { continue }
            stage.attempt(index..<index + 1) {
                try site.meter.advance()
                try batch.add(index..<index + 1, operation)
            }
        }
        batch.flush()
        return stage
    }
}
