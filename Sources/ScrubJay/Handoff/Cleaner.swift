import ScrubJayArchive
import ScrubJayFormats

/// Makes the sanitized form of one file's or member's content, and notes each change as a step. It changes no file.
final class Cleaner {
    enum Fate {
        case keep, drop
        case replace(ByteSource)
    }

    /// A file or member, with the findings in it that count.
    struct Subject {
        /// As rules see it, and as steps show it.
        let name: BytePath
        let content: ByteSource
        let place: Place
        let findings: [Finding]
        let verdict: Verdict?
    }

    static let maskReason: String = "its findings are masked"
    /// The size of the largest database inside an archive that is rebuilt, which takes it into memory twice.
    static let databaseLimit: Int64 = 64 << 20

    let handoff: Handoff
    let meter: Meter
    private(set) var steps: [Plan.Step] = []

    /// Whether the result takes the only copy's place, so that nothing but values may go.
    private let isInPlace: Bool

    init(_ handoff: Handoff, meter: Meter, isInPlace: Bool = false) {
        self.isInPlace = isInPlace
        self.handoff = handoff
        self.meter = meter
    }

    var options: Plan.Options { handoff.options }
    var scan: ContentScan { ContentScan(rules: handoff.finder.rules, meter: meter) }

    /// What the rebuilding of a database is listed as.
    static func step(masks: Bool, sql: [String], verdict: Verdict?) -> (action: Plan.Step.Action, reason: String) {
        masks
            ? (.mask, maskReason)
            : sql.isEmpty ? (.rebuild, "a database that may hold deleted rows") : (.redact, verdict?.rule.reason ?? "")
    }

    func counting(_ findings: [Finding]) -> [Finding] { findings.filter { $0.severity >= options.threshold } }

    func note(_ action: Plan.Step.Action, _ name: BytePath, _ reason: String, error: ScrubJayError? = nil) {
        var step = Plan.Step(skipping: handoff.finder.rules.censor.path(name), as: action, reason, error: error)
        if error == nil { step.status = .done }
        steps.append(step)
    }

    /// What cannot be done is noted as a failed step, and the content stays.
    func fate(of subject: Subject) throws -> Fate {
        let (name, reason) = (subject.name, subject.verdict?.rule.reason ?? "")
        var content: ByteSource?
        switch subject.verdict?.action {
        case .wipe:
            note(.remove, name, reason)
            return .drop
        case .truncate:
            guard subject.content.size > 0 else { return .keep }
            note(.truncate, name, reason)
            return .replace(.memory([]))
        case .redact: content = try attempt(.redact, name, reason) { try redacted(subject) }
        case nil, .keep, .mask, .protect, .lift: break
        }
        let role = FileRole(of: subject.place.fullPath)
        if role != .bound, Verdict.masks(subject.verdict, unasked: options.masks) {
            content =
                try attempt(.mask, name, Self.maskReason) {
                    try masked(content ?? subject.content, at: subject.place, findings: subject.findings)
                } ?? content
        }
        // Whoever writes the file masks its attributes.
        let masksHeader =
            Verdict.masks(subject.verdict, unasked: options.masks) && subject.content.size > 0
            && handoff.finder.rules.censor.path(name) == name
        if options.wipesFindings, role == .free, subject.verdict?.action != .keep,
            try remain(
                subject.findings.filter { !(masksHeader && $0.isInHeader && $0.route.isEmpty) }, in: content,
                at: subject.place)
        {
            while steps.last?.path == name { steps.removeLast() }
            note(.remove, name, "findings would remain in it")
            return .drop
        }
        return content.map(Fate.replace) ?? .keep
    }

    /// Nil if nothing was masked.
    func masked(_ source: ByteSource, at place: Place, findings all: [Finding]) throws -> ByteSource? {
        let findings = all.filter { !($0.isInHeader && $0.route.isEmpty) }
        guard !findings.isEmpty, place.depth <= Allowance.depth else { return nil }
        let head = try source.read(512, at: 0)
        let allowance = Allowance(forSize: source.size, meter: meter, passes: 2)
        let spool = Spool()
        if let archive = try source.archive(head: head, within: allowance) {
            guard let editable = archive as? any EditableArchive else { return nil }
            // The steps inside it are summed up by its own.
            var options = options
            (options.masks, options.wipesFindings, options.receipt, options.page) = (true, false, nil, nil)
            let inner = try Cleaner(Handoff(options, finder: handoff.finder), meter: meter, isInPlace: isInPlace)
            if let image = try Image(in: archive, source: source, meter: meter) {
                guard !isInPlace else { return nil }
                try ImageCleaner(image, by: inner, appliesPolicy: false).write(
                    compressedBy: Compression(head: head), to: spool.append)
            } else {
                try ArchiveCleaner(
                    editable, at: place, findings: findings.filter { !isInPlace || !$0.route.isEmpty }, by: inner
                ).write(to: spool.append)
            }
            return inner.steps.contains { $0.status == .done } ? try spool.finish() : nil
        }
        if let compression = Compression(head: head) {
            var inner = place
            (inner.depth, inner.fullPath) = (place.depth + 1, place.fullPath.unpacked)
            let stream = Decompression(source, as: compression, within: allowance)
            let plain = try stream.whole()
            let kinds = Set(findings.map(\.rule))
            let inside = try counting(scan.examine(plain, at: inner).findings).filter { kinds.contains($0.rule) }
            guard let content = try masked(plain, at: inner, findings: inside) else { return nil }
            try compression.compress(to: spool.append) { try content.forEachPiece($0) }
            try stream.remainder.forEachPiece(spool.append)
            return try spool.finish()
        }
        guard !SQLiteFile.hasMagic(head) else { return try rebuilt(source, at: place, findings: findings, masks: true) }
        return try masker(at: place, for: findings).masked(source)
    }

