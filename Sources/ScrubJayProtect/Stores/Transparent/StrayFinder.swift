import ScrubJayFiles
import ScrubJayVault

/// Knows what has been moved out of one of the app's transparent directories. The kernel keeps it under that key.
final class StrayFinder {
    private let identity: AppIdentity?
    private let loans: KeyLoans
    private var labels: [DirectoryLabel]?

    init(identity: AppIdentity?, loans: KeyLoans) {
        self.identity = identity
        self.loans = loans
    }

    /// The label that it lay under. Nil for anything else, and so for a transparent directory itself.
    ///
    /// - Throws: `locked` for a file whose key cannot be had, and so cannot be told.
    func label(of entry: Entry) throws -> DirectoryLabel? {
        guard entry.isEncryptedApart, !entry.isMountPoint, let identity else { return nil }
        let labels = try self.labels ?? DirectoryLabel.allPossible(of: identity.app, on: identity.device)
        self.labels = labels
        let key: KernelKey?
        switch entry.status.kind {
        case .regular: key = try entry.directory.openFile(entry.name).encryptionKey()
        case .directory:
            guard try DirectoryLabel(on: entry) == nil else { return nil }
            key = try entry.directory.openShell(entry.name).file.encryptionKey()
        case .link: key = try isReadable(link: entry) ? labels.first?.key : nil
        case .special: key = nil
        }
        return labels.first { $0.key == key }
    }

    /// A link cannot be asked for its key. Without that, its target reads as a long run of base64 for URLs.
    private func isReadable(link: Entry) throws -> Bool {
        try loans.lendKeys(forStrayIn: link.directory)
        let target = try link.directory.readLink(link.name).bytes
        return target.count < 48 || !target.allSatisfy { $0.isAlphanumeric || $0.isAny(of: "-_+,") }
    }
}
