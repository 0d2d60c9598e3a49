import ScrubJayFiles
import ScrubJayFormats
import ScrubJayPolicy
import ScrubJayScan
import ScrubJayTrees
import ScrubJayVault

/// Examines the entries below one root, one at a time, and applies the policy to what it finds.
package struct LeakFinder: Sendable {
    package let rules: ScanRules
    package let judge: Judge
    private(set) var packages: PackageIndex?
    /// Whether its reports have a coverage.
    private(set) var counts: Bool = false
    package var quietFiles: QuietFiles?
    /// If set, this path and not the root's own says what kind of place the files lie in.
    package var origin: BytePath?
    /// Is told of each file in which a followed value is found.
    package var onFollowed: (@Sendable (File, _ path: BytePath, _ values: Set<Int>?) throws -> Void)?

    package init(_ rules: ScanRules, resolved policy: Policy, root: Directory?) {
        self.init(rules, judge: Judge(policy, rules: rules), root: root)
    }

    package init(_ rules: ScanRules, judge: Judge, root: Directory?) {
        self.rules = rules
        self.judge = judge
        packages = root.map(PackageIndex.init)
    }

    package func counting(_ counts: Bool) -> LeakFinder {
        var finder = self
        finder.counts = counts
        return finder
    }

    /// The same under other rules, with the packages' lists that have been read.
    package func with(_ rules: ScanRules) -> LeakFinder {
        var finder = LeakFinder(rules, judge: judge, root: nil)
        finder.packages = packages
        return finder
    }

    /// Advice costs another scan. Of a handoff's scans, only the closing one is shown.
    private var advises: Bool { !rules.options.gathers && (counts || !rules.options.accounts) }

    func contentScan(meter: Meter) -> ContentScan { ContentScan(rules: rules, counts: counts, meter: meter) }

    /// For an entry of any kind: its content, its name, its attributes and a link's target.
    ///
    /// `alias` is the path that the file has on the device that it was backed up from.
    /// `objectName` is that of a loose object of git's.
    /// `plaintext` is examined in the place of a protected file's bytes.
    package func findings(
        in file: StoredFile, alias: BytePath? = nil, objectName: BytePath? = nil, plaintext: ByteSource? = nil,
        meter: Meter
    )
        throws
        -> ScanReport
    {
        let entry = file.entry
        var (found, protection): (Examination, Protection) = (Examination(), .plain)
        var labels: [(place: String, bytes: [UInt8])] = []
        var holder: File?
        var isMarked = false
        let named: (BytePath) -> BytePath = { alias ?? (plaintext == nil ? $0 : $0.plainName ?? $0) }
        switch entry.status.kind {
        case .regular:
            // What only looks like one of our formats is scanned like anything else.
            protection = plaintext == nil ? (try? file.protection()) ?? .plain : .plain
            let opened = try file.openFile ?? entry.directory.openFile(entry.name)
            let database = try ((try? file.mainFile()) ?? nil).map { try ByteSource($0.file()) }
            found = try examine(
                plaintext ?? ByteSource(opened), path: named(entry.path),
                fullPath: named(origin?.appending(entry.path) ?? entry.fullPath),
                database: database, objectName: objectName, meter: meter)
            found.discount(protection)
            holder = opened
        case .link: labels.append(("its target", try entry.directory.readLink(entry.name).bytes))
        // One that cannot be opened is reported when it is listed.
        case .directory: holder = try ignoring(.accessDenied) { try entry.directory.openDirectory(entry.name).file }
        case .special: break
        }
        if let holder {
            for name in try holder.attributeNames() where !name.hasPrefix("system.") && !name.hasPrefix("security.") {
                isMarked =
                    try isMarked || (name == CopyMark.attribute && CopyMark.holds(for: holder, named: entry.name))
                labels.append(("an extended attribute", try name.bytes + "=".utf8 + holder.attribute(name)))
            }
        }
        let inName = try rules.scanner.secrets(in: entry.name.bytes, at: "its name")
        var outside = Examination(
            findings: try labels.flatMap { try rules.scanner.secrets(in: $0.bytes, at: $0.place) } + inName)
        outside.updateFindings { $0.isInHeader = true }
        let names = [entry.name] + labels.filter { _ in entry.status.kind == .link }.map { BytePath(bytes: $0.bytes) }
        outside.findings += try names.flatMap(rules.scanner.addresses)
        // The closing scan meets this run's own marks. A user who lists the value has it masked.
        let explainsMark = found.findings.contains { $0.source == .listed || ($0.isFollowed && onFollowed != nil) }
        if isMarked, !explainsMark {
            outside.findings.append(found.isOfArchive ? CopyMark.findingInArchive : CopyMark.finding)
        }
        if entry.status.kind != .regular {
            outside.updateFindings { if $0.location.hasPrefix("its ") && !$0.isRenamable { $0.fix = Finding.nodeFix } }
        }
        judge.apply(to: &outside, at: entry.path, hasContent: false)
        found.add(outside)
        if let holder, found.findings.contains(where: \.isFollowed) {
            let areAllListed = !found.gaps.contains { $0.gap.kind == .unlisted }
            try onFollowed?(holder, entry.path, areAllListed ? Set(found.findings.compactMap(\.followedValue)) : nil)
        }
        if alias == nil, found.isNotable, let fix = FileRole.fix(forBound: entry.fullPath) {
            found.updateFindings {
                let needsValue = fix == FileRole.gitFix && ($0.isCopyMark || $0.isFollowed)
                if $0.isDoubtfulCode, fix == FileRole.gitFix {
                    $0.fix = Finding.doubtfulHistoryFix
                } else if $0.severity > .low, $0.layer == nil {
                    $0.fix = needsValue ? CopyMark.historyFix : fix
                }
            }
        }
        if let alias {
            found.enclose(in: rules.censor.path(alias))
            found.updateFindings {
                if $0.severity > .low {
                    $0.fix =
                        $0.mayBeSecret
                        ? "change it, and have the app keep the new one in the device's keychain"
                        : "delete it on the device, and make a new backup"
                }
            }
        }
        let parent = found.isEmpty ? entry.path.parent : rules.censor.path(entry.path.parent)
        var report = found.report(at: parent.appending(inName.isEmpty ? entry.name : "***"), counts: counts)
        switch protection {
        case .file, .database: report.protected = 1
        case .plain, .plainDatabase, .foreignAge:
            if entry.status.kind == .regular { (report.files, report.bytes) = (1, entry.status.size) }
        }
        if alias == nil, objectName == nil { quietFiles?.note(report, of: entry) }
        return report
    }

    /// Rules and acceptances see `path`, from the root. `fullPath` tells the scanner what kind of place that is.
    package func examine(
        _ source: ByteSource, path: BytePath, fullPath: BytePath, database: ByteSource? = nil,
        objectName: BytePath? = nil, limits: Limits = .scanning, meter: Meter
    ) throws -> Examination {
        let source = try source.inMemoryIfSmall()
        let isCovered = packages?.covers(path, fullPath: fullPath, under: judge.policy.profile) == true
        var place = ContentPlace(fullPath: fullPath, provenance: isCovered ? .unpackaged : .unknown)
        place.objectName = objectName
        var found = try contentScan(meter: meter).examine(
            source, at: place, database: database, limits: limits,
            advisedPath: advises ? path : nil)
        if counts || found.isNotable, source.size > 0, let name = try packages?.package(of: source, at: path) {
            found.vouch(by: name)
        }
        if !found.checksums.isEmpty { packages?.vouchForMembers(of: &found, at: path) }
        judge.apply(to: &found, at: path, hasContent: source.size > 0)
        return found
    }

    package func vantage(of file: StoredFile, meter: Meter) -> Vantage {
        var vantage = vantage(at: file.path, fullPath: file.fullPath, meter: meter)
        vantage.findings = { try quietFiles?.has(file.entry) == true ? [] : findings(in: file, meter: meter).findings }
        return vantage
    }

    /// For content that is at hand, and so has no findings as it is.
    package func vantage(at path: BytePath, fullPath: BytePath? = nil, meter: Meter) -> Vantage {
        Vantage(place: ContentPlace(fullPath: fullPath ?? path), scan: ContentScan(rules: rules, meter: meter)) {
            judge.apply(to: &$0, at: path, hasContent: false)
        } findings: {
            []
        }
    }

    /// For a finding that is about a directory as a whole.
    package func report(_ finding: Finding, at directory: BytePath) -> ScanReport {
        var found = Examination(findings: [finding])
        judge.apply(to: &found, at: directory, hasContent: false, isDirectory: true)
        return found.report(at: directory)
    }
}

