import Glibc
import ScrubJayFormats

/// Sets up the change that each kind of step makes to its files.
extension Executor {
    func prepare(_ job: Job) throws {
        let first: Plan.Step = steps[job.unit.lowerBound]
        switch first.instruction.work {
        case .protect(let protection): try protect(job, keys: prepareToWrite(protection), as: protection)
        case .upgrade(_, let protection):
            let keys: FileKeys = try prepareToWrite(protection)
            let source: Claim = try claim(job)[0]
            try encrypt(
                open(source.contents(), keys), of: source, to: source.name, as: protection, keys: keys, job: job)
        case .unprotect: try unprotect(job, keys: fileKeys())
        case .truncate: try rewrite(claim(job)[0], with: [], job: job)
        case .edit(let keys, let accessibility): try edit(claim(job)[0], keys: keys, lifting: accessibility, job: job)
        case .putBack(let items): try putBack(items, job: job)
        case .protectDatabase, .upgradeDatabase, .unprotectDatabase, .rebuild: try prepareDatabase(job)
        default: _ = try claim(job)
        }
    }

    /// Claims the unit's files, and returns them in the order of their steps.
    func claim(_ job: Job) throws -> [Claim] {
        let claims: [Claim] = try job.unit.map { index in
            let step: Plan.Step = steps[index]
            let claim: Claim = try Claim(
                places.path(of: step).name, in: places.directory(holding: step), expected: step.stamp, uses: uses)
            // If an earlier name of the file was not dealt with, its content may still be needed.
            claim.overwritesLinks =
                step.overwritesLinks
                && step.stamp.flatMap { linkedSteps[$0.identity] }?.allSatisfy {
                    $0 >= index || steps[$0].status == .done
                } != false
            return claim
        }
        // Sidecars go first: without its database, the next run would not know one for what it is.
        (job.change.sources, job.sourceSteps) = (claims.reversed(), job.unit.reversed())
        return claims
    }

    private func protect(_ job: Job, keys: FileKeys, as protection: ProtectionClass) throws {
        let claims: [Claim] = try claim(job)
        if SQLiteFile.hasMagic(try claims[0].contents().read(count: 16, at: 0)) { try requireSoleUse(of: claims) }
        for source in claims {
            let (plain, name): (PlainContent, BytePath) = (
                try PlainContent(source.contents()), source.name.adding(suffix: FileLabel.suffix)
            )
            if let twin: File = try existingCopy(name, beside: source, job: job) {
                guard try open(twin, keys).hasSameBytes(as: plain, meter: meter) else {
                    throw ScrubJayError.clash(source.path, twin.path)
                }
            } else {
                try encrypt(plain, of: source, to: name, as: protection, keys: keys, job: job)
            }
        }
    }

    private func unprotect(_ job: Job, keys: FileKeys) throws {
        for source in try claim(job) {
            let (content, name): (AgeReader, BytePath) = (
                try open(source.contents(), keys), source.name.removing(suffix: FileLabel.suffix) ?? source.name
            )
            if let twin: File = try existingCopy(name, beside: source, job: job) {
                guard try content.hasSameBytes(as: PlainContent(twin), meter: meter) else {
                    throw ScrubJayError.clash(twin.path, source.path)
                }
                continue
            }
            let draft: Draft = try draft(name, like: source, job: job) { [meter] draft in
                var offset: Int64 = 0
                try content.readAll { piece in
                    try draft.file.write(piece, at: offset)
                    offset += Int64(piece.count)
                    try meter.advance(Int64(piece.count))
                }
            }
            draft.verify = { [meter] in
                guard try content.hasSameBytes(as: PlainContent($0), meter: meter) else {
                    throw ScrubJayError.readBack($0.path)
                }
            }
        }
    }

    private func encrypt(
        _ content: any ReadableContent, of source: Claim, to name: BytePath, as protection: ProtectionClass,
        keys: FileKeys, job: Job
    ) throws {
        try draft(name, like: source, job: job) { [meter] (draft: Draft) in
            let writer: AgeWriter = try keys.writer(to: draft, protection: protection)
            try content.readAll { piece in
                try writer.write(piece)
                try meter.advance(Int64(piece.count))
            }
            try writer.finish()
            // Each key that a batch holds takes a page of locked memory.
            draft.verify = { [fileKey = protection == .completeUnlessOpen ? writer.fileKey : nil] file in
                guard try keys.readBack(file, fileKey: fileKey).hasSameBytes(as: content, meter: meter) else {
                    throw ScrubJayError.readBack(file.path)
                }
            }
        }
    }

    /// Starts the file that will stand for `source`. It gets the source's metadata once `fill` has written it.
    @discardableResult
    func draft(_ name: BytePath, like source: Claim, job: Job, fill: @escaping (Draft) throws -> Void) throws -> Draft {
        let metadata: FileMetadata = try FileMetadata(of: source.contents())
        let draft: Draft = try job.change.draft(name, in: source.directory)
        job.write = { [earlier = job.write] in
            try earlier()
            try fill(draft)
            try draft.file.apply(metadata)
        }
        return draft
    }

    /// The copy that an interrupted run may have published, made durable and ready to be read from the device.
    private func existingCopy(_ name: BytePath, beside source: Claim, job: Job) throws -> File? {
        guard let status: FileStatus = try source.directory.status(of: name) else { return nil }
        guard status.kind == .regular else {
            throw ScrubJayError.clash(source.directory.path.appending(name), source.path)
        }
        let file: File = try source.directory.openFile(name)
        try file.sync()
        try source.directory.sync()
        try file.dropCache()
        job.isSolitary = true
        return file
    }

    private func open(_ file: File, _ keys: FileKeys) throws -> AgeReader {
        guard case .file(let label) = try Protection(of: file) else { throw ScrubJayError.changed(file.path) }
        return try keys.reader(of: file, label: label)
    }

    func rewrite(_ source: Claim, with bytes: [UInt8], job: Job) throws {
        try draft(source.name, like: source, job: job) { try $0.fill(with: bytes) }
        // What is in memory waits for the whole batch.
        if bytes.count > 1 << 14 { job.isSolitary = true }
    }
}
