import ScrubJayFiles
import ScrubJayFormats
import ScrubJayTrees
import ScrubJayVault
import ScrubJayWipe

/// One unit of steps on its way through the replacer. Its operation claims the files and starts the drafts here.
final class Job {
    let unit: Range<Int>
    let site: Worksite
    let change: Change = Change()
    /// Set by an operation that reads files which it has not claimed, or that holds much memory.
    var needsOwnBatch: Bool = false

    private var operation: (any FileOperation)?
    private let log: StepLog
    private unowned let batch: Batch
    /// What each draft gets once it is written.
    private var metadata: [(draft: Draft, value: FileMetadata)] = []
    /// The file that each draft stands for, and the draft's index.
    private var origins: [(source: FileStamp, draft: Int)] = []

    init(_ unit: Range<Int>, operation: any FileOperation, log: StepLog, site: Worksite, batch: Batch) {
        self.unit = unit
        self.operation = operation
        self.log = log
        self.site = site
        self.batch = batch
    }

    var step: Plan.Step { log.steps[unit.lowerBound] }

    // MARK: For the batch

    func prepare() { change.attempt { try operation?.prepare(self) } }

    /// It may run on any thread.
    func write() throws {
        try operation?.write(meter: site.meter)
        for (draft, value) in metadata { try draft.file.apply(value) }
    }

    /// Records the outcomes of a change that has gone through.
    func finish() {
        for index in unit { log.complete(index) }
        for (index, outcome) in zip(unit.reversed(), change.outcomes) {
            log.attempt(index..<index + 1) { log.complete(index, assurance: try outcome.get()) }
        }
        log.attempt(unit) {
            try registerCopies()
            try operation?.finish(at: site)
        }
    }

    /// Whether its drafts are still needed once its change is committed: to record them, or to try again.
    var needsFilesToFinish: Bool {
        change.failure != nil || change.keepsSources || origins.contains { $0.source.links > 1 }
    }

    func closeFiles() {
        operation = nil
        metadata = []
        change.beforePublishing = {}
        change.sources = []
        change.drafts = []
    }

    private func registerCopies() throws {
        for (source, index) in origins where source.links > 1 || change.keepsSources {
            let draft = change.drafts[index]
            let path = site.places.path(of: step).parent.appending(draft.name)
            let stamp = try draft.file.status().stamp
            if change.keepsSources { log.publishedCopies[unit.lowerBound] = (path, stamp) }
            guard source.links > 1,
                site.copies.copies[source.identity]?.contains(where: { $0.stamp.identity == stamp.identity }) != true
            else { continue }
            site.copies.copies[source.identity, default: []].append(
                CopyRegister.Copy(work: step.instruction.work, source: source, path: path, stamp: stamp))
        }
    }

    // MARK: For the operation

    /// Claims the unit's files, and returns them in the order of their steps. Unless a draft replaces one, it is wiped.
    @discardableResult
    func claimFiles() throws -> [Claim] {
        let claims = try unit.map { index in
            let step = log.steps[index]
            let claim = try Claim(
                step.path.name, in: site.places.directory(holding: step),
                expected: step.instruction.followsConversion ? nil : step.stamp, uses: batch.uses)
            claim.overwritesLinks = log.mayOverwriteLinks(index)
            return claim
        }
        // Sidecars go first: without its database, the next run would not know one for what it is.
        change.sources = claims.reversed()
        return claims
    }

    /// Gives a further name to the copy that the same work has made under another name of `source`, if there is one.
    ///
    /// With `bytes`, the work does not count, and the copy must hold just those.
    func linkEarlierCopy(of source: Claim, as name: BytePath, holding bytes: [UInt8]? = nil) throws -> Bool {
        for copy in site.copies.copies[source.status.identity] ?? [] where copy.source.hasContent(of: source.status) {
            guard bytes != nil || copy.work == step.instruction.work,
                let entry = try Tree(root: site.places.root(of: step)).entry(at: copy.path),
                copy.stamp.hasContent(of: entry.status),
                // No link leads into an encrypted directory, or out of one.
                try entry.directory.encryptionKey == source.directory.encryptionKey,
                try bytes == nil
                    || entry.directory.openFile(entry.name).read(count: (bytes?.count ?? 0) + 1, at: 0) == bytes
            else { continue }
            change.drafts.append(try Draft(name, in: source.directory, linkTo: entry, expected: copy.stamp))
            origins.append((source.status.stamp, change.drafts.count - 1))
            return true
        }
        return false
    }

    /// Starts the file that will stand for `source`, with its owner, mode, times and attributes.
    func draft(_ name: BytePath, like source: Claim, metadata: FileMetadata? = nil) throws -> Draft {
        let draft = try draft(name, in: source.directory, metadata: metadata ?? FileMetadata(of: source.contents()))
        origins.append((source.status.stamp, change.drafts.count - 1))
        return draft
    }

    func draft(_ name: BytePath, in directory: Directory, metadata value: FileMetadata) throws -> Draft {
        let draft = try change.draft(name, in: directory)
        if let flags = value.flags, !flags.isDisjoint(with: .layout) { try draft.file.adopt(flags, among: .layout) }
        metadata.append((draft, value))
        return draft
    }

    /// Replaces a file with bytes that are in memory.
    func rewrite(_ source: Claim, with bytes: [UInt8]) throws {
        if step.action != .truncate, try linkEarlierCopy(of: source, as: source.name, holding: bytes) { return }
        try draft(source.name, like: source).fill(with: bytes)
        // The bytes are held for the comparison until the whole batch is through.
        if bytes.count > 1 << 14 { needsOwnBatch = true }
    }

    /// The copy that an interrupted run may have published, made durable and ready to be read from the device.
    func existingCopy(_ name: BytePath, beside source: Claim) throws -> File? {
        guard let status = try source.directory.status(of: name) else { return nil }
        guard status.kind == .regular else {
            throw ScrubJayError.clash(source.directory.path.appending(name), source.path)
        }
        let file = try source.directory.openFile(name)
        try file.sync()
        try source.directory.sync()
        try file.dropCache()
        needsOwnBatch = true
        return file
    }

    /// Throws if a connection is open, where no lease can tell, or if a sidecar has appeared since the plan was made.
    func requireSoleUse(ofDatabase claims: [Claim]) throws {
        let main = claims[0]
        if try DatabaseFiles(main: main.contents()).isLocked() { throw ScrubJayError.inUse(main.path) }
        for name in Sidecar.names(of: main.name) where !claims.contains(where: { $0.name == name }) {
            if !batch.hasClaimed(main.directory.path.appending(name)),
                try main.directory.status(of: name)?.kind == .regular,
                try Sidecar.startsLikeOne(ByteSource(main.directory.openFile(name)), named: name)
            {
                throw ScrubJayError.changed(main.path)
            }
        }
    }
}

extension Directory {
    fileprivate var encryptionKey: KernelKey? { get throws { try status.isEncrypted ? file.encryptionKey() : nil } }
}
