import ScrubJayFiles
import ScrubJayScan

/// What was found in one file or member, with all that it holds.
package struct Examination: Sendable {
    private static let hint: String =
        "unpack or decrypt it, and sanitize that; make it again if it is cut short; or have a rule wipe it; or, if you know what it holds, give --allow-unexamined"

    package var findings: [Finding] = []
    package var accepted: [Finding] = []
    package var gaps: [(member: BytePath?, gap: Gap)] = []
    package var userData: UserData = UserData()
    package var coverage: Coverage = Coverage()
    var trustedPackages: Set<String> = []
    var isOfArchive: Bool = false
    /// Those of the members in which anything is found, for the lists of a tree that lies around their archive.
    var checksums: [(member: BytePath?, checksums: Checksums)] = []

    package init(
        findings: [Finding] = [], accepted: [Finding] = [], gaps: [(member: BytePath?, gap: Gap)] = [],
        userData: UserData = UserData()
    ) {
        self.findings = findings
        self.accepted = accepted
        self.gaps = gaps
        self.userData = userData
    }

    /// Whether its findings are worth asking where the file comes from.
    var isNotable: Bool { findings.contains { $0.severity > .low } || !gaps.isEmpty }

    package var isEmpty: Bool { findings.isEmpty && accepted.isEmpty && gaps.isEmpty }

    package mutating func add(_ other: Examination) {
        findings += other.findings
        accepted += other.accepted
        gaps += other.gaps
        userData.add(other.userData)
        coverage.add(other.coverage)
        trustedPackages.formUnion(other.trustedPackages)
        checksums += other.checksums
    }

    /// For an archive that holds files which a package has installed beside it, as apt's cache does.
    mutating func vouchForMembers(by package: (Checksums) -> String?) {
        var vouched: Set<BytePath> = []
        for case (let member?, let sums) in checksums {
            guard let name = package(sums) else { continue }
            vouched.insert(member)
            trustedPackages.insert(name)
        }
        guard !vouched.isEmpty else { return }
        findings.removeAll { !$0.isCertain && !$0.isInHeader && $0.member.map(vouched.contains) == true }
        gaps.removeAll { $0.member.map(vouched.contains) == true }
        if !gaps.contains(where: { $0.gap.bytes > 0 }) { coverage.vouch(for: Coverage(coverage[.opaque], of: .opaque)) }
    }

    /// For content that is as a package has published it. Only what is certain counts there, and nothing is hidden.
    mutating func vouch(by package: String?) {
        findings.removeAll { !$0.isCertain && !($0.isInHeader && $0.member == nil) }
        updateFindings { $0.provenance = .packaged }
        gaps = []
        checksums = []
        coverage = Coverage(coverage.total, of: .vouched)
        trustedPackages = package.map { [$0] } ?? []
    }

    mutating func addGap(_ cause: String, bytes: Int64 = 0) {
        var gap = Gap(cause, .hidden)
        gap.bytes = bytes
        gaps.append((nil, gap))
        coverage.add(Coverage(bytes, of: .opaque))
    }

    mutating func updateFindings(_ change: (inout Finding) -> Void) {
        for index in findings.indices { change(&findings[index]) }
        for index in accepted.indices { change(&accepted[index]) }
    }

    /// Makes it that of a member, as seen from its archive.
    package mutating func enclose(in name: BytePath) {
        func joined(_ inner: BytePath?) -> BytePath {
            BytePath(bytes: name.bytes + (inner.map { "!".utf8 + $0.bytes } ?? []))
        }
        updateFindings { $0.member = joined($0.member) }
        gaps = gaps.map { (joined($0.member), $0.gap) }
        checksums = checksums.map { (joined($0.member), $0.checksums) }
    }

    /// As that of a file on disk.
    package func report(at path: BytePath, counts: Bool = false) -> ScanReport {
        var placed = self
        placed.updateFindings { $0.path = path }
        var report = ScanReport(findings: placed.findings, acceptedFindings: placed.accepted, userData: userData)
        report.coverage = counts ? coverage : nil
        report.trustedPackages = trustedPackages
        report.notExamined = gaps.map { member, gap in
            let error = ScrubJayError(
                .unsupported, "\(path)\(member.map { "!\($0)" } ?? ""): \(gap.cause)",
                hint: gap.kind == .hidden ? Self.hint : nil)
            var problem = Problem(path: path, error: error, member: member, mayHideText: gap.kind == .hidden)
            problem.bytes = gap.bytes
            return problem
        }
        return report
    }
}

extension BytePath {
    /// For a member's path: the same with a slash between an archive and what is in it.
    package var throughArchives: BytePath {
        BytePath(bytes: bytes.map { $0 == UInt8(ascii: "!") ? Self.separator : $0 })
    }
}
