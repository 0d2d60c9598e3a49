import ScrubJayFormats

/// The steps that move secrets between a file and the keychain.
extension Executor {
    func edit(_ source: Claim, keys: [String], lifting accessibility: Keychain.Accessibility?, job: Job) throws {
        let path: BytePath = steps[job.unit.lowerBound].path
        let document: EditableDocument = try EditableDocument(file: source.contents(), name: path)
        let rest: [UInt8] = try naming(source.path) { try document.removing(keys) }
        if let accessibility {
            try store(naming(source.path) { try keys.compactMap(document.entry) }, from: path, as: accessibility)
        }
        try rewrite(source, with: rest, job: job)
    }

    func putBack(_ items: [Keychain.Item], job: Job) throws {
        let (step, keychain): (Plan.Step, Keychain) = (steps[job.unit.lowerBound], try keychain())
        let secrets: [Keychain.Secret] = try items.compactMap { try keychain.secret($0.id) }
        let entries: [LiftedEntry] = secrets.map {
            LiftedEntry(keyPath: $0.item.id.account, value: $0.value, origin: $0.origin)
        }
        let directory: Directory = try places.directory(holding: step, creating: true)
        let name: BytePath = step.path.name
        if try directory.status(of: name) != nil {
            let source: Claim = try claim(job)[0]
            let document: EditableDocument = try EditableDocument(file: source.contents(), name: step.path)
            try rewrite(source, with: naming(source.path) { try document.restoring(entries) }, job: job)
        } else {
            let protected: BytePath = name.adding(suffix: FileLabel.suffix)
            guard step.stamp == nil, try directory.status(of: protected) == nil else {
                throw ScrubJayError.changed(step.path)
            }
            let draft: Draft = try job.change.draft(name, in: directory)
            try draft.fill(
                with: naming(draft.file.path) { try EditableDocument([], name: step.path).restoring(entries) })
            try draft.file.apply(FileMetadata(owner: directory.ownerOfNewEntries, permissions: 0o600))
        }
        job.finish = {
            // A value that was set meanwhile is not the one in the file, so it stays for the next run.
            guard try secrets.allSatisfy({ try keychain.secret($0.item.id)?.value ?? $0.value == $0.value }) else {
                throw ScrubJayError.changed(step.path)
            }
            try keychain.delete(secrets.map(\.item.id))
        }
    }

    /// Returns once the values are durable in the keychain and have been read back.
    private func store(_ entries: [LiftedEntry], from path: BytePath, as accessibility: Keychain.Accessibility) throws {
        let keychain: Keychain = try keychain()
        let ids: [Keychain.ItemID] = entries.map {
            Keychain.ItemID(service: path.bytes, account: Array($0.keyPath.utf8))
        }
        try keychain.edit(ids) { index, old in
            guard old == nil || old?.value == entries[index].value else {
                throw ScrubJayError(
                    .conflict,
                    "\(path) and the keychain have different values for '\(ids[index].account.printable)', so both were kept",
                    hint:
                        "remove the stale one, from the file or with 'scrubjay keychain delete', then repeat the command"
                )
            }
            let item: Keychain.Item = old?.item ?? Keychain.Item(id: ids[index], accessibility: accessibility)
            return Keychain.Secret(item: item, value: entries[index].value, origin: entries[index].origin)
        }
        try keychain.forgetCachedPages()
        for (id, entry) in zip(ids, entries) {
            guard let stored: Keychain.Secret = try keychain.secret(id), stored.value == entry.value,
                stored.origin == entry.origin
            else {
                throw ScrubJayError.readBack(keychain.device.home.appending("keychain.db"))
            }
        }
    }
}
