import ScrubJayFiles

extension Keychain {
    /// Throws `locked`, where `mayPrompt` is false, if only a person could give the passcode.
    package func secret(_ id: ItemID, mayPrompt: Bool = true) throws -> Secret? {
        try secrets([id], mayPrompt: mayPrompt)[0]
    }

    /// Reads the items in one visit to the keychain.
    package func secrets(_ ids: [ItemID], mayPrompt: Bool = true) throws -> [Secret?] {
        try device.steadily { record in
            let found = try reading { table, codec in
                (codec, try ids.map { try live(table.row(of: owner, tag: codec.tag($0)), record.hasPasscode) })
            }
            guard let (codec, rows) = found else { return ids.map { _ in nil } }
            return try rows.map { row in
                guard let row else { return nil }
                let item = try codec.item(in: row)
                return try codec.secret(
                    in: row, item: item, deviceKey: key(item.accessibility.keyClass, for: item.id, mayPrompt: mayPrompt)
                )
            }
        }
    }

    /// Every item, or why it cannot be read.
    func entries() throws -> [Result<Item, ScrubJayError>] {
        let hasPasscode = try device.hasPasscode
        return try reading { table, codec in
            try table.rows(of: owner).compactMap { live($0, hasPasscode) }.map { row in
                Result { try codec.item(in: row) }.mapError(ScrubJayError.init)
            }
        } ?? []
    }

    func items(whose isWanted: (ItemTable.Row) -> Bool) throws -> [Item] {
        try reading { table, codec in try table.rows(of: owner).filter(isWanted).map(codec.item) } ?? []
    }

    /// The rows' tags, which need no key.
    package func tags() throws -> [[UInt8]] {
        try device.withHome(.shared) { try ItemTable.reading($0) { try $0.rows(of: owner).map(\.tag) } } ?? []
    }

    /// So that the next read comes from the device.
    package func forgetCachedPages() throws {
        try device.withHome(.shared) { try $0.directory.openFileIfPresent(ItemTable.fileName)?.dropCache() }
    }

    package func checkIntegrity() throws {
        try device.withHome(.shared) { try ItemTable.reading($0) { try $0.checkIntegrity() } }
    }

    /// Stores what `transform` makes of each item, in one transaction. For nil the item stays as it is.
    /// `transform` may be called more than once for an item.
    package func edit(_ ids: [ItemID], transform: (Int, Secret?) throws -> Secret?) throws {
        var classes: Set<KeyClass> = []
        while true {
            do {
                return try device.withKeys(.exclusive, classes: classes) { home, access in
                    try ItemEraser(self).finishMove(in: home)
                    let rows = try edited(ids, transform, in: home, access, device.files.record(in: home).hasPasscode)
                    guard !rows.isEmpty else { return try home.directory.sync() }
                    // The table first, so that a key without one shows that the table was lost.
                    if try ItemTable.reading(home, { _ in }) == nil { try ItemTable.writing(home) { _ in } }
                    let codec = try ItemCodec(.establish(.keychain, of: owner, in: home, access: access))
                    try ItemTable.writing(home) { table in
                        for secret in rows {
                            let key = try access.key(secret.item.accessibility.keyClass)
                            try table.put(codec.row(for: secret, deviceKey: key), of: owner)
                        }
                    }
                }
            } catch let wanted as KeyWanted {
                _ = try key(wanted.keyClass, for: ids.count == 1 ? ids[0] : nil)
                classes.insert(wanted.keyClass)
            }
        }
    }

    /// Returns how many of the items there were.
    @discardableResult
    package func delete(_ ids: [ItemID]) throws -> Int {
        let hasPasscode = try device.hasPasscode
        return try device.withKeys(.exclusive) { home, access in
            try ItemEraser(self).finishMove(in: home)
            let present: [ItemTable.Row]? = try read(home, access) { table, codec in
                try ids.compactMap { try live(table.row(of: owner, tag: codec.tag($0)), hasPasscode) }
            }
            guard let present else { return 0 }
            if !present.isEmpty { try ItemEraser(self).markKeyStale(in: home) }
            try ItemTable.writing(home) { table in for row in present { try table.delete(tag: row.tag, of: owner) } }
            return present.count
        }
    }

    private func edited(
        _ ids: [ItemID], _ transform: (Int, Secret?) throws -> Secret?, in home: Home, _ access: KeyAccess,
        _ hasPasscode: Bool
    ) throws -> [Secret] {
        let old: [Secret?]? = try read(home, access) { table, codec in
            try ids.map { id in
                try live(table.row(of: owner, tag: codec.tag(id)), hasPasscode).map { row in
                    let item = try codec.item(in: row)
                    return try codec.secret(in: row, item: item, deviceKey: access.key(item.accessibility.keyClass))
                }
            }
        }
        let new = try ids.indices.compactMap { try transform($0, old?[$0]) }
        for secret in new {
            guard secret.value.count <= Self.valueLimit else {
                throw ScrubJayError(
                    .tooLarge, "the value for \(secret.item.id) is over the keychain's limit of 1 MiB",
                    hint: "store it as a protected file")
            }
            _ = try access.key(secret.item.accessibility.keyClass)
        }
        return new
    }

    private func key(_ keyClass: KeyClass, for id: ItemID?, mayPrompt: Bool = true) throws -> SecretBytes {
        do {
            return try device.key(keyClass, mayPrompt: mayPrompt)
        } catch let error as ScrubJayError where error.code == .locked {
            throw id.map { error.about("keychain item \($0)") } ?? error
        }
    }

    /// An item that died with the passcode is gone, even if a crash has left its row behind.
    private func live(_ row: ItemTable.Row?, _ hasPasscode: Bool) -> ItemTable.Row? {
        hasPasscode || row?.keyClass != KeyClass.passcodeSet.rawValue ? row : nil
    }

    private func reading<Value>(_ body: (ItemTable, ItemCodec) throws -> Value?) throws -> Value? {
        try device.withKeys(.shared) { try read($0, $1, body) }
    }

    /// Nil if the owner has no items. Items whose keys are missing are an error, never "not found".
    private func read<Value>(_ home: Home, _ access: KeyAccess, _ body: (ItemTable, ItemCodec) throws -> Value?)
        throws
        -> Value?
    {
        let keys: KeySet? = try KeySet(.keychain, of: owner, in: home, access: access)
        let result: Value?? = try ItemTable.reading(home) { table in
            let first = try table.rows(of: owner, limit: 2)
            if first.isEmpty { return nil }
            let fits = { (keys: KeySet?) in first.contains { $0.keyID == keys?.id } }
            let used =
                try fits(keys)
                ? keys : KeySet(.keychain, of: owner, in: home, access: access, name: ItemEraser.nextKeyName)
            guard let used, fits(used) else {
                throw ScrubJayError(
                    .unknownKey, "the keychain items of \(owner.name) are under a key that is not in \(device.home)",
                    hint: "put \(owner)/keychain.key back, or make a second home and restore a backup into that")
            }
            return try body(table, ItemCodec(used))
        }
        guard result != nil || keys == nil else {
            throw ScrubJayError(
                .damaged,
                "\(device.home.appending(ItemTable.fileName)) is missing or empty, and with it the items of \(owner.name)",
                hint:
                    "put it back; to start afresh or restore a backup, first move \(owner)/keychain.key out of the home"
            )
        }
        return result ?? nil
    }
}
