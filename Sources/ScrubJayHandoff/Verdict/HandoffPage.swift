import FoundationEssentials
import ScrubJayFiles
import ScrubJayFindings
import ScrubJayProtect
import ScrubJayScan
import ScrubJayVault

/// The verdict of a `sanitize` run as one HTML page, which loads and runs nothing.
struct HandoffPage: Sendable {
    private static let opening: String = "<!doctype html>\n<!-- scrubjay handoff report -->\n"
    private static let rowLimit: Int = 500
    private static let style: String = """
        body{font:16px/1.5 system-ui,sans-serif;max-width:62rem;margin:2rem auto;padding:0 1rem;color:#1b1f23;background:#fff}
        h1{font-size:1.5rem}h2{font-size:1.15rem;margin-top:2rem}table{border-collapse:collapse;width:100%;font-size:.9rem}
        th,td{text-align:left;vertical-align:top;padding:.3rem .6rem;border-bottom:1px solid #d5d9dd}th{white-space:nowrap}
        td{overflow-wrap:anywhere;min-width:5rem}.verdict{padding:.2rem 1rem;border-left:.4rem solid #a4161a;background:#fdeeee}
        .clean{border-color:#1a6b34;background:#ecf7ef}
        """

    private let directory: Directory
    private let name: BytePath

    /// Checks, before any change, that it can be written. An earlier page is replaced, and nothing else is.
    init(at path: BytePath) throws {
        guard !path.name.isEmpty else { throw ScrubJayError.emptyArgument }
        name = path.name
        directory = try recoding(as: .usage) { try Directory(root: path.parent) }
        try recoding(as: .usage) { [directory] in
            if let obstacle = directory.obstacleToWriting(".") { throw obstacle }
            guard let old = try directory.openFileIfPresent(path.name)?.read(count: Self.opening.utf8.count, at: 0),
                !old.isEmpty, !old.elementsEqual(Self.opening.utf8)
            else { return }
            throw ScrubJayError(.usage, "\(path) exists, and is not a report of scrubjay's", hint: "name another file")
        }
    }

    /// Returns its digest.
    func write(_ report: Report, of shipment: Shipment, seal: Seal, rules: ScanRules) throws -> String {
        let content =
            "<h1>Handoff report for \(Self.text(shipment.path.name.description))</h1>\n" + Self.verdict(of: report)
            + Self.facts(of: report, shipment: shipment, seal: seal, rules: rules)
            + Self.account(of: report) + Self.lists(of: report, rules: rules)
        let body = try Renaming(rules: rules).renamed(text: Array(content.utf8)).lossyText
        let page = """
            \(Self.opening)<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
            <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
            <title>Handoff report</title><style>\(Self.style)</style></head><body>
            \(body)</body></html>

            """
        let bytes = Array(page.utf8)
        try directory.wipeLeftovers(of: name)
        try directory.store(bytes, as: name, predecessor: .unlink, permissions: 0o644)
        return try SHA256.hash(bytes).hex
    }

    private static func verdict(of report: Report) -> String {
        let sentence =
            report.isClean
            ? "<b>Clean.</b> After the changes below, a scan found nothing of \(report.plan.options.sanitize.threshold.rawValue) severity or above that was not accepted."
            : "<b>Not clean</b>, because of \(text(report.objections.joined(separator: "; ")))."
        return "<div class=\"verdict\(report.isClean ? " clean" : "")\"><p>\(sentence)</p></div>\n"
    }

    private static func facts(of report: Report, shipment: Shipment, seal: Seal, rules: ScanRules) -> String {
        let data = report.scan?.userData ?? UserData()
        let rows: [(String, String)] = [
            ("Handed over", shipment.path.description), ("SHA-256", seal.digest ?? "none, since not all could be read"),
            ("Made", "\(Date().timestamp), by scrubjay \(scrubJayVersion)"),
            (
                "Policy",
                [rules.policy.file?.description, report.plan.profile.map { "profile \($0.rawValue)" }].compactMap { $0 }
                    .joined(separator: ", ")
            ),
            (
                "Looked for",
                "passwords, keys, tokens and card numbers\(rules.options.findsPersonalData ? ", and personal data" : ""), by \(rules.scanner.ruleIDs.count) rules; and \(rules.scanner.knownValueCount) known values"
            ),
            (
                "Followed",
                "\(report.secrets.followed) secrets that were taken out were looked for everywhere else; \(report.secrets.notFollowed) could occur by chance, and were not"
            ),
            (
                "Data that remains",
                "\(data.files) files with \(data.bytes) bytes, among them \(data.databases) databases and \(data.media) pictures, sounds or videos. A verdict of clean does not make them public."
            ),
        ]
        let scope =
            report.outsideScope + [
                "A secret that no rule knows is not found, nor one that is encrypted into so few bytes that they could be a hash."
            ]
        return "<h2>What this is about</h2><table>"
            + rows.map { "<tr><th>\($0)</th><td>\(text($1))</td></tr>" }.joined() + "</table>\n"
            + "<h2>Outside the verdict</h2><ul>" + scope.map { "<li>\(text($0))</li>" }.joined() + "</ul>\n"
    }

