import ScrubJayFiles
import ScrubJayFormats
import ScrubJayVault

/// A backup of an iPhone or iPad, as Finder or iTunes writes it. Its files have hashes for names.
package struct DeviceBackup: Archive, Sendable {
    package struct Item: Sendable {
        /// Where it lies in the backup, if it is there.
        package let file: BytePath
        package let domain: String
        package let relativePath: BytePath
        /// Nil for a class that is none of the four for files.
        package let protection: ProtectionClass?
        package let bytes: Int64
        fileprivate let modified: Int?
        fileprivate let wrappedKey: [UInt8]?

        package var path: BytePath { domain.bytePath.appending(relativePath) }
    }

    package static let listName: BytePath = "Manifest.db"
    package static let descriptionName: BytePath = "Manifest.plist"

    /// Its regular files, in the order of their real paths.
    package private(set) var items: [Item] = []
    /// The database of its files, as plaintext.
    package let list: ByteSource
    private let directory: Directory
    private let keys: KeyBag?

    package var isEncrypted: Bool { keys != nil }

    /// For a path that the user has given a password for.
    package init(at directory: Directory?, path: BytePath, passwordFile: BytePath, app: String? = nil) throws {
        let password = try recoding(as: .usage) { try Passcode(contentsOf: passwordFile) }
        guard let backup = try directory.flatMap({ try DeviceBackup($0, app: app, password: password) }) else {
            throw ScrubJayError(
                .usage, "\(path) is not the directory of an iOS backup", hint: "leave out --backup-password-file")
        }
        self = backup
    }

    /// Nil if the directory is no backup. With `app`, it has only the files of that app, its extensions and its groups.
    ///
    /// - Throws: `unsupported` if it is encrypted and there is no password, and `wrong-passcode`.
    package init?(_ directory: Directory, app: String?, password: Passcode? = nil) throws {
        let encrypted = ScrubJayError(
            .unsupported, "\(directory.path) is an encrypted iOS backup",
            hint: "give --backup-password-file to scan, ls or 'sanitize --output'")
        // A description that cannot be read is reported where it is scanned.
        let description =
            (try? Document(
                directory.openFile(Self.descriptionName).readAll(limit: 1 << 24), hint: nil, nodeLimit: 1 << 20))?.root
        self.directory = directory
        keys = try description.flatMap { description in
            guard description.describesEncryptedBackup else { return nil }
            guard let password else { throw encrypted }
            return try naming(directory.path) {
                try KeyBag(description["BackupKeyBag"]?.bytes ?? [], password: password)
            }
        }
        guard try keys != nil || directory.status(of: Self.listName)?.kind == .regular,
            try directory.status(of: "Info.plist") ?? directory.status(of: Self.descriptionName) != nil
        else { return nil }
        let file = try directory.openFile(Self.listName)
        // Older ones leave their list of files plain.
        if let keys, let wrapped = description?["ManifestKey"] {
            list = try naming(file.path) { try keys.decrypted(ByteSource(file), wrapped: wrapped.bytes) }
        } else if try SQLiteFile.hasMagic(file.read(count: 16, at: 0)) {
            list = try DatabaseFiles(main: file, wal: directory.openFileIfPresent("Manifest.db-wal")).committedBytes()
        } else {
            throw password == nil
                ? encrypted
                : ScrubJayError.damaged("it is no database, and Manifest.plist has no key for it").about(file.path)
        }
        items = try naming(file.path) { try readItems() }.filter { app.map($0.belongs) ?? true }.map { ($0.path, $0) }
            .sorted { $0.0 < $1.0 }.map(\.1)
    }

    package func has(_ item: Item) -> Bool {
        (try? directory.openDirectory(item.file.parent).status(of: item.file.name)) != nil
    }

    /// - Throws: `damaged` or `missing`.
    package func content(of item: Item) throws -> ByteSource {
        let parent = try directory.openDirectory(item.file.parent)
        let stored = try ByteSource(parent.openFile(item.file.name))
        guard let keys, stored.size > 0 || item.bytes > 0 else { return stored }
        return try naming(parent.path.appending(item.file.name)) {
            let padded = try keys.decrypted(stored, wrapped: item.wrappedKey ?? [])
            let end = try padded.read(16, at: max(0, padded.size - 16))
            let count = Int(end.last ?? 0)
            // A file may have changed since its size was recorded, so its padding counts. But one byte of that may be chance.
            let isPadded = (1...16).contains(count) && end.suffix(count).allSatisfy { $0 == count }
            guard isPadded, count > 1 || padded.size > item.bytes else {
                throw ScrubJayError(.damaged, "it is cut short or damaged")
            }
            return padded.slice(0..<padded.size - Int64(count))
        }
    }

    /// Each file, by its domain and its real path.
    package func forEach(_ visit: (Member) throws -> Void) throws -> [ByteSource] {
        for (index, item) in items.enumerated() {
            let name = BytePath(member: item.path.bytes)
            var member = Member(
                index: index, name: name, kind: .file, header: name.bytes, modified: item.modified ?? .max)
            do { member.content = try content(of: item) } catch let error as ScrubJayError
                where [.damaged, .missing].contains(error.code)
            {
                // An empty file may have none in the backup.
                if error.code == .damaged || item.bytes > 0 { member.obstacle = error.message }
            }
            try visit(member)
        }
        return []
    }

    private func readItems() throws -> [Item] {
        let head = try list.read(512, at: 0)
        guard SQLiteFile.hasMagic(head),
            (head.bigEndian(at: 16, size: 2) ?? 0) * (head.bigEndian(at: 28, size: 4) ?? 0) <= list.size
        else {
            throw ScrubJayError.damaged("it is cut short")
        }
        var reader = try SQLiteReader(list, head: head, database: nil)
        var items: [Item] = []
        try reader?.read(rowLimit: 1 << 20, carving: { _ in false }) { found in
            guard case .row(let row) = found, !row.isDeleted, row.table?.name.elementsEqual("Files".utf8) == true,
                row.table?.isIndex == false
            else { return }
            if let item = Item(Node(.dictionary, children: row.values)) { items.append(item) }
        }
        return items
    }
}

