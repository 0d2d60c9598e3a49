/// Takes steps on files through the replacer, a batch at a time.
extension Executor {
    func enqueue(_ unit: Range<Int>, alone: Bool = false) throws {
        let first: Plan.Step = steps[unit.lowerBound]
        // One that has no file yet waits for the file that an earlier step may bring.
        if alone || first.stamp == nil || !batch.admit(steps[unit]) {
            flush()
            _ = batch.admit(steps[unit])
        }
        if first.instruction.work.copies { try ensureRoom(for: unit) }
        let job: Job = Job(unit)
        job.change.attempt { try prepare(job) }
        batch.jobs.append(job)
        if alone || job.isSolitary { commitBatch() }
    }

    func commitBatch() {
        var jobs: [Job] = batch.take()
        guard !jobs.isEmpty else { return }
        uses = UseDetector()
        let writing: [Job] = jobs.filter { $0.change.failure == nil && !$0.change.drafts.isEmpty }
        for (job, result) in zip(writing, inParallel(writing.count) { try writing[$0].write() }) {
            job.change.attempt(result.get)
        }
        replacer.commit(jobs.map(\.change))
        let again: [Range<Int>] = jobs.filter { !record($0, hadCompany: jobs.count > 1) }.map(\.unit)
        // Closing a file that has been removed is what frees its inode.
        _ = inParallel(jobs.count) { jobs[$0].release() }
        jobs = []
        for unit in again { attempt(unit) { try enqueue(unit, alone: true) } }
    }

    /// Returns false if the unit is to be tried again, by itself.
    private func record(_ job: Job, hadCompany: Bool) -> Bool {
        if let failure: ScrubJayError = job.change.failure {
            if failure.code == .noSpace, hadCompany, !job.change.drafts.isEmpty { return false }
            if failure.code == .unsupported,
                case .protectDatabase(let protection) = steps[job.unit.lowerBound].instruction.work
            {
                for index in job.unit {
                    steps[index].instruction = Instruction(
                        .protect, .protect(protection), Instruction.asFiles(failure.message),
                        joinsPrevious: index > job.unit.lowerBound)
                }
                return false
            }
            for index in job.unit { steps[index].stop(failure) }
            return true
        }
        for index in job.unit { steps[index].status = .done }
        for (index, outcome) in zip(job.sourceSteps, job.change.outcomes) {
            attempt(index..<index + 1) { steps[index].assurance = try outcome.get() }
        }
        attempt(job.unit, job.finish)
        return true
    }

    /// So that a file that cannot fit does not fill the volume in trying.
    private func ensureRoom(for unit: Range<Int>) throws {
        let (first, needed): (Plan.Step, Int64) = (steps[unit.lowerBound], PlanBuilder.space(for: steps[unit]))
        let room: Int64 = try batch.room ?? places.root(of: first).file.space().usable
        batch.room = room
        guard needed > room else { return }
        // The wipes that wait in the batch may make room.
        flush()
        _ = batch.admit(steps[unit])
        // Space that was just freed may count only after the journal's next commit.
        try places.root(of: first).file.syncFileSystem()
        let free: Int64 = try places.root(of: first).file.space().usable
        batch.room = free
        guard needed > free else { return }
        throw ScrubJayError(
            .noSpace, "\(first.path) needs \(needed) bytes for its copy, and \(free) are free; it was left as it is",
            hint: "free some space, then repeat the command")
    }

    /// The steps are in the order of a walk, each directory after its contents.
    func removeDirectories(_ indices: [Int]) {
        var unsynced: [(directory: Directory, steps: [Int])] = []
        func sync(_ parents: ArraySlice<(directory: Directory, steps: [Int])>) {
            for (parent, failure) in zip(parents, GroupSync.sync(parents.map(\.directory.file))) {
                if let failure { for index in parent.steps { steps[index].stop(failure) } }
            }
        }
        for index in indices where steps[index].status == .planned {
            attempt(index..<index + 1) {
                try meter.advance()
                let step: Plan.Step = steps[index]
                let parent: Directory = try places.directory(holding: step)
                guard let stamp: FileStamp = step.stamp else { return }
                guard try parent.destroyDirectory(places.path(of: step).name, expected: stamp) else {
                    return try explainRemains(of: index)
                }
                steps[index].status = .done
                // A directory that is gone needs no sync: its parent's makes all of it durable.
                var covered: [Int] = [index]
                while let last: FileIdentity = unsynced.last?.directory.status.identity,
                    last == stamp.identity || last == parent.status.identity
                {
                    var earlier: [Int] = unsynced.removeLast().steps
                    earlier += covered
                    covered = earlier
                }
                unsynced.append((parent, covered))
            }
            if unsynced.count > 12 {
                sync(unsynced[...])
                unsynced = []
            }
        }
        sync(unsynced[...])
    }

    /// A directory that is not empty is no failure of its own if a step inside it has failed.
    private func explainRemains(of index: Int) throws {
        let directory: Plan.Step = steps[index]
        let inside = steps[..<index].reversed().prefix { $0.path.isWithin(directory.path) || $0.stamp == nil }
        guard inside.contains(where: { $0.status != .done }) || discovered.contains(where: { $0.error != nil }) else {
            throw ScrubJayError.changed(directory.path)
        }
        steps[index].instruction = Instruction(.remove, .nothing, "something in it is left")
        steps[index].status = .skipped
    }
}
