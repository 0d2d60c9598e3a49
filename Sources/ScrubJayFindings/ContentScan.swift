import ScrubJayFiles
import ScrubJayFormats
import ScrubJayScan
import ScrubJayTrees

/// Where content lies, as far as the scanner cares.
package struct ContentPlace: Sendable {
    /// From as far up as is known, and through any archives.
    package var fullPath: BytePath
    package var provenance: Provenance = .unknown
    /// How many archives lie around it.
    package var depth: Int = 0
    /// Nil outside an archive.
    var allowance: Allowance?
    /// For a loose object of git's, its id and a path that it has had.
    var objectName: BytePath?

    package init(fullPath: BytePath, provenance: Provenance = .unknown, depth: Int = 0, allowance: Allowance? = nil) {
        self.fullPath = fullPath
        self.provenance = provenance
        self.depth = depth
        self.allowance = allowance
    }

    package func member(_ name: BytePath, allowance: Allowance?) -> ContentPlace {
        ContentPlace(fullPath: fullPath.appending(name), provenance: provenance, depth: depth + 1, allowance: allowance)
    }
}

/// Examines the content of a file or member, which may be an archive or an image.
package struct ContentScan: Sendable {
    package let rules: ScanRules
    package let meter: Meter

    /// Whether the packages' lists are asked about every file, and not only about those in which anything is found.
    let counts: Bool

    package init(rules: ScanRules, counts: Bool = false, meter: Meter) {
        self.counts = counts
        self.rules = rules
        self.meter = meter
    }

    /// `advisedPath` is that of a file on disk, for which a lift may be advised.
    package func examine(
        _ source: ByteSource, at place: ContentPlace, database: ByteSource? = nil, limits: Limits = .scanning,
        advisedPath: BytePath? = nil
    ) throws -> Examination {
        var found = try examineAsItIs(
            source.inMemoryIfSmall(), at: place, database: database, limits: limits, advisedPath: advisedPath)
        if place.provenance == .packaged { found.vouch(by: nil) }
        if !found.findings.isEmpty, place.fullPath.isInUnlistedPackage {
            found.updateFindings {
                if $0.severity == .medium && !($0.isCertain && $0.mayBeSecret) || $0.source == .guessed {
                    $0.severity = .low
                }
            }
        }
        return found
    }

    private func examineAsItIs(
        _ source: ByteSource, at place: ContentPlace, database: ByteSource?, limits: Limits, advisedPath: BytePath?
    ) throws -> Examination {
        let head = try source.read(512, at: 0)
        let allowance = place.allowance ?? Allowance(forSize: source.size, meter: meter)
        let object = place.objectName.map { LooseObject(source, named: $0, allowance: allowance) }
        if let archive = try object ?? source.archive(head: head, within: allowance) {
            defer { if place.depth == 0 { meter.add(source.size) } }
            var found = try examine(archive, in: source, at: place, allowance: allowance)
            found.isOfArchive = true
            found.updateFindings { $0.isInArchive = true }
            found.coverage = found.coverage.packed(into: source.size)
            return found
        }
        // The meter counts the bytes on disk.
        let meter = place.depth == 0 ? meter : Meter(within: meter)
        func scanAnew() throws -> FileScan {
            try rules.scanner.scan(
                source, path: place.fullPath, provenance: place.provenance, database: database, limits: limits,
                meter: meter)
        }
        let memory = database == nil && limits == .scanning ? rules.memory : nil
        let scan =
            try memory?.scan(source, head: head, at: place, rules: rules, meter: meter, or: scanAnew) ?? scanAnew()
        let advice = try advisedPath.flatMap {
            try scan.matches.contains(where: \.rule.advisesLifting)
                ? Advice(for: source, at: $0, scanner: rules.scanner, meter: meter) : nil
        }
        var found = Examination(scan) { $0.rule.advisesLifting ? advice?.fix(for: $0) : nil }
        found.count(scan, size: source.size)
        if !found.findings.isEmpty { describe(&found, head: head, at: place) }
        found.userData = UserData(
            files: 1, bytes: source.size, databases: SQLiteFile.hasMagic(head) ? 1 : 0,
            media: Media.hasMagic(head) ? 1 : 0)
        return found
    }

    /// Adds what the kind of file means for its findings.
    private func describe(_ found: inout Examination, head: [UInt8], at place: ContentPlace) {
        let isDatabase = SQLiteFile.hasMagic(head) || Sidecar.mainName(of: place.fullPath.name) != nil
        let canBeMasked =
            isDatabase || Masker.canMask(head) || Compression(head: head, name: place.fullPath)?.canBeWritten == true
        let language = Language(name: place.fullPath, head: head)
        found.updateFindings { finding in
            finding.provenance = place.provenance
            finding.isInCode =
                language.map { !DetectionRule.isSure(inCode: finding.rule, isShell: $0.isShell) }
                ?? BinaryForm.isProgram(head)
            finding.isMaskable = finding.isMaskable && canBeMasked && !finding.isDoubtfulCode
            if !rules.options.gathers { finding.values = [] }
            if finding.isDoubtfulCode { finding.fix = Finding.doubtfulCodeFix }
            if finding.isFollowed { finding.fix = isDatabase ? Finding.followedRowFix : Finding.followedFix }
        }
    }

    /// For bytes that belong to no member, or that could not be read as their format.
    package func examine(raw source: ByteSource) throws -> Examination {
        guard source.size > 0 else { return Examination() }
        let scan = try rules.scanner.scan(raw: source, meter: Meter(within: meter))
        var found = Examination(scan) { _ in
            "it lies between an archive's members: 'sanitize --output --mask' leaves that out"
        }
        found.count(scan, size: source.size)
        // Such bytes are mostly an archive's own padding.
        found.coverage = Coverage(found.coverage[.opaque], of: .opaque)
        found.findings.removeAll { $0.severity == .low }
        return found
    }

    private func examine(_ archive: any Archive, in source: ByteSource, at place: ContentPlace, allowance: Allowance)
        throws
        -> Examination
    {
        guard place.depth < Allowance.depth else {
            var found = try examine(raw: source)
            found.addGap("it lies more than \(Allowance.depth) archives deep", bytes: source.size)
            return found
        }
        guard let image = try Image(in: archive, source: source, meter: meter) else {
            let scan = try ArchiveScan(of: archive, in: source, at: place, allowance: allowance, by: self)
            return try scan.judged(by: scan.judging())
        }
        return try ImageScan(of: image, by: self, depth: place.depth).asMembers()
    }
}

