import ScrubJay
import ScrubJayFormats

/// The exit codes, which scripts are written against.
enum Exit: Int32, CaseIterable {
    case done, failed, refused, findings, locked, notFound
    case runFailed = 125, commandNotRun, noCommand

    /// For an error that ended the command.
    init(_ error: ScrubJayError) {
        switch error.code {
        case .usage, .policy, .dangerousTarget, .notConfirmed, .planChanged, .notAssured, .unknownInstall, .noHome:
            self = .refused
        case .missing, .conflict, .tooLarge, .tooNew, .cannotConvert, .wouldFail: self = .refused
        case .locked, .wrongPasscode, .wrongDeviceKey: self = .locked
        case .notFound: self = .notFound
        default: self = .failed
        }
    }

    /// For a command that went on past these errors.
    init(errors: some Sequence<ScrubJayError>, hasFindings: Bool = false) {
        var exit: Exit = hasFindings ? .findings : .done
        for error in errors where exit != .locked { exit = Exit(error) == .locked ? .locked : .failed }
        self = exit
    }

    var meaning: String {
        switch self {
        case .done: "Done, or nothing to do"
        case .failed: "Something failed or was left undone; each is named, and the rest was done"
        case .refused: "Refused before any change: usage, policy, changed plan, dangerous target, no confirmation"
        case .findings:
            "Findings (scan, sanitize), a session that is left (logout, reset), pending steps or a need for a person (--check), or an unfinished attempt"
        case .locked: "Locked, or wrong passcode or device key"
        case .notFound: "No such keychain item or protected file"
        case .runFailed: "run failed before it started the command"
        case .commandNotRun: "run found the command, but could not start it"
        case .noCommand: "run did not find the command"
        }
    }
}

/// Runs one command line.
enum Tool {
    static func run(_ words: [BytePath]) -> Exit {
        var arguments = Arguments()
        // One that stays is only idle, and the next run removes it.
        defer { try? LoopDevice.removeIdle() }
        do {
            let process = try OwnProcess()
            arguments.process = process
            try arguments.parse(words)
            if arguments.command?.startsProgram != true { try process.forbidCoreDumpsForGood() }
            if arguments.has(.version) {
                try Console.print("scrubjay \(scrubJayVersion)")
            } else if let command = arguments.command, !arguments.has(.help) {
                return try command.run(arguments)
            } else {
                let isBare = arguments.family == nil && !arguments.has(.help)
                try Console.print(isBare ? Help.overview : Help.text(for: arguments.command, family: arguments.family))
                if !arguments.has(.help) { return .refused }
            }
            return .done
        } catch let failure as CommandNotStarted {
            Console.report(failure.cause)
            return failure.isMissing ? .noCommand : .commandNotRun
        } catch {
            return fail(ScrubJayError(error), arguments, wantsJSON: words.prefix { $0 != "--" }.contains("--json"))
        }
    }

    private static func fail(_ error: ScrubJayError, _ arguments: Arguments, wantsJSON: Bool) -> Exit {
        Console.report(error)
        if arguments.command?.name == "run" { return .runFailed }
        guard wantsJSON else { return Exit(error) }
        var body: JSONValue = .members(["error": JSONForms.command.json(error)])
        if arguments.command?.shared.contains(.planning) == true {
            let isUnknown = error.code == .unknownInstall && arguments.command?.name == "first-run"
            body = body.merging(
                .members([
                    "dryRun": arguments.isDryRun, "firstRun": isUnknown ? FirstRun.unknown.rawValue : nil,
                    "summary": JSONValue.members(["changed": false]), "steps": JSONValue.array([]),
                ]))
        }
        do { try arguments.emit(body) } catch { Console.report(ScrubJayError(error)) }
        return Exit(error)
    }
}
