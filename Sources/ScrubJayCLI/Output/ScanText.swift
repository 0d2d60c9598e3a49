import ScrubJay

extension ScanReport {
    /// The findings by file, with each fix said once. Without `isVerbose`, many low findings of one rule are summed up.
    func text(isVerbose: Bool, advisesFrom least: Severity = .low) -> [String] {
        var lines: [String] = []
        var fixes: [(rule: String, fix: String)] = []
        var file: String?
        let lows = Dictionary(grouping: findings.filter { $0.severity == .low }, by: \.rule)
        let summed = isVerbose ? [:] : lows.filter { $0.value.count > 20 }
        for finding in findings {
            if finding.severity >= least, !fixes.contains(where: { $0 == (finding.rule, finding.fix) }) {
                fixes.append((finding.rule, finding.fix))
            }
            guard finding.severity != .low || summed[finding.rule] == nil else { continue }
            if finding.heading != file {
                lines +=
                    [finding.heading]
                    + (finding.createdBy.map { ["  built by: \(String($0.prefix(200)).printable)"] } ?? [])
            }
            file = finding.heading
            lines.append(
                "  \(finding.severity.rawValue.padded(to: 7))\(finding.rule.printable)"
                    + (finding.location.isEmpty ? "" : "  \(finding.location)"))
        }
        for (rule, all) in summed.sorted(by: { $0.key < $1.key }) {
            let files = Set(all.map(\.heading)).count
            lines.append("\(all.count.of("low finding")) of \(rule.printable) in \(files.of("file")); -v lists them")
        }
        if isVerbose {
            lines += acceptedFindings.map {
                "accepted: \($0.heading)  \($0.severity.rawValue)  \($0.rule.printable)  \($0.location)"
            }
        }
        if !fixes.isEmpty { lines += ["", "To fix:"] + fixes.map { "  \($0.rule): \($0.fix)".printable } + [""] }
        let gaps = notExamined.sorted { $0.bytes > $1.bytes }.prefix(isVerbose ? .max : 40)
        lines += gaps.map {
            "not fully examined: \($0.error.message.printable)"
                + ($0.bytes > 0 && coverage != nil ? " (\($0.bytes.asSize))" : "")
        }
        if gaps.count < notExamined.count {
            lines.append("and \((notExamined.count - gaps.count).grouped) more; -v lists them")
        }
        let counts: String = Severity.allCases.reversed().map { severity in
            "\(findings.count { $0.severity == severity }.grouped) \(severity.rawValue)"
        }
        .joined(separator: ", ")
        let extras: [String] = [(protected, "protected"), (accepted, "accepted"), (unreadable.count, "unreadable")]
            .filter { $0.0 > 0 }
            .map { "; \($0.grouped) \($1)" }
        let head: String = findings.isEmpty ? "No findings" : "\(findings.count.of("finding")) (\(counts))"
        return lines + ["\(head) in \(files.of("file")), \(bytes.asSize)\(extras.joined())."] + accountText
    }

    private var accountText: [String] {
        guard let coverage else { return [] }
        let kinds = Coverage.Kind.allCases.map { "\(coverage[$0].asSize) \($0.rawValue)" }.joined(separator: ", ")
        return ["Of those bytes: \(kinds)."]
            + (trustedPackages.isEmpty ? [] : ["The checksums of \(trustedPackages.count.of("package")) were trusted."])
    }
}

extension Finding {
    fileprivate var heading: String { (root == "." ? path : root.appending(path)).description + inside }
}
