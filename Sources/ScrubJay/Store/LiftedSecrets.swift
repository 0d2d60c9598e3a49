import ScrubJayFormats

/// The keychain items that stand for entries of files. An item's service is the file's path, and its account the key path.
struct LiftedSecrets {
    let keychain: Keychain

    static func id(of keyPath: String, in path: BytePath) -> Keychain.ItemID {
        Keychain.ItemID(service: path.bytes, account: Array(keyPath.utf8))
    }

    /// The items by their file, in the order of the paths, and why any could not be read.
    func all() throws -> (files: [(path: BytePath, items: [LiftedItem])], damaged: [ScrubJayError]) {
        do {
            let (items, damaged) = try keychain.sortedEntries()
            let files = Dictionary(grouping: items.filter(\.isLifted)) { BytePath(bytes: $0.id.name) }
                .map { path, items in (path, items.map { LiftedItem(id: $0.id, keyClass: $0.accessibility.keyClass) }) }
            return (files.sorted { $0.0 < $1.0 }, damaged)
        } catch let error as ScrubJayError where error.code == .damaged || error.code == .unknownKey {
            return ([], [error])
        }
    }

    /// The entries of those items that still exist.
    func entries(of ids: [Keychain.ItemID]) throws -> [LiftedEntry] {
        try keychain.secrets(ids).compactMap { $0 }.map {
            LiftedEntry(keyPath: $0.item.id.account, value: $0.value, origin: $0.origin)
        }
    }

    /// Returns once the values are durable in the keychain and have been read back.
    func store(_ entries: [LiftedEntry], from path: BytePath, as accessibility: Keychain.Accessibility) throws {
        let ids = entries.map { Self.id(of: $0.keyPath, in: path) }
        try keychain.edit(ids) { index, old in
            guard old == nil || old?.value == entries[index].value else {
                throw ScrubJayError(
                    .conflict,
                    "\(path) and the keychain have different values for '\(ids[index].account.printable)', so both were kept",
                    remedy: .deleteStaleSecret)
            }
            let item = old?.item ?? Keychain.Item(id: ids[index], accessibility: accessibility)
            return Keychain.Secret(item: item, value: entries[index].value, origin: entries[index].origin)
        }
        try keychain.forgetCachedPages()
        guard try zip(keychain.secrets(ids), entries).allSatisfy({ $0?.value == $1.value && $0?.origin == $1.origin })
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
