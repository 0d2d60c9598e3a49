import ScrubJayTrees

/// The state of a home, for people and monitoring.
public struct DeviceStatus: Sendable {
    /// What the home knows of one app.
    public struct App: Sendable {
        /// Its id.
        public let id: String
        /// Where the home last saw its container. Nil for an app that has only keychain items.
        public let container: BytePath?
        /// Whether this home has written or restored a backup with the app's present keys. Its items may have changed since.
        public let isBackedUp: Bool
        /// Whether it has keys that a rotation would erase: one is unfinished or has not followed the device's, or spares were restored.
        public let needsRotation: Bool
    }

    /// Which classes can be opened now.
    public let lockState: LockState
    /// Whether a passcode is set.
    public let hasPasscode: Bool
    /// Whether `unlock` can work here.
    public let isKeyringAvailable: Bool
    /// The ids of the apps that the home knows.
    public let apps: [String]
    /// Each of them, with its container.
    public let appDetails: [App]
    /// The names of the shared groups.
    public let groups: [String]
    /// The transparent directories on record, and who uses them.
    public let directories: [TransparentDirectory]
    /// The directories in the apps' containers that hold what lost a conflict, as far as they can be seen now.
    public let setAside: [BytePath]
    /// What weakens the protection.
    public let warnings: [String]
    /// What a person must see to.
    public let attention: [Attention]

    /// Looks at a device. It needs the device key, and no unlock.
    public init(of device: Device) throws {
        _ = try device.key(.always)
        let owners = try device.withHome(.shared) { try $0.owners() }
        lockState = try device.lockState
        hasPasscode = try device.hasPasscode
        apps = owners.filter { !$0.isGroup }.map(\.name)
        groups = owners.filter(\.isGroup).map(\.name)
        directories = try AppDirectories.all(on: device).flatMap { try $0.describe(withUsers: true) }
        let unsaved = try device.withHome(.shared) { home in
            let ledger = try BackupLedger(in: home)
            // A damaged record, here and below, is for the commands on that container to report.
            return owners.filter { (try? ledger.covers($0, in: home)) != true }
        }
        appDetails = try owners.filter { !$0.isGroup }.map { app in
            App(
                id: app.name, container: try device.withHome(.shared) { try? InstallRecord(of: app, in: $0)?.path },
                isBackedUp: !unsaved.contains(app),
                needsRotation: (try? FileKeyRotation(of: app, on: device).hasOldKeys()) == true)
        }
        let containers = appDetails.compactMap(\.container)
        // One that is closed, gone or another user's shows nothing.
        setAside = Set(containers + directories.map(\.path)).sorted()
            .filter { (try? Aside.files(in: Directory(root: $0)).isEmpty) == false }.map { $0.appending(Aside.name) }
        isKeyringAvailable = KeyringEntry.obstacle() == nil
        let isRotating: Bool = try device.withHome(.shared) { (try? DeviceRotation.isUnfinished(in: $0)) == true }
        let attempts = try AttemptJournal.all(in: device.directory)
        attention =
            try Self.attention(toBackupsOf: owners, unsaved: unsaved, on: device)
            + Self.attention(toRotationOf: appDetails, isDeviceRotating: isRotating)
            + directories.compactMap(Self.attention) + attempts.compactMap(Self.attention)
        warnings = try Self.warnings(about: device) + attention.map { "\($0.message); \($0.hint)" }
    }

    /// It needs no key, so it can follow a command that has read the device key from a pipe.
    package static func warnings(about device: Device) throws -> [String] {
        var found: [String] = []
        if try !device.hasPasscode {
            found.append(warning(withoutPasscodeOn: device))
        } else if KeyringEntry.obstacle() != nil {
            found.append(
                "the kernel keyring is blocked here, so an unlock made elsewhere is not seen; give each command the passcode"
            )
        }
        if device.keySource.isCommand, try device.directory.status(of: Home.deviceKeyName) != nil {
            found.append("the home still holds a device.key; 'scrubjay key rotate --device' can move the key for good")
        }
        if device.directory.status.permissions & 0o007 != 0 {
            found.append("other users can reach the home; run 'chmod 700' on it")
        }
        return found
    }

    package static func warning(withoutPasscodeOn device: Device) -> String {
        device.keySource == .home
            ? "there is no passcode and the device key is in the home, so a stolen disk with home and data is unprotected"
            : "there is no passcode, so a stolen disk is unprotected if it holds the device key too"
    }
}
