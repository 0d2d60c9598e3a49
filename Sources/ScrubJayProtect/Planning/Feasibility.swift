import ScrubJayFiles
import ScrubJayWipe

/// Tells before any change whether an entry can be destroyed or replaced, and what an overwrite would reach.
final class Feasibility {
    /// A directory that lies outside the target, and so is never given permission.
    var outside: FileIdentity?

    private let lendsPermission: Bool
    private let keepsFiles: Bool
    private let volumes: VolumeAssurances = VolumeAssurances()
    private var lastDirectory: (identity: FileIdentity, obstacle: ScrubJayError?)?

    init(lendsPermission: Bool, keepsFiles: Bool) {
        self.lendsPermission = lendsPermission
        self.keepsFiles = keepsFiles
    }

    /// Throws what stands in the way of destroying the entry. Returns nil for one that has no content.
    func assess(_ entry: Entry, file: File?) throws -> Assurance? {
        let directory = entry.directory
        if entry.isMountPoint { throw ScrubJayError.mountPoint(entry.fullPath) }
        if entry.status.isImmutable { throw Self.immutable(entry.fullPath) }
        if !keepsFiles, let obstacle = obstacle(toChanging: directory) { throw obstacle }
        guard entry.status.kind == .regular else { return nil }
        if let obstacle = unlessLent(directory.obstacleToWriting(entry.name), entry.status) { throw obstacle }
        guard
            let file = try file
                ?? ignoring(.accessDenied, in: { try directory.openFile(entry.name, known: entry.status) })
        else {
            return try volumes.assurance(in: directory)
        }
        return try volumes.assess(file, in: directory, flush: false).0
    }

    /// Throws if a replacement cannot have the entry's owner. Returns a warning if it cannot have its group.
    func checkOwner(ofReplacementFor entry: Entry) throws -> String? {
        guard Host.userID == 0 || entry.status.isOwnedByUser else {
            throw ScrubJayError(
                .permission, "\(entry.fullPath) is another user's, and its replacement could not be",
                hint: "run as its owner, or as root")
        }
        let group = entry.status.owner.group
        let parent = entry.directory.status
        let inheritsGroup = parent.permissions & 0o2000 != 0 && parent.owner.group == group
        guard !Host.mayUse(group: group), !inheritsGroup else { return nil }
        return "you are not in group \(group), so its files get your own, with no more access than others have"
    }

    private func obstacle(toChanging directory: Directory) -> ScrubJayError? {
        if let lastDirectory, lastDirectory.identity == directory.status.identity { return lastDirectory.obstacle }
        var found = directory.status.isImmutable ? Self.immutable(directory.path) : directory.obstacleToWriting(".")
        if directory.status.identity != outside { found = unlessLent(found, directory.status) }
        lastDirectory = (directory.status.identity, found)
        return found
    }

    /// The mode of the user's own entry is no obstacle to a command that lends permission.
    private func unlessLent(_ obstacle: ScrubJayError?, _ status: FileStatus) -> ScrubJayError? {
        guard let obstacle, obstacle.isDue(to: .accessDenied), status.isOwnedByUser else { return obstacle }
        return lendsPermission ? nil : obstacle.recoded(as: .permission, remedy: .force)
    }

    private static func immutable(_ path: BytePath) -> ScrubJayError {
        ScrubJayError(.immutable, "\(path) is immutable or append-only", hint: "as root, run 'chattr -ia' on it")
    }
}
