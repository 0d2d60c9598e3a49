import Glibc
import ScrubJayFormats

/// Applies the scanner and a policy's sites and acceptances to files and trees.
struct LeakFinder: Sendable {
    let scanner: Scanner
    private let policy: Policy
    private let sites: GlobSet
    private let acceptances: GlobSet

    /// The policy is one that has been resolved.
    init(policy: Policy, knownValuesFile: BytePath?) throws {
        try self.init(policy: policy, scanner: Self.scanner(for: policy, knownValuesFile: knownValuesFile))
    }

    private init(policy: Policy, scanner: Scanner) {
        (self.policy, self.scanner) = (policy, scanner)
        (sites, acceptances) = (GlobSet(policy.sites.map(\.globs)), GlobSet(policy.accepted.map(\.globs)))
    }

    private static func scanner(for policy: Policy, knownValuesFile: BytePath?) throws -> Scanner {
        var known = ValueList()
        if let path: BytePath = knownValuesFile {
            do {
                let file = try File(userPathOrStandardInput: path)
                known = try naming(path) { try ValueList(parsing: file.readAll(limit: ValueList.byteLimit)) }
            } catch let error as ScrubJayError {
                throw ScrubJayError(.usage, error.message, hint: error.hint)
            }
        }
        return try Scanner(
            extraRules: policy.detectors, knownValues: known)
    }

    static func scan(_ paths: [BytePath], policy: Policy, knownValuesFile: BytePath?, meter: Meter) throws -> ScanReport
    {
        if paths.contains("") { throw ScrubJayError.emptyArgument }
        let scanner: Scanner = try scanner(for: policy, knownValuesFile: knownValuesFile)
        var (report, finders): (ScanReport, [Profile: LeakFinder]) = (ScanReport(), [:])
        func finder(_ layout: Profile) throws -> LeakFinder {
            let finder: LeakFinder =
                try finders[layout] ?? LeakFinder(policy: policy.resolved(fallback: layout), scanner: scanner)
            finders[layout] = finder
            return finder
        }
        for path in paths.map(\.withoutTrailingSlashes) {
            do {
                // A link that the user names is followed, as any tool would.
                let real: BytePath = try Host.status(of: path)?.kind == .link ? Host.resolve(path) ?? path : path
                if try Host.status(of: real)?.kind == .directory {
                    let root: Directory = try Directory(root: path)
                    report.add(try finder(Profile(layoutOf: root)).scan(root, skipping: [], meter: meter), root: path)
                    continue
                }
                let parent: Directory = try Directory(root: real.parent)
                let entry: Entry = Entry(
                    path: real.name, status: try parent.openFile(real.name).status(), directory: parent)
                report.add(try finder(.plain).findings(in: Candidate(entry), meter: meter), root: real.parent)
            } catch let error as ScrubJayError where error.code != .cancelled {
                report.unreadable.append(Problem(path: path, error: error))
            }
        }
        return report
    }

    func scan(_ root: Directory, skipping: [BytePath], meter: Meter) throws -> ScanReport {
        var (report, pending): (ScanReport, [Entry]) = (ScanReport(), [])
        if try ignoring(EACCES, in: { try Home.isHome(root) }) == true { report.add(home(at: "."), root: root.path) }
        let limit: Int = max(1, min(512, Host.spareDescriptors() - 32))
        func flush() throws {
            let results: [Result<ScanReport, any Error>] = inParallel(pending.count) {
                try findings(in: Candidate(pending[$0]), meter: meter)
            }
            for (entry, result) in zip(pending, results) {
                do {
                    report.add(try result.get(), root: root.path)
                } catch let error as ScrubJayError where error.code != .cancelled {
                    report.unreadable.append(Problem(path: entry.path, error: error))
                }
            }
            pending = []
        }
        var problems: [Problem] = []
        try Tree(root: root).walk { entry in
            if entry.isMountPoint {
                problems.append(Problem(path: entry.path, error: .mountPoint(root.path.appending(entry.path))))
                return false
            }
            if try entry.isHome() {
                try flush()
                report.add(home(at: entry.path), root: root.path)
                return false
            }
            if !skipping.contains(entry.path) { pending.append(entry) }
            if entry.status.kind == .regular { meter.expect(entry.status.size) }
            if pending.count >= limit { try flush() }
            return true
        } failed: { path, error in
            problems.append(Problem(path: path.isEmpty ? "." : path, error: error))
        }
        try flush()
        report.unreadable = (report.unreadable + problems).sorted { $0.path < $1.path }
        return report
    }

