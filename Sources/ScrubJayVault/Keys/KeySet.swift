import ScrubJayFiles

/// The class keys of one app's files, or of one group's keychain items. They all hang on one small file in the home.
///
/// A class key derives from the file's seed and the device's key of that class, so the file can be made while the
/// device is locked. Keys that cannot be derived are stored, wrapped: `unlessOpen`, and those that come from a backup or
/// from before the device's rotation.
package struct KeySet: Sendable {
    package enum Purpose: String, CaseIterable, Sendable {
        case files, keychain

        package var fileName: BytePath { "\(rawValue).key".bytePath }
        var kind: Record.Kind { self == .files ? .filesKeys : .keychainKeys }
    }

    /// Starts the names of the fields that are for the device's next keys.
    private static let nextPrefix: String = "next-"

    package let id: String
    package let owner: KeyOwner
    let always: SecretBytes
    /// That of the device's keys with which it was opened.
    let generation: String
    /// The fields that are for those keys.
    let record: Record
    private let path: BytePath
    private let seed: SecretBytes

    /// Nil if the owner has no such keys.
    init?(_ purpose: Purpose, of owner: KeyOwner, in home: Home, access: KeyAccess, name: BytePath? = nil) throws {
        let name = name ?? purpose.fileName
        guard let stored = try home.read(purpose.kind, name: name, of: owner) else { return nil }
        let path = home.directory.path.appending(owner.description.bytePath).appending(name)
        var (present, next) = (Record(stored.kind), Record(stored.kind))
        for (name, value) in stored.fields {
            name.hasPrefix(Self.nextPrefix)
                ? next.add(String(name.dropFirst(Self.nextPrefix.count)), value) : present.add(name, value)
        }
        let isNext = try !next.fields.isEmpty && Self.opened("seed", in: next, of: owner, with: access.always) != nil
        self.owner = owner
        self.path = path
        record = isNext ? next : present
        generation = access.generation
        seed = try Self.open("seed", in: record, of: owner, with: access.always, path: path)
        always = try Self.key(.always, seed: seed, deviceKey: access.always, record: record, owner: owner, path: path)
        id = try always.keyID()
    }

    /// The owner's keys, made if there are none, and durable. Needs the home's exclusive lock.
    /// `restored` gives the keys of another home.
    static func establish(
        _ purpose: Purpose, of owner: KeyOwner, in home: Home, access: KeyAccess, name: BytePath? = nil,
        restored: [KeyClass: SecretBytes] = [:], isRotationDue: Bool = false
    ) throws -> KeySet {
        if let existing = try KeySet(purpose, of: owner, in: home, access: access, name: name) {
            try home.preparedFolder(of: owner)
            return existing
        }
        var record = try newRecord(purpose, of: owner, access: access, storing: restored)
        if isRotationDue { record.add("carried", "restored") }
        try home.write(record, name: name ?? purpose.fileName, of: owner, predecessor: .refuse)
        guard let stored = try KeySet(purpose, of: owner, in: home, access: access, name: name) else {
            throw ScrubJayError.readBack(home.directory.path.appending(owner.description.bytePath))
        }
        return stored
    }

    /// The keys that are not given are new.
    static func newRecord(
        _ purpose: Purpose, of owner: KeyOwner, access: KeyAccess, storing keys: [KeyClass: SecretBytes] = [:]
    ) throws -> Record {
        var record = Record(purpose.kind)
        func add(_ name: String, _ secret: SecretBytes, under key: SecretBytes) throws {
            record.add(name, try key.seal(secret, context: "\(owner) \(purpose.kind.name) \(name)"))
        }
        let seed: SecretBytes = try .random()
        record.add("id", try (keys[.always] ?? derive(.always, seed: seed, deviceKey: access.always)).keyID())
        try add("seed", seed, under: access.always)
        for keyClass in KeyClass.allCases where keyClass != .unlessOpen {
            if let key = keys[keyClass] { try add("key-\(keyClass.rawValue)", key, under: access.key(keyClass)) }
        }
        if purpose == .files {
            let identity = try X25519Identity(keys[.unlessOpen] ?? .random())
            let (share, key): ([UInt8], SecretBytes) = try access.unlessOpen.newWrappingKey()
            record.add("share-B", share)
            try add("key-B", identity.secret, under: key)
            try add("public-B", SecretBytes(copying: identity.recipient.bytes), under: seed)
        }
        return record
    }

    /// The id of the owner's keys, which needs no key at all; nil if there are none.
    package static func id(_ purpose: Purpose, of owner: KeyOwner, in home: Home) throws -> String? {
        try home.read(purpose.kind, name: purpose.fileName, of: owner)?["id"]
    }

    /// The name of file keys that were restored beside the app's present ones. They open data, and protect none.
    static func spareName(id: String) -> BytePath { "files-\(id).key".bytePath }

    package static func spareNames(of owner: KeyOwner, in home: Home) throws -> [BytePath] {
        try home.folder(of: owner)?.names(startingWith: "files-").filter { $0.removing(suffix: ".key") != nil } ?? []
    }

    /// The ids of all of the owner's file keys, the present ones first.
    package static func fileKeyIDs(of owner: KeyOwner, in home: Home) throws -> [String] {
        try ([Purpose.files.fileName] + spareNames(of: owner, in: home)).compactMap {
            try home.read(.filesKeys, name: $0, of: owner)?["id"]
        }
    }

    /// Whether they came from a backup.
    var isRestored: Bool { record["key-\(KeyClass.always.rawValue)"] != nil && record["carried"] != "own" }

    /// A class key. `access` must be of this set's generation.
    func key(_ keyClass: KeyClass, access: KeyAccess) throws -> SecretBytes {
        try key(keyClass, deviceKey: access.key(keyClass))
    }

    /// The same, given the device's key of that class.
    func key(_ keyClass: KeyClass, deviceKey: SecretBytes) throws -> SecretBytes {
        try Self.key(keyClass, seed: seed, deviceKey: deviceKey, record: record, owner: owner, path: path)
    }

    /// All that its purpose has, of the classes that `access` has.
    func keys(_ purpose: Purpose, access: KeyAccess) throws -> [KeyClass: SecretBytes] {
        try access.keys.keys.filter { $0 != (purpose == .files ? .passcodeSet : .unlessOpen) }.reduce(into: [:]) {
            $0[$1] = try key($1, access: access)
        }
    }

    /// A record that opens under the device's present keys and under its next ones.
    func bridged(_ purpose: Purpose, from present: KeyAccess, to next: KeyAccess) throws -> Record {
        var carried = try Self.newRecord(purpose, of: owner, access: next, storing: keys(purpose, access: present))
        carried.add("carried", isRestored ? "restored" : "own")
        return carried.fields.reduce(into: record) { $0.add(Self.nextPrefix + $1.name, $1.value) }
    }

    func unlessOpenRecipient() throws -> X25519Recipient {
        X25519Recipient(
            bytes: try Self.open("public-B", in: record, of: owner, with: seed, path: path).withBytes(Array.init))
    }

    private static func key(
        _ keyClass: KeyClass, seed: SecretBytes, deviceKey: SecretBytes, record: Record, owner: KeyOwner, path: BytePath
    ) throws -> SecretBytes {
        let name = "key-\(keyClass.rawValue)"
        // A stored key of that class dies with the passcode.
        guard record[name] != nil,
            try keyClass != .passcodeSet || opened(name, in: record, of: owner, with: deviceKey) != nil
        else { return try derive(keyClass, seed: seed, deviceKey: deviceKey) }
        let wrapping: SecretBytes? =
            keyClass == .unlessOpen
            ? try naming(path) { try X25519Identity(deviceKey).wrappingKey(share: record.bytes("share-B")) } : deviceKey
        return try open(name, in: record, of: owner, with: wrapping, path: path)
    }

    private static func derive(_ keyClass: KeyClass, seed: SecretBytes, deviceKey: SecretBytes) throws -> SecretBytes {
        try SecretBytes(joining: [seed, deviceKey]).derive("scrubjay 1 class \(keyClass.rawValue)")
    }

    private static func open(
        _ name: String, in record: Record, of owner: KeyOwner, with key: SecretBytes?, path: BytePath
    ) throws -> SecretBytes {
        try naming(path) {
            guard let secret = try opened(name, in: record, of: owner, with: key), secret.count == 32 else {
                throw ScrubJayError.damaged("its \(name) does not open; it may be from another home or app")
            }
            return secret
        }
    }

    private static func opened(_ name: String, in record: Record, of owner: KeyOwner, with key: SecretBytes?) throws
        -> SecretBytes?
    {
        try key?.open(record.bytes(name), context: "\(owner) \(record.kind.name) \(name)")
    }
}
