import ScrubJayFiles
import ScrubJayScan

/// What was found in one file or member, with all that it holds.
package struct Examination: Sendable {
    package var findings: [Finding] = []
    package var accepted: [Finding] = []
    package var gaps: [(member: BytePath?, gap: Gap)] = []
    package var userData: UserData = UserData()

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
    var isNotable: Bool { findings.contains { $0.severity > .low } }

    package var isEmpty: Bool { findings.isEmpty && accepted.isEmpty && gaps.isEmpty }

    package mutating func add(_ other: Examination) {
        findings += other.findings
        accepted += other.accepted
        gaps += other.gaps
        userData.add(other.userData)
    }

    mutating func addGap(_ cause: String) { gaps.append((nil, Gap(cause, .hidden))) }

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
    }

    /// As that of a file on disk.
    package func report(at path: BytePath) -> ScanReport {
        var placed = self
        placed.updateFindings { $0.path = path }
        var report = ScanReport(findings: placed.findings, acceptedFindings: placed.accepted, userData: userData)
        report.notExamined = gaps.map { member, gap in
            let error = ScrubJayError(
                .unsupported, "\(path)\(member.map { "!\($0)" } ?? ""): \(gap.cause)",
                hint: gap.kind == .hidden ? "look through it by hand, or remove it" : nil)
            return Problem(path: path, error: error, member: member, mayHideText: gap.kind == .hidden)
        }
        return report
    }
}
