import ScrubJayFiles
import ScrubJayWipe

/// Takes steps on files through the replacer, as many at a time as can share their syncs.
final class Batch {
    /// How many like steps go ahead together. Their waits for the device overlap the work on other waves.
    private static let wave: Int = 256

    private let log: StepLog
    private let site: Worksite
    private let replacer: Replacer
    private let keepsSources: Bool
    private var directories: DirectoryRemover
    private var jobs: [Job] = []
    /// The jobs that have gone ahead. They count against the capacity until the batch is committed.
    private var ahead: [Job] = []
    private let waves: Background = Background()
    private var capacity: BatchCapacity = BatchCapacity()
    /// Made anew for each batch, since it looks at the processes only once.
    private(set) var uses: UseDetector

    /// With `keepsSources` the copies are published, and their sources stay.
    init(log: StepLog, site: Worksite, keepsSources: Bool = false) {
        self.keepsSources = keepsSources
        self.log = log
        self.site = site
        var shredder = Shredder(overwriter: site.options.overwrite.overwriter(meter: site.meter), volumes: site.volumes)
        shredder.keepsFiles = site.options.wipe.keepsFiles
        replacer = Replacer(shredder: shredder)
        directories = DirectoryRemover(log: log, site: site)
        uses = UseDetector(volumes: site.volumes)
    }

    func add(_ unit: Range<Int>, _ operation: () -> any FileOperation, alone: Bool = false) throws {
        // A step whose file does not exist yet commits the batch first, since an earlier step may create it.
        if alone || log.steps[unit.lowerBound].stamp == nil
            || !capacity.admit(log.steps[unit], isFirst: jobs.isEmpty && ahead.isEmpty)
        {
            restart(with: unit)
        }
        try ensureRoom(for: unit)
        let work = log.steps[unit.lowerBound].instruction.work
        // Other work may need the room that those waves make, or look for their files.
        if work != ahead.last?.step.instruction.work { waves.wait() }
        let job = Job(unit, operation: operation(), log: log, site: site, batch: self)
        job.change.keepsSources = keepsSources
        job.prepare()
        jobs.append(job)
        if alone || job.needsOwnBatch {
            commit()
        } else if jobs.count == Self.wave, work.goesInWaves, jobs.allSatisfy({ $0.step.instruction.work == work }) {
            sendAhead()
        }
    }

    func removeDirectoryAfterwards(_ index: Int) { directories.add(index) }

    /// Commits the batch, then removes the directories that it has emptied.
    func flush() {
        commit()
        directories.removeAll()
    }

    /// Whether a job in the batch has claimed the file. Opening it again would break that claim.
    func hasClaimed(_ path: BytePath) -> Bool {
        waves.wait()
        return jobs.contains { $0.change.sources.contains { $0.path == path } }
    }

    private func restart(with unit: Range<Int>) {
        flush()
        _ = capacity.admit(log.steps[unit], isFirst: true)
    }

    private func sendAhead() {
        let wave = jobs
        (jobs, uses) = ([], UseDetector(volumes: site.volumes))
        ahead += wave
        waves.add { [replacer] in
            Self.carryOut(wave, with: replacer)
            for job in wave where !job.needsFilesToFinish { job.closeFiles() }
        }
    }

    private func commit() {
        let taken = jobs
        jobs = []
        capacity.reset()
        guard !taken.isEmpty || !ahead.isEmpty else { return }

        uses = UseDetector(volumes: site.volumes)
        Self.carryOut(taken, with: replacer)
        waves.wait()
        let all = ahead + taken
        ahead = []
        let again = all.filter { !record($0, hadCompany: all.count > 1) }.map(\.unit)
        // Closing a file that has been removed is what frees its inode.
        _ = inParallel(all.count) { all[$0].closeFiles() }
        for unit in again {
            guard case .onFiles(let operation) = log.steps[unit.lowerBound].instruction.work.operation else { continue }
            log.attempt(unit) { try add(unit, operation, alone: true) }
        }
    }

    private static func carryOut(_ jobs: [Job], with replacer: Replacer) {
        let writing = jobs.filter { $0.change.failure == nil && !$0.change.drafts.isEmpty }
        for (job, result) in zip(writing, inParallel(writing.count) { try writing[$0].write() }) {
            job.change.attempt(result.get)
        }
        replacer.commit(jobs.map(\.change))
    }

    /// Returns false if the unit is to be tried again, by itself.
    private func record(_ job: Job, hadCompany: Bool) -> Bool {
        guard let failure = job.change.failure else {
            job.finish()
            return true
        }
        if failure.code == .noSpace, hadCompany, !job.change.drafts.isEmpty { return false }
        if log.fallBack(job.unit, after: failure) { return false }
        log.stop(job.unit, failure)
        return true
    }

    /// So that a file that cannot fit does not fill the volume in trying, or leave no room for the way back.
    private func ensureRoom(for unit: Range<Int>) throws {
        let first = log.steps[unit.lowerBound]
        guard first.footprint?.peak ?? 0 > 0 else { return }
        let demand = RoomDemand(log.steps[unit], at: site)
        let room = try capacity.room ?? demand.room()
        capacity.room = room
        if demand.bytes > room - capacity.growth {
            // The wipes that wait in the batch may make room.
            restart(with: unit)
            // A wipe is tried in any case.
            if first.instruction.traits.copies { try demand.require() }
            capacity.room = try demand.room()
        }
        capacity.growth += demand.grant()
    }
}
