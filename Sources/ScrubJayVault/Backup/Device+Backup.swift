import ScrubJayFiles
import ScrubJayWipe

extension Device {
    /// Writes one age file with which another home can open the apps' files, and that holds their keychain items.
    ///
    /// With no `apps` and no `groups` it covers all. Items that are for this device only are left out.
    /// An existing file is refused, unless it is an age file and `replacing` is true.
    @discardableResult
    public func backup(
        to path: some PathConvertible, key: BackupKey, apps: [String] = [], groups: [String] = [],
        replacing: Bool = false
    ) throws -> BackupSummary {
        let (target, parent): (BytePath, Directory) = (path.bytePath, try Directory(root: path.bytePath.parent))
        guard !target.name.isEmpty, try replacing || parent.status(of: target.name) == nil else {
            throw ScrubJayError(.conflict, "\(target) exists already", hint: "name a new file, or give --replace")
        }
        if let old: File = try parent.openFileIfPresent(target.name), try old.status().size > 0 {
            guard case .foreignAge = try Protection(of: old) else {
                throw ScrubJayError(
                    .conflict, "\(target) is not a backup, and was left as it is", hint: "name a new file")
            }
        }
        let known: [KeyOwner] = try withHome(.shared) { try $0.owners() }
        let named: [KeyOwner] = try apps.map { try KeyOwner($0) } + groups.map { try KeyOwner($0, isGroup: true) }
        if let absent: KeyOwner = named.first(where: { !known.contains($0) }) {
            throw ScrubJayError(
                .notFound, "the home \(home) holds nothing of \(absent.name)", hint: "see 'scrubjay status'")
        }
        var (backup, summary): (Backup, BackupSummary) = (Backup(), BackupSummary())
        for owner in known where named.isEmpty || named.contains(owner) {
            backup.sections.append(try section(of: owner, summary: &summary))
        }
        var text: [UInt8] = try backup.serialized()
        defer { text.cleanse() }
        guard text.count <= Backup.sizeLimit else {
            throw ScrubJayError(.tooLarge, "the backup would be over 1 GiB", hint: "make one for each app, with --app")
        }
        try parent.wipeLeftovers(of: target.name)
        try Replacer.perform { change in
            let draft: Draft = try change.draft(target.name, in: parent)
            (draft.holdsPlaintext, draft.supersedes) = (false, replacing)
            let writer: AgeWriter = try AgeWriter(to: draft.file, recipients: key.recipients)
            try text.withUnsafeBytes(writer.write)
            try writer.finish()
            draft.verify = { [digest = try SHA256.hash(text)] file in
                let header: AgeHeader = try AgeHeader(of: file)
                let copy: AgeReader = try AgeReader(file, header: header, fileKey: writer.fileKey)
                guard header.bytes == writer.header.bytes, try SHA256.hash(copy.bytes(0..<copy.size)) == digest else {
                    throw ScrubJayError.readBack(file.path)
                }
            }
        }
        return summary
    }

    /// Adds a backup's keys and items to this home. Repeating it changes nothing.
    ///
    /// It throws `conflict`, before any change, if an app has other file keys here. An item that has another value
    /// here stays and is listed in the summary, unless `replacing` is true.
    @discardableResult
    public func restore(from path: some PathConvertible, key: RestoreKey, replacing: Bool = false) throws
        -> BackupSummary
    {
        let backup: Backup = try Self.read(path.bytePath, key: key)
        let access: KeySet.Access = try KeySet.Access(self)
        let deviceKeys: [KeyClass: SecretBytes] = try [KeyClass.complete, .sinceBoot, .always].reduce(into: [:]) {
            $0[$1] = try self.key($1)
        }
        try withHome(.exclusive) { home in
            for section in backup.sections {
                guard let theirs: String = try section.identities[.always]?.secret.keyID(),
                    let ours: String = try KeySet.id(.files, of: section.owner, in: home), ours != theirs
                else { continue }
                throw ScrubJayError(
                    .conflict,
                    "the home \(self.home) has other file keys for \(section.owner.name); nothing was restored",
                    hint: "restore into a new home, or first erase those keys, and what they protect, with reset")
            }
            for section in backup.sections where !section.identities.isEmpty {
                let restored: [KeyClass: (key: SecretBytes, deviceKey: SecretBytes)] = section.identities.reduce(
                    into: [:]) {
                        $0[$1.key] = ($1.value.secret, deviceKeys[$1.key] ?? $1.value.secret)
                    }
                _ = try KeySet.establish(.files, of: section.owner, in: home, access: access, restored: restored)
            }
            for section in backup.sections {
                guard let install: Record = section.install,
                    try home.settle(section.owner).status(of: Home.installName) == nil
                else { continue }
                try home.write(install, name: Home.installName, of: section.owner, predecessor: .refuse)
            }
        }
        var summary: BackupSummary = BackupSummary()
        for section in backup.sections {
            var differing: Set<Int> = []
            try Keychain(owner: section.owner, device: self).edit(section.secrets.map(\.item.id)) { index, old in
                let isSame: Bool = old?.value == section.secrets[index].value
                if old != nil, !isSame, !replacing { differing.insert(index) }
                return old == nil || (replacing && !isSame) ? section.secrets[index] : nil
            }
            summary.add(section.owner)
            summary.items += section.secrets.count - differing.count
            summary.skippedItems += differing.sorted().map { section.secrets[$0].item.id }
        }
        return summary
    }

    private func section(of owner: KeyOwner, summary: inout BackupSummary) throws -> Backup.Section {
        var section: Backup.Section = Backup.Section(owner: owner)
        let hasKeys: Bool = try withHome(.shared) { home in
            section.install = try home.read(Home.installKind, name: Home.installName, of: owner)
            return try KeySet.id(.files, of: owner, in: home) != nil
        }
        let keys: FileKeys = FileKeys(device: self, app: owner)
        for protection in ProtectionClass.allCases where hasKeys {
            section.identities[protection.keyClass] = try keys.identity(protection)
        }
        let keychain: Keychain = Keychain(owner: owner, device: self)
        let (items, damaged): ([Keychain.Item], [ScrubJayError]) = try keychain.sortedEntries()
        summary.problems += damaged
        summary.skippedItems += items.filter { !$0.accessibility.travels }.map(\.id)
        for item in items where item.accessibility.travels {
            do {
                if let secret: Keychain.Secret = try keychain.secret(item.id) { section.secrets.append(secret) }
            } catch let error as ScrubJayError where error.code == .damaged {
                summary.problems.append(error)
            }
        }
        summary.add(owner)
        summary.items += section.secrets.count
        return section
    }

    private static func read(_ path: BytePath, key: RestoreKey) throws -> Backup {
        let file: File = try File(userPath: path)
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
        var text: [UInt8] = try reader.bytes(0..<reader.size)
        defer { text.cleanse() }
        return try naming(path) { try Backup(parsing: text) }
    }
}
