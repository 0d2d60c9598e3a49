import Glibc
import ScrubJayFiles
import ScrubJayWipe

extension Device {
    /// Creates a home, and returns false without a change if there is one already.
    ///
    /// Losing the home or its device key loses all that it protects; see ``backup(to:key:apps:groups:)``.
    ///
    /// - Parameters:
    ///   - home: As for ``init(home:deviceKeyFile:passcode:)``.
    ///   - deviceKeyFile: Keeps the device key outside the home. It is created if it does not exist.
    ///   - passcode: With nil, every class is always available.
    ///   - owner: `USER` or `USER:GROUP`, for root setting up a service's home.
    @discardableResult
    public static func initialize(
        home: (any PathConvertible)? = nil, deviceKeyFile: (any PathConvertible)? = nil, passcode: Passcode?,
        owner: String? = nil
    ) throws -> Bool {
        let ownership: Ownership? = try owner.map(Self.ownership)
        let directory: Directory = try makeDirectory(home?.bytePath ?? defaultHome(), owner: ownership)
        if home == nil, owner == nil { try requireOwnership(of: directory) }
        return try initialize(
            directory, deviceKeyFile: deviceKeyFile?.bytePath ?? defaultDeviceKeyFile, passcode: passcode,
            owner: ownership, cost: .standard)
    }

    /// A device for an app's own tests. It starts unlocked, never touches the keyring, and its home is removed with it.
    public static func temporary(passcode: Passcode? = nil) throws -> Device {
        let name: BytePath = "scrubjay-\(try [UInt8].random(count: 8).hex)".bytePath
        let directory: Directory = try makeDirectory((Host.variable("TMPDIR") ?? "/tmp").appending(name), owner: nil)
        _ = try initialize(directory, deviceKeyFile: nil, passcode: passcode, owner: nil, cost: .trivial)
        let device: Device = try Device(home: directory.path, deviceKeyFile: nil, source: nil, isTemporary: true)
        if let passcode { try device.unlock(passcode: passcode) }
        return device
    }

    /// Sets, changes or, for a nil `new`, removes the passcode. No data is touched, and the old wrapping is wiped.
    ///
    /// Removing it destroys the items that are ``Keychain/Accessibility/whenPasscodeSetThisDeviceOnly``. After an
    /// interruption exactly one of the two passcodes is in force, and the same call finishes the change.
    /// Returns what the wipe of the old wrapping reached, or nil if `new` was in force already.
    @discardableResult
    public func changePasscode(from old: Passcode?, to new: Passcode?) throws -> Assurance? {
        let assurance: Assurance? = try withHome(.exclusive) { home in
            let record: DeviceRecord = try readRecord(in: home).0
            let deviceKey: SecretBytes = try deviceKey(for: record)
            let opens: (Passcode?) throws -> [KeyClass: SecretBytes]? = { passcode in
                guard passcode != nil || !record.hasPasscode else { return nil }
                return try naming(self.recordPath) { try record.keys(deviceKey: deviceKey, passcode: passcode) }
            }
            let keys: [KeyClass: SecretBytes]? = try opens(old)
            guard try keys != nil || opens(new) != nil else {
                throw ScrubJayError(
                    .wrongPasscode,
                    "the current passcode of the home \(self.home) is \(old == nil ? "needed" : "wrong")",
                    hint: "give it with --passcode-file")
            }
            try directory.sync()
            try directory.wipeLeftovers()
            if !record.hasPasscode { try ItemTable.deletePasscodeBoundItems(in: home) }
            guard let keys, record.hasPasscode || new != nil else { return nil }
            let next: DeviceRecord = try DeviceRecord(
                keys: keys, deviceKey: deviceKey, passcode: new, cost: isTemporary ? .trivial : .standard, old: record,
                deviceKeyPath: record.deviceKeyPath)
            let assurance: Assurance? = try directory.store(
                next.record.serialized(), as: Home.recordName, predecessor: .wipe)
            if new == nil { try ItemTable.deletePasscodeBoundItems(in: home) }
            return assurance
        }
        if new == nil { try lock(all: true) }
        return assurance
    }

