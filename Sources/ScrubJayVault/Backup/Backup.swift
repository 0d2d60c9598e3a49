import ScrubJayFiles

/// What a backup is encrypted to.
public struct BackupKey: Sendable {
    let recipients: [any AgeRecipient]

    /// For age recipients, which begin `age1`.
    public static func recipients(_ texts: [String]) throws -> BackupKey {
        let recipients = texts.compactMap(X25519Recipient.init)
        guard recipients.count == texts.count, (1...256).contains(texts.count) else {
            // The text is not repeated, in case it was the secret half.
            throw ScrubJayError(
                .usage,
                "a backup needs 1 to 256 valid age recipients, which begin age1; ssh keys and plugins are not supported",
                hint: "make a key with 'age-keygen -o KEY'; 'age-keygen -y KEY' prints its recipient")
        }
        return BackupKey(recipients: recipients)
    }

    /// Under a passphrase.
    public static func passphrase(_ passphrase: Passcode) -> BackupKey {
        BackupKey(recipients: [AgePassphrase(passphrase)])
    }
}

/// What opens a backup.
public struct RestoreKey: Sendable {
    let identities: [any AgeIdentity]

    /// The identities in a file such as `age-keygen` writes.
    public static func identityFile(_ path: some PathConvertible) throws -> RestoreKey {
        RestoreKey(identities: try X25519Identity.all(in: path.bytePath))
    }

    /// The passphrase that the backup was made under.
    public static func passphrase(_ passphrase: Passcode) -> RestoreKey {
        RestoreKey(identities: [AgePassphrase(passphrase)])
    }
}

/// What a backup or a restore covered.
public struct BackupSummary: Sendable {
    /// The ids of the apps.
    public internal(set) var apps: [String] = []
    /// The names of the shared groups.
    public internal(set) var groups: [String] = []
    /// How many keychain items were carried.
    public internal(set) var items: Int = 0
    /// The items that were not: in a backup those bound to this device, in a restore those that have another value here.
    public internal(set) var skippedItems: [Keychain.ItemID] = []

    /// The damaged items that a backup had to leave out.
    public internal(set) var problems: [ScrubJayError] = []

    /// Where the file that a backup replaced was kept, since it may hold keys or items that the new one lacks.
    public internal(set) var keptBackup: BytePath?

    mutating func add(_ owner: KeyOwner) {
        guard (owner.isGroup ? groups : apps).last != owner.name else { return }
        if owner.isGroup { groups.append(owner.name) } else { apps.append(owner.name) }
    }
}

/// The plaintext of a backup: for each app or group, its keys and items. Spare keys have sections of their own.
package struct Backup {
    struct Section {
        let owner: KeyOwner
        var identities: [KeyClass: X25519Identity] = [:]
        /// Copies of the home's records, by the names of their files.
        var records: [BytePath: Record] = [:]
        /// Whether the keys are from before the device's rotation.
        var isRotationDue: Bool = false
        var secrets: [Keychain.Secret] = []

        var install: Record? { records[Home.installName] }

        func keyID() throws -> String? { try identities[.always]?.secret.keyID() }
    }

    static let sizeLimit: Int = 1 << 30
    /// The files of an app's folder that it holds as they are.
    static let records: KeyValuePairs<BytePath, Record.Kind> = [
        Home.installName: .installRecord, Home.policyName: .policy, DirectoryRecord.fileName: .directories,
        FormerKeys.fileName: .formerKeys, Home.rootsName: .roots,
    ]

    var sections: [Section] = []

    init() {}

    package init(parsing bytes: [UInt8]) throws {
        for (name, value) in try Record(.backup, parsing: bytes).fields {
            if name == "app" || name == "group" {
                sections.append(Section(owner: try KeyOwner(value, isGroup: name == "group")))
                continue
            }
            let parts: [[UInt8]] = value.split(separator: " ").compactMap { [UInt8](hex: String($0)) }
            let last = sections.count - 1
            if last >= 0, name == "item", parts.count == 2 {
                sections[last].secrets.append(
                    try Keychain.Secret(item: Keychain.Item(encoded: parts[0]), content: parts[1]))
            } else if last >= 0, parts.count == 1, let kind = Self.records.first(where: { $0.key == name.bytePath }) {
                sections[last].records[kind.key] = try Record(kind.value, parsing: parts[0])
            } else if last >= 0, name == "rotation", value == "due" {
                sections[last].isRotationDue = true
            } else if last >= 0, name.hasPrefix("identity-"),
                let kind = ProtectionClass(letter: String(name.dropFirst(9))),
                let identity = try X25519Identity(text: value)
            {
                sections[last].identities[kind.keyClass] = identity
            } else {
                throw ScrubJayError.damaged("it has a field that makes no sense")
            }
        }
        guard sections.allSatisfy({ $0.identities.isEmpty || $0.identities.count == ProtectionClass.allCases.count })
        else {
            throw ScrubJayError.damaged("it lacks a class key")
        }
    }

    func serialized() throws -> [UInt8] {
        var record = Record(.backup)
        for section in sections {
            record.add(section.owner.isGroup ? "group" : "app", section.owner.name)
            for keyClass in KeyClass.allCases {
                if let key = section.identities[keyClass] {
                    record.add("identity-\(keyClass.rawValue)", key.text)
                }
            }
            if section.isRotationDue { record.add("rotation", "due") }
            for (name, copy) in section.records.sorted(by: { $0.key < $1.key }) {
                record.add(name.description, try copy.serialized())
            }
            for secret in section.secrets { record.add("item", "\(secret.item.encoded.hex) \(secret.content.hex)") }
        }
        return try record.serialized()
    }
}
