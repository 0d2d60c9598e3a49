import ScrubJay
import ScrubJayFormats
import ScrubJayTrees

/// The commands that plan, ask and execute.
enum ChangeCommands {
    static func run(_ command: Plan.Command, needsHome: Bool, rotates: Bool = false, _ arguments: Arguments) throws
        -> Exit
    {
        var options = try arguments.planOptions()
        options.keys.rotation = rotates ? .app : nil
        if let output = arguments[.output] { return try HandoffCommands.copy(to: output, options: options, arguments) }
        if command == .sanitize, try Host.status(of: arguments.operands[0])?.kind == .regular {
            try HalfConverted.refuse(around: arguments.operands[0])
            throw ScrubJayError(
                .usage, "\(arguments.operands[0]) is a file, which is not changed in place",
                hint: "give --output for a sanitized copy, or name its directory")
        }
        let wasPutBack = try command == .revert && AttemptCommand.putBackUnfinished(arguments)
        let device = arguments.deviceIfAny()
        var container = try Container(root: arguments.operands[0], policy: arguments.policy(), device: device)
        if wasPutBack, container.isNew() {
            try arguments.report(
                .members([
                    "dryRun": false, "summary": JSONValue.members(["changed": true]), "steps": JSONValue.array([]),
                ]),
                text: ["Everything is as it was before the attempt, and nothing is protected."])
            return .done
        }
        // A command for the device key may hold a secret, so a line with one is not repeated.
        let isRepeatable = command == .migrate && !arguments.has(.deviceKeyCommand) && !arguments.typed.contains("--")
        let migration = isRepeatable ? FirstMigration(container: container, arguments: arguments) : nil
        try migration?.requirePrepared(options: options)
        var identity: AppIdentity?
        if needsHome {
            let (home, named) = try (device() ?? arguments.device(), arguments.text(.app))
            let app = try arguments.has(.ownID) ? container.ownApp(named: named, on: home) : container.app(named: named)
            identity = AppIdentity(device: home, app: app)
        } else if let named = arguments.text(.app) ?? container.app {
            container.namedApp = try container.app(named: named)
        }
        let session = try Session(container, lock: arguments.isDryRun ? .shared : .exclusive, waits: options.waits)
        let planned = Result {
            try Terminal.planning { try session.plan(command, for: identity, options: options, meter: $0) }
        }
        let plan = try planned.mapError { migration?.fittingHost(ScrubJayError($0)) ?? ScrubJayError($0) }.get()
        return try carryOut(plan, in: session, arguments)
    }

    static func rotate(_ arguments: Arguments) throws -> Exit {
        guard arguments.has(.device) == arguments.operands.isEmpty else {
            throw arguments.mistake("name either a container or --device")
        }
        guard arguments.has(.device) else {
            if let stray = [Flag.newDeviceKeyFile, .newDeviceKeyCommand].first(where: arguments.has) {
                throw arguments.mistake("--\(stray.name) needs --device")
            }
            return try run(.upgrade, needsHome: true, rotates: true, arguments)
        }
        for flag in [Flag.app, .policy, .profile] { try arguments.refuse(.device, with: flag) }
        let (device, session) = try (arguments.device(), Session())
        var passcode: Passcode?
        if try device.hasPasscode, !arguments.isDryRun || arguments.passcodeFile != nil {
            guard arguments.passcodeFile != nil || Terminal.isPresent else {
                throw ScrubJayError(
                    .locked, "the new keys are wrapped under the passcode, so an unlock is not enough",
                    remedy: .giveCurrentPasscode)
            }
            passcode = try arguments.passcode(from: arguments.passcodeFile, prompt: "Passcode", otherwise: "")
        }
        return try carryOut(
            session.planRotation(of: device, passcode: passcode, options: arguments.planOptions()), in: session,
            arguments)
    }

    static func wipe(_ arguments: Arguments) throws -> Exit {
        var targets = arguments.operands
        if let list = arguments[.filesFrom] {
            targets += try TargetList.read(list, endingInNUL: arguments.has(.null))
        } else if targets.isEmpty || arguments.has(.null) {
            throw arguments.mistake(targets.isEmpty ? "name something to wipe" : "-0 needs --files-from")
        }
        var options = try arguments.planOptions()
        options.wipe.loans = KeyLoans(device: arguments.deviceIfAny())
        let session = try Session()
        let plan = try Terminal.planning {
            try session.planWiping(targets, options: options, meter: $0)
        }
        return try carryOut(plan, in: session, arguments)
    }