extension DeviceBackup.Item {
    fileprivate init?(_ row: Node) {
        guard let id = row["fileID"]?.bytes, id.count > 2, id.allSatisfy(\.isAlphanumeric),
            row["flags"]?.bytes == [UInt8(ascii: "1")]
        else { return nil }
        file = BytePath(bytes: Array(id.prefix(2)) + [BytePath.separator] + id)
        domain = row["domain"]?.bytes.lossyText ?? ""
        relativePath = BytePath(bytes: row["relativePath"]?.bytes ?? [])
        // A record that cannot be read leaves the class unknown, which is how it is shown.
        let objects = (try? Document(row["file"]?.bytes ?? [], hint: nil, nodeLimit: 10_000))?.root?["$objects"]?
            .children
        let record = objects?.first { $0["ProtectionClass"] != nil }
        let classes: [String: ProtectionClass] = [
            "1": .complete, "2": .completeUnlessOpen, "3": .untilFirstUnlock, "4": .alwaysAvailable,
        ]
        protection = classes[record?["ProtectionClass"]?.bytes.lossyText ?? ""]
        bytes = Int64(record?["Size"]?.bytes.lossyText ?? "") ?? 0
        modified = Int(record?["LastModified"]?.bytes.lossyText ?? "")
        wrappedKey = objects?.lazy.compactMap { $0["NS.data"]?.bytes }.first { $0.count == 44 }
    }

    fileprivate func belongs(to app: String) -> Bool {
        ["AppDomain-", "AppDomainPlugin-", "AppDomainGroup-", "AppDomainGroup-group."].contains { kind in
            domain == kind + app || (kind != "AppDomain-" && domain.hasPrefix("\(kind)\(app)."))
        }
    }
}

extension Node {
    /// For the root of a backup's `Manifest.plist`.
    package var describesEncryptedBackup: Bool {
        self["BackupKeyBag"] != nil && self["IsEncrypted"]?.bytes.first == UInt8(ascii: "t")
    }
}
