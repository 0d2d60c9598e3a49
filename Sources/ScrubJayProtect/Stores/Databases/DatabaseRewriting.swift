import ScrubJayFiles
import ScrubJayFormats
import ScrubJayTrees
import ScrubJayVault
import ScrubJayWipe

/// Rewrites a database under its own name, with what its sidecars have committed.
final class DatabaseRewriting: FileOperation {
    enum Goal {
        case encrypt(ProtectionClass)
        case decrypt
        /// Runs the statements, and leaves out the deleted rows. The key stays.
        case redact([String])
    }

    private struct Rewrite {
        let source: DatabaseFiles
        let draft: Draft
        let key: DatabaseKey?
        let isWAL: Bool
    }

    private let goal: Goal
    private var rewrite: Rewrite?

    /// How the source has been encrypted, if that was not by scrubjay.
    private let scheme: OldScheme?

    init(_ goal: Goal, from scheme: OldScheme? = nil) {
        self.goal = goal
        self.scheme = scheme
    }

    func prepare(_ job: Job) throws {
        if case .encrypt(let protection) = goal { _ = try job.site.keys.files(forWriting: protection) }
        let claims = try job.claimFiles()
        let main = claims[0]
        // With sidecars it will be written to, and a file that is opened again loses its locks.
        if claims.count > 1 { _ = try main.openForWriting() }
        try job.requireSoleUse(ofDatabase: claims)
        if claims.count == 1, job.step.instruction.work.givesLinkableCopy,
            try job.linkEarlierCopy(of: main, as: main.name)
        {
            return
        }
        let salt: DatabaseSalt? =
            if case .database(let salt) = try Protection(of: main.contents()) { salt } else { nil }
        func sidecar(_ kind: Sidecar) throws -> File? {
            try claims.first { $0.name == kind.name(of: main.name) }?.contents()
        }
        func spares() throws -> [(number: UInt64, bytes: [UInt8])] {
            try claims.dropFirst().flatMap {
                try Sidecar.pages(in: ByteSource($0.contents()), named: $0.name)?.pages ?? []
            }
        }
        let oldKey = try naming(main.path) {
            try scheme?.databaseKey(of: main.contents(), spares: spares, with: job.site.keys.identity().keychain)
        }
        let source = try DatabaseFiles(
            main: main.contents(), wal: sidecar(.wal), journal: sidecar(.journal),
            key: oldKey ?? salt.map { try job.site.keys.files().databaseKey($0, path: main.path) })
        let (key, isWAL) = try target(for: source, salt: salt, keys: job.site.keys)
        rewrite = Rewrite(source: source, draft: try job.draft(main.name, like: main), key: key, isWAL: isWAL)
        // The sidecars leave before the new file arrives, so for a moment the old one must be whole by itself.
        if claims.count > 1 {
            job.change.beforePublishing = { try main.amend { try DatabaseRebuilder.checkpoint(source) } }
        }
        // Each takes a page cache, so a large one has the memory to itself.
        job.needsOwnBatch = main.status.size > 1 << 24
    }

    func write(meter: Meter) throws {
        guard let rewrite else { return }
        let draft = rewrite.draft
        let source = rewrite.source
        let key = rewrite.key
        draft.holdsPlaintext = key == nil
        switch goal {
        case .encrypt, .decrypt:
            try DatabaseRebuilder.rebuild(source, into: draft.file, key: key, walMode: rewrite.isWAL, meter: meter)
            draft.verify = { try DatabaseRebuilder.verify($0, key: key, against: source, meter: meter) }
        case .redact(let statements):
            try DatabaseRebuilder.redact(
                source, statements: statements, into: draft.file, scratch: draft.directory, walMode: rewrite.isWAL,
                meter: meter)
            // The working copy that it was compared with is gone by the time it is read back.
            let digest = try PlainContent(draft.file).digest()
            draft.verify = { if try PlainContent($0).digest() != digest { throw ScrubJayError.readBack($0.path) } }
        }
    }

    /// A protected database is in rollback mode, and its salt remembers a WAL mode for the way back.
    private func target(for source: DatabaseFiles, salt: DatabaseSalt?, keys: AppKeys) throws -> (
        key: DatabaseKey?, isWAL: Bool
    ) {
        let isWAL = try DatabaseRebuilder.isInWALMode(source)
        let wasWAL = isWAL || salt?.wasInWALMode == true
        return switch goal {
        case .encrypt(let protection): (try keys.files().newDatabaseKey(protection, wasInWALMode: wasWAL), false)
        case .decrypt: (nil, wasWAL)
        case .redact: (source.key, isWAL)
        }
    }
}