    private static func initialize(
        _ found: Directory, deviceKeyFile: BytePath?, passcode: Passcode?, owner: Ownership?, cost: DeviceRecord.Cost
    ) throws -> Bool {
        try Home.locked(found, .exclusive) { _ in
            if let record: Record = try Record(DeviceRecord.kind, name: Home.recordName, in: found) {
                _ = try naming(found.path.appending(Home.recordName)) { try DeviceRecord(record) }
                try found.sync()
                return false
            }
            let expected: [BytePath] = [Home.deviceKeyName, "lost+found", deviceKeyFile?.name ?? ""]
            if let other: BytePath = try found.names().first(where: {
                !expected.contains($0) && !ReservedName.isReserved($0)
            }) {
                throw ScrubJayError(
                    .usage, "\(found.path) is not a scrubjay home, and is not empty: it holds \(other)",
                    hint: "name a new or empty directory; if it was a home, put its 'device' file back")
            }
            if let owner { try found.file.setOwner(owner) }
            if Host.userID == 0 || found.status.isOwnedByUser { try found.file.setPermissions(0o700) }
            let directory: Directory = try found.reopened()
            try directory.wipeLeftovers()
            let keyPath: BytePath = deviceKeyFile ?? directory.path.appending(Home.deviceKeyName)
            let deviceKey: SecretBytes = try establishDeviceKey(at: keyPath, owner: directory.ownerOfNewEntries)
            let record: DeviceRecord = try DeviceRecord(
                keys: [:], deviceKey: deviceKey, passcode: passcode, cost: cost, old: nil,
                deviceKeyPath: deviceKeyFile.map { $0.isAbsolute ? $0 : (try Host.resolve(".") ?? "").appending($0) })
            try directory.store(record.record.serialized(), as: Home.recordName, predecessor: .refuse)
            return true
        }
    }

    /// Creates the key if it is missing, and makes sure that it is durable and reads back.
    private static func establishDeviceKey(at path: BytePath, owner: Ownership?) throws -> SecretBytes {
        if try Host.status(of: path) == nil {
            guard path != "-" else {
                throw ScrubJayError(
                    .usage, "a new device key cannot be called '-'", hint: "for a pipe, name /dev/stdin")
            }
            let parent: Directory = try Directory(root: path.parent)
            var text: [UInt8] = try DeviceKey.generate()
            defer { text.cleanse() }
            try parent.wipeLeftovers(of: path.name)
            try parent.store(text, as: path.name, predecessor: .refuse, owner: owner)
        }
        let file: File = try File(userPath: path)
        // A mounted secret or a pipe cannot be synced, and need not be.
        try ignoring(EINVAL, EROFS, EACCES) {
            try file.sync()
            try Directory(root: path.parent).sync()
        }
        guard let key: SecretBytes = try DeviceKey.read(file) else {
            throw ScrubJayError(
                .usage, "\(path) is too short to be a device key",
                hint: "give it at least 16 random bytes, or name a file that does not exist yet")
        }
        return key
    }

    /// Opens a directory, creating it and its parents durably where they are missing.
    private static func makeDirectory(_ path: BytePath, owner: Ownership?, permissions: UInt32 = 0o700) throws
        -> Directory
    {
        let path: BytePath = path.withoutTrailingSlashes
        if let existing: Directory = try ignoring(ENOENT, in: { try Directory(root: path) }) {
            try ignoring(EACCES, EINVAL, EROFS) { try existing.openParent().sync() }
            return existing
        }
        // The owner must be able to pass through the parents that root creates.
        let parent: Directory = try makeDirectory(path.parent, owner: owner, permissions: owner == nil ? 0o700 : 0o755)
        return try parent.ensureDirectory(path.name, permissions: permissions, inheritingOwner: false)
    }

    private static func ownership(_ text: String) throws -> Ownership {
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
            if let child: Directory = try? directory.openDirectory(name) {
                discard(child)
            } else {
                try? directory.remove(name)
            }
        }
        try? directory.openParent().remove(directory.path.name, isDirectory: true)
    }
}
