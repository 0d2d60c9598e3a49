import ScrubJayFiles
import ScrubJayFormats
import ScrubJayTrees
import ScrubJayVault
import ScrubJayWipe

/// Sets aside what a failed attempt has left, where the losers of conflicts go. Each part gets the protection of its place.
struct FailedState {
    /// A transparent directory or another app's container, which has a place of its own for what is set aside.
    struct Zone {
        let path: BytePath
        let label: DirectoryLabel?

        init(at path: BytePath, _ directory: Directory) throws {
            self.path = path
            label = try DirectoryLabel(on: directory)
        }

        /// The one that takes its failed state: itself, or else one that has its key.
        func match(among others: [Zone]) -> Zone? {
            others.first { $0.path == path && ($0.label != nil || label == nil) }
                ?? others.first { label != nil && $0.label == label }
        }
    }

    /// The path that the keychain's values are set aside under, as if they had been a file.
    static let itemsOrigin: BytePath = ".keychain"
    private static let itemsName: BytePath = itemsOrigin.adding(suffix: Aside.valuesSuffix).protectedName

    private let root: Directory
    private let place: BytePath
    private let wiper: TreeWiper
    private let meter: Meter = Meter()

    init(in root: Directory, of attempt: AttemptRecord, wiper: TreeWiper) {
        self.root = root
        place = Aside.name.appending(String(attempt.number).bytePath)
        self.wiper = wiper
    }

    /// Those that hold any of it.
    func places() throws -> [BytePath] {
        let tree = Tree(root: root)
        return try ([""] + Self.zones(in: root).map(\.path)).map { $0.appending(place) }.filter {
            try tree.entry(at: $0) != nil
        }
    }

    func take(from parked: Directory) throws {
        let restored = try Self.zones(in: root)
        var targets = Dictionary(uniqueKeysWithValues: restored.map { ($0.path, $0.path) })
        for zone in try Self.zones(in: parked) where zone.label != nil {
            targets[zone.path] = zone.match(among: restored)?.path ?? targets[zone.path] ?? ""
        }
        for (path, top) in targets.sorted(by: { $0.key > $1.key }) {
            guard
                let entry = try ignoring(.notADirectory, .link, in: { try Tree(root: parked).entry(at: path) }) ?? nil,
                entry.status.kind == .directory
            else { continue }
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
        // It would make the failed state look like a container.
        if try old.status(of: Marker.name)?.kind == .regular { try old.remove(Marker.name) }
        let zone = try Tree(root: root).directory(at: top)
        try wipeWhatHasComeBack(in: old, to: zone)
        guard try !old.isEmpty() else { return }
        let before = try zone.file.status()
        try move(old, to: Tree(root: zone).directory(at: place.appending(below), creating: true))
        try ignoring(.notPermitted) { try zone.file.setTimes([before.accessed, before.modified]) }
    }

    /// What was set aside before the attempt has come back with the snapshot.
    private func wipeWhatHasComeBack(in old: Directory, to zone: Directory) throws {
        guard try old.status(of: Aside.name)?.kind == .directory else { return }
        let (failed, back) = (Tree(root: old), Tree(root: zone))
        let copies: [TreeCopier.Original] = try Aside.files(in: old).compactMap { path in
            let plain = path.plainName ?? path
            let isBack = try [plain, plain.protectedName].contains { form in
                try ignoring(.notADirectory, .link, .nameTooLong) { try back.entry(at: form) != nil } == true
            }
            return try isBack && !path.isWithin(place) ? failed.entry(at: path).map { (path, $0.status) } : nil
        }
        try wiper.wipe(copies, in: old)
        if try Aside.files(in: old).isEmpty { try wiper.wipe(tree: Aside.name, in: old) }
    }

    private func move(_ old: Directory, to new: Directory) throws {
        let mover = TreeMover(old: old, new: new)
        let hasSameKey = try old.file.encryptionKey() == new.file.encryptionKey()
        if try !hasSameKey || !mover.rename() { try mover.copy(wiper: wiper, meter: meter) }
    }

    static func zones(in top: Directory) throws -> [Zone] {
        guard !top.status.isEncrypted else { return [] }
        var found: [Zone] = []
        try Tree(root: top).walk { entry in
            guard !Snapshot.isLeftOut(entry.path), entry.name != Aside.name else { return false }
            guard entry.status.kind == .directory else { return false }
            guard let inner = try ignoring(.accessDenied, in: { try entry.directory.openShell(entry.name) }) else {
                return false
            }
            let zone = try Zone(at: entry.path, inner)
            if try zone.label != nil
                || (!entry.status.isEncrypted
                    && ignoring(.accessDenied) { try inner.status(of: Marker.name) != nil } == true)
            {
                found.append(zone)
            }
            return !entry.status.isEncrypted
        } failed: { _, error in
            if error.code != .permission { throw error }
        }
        return found
    }
}
