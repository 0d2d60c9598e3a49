import ScrubJayFiles
import ScrubJayTrees
import ScrubJayVault

/// The copy of a container that an attempt keeps. It is on the same file system and under the same keys, so renames put it back.
struct Snapshot {
    private static let copyName: BytePath = "before"
    private static let parkedName: BytePath = "failed"
    /// Room that is given up when a rollback begins, since the command may have filled the disk.
    private static let spareName: BytePath = "spare"
    static let spareBytes: Int64 = 1 << 20

    /// The container, as seen through the mount that holds the snapshot.
    let root: Directory
    let place: AttemptRecord.Place
    private let holder: Directory
    private let name: BytePath

    var path: BytePath { holder.path.appending(name) }

    init(at place: AttemptRecord.Place, of container: Container, tag: String) throws {
        name = (ReservedName.attemptPrefix + tag).bytePath
        self.place = place
        switch place {
        case .inside: (root, holder) = (container.root, container.root)
        case .beside: (root, holder) = (container.root, try container.site(of: "").parent)
        case .volume:
            guard let volume = try ImageVolume(at: container.root.path) else { throw Self.gone(container.root.path) }
            holder = try volume.top(lender: container.loans)
            root = try ConversionSite(inVolume: holder).open(Underlay.dataName)
        }
    }

    /// To wipe it, whatever has become of the container. Nil if its place has gone.
    init?(ending record: AttemptRecord, tag: String, loans: KeyLoans) throws {
        name = (ReservedName.attemptPrefix + tag).bytePath
        place = record.place
        let volume = try record.place == .beside ? nil : ImageVolume(at: record.container)
        let holder: Directory? = try ignoring(.noSuchEntry, .notADirectory) {
            if let volume, record.place == .volume { return try volume.top(lender: loans) }
            try volume?.mount()
            return try Directory(
                root: record.place == .beside ? record.container.parent : record.container, lender: loans)
        }
        guard let holder else { return nil }
        (root, self.holder) = (holder, holder)
    }

    /// One in the container or beside it, whichever home has its journal.
    static func find(of container: BytePath) throws -> BytePath? {
        guard let real = try Host.resolve(container) else { return nil }
        let name = try (ReservedName.attemptPrefix + AttemptJournal.tag(of: real)).bytePath
        return try [real, real.parent].map { $0.appending(name) }.first { path in
            try ignoring(.accessDenied, .notADirectory) { try Host.status(of: path) != nil } == true
        }
    }

    /// Out of the command's reach, if that can be.
    static func place(for container: Container) throws -> AttemptRecord.Place {
        if try ImageVolume.isMount(container.root) {
            return (try? LoopDevice.requireAvailable()) == nil ? .inside : .volume
        }
        guard let site = try ignoring(.accessDenied, in: { try container.site(of: "") }), !site.name.isEmpty else {
            return .inside
        }
        // A key that is not ours can only be inherited.
        if try container.root.status.isEncrypted && !site.parent.status.isEncrypted
            && DirectoryLabel(on: container.root) == nil
        {
            return .inside
        }
        let isUsable = site.parent.obstacleToWriting(".") == nil && !site.parent.status.isImmutable
        // A btrfs subvolume is a device of its own.
        let isAdjacent =
            site.parent.sharesMount(with: container.root)
            && site.parent.status.identity.device == container.root.status.identity.device
        return isUsable && isAdjacent ? .beside : .inside
    }

    /// What no snapshot holds: another snapshot, and what earlier runs have left to be wiped.
    static func isLeftOut(_ path: BytePath) -> Bool { ReservedName.isReserved(path.name) || isWork(path) }
    static func isWork(_ path: BytePath) -> Bool { path.hasPrefix(ReservedName.attemptPrefix) && path.parent.isEmpty }

    /// The first word is what the container must have once it is put back. The second also covers what is set aside.
    func digest(of tree: Directory) throws -> String {
        let (main, rest) = try (SHA256(), SHA256())
        if place == .inside { try rest.update(Self.attributes(of: tree.file)) }
        try Tree(root: tree).forEachEntry(except: Self.isLeftOut) { entry in
            let hash = entry.path.components.contains(Aside.name) ? rest : main
            let status = entry.status
            let content: [Int] = status.kind == .regular ? [Int(status.size), status.stamp.modified] : []
            let facts =
                [Int(status.kind.rawValue), Int(status.permissions), Int(status.owner.user), Int(status.owner.group)]
                + content
            try hash.update(entry.path.bytes.lengthPrefixed + Array("\(facts)".utf8))
            if status.kind == .link { try hash.update(entry.directory.readLink(entry.name).bytes.lengthPrefixed) }
            guard place == .inside, [.regular, .directory].contains(status.kind) else { return }
            let file =
                try status.kind == .regular
                ? entry.directory.openFile(entry.name) : entry.directory.openShell(entry.name).file
            try rest.update(Self.attributes(of: file))
        }
        return try [main, rest].map { try $0.finish().prefix(16).hex }.joined(separator: " ")
    }

