import ScrubJayFiles
import ScrubJayFormats
import ScrubJayVault
import ScrubJayWipe

/// Puts lifted entries back into their file, which is made anew if it is gone, and then deletes their items.
final class EntryRestoration: FileOperation {
    private let items: [LiftedItem]
    /// The key paths that are in conflict, and whose loser has been set aside.
    private let settled: Set<String>
    private var restored: (entries: [LiftedEntry], path: BytePath) = ([], "")

    init(of items: [LiftedItem], settled: [String]) {
        self.items = items
        self.settled = Set(settled)
    }

    func prepare(_ job: Job) throws {
        let path = job.step.path
        let directory = try job.site.places.directory(holding: job.step, creating: true)
        try requireNoProtectedForm(of: path.name, in: directory, at: job.site)
        let status = try directory.status(of: path.name)
        let entries = try LiftedSecrets(keychain: job.site.keys.identity().keychain).entries(
            of: items.map(\.id), in: status)
        restored = (entries, path)
        if status != nil {
            let source = try job.claimFiles()[0]
            return try job.rewrite(source, with: naming(source.path) { try merge(entries, into: source, job) })
        }
        guard job.step.stamp == nil else { throw ScrubJayError.changed(path) }
        let metadata = FileMetadata(owner: directory.ownerOfNewEntries, permissions: 0o600)
        let draft = try job.draft(path.name, in: directory, metadata: metadata)
        try draft.fill(with: naming(draft.file.path) { try EditableDocument.restoring(entries, into: [], name: path) })
    }

    func finish(at site: Worksite) throws {
        let staying = Set(items.filter(\.stays).map(\.id.account))
        try LiftedSecrets(keychain: site.keys.identity().keychain).delete(
            restored.entries.filter { !staying.contains($0.keyPath) }, of: site.container().shown(restored.path))
    }

    private func merge(_ entries: [LiftedEntry], into source: Claim, _ job: Job) throws -> [UInt8] {
        let bytes = try source.contents().readAll(limit: EditableDocument.sizeLimit)
        let winner = settled.isEmpty ? nil : job.site.options.rollback.conflictWinner
        var merge = try Merge(entries, into: bytes, name: job.step.path, winner: winner)
        merge.differing.removeAll(where: settled.contains)
        merge.doubtful.removeAll(where: settled.contains)
        merge.homeless.removeAll(where: settled.contains)
        if let conflict = merge.conflict { throw conflict }
        return merge.bytes
    }

    /// The secrets belong in the file that the protected one holds.
    private func requireNoProtectedForm(of name: BytePath, in directory: Directory, at site: Worksite) throws {
        guard try directory.status(of: name.protectedName)?.kind == .regular,
            case let file = try directory.openFile(name.protectedName), case .file(let label) = try Protection(of: file)
        else { return }
        guard try site.keys.files().holds({ $0 == label.keyID }) else {
            throw try site.container().blamingOuter(.unknownKey(file.path, site.keys.identity().app.name))
        }
        throw ScrubJayError(
            .conflict, "\(file.path) is still protected, so its secrets stay in the keychain",
            hint: "revert the step that protected it, too")
    }
}
