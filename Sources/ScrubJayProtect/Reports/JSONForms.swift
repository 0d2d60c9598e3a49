import FoundationEssentials
import ScrubJayFiles
import ScrubJayFindings
import ScrubJayFormats
import ScrubJayScan
import ScrubJayVault

/// Reports as JSON. Their members are a promise to scripts.
package struct JSONForms: Sendable {
    private let censor: Censor
    private let wording: @Sendable (Remedy) -> String

    /// Whether it leaves out the hashes of what was taken out. With the rest of a file at hand, a guess could be tested against one.
    package var isForRecipient: Bool = false

    /// `wording` gives the hints.
    package init(censor: Censor, wording: @escaping @Sendable (Remedy) -> String) {
        self.censor = censor
        self.wording = wording
    }

    package func json(_ error: ScrubJayError) -> JSONValue {
        .members([
            "code": error.code.rawValue, "message": censor.error(error).message, "hint": error.remedy.map(wording),
        ])
    }

    package func json(_ problem: Problem) -> JSONValue {
        censor.path(problem.path).json.merging(
            .members(["member": problem.member?.jsonText, "error": json(problem.error)]))
    }

    package func json(_ report: Report) -> JSONValue { outcome(of: report).merging(details(of: report)) }

    /// The summary and, for `sanitize`, the verdict.
    package func outcome(of report: Report) -> JSONValue {
        let plan = report.plan
        let steps = report.steps
        let count: (Plan.Step.Status) -> Int = { status in steps.count { $0.status == status } }
        let summary = JSONValue.members([
            "changed": report.changed, "steps": steps.count, "planned": count(.planned), "done": count(.done),
            "skipped": count(.skipped), "failed": count(.failed),
            "bytes": steps.reduce(Int64(0)) {
                $1.status == .planned || $1.status == .done ? $0.addingClamped($1.bytes) : $0
            },
            "notAssured": report.notAssured.reduce(0) { $0 + $1.count }, "spaceNeeded": plan.spaceNeeded,
            "spaceAvailable": plan.spaceAvailable, "findings": report.scan?.findings.count,
        ])
        guard let scan = report.scan, plan.command == .sanitize else { return .members(["summary": summary]) }
        let data = scan.userData
        let verdict = verdict(of: scan, isClean: report.isClean, unexamined: report.unexamined).merging(
            .members([
                "secrets": JSONValue.members([
                    "followed": report.secrets.followed, "notFollowed": report.secrets.notFollowed,
                ]),
                "outsideScope": report.outsideScope,
                "userData": JSONValue.members([
                    "files": data.files, "bytes": data.bytes, "databases": data.databases, "media": data.media,
                ]),
            ]))
        return .members(["verdict": verdict, "summary": summary])
    }

    package func details(of report: Report) -> JSONValue {
        let plan = report.plan
        let head = JSONValue.members([
            "planId": plan.id, "root": plan.root?.jsonText, "app": plan.app?.name, "profile": plan.profile?.rawValue,
            "policySource": plan.policySource?.rawValue, "firstRun": plan.firstRun?.rawValue, "warnings": plan.warnings,
            "steps": JSONValue.generated(count: plan.steps.count) { json(plan.steps[$0]) },
            "histories": report.histories.isEmpty || isForRecipient ? nil : report.histories.map(json),
        ])
        return report.scan.map { head.merging(lists(of: $0)) } ?? head
    }

    private func json(_ history: Report.RewrittenHistory) -> JSONValue {
        let commits = JSONValue.object(history.commits.sorted { $0.key < $1.key }.map { ($0, .string($1)) })
        return censor.path(history.path).json.merging(
            .members(["commits": commits, "lostSignatures": history.lostSignatures]))
    }

    /// `unexamined` is what no glob excuses.
    package func verdict(of scan: ScanReport, isClean: Bool, unexamined: [Problem]) -> JSONValue {
        let open = Set(unexamined.map(\.error.message))
        let opaque = scan.largestOpaque.map {
            json($0).merging(.members(["bytes": $0.bytes, "allowed": !open.contains($0.error.message)]))
        }
        let coverage = scan.coverage.map { counts in
            JSONValue.object(Coverage.Kind.allCases.map { ($0.rawValue, .integer(counts[$0])) })
        }
        return .members(["clean": isClean, "unexamined": unexamined.count, "coverage": coverage, "opaque": opaque])
    }

    package func summary(of scan: ScanReport) -> JSONValue { .object(scan.counts.map { ($0, .integer($1)) }) }

    package func lists(of scan: ScanReport) -> JSONValue {
        .members([
            "trustedPackages": scan.coverage == nil ? nil : scan.trustedPackages.sorted(),
            "unreadable": scan.unreadable.map(json),
            "notExamined": scan.notExamined.map { json($0).merging(.members(["mayHideText": $0.mayHideText])) },
            "findings": JSONValue.generated(count: scan.findings.count) { json(scan.findings[$0]) },
        ])
    }

    package func json(_ item: Listing.Item) -> JSONValue {
        censor.path(item.path).json.merging(
            .members([
                "class": item.protection?.rawValue ?? "unprotected", "kind": item.isDatabase ? "database" : "file",
                "bytes": item.bytes,
            ]))
    }

    package func json(_ directory: TransparentDirectory) -> JSONValue {
        directory.path.json.merging(
            .members([
                "class": directory.protection.rawValue, "kind": "directory", "state": directory.state.rawValue,
                "app": directory.app,
                "usedBy": directory.users.isEmpty ? nil : directory.users,
                "volume": directory.volume.map { isMounted, usage in
                    JSONValue.members([
                        "mounted": isMounted, "bytes": usage?.size, "availableBytes": usage?.available,
                        "percentUsed": usage?.percentUsed,
                    ])
                },
            ]))
    }

    private func json(_ step: Plan.Step) -> JSONValue {
        let held = step.instruction.traits.heldKeyPaths
        return JSONValue.members(["action": step.action.rawValue]).merging(censor.path(step.path).json).merging(
            .members([
                "reason": step.reason, "bytes": step.bytes, "status": step.status.rawValue,
                "class": step.protection?.rawValue, "was": step.instruction.traits.was,
                "modified": step.action == .protect ? step.stamp.map { String($0.modified) } : nil,
                "to": step.destination.map(censor.path)?.jsonText,
                "keys": step.keys.isEmpty ? nil : step.shownKeys(by: censor),
                "held": held.isEmpty ? nil : held.map { censor.keyPath($0) }, "tags": tags(of: step),
                "findings": step.findings.isEmpty ? nil : step.findings.map(json(inStep:)),
                "assurance": step.assurance?.name,
                "cause": step.assurance?.cause?.rawValue, "error": step.error.map(json),
            ]))
    }

    private func json(inStep finding: Finding) -> JSONValue {
        .members([
            "member": finding.member?.jsonText, "location": finding.location, "line": finding.line,
            "rule": finding.rule,
        ])
    }

    /// Nil unless the step hides a name, and can be undone.
    private func tags(of step: Plan.Step) -> JSONValue? {
        func tags(ofKeys keys: [String]) -> [String]? {
            keys.contains { censor.keyPath($0) != $0 } ? keys.compactMap { censor.tag(for: Array($0.utf8)) } : nil
        }
        let isPathHidden = censor.path(step.path) != step.path
        let keys = tags(ofKeys: step.keys)
        guard isPathHidden || keys != nil, let home = censor.tag(for: []) else { return nil }
        return .members([
            "home": home, "path": isPathHidden ? censor.tag(for: step.path.bytes) : nil, "keys": keys,
            "held": tags(ofKeys: step.instruction.traits.heldKeyPaths),
        ])
    }

    package func json(_ finding: Finding) -> JSONValue {
        finding.path.json.merging(
            .members([
                "root": finding.root.isEmpty ? "." : finding.root.jsonText, "member": finding.member?.jsonText,
                "layer": finding.layer, "createdBy": finding.createdBy,
                "hidden": finding.blob == nil ? nil : finding.isHidden, "location": finding.location,
                "line": finding.line, "rule": finding.rule, "severity": finding.severity.rawValue, "fix": finding.fix,
                "fingerprint": isForRecipient ? nil : finding.fingerprint,
            ]))
    }
}

extension BytePath {
    /// The path as JSON can hold it: with `\xNN` for each byte that is not UTF-8.
    package var jsonText: String { bytes.escaped(forTerminal: false) }

    /// The exact bytes, where `jsonText` has had to escape any.
    package var exactBase64: String? { text == nil ? Data(bytes).base64EncodedString() : nil }

    /// A `path` member and, if need be, `pathBase64`.
    package var json: JSONValue {
        .members(["path": jsonText, "pathBase64": exactBase64])
    }
}

extension Date {
    /// Such as `2030-01-31T12:00:00Z`.
    package var timestamp: String { ISO8601FormatStyle().format(self) }
}
