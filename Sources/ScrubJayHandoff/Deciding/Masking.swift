import ScrubJayFiles
import ScrubJayFindings
import ScrubJayFormats
import ScrubJayPolicy
import ScrubJayScan
import ScrubJayTrees
import ScrubJayVault

/// Masks the findings in content of any kind: text, a compressed stream, or an archive, which is a tree again.
struct Masking {
    let rules: ScanRules
    let threshold: Severity
    /// Whether the result takes the only copy's place, so that nothing but values may go.
    let isInPlace: Bool
    let followed: Followed
    var notes: RunNotes
    let meter: Meter
    var tableAhead: TableAhead?
    /// Whether the attributes of the file at hand are masked with it.
    var masksAttributes: Bool = false

    /// Whether the members of an archive at hand are left out if findings would remain in them.
    var wipesMembers: Bool = false

    func counting(_ findings: [Finding]) -> [Finding] { findings.filter { $0.severity >= threshold } }

    /// Nil if nothing was masked.
    func masked(_ source: ByteSource, findings all: [Finding], from vantage: Vantage) throws -> ByteSource? {
        let findings = all.filter { !$0.isInOwnHeader && !$0.isDoubtfulCode }
        guard !findings.isEmpty, vantage.place.depth <= Allowance.depth else { return nil }
        let head = try source.read(512, at: 0)
        let allowance = Allowance(forSize: source.size, meter: meter, passes: 3)
        if GitRepository.isBundle(head), !isInPlace { return try masked(bundle: source, from: vantage) }
        if let archive = try source.archive(head: head, within: allowance) {
            guard let archive = archive as? any EditableArchive, try !archive.isEmbedded() else { return nil }
            let sheets =
                try wipesMembers && !masksAttributes
                ? nil : WorkbookMasking(archive, meter: meter)?.masked(by: masker(at: vantage.place, for: findings))
            guard let sheets, let again = try sheets.archive(head: head, within: allowance) as? any EditableArchive
            else {
                return try masked(archive, in: source, allowance: allowance, from: vantage)
            }
            return try masked(again, in: sheets, allowance: allowance, from: vantage) ?? sheets
        }
        if let compression = Compression(head: head, name: vantage.place.fullPath),
            Compression(head: head) != nil || !Masker.canMask(head)
        {
            guard compression.canBeWritten else { return nil }
            return try masked(source, packedBy: compression, allowance: allowance, findings: findings, from: vantage)
        }
        guard !SQLiteFile.hasMagic(head) else { return try maskedDatabase(source, findings: findings, from: vantage) }
        return try masker(at: vantage.place, for: findings).masked(source)
    }

    /// A policy accepts a finding by its file, its rule and its severity, and a baseline by its value.
    func masker(
        at place: ContentPlace, for findings: [Finding], where isWanted: @escaping (Match) -> Bool = { _ in true }
    ) -> Masker {
        let lowest = Dictionary(findings.map { ($0.rule, $0.severity) }, uniquingKeysWith: min)
        let digests = Set(findings.compactMap(\.digest))
        let provenance = findings.first?.provenance ?? .unknown
        var masker = Masker(rules.scanner, book: rules.book, path: place.fullPath, provenance: provenance, meter: meter)
        {
            guard let severity = lowest[$0.rule.id] else { return false }
            let isAccepted = rules.baseline?.has(digest: $0.digest) == true && $0.digest.map(digests.contains) == false
            return $0.severity >= severity && !isAccepted && isWanted($0)
        }
        masker.onRefusal = {
            notes.warn(
                of: rules.censor.path(place.fullPath),
                "it is not masked, since its constraints may refuse the masks; name those columns in a rule's 'columns', or drop the constraints in a copy of the database and dump that"
            )
        }
        masker.maskPacked = { source in
            let inner = Vantage(
                place: ContentPlace(fullPath: "", depth: place.depth + 1), scan: ContentScan(rules: rules, meter: meter)
            ) {
                $0.findings.removeAll { finding in lowest[finding.rule].map { finding.severity < $0 } ?? true }
            } findings: {
                []
            }
            return try masked(source, findings: inner.examine(source), from: inner)
        }
        return masker
    }

    /// The new value of an extended attribute, or nil.
    func masked(attribute name: [UInt8], value: [UInt8]) throws -> [UInt8]? {
        let label = name.map { $0.isAlphanumeric ? $0 : UInt8(ascii: "_") } + "=".utf8
        let masker = Masker(rules.scanner, book: rules.book, path: "", provenance: .unknown, meter: meter) {
            $0.severity == .high
        }
        guard let masked = try masker.masked(label + value), masked.starts(with: label) else { return nil }
        return Array(masked.dropFirst(label.count))
    }

