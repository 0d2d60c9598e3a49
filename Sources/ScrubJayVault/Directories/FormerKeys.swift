import ScrubJayFiles

/// The keys that an app's transparent directories have given up. They are kept until a reset.
///
/// A file that is moved out of such a directory stays under its key, and may lie anywhere on the volume. Each key is
/// sealed under the app's file key of its class, so it needs the same unlock, and goes into a backup as it is.
package struct FormerKeys {
    private struct Key {
        let label: DirectoryLabel
        /// That of the file keys under which it is sealed.
        let keysID: String
        let box: [UInt8]
    }

    static let fileName: BytePath = "former-keys"

    private let app: KeyOwner
    /// The oldest first.
    private var keys: [Key] = []

    package init(of app: KeyOwner, on device: Device) throws {
        self = try device.withHome(.shared) { try Self(of: app, in: $0) }
    }

    private init(of app: KeyOwner, in home: Home) throws {
        try self.init(of: app, from: home.read(.formerKeys, name: Self.fileName, of: app))
    }

    private init(of app: KeyOwner, from record: Record?) throws {
        self.app = app
        keys = try (record?.fields ?? []).map { _, value in
            let words = value.split(separator: " ").map(String.init)
            guard words.count == 4, let label = DirectoryLabel(app: app, protection: words[0], key: words[1]),
                let box = [UInt8](hex: words[3])
            else {
                throw ScrubJayError.damaged("a line is malformed").about(
                    app.description.bytePath.appending(Self.fileName))
            }
            return Key(label: label, keysID: words[2], box: box)
        }
    }

    package var labels: [DirectoryLabel] { keys.map(\.label) }

    /// Nil if the key is not among them.
    func secret(of label: DirectoryLabel, on device: Device) throws -> SecretBytes? {
        guard let key = keys.first(where: { $0.label == label }) else { return nil }
        let sealer = try FileKeys(device: device, app: app).withSpares().first { try $0.id() == key.keysID }
        return try sealer.flatMap { try Self.sealingKey(label, $0).open(key.box, context: label.key.id.hex) }
    }

    /// Durably keeps the keys of these labels, and moves those that it has under the app's present file keys.
    package static func keep(_ labels: [DirectoryLabel], of app: KeyOwner, on device: Device) throws {
        let files = FileKeys(device: device, app: app)
        guard let id = try files.id() else { return }
        let stored = try FormerKeys(of: app, on: device)
        let wanted = stored.keys.filter { $0.keysID != id }.map(\.label) + labels.filter { !stored.labels.contains($0) }
        let sealed: [Key] = try wanted.map { label in
            let box = try sealingKey(label, files).seal(label.secret(on: device), context: label.key.id.hex)
            return Key(label: label, keysID: id, box: box)
        }
        try device.withHome(.exclusive) { try add(sealed, of: app, in: $0) }
        let readBack = try FormerKeys(of: app, on: device)
        for label in wanted where try readBack.secret(of: label, on: device)?.kernelKey() != label.key {
            throw ScrubJayError.readBack(device.home.appending(app.description.bytePath).appending(fileName))
        }
    }

    /// Adds those of a backup. Needs the home's exclusive lock.
    static func restore(_ record: Record, of app: KeyOwner, in home: Home) throws {
        let known = try FormerKeys(of: app, in: home).labels
        try add(FormerKeys(of: app, from: record).keys.filter { !known.contains($0.label) }, of: app, in: home)
    }

    /// Needs the home's exclusive lock.
    package static func erase(of app: KeyOwner, in home: Home) throws { try home.wipeKey(named: fileName, of: app) }

    private static func add(_ new: [Key], of app: KeyOwner, in home: Home) throws {
        guard !new.isEmpty else { return }
        var keys = try FormerKeys(of: app, in: home).keys
        for key in new {
            if let index = keys.firstIndex(where: { $0.label == key.label }) {
                keys[index] = key
            } else {
                keys.append(key)
            }
        }
        var record = Record(.formerKeys)
        for key in keys {
            record.add("key", "\(key.label.protection.rawValue) \(key.label.key.id.hex) \(key.keysID) \(key.box.hex)")
        }
        try home.write(record, name: fileName, of: app, predecessor: .unlink)
    }

    private static func sealingKey(_ label: DirectoryLabel, _ files: FileKeys) throws -> SecretBytes {
        try files.identity(label.protection).secret.derive("scrubjay 1 former key")
    }
}
