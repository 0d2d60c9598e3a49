import ScrubJayFiles

/// Removes the directories that a batch has emptied. They come in the order of a walk, each after its contents.
struct DirectoryRemover {
    /// How many parents are held open before they are synced.
    private static let openLimit: Int = 12

    private let log: StepLog
    private let site: Worksite
    private var pending: [Int] = []
    /// The directories above the steps that are not done, as far as the steps have been `examined`.
    private var holdingRemains: Set<BytePath> = []
    private var examined: Int = 0
    /// Parents that are still to be synced, each with the steps that this will make durable.
    private var unsynced: [(directory: Directory, steps: [Int])] = []

    init(log: StepLog, site: Worksite) {
        self.log = log
        self.site = site
    }

    mutating func add(_ index: Int) { pending.append(index) }

    mutating func removeAll() {
        for index in pending where log.steps[index].status == .planned {
            do { try remove(index) } catch { log.stop([index], ScrubJayError(error)) }
            if unsynced.count > Self.openLimit { syncParents() }
        }
        pending = []
        syncParents()
    }

    private mutating func remove(_ index: Int) throws {
        try site.meter.advance()
        let step = log.steps[index]
        let parent = try site.places.directory(holding: step)
        guard let stamp = step.stamp else { return }
        guard try parent.destroyDirectory(step.path.name, expected: stamp) else { return try explainRemains(of: index) }
        log.complete(index)
        // A directory that is gone needs no sync: its parent's makes all of it durable.
        var covered = [index]
        while let last = unsynced.last?.directory.status.identity,
            last == stamp.identity || last == parent.status.identity
        {
            var earlier = unsynced.removeLast().steps
            earlier += covered
            covered = earlier
        }
        unsynced.append((parent, covered))
    }

    private mutating func syncParents() {
        for (parent, failure) in zip(unsynced, GroupSync.sync(unsynced.map(\.directory.file))) {
            if let failure { log.stop(parent.steps, failure) }
        }
        unsynced = []
    }

    /// A directory that is not empty is no failure of its own if a step inside it has failed.
    private mutating func explainRemains(of index: Int) throws {
        let path = log.steps[index].path
        for step in log.steps[min(examined, index)..<index] where step.status != .done {
            var parent = step.path.parent
            while !parent.isEmpty, holdingRemains.insert(parent).inserted { parent = parent.parent }
        }
        examined = index
        guard holdingRemains.contains(path) || log.additions.contains(where: { $0.error != nil }) else {
            throw ScrubJayError.changed(path)
        }
        log.skip(index, because: "something in it is left")
    }
}
