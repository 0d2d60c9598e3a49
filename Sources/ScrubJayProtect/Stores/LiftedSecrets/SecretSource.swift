import ScrubJayFiles
import ScrubJayFindings
import ScrubJayFormats
import ScrubJayVault

/// Gives a program what was lifted from its files, without writing any of it to disk.
package struct SecretSource {
    let store: AppStore

    package init(store: AppStore) {
        self.store = store
    }

    /// A file with its lifted secrets in place. It may be plain or protected, or gone. Nil if nothing is known of it.
    package func contents(of given: BytePath) throws -> [UInt8]? {
        let path = try given.confined()
        return try contents(of: path, items: items(of: path))
    }

    private func contents(of path: BytePath, items: [LiftedItem]) throws -> [UInt8]? {
        let entries = try entries(of: path, items: items)
        let bytes = try stored(path, limit: entries.isEmpty ? 1 << 30 : EditableDocument.sizeLimit)
        guard !entries.isEmpty else { return bytes }
        return try naming(store.root.appending(path)) {
            try EditableDocument.restoring(entries, into: bytes ?? [], name: path)
        }
    }

    /// The variables that were lifted from a dotenv file.
    package func environment(from given: BytePath) throws -> [(name: String, value: [UInt8])] {
        let path = try given.confined()
        var entries = try entries(of: path, items: items(of: path))
        // There its secrets have gone back into the file, and a start line that worked before must go on working.
        if entries.isEmpty, try store.transparentClass(of: path) != nil,
            let bytes = try stored(path, limit: EditableDocument.sizeLimit)
        {
            let root = try naming(path) { try EditableDocument(bytes, name: path).document.root }
            entries = (root?.children ?? []).filter { !$0.isContainer }.map {
                LiftedEntry(keyPath: $0.key.lossyText, value: $0.bytes, origin: [])
            }
        }
        guard !entries.isEmpty else {
            throw ScrubJayError(
                .notFound, "nothing has been lifted from \(path) in \(store.root)",
                hint:
                    "name it as it lies in the container, and migrate with a rule that lifts it; if a logout has cleared its secrets, restore a backup"
            )
        }
        return try entries.map { entry in
            guard Self.isVariableName(entry.keyPath), !entry.value.contains(0) else {
                throw ScrubJayError(
                    .unsupported, "'\(entry.keyPath.printable)' of \(path) cannot be an environment variable",
                    hint: "hand the program the whole file instead")
            }
            return (entry.keyPath, entry.value)
        }
    }

    /// The files that their lifted secrets could not go back into. What cannot be read at all is not among them.
    func conflicts() throws -> [Problem] {
        let secrets = LiftedSecrets(keychain: store.identity.keychain)
        return try secrets.all(in: store.container.scope).files.compactMap { path, items in
            guard
                case .failure(let error as ScrubJayError) = Result(catching: { try contents(of: path, items: items) }),
                error.remedy == .chooseWinner
            else { return nil }
            return Problem(path: path, error: error)
        }
    }

    static func isVariableName(_ name: String) -> Bool { !name.isEmpty && !name.utf8.contains { $0.isAny(of: "/=\0") } }

    private func items(of path: BytePath) throws -> [LiftedItem] {
        let (files, damaged) = try LiftedSecrets(keychain: store.identity.keychain).all(in: store.container.scope)
        try ScrubJayError.throwFirst(of: damaged)
        return files.first { $0.path == path }?.items ?? []
    }

    private func entries(of path: BytePath, items: [LiftedItem]) throws -> [LiftedEntry] {
        let status = try store.directory(holding: path)?.status(of: path.name)
        return try LiftedSecrets(keychain: store.identity.keychain).entries(of: items.map(\.id), in: status)
    }

    /// The plaintext of a file as it lies in the container.
    func stored(_ path: BytePath, limit: Int) throws -> [UInt8]? {
        guard let directory = try store.directory(holding: path) else { return nil }
        if let file = try directory.openFileIfPresent(path.name) {
            if case .database = try Protection(of: file) {
                throw ScrubJayError(.conflict, "\(file.path) is a protected database", remedy: .openAsDatabase)
            }
            return try file.readAll(limit: limit)
        }
        guard let (file, label) = try store.protectedFile(path.name, in: directory) else { return nil }
        let reader = try store.blamingOuter { try store.identity.fileKeys().reader(of: file, label: label) }
        guard reader.size <= limit else {
            throw ScrubJayError(
                .tooLarge, "\(path) is over the limit of \(limit) bytes", hint: "read it as a stream instead")
        }
        var bytes: [UInt8] = []
        bytes.reserveCapacity(Int(reader.size))
        try reader.readAll { bytes += $0 }
        return bytes
    }
}
