import ScrubJay
import ScrubJayFormats

/// Shows the home.
enum StatusCommand {
    static func run(_ arguments: Arguments) throws -> Exit {
        let device = try arguments.device()
        let status = try DeviceStatus(of: device)
        let names: ([String]) -> String = { $0.isEmpty ? "none" : $0.joined(separator: ", ") }
        let apps: [JSONValue] = status.appDetails.map {
            .members([
                "app": $0.id, "container": $0.container?.jsonText, "backedUp": $0.isBackedUp,
                "needsRotation": $0.needsRotation,
            ])
        }
        let state =
            status.lockState == .beforeFirstUnlock ? "locked, before the first unlock" : status.lockState.rawValue
        let lines: [String] = [
            "home:        \(device.home)", "state:       \(state)",
            "passcode:    \(status.hasPasscode ? "set" : "none")",
            "device key:  \(device.keySource.file ?? (device.keySource.isCommand ? "from a command" : "in the home"))",
            "apps:        \(names(status.apps))", "groups:      \(names(status.groups))",
        ]
        let details: [[String]] = [
            status.appDetails.compactMap { app in app.container.map { "container:   \($0) (\(app.id))" } },
            status.directories.map(describe), status.setAside.map { "set aside:   \($0)" },
            status.warnings.map { "warning: \($0)" },
        ]
        let attention: [JSONValue] = status.attention.map {
            .members([
                "reason": $0.reason.rawValue, "app": $0.app, "path": $0.path?.jsonText, "message": $0.message,
                "hint": $0.hint,
            ])
        }
        try arguments.report(
            .members([
                "home": device.home.jsonText, "state": status.lockState.rawValue,
                "locked": status.lockState != .unlocked, "passcode": status.hasPasscode,
                "deviceKeyFile": device.keySource.file?.jsonText,
                "deviceKeyCommand": device.keySource.isCommand ? true : nil, "keyring": status.isKeyringAvailable,
                "apps": status.apps, "appDetails": apps, "groups": status.groups, "warnings": status.warnings,
                "directories": status.directories.map(JSONForms.command.json),
                "setAside": status.setAside.map(\.json), "attention": attention,
            ]), text: lines + details.joined())
        return arguments.has(.needsAttention) && !attention.isEmpty ? .findings : .done
    }

    private static func describe(_ directory: TransparentDirectory) -> String {
        let users = directory.users.isEmpty ? "" : ", in use by \(directory.users.joined(separator: ", "))"
        let volume = directory.volume.map { isMounted, usage in
            ", on a volume that is \(isMounted ? "mounted" : "not mounted")"
                + (usage.map { " and \($0.percentUsed)% full" } ?? "")
        }
        return
            "directory:   \(directory.path) (\(directory.app), \(directory.protection.rawValue)): \(directory.state.rawValue)\(volume ?? "")\(users)"
    }
}
