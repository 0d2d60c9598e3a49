/// What was found in one file or member, with all that it holds.
struct Examination: Sendable {
    var findings: [Finding] = []
    var accepted: [Finding] = []
    var gaps: [(member: BytePath?, gap: Gap)] = []
    var userData: UserData = UserData()

    /// Whether its findings are worth asking where the file comes from.
    var isNotable: Bool { findings.contains { $0.severity > .low } }

    var isEmpty: Bool { findings.isEmpty && accepted.isEmpty && gaps.isEmpty }

    mutating func add(_ other: Examination) {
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
    mutating func enclose(in name: BytePath) {
        func joined(_ inner: BytePath?) -> BytePath {
            BytePath(bytes: name.bytes + (inner.map { "!".utf8 + $0.bytes } ?? []))
        }
        updateFindings { $0.member = joined($0.member) }
        gaps = gaps.map { (joined($0.member), $0.gap) }
    }

    /// As that of a file on disk.
    func report(at path: BytePath) -> ScanReport {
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
