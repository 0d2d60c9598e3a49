import ScrubJayArchive
import ScrubJayFormats

/// Writes a sanitized copy of a tree. What is left out or masked never reaches the copy's disk.
final class TreeCleaner: TreeVisitor {
    private let source: Directory
    /// Nil for a dry run.
    private let destination: Tree?
    private let cleaner: Cleaner
    private let matcher: RuleMatcher
    private let skipped: [BytePath]
    /// The first name of each file with several, or nil if it is left out.
    private var linked: [FileIdentity: (path: BytePath, rule: Int?)?] = [:]
    /// The files of images, and the sidecars of the databases that have been rebuilt or left out.
    private var absorbed: Set<BytePath> = []

    init(from source: Directory, to destination: Directory?, by cleaner: Cleaner) throws {
        self.source = source
        self.destination = destination.map(Tree.init)
        self.cleaner = cleaner
        matcher = RuleMatcher(
            cleaner.handoff.finder.judge.policy, commands: [.sanitize], signs: DirectorySigns(in: Tree(root: source)))
        let options = cleaner.options
        let inputs = [options.knownValuesFile?.bytePath, options.signingKey?.bytePath].compactMap { $0 }
        skipped = try Receipt.inside(source, paths: inputs + options.receiptPaths)
    }

    func run() throws {
        try copyImage(in: source, to: "")
        try Tree(root: source).walk(visitor: self)
        try leave("")
    }

    func enter(_ path: BytePath, names: [BytePath]) throws {
        for set in FileSetFinder(in: path, names: names).sets() { try matcher.noteAge(of: set, in: Tree(root: source)) }
    }

    func visit(_ entry: Entry) throws -> Bool {
        try cleaner.meter.advance()
        if entry.isMountPoint { throw ScrubJayError.mountPoint(entry.fullPath) }
        try HalfConverted.refuse(entry)
        guard !absorbed.contains(entry.path) else { return false }
        let isOurs = try entry.name == Aside.name || ReservedName.isReserved(entry.name) || entry.isHome()
        guard !isOurs, !skipped.contains(entry.path) else {
            cleaner.note(.remove, entry.path, "it belongs to scrubjay or to this run")
            return false
        }
        let verdict = try matcher.match(
            entry.path, isDirectory: entry.status.kind == .directory, modified: StoredFile(entry).lastChange()
        ).first(for: .sanitize)
        let directory = try destination?.directory(at: entry.path.parent)
        switch entry.status.kind {
        case .directory:
            // One in an image may have been made with that.
            if try directory?.status(of: entry.name) == nil { try directory?.makeDirectory(entry.name) }
            if verdict?.action != .wipe { try copyImage(in: entry.directory.openDirectory(entry.name), to: entry.path) }
            return true
        case .link, .special:
            if verdict?.action == .wipe {
                cleaner.note(.remove, entry.path, verdict?.rule.reason ?? "")
            } else {
                try directory?.makeNode(like: entry)
            }
        case .regular:
            // Names under different rules become different files.
            guard entry.status.links > 1, verdict?.action != .wipe, let earlier = linked[entry.status.identity],
                earlier == nil || earlier?.rule == verdict?.index
            else {
                let isCopied = try copy(StoredFile(entry), into: directory, verdict: verdict)
                if entry.status.links > 1, linked[entry.status.identity] == nil {
                    linked[entry.status.identity] = .some(isCopied ? (entry.path, verdict?.index) : nil)
                }
                break
            }
            guard let earlier = earlier?.path else {
                cleaner.note(.remove, entry.path, "a hard link to what is left out")
                break
            }
            if let root = destination?.root {
                try directory?.link(entry.name, to: earlier.name, in: Tree(root: root).directory(at: earlier.parent))
            }
        }
        return false
    }

    func leave(_ path: BytePath) throws {
        try destination?.directory(at: path).file.apply(
            metadata(of: Tree(root: source).directory(at: path).file, at: path))
    }

    func failed(_ path: BytePath, _ error: ScrubJayError) throws { throw error }

    /// Returns false if it is left out.
    private func copy(_ file: StoredFile, into directory: Directory?, verdict: Verdict?) throws -> Bool {
        let entry = file.entry
        let original = try file.file()
        let fate = try FileCleaner(cleaner: cleaner, scratch: directory).fate(of: file, verdict: verdict)
        if case .keep = fate {} else { absorbed.formUnion(try file.sidecars().map(\.entry.path)) }
        if case .drop = fate { return false }
        guard let copy = try directory?.createFile(entry.name) else { return true }
        let content = if case .replace(let new) = fate { new } else { try ByteSource(original) }
        for range in try content.dataRanges() {
            var offset = range.lowerBound
            try content.slice(range).forEachPiece {
                try copy.write($0, at: offset)
                offset += Int64($0.count)
                try cleaner.meter.advance(Int64($0.count))
            }
        }
        try copy.truncate(to: content.size)
        try copy.apply(metadata(of: original, at: entry.path))
        guard try entry.status.stamp.hasContent(of: original.status()) else {
            throw ScrubJayError.changed(entry.fullPath)
        }
        return true
    }

    /// Only root can give a file away. Attributes are masked as contents are.
    private func metadata(of file: File, at path: BytePath) throws -> FileMetadata {
        var metadata = try FileMetadata(of: file)
        if Host.userID != 0 { metadata.owner = nil }
        for (name, value) in metadata.attributes ?? [:] where cleaner.options.masks && name.hasPrefix("user.") {
            let masked = try cleaner.attempt(.mask, path, "its attributes are masked") {
                try cleaner.masked(attribute: name.bytes, value: value)
            }
            metadata.attributes?[name] = masked ?? value
        }
        return metadata
    }

    /// If the directory is an image, it copies what makes that up, and leaves all else to the walk.
    private func copyImage(in directory: Directory, to path: BytePath) throws {
        guard try directory.status(of: "index.json") ?? directory.status(of: "manifest.json") != nil,
            let image = try Image(in: directory)
        else { return }
        absorbed.formUnion(image.unreferenced.map(path.appending))
        try ImageCleaner(image, by: cleaner, appliesPolicy: true).forEachFile { old, new, entry in
            let content: ByteSource
            switch entry {
            case .directory where old == new: return
            case .directory: return _ = absorbed.insert(path.appending(old))
            case .link(let target):
                absorbed.insert(path.appending(old))
                return try destination?.directory(at: path.appending(new.parent), creating: true).makeLink(
                    new.name, to: target) ?? ()
            case .file(let source): content = source
            }
            absorbed.insert(path.appending(old))
            guard
                let file = try destination?.directory(at: path.appending(new.parent), creating: true).createFile(
                    new.name)
            else { return }
            try content.forEachPiece { try file.write($0, at: nil) }
            try file.setPermissions(Tree(root: directory).entry(at: old)?.status.permissions ?? 0o644)
        }
    }
}
