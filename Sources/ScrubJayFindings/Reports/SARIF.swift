import ScrubJayFiles

extension ScanReport {
    /// The report in SARIF 2.1.0.
    package func sarif() throws -> [UInt8] { try SARIFLog(runs: [SARIFLog.Run(self)]).prettyJSON() + "\n".utf8 }
}

/// The objects of https://docs.oasis-open.org/sarif/sarif/v2.1.0/ that a scan needs, under their names there.
private struct SARIFLog: Encodable {
    enum CodingKeys: String, CodingKey {
        case schema = "$schema"
        case version, runs
    }

    struct Run: Encodable {
        let tool: [String: ToolComponent]
        let invocations: [Invocation]
        let results: [Result]
    }

    struct ToolComponent: Encodable {
        let name: String = "scrubjay"
        let version: String = scrubJayVersion
        let rules: [ReportingDescriptor]
    }

    struct ReportingDescriptor: Encodable {
        let id: String
        let shortDescription: MessageString
        let fullDescription: MessageString
        let help: MessageString
    }

    struct Invocation: Encodable {
        let executionSuccessful: Bool
        let toolExecutionNotifications: [Notification]
    }

    struct Notification: Encodable {
        let level: String
        let message: MessageString
    }

    struct Result: Encodable {
        let ruleId: String
        let ruleIndex: Int
        let level: String
        let message: MessageString
        let locations: [ResultLocation]
        let partialFingerprints: [String: String]?
    }

    struct ResultLocation: Encodable {
        let physicalLocation: PhysicalLocation
        let logicalLocations: [[String: String]]?
    }

    struct PhysicalLocation: Encodable {
        let artifactLocation: [String: String]
        let region: [String: Int]
    }

    struct MessageString: Encodable {
        let text: String

        /// A single brace would belong to a placeholder.
        init(_ text: String) {
            self.text = Censor.standard.text(text).replacing("{", with: "{{").replacing("}", with: "}}")
        }
    }

    let schema: String = "https://json.schemastore.org/sarif-2.1.0.json"
    let version: String = "2.1.0"
    let runs: [Run]
}

extension SARIFLog.Run {
    init(_ scan: ScanReport) {
        var rules: [SARIFLog.ReportingDescriptor] = []
        var indices: [String: Int] = [:]
        results = scan.findings.map { finding in
            let index = indices[finding.rule] ?? rules.count
            if indices.updateValue(index, forKey: finding.rule) == nil { rules.append(.init(ruleOf: finding)) }
            return SARIFLog.Result(finding, ruleIndex: index)
        }
        tool = ["driver": SARIFLog.ToolComponent(rules: rules)]
        let problems = scan.unreadable.map { ($0, "error") } + scan.notExamined.map { ($0, "note") }
        let notifications = problems.map { SARIFLog.Notification(level: $1, message: .init($0.error.message)) }
        invocations = [.init(executionSuccessful: scan.unreadable.isEmpty, toolExecutionNotifications: notifications)]
    }
}

extension SARIFLog.ReportingDescriptor {
    init(ruleOf finding: Finding) {
        let description = "What the rule \(finding.rule) finds should not be left in a file: \(finding.fix)."
        self.init(
            id: finding.rule, shortDescription: .init(finding.rule), fullDescription: .init(description),
            help: .init(finding.fix))
    }
}

extension SARIFLog.Result {
    init(_ finding: Finding, ruleIndex: Int) {
        let level =
            switch finding.severity {
            case .high: "error"
            case .medium: "warning"
            case .low: "note"
            }
        let member = finding.member.map { " in \($0)" } ?? ""
        let inside = finding.location.isEmpty ? "" : " at \(finding.location)"
        // GitHub needs a line also for a file that has none.
        let file = SARIFLog.PhysicalLocation(
            artifactLocation: ["uri": Censor.standard.path(finding.root).appending(finding.path).uri],
            region: ["startLine": finding.line ?? 1])
        let entry = finding.location.isEmpty ? nil : [["fullyQualifiedName": Censor.standard.text(finding.location)]]
        self.init(
            ruleId: finding.rule, ruleIndex: ruleIndex, level: level,
            message: .init("\(finding.rule)\(member)\(inside): \(finding.fix)"),
            locations: [SARIFLog.ResultLocation(physicalLocation: file, logicalLocations: entry)],
            partialFingerprints: finding.fingerprint.map { ["scrubjay/v1": $0] })
    }
}

extension BytePath {
    /// Foundation's percent-encoding takes text, which a path need not be.
    fileprivate var uri: String {
        let encoded = bytes.dropFirst(hasPrefix("./") ? 2 : 0).map { byte in
            byte.isAlphanumeric || byte.isAny(of: "-._~/")
                ? String(Unicode.Scalar(byte)) : "%" + [byte].hex.uppercased()
        }
        return (isAbsolute ? "file://" : "") + encoded.joined()
    }
}
