/// An app's protected files, by their plain names.
struct AppFiles {
    let store: AppStore

    func open(_ given: BytePath) throws -> ProtectedFileReader? {
        let path = try given.confined()
        guard let directory = try store.directory(holding: path) else { return nil }
        guard let (file, label) = try store.protectedFile(path.name, in: directory) else {
            if let protection = try DirectoryLabel(around: directory)?.protection {
                return try directory.openFileIfPresent(path.name).map {
                    ProtectedFileReader(
                        try PlainContent($0), protection: protection, gate: store.gate(protection, $0.path))
                }
            }
            try requireNoPlainFile(path.name, in: directory)
            return nil
        }
        let reader = try store.blamingOuter { try store.identity.fileKeys().reader(of: file, label: label) }
        return ProtectedFileReader(reader, protection: label.protection, gate: store.gate(label.protection, file.path))
    }

    func create(_ given: BytePath, protection wanted: ProtectionClass?, fallsBack: Bool) throws -> ProtectedFileWriter {
        let path = try given.confined()
        if let protection = try store.transparentClass(of: path) {
            return try createOrdinary(path, protection: protection)
        }
        let keys = store.identity.fileKeys()
        let protection = try availableClass(for: path, wanted: wanted ?? usualClass(of: path), fallsBack: fallsBack)
        let (lock, directory) = try store.prepareToCreate(path)
        // It has waited for the lock, perhaps while the directory was converted.
        if try DirectoryLabel(around: directory) != nil {
            return try create(given, protection: wanted, fallsBack: fallsBack)
        }
        try requireNoPlainFile(path.name, in: directory)
        try keys.prepareToWrite(protection)
        let old = try store.protectedFile(path.name, in: directory)
        if let old, try !keys.holds({ $0 == old.label.keyID }) {
            throw ScrubJayError.unknownKey(old.file.path, keys.app.name)
        }
        return try ProtectedFileWriter(
            path.name.protectedName, in: directory, protection: protection, keys: keys,
            metadata: metadata(replacing: old?.file, in: directory),
            wipesPredecessor: old.map { $0.label.protection != protection } ?? false, lock: lock,
            gate: store.gate(protection, store.root.appending(path)))
    }

    func remove(_ given: BytePath) throws -> Bool {
        let path = try given.confined()
        return try withExtendedLifetime(store.main.lock(.shared, wait: true)) {
            guard let directory = try store.directory(holding: path) else { return false }
            let isOrdinary =
                try DirectoryLabel(around: directory) != nil && directory.status(of: path.name)?.kind == .regular
            guard try isOrdinary || store.protectedFile(path.name, in: directory) != nil else { return false }
            try Replacer.perform {
                $0.sources = [try Claim(isOrdinary ? path.name : path.name.protectedName, in: directory)]
            }
            return true
        }
    }

    func setExcludedFromBackup(_ isExcluded: Bool, at given: BytePath) throws {
        let path = try given.confined()
        let parent = try Tree(root: store.container.root).directory(at: path.parent)
        let file =
            try parent.status(of: path.name)?.kind == .directory
            ? parent.openDirectory(path.name).file
            : store.protectedFile(path.name, in: parent)?.file ?? parent.openFile(path.name)
        try file.setExcludedFromBackup(isExcluded)
        try file.sync()
    }

    /// In a transparent directory, a file has its own name and the directory's class.
    private func createOrdinary(_ path: BytePath, protection: ProtectionClass) throws -> ProtectedFileWriter {
        let (lock, directory) = try store.prepareToCreate(path)
        let fullPath = store.root.appending(path)
        guard try DirectoryLabel(around: directory) != nil else { throw ScrubJayError.changed(fullPath) }
        if try store.protectedFile(path.name, in: directory) != nil {
            throw ScrubJayError.unfinishedConversion(fullPath)
        }
        return try ProtectedFileWriter(
            path.name, in: directory, protection: protection, keys: nil,
            metadata: metadata(replacing: directory.openFileIfPresent(path.name), in: directory),
            wipesPredecessor: false,
            lock: lock, gate: store.gate(protection, fullPath))
    }

    /// The stronger of the class that the file has and the one that its rule names; without either, `complete`.
    private func usualClass(of path: BytePath) throws -> ProtectionClass {
        let present = try store.directory(holding: path).flatMap { try store.protectedFile(path.name, in: $0) }
        let classes = try [present?.label.protection, store.namedClass(of: path)].compactMap { $0 }
        return classes.max { $0.isWeaker(than: $1) } ?? .complete
    }

    /// Whether there is a protected file of that name, with anything in it. It needs no unlock.
    func hasContent(_ given: BytePath) throws -> Bool {
        let path = try given.confined()
        guard let directory = try store.directory(holding: path) else { return false }
        if let (file, _) = try store.protectedFile(path.name, in: directory) { return try !AgeReader.isEmpty(file) }
        return try directory.status(of: path.name)?.size ?? 0 > 0
    }

    private func availableClass(for path: BytePath, wanted: ProtectionClass, fallsBack: Bool) throws -> ProtectionClass
    {
        do {
            _ = try store.identity.device.key(wanted == .completeUnlessOpen ? .always : wanted.keyClass)
            return wanted
        } catch let error as ScrubJayError where error.code == .locked {
            guard fallsBack else { throw error.about("cannot write \(store.root.appending(path))") }
            return .completeUnlessOpen
        }
    }

    private func metadata(replacing old: File?, in directory: Directory) throws -> FileMetadata {
        var metadata =
            try old.map(FileMetadata.init) ?? FileMetadata(owner: directory.ownerOfNewEntries, permissions: 0o600)
        metadata.times = nil
        if Host.userID != 0, metadata.owner?.user != Host.userID { metadata.owner = nil }
        return metadata
    }

    /// Taking unprotected data for absent would let an app start afresh on top of it.
    private func requireNoPlainFile(_ name: BytePath, in directory: Directory) throws {
        guard let status = try directory.status(of: name) else { return }
        let path = directory.path.appending(name)
        if status.kind == .regular, case .database = try Protection(of: directory.openFile(name)) {
            throw ScrubJayError(.conflict, "\(path) is a protected database", remedy: .openAsDatabase)
        }
        throw ScrubJayError(
            .conflict, "\(path) exists and is not a protected file", hint: "migrate it first, or choose another name")
    }
}
