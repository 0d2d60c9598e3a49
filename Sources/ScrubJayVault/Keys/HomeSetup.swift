import ScrubJayFiles
import ScrubJayWipe

/// Creates homes, and removes the throwaway ones.
package enum HomeSetup {
    /// As `Device.initialize` describes it.
    package static func initialize(_ home: BytePath?, keySource: DeviceKeySource, passcode: Passcode?, owner: String?)
        throws -> Bool
    {
        let ownership = try owner.map(Self.ownership)
        let directory = try makeDirectory(home ?? Device.defaultHome(), owner: ownership)
        if home == nil, owner == nil { try HomeFiles.requireOwnership(of: directory) }
        return try initialize(directory, keySource: keySource, passcode: passcode, owner: ownership, cost: .standard)
    }

    /// Returns false, without a change, if the directory is a home already.
    static func initialize(
        _ found: Directory, keySource: DeviceKeySource, passcode: Passcode?, owner: Ownership?, cost: DeviceRecord.Cost
    ) throws -> Bool {
        try Home.locked(found, .exclusive) { _ in
            if let record = try Record(.device, name: Home.recordName, in: found) {
                _ = try naming(found.path.appending(Home.recordName)) { try DeviceRecord(record) }
                try found.sync()
                return false
            }
            let expected: [BytePath] = [
                Home.deviceKeyName, AttemptJournal.folderName, "lost+found", keySource.file?.name ?? "",
            ]
            if let other = try found.names().first(where: {
                !expected.contains($0) && !ReservedName.isReserved($0)
            }) {
                throw ScrubJayError(
                    .usage, "\(found.path) is not a scrubjay home, and is not empty: it holds \(other)",
                    hint: "name a new or empty directory; if it was a home, put its 'device' file back")
            }
            if let owner { try found.file.setOwner(owner) }
            if Host.userID == 0 || found.status.isOwnedByUser { try found.file.setPermissions(0o700) }
            let directory = try found.reopened()
            try directory.wipeLeftovers()
            let deviceKey: SecretBytes =
                if case .command(let command) = keySource {
                    try DeviceKey.steadyOutput(of: command)
                } else {
                    try DeviceKey.establish(
                        at: keySource.file ?? directory.path.appending(Home.deviceKeyName),
                        owner: directory.ownerOfNewEntries)
                }
            let record = try DeviceRecord(
                keys: [:], deviceKey: deviceKey, passcode: passcode, cost: cost, id: nil, generation: nil,
                keyPlace: keySource.absolute())
            try directory.store(record.record.serialized(), as: Home.recordName, predecessor: .refuse)
            return true
        }
    }

    /// Opens a directory, creating it and its parents durably where they are missing.
    static func makeDirectory(_ path: BytePath, owner: Ownership?, permissions: UInt32 = 0o700) throws
        -> Directory
    {
        let path = path.withoutTrailingSlashes
        if let existing: Directory = try ignoring(.noSuchEntry, in: { try Directory(root: path) }) {
            try ignoring(.accessDenied, .invalid, .readOnly) { try existing.openParent().sync() }
            return existing
        }
        // The owner must be able to pass through the parents that root creates.
        let parent: Directory = try makeDirectory(path.parent, owner: owner, permissions: owner == nil ? 0o700 : 0o755)
        return try parent.ensureDirectory(path.name, permissions: permissions, inheritingOwner: false)
    }

    /// Reads `USER` or `USER:GROUP`.
    static func ownership(_ text: String) throws -> Ownership {
        let parts: [String] = text.split(separator: ":", maxSplits: 1, omittingEmptySubsequences: false).map(
            String.init)
        let account: Ownership? =
            Host.account(parts[0])?.owner ?? UInt32(parts[0]).map { Ownership(user: $0, group: $0) }
        guard let account, let group: UInt32 = parts.count == 2 ? Host.groupID(parts[1]) : account.group else {
            throw ScrubJayError(
                .usage, "there is no user or group '\(text.printable)'", hint: "give USER or USER:GROUP")
        }
        return Ownership(user: account.user, group: group)
    }

    /// Removes a throwaway home. Nobody is there to hear of a failure, which leaves a temporary directory behind.
    static func discard(_ directory: Directory) {
        for name in (try? directory.names()) ?? [] {
            if let child = try? directory.openDirectory(name) {
                discard(child)
            } else {
                try? directory.remove(name)
            }
        }
        try? directory.openParent().remove(directory.path.name, isDirectory: true)
    }
}
