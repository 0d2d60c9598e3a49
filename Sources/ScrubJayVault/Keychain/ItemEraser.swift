import ScrubJayFiles
import ScrubJayWipe

/// Deletes keychain items together with their key, so that rows which the storage has kept no longer open.
///
/// Items that stay move to a new key first. It waits under `nextKeyName` while one transaction moves their rows, and
/// then takes the old key's place. Readers use whichever of the two the rows name.
package struct ItemEraser {
    static let nextKeyName: BytePath = "keychain-next.key"
    private static let staleMarkName: BytePath = "keychain.stale"
    private static let keyName: BytePath = KeySet.Purpose.keychain.fileName

    private let keychain: Keychain
    private var owner: KeyOwner { keychain.owner }

    package init(_ keychain: Keychain) { self.keychain = keychain }

    /// Whether there is anything to do even if no item is to go: an interrupted run, or a key that opens deleted items.
    package func hasUnfinishedWork(keeping kept: [Keychain.Item]) throws -> Bool {
        let (isInterrupted, isStale) = try keychain.device.withHome(.shared) { home in
            let folder = try home.folder(of: owner)
            return try (
                home.hasLeftovers(of: owner) || folder?.status(of: Self.nextKeyName) != nil
                    || ItemTable.wasInterrupted(in: home),
                folder?.status(of: Self.staleMarkName) != nil
                    || (kept.isEmpty && folder?.status(of: Self.keyName) != nil)
            )
        }
        return try isInterrupted || (isStale && availableClasses(of: kept) != nil)
    }

    /// Notes that items are about to be deleted without their key. Needs the home's exclusive lock.
    func markKeyStale(in home: Home) throws {
        let folder = try home.preparedFolder(of: owner)
        if try folder.status(of: Self.staleMarkName) == nil {
            try folder.store([], as: Self.staleMarkName, predecessor: .refuse)
        }
    }

    /// Deletes every item, and wipes the key. It needs no key, so it also removes damaged ones.
    package func eraseAll() throws -> Assurance { try keychain.device.withHome(.exclusive, eraseAll(in:)) }

    /// Deletes the items that are not kept. Returns nil if the key had to stay, because a kept item is locked.
    package func erase(keeping isKept: (Keychain.ItemID) -> Bool) throws -> Assurance? {
        let (items, damaged) = try keychain.sortedEntries()
        let kept = items.filter { isKept($0.id) }
        if kept.isEmpty, damaged.isEmpty { return try eraseAll() }
        if damaged.isEmpty, let classes = try availableClasses(of: kept) {
            do {
                return try moveToNewKey(isKept, classes: classes)
            } catch is KeyWanted {
                // An item to keep has just been given another class.
            }
        }
        try keychain.delete(items.map(\.id).filter { !isKept($0) })
        // A damaged item stays, since it may be one to keep.
        if let first = damaged.first { throw first }
        return nil
    }

    /// Moves all items to a new key, and wipes the old one.
    package func renewKey() throws -> Assurance? {
        let bound: [KeyClass] = try keychain.device.hasPasscode ? [.passcodeSet] : []
        if bound.isEmpty { try keychain.device.withHome(.exclusive, ItemTable.deletePasscodeBoundItems) }
        // This tells a table that is lost from one that is empty.
        _ = try keychain.entries()
        return try moveToNewKey({ _ in true }, classes: Set([.complete, .sinceBoot] + bound))
    }

    /// Brings an interrupted move to its end, or takes it back. Needs the home's exclusive lock.
    @discardableResult
    func finishMove(in home: Home) throws -> Assurance? {
        guard let next = try home.read(KeySet.Purpose.keychain.kind, name: Self.nextKeyName, of: owner) else {
            return nil
        }
        var assurance: Assurance?
        if try ItemTable.reading(home, { try $0.rows(of: owner, limit: 1).first?.keyID }) == .some(next["id"]) {
            // The run that moved the rows may not have lived to make that durable.
            try ItemTable.writing(home) { _ in }
            assurance = try home.preparedFolder(of: owner).store(
                next.serialized(), as: Self.keyName, predecessor: .wipe)
            try home.wipeKey(named: Self.staleMarkName, of: owner)
        }
        try home.wipeKey(named: Self.nextKeyName, of: owner)
        return assurance
    }

    private func eraseAll(in home: Home) throws -> Assurance {
        if try home.directory.status(of: ItemTable.fileName) != nil {
            try ItemTable.writing(home) { try $0.deleteAll(of: owner) }
        }
        for name in [Self.nextKeyName, Self.staleMarkName] { try home.wipeKey(named: name, of: owner) }
        return try home.wipeKey(named: Self.keyName, of: owner)
    }

    /// Nil if one of them needs a passcode that is not at hand. Logging out never asks for one.
    private func availableClasses(of items: [Keychain.Item]) throws -> Set<KeyClass>? {
        do {
            let classes = Set(items.map(\.accessibility.keyClass))
            _ = try KeyAccess(keychain.device, classes: classes, mayPrompt: false)
            return classes
        } catch let error as ScrubJayError where [.locked, .wrongPasscode, .usage].contains(error.code) {
            return nil
        }
    }

    /// Throws `KeyWanted`, with no change, if an item to keep is of none of the `classes`.
    private func moveToNewKey(_ isKept: (Keychain.ItemID) -> Bool, classes: Set<KeyClass>) throws -> Assurance? {
        try keychain.device.withKeys(.exclusive, classes: classes) { home, access in
            try finishMove(in: home)
            guard let old = try KeySet(.keychain, of: owner, in: home, access: access).map(ItemCodec.init),
                let rows = try ItemTable.reading(home, { try $0.rows(of: owner, withContents: true) })
            else { return nil }
            var secrets: [(Keychain.Secret, deviceKey: SecretBytes)] = []
            for row in rows {
                let item = try old.item(in: row)
                guard isKept(item.id) else { continue }
                let deviceKey = try access.key(item.accessibility.keyClass)
                secrets.append((try old.secret(in: row, item: item, deviceKey: deviceKey), deviceKey))
            }
            guard !secrets.isEmpty else { return try eraseAll(in: home) }
            let new = try ItemCodec(.establish(.keychain, of: owner, in: home, access: access, name: Self.nextKeyName))
            try ItemTable.writing(home) { table in
                try table.deleteAll(of: owner)
                for (secret, deviceKey) in secrets {
                    try table.put(new.row(for: secret, deviceKey: deviceKey), of: owner)
                }
            }
            try home.directory.openFile(ItemTable.fileName).dropCache()
            _ = try ItemTable.reading(home) { table in
                for (secret, deviceKey) in secrets {
                    guard let row = try table.row(of: owner, tag: new.tag(secret.item.id)),
                        try new.secret(in: row, item: secret.item, deviceKey: deviceKey).content == secret.content
                    else { throw ScrubJayError.readBack(home.directory.path.appending(ItemTable.fileName)) }
                }
            }
            return try finishMove(in: home)
        }
    }
}
