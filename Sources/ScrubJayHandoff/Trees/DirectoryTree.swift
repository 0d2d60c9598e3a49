import ScrubJayFiles
import ScrubJayFindings
import ScrubJayTrees

/// A directory on disk, as the source of a copy.
struct DirectoryTree: ScannedTree {
    let root: Directory
    var finder: LeakFinder
    /// The files of this run that lie in it.
    let inputs: [BytePath]
    let meter: Meter

    var signs: DirectorySigns { DirectorySigns(in: Tree(root: root)) }

    /// Whether it belongs to scrubjay or to this run, with all that is in it.
    func isOwn(_ entry: Entry) throws -> Bool {
        try entry.name.isScrubJays || inputs.contains(entry.path) || entry.isHome()
    }

    /// None is kept, since there may be very many.
    func forEachFinding(_ body: (Finding) throws -> Void) throws { try newScan().forEachFinding(body) }

    /// The work by which the finder learns whether a file is quiet. Whatever goes wrong there is met again when its turn comes.
    func look(at entry: Entry) -> (@Sendable () -> Void)? {
        guard entry.status.kind == .regular, FileRole(of: entry.fullPath) != .bound else { return nil }
        return { [finder, meter = Meter(within: meter)] in _ = try? finder.findings(in: StoredFile(entry), meter: meter)
        }
    }

    /// The same for all files, before a walk that changes them.
    func lookAhead() throws {
        let scan = newScan()
        scan.passesOver = { $0.status.kind != .regular || $0.path.gitDirectory != nil }
        try scan.forEachFinding { _ in }
    }

    private func newScan() -> TreeScan {
        TreeScan(of: root, with: finder, skipping: inputs, entersTransparentDirectories: true, meter: meter)
    }

    func forEachEntry(_ body: (TreeEntry<StoredFile>) throws -> Void) throws {
        try Tree(root: root).walk { entry in
            try meter.advance()
            guard !entry.isMountPoint, try !isOwn(entry) else { return false }
            try body(TreeEntry(entry))
            return true
        } failed: {
            throw $1
        }
    }

    func vantage(of file: StoredFile) -> Vantage { finder.vantage(of: file, meter: meter) }
}

/// A file on disk that is handed over by itself.
struct LoneFile: ScannedTree {
    let entry: Entry
    let finder: LeakFinder
    let meter: Meter

    var signs: DirectorySigns { DirectorySigns() }

    func forEachEntry(_ body: (TreeEntry<StoredFile>) throws -> Void) throws { try body(TreeEntry(entry)) }
    func vantage(of file: StoredFile) -> Vantage { finder.vantage(of: file, meter: meter) }
}

extension TreeEntry<StoredFile> {
    init(_ entry: Entry) throws {
        self =
            switch entry.status.kind {
            case .regular: .file(StoredFile(entry))
            case .directory: .directory(entry.path)
            case .link:
                .node(
                    entry.path, modified: entry.status.modified.tv_sec, target: try entry.directory.readLink(entry.name)
                )
            case .special: .node(entry.path, modified: entry.status.modified.tv_sec, target: nil)
            }
    }
}
