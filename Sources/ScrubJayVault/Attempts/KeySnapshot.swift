import ScrubJayFiles
import ScrubJayWipe

/// What the home has of some apps: their records, keys and items, as encrypted as they are there. It needs no unlock.
package struct KeySnapshot {
    private struct Saved {
        var files: [BytePath: [UInt8]] = [:]
        var rows: [ItemTable.Row] = []
    }

    private var apps: [KeyOwner: Saved] = [:]
    /// The apps that the home had besides. One that is in neither list was unknown to it.
    private var others: Set<KeyOwner> = []

    /// For a home that does not exist yet.
    package init() {}

    package init(in home: Home, of isWanted: (KeyOwner) throws -> Bool) throws {
        for app in try home.owners() where !app.isGroup {
            guard try isWanted(app), let folder = try home.folder(of: app) else {
                others.insert(app)
                continue
            }
            var saved = Saved(rows: try ItemTable.reading(home) { try $0.rows(of: app, withContents: true) } ?? [])
            for name in try Self.names(in: folder) {
                saved.files[name] = try folder.openFile(name).readAll(limit: 1 << 26)
            }
            apps[app] = saved
        }
    }

    init(_ record: Record) throws {
        for (name, value) in record.fields {
            let words = value.split(separator: " ", omittingEmptySubsequences: false).map(String.init)
            let (app, bytes) = (try KeyOwner(words[0]), words.dropFirst().compactMap([UInt8].init(hex:)))
            let text: (Int) -> String = { String(decoding: bytes[$0], as: UTF8.self) }
            switch (name, bytes.count) {
            case ("other", 0): others.insert(app)
            case ("file", 2) where !bytes[0].contains(UInt8(ascii: "/")):
                apps[app, default: Saved()].files[BytePath(bytes: bytes[0])] = bytes[1]
            case ("item", 6):
                let row = ItemTable.Row(
                    keyID: text(0), tag: bytes[1], keyClass: text(2), salt: bytes[3], attributes: bytes[4],
                    content: bytes[5])
                apps[app, default: Saved()].rows.append(row)
            default: throw ScrubJayError.damaged("a line is malformed")
            }
        }
    }

    var record: Record {
        var record = Record(.attemptKeys)
        for app in others { record.add("other", app.name) }
        for (app, saved) in apps {
            for (name, bytes) in saved.files { record.add("file", "\(app.name) \(name.bytes.hex) \(bytes.hex)") }
            for row in saved.rows {
                let fields = [
                    Array(row.keyID.utf8), row.tag, Array(row.keyClass.utf8), row.salt, row.attributes, row.content,
                ]
                record.add("item", ([app.name] + fields.map(\.hex)).joined(separator: " "))
            }
        }
        return record
    }

    /// Those whose keys and items it has.
    package var saved: [KeyOwner] { Array(apps.keys) }

    package func covers(_ app: KeyOwner) -> Bool { !others.contains(app) }

    /// The items that have been written since.
    package func newItems(in keychain: Keychain) throws -> [Keychain.ItemID] {
        let salts = Set(apps[keychain.owner]?.rows.map(\.salt) ?? [])
        return try keychain.items { !salts.contains($0.salt) }.map(\.id)
    }

    /// Makes the saved file keys the present ones. Those that have been made since stay, since data may be under them.
    package func restoreFileKeys(of app: KeyOwner, in home: Home) throws {
        let saved = apps[app]?.files.filter { Self.isFileKey($0.key) } ?? [:]
        guard !saved.isEmpty else { return }
        let folder = try home.preparedFolder(of: app)
        let known = try saved.values.map { try Record(.filesKeys, parsing: $0)["id"] }
        for (name, bytes) in saved where name != KeySet.Purpose.files.fileName {
            try Self.put(bytes, as: name, in: folder)
        }
        for name in try folder.names().filter(Self.isFileKey) {
            guard let present = try Record(.filesKeys, name: name, in: folder), let id = present["id"],
                !known.contains(id)
            else { continue }
            try Self.put(present.serialized(), as: KeySet.spareName(id: id), in: folder)
            if name != KeySet.spareName(id: id), saved[name] == nil { try folder.wipeIfPresent(name) }
        }
        for (name, bytes) in saved { try Self.put(bytes, as: name, in: folder) }
        for name in try folder.names() where Self.isFileKey(name) && saved[name] == nil {
            if try known.contains(Record(.filesKeys, name: name, in: folder)?["id"]) { try folder.wipeIfPresent(name) }
        }
    }

    /// Puts back the items, their keys, and the home's records of the app.
    package func restoreRest(of app: KeyOwner, in home: Home) throws {
        let saved = apps[app] ?? Saved()
        guard try home.folder(of: app) != nil || !saved.files.isEmpty else { return }
        let folder = try home.preparedFolder(of: app)
        for (name, bytes) in saved.files where !Self.isFileKey(name) { try Self.put(bytes, as: name, in: folder) }
        let present = try ItemTable.reading(home) { try $0.rows(of: app) } ?? []
        if present.map(\.salt) != saved.rows.map(\.salt) {
            try ItemTable.writing(home) { table in
                try table.deleteAll(of: app)
                for row in saved.rows { try table.put(row, of: app) }
            }
        }
        for name in try Self.names(in: folder) where saved.files[name] == nil && !Self.isFileKey(name) {
            try folder.wipeIfPresent(name)
        }
    }

    private static func isFileKey(_ name: BytePath) -> Bool {
        name.hasPrefix("files") && name.removing(suffix: ".key") != nil
    }

    /// Without those that tell of the world outside the container, which is not put back.
    private static func names(in folder: Directory) throws -> [BytePath] {
        try folder.names().filter { name in
            try !ReservedName.isReserved(name) && !name.hasPrefix("kept-") && name != FormerKeys.fileName
                && name != BackedUpSecrets.fileName && folder.status(of: name)?.kind == .regular
        }
    }

    private static func put(_ bytes: [UInt8], as name: BytePath, in folder: Directory) throws {
        let present = try folder.openFileIfPresent(name)?.readAll(limit: 1 << 26)
        if present != bytes { try folder.store(bytes, as: name, predecessor: present == nil ? .refuse : .wipe) }
    }
}