extension Examination {
    package init(_ scan: FileScan, fix: (Match) -> String?) {
        self.init(
            findings: scan.matches.map { Finding($0, in: "", fix: fix($0)) }, gaps: scan.shortfalls.map { (nil, $0) })
    }

    /// Where something else may hide text, it is not known how much of the file does.
    fileprivate mutating func count(_ scan: FileScan, size: Int64) {
        if let index = gaps.firstIndex(where: { $0.gap.kind == .hidden }) {
            gaps[index].gap.bytes = size
            coverage = Coverage(size, of: .opaque)
            return
        }
        // The ends of a run are not known exactly.
        let opaque = scan.opaqueBytes >= size - size / 10 ? size : scan.opaqueBytes
        coverage = Coverage(size - opaque, of: scan.reading)
        guard opaque > 0 else { return }
        let amount = opaque == size ? "it looks" : "\(opaque) of its bytes look"
        addGap("\(amount) compressed or encrypted, in a way that is not known", bytes: opaque)
    }
}

extension Finding {
    fileprivate static let doubtfulCodeFix: String =
        "it is in code, which is not changed for a doubt: take it out by hand or, if it is no secret, \"accept\" it in the policy"
    static let doubtfulHistoryFix: String =
        "it is in code in git's history, which is not changed for a doubt: add a rule that wipes that file or, if it is no secret, \"accept\" it in the policy for **/objects/**"
    fileprivate static let followedRowFix: String =
        followedFix + "; or, to keep the database, delete that row with the \"sql\" of a \"redact\" rule"
    static let followedMemberFix: String =
        "it is a copy of a secret that was taken out elsewhere: take that member out of its archive; with --output, --mask and --wipe-findings do that"
    static let followedFix: String =
        "it is a copy of a secret that was taken out elsewhere: repeat the command, on the same source, with --mask and --wipe-findings"

    /// Such a finding is never masked, and no file is wiped for it.
    package var isDoubtfulCode: Bool { isInCode && severity == .medium }
}

extension ByteSource {
    /// For content that is going to be read several times.
    func inMemoryIfSmall() throws -> ByteSource { try size <= 1 << 19 ? .memory(bytes()) : self }
}

extension Image {
    /// Nil for any other archive. A damaged one is among those, and is found to be so when its members are read.
    package init?(in archive: any Archive, source: ByteSource, meter: Meter) throws {
        do {
            guard
                let files = try ImageFiles(
                    in: archive, source: source, allowance: Allowance(forSize: source.size, meter: meter))
            else { return nil }
            try self.init(files)
        } catch let error as ScrubJayError where [.damaged, .tooLarge].contains(error.code) {
            return nil
        }
    }

    /// Many other things have a `manifest.json`.
    private static func hasManifest(_ directory: Directory) throws -> Bool {
        guard try directory.status(of: "manifest.json")?.kind == .regular else { return false }
        let start = try directory.openFile("manifest.json").read(count: 1 << 16, at: 0)
        return [#""Layers""#, #""schemaVersion""#].contains { start.offset(of: Array($0.utf8), from: 0) != nil }
    }

    /// Nil unless the directory is an OCI layout, skopeo's, or what `docker save` or crane writes, unpacked.
    package init?(in directory: Directory) throws {
        let tree = Tree(root: directory)
        guard try directory.status(of: "oci-layout") != nil || Self.hasManifest(directory) else { return nil }
        var entries: [(name: BytePath, kind: Member.Kind)] = []
        try Tree(root: directory).forEachEntry { entry in
            let kind = entry.status.kind
            entries.append(
                (
                    entry.path,
                    try kind == .regular
                        ? .file
                        : kind == .directory
                            ? .directory : kind == .link ? .link(to: entry.directory.readLink(entry.name)) : .other
                ))
        }
        try self.init(ImageFiles(entries) { try ByteSource(tree.directory(at: $0.parent).openFile($0.name)) })
    }
}
