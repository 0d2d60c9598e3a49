import ScrubJayFiles
import ScrubJayWipe

/// Replaces an app's file keys. The old ones stand beside the new as spares until their data has been re-encrypted.
package struct FileKeyRotation {
    package enum State: Equatable, Sendable {
        case settled
        /// The keys were made before the device's rotation, so an old copy of the home has them.
        case due
        /// The present keys are new, and old ones are still there.
        case unfinished(newID: String)
    }

    private static let retiredPrefix: String = "files-retired-"

    private let app: KeyOwner
    private let device: Device

    package init(of app: KeyOwner, on device: Device) {
        self.app = app
        self.device = device
    }

    /// It needs no key.
    package func state() throws -> State {
        try device.withHome(.shared) { home in
            guard let record = try home.read(.filesKeys, name: KeySet.Purpose.files.fileName, of: app),
                let id = record["id"]
            else { return .settled }
            if record["carried"] ?? record["next-carried"] != nil { return .due }
            let hasRetired = try KeySet.spareNames(of: app, in: home).contains {
                $0.hasPrefix(Self.retiredPrefix) && $0 != Self.retiredName(id: id)
            }
            return hasRetired ? .unfinished(newID: id) : .settled
        }
    }

    package func hasOldKeys() throws -> Bool {
        try state() != .settled || device.withHome(.shared) { try !KeySet.spareNames(of: app, in: $0).isEmpty }
    }

    /// Returns what the wipe of the replaced file reached.
    package func makeNewKeys() throws -> Assurance? {
        try device.withKeys(.exclusive) { home, access in
            guard let old = try KeySet(.files, of: app, in: home, access: access) else { return nil }
            let (folder, name) = (try home.preparedFolder(of: app), Self.retiredName(id: old.id))
            if try folder.status(of: name) == nil {
                try folder.store(old.record.serialized(), as: name, predecessor: .refuse)
            }
            guard try KeySet(.files, of: app, in: home, access: access, name: name)?.id == old.id else {
                throw ScrubJayError.readBack(folder.path.appending(name))
            }
            return try folder.store(
                KeySet.newRecord(.files, of: app, access: access).serialized(), as: KeySet.Purpose.files.fileName,
                predecessor: .wipe)
        }
    }

    /// Wipes all but the present keys. The retired ones go last, since they show that the rotation is unfinished.
    package func eraseOldKeys() throws -> Assurance? {
        try FormerKeys.keep([], of: app, on: device)
        return try device.withHome(.exclusive) { home in
            let names = try KeySet.spareNames(of: app, in: home)
            let isRetired: (BytePath) -> Bool = { $0.hasPrefix(Self.retiredPrefix) }
            return try (names.filter { !isRetired($0) } + names.filter(isRetired)).map {
                try home.wipeKey(named: $0, of: app)
            }.last
        }
    }

    private static func retiredName(id: String) -> BytePath { "\(retiredPrefix)\(id).key".bytePath }
}
