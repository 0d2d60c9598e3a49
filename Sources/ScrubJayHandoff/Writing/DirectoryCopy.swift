import ScrubJayFiles
import ScrubJayFindings
import ScrubJayFormats
import ScrubJayTrees

/// Writes a sanitized copy of a directory. What is left out or masked never reaches the copy's disk.
final class DirectoryCopy: TreeVisitor {
    /// A file with several names, and what has become of its content.
    private struct Linked: Hashable {
        let identity: FileIdentity
        let fingerprint: [UInt8]
    }

    private let tree: DirectoryTree
    private let source: Tree
    /// Nil for a dry run.
    private let destination: Tree?
    private let editor: CopyEditor<DirectoryTree>
    private let run: CopyRun
    /// Each that waits keeps a file open, and up to two directories.
    private let writes: Pipeline<Void> = Pipeline(
        capacity: max(0, min(64, Host.spareDescriptors() / 4 - 16)), batch: 24
    ) {
        try $0.get()
    }
    /// Those on the walk's way into which files are being written.
    private var unfinished: [BytePath: UnfinishedDirectory] = [:]
    private var firstNames: [Linked: BytePath] = [:]
    /// The files that have been written as parts of an image.
    private var inImages: Set<BytePath> = []
    /// The directories of the repositories whose history has been written.
    private var repositories: [BytePath] = []
    /// The outermost directory on the walk's way that is left out.
    private var leftOut: BytePath?

    init(_ tree: DirectoryTree, to destination: Directory?, in run: CopyRun) throws {
        self.tree = tree
        source = Tree(root: tree.root)
        self.destination = destination.map(Tree.init)
        self.run = run
        editor = try CopyEditor(tree, rules: run.rules(tree.finder.judge.policy, signs: tree.signs), in: run)
    }

    func write() throws {
        if tree.finder.rules.follows {
            try source.walk(visitor: self, prepare: tree.look)
        } else {
            try source.walk(visitor: self)
        }
        try writes.finish()
        try leave("")
    }

    func visit(_ entry: Entry) throws -> Bool {
        try run.meter.advance()
        if entry.isMountPoint { throw ScrubJayError.mountPoint(entry.fullPath) }
        try HalfConverted.refuse(entry)
        guard !inImages.contains(entry.path) else { return false }
        for inner in repositories.compactMap(entry.path.relative) {
            if GitRepository.isOutdated(inner) {
                run.note(.remove, entry.path, "it names what the rewritten history no longer has")
            }
            if GitRepository.isRewritten(inner) || GitRepository.isOutdated(inner) { return false }
        }
        guard try !tree.isOwn(entry) else {
            run.note(.remove, entry.path, CopyEditor<DirectoryTree>.ownReason)
            return false
        }
        guard try !GitRepository.isLinkByFullPath(entry) else {
            run.note(.remove, entry.path, "it leads to a repository outside the copy")
            return false
        }
        let directory = try leftOut == nil ? destination?.directory(at: target(of: entry.path.parent)) : nil
        editor.scratch = directory
        let subject = try TreeEntry(entry)
        let copied = try editor.copied(subject)
        if case .nothing = copied {
            if entry.status.kind == .directory { leftOut = leftOut ?? entry.path }
            return true
        }
        // The walk that found its directory to be empty has not seen it.
        guard leftOut == nil else { throw ScrubJayError.changed(entry.fullPath) }
        let name = try target(of: entry.name)
        if name != entry.name { try run.note(.mask, target(of: entry.path), Renaming.reason) }
        switch subject {
        case .directory:
            // One in an image may have been made with that.
            if try inImages.isEmpty || directory?.status(of: name) == nil { try directory?.makeDirectory(name) }
        case .node(_, _, let link?) where try target(of: link) != link:
            try directory?.makeLink(name, to: target(of: link))
        case .node: try directory?.makeNode(like: entry, as: name)
        case .file(let file): try write(file, as: copied, into: directory)
        }
        return true
    }

    func enter(_ path: BytePath, names: [BytePath]) throws {
        guard leftOut == nil else { return }
        if names.contains("index.json") || names.contains("manifest.json") {
            try copyImage(in: source.directory(at: path), to: path)
        }
        if names.contains("HEAD") { try copyHistory(in: source.directory(at: path), to: path) }
    }

    func leave(_ path: BytePath) throws {
        guard leftOut == nil else {
            if leftOut == path { leftOut = nil }
            return
        }
        let metadata = try metadata(of: source.directory(at: path).file, .directory(path))
        guard let copy = try destination?.directory(at: target(of: path)).file else { return }
        try (unfinished.removeValue(forKey: path) ?? UnfinishedDirectory()).finish { try copy.apply(metadata) }
    }

    func failed(_ path: BytePath, _ error: ScrubJayError) throws { throw error }

    private func write(_ file: StoredFile, as copied: Copied, into directory: Directory?) throws {
        let entry = file.entry
        let original = try file.file()
        let metadata = try metadata(of: original, .file(file))
        guard let directory, try !link(entry, as: copied, into: directory) else { return }
        let name = try target(of: entry.name)
        // Only what lies on disk waits for its turn, so memory does not grow. A further link needs the file to be there.
        guard case .asItIs = copied, entry.status.links == 1 else {
            let content = if case .content(let new) = copied { new } else { try file.content() }
            return try Self.fill(
                directory.createFile(name), with: content, metadata, like: entry, original, meter: run.meter)
        }
        let place = unfinished[entry.path.parent] ?? UnfinishedDirectory()
        unfinished[entry.path.parent] = place
        place.expect()
        try writes.add { [meter = run.meter] in
            try Self.fill(
                directory.createFile(name), with: ByteSource(original), metadata, like: entry, original, meter: meter)
            try place.arrive()
        }
    }