    private static func attributes(of file: File) throws -> [UInt8] {
        let names = try file.attributeNames().filter { $0 != DirectoryLabel.attributeName && $0 != "security.selinux" }
        return try names.sorted().flatMap { try $0.bytes.lengthPrefixed + file.attribute($0).lengthPrefixed }
            .lengthPrefixed
    }

    static func gone(_ container: BytePath, cause: String = "is gone") -> ScrubJayError {
        ScrubJayError(
            .damaged, "the snapshot of \(container) \(cause), so nothing was put back",
            hint:
                "restore a backup, or take what you need from the snapshot; then 'scrubjay attempt \(container) --keep-changes' wipes it and ends the attempt"
        )
    }

    var exists: Bool { get throws { try holder.status(of: name) != nil } }

    /// Returns its digest.
    func take(meter: Meter) throws -> String {
        let work = try holder.makeTree(name, label: nil)
        try ignoring(.unsupported) { try work.createFile(Self.spareName).allocate(0..<Self.spareBytes) }
        let copy = try makeTwin(Self.copyName)
        let copier = try TreeCopier(from: root, to: copy, except: Self.isLeftOut, meter: meter) { _ in }
        copier.keepsKeys = true
        try copier.run()
        try Placeholder().finishDirectories(of: copy, like: root, except: Self.isLeftOut)
        return try digest(of: copy)
    }

    func restore(_ access: AccessList) throws {
        if try exists { try access.apply(to: Self.copyName, in: work()) }
    }

    func copy() throws -> Directory {
        guard let copy = try ignoring(.noSuchEntry, in: { try work().openDirectory(Self.copyName) }) else {
            throw Self.gone(root.path)
        }
        return copy
    }

    /// Where the failed state waits until the container is whole again.
    func parked() throws -> Directory {
        guard try work().status(of: Self.parkedName) != nil else { return try makeTwin(Self.parkedName) }
        let parked = try work().openDirectory(Self.parkedName)
        // An interrupted run may not have got to encrypting it.
        guard try parked.isEmpty() else { return parked }
        try work().remove(Self.parkedName, isDirectory: true)
        return try makeTwin(Self.parkedName)
    }

    func releaseSpareRoom() throws {
        guard try exists, try work().status(of: Self.spareName) != nil else { return }
        try work().remove(Self.spareName)
        try holder.file.syncFileSystem()
    }

    func discard(wiper: TreeWiper) throws {
        guard try exists else { return }
        if try holder.canShareExtents() { try Tree(root: work()).forEachEntry(releaseSharedBlocks) }
        try wiper.wipe(tree: name, in: holder)
    }

    /// They are the container's own, and an overwrite would only be written elsewhere.
    private func releaseSharedBlocks(of entry: Entry) throws {
        guard entry.status.kind == .regular, entry.status.size > 0 else { return }
        try ignoring(.accessDenied) {
            let extents = try entry.directory.openFile(entry.name).extents(flush: false) ?? []
            guard extents.contains(where: \.isShared) else { return }
            if extents.allSatisfy(\.isShared) { return try entry.directory.remove(entry.name) }
            let file = try entry.directory.openFile(entry.name, writable: true)
            for extent in extents where extent.isShared { try file.punchHole(extent.range) }
        }
    }

    private func work() throws -> Directory {
        try holder.restoreOwnAccess(to: name)
        return try holder.openDirectory(name)
    }

    /// An empty directory under the container's key.
    private func makeTwin(_ name: BytePath) throws -> Directory {
        let work = try work()
        return try work.makeTree(name, label: work.status.isEncrypted ? nil : DirectoryLabel(on: root))
    }
}

extension Directory {
    /// Lets a plain user into a directory of their own.
    func restoreOwnAccess(to name: BytePath) throws {
        guard Host.userID != 0, let status = try status(of: name), status.kind == .directory,
            status.permissions & 0o700 != 0o700
        else { return }
        try setPermissions(status.permissions | 0o700, of: name, identity: status.identity)
    }

    /// Whether a copy here can have the blocks of its original.
    func canShareExtents() throws -> Bool {
        try !status.isEncrypted
            && ignoring(.noSpace, .accessDenied) { try createUnnamedFile().shareExtents(of: createUnnamedFile()) }
                == true
    }
}