    /// Whether a finding is accepted depends only on its file, its rule and its severity.
    func masker(at place: Place, for findings: [Finding], where isWanted: @escaping (Match) -> Bool = { _ in true })
        -> Masker
    {
        let lowest = Dictionary(findings.map { ($0.rule, $0.severity) }, uniquingKeysWith: min)
        let rules = handoff.finder.rules
        return Masker(
            rules.scanner, book: rules.book, path: place.fullPath, provenance: findings.first?.provenance ?? .unknown,
            meter: meter
        ) { match in
            lowest[match.rule.id].map { match.severity >= $0 } == true && isWanted(match)
        }
    }

    /// The new value of an extended attribute, or nil.
    func masked(attribute name: [UInt8], value: [UInt8]) throws -> [UInt8]? {
        let rules = handoff.finder.rules
        let label = name.map { $0.isAlphanumeric ? $0 : UInt8(ascii: "_") } + "=".utf8
        let masker = Masker(rules.scanner, book: rules.book, path: "", provenance: .unknown, meter: meter) {
            $0.severity == .high
        }
        return try masker.masked(label + value).flatMap {
            $0.starts(with: label) ? Array($0.dropFirst(label.count)) : nil
        }
    }

    /// A database inside an archive, with what its sidecars have committed, and without its deleted rows.
    func rebuilt(
        _ main: ByteSource, sidecars: [Sidecar: ByteSource] = [:], at place: Place, findings: [Finding], masks: Bool,
        sql: [String] = []
    ) throws -> ByteSource {
        func file(_ source: ByteSource?) throws -> File? {
            guard let source else { return nil }
            guard source.size <= Self.databaseLimit else {
                throw ScrubJayError(
                    .tooLarge, "a database over \(Self.databaseLimit >> 20) MiB cannot be rebuilt inside an archive",
                    hint: "unpack it, and sanitize the directory")
            }
            return try File(sealing: source.bytes(), path: place.fullPath.name)
        }
        let result = try File(inMemory: place.fullPath.name)
        let files = try DatabaseFiles(
            main: file(main) ?? result, wal: file(sidecars[.wal]), journal: file(sidecars[.journal]))
        try rebuild(
            files, into: result, scratch: Directory.temporary(), at: place, findings: masks ? findings : [], sql: sql)
        let spool = Spool()
        try ByteSource(result).forEachPiece(spool.append)
        return try spool.finish()
    }

    func rebuild(
        _ files: DatabaseFiles, into file: File, scratch: Directory, at place: Place, findings: [Finding], sql: [String]
    ) throws {
        if let cause = try DatabaseRebuilder.obstacle(files) {
            throw ScrubJayError.cannotRebuild(place.fullPath, cause)
        }
        let masks = try findings.isEmpty ? [] : masker(at: place, for: findings).statements(for: files.committedBytes())
        try DatabaseRebuilder.redact(
            files, statements: sql + masks, into: file, scratch: scratch, walMode: DatabaseRebuilder.isInWALMode(files),
            meter: meter)
    }

    /// Notes the step if `change` gives a result, or fails for a cause that lies in the content.
    func attempt<Value>(_ action: Plan.Step.Action, _ name: BytePath, _ reason: String, _ change: () throws -> Value?)
        throws -> Value?
    {
        do {
            let result = try change()
            if result != nil { note(action, name, reason) }
            return result
        } catch let error as ScrubJayError where [.damaged, .unsupported, .tooLarge, .sql].contains(error.code) {
            note(action, name, reason, error: error)
            return nil
        }
    }

    private func redacted(_ subject: Subject) throws -> ByteSource? {
        guard subject.content.size > 0, let rule = subject.verdict?.rule else { return nil }
        guard rule.sql.isEmpty || rule.keys != nil else { throw ScrubJayError.noDatabase(subject.name) }
        let document = try EditableDocument(
            subject.content.read(EditableDocument.sizeLimit + 1, at: 0), name: subject.name, dialect: rule.dialect)
        let rest = try document.removing(
            rule.keys.map(document.removable) ?? handoff.finder.secrets(in: document, meter: meter))
        return rest == document.bytes ? nil : .memory(rest)
    }

    /// Whether any of these findings' kinds is still in the new content.
    private func remain(_ findings: [Finding], in content: ByteSource?, at place: Place) throws -> Bool {
        guard let content, !findings.isEmpty else { return !findings.isEmpty }
        let kinds = Set(findings.map(\.rule))
        return try counting(scan.examine(content, at: place).findings).contains { kinds.contains($0.rule) }
    }
}
