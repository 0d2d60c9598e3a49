import ScrubJay
import ScrubJayFormats

/// The commands that plan, ask and execute.
enum ChangeCommands {
    static func run(_ command: Plan.Command, _ arguments: Arguments) throws -> Exit {
        let options: Plan.Options = try arguments.planOptions()
        let container: Container = try Container(root: arguments.operands[0], policy: arguments.policy())
        var identity: (device: Device, app: KeyOwner)?
        if command != .purge, command != .sanitize {
            identity = (try arguments.device(), try container.app(named: arguments.text(.app)))
        } else if let named: String = arguments.text(.app) ?? container.app {
            _ = try container.app(named: named)
        }
        // Held from the plan to the end, so that what was agreed to is what is done.
        return try withExtendedLifetime(container.lock(arguments.isDryRun ? .shared : .exclusive, wait: options.waits))
        {
            try carryOut(
                Terminal.planning { try container.plan(command, identity: identity, options: options, meter: $0) },
                arguments)
        }
    }

    static func wipe(_ arguments: Arguments) throws -> Exit {
        var targets: [BytePath] = arguments.operands
        if let list: BytePath = arguments[.filesFrom] {
            targets += try TargetList.read(list, endingInNUL: arguments.has(.null))
        } else if targets.isEmpty || arguments.has(.null) {
            throw arguments.mistake(targets.isEmpty ? "name something to wipe" : "-0 needs --files-from")
        }
        return try carryOut(
            Terminal.planning { try Plan.wipe(targets, options: arguments.planOptions(), meter: $0) }, arguments)
    }

    static func wipeFreeSpace(_ arguments: Arguments) throws -> Exit {
        try carryOut(Plan.wipeFreeSpace(arguments.operands[0], options: arguments.planOptions()), arguments)
    }

    private static func carryOut(_ plan: Plan, _ arguments: Arguments) throws -> Exit {
        let proposal: () -> [String] = { PlanText(plan: plan, isVerbose: arguments.has(.verbose)).proposal }
        for warning in plan.warnings { Console.warn(warning) }
        do {
            try plan.validate()
            if !arguments.isDryRun, plan.hasWork, !arguments.has(.yes) { try ask(proposal) }
        } catch let refusal as ScrubJayError {
            let wasShown: Bool = refusal.code == .notConfirmed && canAsk
            try show(Report(plan: plan), arguments, error: refusal, text: wasShown ? [] : proposal())
            return Exit(refusal)
        }
        if arguments.isDryRun {
            try show(Report(plan: plan), arguments, text: proposal())
            return Exit(errors: plan.steps.lazy.compactMap(\.error), hasFindings: arguments.has(.check) && plan.hasWork)
        }
        let report: Report = try Terminal.working(plan.command.rawValue, bytes: plan.bytes, plan.execute)
        let errors: [ScrubJayError] = report.steps.compactMap(\.error) + (report.scan?.unreadable.map(\.error) ?? [])
        do {
            let isVerbose: Bool = arguments.has(.verbose)
            try show(
                report, arguments,
                text: PlanText(plan: report.plan, isVerbose: isVerbose).outcome
                    + (report.scan?.text(isVerbose: isVerbose) ?? []))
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
            try Console.print(proposal(), to: .standardError)
            if try Terminal.confirm("Go ahead?") { return }
        }
        throw ScrubJayError(
            .notConfirmed, "the plan was not confirmed; nothing was changed",
            hint: canAsk ? nil : "give --yes to carry it out")
    }

    private static func show(
        _ report: Report, _ arguments: Arguments, error: ScrubJayError? = nil, text: @autoclosure () -> [String]
    ) throws {
        try arguments.report(
            JSONValue.members(["dryRun": arguments.isDryRun, "error": error?.json]).merging(report.json), text: text())
        for (cause, count) in report.notAssured {
            Console.warn(
                "not-assured (\(cause.rawValue)): the data of \(count.of("file")) may survive the overwrite; \(cause.advice)"
            )
        }
        // Deferred steps share one cause, which is said once.
        let deferral: ScrubJayError? = report.steps.first { $0.status == .skipped && $0.error != nil }?.error
        let failures: [ScrubJayError] = report.failures.compactMap { step in
            step.error.map {
                $0.message.utf8.firstRange(of: step.path.name.description.utf8) == nil ? $0.about(step.path) : $0
            }
        }
        Console.report(failures + (report.scan?.unreadable.map(\.error) ?? []) + [deferral, error].compactMap { $0 })
    }
}
