import Glibc

/// Runs the steps of any plan, and records how each went.
final class Executor {
    var steps: [Plan.Step]
    let plan: Plan
    let meter: Meter
    let places: Places
    let keys: FileKeys?
    let replacer: Replacer
    /// The files that will share their syncs.
    var batch: Batch
    /// Made anew for each batch, since it looks at the processes only once.
    var uses: UseDetector = UseDetector()
    /// The steps of each file that has several names.
    lazy var linkedSteps: [FileIdentity: [Int]] = steps.indices.reduce(into: [:]) {
        if let stamp = steps[$1].stamp, stamp.links > 1 { $0[stamp.identity, default: []].append($1) }
    }
    /// The keys that cannot be had, and the classes for which the app's keys cannot be made.
    private var lockedOut: [KeyClass: ScrubJayError] = [:]
    private var writable: [ProtectionClass: Result<Void, any Error>] = [:]
    /// Steps that were planned only while running, and those to remove directories once the batch is through.
    private(set) var discovered: [Plan.Step] = []
    private var directories: [Int] = []

    private init(_ plan: Plan, meter: Meter, root: Directory? = nil) {
        (self.plan, steps, self.meter) = (plan, plan.steps, meter)
        places = Places(plan, root: root)
        keys = plan.device.flatMap { device in plan.app.map { FileKeys(device: device, app: $0) } }
        var shredder: Shredder = Shredder(
            overwriter: plan.options.overwriter(meter: meter), volumes: VolumeAssurances())
        shredder.keepsFiles = plan.options.keepsFiles
        replacer = Replacer(shredder: shredder)
        batch = Batch()
    }

    /// Throws only before the first change. The caller holds the container's lock.
    static func execute(_ plan: Plan, meter: Meter) throws -> Report {
        try plan.validate()
        let receipt: Receipt? = plan.receipt
        let executor: Executor = Executor(plan, meter: meter)
        try executor.fetchKeys()
        try executor.confirmInstallation()
        meter.expect(plan.effort)
        var report: Report = Report(plan: plan)
        report.plan.steps = executor.run()
        if plan.command == .sanitize { report.close(receipt: receipt, meter: meter) }
        return report
    }

    func prepareToWrite(_ protection: ProtectionClass) throws -> FileKeys {
        let keys: FileKeys = try fileKeys()
        // A failure is remembered, since a sync that has failed once proves nothing the second time.
        let result: Result<Void, any Error> = writable[protection] ?? Result { try keys.prepareToWrite(protection) }
        writable[protection] = result
        try result.get()
        return keys
    }

    func fileKeys() throws -> FileKeys {
        guard let keys else {
            throw ScrubJayError(.noHome, "this step needs a home", hint: "plan it through an AppContainer")
        }
        return keys
    }

    func keychain() throws -> Keychain { Keychain(owner: try fileKeys().app, device: try fileKeys().device) }

    /// A wrong passcode or a damaged key file stops the run before it starts; a lock only puts steps off.
    private func fetchKeys() throws {
        guard let keys else { return }
        var (wanted, seen): (Set<KeyClass>, Set<ObjectIdentifier>) = ([], [])
        for step in steps where step.status == .planned && seen.insert(ObjectIdentifier(step.instruction)).inserted {
            wanted.formUnion(step.instruction.work.keyClasses)
        }
        for keyClass in KeyClass.allCases where wanted.contains(keyClass) {
            do {
                _ = try keys.device.key(keyClass)
            } catch let error as ScrubJayError where error.code == .locked {
                lockedOut[keyClass] = error
            }
        }
    }

    private func confirmInstallation() throws {
        guard let planned: Installation = plan.installation, let device: Device = plan.device else { return }
        let current: (Home) throws -> Installation = { try Installation(of: planned.app, root: planned.root, in: $0) }
        let now: Installation = try device.withHome(.shared, current)
        guard now.isSame(as: planned) else {
            throw ScrubJayError(
                .planChanged, "the marker of \(planned.root.path) or its record changed after the plan was made",
                hint: "plan again")
        }
        guard try now.isOutdated() || device.withHome(.shared, { try $0.hasLeftovers(of: planned.app) }) else { return }
        try device.withHome(.exclusive) { home in
            try home.settle(planned.app)
            if try now.isOutdated() { try current(home).mark(in: home, profile: plan.profile) }
        }
    }

