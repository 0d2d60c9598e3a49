import ScrubJayFiles
import ScrubJayWipe

/// Writes a home's keys and items to one age file.
struct BackupWriter {
    let device: Device

    /// With no owners `named`, it covers all.
    func write(_ named: [KeyOwner], to target: BytePath, key: BackupKey, replacing: Bool) throws -> BackupSummary {
        let parent = try Directory(root: target.parent)
        guard !target.name.isEmpty, try replacing || parent.status(of: target.name) == nil else {
            throw ScrubJayError(.conflict, "\(target) exists already", remedy: .replaceBackup)
        }
        let earlier = try EarlierBackup(target.name, in: parent)
        let known = try device.withHome(.shared) { try $0.owners() }
        if let absent = named.first(where: { !known.contains($0) }) {
            throw ScrubJayError(
                .notFound, "the home \(device.home) holds nothing of \(absent.name)", remedy: .listApps)
        }
        var backup = Backup()
        var summary = BackupSummary()
        for owner in known where named.isEmpty || named.contains(owner) {
            backup.sections += try sections(of: owner, summary: &summary)
        }
        var text = try backup.serialized()
        defer { text.cleanse() }
        guard text.count <= Backup.sizeLimit else {
            throw ScrubJayError(.tooLarge, "the backup would be over 1 GiB", remedy: .backUpEachApp)
        }
        if let earlier,
            try !device.withHome(.shared, { try earlier.isCovered(by: backup, in: $0) }) || !summary.problems.isEmpty
        {
            summary.keptBackup = try earlier.keep()
        }
        try parent.wipeLeftovers(of: target.name)
        var written: AgeHeader?
        try Replacer.perform { change in
            let draft = try change.draft(target.name, in: parent)
            draft.holdsPlaintext = false
            draft.supersedes = replacing
            let writer = try AgeWriter(to: draft.file, recipients: key.recipients)
            try text.withUnsafeBytes(writer.write)
            try writer.finish()
            try BackupLedger.add(backup, header: writer.header, for: [], on: device)
            written = writer.header
            draft.verify = { [digest = try SHA256.hash(text)] file in
                let header = try AgeHeader(of: file)
                let copy = try AgeReader(file, header: header, fileKey: writer.fileKey)
                guard header.bytes == writer.header.bytes, try SHA256.hash(copy.bytes(0..<copy.size)) == digest else {
                    throw ScrubJayError.readBack(file.path)
                }
            }
        }
        if let written { try BackupLedger.add(backup, header: written, for: backup.sections.map(\.owner), on: device) }
        try BackedUpSecrets.note(backup, on: device)
        return summary
    }

    private func sections(of owner: KeyOwner, summary: inout BackupSummary) throws -> [Backup.Section] {
        let keyed = try FileKeys(device: device, app: owner).withSpares().map { keys in
            let identities = try ProtectionClass.allCases.map { ($0.keyClass, try keys.identity($0)) }
            return Backup.Section(owner: owner, identities: Dictionary(identities) { first, _ in first })
        }
        var section = keyed.first ?? Backup.Section(owner: owner)
        section.isRotationDue = try FileKeyRotation(of: owner, on: device).state() == .due
        try device.withHome(.shared) { home in
            for (name, kind) in Backup.records { section.records[name] = try home.read(kind, name: name, of: owner) }
        }
        let keychain = Keychain(owner: owner, device: device)
        let (items, damaged): ([Keychain.Item], [ScrubJayError]) = try keychain.sortedEntries()
        summary.problems += damaged
        summary.skippedItems += items.filter { !$0.accessibility.travels }.map(\.id)
        for item in items where item.accessibility.travels {
            do {
                if let secret = try keychain.secret(item.id) { section.secrets.append(secret) }
            } catch let error as ScrubJayError where error.code == .damaged {
                summary.problems.append(error)
            }
        }
        summary.add(owner)
        summary.items += section.secrets.count
        return [section] + keyed.dropFirst()
    }
}
