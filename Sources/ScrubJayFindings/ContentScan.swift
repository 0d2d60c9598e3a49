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

    package init(rules: ScanRules, meter: Meter) {
        self.rules = rules
        self.meter = meter
    }

    /// `advisedPath` is that of a file on disk, for which a lift may be advised.
    package func examine(
        _ source: ByteSource, at place: ContentPlace, database: ByteSource? = nil, limits: Limits = .scanning,
        advisedPath: BytePath? = nil
    ) throws -> Examination {
        let source = try source.size <= 1 << 19 ? .memory(source.bytes()) : source
        let head = try source.read(512, at: 0)
        let allowance = place.allowance ?? Allowance(forSize: source.size, meter: meter)
        if let archive = try source.archive(head: head, within: allowance) {
            defer { if place.depth == 0 { meter.add(source.size) } }
            var found = try examine(archive, in: source, at: place, allowance: allowance)
            found.updateFindings { $0.isInArchive = true }
            return found
        }
        // The meter counts the bytes on disk.
        let scan = try rules.scanner.scan(
            source, path: place.fullPath, provenance: place.provenance, database: database, limits: limits,
            meter: place.depth == 0 ? meter : Meter(within: meter))
        let advice = try advisedPath.flatMap {
            try scan.matches.contains(where: \.rule.advisesLifting)
                ? Advice(for: source, at: $0, scanner: rules.scanner, meter: meter) : nil
        }
        var found = Examination(scan) { $0.rule.advisesLifting ? advice?.fix(for: $0) : nil }
        let isDatabase = SQLiteFile.hasMagic(head) || Sidecar.mainName(of: place.fullPath.name) != nil
        found.updateFindings {
            $0.provenance = place.provenance
            $0.isMaskable = $0.isMaskable && (isDatabase || Masker.canMask(head) || Compression(head: head) != nil)
        }
        found.userData = UserData(
            files: 1, bytes: source.size, databases: SQLiteFile.hasMagic(head) ? 1 : 0,
            media: Media.hasMagic(head) ? 1 : 0)
        return found
    }

    /// For bytes that belong to no member, or that could not be read as their format.
    package func examine(raw source: ByteSource) throws -> Examination {
        guard source.size > 0 else { return Examination() }
        var found = Examination(try rules.scanner.scan(raw: source, meter: Meter(within: meter))) { _ in
            "it lies between an archive's members: 'sanitize --output --mask' leaves that out"
        }
        found.findings.removeAll { $0.severity == .low }
        return found
    }

    /// For what lies between or after an archive's members.
    package func examine(leftover source: ByteSource) throws -> Examination {
        var found = try examine(raw: source)
        let bytes = try source.read(1 << 20, at: 0)
        // cpio's last entry is among them.
        let end = Array(bytes.prefix(128)).offset(of: Array("TRAILER!!!".utf8), from: 0).map { $0 + 10 } ?? 0
        guard let start = bytes[end...].firstIndex(where: { $0 != 0 }) else { return found }
        let rest = source.slice(Int64(start)..<source.size)
        let head = try rest.read(512, at: 0)
        if try Compression(head: head) != nil
            || rest.archive(head: head, within: Allowance(forSize: 0, meter: meter)) != nil
        {
            found.addGap("more packed data follows the archive's end")
        }
        return found
    }

    private func examine(_ archive: any Archive, in source: ByteSource, at place: ContentPlace, allowance: Allowance)
        throws
        -> Examination
    {
        guard place.depth < Allowance.depth else {
            var found = try examine(raw: source)
            found.addGap("it lies more than \(Allowance.depth) archives deep")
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

    /// Nil unless the directory is an OCI layout, or what `docker save` writes, unpacked.
    package init?(in directory: Directory) throws {
        let tree = Tree(root: directory)
        guard try directory.status(of: "oci-layout") ?? directory.status(of: "repositories") != nil else { return nil }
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
