import ScrubJayFiles
import ScrubJayTrees
import ScrubJayVault
import Synchronization

/// A container's open directory. A conversion replaces the directory, and this follows it.
final class ContainerRoot: Sendable {
    private let path: BytePath
    private let loans: KeyLoans
    private let state: Mutex<(directory: Directory, isSplit: Bool, isVolume: Bool)>

    init(_ path: BytePath, loans: KeyLoans) throws {
        self.path = path
        self.loans = loans
        state = Mutex(try Self.open(path, loans: loans))
    }

    var directory: Directory { state.withLock { $0.directory } }
    var isSplit: Bool { state.withLock { $0.isSplit } }

    /// Returns whether it is another directory now. One that has only been moved stays the container.
    func follow() throws -> Bool {
        let old = directory
        let named = try ignoring(.accessDenied, .link) { try Host.status(of: path.appending(".")) } ?? nil
        // A volume's conversion leaves the old directory where it is, under the mount or in an image that has gone.
        if try named != nil && (state.withLock(\.isVolume) || Underlay(old) != nil) {
            if try isSplit || named?.identity != old.status.identity || Underlay(old) != nil { try reopen() }
            return directory.status.identity != old.status.identity
        }
        if named?.identity == old.status.identity {
            state.withLock { $0.isSplit = false }
            return false
        }
        guard
            try (named != nil && old.file.status().links == 0)
                || HalfConverted.site(at: path) != nil
        else { return false }
        try reopen()
        return directory.status.identity != old.status.identity
    }

    /// Takes whatever is at the path now. For the run that has put it there.
    func reopen() throws {
        let new = try Self.open(path, loans: loans)
        state.withLock { $0 = new }
    }

    /// While the marker may be in either tree, or half copied, the label of the encrypted one tells.
    func appOfSplitTree() throws -> String? {
        guard isSplit else { return nil }
        if let underlay = try Underlay(directory) { return try VolumeReplacer.app(of: underlay) }
        guard let site = try HalfConverted.site(at: path) else { return nil }
        return try [site.source, site.target].compactMap { try DirectoryLabel(on: site.parent.openShell($0))?.app.name }
            .first
    }

    private static func open(_ path: BytePath, loans: KeyLoans) throws -> (
        directory: Directory, isSplit: Bool, isVolume: Bool
    ) {
        if let volume = try ImageVolume(at: path) {
            let isWhole = try volume.mount()
            return (try Directory(root: path, lender: loans), !isWhole, true)
        }
        // Whatever is at the path then is not the container, even if it is a directory.
        if let site = try HalfConverted.site(at: path, lender: loans), try site.isSplit() {
            return (try site.parent.openDirectory(site.target, label: path), true, false)
        }
        return (try Directory(root: path, lender: loans), false, false)
    }
}