    private func run() -> [Plan.Step] {
        var start: Int = 0
        var mayMark: Bool = true
        while start < steps.count {
            var end: Int = start + 1
            while end < steps.count, steps[end].instruction.joinsPrevious { end += 1 }
            let unit: Range<Int> = start..<end
            start = end
            if let failure: ScrubJayError = steps[unit].lazy.compactMap(\.error).first {
                for index in unit where steps[index].status == .planned { steps[index].stop(failure) }
            }
            guard steps[unit.lowerBound].status == .planned else { continue }
            attempt(unit) {
                try meter.advance()
                let work: Instruction.Work = steps[unit.lowerBound].instruction.work
                if let locked: ScrubJayError = work.keyClasses.lazy.compactMap({ self.lockedOut[$0] }).first {
                    throw locked
                }
                if case .mark = work, !mayMark {
                    throw ScrubJayError(
                        .conflict, "no marker was written, since stale items remain", hint: "repeat the command")
                }
                try perform(work, unit)
            }
            if steps[unit.lowerBound].action == .clearItems { mayMark = steps[unit.lowerBound].status == .done }
        }
        flush()
        places.restorePermissions { path, error in
            discovered.append(.failure(.keep, path, "its mode was to be put back", error))
        }
        shareAssurancesAmongLinks()
        steps += discovered
        return steps
    }

    private func perform(_ work: Instruction.Work, _ unit: Range<Int>) throws {
        let index: Int = unit.lowerBound
        switch work {
        case .nothing: return
        case .removeDirectory: return directories.append(index)
        case .wipeUnlisted:
            flush()
            try wipeUnlisted(index)
            return directories.append(index)
        case .clearItems, .eraseKeys, .mark:
            flush()
            steps[index].assurance = try performInHome(steps[index])
        case .fill(let mustReachAll):
            let missed = try FreeSpace(mountPoint: places.root(of: steps[index])).fill(meter: meter)
            guard missed == 0 || !mustReachAll else {
                throw ScrubJayError(
                    .notAssured, "the fill did not reach \(missed) bytes of the free space of \(steps[index].path)",
                    hint: "stop the programs that write there, make sure that an inode is free, and repeat the command")
            }
        case .clearJournal: try FreeSpace(mountPoint: places.root(of: steps[index])).clearJournal()
        case .trim:
            guard try FreeSpace(mountPoint: places.root(of: steps[index])).trim() else {
                steps[index].instruction = Instruction(
                    .trim, .nothing, "this kernel, file system or device does not offer it")
                return steps[index].status = .skipped
            }
        default: return try enqueue(unit)
        }
        steps[index].status = .done
    }

    func attempt(_ unit: Range<Int>, _ body: () throws -> Void) {
        do { try body() } catch { for index in unit { steps[index].stop(ScrubJayError(error)) } }
    }

    /// Commits the batch, then removes the directories that it has emptied.
    func flush() {
        commitBatch()
        removeDirectories(directories)
        directories = []
    }

    private func performInHome(_ step: Plan.Step) throws -> Assurance? {
        let keychain: Keychain = try keychain()
        switch step.instruction.work {
        case .clearItems(let keeping) where keeping.isEmpty: return try ItemEraser(keychain).eraseAll()
        case .clearItems(let keeping):
            if let assurance = try ItemEraser(keychain).erase(keeping: { id in keeping.contains { $0.matches(id) } }) {
                return assurance
            }
            var note = Plan.Step(
                Instruction(
                    .keep, .nothing,
                    "the key of the cleared items stays until a logout while the kept ones are unlocked"),
                path: keychain.owner.description.bytePath.appending(KeySet.Purpose.keychain.fileName))
            note.status = .skipped
            discovered.append(note)
            return step.assurance?.cause.map(Assurance.notAssured)
        case .eraseKeys(.keychain): return try ItemEraser(keychain).eraseAll()
        case .eraseKeys(let purpose):
            return try keychain.device.withHome(.exclusive) {
                try $0.wipeKey(named: purpose.fileName, of: keychain.owner)
            }
        default:
            guard let planned: Installation = plan.installation else { return nil }
            _ = try places.directory(holding: step)
            try keychain.device.withHome(.exclusive) {
                try Installation(of: planned.app, root: planned.root, in: $0).mark(in: $0, profile: plan.profile)
            }
        }
        return nil
    }

    private func wipeUnlisted(_ index: Int) throws {
        let step: Plan.Step = steps[index]
        let directory: Directory = try places.unlock(step)
        let inner: Plan = try WipePlanner.plan(
            contentsOf: directory, path: step.path, options: plan.options, meter: meter)
        discovered += Executor(inner, meter: meter, root: directory).run()
        steps[index].instruction = PlanBuilder.directory
        if plan.options.keepsFiles { steps[index].status = .skipped }
    }

    /// The content of a file with several names was overwritten under the last, and that holds for them all.
    private func shareAssurancesAmongLinks() {
        var outcomes: [FileIdentity: Assurance] = [:]
        for index in steps.indices.reversed() where steps[index].status == .done {
            guard let stamp: FileStamp = steps[index].stamp, stamp.kind == .regular, stamp.links > 1 else { continue }
            steps[index].assurance = outcomes[stamp.identity] ?? steps[index].assurance
            outcomes[stamp.identity] = steps[index].assurance
        }
    }
}

extension Plan.Step {
    static func failure(_ action: Action, _ path: BytePath, _ reason: String, _ error: ScrubJayError) -> Plan.Step {
        var step: Plan.Step = Plan.Step(Instruction(action, .nothing, reason), path: path)
        step.stop(error)
        return step
    }
}
