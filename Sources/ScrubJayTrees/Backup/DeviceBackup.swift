import ScrubJayFiles
import ScrubJayFormats
import ScrubJayVault

/// A backup of an iPhone or iPad, as Finder or iTunes writes it. Its files have hashes for names.
package struct DeviceBackup: Sendable {
    package struct Item: Sendable {
        /// Where it lies in the backup, if it is there.
        package let file: BytePath
        package let domain: String
        package let relativePath: BytePath
        /// Nil for a class that is none of the four for files.
        package let protection: ProtectionClass?
        package let bytes: Int64

        package var path: BytePath { domain.bytePath.appending(relativePath) }
    }

    /// Its regular files, in the order of their real paths.
    package private(set) var items: [Item] = []

    /// Nil if the directory is no backup. With `app`, it has only the files of that app, its extensions and its groups.
    ///
    /// - Throws: `unsupported` if it is encrypted.
    package init?(_ directory: Directory, app: String?) throws {
        let encrypted = ScrubJayError(
            .unsupported, "\(directory.path) is an encrypted iOS backup, which cannot be read",
            hint: "decrypt a copy of it, such as with 'mvt-ios decrypt-backup', and name that")
        // Older ones leave their list of files plain. A description that cannot be read is reported where it is scanned.
        let description = try? Document(
            directory.openFile("Manifest.plist").readAll(limit: 1 << 24), hint: nil, nodeLimit: 1 << 20)
        if description?.root?.describesEncryptedBackup == true { throw encrypted }
        guard try directory.status(of: "Manifest.db")?.kind == .regular,
            try directory.status(of: "Info.plist") ?? directory.status(of: "Manifest.plist") != nil
        else { return nil }
        let file = try directory.openFile("Manifest.db")
        guard try SQLiteFile.hasMagic(file.read(count: 16, at: 0)) else { throw encrypted }
        let source = try DatabaseFiles(main: file, wal: directory.openFileIfPresent("Manifest.db-wal")).committedBytes()
        let head = try source.read(512, at: 0)
        guard (head.bigEndian(at: 16, size: 2) ?? 0) * (head.bigEndian(at: 28, size: 4) ?? 0) <= source.size else {
            throw ScrubJayError.damaged("it is cut short").about(file.path)
        }
        var reader = try SQLiteReader(source, head: head, database: nil)
        var items: [Item] = []
        try reader?.read(rowLimit: 1 << 20, carving: { _ in false }) { found in
            guard case .row(let row) = found, !row.isDeleted, row.table?.name.elementsEqual("Files".utf8) == true,
                row.table?.isIndex == false
            else { return }
            if let item = Item(Node(.dictionary, children: row.values)), app.map(item.belongs) ?? true {
                items.append(item)
            }
        }
        self.items = items.map { ($0.path, $0) }.sorted { $0.0 < $1.0 }.map(\.1)
    }
}

extension DeviceBackup.Item {
    fileprivate init?(_ row: Node) {
        guard let id = row["fileID"]?.bytes, row["flags"]?.bytes == [UInt8(ascii: "1")] else { return nil }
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