    /// For an entry of any kind.
    func findings(in file: Candidate, meter: Meter) throws -> ScanReport {
        let (entry, path): (Entry, BytePath) = (file.entry, file.entry.path)
        var (report, labels): (ScanReport, [(place: String, bytes: [UInt8])]) = (ScanReport(), [])
        var holder: File?
        switch entry.status.kind {
        case .regular:
            // What only looks like one of our formats is scanned like anything else.
            let protection: Protection = (try? file.protection()) ?? .plain
            let opened: File = try file.openFile ?? entry.directory.openFile(entry.name)
            let main: File? = try ((try? file.main()) ?? nil)?.file()
            report = try findings(in: ByteSource(opened), path: path, database: main.map(ByteSource.init), meter: meter)
            report.discount(protection, path: path)
            holder = opened
        case .link: labels.append(("its target", try entry.directory.readLink(entry.name).bytes))
        // One that cannot be opened is reported when it is listed.
        case .directory: holder = try ignoring(EACCES) { try entry.directory.openDirectory(entry.name).file }
        case .special: break
        }
        if let holder {
            for name in try holder.attributeNames() where !name.hasPrefix("system.") && !name.hasPrefix("security.") {
                labels.append(("an extended attribute", try name.bytes + [0x3D] + holder.attribute(name)))
            }
        }
        for (place, bytes) in labels { report.add(accepting(try secrets(in: bytes, at: place, of: path)), root: "") }
        let inName: [Finding] = try secrets(in: entry.name.bytes, at: "its name", of: path)
        guard !inName.isEmpty else { return report }
        report.add(accepting(inName), root: "")
        for index in report.findings.indices { report.findings[index].path = path.parent.appending("***") }
        return report
    }

    /// What is rated high in a name, a link or an attribute.
    private func secrets(in bytes: [UInt8], at place: String, of path: BytePath) throws -> [Finding] {
        try scanner.scan(.memory(bytes), name: "", database: nil, meter: Meter()).matches.filter {
            $0.severity == .high
        }.map {
            Finding(
                path: path, location: place, line: nil, rule: $0.rule.id, severity: .high,
                fix: "remove it from \(place)")
        }
    }

    private func home(at path: BytePath) -> ScanReport {
        let fix: String = "it holds the keys to protected data: move it out, or wipe it if that data may go"
        return accepting([
            Finding(path: path, location: "", line: nil, rule: "scrubjay-home", severity: .high, fix: fix)
        ])
    }

    func findings(in source: ByteSource, path: BytePath, database: ByteSource?, meter: Meter) throws -> ScanReport {
        let scan: FileScan = try scanner.scan(source, name: path, database: database, meter: meter)
        var found: [Finding] = scan.matches.map {
            Finding(
                path: path, location: $0.location, line: $0.line, rule: $0.rule.id, severity: $0.severity,
                fix: $0.rule.fix,
                isRemnant: $0.isRemnant)
        }
        for site in sites.state(of: path, isDirectory: false).matched.map({ policy.sites[$0] })
        where source.size > 0 && !found.contains(where: { $0.rule == site.rule }) {
            found.append(Finding(path: path, location: "", line: nil, rule: site.rule, severity: .low, fix: site.fix))
        }
        var report: ScanReport = accepting(found)
        (report.files, report.bytes, report.notExamined) = (
            1, source.size, scan.gaps.map { Problem(unexamined: path, $0) }
        )
        return report
    }

    /// The findings are all of one path.
    private func accepting(_ findings: [Finding]) -> ScanReport {
        guard let path: BytePath = findings.first?.path else { return ScanReport() }
        let applying: [Policy.Acceptance] = acceptances.state(
            of: path, isDirectory: findings[0].rule == "scrubjay-home"
        ).matched
            .map { policy.accepted[$0] }
        var report: ScanReport = ScanReport()
        report.findings = findings.filter { finding in
            !applying.contains { ($0.rule ?? finding.rule) == finding.rule && finding.severity <= $0.limit }
        }
        report.accepted = findings.count - report.findings.count
        return report
    }
}

extension ScanReport {
    /// An encrypted file is searched all the same, since a header proves nothing of what follows. But it is no leak
    /// site, and random bytes can pass for a lesser finding.
    fileprivate mutating func discount(_ protection: Protection, path: BytePath) {
        switch protection {
        case .plain, .plainDatabase: return
        case .file, .database: (protected, files, bytes, notExamined) = (1, 0, 0, [])
        case .foreignAge: notExamined = [Problem(unexamined: path, "it is somebody else's age file")]
        }
        findings.removeAll { $0.severity < .high }
    }
}

extension Problem {
    fileprivate init(unexamined path: BytePath, _ cause: String) {
        self.init(path: path, error: ScrubJayError(.unsupported, "\(path): \(cause)"))
    }
}