    private static func fill(
        _ copy: File, with content: ByteSource, _ metadata: FileMetadata, like entry: Entry, _ original: File,
        meter: Meter
    ) throws {
        // One block has no hole in it.
        let ranges = try content.size > 4096 ? content.dataRanges() : [0..<content.size]
        for range in ranges {
            var offset = range.lowerBound
            try content.slice(range).forEachPiece {
                try copy.write($0, at: offset)
                offset += Int64($0.count)
                if offset & (1 << 24 - 1) < $0.count { copy.startWriteback() }
                try meter.advance(Int64($0.count))
            }
        }
        if ranges.last?.upperBound ?? 0 != content.size { try copy.truncate(to: content.size) }
        if content.size > 1 << 16 { copy.startWriteback() }
        try copy.apply(metadata)
        guard try entry.status.stamp.hasContent(of: original.status()) else {
            throw ScrubJayError.changed(entry.fullPath)
        }
    }

    /// Returns whether the file has been written under another name, with the same content.
    private func link(_ entry: Entry, as copied: Copied, into directory: Directory) throws -> Bool {
        guard entry.status.links > 1, let root = destination?.root,
            let fingerprint = try copied.fingerprint(meter: run.meter)
        else { return false }
        let file = Linked(identity: entry.status.identity, fingerprint: fingerprint)
        guard let first = firstNames[file] else {
            firstNames[file] = try target(of: entry.path)
            return false
        }
        try directory.link(target(of: entry.name), to: first.name, in: Tree(root: root).directory(at: first.parent))
        return true
    }

    /// Only root can give a file away.
    private func metadata(of file: File, _ entry: TreeEntry<StoredFile>) throws -> FileMetadata {
        var metadata = try FileMetadata(of: file)
        if Host.userID != 0 { metadata.owner = nil }
        guard metadata.attributes?.isEmpty == false, try editor.masksAttributes(of: entry) else { return metadata }
        return try run.attempt(.mask, entry.path, "its attributes are masked") { try run.masking.masked(metadata) }
            ?? metadata
    }

    /// The path that an entry has in the copy.
    private func target(of path: BytePath) throws -> BytePath {
        try run.sanitizer.masks ? run.renaming.renamed(path) : path
    }

    /// If the directory is a repository's, and its history may hold what is to go, it writes that anew and leaves all else to the walk.
    private func copyHistory(in directory: Directory, to path: BytePath) throws {
        guard try GitRepository.isOne(directory), !editor.decider.losesStore(with: path.appending("HEAD")) else {
            return
        }
        let policy = tree.finder.judge.policy
        let hasFindings = run.masking.followed.stores.contains(path)
        let isRuled = policy.changesAnyByOwnRule
        let takesFindings = run.sanitizer.masks || run.sanitizer.wipesFindings
        guard isRuled || (takesFindings && (hasFindings || run.masking.rules.follows)) else { return }
        let rewritten: GitRepository
        do {
            if run.masking.followed.markedStores.contains(path) { throw CopyMark.obstacleInHistory }
            let copy = try HistoryCopy(GitRepository(directory, meter: run.meter), at: directory.path, in: run)
            rewritten = try copy.rewrite(
                under: policy, judge: tree.finder.judge, root: tree.root.path,
                prefix: GitRepository.workTree(
                    of: path, config: directory.openFileIfPresent("config")?.read(count: 1 << 20, at: 0) ?? []))
        } catch let error as ScrubJayError where error.isAboutContent {
            // Otherwise the closing scan says whether it could stay as it is.
            if hasFindings || isRuled {
                run.note(.mask, path, "its history was to be rewritten", error: error.about(directory.path))
            }
            return
        }
        if let place = try destination?.directory(at: target(of: path)) { try rewritten.write(to: place) }
        repositories.append(path)
        run.note(.rebuild, path.isEmpty ? "." : path, "a repository, whose history is written anew")
    }

    private func isRuledOut(_ path: BytePath) throws -> Bool {
        guard let entry = try source.entry(at: path), case .file(let file) = try TreeEntry(entry) else { return false }
        let ruling = try editor.decider.ruling(for: file)
        return try ruling.changes && !ruling.masks && file.role() == .bound
    }

    /// If the directory is an image, it copies what makes that up, and leaves all else to the walk.
    private func copyImage(in directory: Directory, to path: BytePath) throws {
        guard let image = try Image(in: directory) else { return }
        // What a rule takes apart is no image in the copy. For the source itself, the rules are about its layers.
        guard try path.isEmpty || !image.files.names.contains(where: { try isRuledOut(path.appending($0)) }) else {
            return
        }
        inImages.formUnion(image.unreferenced.map(path.appending))
        try ImageCopy(image, in: run).forEachFile { old, new, entry in
            if case .directory = entry, old == new { return }
            inImages.insert(path.appending(old))
            func parent() throws -> Directory? {
                try destination?.directory(at: target(of: path).appending(new.parent), creating: true)
            }
            switch entry {
            case .directory: break
            case .link(let target): try parent()?.makeLink(new.name, to: target)
            case .file(let content):
                guard let file = try parent()?.createFile(new.name) else { return }
                try content.forEachPiece { try file.write($0, at: nil) }
                try file.setPermissions(Tree(root: directory).entry(at: old)?.status.permissions ?? 0o644)
            }
        }
    }
}
