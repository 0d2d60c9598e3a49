import ScrubJayFiles

/// The home's note of the lifted secrets in an app's latest backup. It names them, and says nothing of their values.
package enum BackedUpSecrets {
    static let fileName: BytePath = "backed-up"

    /// For a backup that this home has written, or restored in full. Does nothing in a home that cannot be written.
    static func note(_ backup: Backup, on device: Device) throws {
        try device.withHome(.exclusive) { home in
            guard home.directory.obstacleToWriting(".") == nil else { return }
            for section in backup.sections where !section.owner.isGroup {
                var record = Record(.backedUp)
                for secret in section.secrets where secret.item.isLifted {
                    record.add("item", try mark(of: secret.item))
                }
                guard try !record.fields.isEmpty || home.folder(of: section.owner)?.status(of: fileName) != nil else {
                    continue
                }
                try home.write(record, name: fileName, of: section.owner, predecessor: .unlink)
            }
        }
    }

    /// How many have been lifted or changed since. Those that are bound to this device go into no backup.
    package static func countMissing(in keychain: Keychain) throws -> Int {
        let lifted = try keychain.sortedEntries().items.filter { $0.isLifted && $0.accessibility.travels }
        return try keychain.device.withHome(.shared) { home in
            guard let record = try home.read(.backedUp, name: fileName, of: keychain.owner) else {
                // Of the backups that release 2 wrote, only the count is known.
                return try BackupLedger(in: home).liftedCount(inLatestOf: keychain.owner) >= lifted.count
                    ? 0 : lifted.count
            }
            let marks = Set(record.fields.map(\.value))
            return try lifted.count { try !marks.contains(mark(of: $0)) }
        }
    }

    private static func mark(of item: Keychain.Item) throws -> String { try SHA256.hash(item.encoded).prefix(8).hex }
}
