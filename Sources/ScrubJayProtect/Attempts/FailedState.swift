import ScrubJayFiles
import ScrubJayFormats
import ScrubJayTrees
import ScrubJayVault
import ScrubJayWipe

/// Sets aside what a failed attempt has left, where the losers of conflicts go. Each part gets the protection of its place.
struct FailedState {
    /// The path that the keychain's values are set aside under, as if they had been a file.
    static let itemsOrigin: BytePath = ".keychain"
    private static let itemsName: BytePath = itemsOrigin.adding(suffix: Aside.valuesSuffix).protectedName

    private let root: Directory
    private let place: BytePath
    private let earlierNumber: Int
    private let wiper: TreeWiper
    private let meter: Meter = Meter()

    init(in root: Directory, of attempt: AttemptRecord, wiper: TreeWiper) {
        self.root = root
        place = Aside.name.appending(String(attempt.number).bytePath)
        earlierNumber = attempt.earlierNumber
        self.wiper = wiper
    }

    /// Those that hold any of it.
    func places() throws -> [BytePath] {
        let tree = Tree(root: root)
        return try ([""] + Self.transparentDirectories(in: root)).map { $0.appending(place) }.filter {
            try tree.entry(at: $0) != nil
        }
    }

    func take(from parked: Directory) throws {
        // It would make the failed state look like a container.
        if try parked.status(of: Marker.name)?.kind == .regular { try parked.remove(Marker.name) }
        let restored = try Self.transparentDirectories(in: root)
        for path in Set(restored + (try Self.transparentDirectories(in: parked))).sorted().reversed() {
            guard let entry = try Tree(root: parked).entry(at: path), entry.status.kind == .directory else { continue }
            // One that the command has renamed or made goes into any that is back.
            let top = restored.contains(path) ? path : restored.first ?? ""
            try take(entry.directory.openDirectory(entry.name), into: top, below: top == path ? "" : path)
            try wiper.wipe(tree: entry.name, in: entry.directory)
        }
        try take(parked, into: "", below: "")
    }

    /// Keeps the values of these items as JSON. It is encrypted, in the strongest class that needs no unlock.
    func keep(_ ids: [Keychain.ItemID], of identity: AppIdentity) throws {
        guard !ids.isEmpty, try Tree(root: root).entry(at: place.appending(Self.itemsName)) == nil else { return }
        let values: [JSONValue] = try identity.keychain.secrets(ids).compactMap { $0 }.map { secret in
            let (id, text) = (secret.item.id, String(validating: secret.value, as: UTF8.self))
            return .members([
                "service": id.service, "server": id.server, "account": id.account, "value": text,
                "valueBase64": text == nil ? Base64.encode(secret.value).lossyText : nil,
            ])
        }
        let directory = try Tree(root: root).directory(at: place, creating: true)
        try directory.wipeLeftovers()
        try Replacer.perform { change in
            let draft = try change.draft(Self.itemsName, in: directory)
            let writer = try AgeContentWriter(to: draft, protection: .completeUnlessOpen, keys: identity.fileKeys())
            try JSONValue.array(values).serialized().withUnsafeBytes(writer.write)
            try writer.finish()
            try draft.file.apply(FileMetadata(owner: directory.ownerOfNewEntries, permissions: 0o600))
        }
    }

    /// `top` is the container, or a transparent directory in it.
    private func take(_ old: Directory, into top: BytePath, below: BytePath) throws {
        guard try !old.isEmpty() else { return }
        let zone = try Tree(root: root).directory(at: top)
        let before = try zone.file.status()
        // What was set aside before has come back with the snapshot. The rest keeps its numbers.
        if try old.status(of: Aside.name)?.kind == .directory {
            let aside = try old.openDirectory(Aside.name)
            for name in try aside.names() where Int(name.description).map({ $0 > earlierNumber }) == true {
                try move(aside.openDirectory(name), to: zone.ensureDirectory(Aside.name).ensureDirectory(name))
            }
            try wiper.wipe(tree: Aside.name, in: old)
        }
        try move(old, to: Tree(root: zone).directory(at: place.appending(below), creating: true))
        try ignoring(.notPermitted) { try zone.file.setTimes([before.accessed, before.modified]) }
    }

    private func move(_ old: Directory, to new: Directory) throws {
        let mover = TreeMover(old: old, new: new)
        let hasSameKey = try old.file.encryptionKey() == new.file.encryptionKey()
        if try !hasSameKey || !mover.rename() { try mover.copy(wiper: wiper, meter: meter) }
    }

    static func transparentDirectories(in top: Directory) throws -> [BytePath] {
        guard !top.status.isEncrypted else { return [] }
        var found: [BytePath] = []
        try Tree(root: top).walk { entry in
            guard !Snapshot.isLeftOut(entry.path), entry.name != Aside.name else { return false }
            if try DirectoryLabel(on: entry) != nil { found.append(entry.path) }
            return !entry.status.isEncrypted
        } failed: { _, error in
            if error.code != .permission { throw error }
        }
        return found
    }
}
