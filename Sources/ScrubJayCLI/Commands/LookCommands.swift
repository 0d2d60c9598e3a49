import ScrubJay
import ScrubJayFormats
import ScrubJayTrees

/// The commands that change nothing.
enum LookCommands {
    static func scan(_ arguments: Arguments) throws -> Exit {
        let format: String = arguments.text(.format) ?? (arguments.has(.json) ? "json" : "text")
        if format != "json" { try arguments.refuse(.json, with: .format) }
        let policy = try arguments.policy()
        var options = ScanOptions(
            knownValuesFile: arguments[.findFile], rulesFile: arguments[.rules],
            findsPersonalData: arguments.has(.personalData))
        options.app = arguments.text(.app)
        options.baselineFile = arguments[.baseline]
        options.makesFingerprints = format != "text"
        options.domains = arguments.all(.domain).map(\.jsonText)
        if !options.domains.isEmpty, !options.findsPersonalData {
            throw arguments.mistake("--domain needs --personal-data")
        }
        options.backupPassword = try password(arguments)
        options.accounts = arguments.has(.strict)
        let allowed = arguments.all(.allowUnexamined).map(\.jsonText)
        _ = try Exemptions(allowed)
        if let app = options.app,
            let other = try arguments.operands.first(where: {
                try backup(at: $0, app: app, password: options.backupPassword) == nil
            })
        {
            throw ScrubJayError(.usage, "\(other) is not an iOS backup", hint: "leave out --app")
        }
        let report: ScanReport = try Terminal.working("scan") {
            try ScanReport.scan(
                arguments.operands, policy: policy, options: options, device: arguments.deviceIfAny(),
                meter: $0)
        }
        let threshold: Severity = arguments.choice(.failOn) ?? .low
        let hasFindings = report.findings.contains { $0.severity >= threshold }
        let unexamined = options.accounts ? report.unexamined(allowing: allowed) : []
        let errors = report.unreadable.map(\.error) + [unexamined.refusal].compactMap { $0 }
        switch format {
        case "json":
            let verdict = JSONForms.command.verdict(
                of: report, isClean: errors.isEmpty && !hasFindings, unexamined: unexamined)
            try arguments.emit(
                JSONValue.members([
                    "summary": JSONForms.command.summary(of: report), "verdict": options.accounts ? verdict : nil,
                ]).merging(
                    JSONForms.command.lists(of: report)
                ).merging(
                    .members([
                        "accepted": arguments.has(.verbose) ? report.acceptedFindings.map(JSONForms.command.json) : nil
                    ])))
        case "sarif": try File.standardOutput.write(report.sarif(), at: nil)
        default: try Console.show(report.text(isVerbose: arguments.has(.verbose)))
        }
        Console.report(errors)
        return Exit(errors: errors, hasFindings: hasFindings)
    }

    private static func password(_ arguments: Arguments) throws -> Passcode? {
        try arguments[.backupPasswordFile].map { path in try recoding(as: .usage) { try Passcode(contentsOf: path) } }
    }

    /// Nil if the path is none. Whatever keeps it from being opened is for the command to report.
    private static func backup(at path: BytePath, app: String?, password: Passcode?) throws -> DeviceBackup? {
        guard
            let backup = try (try? Directory(root: path)).flatMap({ try DeviceBackup($0, app: app, password: password) }
            )
        else {
            return nil
        }
        if let app, backup.items.isEmpty {
            throw ScrubJayError(
                .usage, "\(path) has no file of the app \(app.printable)",
                hint: "without --app, ls shows each app's id after AppDomain-")
        }
        return backup
    }

    private static func list(_ backup: DeviceBackup, _ arguments: Arguments) throws -> Exit {
        let files = JSONValue.generated(count: backup.items.count) { index in
            let item = backup.items[index]
            return item.path.json.merging(
                .members([
                    "class": item.protection?.rawValue ?? "unknown", "kind": "file", "bytes": item.bytes,
                    "domain": item.domain,
                    "relativePath": item.relativePath.jsonText, "file": item.file.jsonText,
                ]))
        }
        try arguments.report(
            .members(["files": files, "problems": JSONValue.array([])]),
            text: backup.items.map {
                "\(($0.protection?.rawValue ?? "unknown").padded(to: 21))\($0.bytes.asSize.rightAligned(to: 7))  \($0.path)"
            })
        return .done
    }

    static func list(_ arguments: Arguments) throws -> Exit {
        if let backup = try backup(at: arguments.operands[0], app: arguments.text(.app), password: password(arguments))
        {
            return try list(backup, arguments)
        }
        if let id = arguments.text(.app), try TransparentDirectory.at(arguments.operands[0])?.app != id {
            _ = try Container(root: arguments.operands[0], policy: Policy()).app(named: id)
        }
        let listing = try Listing(of: arguments.operands[0])
        try arguments.report(
            .members([
                "files": JSONValue.generated(count: listing.files.count + listing.directories.count) {
                    $0 < listing.files.count
                        ? JSONForms.command.json(listing.files[$0])
                        : JSONForms.command.json(listing.directories[$0 - listing.files.count])
                },
                "problems": listing.problems.map(JSONForms.command.json),
            ]),
            text: listing.files.map {
                "\(($0.protection?.rawValue ?? "unprotected").padded(to: 21))\($0.bytes.asSize.rightAligned(to: 7))  \(Console.censor.path($0.path))"
                    + ($0.isDatabase ? "  (database)" : "")
            }
                + listing.directories.map {
                    "\($0.protection.rawValue.padded(to: 28))  \($0.path)  (transparent directory, \($0.state.rawValue))"
                })
        Console.report(listing.problems.map(\.error))
        return Exit(errors: listing.problems.map(\.error))
    }

    static func check(_ arguments: Arguments) throws -> Exit {
        let root = arguments.operands[0]
        if let receipt = arguments[.receipt] {
            let matches = try Terminal.working("check") { try Receipt.matches(root, receipt: receipt, meter: $0) }
            try arguments.report(
                .members(["matches": matches]),
                text: [
                    matches
                        ? "\(root) is the tree that was receipted."
                        : "\(root) has changed since the receipt was written."
                ])
            return matches ? .done : .failed
        }
        let app = try arguments.appContainer()
        let report: CheckReport = try Terminal.working("check") {
            try app.check(meter: $0, waits: arguments.has(.wait))
        }
        let sound = "Sound: \(report.files.of("protected file")) and \(report.items.of("keychain item"))."
        let problems = "Problems: \(report.problems.count.grouped)."
        try arguments.report(
            .members([
                "summary": JSONValue.members([
                    "files": report.files, "items": report.items, "problems": report.problems.count,
                ]),
                "problems": report.problems.map(JSONForms.command.json),
                "directories": report.directories.map(JSONForms.command.json),
                "setAside": report.setAside.map(\.json),
            ]),
            text: report.setAside.prefix(10).map { "\($0) is set aside." }
                + (report.setAside.count > 10 ? ["So are \(report.setAside.count - 10) more files."] : [])
                + report.directories.map {
                    "\($0.path) is a transparent directory: its key is here, but its content is not authenticated."
                } + [
                    (report.problems.isEmpty ? [sound, problems] : [problems, sound]).joined(separator: " ")
                ])
        Console.report(report.problems.map(\.error))
        return Exit(errors: report.problems.map(\.error))
    }
}
