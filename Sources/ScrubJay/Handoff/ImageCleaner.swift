import ScrubJayArchive
import ScrubJayFormats

/// Takes the findings out of an image. What a running container sees changes only by masks or by a policy.
final class ImageCleaner {
    private let scan: ImageScan
    private let cleaner: Cleaner
    private let writer: ImageWriter
    private let matcher: RuleMatcher
    private var image: Image { scan.image }

    /// Without `appliesPolicy`, no rule wipes, truncates or redacts anything.
    init(_ image: Image, by cleaner: Cleaner, appliesPolicy: Bool) throws {
        self.cleaner = cleaner
        scan = try ImageScan(of: image, by: cleaner.scan)
        writer = ImageWriter(image, meter: cleaner.meter)
        var layout = Layout()
        layout.homes = Set(scan.layers.values.flatMap { Layout.homes(in: $0.accounts) }).sorted()
        let policy =
            try appliesPolicy ? cleaner.handoff.finder.rules.policy.resolved(fallback: .plain, in: layout) : Policy()
        matcher = RuleMatcher(
            policy, commands: [.sanitize],
            signs: DirectorySigns(
                among: scan.layers.values.flatMap { $0.entries.map(\.name) },
                cacheTags: scan.layers.values.flatMap(\.cacheTags)))
        var dropped: Set<BytePath> = []
        for name in image.layers {
            try rewrite(layer: name, dropped: &dropped) { [matcher] in
                try matcher.match($0, isDirectory: false).first(for: .sanitize)
            }
        }
        try writer.rewriteDocuments(edit: masked)
        for name in image.unreferenced { cleaner.note(.remove, name, "nothing in the image refers to it") }
    }

    /// The entries that make up the image. `other` gets the rest.
    func forEachFile(
        _ visit: (_ old: BytePath, _ new: BytePath, ImageWriter.Entry) throws -> Void,
        other: (BytePath, ImageWriter.Entry) throws -> Void = { _, _ in }
    ) throws {
        let own = Set(image.layers + image.documents)
        try writer.forEachFile(dropping: Set(image.unreferenced)) { old, new, entry in
            guard case .file = entry, !own.contains(old), old == new else { return try visit(old, new, entry) }
            try other(old, entry)
        }
    }

    /// As one tar archive.
    func write(compressedBy compression: Compression?, to sink: @escaping Sink) throws {
        func produce(_ sink: @escaping Sink) throws {
            try forEachFile {
                try ImageWriter.writeTar($1, $2, to: sink)
            } other: { name, entry in
                guard case .file(let content) = entry else { return }
                let subject = try Cleaner.Subject(
                    name: name, content: content, place: Place(fullPath: name, depth: 1),
                    findings: cleaner.counting(scan.found[name]?.findings ?? []),
                    verdict: matcher.match(name, isDirectory: false).first(for: .sanitize))
                switch try cleaner.fate(of: subject) {
                case .keep: try ImageWriter.writeTar(name, entry, to: sink)
                case .replace(let new): try ImageWriter.writeTar(name, .file(new), to: sink)
                case .drop: break
                }
            }
            try sink([UInt8](repeating: 0, count: 1024))
        }
        if let compression { try compression.compress(to: sink, produce) } else { try produce(sink) }
    }

    private func rewrite(
        layer name: BytePath, dropped: inout Set<BytePath>, verdicts: @escaping ArchiveCleaner.Verdicts
    ) throws {
        guard let layer = scan.layers[name], layer.isWhole else { return }
        let findings = cleaner.counting(scan.found[name]?.findings ?? [])
        let options = cleaner.options
        var (isRuled, hasSQL) = (false, false)
        for entry in layer.entries where entry.kind != .directory {
            let verdict = try verdicts(entry.name)
            isRuled = isRuled || (Verdict.changes(verdict) && (entry.hasContent || verdict?.action == .wipe))
            hasSQL = hasSQL || verdict?.rule.sql.isEmpty == false
            if case .hardLink(let target) = entry.kind, dropped.contains(target) { isRuled = true }
        }
        guard
            isRuled
                || findings.contains(where: {
                    $0.isHidden || $0.route.isEmpty || options.masks || options.wipesFindings
                })
        else {
            return dropped.subtract(dropped.isEmpty ? [] : layer.entries.map(\.name))
        }
        let source = try image.files.open(name)
        guard
            let tar = try source.archive(
                head: source.read(512, at: 0), within: Allowance(forSize: source.size, meter: cleaner.meter, passes: 2))
                as? FramedArchive
        else { return }
        let members = try ArchiveCleaner(
            tar, at: Place(fullPath: "", depth: 1), findings: findings, by: cleaner, rebuildsAll: hasSQL,
            verdicts: verdicts)
        members.dropped = dropped
        let indices = Set(options.wipesFindings ? findings.compactMap(\.route.first) : [])
        let doubtful = Set(layer.entries.filter { indices.contains($0.index) }.map(\.name))
        try writer.rewrite(layer: name, from: tar, keepingLeftovers: members.keepsLeftovers) { member in
            var edit = try members.edit(member)
            // An earlier member of the same name would show again if the last one were left out.
            if edit?.isDropped != true, doubtful.contains(member.name),
                scan.stacks[name]?.allSatisfy({ $0.stack.hides(member.name, index: member.index, inLayer: $0.number) })
                    == true
            {
                cleaner.note(.remove, member.name, "a later member replaces it")
                edit = MemberEdit()
                edit?.isDropped = true
            }
            edit?.leavesWhiteout =
                scan.stacks[name]?.contains { $0.stack.shadows(member.name, index: member.index, inLayer: $0.number) }
                == true
            return edit
        }
        dropped = members.dropped
    }

    /// The history, labels and annotations are always masked.
    private func masked(document name: BytePath, text: [UInt8]) throws -> [UInt8]? {
        let (findings, masksAll) = (cleaner.counting(scan.found[name]?.findings ?? []), cleaner.options.masks)
        guard !findings.isEmpty else { return nil }
        let masker = cleaner.masker(at: Place(fullPath: ImageScan.documentName), for: findings) {
            masksAll || !Image.isSeenByContainer($0.keyPath)
        }
        return try cleaner.attempt(.mask, name, "it describes the image") {
            try masker.masked(text, alsoElsewhere: masksAll)
        }
    }
}
