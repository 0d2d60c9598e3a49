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
        var known: [[UInt8]] = []
        if let path: BytePath = knownValuesFile {
            do {
                let file: File = path == "-" ? .standardInput : try File(userPath: path)
                known = try naming(path) { try Scanner.knownValues(fromList: file.readAll(limit: 1 << 26)) }
            } catch let error as ScrubJayError {
                throw ScrubJayError(.usage, error.message, hint: error.hint)
            }
        }
        return try Scanner(extraRules: policy.detectors, knownValues: known)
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
        let limit: Int = max(1, min(512, Host.spareDescriptors() - 32))
        func flush() throws {
            for (entry, result) in zip(
                pending, inParallel(pending.count) { try findings(in: Candidate(pending[$0]), meter: meter) })
            {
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
            } else if try entry.isHome() {
                try flush()
                let fix: String = "it holds the keys to protected data: move it out, or wipe it if that data may go"
                report.add(
                    accepting([
                        Finding(
                            path: entry.path, location: "", line: nil, rule: "scrubjay-home", severity: .high, fix: fix)
                    ]), root: root.path)
            } else if entry.status.kind == .regular, !skipping.contains(entry.path) {
                meter.expect(entry.status.size)
                pending.append(entry)
                if pending.count >= limit { try flush() }
            } else {
                return true
            }
            return false
        } failed: { path, error in
            problems.append(Problem(path: path.isEmpty ? "." : path, error: error))
        }
        try flush()
        report.unreadable = (report.unreadable + problems).sorted { $0.path < $1.path }
        return report
    }

    func findings(in file: Candidate, meter: Meter) throws -> ScanReport {
        let path: BytePath = file.entry.path
        var report: ScanReport = ScanReport()
        // What only looks like one of our formats is scanned like anything else.
        switch try? file.protection() {
        case .file, .database: report.protected = 1
        case .foreignAge: report.notExamined = [Self.gap(path, "it is somebody else's age file")]
        default:
            let main: File? = try ((try? file.main()) ?? nil)?.file()
            let source: ByteSource = try ByteSource(file.openFile ?? file.entry.directory.openFile(file.entry.name))
            return try findings(in: source, path: path, database: main.map(ByteSource.init), meter: meter)
        }
        try meter.advance(file.entry.status.size)
        return report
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
        (report.files, report.bytes, report.notExamined) = (1, source.size, scan.gaps.map { Self.gap(path, $0) })
        return report
    }

    /// The findings are all of one path.
    private func accepting(_ findings: [Finding]) -> ScanReport {
        guard let path: BytePath = findings.first?.path else { return ScanReport() }
        let rules: [String?] = acceptances.state(of: path, isDirectory: findings[0].rule == "scrubjay-home").matched
            .map { policy.accepted[$0].rule }
        var report: ScanReport = ScanReport()
        report.findings = findings.filter { !rules.contains(nil) && !rules.contains($0.rule) }
        report.accepted = findings.count - report.findings.count
        return report
    }

    private static func gap(_ path: BytePath, _ cause: String) -> Problem {
        Problem(path: path, error: ScrubJayError(.unsupported, "\(path): \(cause)"))
    }
}

extension Match {
    var isRemnant: Bool {
        ["(deleted row", "free space of page", "unused page"].contains { location.utf8.firstRange(of: $0.utf8) != nil }
    }
}
