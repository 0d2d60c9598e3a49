import ScrubJayFiles
import ScrubJayFindings
import ScrubJayFormats
import ScrubJayPolicy
import ScrubJayTrees
import ScrubJayVault

/// Writes a sanitized copy of an image. What a running container sees changes only by masks or by a policy.
final class ImageCopy {
    private let scan: ImageScan
    private let run: CopyRun
    private let writer: ImageWriter
    private let rules: TreeRules
    private let view: ContainerView
    /// The names whose content has been left out of the layers so far.
    private var dropped: Set<BytePath> = []
    private var image: Image { scan.image }

    init(_ image: Image, in run: CopyRun) throws {
        self.run = run
        let scan = try ImageScan(of: image, by: run.scan)
        self.scan = scan
        writer = ImageWriter(image, meter: run.meter)
        var layout = Layout()
        layout.homes = Set(scan.layers.values.flatMap { Layout.homes(in: $0.marks.accounts) }).sorted()
        let policy = try run.isNested ? Policy() : run.masking.rules.policy.resolved(fallback: .plain, in: layout)
        let marks = scan.layers.values.reduce(into: ArchiveMarks()) { $0.addSigns(of: $1.marks) }
        let rules = run.rules(policy, signs: marks.signs)
        self.rules = rules
        view = try ContainerView(of: image, layers: scan.layers) { member, layer in
            try layer.hasFindings(member) || member.linkTarget != nil || member.mayGoUnasked(in: layer)
                || run.masking.followed.outdates(member.name) || rules.mayWipe(member.name)
                || rules.possibleRulings(for: member.name).contains(where: \.wipes)
        }
    }

    /// Adds what the copy is going to lose, in the place of writing it.
    func add(to survey: inout Survey) throws {
        for name in image.layers {
            guard let tree = try tree(ofLayer: name) else { continue }
            try survey.add(tree, rules: rules) { view.hides($0, inLayer: name) }
        }
        for name in image.documents + image.unreferenced {
            for finding in scan.found[name]?.findings ?? []
            where run.sanitizer.masks || !Image.isSeenByContainer(finding.keyPath) {
                survey.add(finding.values, of: finding)
            }
        }
    }

    private func rewrite() throws {
        let trees = try image.layers.compactMap { name in try tree(ofLayer: name).map { (name, $0) } }
        // Whether a directory ends up empty may depend on a log's database.
        for (_, tree) in trees where try rules.mayDestroy && hasSidecarInWipedDirectory(tree) {
            try tree.prepare { _ in false }
        }
        let union = LayerUnion(layers: trees.map(\.1))
        let decider = try TreeDecider(union, rules: rules, sanitizer: run.sanitizer)
        decider.splitDatabases = try union.splitDatabases()
        for (name, tree) in trees { try rewrite(tree, named: name, by: decider) }
        try writer.rewriteDocuments(edit: masked)
        for name in image.unreferenced { run.note(.remove, name, "nothing in the image refers to it") }
    }

    private func hasSidecarInWipedDirectory(_ tree: ArchiveTree) throws -> Bool {
        var isFound = false
        try tree.scan.members.forEach { member in
            if try Sidecar.mainName(of: member.name) != nil && rules.mayWipe(member.name.parent) { isFound = true }
        }
        return isFound
    }

    /// The entries that make up the image. `other` gets the files that only lie beside them.
    func forEachFile(
        _ visit: (_ old: BytePath, _ new: BytePath, ImageWriter.Part) throws -> Void,
        other: (BytePath, ByteSource) throws -> Void = { _, _ in }
    ) throws {
        try rewrite()
        let own = Set(image.layers + image.documents)
        try writer.forEachFile(dropping: Set(image.unreferenced)) { old, new, part in
            guard case .file(let content) = part, !own.contains(old), old == new else {
                return try visit(old, new, part)
            }
            try other(old, content)
        }
    }

    /// As one tar archive.
    func write(compressedBy compression: Compression?, to sink: @escaping Sink) throws {
        func produce(_ sink: @escaping Sink) throws {
            let others = Spool()
            try forEachFile {
                try ImageWriter.writeTar($1, $2, to: sink)
            } other: {
                try ImageWriter.writeTar($0, .file($1), to: others.append)
            }
            try others.append([UInt8](repeating: 0, count: 1024))
            try copy(ofTar: others.finish(), to: sink)
        }
        if let compression { try compression.compress(to: sink, produce) } else { try produce(sink) }
    }

    /// The files that are no part of the image are a tree like any other.
    private func copy(ofTar source: ByteSource, to sink: @escaping Sink) throws {
        let allowance = Allowance(forSize: source.size, meter: run.meter, passes: 3)
        guard let tar = try source.archive(head: source.read(512, at: 0), within: allowance) as? FramedArchive else {
            return try source.forEachPiece(sink)
        }
        let scan = try ArchiveScan(
            of: tar, in: source, at: ContentPlace(fullPath: ""), allowance: allowance, by: run.scan)
        try ArchiveCopy(ArchiveTree(tar, scan: scan, judging: scan.judging()), rules: rules, in: run).write(
            tar, to: sink)
    }

