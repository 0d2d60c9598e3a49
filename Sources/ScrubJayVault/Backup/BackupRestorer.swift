import ScrubJayFiles

/// Adds a backup's keys and items to a home.
struct BackupRestorer {
    let device: Device

    /// With no owners `named`, it takes all.
    func restore(_ named: [KeyOwner], from path: BytePath, key: RestoreKey, replacing: Bool) throws -> BackupSummary {
        let (whole, header) = try Self.read(path, key: key)
        let owners = Set(whole.sections.map(\.owner))
        if let absent = named.first(where: { !owners.contains($0) }) {
            throw ScrubJayError(
                .notFound, "\(path) holds nothing of \(absent.name); nothing was restored",
                hint: "it covers: \(owners.map(\.description).sorted().joined(separator: ", "))")
        }
        var backup = whole
        backup.sections.removeAll { !named.isEmpty && !named.contains($0.owner) }
        try device.withKeys(.exclusive, classes: [.complete, .sinceBoot]) { home, access in
            try requireSameInstalls(backup, in: home)
            for section in backup.sections {
                guard let id = try section.keyID() else { continue }
                let isSpare = try KeySet.id(.files, of: section.owner, in: home) ?? id != id
                _ = try KeySet.establish(
                    .files, of: section.owner, in: home, access: access, name: isSpare ? KeySet.spareName(id: id) : nil,
                    restored: section.identities.mapValues(\.secret), isRotationDue: section.isRotationDue && !isSpare)
            }
            for section in backup.sections { try restoreRecords(of: section, in: home, replacing: replacing) }
        }
        var summary = BackupSummary()
        for section in backup.sections {
            var differing: Set<Int> = []
            try Keychain(owner: section.owner, device: device).edit(section.secrets.map(\.item.id)) { index, old in
                let isSame = old?.value == section.secrets[index].value
                if old != nil, !isSame, !replacing { differing.insert(index) }
                return old == nil || (replacing && !isSame) ? section.secrets[index] : nil
            }
            summary.add(section.owner)
            summary.items += section.secrets.count - differing.count
            summary.skippedItems += differing.sorted().map { section.secrets[$0].item.id }
        }
        if summary.skippedItems.isEmpty {
            try BackupLedger.add(whole, header: header, for: backup.sections.map(\.owner), on: device)
            try BackedUpSecrets.note(backup, on: device)
        }
        return summary
    }

    /// What the home knows itself is newer, and stays. Only the policy gives way to `replacing`.
    private func restoreRecords(of section: Backup.Section, in home: Home, replacing: Bool) throws {
        for (name, record) in section.records.sorted(by: { $0.key < $1.key }) {
            if name == DirectoryRecord.fileName {
                try DirectoryRecord.restore(record, of: section.owner, in: home)
            } else if name == FormerKeys.fileName {
                try FormerKeys.restore(record, of: section.owner, in: home)
            } else if try home.preparedFolder(of: section.owner).status(of: name) == nil {
                try home.write(record, name: name, of: section.owner, predecessor: .refuse)
            } else if name == Home.policyName, replacing {
                try home.write(record, name: name, of: section.owner, predecessor: .unlink)
            }
        }
    }

    /// Other keys may stand beside an app's present ones only if both are for the same container, as when the home was
    /// lost and the app has been used since. Otherwise a reset of one container would erase the keys of another.
    private func requireSameInstalls(_ backup: Backup, in home: Home) throws {
        for (owner, sections) in Dictionary(grouping: backup.sections, by: \.owner) {
            let ours = try KeySet.fileKeyIDs(of: owner, in: home)
            let theirs = try sections.compactMap { try $0.keyID() }
            guard !ours.isEmpty, !theirs.isEmpty, Set(ours).isDisjoint(with: theirs) else { continue }
            let install = try home.read(.installRecord, name: Home.installName, of: owner)?["id"]
            if install != nil, sections.contains(where: { $0.install?["id"] == install }) { continue }
            throw ScrubJayError(
                .conflict,
                "the home \(device.home) has other file keys for \(owner.name), for another container; nothing was restored",
                hint: "make a second home, and restore into that; keep this one for the data that it protects")
        }
    }

    private static func read(_ path: BytePath, key: RestoreKey) throws -> (Backup, AgeHeader) {
        let file = try File(userPath: path)
        guard try file.status().kind == .regular else {
            throw ScrubJayError(
                .usage, "\(path) is not a regular file", hint: "save the backup to a file, and name that")
        }
        let binary = try AgeArmor.removed(from: file, limit: Backup.sizeLimit)
        guard let reader = try AgeReader(binary, identities: key.identities) else {
            guard try AgeHeader(of: binary).stanzas.contains(where: { ["X25519", "scrypt"].contains($0.arguments[0]) })
            else {
                throw ScrubJayError(
                    .usage, "\(path) is encrypted to an ssh key or a plugin, which scrubjay does not support",
                    hint: "re-encrypt it: 'age -d -i KEY FILE | age -r age1... -o NEW'")
            }
            throw ScrubJayError(
                .wrongPasscode, "\(path) does not open with that identity or passphrase",
                hint: "use the one it was made for")
        }
        guard reader.size <= Backup.sizeLimit else {
            throw ScrubJayError(
                .tooLarge, "\(path) is too large to be a backup", hint: "check that it is the right file")
        }
        var text = try reader.bytes(0..<reader.size)
        defer { text.cleanse() }
        return try naming(path) { try (Backup(parsing: text), AgeHeader(of: binary)) }
    }
}