    static func wipeFreeSpace(_ arguments: Arguments) throws -> Exit {
        try carryOut(
            Plan.wipeFreeSpace(arguments.operands[0], options: arguments.planOptions()), in: Session(), arguments)
    }

    private static func carryOut(_ plan: Plan, in session: Session, _ arguments: Arguments) throws -> Exit {
        let isShown = arguments.isDryRun || !arguments.has(.yes)
        let preview: Report =
            try isShown
            ? Terminal.working(plan.title) { try session.preview(plan, checks: arguments.has(.check), meter: $0) }
            : Report(plan: plan)
        let proposal: () -> [String] = { PlanText(plan: preview.plan, isVerbose: arguments.has(.verbose)).proposal }
        Console.censor = preview.plan.censor
        for warning in plan.warnings { Console.warn(warning) }
        do {
            try plan.validate()
            if !arguments.isDryRun, plan.hasWork, !arguments.has(.yes) { try ask(proposal) }
        } catch let refusal as ScrubJayError {
            let wasShown = refusal.code == .notConfirmed && canAsk
            try show(preview, arguments, error: refusal, text: wasShown ? [] : proposal())
            return Exit(refusal)
        }
        if arguments.isDryRun {
            try show(preview, arguments, text: proposal() + preview.scanText(isVerbose: arguments.has(.verbose)))
            return Exit(
                errors: plan.steps.lazy.compactMap(\.error),
                hasFindings: arguments.has(.check) && (plan.hasWork || !preview.remaining.isEmpty))
        }
        let report: Report = try Terminal.working(plan.title, bytes: plan.bytes) {
            try session.execute(plan, meter: $0)
        }
        return conclude(report, arguments)
    }

    /// Shows what has been done, and gives its exit code.
    static func conclude(_ report: Report, _ arguments: Arguments) -> Exit {
        Console.censor = report.plan.censor
        let errors: [ScrubJayError] =
            report.steps.compactMap(\.error) + ((report.scan?.unreadable ?? []) + report.unexamined).map(\.error)
        do {
            let isVerbose = arguments.has(.verbose)
            try show(
                report, arguments,
                text: PlanText(plan: report.plan, isVerbose: isVerbose).outcome
                    + report.scanText(isVerbose: isVerbose))
        } catch {
            // The changes are made, so this must not be reported as a refusal.
            Console.report(ScrubJayError(error))
            return .failed
        }
        return Exit(errors: errors, hasFindings: !report.remaining.isEmpty)
    }

    private static var canAsk: Bool { File.standardInput.isTerminal && File.standardError.isTerminal }

    private static func ask(_ proposal: () -> [String]) throws {
        if canAsk {
            try Console.show(proposal(), to: .standardError)
            if try Terminal.confirm("Go ahead?") { return }
        }
        throw ScrubJayError(
            .notConfirmed, "the plan was not confirmed; nothing was changed",
            hint: canAsk ? nil : "give --yes to carry it out")
    }

    static func show(
        _ report: Report, _ arguments: Arguments, error: ScrubJayError? = nil, text: @autoclosure () -> [String]
    ) throws {
        try arguments.report(
            JSONValue.members(["dryRun": arguments.isDryRun, "error": error.map(JSONForms.command.json)]).merging(
                JSONForms.command.json(report)), text: text())
        for (cause, count) in report.notAssured {
            Console.warn(
                "not-assured (\(cause.rawValue)): the data of \(count.of("file")) may survive the overwrite; \(cause.advice)"
            )
        }
        // Deferred steps share one cause, which is said once.
        let deferral: ScrubJayError? = report.steps.first { $0.status == .skipped && $0.error != nil }?.error
        // So do the files of a store.
        var last: String?
        let failures: [ScrubJayError] = report.failures.compactMap { step in
            guard let error = step.error, error.message != last || error.subject == nil else { return nil }
            last = error.message
            return error.concerns(step) ? error : error.about(step.path)
        }
        Console.report(
            failures + (report.scan?.unreadable.map(\.error) ?? [])
                + [report.unexamined.refusal, deferral, error].compactMap { $0 })
    }
}

extension ScrubJayError {
    /// Whether the message is about the step's file, or about its protected or plain form.
    fileprivate func concerns(_ step: Plan.Step) -> Bool {
        guard let name = subject?.name.bytes else { return false }
        return step.path.parent.components.contains { $0.bytes == name } || name.starts(with: step.path.name.bytes)
            || step.path.name.bytes.starts(with: name)
    }
}