extension Finding {
    fileprivate static let nodeFix: String =
        "it is in the name of a directory or a link, or in a link's target: rename that in the source, or add a rule that wipes it"

    /// False where `--wipe-findings` is known to leave it.
    package var mayBeWiped: Bool { !isDoubtfulCode && fix != Self.nodeFix && FileRole(of: path) == .free }

    package static let home: Finding = Finding(
        path: "", location: "", line: nil, rule: "scrubjay-home", severity: .high,
        fix: "it holds the keys to protected data: move it out, or wipe it if that data may go")
    package static let aside: Finding = Finding(
        path: "", location: "", line: nil, rule: "scrubjay-aside", severity: .low,
        fix: "it holds the only copy of what lost a conflict: look through it; sanitize and reset destroy it")
}

extension Examination {
    /// An encrypted file is searched all the same, since a header proves nothing of what follows. But it is no leak
    /// site, and random bytes can pass for a lesser finding.
    fileprivate mutating func discount(_ protection: Protection) {
        switch protection {
        case .plain, .plainDatabase: return
        case .file, .database:
            gaps = []
            coverage = Coverage(coverage.total, of: .understood)
        case .foreignAge:
            let size = coverage.total
            gaps = []
            coverage = Coverage()
            addGap("it is somebody else's age file", bytes: size)
        }
        findings.removeAll { $0.severity < .high }
    }
}
