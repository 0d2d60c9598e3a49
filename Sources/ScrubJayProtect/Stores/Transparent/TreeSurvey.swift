import ScrubJayFiles

/// What a conversion must know of a tree, and whatever stands in its way.
final class TreeSurvey: TreeVisitor {
    private(set) var bytes: Int64 = 0
    private(set) var entries: Int = 0
    /// How many of them stay on disk twice until the end of a move in batches.
    private(set) var lastingEntries: Int = 0
    /// Changes if any entry is written to, added, renamed or removed. It is of use within one process only.
    private var fingerprint: Int = 0
    private var blocks: Int64 = 0
    private var dense: Int64 = 0
    /// What stays on disk twice until the end of a move in batches: directories, and files with several names.
    private var lasting: Int64 = 0
    private var largest: Int64 = 0
    private var unmetLinks: [FileIdentity: (count: UInt32, path: BytePath)] = [:]

    private let root: Directory
    private let blockSize: Int64
    private let exclusions: Exclusions?
    private let processes: ProcessTable
    private let meter: Meter
    private let isLeftOut: (BytePath) -> Bool

    var roomForWholeCopy: Int64 { blocks.addingClamped(blocks / 64 + 64 * blockSize) }
    /// Sizes count here, since the old file system may have compressed the files or kept them in its metadata.
    var roomInVolume: Int64 { dense.addingClamped(dense / 64 + 64 * 4096) }
    /// One that is at most half full, or else the largest that fits on the disk.
    var proposedVolume: VolumeSize {
        get throws {
            let wanted = VolumeSize(holding: max(roomInVolume.addingClamped(roomInVolume), 200 << 20), entries: entries)
            let free = try root.file.space().dependable
            let fitting = try VolumeSize(bytes: max(min(free / 4 * 3, wanted.bytes), VolumeSize.range.lowerBound))
            return fitting.capacity(entries: entries) >= roomInVolume
                ? fitting : VolumeSize(holding: roomInVolume, entries: entries)
        }
    }
    var roomForBatches: Int64 { min(roomForWholeCopy, lasting.addingClamped(largest + largest / 64 + 256 * blockSize)) }

    /// Throws `cannotConvert` for the first obstacle.
    init(
        of root: Directory, exclusions: Exclusions? = nil,
        except isLeftOut: @escaping (BytePath) -> Bool = { _ in false }, meter: Meter
    ) throws {
        self.isLeftOut = isLeftOut
        self.root = root
        self.exclusions = exclusions
        self.meter = meter
        blockSize = try root.file.space().blockSize
        processes = try ProcessTable(withDirectories: true)
        try examine(root.file.status(), at: root.path)
        try Tree(root: root).walk(visitor: self)
        if let path = unmetLinks.values.map(\.path).min() {
            throw refusal(
                "\(path) has a hard link outside it", "replace this name with a copy of the file")
        }
    }

    func requireUnchanged() throws {
        guard try TreeSurvey(of: root, except: isLeftOut, meter: meter).fingerprint == fingerprint else {
            throw ScrubJayError.changed(root.path)
        }
    }

    func visit(_ entry: Entry) throws -> Bool {
        if isLeftOut(entry.path) { return false }
        try meter.advance()
        let status = entry.status
        let path = entry.fullPath
        if entry.isMountPoint { throw refusal("\(path) is a mount point", "unmount it first") }
        if status.kind == .directory, status.isEncrypted, !root.status.isEncrypted {
            throw refusal("\(path) is encrypted already, and classes cannot nest", "revert it first")
        }
        if status.kind == .link, status.size > blockSize - 3 {
            throw refusal("the link \(path) is too long to be encrypted", "give it a shorter target")
        }
        try examine(status, at: path)
        var hasher = Hasher()
        hasher.combine(entry.path)
        hasher.combine(status.stamp)
        fingerprint &+= hasher.finalize()
        if status.kind != .directory, status.links > 1 {
            let unmet = unmetLinks[status.identity]
            let count = (unmet?.count ?? status.links) - 1
            unmetLinks[status.identity] = count == 0 ? nil : (count, path)
            if unmet != nil { return false }
        }
        count(status)
        let isSparse = status.kind == .regular && status.allocated < status.size && status.size > 1 << 16
        let content =
            try isSparse
            ? entry.directory.openFile(entry.name).dataRanges().reduce(0) { $0 + Int64($1.count) + 4096 } : status.size
        dense = dense.addingClamped(
            (min(content, 1 << 54) + 4095) / 4096 * 4096 + (status.kind == .directory ? 4096 : 0) + 320)
        return true
    }

    func leave(_ path: BytePath) {}
    func failed(_ path: BytePath, _ error: ScrubJayError) throws { throw error.recoded(as: .cannotConvert) }

    private func count(_ status: FileStatus) {
        // An encrypted name is longer, and small files cannot stay in their inodes.
        let size = min(status.allocated, 1 << 54)
        let room = status.kind == .directory ? 3 * max(size, blockSize) : status.size > 0 ? max(size, blockSize) : size
        entries += 1
        blocks = blocks.addingClamped(room + 64)
        if status.kind == .regular { bytes = bytes.addingClamped(min(status.size, size)) }
        if status.kind == .directory || status.links > 1 {
            lasting = lasting.addingClamped(room)
            lastingEntries += 1
        } else {
            largest = max(largest, room)
        }
    }

    private func examine(_ status: FileStatus, at path: BytePath) throws {
        if exclusions?.contains(status) == true {
            throw refusal(
                "\(path) is needed to open it", "move the home, device key, passcode file and policy out of it")
        }
        if status.isImmutable {
            throw refusal("\(path) is immutable or append-only", "as root, run 'chattr -ia' on it")
        }
        if let user = processes.user(of: status, named: path.name) {
            throw refusal("process \(user) is using \(path)", "stop it or, if it is a shell, leave the directory")
        }
        guard Host.userID != 0 else { return }
        guard status.isOwnedByUser, Host.mayUse(group: status.owner.group) else {
            throw refusal("\(path) is another user's or group's, and its copy could not be", "run as root")
        }
        if status.kind == .regular, status.permissions & 0o400 == 0 {
            throw refusal("\(path) cannot be read", "run 'chmod u+r' on it, or run as root")
        }
    }

    private func refusal(_ cause: Message, _ hint: String) -> ScrubJayError { .cannotConvert(root.path, cause, hint) }
}

extension ScrubJayError {
    static func cannotConvert(_ path: BytePath, _ cause: Message, _ hint: String) -> ScrubJayError {
        ScrubJayError(.cannotConvert, cause, hint: hint).about("cannot convert \(path)")
    }
}
