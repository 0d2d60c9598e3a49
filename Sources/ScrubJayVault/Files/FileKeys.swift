import ScrubJayFiles
import ScrubJayWipe
import Synchronization

/// One app's file keys, for the length of one operation. A class key is fetched when it is first needed.
package final class FileKeys: Sendable {
    private struct State {
        var set: KeySet?
        var isDurable: Bool = false
        var identities: [ProtectionClass: X25519Identity] = [:]
    }

    package let device: Device
    package let app: KeyOwner
    private let state: Mutex<State> = Mutex(State())

    package init(device: Device, app: KeyOwner) {
        self.device = device
        self.app = app
    }

    /// Nil if the app has no file keys.
    package func id() throws -> String? { try state.withLock { try existingKeySet(&$0)?.id } }

    /// Makes sure that new data of this class can be written, creating the app's keys if it has none.
    package func prepareToWrite(_ protection: ProtectionClass) throws { _ = try recipient(protection) }

    package func identity(_ protection: ProtectionClass) throws -> X25519Identity {
        try state.withLock { state in
            if let known = state.identities[protection] { return known }
            let deviceKey = try device.key(protection.keyClass)
            let identity = try X25519Identity(
                keySet(&state).key(protection.keyClass, deviceKey: deviceKey))
            state.identities[protection] = identity
            return identity
        }
    }

    /// Starts a protected file in an empty draft.
    package func writer(to draft: Draft, protection: ProtectionClass) throws -> AgeWriter {
        let (recipient, id): (X25519Recipient, String) = try recipient(protection)
        draft.holdsPlaintext = false
        return try AgeWriter(
            to: draft.file, recipients: [recipient], extra: [FileLabel(protection: protection, keyID: id).stanza])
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
        guard let reader = try AgeReader(file, identities: [identity]) else {
            throw ScrubJayError.damaged("its header does not open with the key that it names").about(file.path)
        }
        return reader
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

    package func areRestored() throws -> Bool { try state.withLock { try existingKeySet(&$0)?.isRestored == true } }

    /// An identity file for stock age, with the key of every class.
    package func identityFile() throws -> String {
        let id = try state.withLock { try keySet(&$0).id }
        return try ProtectionClass.allCases.reduce("# scrubjay keys of \(app.name), id \(id)\n") {
            $0 + "# class \($1.rawValue)\n\(try identity($1).text)\n"
        }
    }

    private func identity(_ protection: ProtectionClass, for path: BytePath, matches: (String?) -> Bool) throws
        -> X25519Identity
    {
        guard matches(try id()) else {
            throw ScrubJayError.unknownKey(path, app.name)
        }
        do {
            return try identity(protection)
        } catch let error as ScrubJayError where error.code == .locked {
            throw error.about("cannot open \(path)")
        }
    }

    private func recipient(_ protection: ProtectionClass) throws -> (X25519Recipient, String) {
        let set = try state.withLock { state in
            if state.isDurable { return try keySet(&state) }
            // First, so that a locked device leaves the home as it was.
            if protection != .completeUnlessOpen { _ = try device.key(protection.keyClass) }
            let access = try KeySet.Access(device)
            let set: KeySet = try device.withHome(.exclusive) {
                try .establish(.files, of: app, in: $0, access: access)
            }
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
            let access = try KeySet.Access(device)
            state.set = try device.withHome(.shared) { try KeySet(.files, of: app, in: $0, access: access) }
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
            hint: "use the home that protected it, or restore that home's backup; keys that were reset are gone")
    }
}
