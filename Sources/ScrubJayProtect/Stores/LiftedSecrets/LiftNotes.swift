import ScrubJayFiles
import ScrubJayFormats
import ScrubJayVault

/// A line in the marker that says that a secret was lifted.
struct LiftNote: Hashable, Sendable {
    let path: BytePath
    /// With `***` for each key that may itself be a secret or an address.
    let keyPath: String
    /// It stands for the file and the whole key path.
    let digest: String

    init(_ id: Keychain.ItemID, install: [UInt8]) throws {
        path = BytePath(bytes: id.name)
        keyPath = Array(id.account.utf8).split(separator: UInt8(ascii: "/"), omittingEmptySubsequences: false)
            .map { Self.isHarmless($0) ? Array($0).lossyText : "***" }.joined(separator: "/")
        digest = try SHA256.hash(install + id.name.lengthPrefixed + id.account.utf8).prefix(8).hex
    }

    init?(text: String) {
        let words = text.split(separator: " ", omittingEmptySubsequences: false).map(String.init)
        guard words.count == 3, let path = [UInt8](hex: words[1]), let keyPath = [UInt8](hex: words[2]) else {
            return nil
        }
        self.path = BytePath(bytes: path)
        self.keyPath = keyPath.lossyText
        digest = words[0]
    }

    var text: String { "\(digest) \(path.bytes.hex) \(Array(keyPath.utf8).hex)" }

    /// Whether it lay in a list, where its key path may lead to another's value by now.
    var isInList: Bool { keyPath.split(separator: "/").contains { Int($0) != nil } }

    /// Whether a key is made of words, as no token is.
    private static func isHarmless(_ key: ArraySlice<UInt8>) -> Bool {
        guard key.count <= 64, key.allSatisfy({ $0.isAlphanumeric || $0.isAny(of: "_-. $") }) else { return false }
        return key.split { !$0.isAlphanumeric }.allSatisfy { word in
            let humps = zip(word, word.dropFirst()).count { $0.isLowercase && $1.isUppercase }
            let isWords =
                !word.contains(where: \.isDigit) && humps * 4 <= word.count && word.count < (humps > 0 ? 32 : 14)
            return word.count < 7 || isWords
        }
    }
}

/// Keeps the marker's notes, by which a secret that is neither in its file nor in the keychain is noticed.
struct LiftNotes {
    let store: AppStore

    /// Durably notes secrets that are about to be lifted.
    func add(_ ids: [Keychain.ItemID]) throws {
        guard let marker = try Marker(in: store.container.root) else { return }
        var known = Set(marker.lifted)
        let notes = try ids.map { try LiftNote($0, install: marker.id) }
        try write(marker.lifted + notes.filter { known.insert($0).inserted }, in: marker)
    }

    /// Drops the notes of secrets that have left the keychain: those that are back in their file, and those `settled`.
    func prune(settled: [Keychain.ItemID]) throws {
        guard let marker = try Marker(in: store.container.root), !marker.lifted.isEmpty else { return }
        let known = try Set(settled.map { try LiftNote($0, install: marker.id) })
        try prune(isSettled: known.contains)
    }

    func prune(isSettled: (LiftNote) throws -> Bool) throws {
        guard let marker = try Marker(in: store.container.root), !marker.lifted.isEmpty else { return }
        let absent = try absentFromKeychain(marker)
        let stay = try Set(absentFromFiles(absent.filter { try !isSettled($0) }, marker))
        let gone = Set(absent).subtracting(stay)
        try write(marker.lifted.filter { !gone.contains($0) }, in: marker)
    }

    /// The secrets that are nowhere.
    func missing() throws -> [(note: LiftNote, error: ScrubJayError)] {
        // A marker that cannot be read is no damage to the data.
        guard let marker = try? Marker(in: store.container.root) else { return [] }
        let absent = try absentFromKeychain(marker)
        return try (absentFromFiles(absent.filter { !$0.isInList }, marker) + absent.filter(\.isInList)).map { note in
            let error = ScrubJayError(
                .notFound,
                "\(store.root.appending(note.path)): '\(note.keyPath.printable)' was lifted from it, and the keychain does not have it",
                hint:
                    "restore a backup that has it, or write it into the file and migrate again; if it is no longer needed, give it a keychain item with an empty value"
            )
            return (note, error)
        }
    }

    /// A keychain that cannot be listed may have any of them. Whoever reads it reports that.
    private func absentFromKeychain(_ marker: Marker) throws -> [LiftNote] {
        guard !marker.lifted.isEmpty, let items = try LiftedSecrets(keychain: store.identity.keychain).listing(),
            items.damaged.isEmpty
        else { return [] }
        let present = try Set(items.items.map { try LiftNote($0.id, install: marker.id).digest })
        return marker.lifted.filter { !present.contains($0.digest) }
    }

    private func absentFromFiles(_ notes: [LiftNote], _ marker: Marker) throws -> [LiftNote] {
        try Dictionary(grouping: notes, by: \.path).sorted { $0.key < $1.key }.flatMap { path, notes in
            // A file that cannot be read gives the app no secret either.
            let document = try? SecretSource(store: store).stored(path.confined(), limit: EditableDocument.sizeLimit)
                .map { try EditableDocument($0, name: path) }
            let present = try Set(
                (document?.keyPaths ?? []).map { try LiftNote(LiftedSecrets.id(of: $0, in: path), install: marker.id) })
            return notes.filter { !present.contains($0) }
        }
    }

    private func write(_ notes: [LiftNote], in marker: Marker) throws {
        guard notes != marker.lifted else { return }
        var changed = marker
        changed.lifted = notes
        try changed.rewrite(in: store.container.root)
    }
}