    private func tree(ofLayer name: BytePath) throws -> ArchiveTree? {
        guard let layer = scan.layers[name], layer.isWhole else { return nil }
        let source = try image.files.open(name)
        let allowance = Allowance(forSize: source.size, meter: run.meter, passes: 2)
        let tar = try source.archive(head: source.read(512, at: 0), within: allowance) as? FramedArchive
        return tar.map { ArchiveTree($0, scan: layer, judging: scan.judging) }
    }

    private func rewrite(_ tree: ArchiveTree, named name: BytePath, by decider: TreeDecider<MemberFile>) throws {
        let layer = tree.scan
        guard let tar = tree.archive as? FramedArchive else { return }
        guard try mayChange(tree, named: name) else {
            return try layer.members.forEach { dropped.remove($0.name) }
        }
        let copy = try ArchiveCopy(tree, rules: rules, decider: decider, in: run)
        copy.dropped = dropped
        copy.editor.sparesDatabase = sparesDatabase
        var doubtful: Set<BytePath> = []
        try layer.members.forEach {
            if run.sanitizer.wipesFindings, hasFindings($0, in: tree) { doubtful.insert($0.name) }
        }
        try writer.rewrite(layer: name, from: tar, keepingLeftovers: copy.keepsLeftovers) { member in
            // A whiteout stays, or what it deletes would come back.
            guard !member.name.name.hasPrefix(".wh.") else { return nil }
            let listed = try ListedMember(member)
            var edit = try copy.edit(member, removal: removal(of: listed, from: tree, named: name, doubtful: doubtful))
            if edit?.isDropped == true { edit?.leavesWhiteout = view.shadows(listed, inLayer: name) }
            return edit
        }
        dropped = copy.dropped
    }

    /// Why a member that no container sees is left out.
    private func removal(of member: ListedMember, from tree: ArchiveTree, named name: BytePath, doubtful: Set<BytePath>)
        -> String?
    {
        let hasFindings = [member, tree.target(of: member)].contains {
            $0.map { self.hasFindings($0, in: tree) } == true
        }
        guard hasFindings || doubtful.contains(member.name), view.hides(member, inLayer: name) else { return nil }
        // An earlier member of the same name would show again if the last one were left out.
        return hasFindings ? "it has findings, and a later layer deletes or replaces it" : "a later member replaces it"
    }

    /// A layer that is sure to stay as it is need not be unpacked again.
    private func mayChange(_ tree: ArchiveTree, named name: BytePath) throws -> Bool {
        var mayChange = !run.masking.counting(tree.findingsBetweenMembers).isEmpty
        try tree.scan.members.forEach { member in
            guard !mayChange else { return }
            let isSpared = SQLiteFile.hasMagic(member.head) && sparesDatabase(member.name)
            mayChange =
                try ArchiveCopy.mayChange(member, in: tree, rules: rules, run: run, sparesDatabase: isSpared)
                || removal(of: member, from: tree, named: name, doubtful: []) != nil
                || member.linkTarget.map(dropped.contains) == true
                || Sidecar.mainName(of: member.name).map {
                    try rules.possibleRulings(for: $0).contains(where: \.destroys)
                } == true
        }
        return mayChange
    }

    private func hasFindings(_ member: ListedMember, in tree: ArchiveTree) -> Bool {
        !run.masking.counting(tree.findings(in: member)).isEmpty
    }

    /// The system's own databases do not make a base layer change.
    private func sparesDatabase(_ path: BytePath) -> Bool {
        run.isNested || Judge.isSystems(path) || PackageLedger.recordPlaces.contains(where: path.isWithin)
    }

    /// The history, labels and annotations are always masked.
    private func masked(document name: BytePath, text: [UInt8]) throws -> [UInt8]? {
        let findings = run.masking.counting(scan.found[name]?.findings ?? [])
        let masksAll = run.sanitizer.masks
        guard !findings.isEmpty else { return nil }
        let masker = run.masking.masker(at: ContentPlace(fullPath: ImageScan.documentName), for: findings) {
            masksAll || !Image.isSeenByContainer($0.keyPath)
        }
        return try run.attempt(
            .mask, name, "it describes the image",
            findings: findings.filter { masksAll || !Image.isSeenByContainer($0.keyPath) }
        ) {
            try masker.masked(text, alsoElsewhere: masksAll)
        }
    }
}

extension ListedMember {
    /// Whether it may be left out with no rule and no finding of its own: as a sidecar, or as scrubjay's.
    fileprivate func mayGoUnasked(in layer: ArchiveScan) -> Bool {
        Sidecar.mainName(of: name.plainName ?? name) != nil || layer.marks.isOwn(name)
    }
}
