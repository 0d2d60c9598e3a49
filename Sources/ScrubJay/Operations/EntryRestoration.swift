import ScrubJayFormats

/// Puts lifted entries back into their file, which is made anew if it is gone, and then deletes their items.
final class EntryRestoration: FileOperation {
    private let items: [LiftedItem]
    private var restored: (entries: [LiftedEntry], path: BytePath) = ([], "")

    init(of items: [LiftedItem]) { self.items = items }

    func prepare(_ job: Job) throws {
        let path = job.step.path
        let entries = try LiftedSecrets(keychain: job.site.keys.identity().keychain).entries(of: items.map(\.id))
        restored = (entries, path)
        let directory = try job.site.places.directory(holding: job.step, creating: true)
        if try directory.status(of: path.name) != nil {
            let source = try job.claimFiles()[0]
            let document = try EditableDocument(file: source.contents(), name: path)
            return try job.rewrite(source, with: naming(source.path) { try document.restoring(entries) })
        }
        guard job.step.stamp == nil, try directory.status(of: path.name.protectedName) == nil else {
            throw ScrubJayError.changed(path)
        }
        let metadata = FileMetadata(owner: directory.ownerOfNewEntries, permissions: 0o600)
        let draft = try job.draft(path.name, in: directory, metadata: metadata)
        try draft.fill(with: naming(draft.file.path) { try EditableDocument([], name: path).restoring(entries) })
    }

    func finish(at site: Worksite) throws {
        try LiftedSecrets(keychain: site.keys.identity().keychain).delete(restored.entries, of: restored.path)
    }
}
