/// The steps that rewrite a database under its own name.
extension Executor {
    func prepareDatabase(_ job: Job) throws {
        let work: Instruction.Work = steps[job.unit.lowerBound].instruction.work
        if case .protectDatabase(let protection) = work { _ = try prepareToWrite(protection) }
        let claims: [Claim] = try claim(job)
        let main: Claim = claims[0]
        // With sidecars it will be written to, and a file that is opened again loses its locks.
        if claims.count > 1 { _ = try main.openForWriting() }
        try requireSoleUse(of: claims)
        let sidecar: (String) throws -> File? = { suffix in
            try claims.first { $0.name == main.name.adding(suffix: suffix) }?.contents()
        }
        var salt: DatabaseSalt?
        if case .database(let found) = try Protection(of: main.contents()) { salt = found }
        let source: DatabaseFiles = try DatabaseFiles(
            main: main.contents(), wal: sidecar("-wal"), journal: sidecar("-journal"),
            key: salt.map { try fileKeys().databaseKey($0, path: main.path) })
        var (key, walMode, statements): (DatabaseKey?, Bool, [String]?) = (
            nil, try DatabaseRebuilder.isInWALMode(source), nil
        )
        switch work {
        case .protectDatabase(let protection):
            (key, walMode) = (try fileKeys().newDatabaseKey(protection, wasInWALMode: walMode), false)
        case .upgradeDatabase(_, let protection):
            key = try prepareToWrite(protection).newDatabaseKey(
                protection, wasInWALMode: walMode || salt?.wasInWALMode == true)
            walMode = false
        case .rebuild(let sql, _): (key, statements) = (source.key, sql)
        default: walMode = walMode || salt?.wasInWALMode == true
        }
        try draft(main.name, like: main, job: job) { [meter, key, walMode, statements] draft in
            draft.holdsPlaintext = key == nil
            guard let statements else {
                try DatabaseRebuilder.rebuild(source, into: draft.file, key: key, walMode: walMode, meter: meter)
                draft.verify = { try DatabaseRebuilder.verify($0, key: key, against: source, meter: meter) }
                return
            }
            try DatabaseRebuilder.redact(
                source, statements: statements, into: draft.file, scratch: draft.directory, walMode: walMode,
                meter: meter)
            // The working copy that it was compared with is gone by the time it is read back.
            let digest: [UInt8] = try PlainContent(draft.file).digest()
            draft.verify = { if try PlainContent($0).digest() != digest { throw ScrubJayError.readBack($0.path) } }
        }
        // The sidecars leave before the new file arrives, so for a moment the old one must be whole by itself.
        if claims.count > 1 {
            job.change.beforePublishing = { try main.amend { try DatabaseRebuilder.settle(source) } }
        }
        // Each takes a page cache, so a large one has the memory to itself.
        job.isSolitary = main.status.size > 1 << 24
    }

    private func isSidecar(_ name: BytePath, in directory: Directory) throws -> Bool {
        // One that this batch has claimed is not a sidecar, and opening it again would break the claim.
        let path: BytePath = directory.path.appending(name)
        return try !batch.jobs.contains { $0.change.sources.contains { $0.path == path } }
            && Candidate.isSidecar(directory.openFile(name), named: name)
    }

    /// Throws if a connection is open, where no lease can tell, or if a sidecar has appeared since the plan was made.
    func requireSoleUse(of claims: [Claim]) throws {
        let main: Claim = claims[0]
        if try DatabaseFiles(main: main.contents()).isLocked() { throw ScrubJayError.inUse(main.path) }
        for name in Candidate.sidecarSuffixes.map(main.name.adding) where !claims.contains(where: { $0.name == name }) {
            if name.bytes.count <= 255, try main.directory.status(of: name)?.kind == .regular,
                try isSidecar(name, in: main.directory)
            {
                throw ScrubJayError.changed(main.path)
            }
        }
    }
}