    /// Nil if none of the attributes has anything to mask.
    func masked(_ metadata: FileMetadata) throws -> FileMetadata? {
        var result = metadata
        for (name, value) in metadata.attributes ?? [:] where name.hasPrefix("user.") {
            result.attributes?[name] = try masked(attribute: name.bytes, value: value) ?? value
        }
        return result.attributes == metadata.attributes ? nil : result
    }

    func masksAnyAttribute(of file: File) throws -> Bool { try masked(FileMetadata(of: file)) != nil }

    private func nestedRun() -> CopyRun {
        CopyRun(
            Sanitizer(masks: !wipesMembers || masksAttributes, wipesFindings: wipesMembers), masking: self,
            isNested: true)
    }

    private func masked(bundle: ByteSource, from vantage: Vantage) throws -> ByteSource {
        let copy = try HistoryCopy(
            GitRepository(bundle: bundle, meter: meter), at: vantage.place.fullPath, in: nestedRun())
        let spool = Spool()
        try copy.rewrite(under: Policy(), judge: rules.judge(for: .plain), acceptOutside: vantage.accept).writeBundle(
            to: spool.append)
        return try spool.finish()
    }

    /// No rule applies in there, and the steps inside are summed up by the archive's own.
    private func masked(
        _ archive: any EditableArchive, in source: ByteSource, allowance: Allowance, from vantage: Vantage
    )
        throws -> ByteSource?
    {
        let run = nestedRun()
        let spool = Spool()
        if let image = try Image(in: archive, source: source, meter: meter) {
            guard !isInPlace else { return nil }
            let compression = Compression(head: try source.read(512, at: 0))
            try ImageCopy(image, in: run).write(compressedBy: compression, to: spool.append)
        } else {
            let scan = try ArchiveScan(
                of: archive, in: source, at: vantage.place, allowance: allowance, by: vantage.scan)
            guard scan.isWhole else { return nil }
            let tree = try ArchiveTree(archive, scan: scan, judging: scan.judging(), acceptOutside: vantage.accept)
            try ArchiveCopy(tree, rules: TreeRules(Policy(), signs: DirectorySigns()), in: run).write(
                archive, to: spool.append)
        }
        if let failure = run.steps.compactMap(\.error).first(where: { $0.code == .io }) { throw failure }
        for step in run.steps where step.reason == Sanitizer.dropReason {
            notes.add(takenOut: step.path, of: rules.censor.path(vantage.place.fullPath))
        }
        return run.hasChanged ? try spool.finish() : nil
    }

    private func masked(
        _ source: ByteSource, packedBy compression: Compression, allowance: Allowance, findings: [Finding],
        from outer: Vantage
    ) throws -> ByteSource? {
        var vantage = outer
        vantage.place.depth += 1
        vantage.place.fullPath = outer.place.fullPath.unpacked
        let stream = Decompression(source, as: compression, within: allowance)
        let plain: ByteSource
        do { plain = try stream.whole() } catch let error as ScrubJayError
            where error.code == .damaged && [.zlib, .brotli].contains(compression)
        {
            // Its first bytes or its name have only suggested a stream.
            return nil
        }
        let kinds = Set(findings.map(\.rule))
        let inside = try counting(vantage.examine(plain)).filter { kinds.contains($0.rule) }
        // Headers and skipped frames are not written again.
        let dropsFinding = try stream.skipped.contains { try !counting(vantage.scan.examine(raw: $0).findings).isEmpty }
        guard let content = try masked(plain, findings: inside, from: vantage) ?? (dropsFinding ? plain : nil) else {
            return nil
        }
        let spool = Spool()
        try compression.compress(to: spool.append) { try content.forEachPiece($0) }
        try stream.remainder.forEachPiece(spool.append)
        return try spool.finish()
    }

    /// For one that was compressed, and so is no file of any tree.
    private func maskedDatabase(_ source: ByteSource, findings: [Finding], from vantage: Vantage) throws -> ByteSource {
        let name = vantage.place.fullPath.name
        let files = DatabaseFiles(main: try File(holdingDatabase: source, path: name))
        let result = try File(inMemory: name)
        try DatabaseRebuilder.redact(
            files,
            statements: [DatabaseRebuilder.masksFollow]
                + masker(at: vantage.place, for: findings).statements(for: source), into: result,
            scratch: Directory.temporary(), walMode: DatabaseRebuilder.isInWALMode(files), meter: meter)
        return try ByteSource(result)
    }
}