    private static func account(of report: Report) -> String {
        let scan = report.scan ?? ScanReport()
        let open = Set(report.unexamined.map(\.error.message))
        let kinds = Coverage.Kind.allCases.map { [$0.rawValue, String(scan.coverage?[$0] ?? 0), meaning(of: $0)] }
        let opaque = scan.largestOpaque.map { problem in
            let step =
                open.contains(problem.error.message) ? problem.error.remedy?.forPrograms : "allowed by the operator"
            return [report.plan.censor.error(problem.error).message, String(problem.bytes), step ?? ""]
        }
        return table("Every byte", ["Kind", "Bytes", "What that means"], kinds)
            + table("The largest opaque files", ["What", "Bytes", "What to do"], opaque)
    }

    private static func meaning(of kind: Coverage.Kind) -> String {
        switch kind {
        case .understood: "read by its format's reader"
        case .searched: "text or plain binary data, searched as bytes"
        case .vouched: "has the checksum that its package manager recorded"
        case .media: "pictures, sound, video and fonts; only their metadata is searched"
        case .opaque: "looks compressed or encrypted, and could not be read"
        }
    }

    private static func lists(of report: Report, rules: ScanRules) -> String {
        let (scan, threshold) = (report.scan ?? ScanReport(), report.plan.options.sanitize.threshold)
        func row(_ finding: Finding) -> [String] {
            [finding.severity.rawValue, finding.rule, finding.path.description + finding.inside, finding.location]
        }
        func counts(_ findings: [Finding]) -> [[String]] {
            Dictionary(grouping: findings, by: \.rule).map { [$0, String($1.count)] }.sorted { $0[0] < $1[0] }
        }
        let open = Set(report.unexamined.map(\.error.message))
        let gaps = scan.notExamined.map {
            [
                $0.error.message,
                open.contains($0.error.message)
                    ? "open" : $0.mayHideText ? "allowed by the operator" : "all its bytes were searched",
            ]
        }
        let steps = report.steps.sorted { $0.error != nil && $1.error == nil }
        return table(
            "Findings that remain", ["Severity", "Rule", "File", "Where", "What to do"],
            report.remaining.map { row($0) + [$0.fix] })
            + table(
                "Not fully examined", ["What", "Standing"],
                scan.unreadable.map { [$0.error.message, "unreadable"] } + gaps)
            + table(
                "Changes", ["Action", "File", "Rule", "Where", "Why", "Result"],
                steps.flatMap { rows(of: $0, censor: rules.censor) })
            + table("Trusted packages", ["Package"], scan.trustedPackages.sorted().map { [$0] })
            + table(
                "Accepted by the policy", ["Severity", "Rule", "File", "Where"],
                scan.acceptedFindings.filter { $0.severity >= threshold }.sorted { $0.severity > $1.severity }.map(row))
            + table(
                "Findings below \(threshold.rawValue) severity, which do not count", ["Rule", "Number"],
                counts((scan.findings + scan.acceptedFindings).filter { $0.severity < threshold }))
    }

    /// One for each finding that the step has taken away.
    private static func rows(of step: Plan.Step, censor: Censor) -> [[String]] {
        let result =
            step.error.map { censor.error($0).message } ?? step.assurance?.cause.map { "not assured: \($0.rawValue)" }
            ?? step.status.rawValue
        let places = step.findings.map { finding in
            let line = finding.line.map { "line \($0)" }.flatMap { finding.location.hasPrefix($0) ? nil : $0 }
            return (finding.inside, finding.rule, [finding.location, line].compactMap { $0 }.joined(separator: ", "))
        }
        return (places.isEmpty ? [("", "", step.shownKeys(by: censor).joined(separator: ", "))] : places).map {
            member, rule, place in
            [step.action.rawValue, censor.path(step.path).description + member, rule, place, step.reason, result]
        }
    }

    private static func table(_ title: String, _ headings: [String], _ rows: [[String]]) -> String {
        guard !rows.isEmpty else { return "<h2>\(title)</h2><p>None.</p>\n" }
        let lines = rows.prefix(rowLimit).map { "<tr>" + $0.map { "<td>\(text($0))</td>" }.joined() + "</tr>\n" }
        return "<h2>\(title) (\(rows.count))</h2><table><tr>" + headings.map { "<th>\($0)</th>" }.joined() + "</tr>\n"
            + lines.joined() + "</table>\n"
            + (rows.count > rowLimit ? "<p>The receipt lists the other \(rows.count - rowLimit).</p>\n" : "")
    }

    private static func text(_ text: String) -> String {
        text.printable.unicodeScalars.map { "<>&\"'".unicodeScalars.contains($0) ? "&#\($0.value);" : String($0) }
            .joined()
    }
}

extension Finding {
    /// What follows its path, for one in an archive or an image.
    package var inside: String {
        let notes = [layer.map { "layer \($0)" }, isHidden ? "hidden" : nil].compactMap { $0 }
        return (member.map { "!\($0)" } ?? "") + (notes.isEmpty ? "" : " (\(notes.joined(separator: ", ")))")
    }
}

extension Report {
    /// Why it is not clean.
    package var objections: [String] {
        let counts: [(Int, String)] = [
            (remaining.count, "findings that remain"), (unexamined.count, "parts not examined"),
            (scan?.unreadable.count ?? 0, "unreadable"),
            (steps.count { $0.error != nil }, "steps not done"),
            (notAssured.reduce(0) { $0 + $1.count }, "overwrites not assured"),
        ]
        return counts.filter { $0.0 > 0 }.map { "\($1): \($0)" }
    }
}
