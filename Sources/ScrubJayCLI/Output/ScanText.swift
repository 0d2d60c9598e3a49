import ScrubJay

extension ScanReport {
    /// The findings by file, with each fix said once. Without `isVerbose`, long lists of lesser findings are cut short.
    func text(isVerbose: Bool) -> [String] {
        var lines: [String] = []
        var fixes: [(rule: String, fix: String)] = []
        var file: BytePath? = nil
        var lows = 0
        for finding in findings {
            if !fixes.contains(where: { $0.rule == finding.rule }) { fixes.append((finding.rule, finding.fix)) }
            if finding.severity == .low { lows += 1 }
            guard isVerbose || finding.severity != .low || lows <= 40 else { continue }
            let path: BytePath = finding.root == "." ? finding.path : finding.root.appending(finding.path)
            if path != file { lines.append(path.description) }
            file = path
            lines.append(
                "  \(finding.severity.rawValue.padded(to: 7))\(finding.rule.printable)"
                    + (finding.location.isEmpty ? "" : "  \(finding.location)"))
        }
        if !isVerbose, lows > 40 { lines.append("and \((lows - 40).of("more low finding")); -v lists them") }
        if !fixes.isEmpty { lines += ["", "To fix:"] + fixes.map { "  \($0.rule): \($0.fix)".printable } + [""] }
        let gaps: ArraySlice<Problem> = notExamined.prefix(isVerbose ? .max : 40)
        lines += gaps.map { "not fully examined: \($0.error.message.printable)" }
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
        return lines + ["\(head) in \(files.of("file")), \(bytes.asSize)\(extras.joined())."]
    }
}
