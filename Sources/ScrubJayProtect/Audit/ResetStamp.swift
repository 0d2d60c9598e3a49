import ScrubJayFiles
import ScrubJayVault

/// Shows that nothing has been written since a reset.
///
/// An emptied transparent directory gets new keys at once. While those have protected nothing, the next reset has nothing to do.
struct ResetStamp {
    private static let fileName: BytePath = "reset"

    private let store: AppStore

    init(of store: AppStore) { self.store = store }

    func holds() throws -> Bool {
        // One that is damaged only costs new keys.
        let record = try store.identity.device.withHome(.shared) {
            try? $0.read(.reset, name: Self.fileName, of: store.identity.app)
        }
        guard let stamped = record?["state"] else { return false }
        return try stamped == state()
    }

    /// Does nothing for an app that has no keys.
    func write() throws {
        guard try store.identity.fileKeys().id() != nil, try !holds(), let state = try state() else { return }
        var record = Record(.reset)
        record.add("state", state)
        try store.identity.device.withHome(.exclusive) {
            try $0.write(record, name: Self.fileName, of: store.identity.app, predecessor: .unlink)
        }
    }

    /// The app's keys, and when each directory last gained or lost an entry. Nil if one cannot be seen.
    private func state() throws -> String? {
        let hash = try SHA256()
        func add(_ status: FileStatus) throws {
            try hash.update(field: Array("\(status.identity.inode) \(status.stamp.changed)".utf8))
        }
        let (app, device) = (store.identity.app, store.identity.device)
        let keys = try device.withHome(.shared) { home in
            try KeySet.fileKeyIDs(of: app, in: home) + [KeySet.id(.keychain, of: app, in: home) ?? ""]
        }
        try hash.update(field: Array(keys.joined(separator: " ").utf8))
        try add(store.container.root.file.status())
        var isWhole = true
        try Tree(root: store.container.root).walk { entry in
            if entry.status.kind == .directory { try add(entry.status) }
            return true
        } failed: { path, _ in
            if path != "lost+found" { isWhole = false }
        }
        return try isWhole ? hash.finish().hex : nil
    }
}
