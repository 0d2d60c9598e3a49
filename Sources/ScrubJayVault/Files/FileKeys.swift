import ScrubJayFiles
import ScrubJayWipe
import Synchronization

/// One app's file keys, for the length of one operation. A class key is fetched when it is first needed.
package final class FileKeys: Sendable {
    private struct State {
        var set: KeySet?
        var spares: [FileKeys]?
        var isDurable: Bool = false
        var identities: [ProtectionClass: X25519Identity] = [:]
    }

    private static let armorLimit: Int = 1 << 28

    package let device: Device
    package let app: KeyOwner
    /// For spare keys, their file in the home.
    private let spareName: BytePath?
    private let state: Mutex<State> = Mutex(State())

    package init(device: Device, app: KeyOwner, spareName: BytePath? = nil) {
        self.device = device
        self.app = app
        self.spareName = spareName
    }

    /// These keys, followed by the app's spare ones. Empty if it has none.
    func withSpares() throws -> [FileKeys] {
        guard try id() != nil else { return [] }
        return try [self]
            + state.withLock { state in
                let spares =
                    try state.spares
                    ?? device.withHome(.shared) { try KeySet.spareNames(of: app, in: $0) }.map {
                        FileKeys(device: device, app: app, spareName: $0)
                    }
                state.spares = spares
                return spares
            }
    }

    /// Whether any of the app's keys has an id that `matches`.
    package func holds(_ matches: (String?) -> Bool) throws -> Bool { try keys(where: matches) != nil }

    /// Nil if the app has no file keys.
    package func id() throws -> String? { try state.withLock { try existingKeySet(&$0)?.id } }

    /// Makes sure that new data of this class can be written, creating the app's keys if it has none.
    package func prepareToWrite(_ protection: ProtectionClass) throws { _ = try recipient(protection) }

    package func identity(_ protection: ProtectionClass) throws -> X25519Identity {
        try state.withLock { state in
            if let known = state.identities[protection] { return known }
            while true {
                let (access, set) = try (KeyAccess(device, classes: [protection.keyClass]), keySet(&state))
                // Keys of two generations would derive one that nobody can derive again.
                guard set.generation == access.generation else {
                    state.set = nil
                    continue
                }
                let identity = try X25519Identity(set.key(protection.keyClass, access: access))
                state.identities[protection] = identity
                return identity
            }
        }
    }

    /// Starts a protected file in an empty draft. `dataSize` is for a file that had holes.
    package func writer(to draft: Draft, protection: ProtectionClass, dataSize: Int64? = nil) throws -> AgeWriter {
        let (recipient, id): (X25519Recipient, String) = try recipient(protection)
        draft.holdsPlaintext = false
        let label = FileLabel(protection: protection, keyID: id, dataSize: dataSize)
        return try AgeWriter(to: draft.file, recipients: [recipient], extra: label.stanzas)
    }

    /// Opens what `writer` wrote. It goes through the class key, except where that is locked away by design.
    package func readBack(_ file: File, fileKey: SecretBytes?) throws -> AgeReader {
        guard case .file(let label) = try Protection(of: file) else { throw ScrubJayError.readBack(file.path) }
        guard label.protection == .completeUnlessOpen, let fileKey else { return try reader(of: file, label: label) }
        let header = try AgeHeader(of: file)
        try header.authenticate(with: fileKey)
        return try AgeReader(file, header: header, fileKey: fileKey)
    }

    package func reader(of file: File, label: FileLabel) throws -> AgeReader {
        let identity = try identity(label.protection, for: file.path) { $0 == label.keyID }
        let binary = try label.isImplied ? AgeArmor.removed(from: file, limit: Self.armorLimit) : file
        guard let reader = try AgeReader(binary, identities: [identity]) else {
            throw ScrubJayError.damaged("its header does not open with the key that it names").about(file.path)
        }
        return reader
    }

    /// The label that an age file would have if another program has encrypted it to one of the app's keys.
    ///
    /// - Throws: `locked` if only a key that is locked could tell.
    package func impliedLabel(of file: File) throws -> FileLabel? {
        let candidates = try withSpares()
        guard !candidates.isEmpty, let header = try Self.wellFormedHeader(of: file),
            header.stanzas.contains(where: { $0.arguments.first == "X25519" }),
            !header.stanzas.contains(where: { $0.arguments.first == "scrubjay" })
        else { return nil }
        var lock: ScrubJayError?
        for keys in candidates {
            for protection in ProtectionClass.allCases.reversed() {
                do {
                    guard try header.fileKey(for: keys.identity(protection)) != nil, let id = try keys.id() else {
                        continue
                    }
                    return FileLabel(protection: protection, keyID: id, isImplied: true)
                } catch let error as ScrubJayError where error.code == .locked {
                    lock = error.about("cannot tell whether \(file.path) is under a key of \(app.name)")
                } catch let error as ScrubJayError where error.code == .damaged && error.subject == nil {
                    // Nobody can open it.
                    return nil
                }
            }
        }
        if let lock { throw lock }
        return nil
    }

    /// Throws if an age file without our label is malformed, or is one of ours whose label was damaged.
    package func requireForeign(_ file: File) throws {
        guard try file.read(count: AgeHeader.firstLine.count, at: 0) == AgeHeader.firstLine else { return }
        let header = try naming(file.path) { try AgeHeader(of: file) }
        guard let id = try id(),
            header.stanzas.contains(where: { $0.arguments.last?.hasSuffix(id) == true })
        else { return }
        throw ScrubJayError.malformedHeader.about(file.path)
    }

    package func newDatabaseKey(_ protection: ProtectionClass, wasInWALMode: Bool) throws -> DatabaseKey {
        guard protection != .completeUnlessOpen else {
            throw ScrubJayError(
                .usage, "a database cannot be of class complete-unless-open",
                hint: "use complete, until-first-unlock or none")
        }
        let id = try recipient(protection).1
        return try databaseKey(DatabaseSalt(protection: protection, keyID: id, wasInWALMode: wasInWALMode), path: "")
    }

    package func databaseKey(_ salt: DatabaseSalt, path: BytePath) throws -> DatabaseKey {
        DatabaseKey(key: try rawKey(salt, path: path), salt: salt.bytes)
    }

    package func rawKey(_ salt: DatabaseSalt, path: BytePath) throws -> SecretBytes {
        try identity(salt.protection, for: path, matches: salt.isUnder).secret.derive(
            "scrubjay 1 database", salt: salt.bytes)
    }

    /// The key with which the kernel encrypts the app's transparent directories of a class.
    package func directoryKey(_ protection: ProtectionClass) throws -> SecretBytes {
        try identity(protection).secret.derive("scrubjay 1 directory", count: 64)
    }

    /// Whether any of the app's keys came from a backup.
    package func areRestored() throws -> Bool {
        try state.withLock { try existingKeySet(&$0)?.isRestored == true } || withSpares().count > 1
    }

    /// An identity file for stock age, with the key of every class.
    package func identityFile() throws -> String {
        _ = try state.withLock { try keySet(&$0) }
        return try withSpares().map { keys in
            try ProtectionClass.allCases.reduce("# scrubjay keys of \(app.name), id \(keys.id() ?? "")\n") {
                $0 + "# class \($1.rawValue)\n\(try keys.identity($1).text)\n"
            }
        }.joined()
    }

    private static func wellFormedHeader(of file: File) throws -> AgeHeader? {
        do {
            return try AgeHeader(of: AgeArmor.removed(from: file, limit: armorLimit))
        } catch let error as ScrubJayError where error.code == .damaged || error.code == .tooLarge {
            return nil
        }
    }

    private func keys(where matches: (String?) -> Bool) throws -> FileKeys? {
        try matches(id()) ? self : withSpares().first { try matches($0.id()) }
    }

    private func identity(_ protection: ProtectionClass, for path: BytePath, matches: (String?) -> Bool) throws
        -> X25519Identity
    {
        guard let keys = try keys(where: matches) else { throw ScrubJayError.unknownKey(path, app.name) }
        do {
            return try keys.identity(protection)
        } catch let error as ScrubJayError where error.code == .locked {
            throw error.about("cannot open \(path)")
        }
    }

    private func recipient(_ protection: ProtectionClass) throws -> (X25519Recipient, String) {
        let set = try state.withLock { state in
            if state.isDurable { return try keySet(&state) }
            // First, so that a locked device leaves the home as it was.
            if protection != .completeUnlessOpen { _ = try device.key(protection.keyClass) }
            let set: KeySet = try device.withKeys(.exclusive) { try .establish(.files, of: app, in: $0, access: $1) }
            if set.id != state.set?.id { state.identities = [:] }
            state.set = set
            state.isDurable = true
            return set
        }
        return (
            try protection == .completeUnlessOpen ? set.unlessOpenRecipient() : identity(protection).recipient, set.id
        )
    }

    private func existingKeySet(_ state: inout State) throws -> KeySet? {
        if state.set == nil {
            state.set = try device.withKeys(.shared) {
                try KeySet(.files, of: app, in: $0, access: $1, name: spareName)
            }
        }
        return state.set
    }

    private func keySet(_ state: inout State) throws -> KeySet {
        guard let set = try existingKeySet(&state) else {
            throw ScrubJayError(
                .notFound, "the home \(device.home) has no file keys for \(app.name)",
                hint: "check the app id; keys are made when an app's first file is protected")
        }
        return set
    }
}

extension ScrubJayError {
    package static func unknownKey(_ path: BytePath, _ app: String) -> ScrubJayError {
        ScrubJayError(
            .unknownKey, "\(path) is protected under a key that this home does not hold for \(app)",
            hint:
                "use the home that protected it, or restore a backup of its time; keys that were reset or rotated are gone"
        )
    }
}

extension FileKeys {
    /// The label of a file that was planned as a protected one.
    package func label(of file: File) throws -> FileLabel {
        if case .file(let label) = try Protection(of: file) { return label }
        guard let implied = try impliedLabel(of: file) else { throw ScrubJayError.changed(file.path) }
        return implied
    }

    package func reader(of file: File) throws -> AgeReader { try reader(of: file, label: label(of: file)) }
}
