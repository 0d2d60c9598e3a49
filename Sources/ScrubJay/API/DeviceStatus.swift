/// The state of a home, for people and monitoring.
public struct DeviceStatus: Sendable {
    /// Which classes can be opened now.
    public let lockState: LockState
    /// Whether a passcode is set.
    public let hasPasscode: Bool
    /// Whether `unlock` can work here.
    public let isKeyringAvailable: Bool
    /// The ids of the apps that the home knows.
    public let apps: [String]
    /// The names of the shared groups.
    public let groups: [String]
    /// The transparent directories on record, and who uses them.
    public let directories: [TransparentDirectory]
    /// What weakens the protection.
    public let warnings: [String]

    /// Looks at a device. It needs the device key, and no unlock.
    public init(of device: Device) throws {
        _ = try device.key(.always)
        let owners = try device.withHome(.shared) { try $0.owners() }
        lockState = try device.lockState
        hasPasscode = try device.hasPasscode
        apps = owners.filter { !$0.isGroup }.map(\.name)
        groups = owners.filter(\.isGroup).map(\.name)
        directories = try AppDirectories.all(on: device).flatMap { try $0.describe(withUsers: true) }
        isKeyringAvailable = KeyringEntry.obstacle() == nil
        warnings = try Self.warnings(about: device)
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
        if device.directory.status.permissions & 0o007 != 0 {
            found.append("other users can reach the home; run 'chmod 700' on it")
        }
        return found
    }

    package static func warning(withoutPasscodeOn device: Device) -> String {
        device.deviceKeyFile == nil
            ? "there is no passcode and the device key is in the home, so a stolen disk with home and data is unprotected"
            : "there is no passcode, so a stolen disk is unprotected if it holds the device key too"
    }
}
