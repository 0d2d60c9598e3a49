import ScrubJayFiles
import ScrubJayFormats
import ScrubJayVault

/// The keychain items that stand for entries of files. An item's service is the file's path, and its account the key path.
package struct LiftedSecrets {
    package let keychain: Keychain

    package static func id(of keyPath: String, in path: BytePath) -> Keychain.ItemID {
        Keychain.ItemID(service: path.bytes, account: Array(keyPath.utf8))
    }

    /// The items by their file, in the order of the paths, and why any could not be read.
    package func all() throws -> (files: [(path: BytePath, items: [LiftedItem])], damaged: [ScrubJayError]) {
        do {
            let (items, damaged) = try keychain.sortedEntries()
            let files = Dictionary(grouping: items.filter(\.isLifted)) { BytePath(bytes: $0.id.name) }
                .map { path, items in (path, items.map { LiftedItem(id: $0.id, accessibility: $0.accessibility) }) }
            return (files.sorted { $0.0 < $1.0 }, damaged)
        } catch let error as ScrubJayError where error.code == .damaged || error.code == .unknownKey {
            return ([], [error])
        }
    }

    /// Those of the files in one directory, by their paths in it. `scope` is empty for the container, and a root's path.
    package func all(in scope: BytePath) throws -> (
        files: [(path: BytePath, items: [LiftedItem])], damaged: [ScrubJayError]
    ) {
        let (files, damaged) = try all()
        let own = files.filter { $0.path.isAbsolute != scope.isEmpty }
        return (own.compactMap { path, items in path.relative(to: scope).map { ($0, items) } }, damaged)
    }

    /// All of the app's items, or nil if the keychain is too damaged to be listed.
    func listing() throws -> (items: [Keychain.Item], damaged: [ScrubJayError])? {
        do {
            return try keychain.sortedEntries()
        } catch let error as ScrubJayError where error.code == .damaged || error.code == .unknownKey {
            return nil
        }
    }

    /// The entries of those items that still exist. `file` is the status of the file that they were lifted from.
    package func entries(of ids: [Keychain.ItemID], in file: FileStatus? = nil) throws -> [LiftedEntry] {
        try keychain.secrets(ids).compactMap { $0 }.map { secret in
            var entry = LiftedEntry(
                keyPath: secret.item.id.account, value: secret.value, origin: secret.origin, landmarks: secret.landmarks
            )
            // A lift leaves the file its time, which is therefore earlier than the item's.
            entry.mayHaveMoved =
                secret.landmarks.isEmpty
                && Double(file?.stamp.modified ?? 0) / 1e9 > secret.item.created.timeIntervalSince1970
            return entry
        }
    }

    /// Returns once the values are durable in the keychain and have been read back.
    ///
    /// `replacing` are the key paths for which the keychain may have another value. With `isShared`, an item that has
    /// the same value is left as it is, since it also stands for an entry in another container.
    package func store(
        _ entries: [LiftedEntry], from path: BytePath, as accessibility: Keychain.Accessibility,
        replacing: [String] = [], isShared: Bool = false
    ) throws {
        let ids = entries.map { Self.id(of: $0.keyPath, in: path) }
        let replaceable = Set(replacing)
        try keychain.edit(ids) { index, old in
            let entry = entries[index]
            guard old == nil || old?.value == entry.value || replaceable.contains(entry.keyPath) else {
                throw ScrubJayError.differentValues(entry.keyPath, in: path)
            }
            if isShared, old?.item.isLifted == true { return nil }
            let item = old?.item ?? Keychain.Item(id: ids[index], accessibility: accessibility)
            return Keychain.Secret(item: item, value: entry.value, origin: entry.origin, landmarks: entry.landmarks)
        }
        try keychain.forgetCachedPages()
        guard
            try zip(keychain.secrets(ids), entries).allSatisfy({
                $0?.value == $1.value && (isShared || $0?.origin == $1.origin)
            })
        else { throw ScrubJayError.readBack(keychain.device.home.appending(Keychain.fileName)) }
    }

    /// Deletes the items of entries that are back in their file.
    func delete(_ entries: [LiftedEntry], of path: BytePath) throws {
        let ids = entries.map { Self.id(of: $0.keyPath, in: path) }
        // A value that was set meanwhile is not the one in the file, so it stays for the next run.
        guard try zip(keychain.secrets(ids), entries).allSatisfy({ $0?.value ?? $1.value == $1.value }) else {
            throw ScrubJayError.changed(path)
        }
        try keychain.delete(ids)
    }
}

extension ScrubJayError {
    static func differentValues(_ keyPath: String, in path: BytePath) -> ScrubJayError {
        ScrubJayError(
            .conflict, "\(path) and the keychain have different values for '\(keyPath.printable)', so both were kept",
            remedy: .chooseWinner)
    }
}
