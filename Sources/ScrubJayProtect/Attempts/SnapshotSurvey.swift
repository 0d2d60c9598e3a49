import ScrubJayFiles
import ScrubJayTrees
import ScrubJayVault

/// One look at the container of an attempt, before its command or after it.
struct SnapshotSurvey {
    /// Changes if any entry is written to, added, renamed or removed. It is of use within one process only.
    private(set) var fingerprint: Int = 0
    /// The links that lead to data which no snapshot covers.
    private(set) var linksOut: [BytePath] = []
    /// The highest number under which anything is set aside.
    private(set) var lastAside: Int = 0
    private var contentRoom: Int64 = 0
    private var entries: Int64 = 0
    /// The first thing that could not be copied exactly.
    private var obstacle: ScrubJayError?
    private let root: Directory

    /// Throws `busy` if a program has a file open, and `mount` for a mount point.
    init(of root: Directory, keys: Exclusions? = nil, meter: Meter) throws {
        self.root = root
        let (processes, links) = try (ProcessTable(withDirectories: true), LinkLedger(root: root))
        let status = try root.file.status()
        let metadata = try FileMetadata(of: root.file)
        var hasher = Hasher()
        hasher.combine([status.permissions, status.owner.user, status.owner.group])
        hasher.combine(status.identity)
        hasher.combine(metadata.attributes)
        fingerprint = hasher.finalize()
        lastAside = try Aside.lastNumber(in: root)
        try Tree(root: root).walk { entry in
            try meter.advance()
            if entry.name == Aside.name { lastAside = max(lastAside, try Aside.lastNumber(in: entry.directory)) }
            if Snapshot.isLeftOut(entry.path) { return false }
            if entry.isMountPoint {
                throw ScrubJayError(.mount, "\(entry.fullPath) is a mount point", hint: "unmount it first")
            }
            if entry.status.kind != .directory, let user = processes.user(of: entry.status, named: entry.name) {
                throw ScrubJayError(
                    .busy, "process \(user) is using \(entry.fullPath)", hint: "stop it, then repeat the command")
            }
            if entry.status.kind == .link, try links.outsideTarget(of: entry) != nil { linksOut.append(entry.fullPath) }
            if obstacle == nil, let found = try obstacle(toCopying: entry, keys: keys) {
                let hint = "take what you need from \(Aside.name), and 'scrubjay wipe -r' it, as root if need be"
                obstacle = Aside.originalPath(of: entry.path) == nil ? found : found.followed(by: "", hint: hint)
            }
            count(entry)
            return true
        } failed: { _, error in
            // What the command has made unreadable can still be moved.
            guard error.code == .permission else { throw error }
            obstacle = obstacle ?? error
            fingerprint &+= 1
        }
    }

    /// Throws unless an exact copy can be made, and fits.
    func requireCopyable(inVolume: Bool) throws {
        if let obstacle { throw obstacle }
        let space = try root.file.space()
        let content = try root.canShareExtents() ? 0 : contentRoom
        let needed = content.addingClamped(content / 64 + entries * 1024 + Snapshot.spareBytes + space.overhead)
        guard needed > space.dependable || entries + 16 > space.spareFiles else { return }
        throw ScrubJayError(
            .noSpace, "it needs \(needed) bytes and \(entries + 16) inodes, and \(space.dependable) bytes are free",
            hint: (lastAside > 0 ? "wipe what you no longer need in \(Aside.name), or " : "")
                + (inVolume ? "give it room with 'scrubjay volume grow'" : "free some space"))
    }

    private mutating func count(_ entry: Entry) {
        var hasher = Hasher()
        hasher.combine(entry.path)
        hasher.combine(entry.status.stamp)
        fingerprint &+= hasher.finalize()
        entries += 1
        let status = entry.status
        let room = max(min(status.allocated, 1 << 54), status.size > 0 ? 4096 : 0)
        contentRoom = contentRoom.addingClamped(status.kind == .regular ? room / Int64(max(status.links, 1)) : room)
    }

    private func obstacle(toCopying entry: Entry, keys: Exclusions?) throws -> ScrubJayError? {
        let (status, path) = (entry.status, entry.fullPath)
        if keys?.contains(status) == true {
            return ScrubJayError(
                .conflict, "\(path) is needed to put it back",
                hint: "move the home, device key and passcode file out of it")
        }
        if ConversionSite.isWorkingName(entry.name) { return .unfinishedConversion(path) }
        if status.isImmutable {
            return ScrubJayError(
                .immutable, "\(path) is immutable or append-only", hint: "as root, run 'chattr -ia' on it")
        }
        if entry.isEncryptedApart, try DirectoryLabel(on: entry) == nil {
            return ScrubJayError(
                .conflict, "\(path) is encrypted, and its copy would not be",
                hint: "if it was moved out of a transparent directory, move it back")
        }
        guard Host.userID != 0 else { return nil }
        guard status.isOwnedByUser else {
            return ScrubJayError(
                .permission, "\(path) is another user's, and a copy would be yours", hint: "run as root")
        }
        // Root gives the files that it makes for a container the group of its directory.
        let isOurs = entry.name == Marker.name || Aside.originalPath(of: entry.path) != nil
        guard isOurs || Host.mayUse(group: status.owner.group) else {
            return ScrubJayError(
                .permission, "\(path) has a group that you are not in, so a copy would get another",
                hint: "run as root, or give the files your own group with 'chgrp -R'")
        }
        guard status.kind == .regular, status.permissions & 0o400 == 0 else { return nil }
        return ScrubJayError(.permission, "\(path) cannot be read", hint: "run 'chmod u+r' on it, or run as root")
    }
}
