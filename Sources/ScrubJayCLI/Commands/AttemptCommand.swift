import ScrubJay
import ScrubJayFormats

/// Runs a command between a snapshot and its wipe or its return.
struct AttemptCommand {
    private enum Outcome: String {
        case kept, refused, unfinished
        case putBack = "put-back"
    }

    private let arguments: Arguments
    private let attempt: Attempt

    private init(_ arguments: Arguments) throws {
        self.arguments = arguments
        var setup = Attempt.Setup(home: try Self.home(arguments), device: arguments.deviceIfAny())
        // It refuses another user's home that has not been named.
        _ = try setup.device()
        (setup.app, setup.policy) = (arguments.text(.app), try arguments.policy())
        setup.options.waits = arguments.has(.wait)
        setup.options.keys.sharesKeys = arguments.has(.sharedKeys)
        setup.options.allowsDangerousTargets = arguments.has(.allowDangerous)
        setup.options.spared = try arguments.planOptions().spared
        attempt = try Attempt(on: arguments.operands[0], setup)
    }

    static func run(_ arguments: Arguments) throws -> Exit {
        let words = Array(arguments.operands.dropFirst())
        guard words.isEmpty == arguments.has(.keepChanges) else {
            throw arguments.mistake("give either a command after --, or --keep-changes")
        }
        let command: AttemptCommand
        // Exit 1 says that everything was put back, which no other failure may say.
        do { command = try AttemptCommand(arguments) } catch {
            return try conclude(.refused, of: nil, arguments, error: ScrubJayError(error))
        }
        return try words.isEmpty ? command.keep() : command.run(words)
    }

    /// For `revert`. Returns whether there was one.
    static func putBackUnfinished(_ arguments: Arguments) throws -> Bool {
        guard let sighting = try Attempt.sighting(on: arguments.operands[0], home: home(arguments)), !sighting.isLive
        else { return false }
        guard arguments.has(.yes), !arguments.isDryRun else {
            throw ScrubJayError(
                .notConfirmed,
                "\(sighting.refusal.message), and what revert would do cannot be seen until everything is put back",
                hint: "give --yes, which does that first")
        }
        let command = try AttemptCommand(arguments)
        try command.recover()
        command.sayWhatIsLeft()
        return true
    }

    private static func home(_ arguments: Arguments) throws -> BytePath { try arguments[.home] ?? Device.defaultHome() }

    private func keep() throws -> Exit {
        guard try attempt.isUnfinished else {
            return try conclude(.kept, "There is no unfinished attempt on \(attempt.path).")
        }
        return try ending(as: .kept, "The changes are kept, and the snapshot is wiped.", attempt.keepChanges)
    }

    private func run(_ words: [BytePath]) throws -> Exit {
        do { try recover() } catch { return try conclude(.unfinished, error: ScrubJayError(error)) }
        do { try Terminal.working("snapshot") { try attempt.begin(meter: $0) } } catch {
            return try conclude(.refused, error: ScrubJayError(error))
        }
        let failure: String?
        do { failure = try self.failure(of: words) } catch {
            return try conclude(.unfinished, error: ScrubJayError(error))
        }
        guard let failure else {
            return try ending(as: .kept, "The command succeeded, and the snapshot is wiped.", attempt.keepChanges)
        }
        Console.say("The command failed (\(failure)); putting everything back.")
        return try ending(as: .putBack, "Everything is as it was before.", attempt.putBack)
    }

    private func recover() throws {
        guard try attempt.isUnfinished else { return }
        Console.say("An earlier attempt on \(attempt.path) was interrupted; ending that first.")
        try attempt.putBack()
        Console.say("That is ended, and what it had not finished is undone.")
    }

    /// Nil if it succeeds. Otherwise nothing that it has started is left running.
    private func failure(of words: [BytePath]) throws -> String? {
        try Signals.cancellingMeter {
            let offspring: Offspring
            do {
                offspring = try (arguments.process ?? OwnProcess()).start(
                    words, as: attempt.run, isQuiet: arguments.has(.json))
            } catch let error as ScrubJayError {
                return error.message
            }
            // If the home is full, its environment still tells it.
            do { try attempt.note(offspring) } catch { Console.warn("\(ScrubJayError(error).message)") }
            let ending = offspring.wait(meter: Signals.meter)
            guard ending?.code != 0 else { return nil }
            let left = try offspring.end()
            if ending != nil, left > 0 {
                Console.warn("processes that the command had left running were ended: \(left)")
            }
            return ending?.description ?? "a signal asked to stop"
        }
    }

    /// A first signal does not stop it. A second does, which is safe too.
    private func ending(as outcome: Outcome, _ text: String, _ body: () throws -> Void) throws -> Exit {
        do { try Signals.cancellingMeter(body) } catch { return try conclude(.unfinished, error: ScrubJayError(error)) }
        return try conclude(outcome, text)
    }

    private func conclude(_ outcome: Outcome, _ text: String? = nil, error: ScrubJayError? = nil) throws -> Exit {
        if let text { Console.say(text) }
        return try Self.conclude(outcome, of: self, arguments, error: error)
    }

    private static func conclude(
        _ outcome: Outcome, of command: AttemptCommand?, _ arguments: Arguments, error: ScrubJayError?
    ) throws -> Exit {
        let attempt = command?.attempt
        if let error { Console.report(error) }
        if outcome == .unfinished, let attempt, (try? attempt.isUnfinished) != false {
            let command = "scrubjay attempt \(attempt.path)"
            Console.say(
                "The attempt is unfinished. Once that is mended, '\(command) -- true' ends it. '\(command) --keep-changes' gives up the snapshot."
            )
        }
        command?.sayWhatIsLeft()
        let report: JSONValue = .members([
            "outcome": outcome.rawValue, "setAside": attempt?.setAside.map(\.json) ?? [],
            "warnings": attempt?.warnings ?? [], "assurance": attempt?.assurance?.name,
            "error": error.map(JSONForms.command.json),
        ])
        // The code tells what has become of the data, also if the report cannot be written.
        do { if arguments.has(.json) { try arguments.emit(report) } } catch { Console.report(ScrubJayError(error)) }
        return switch outcome {
        case .kept: .done
        case .putBack: .failed
        case .refused: error?.isLock == true ? .locked : .refused
        case .unfinished: .findings
        }
    }

    private func sayWhatIsLeft() {
        for place in attempt.setAside { Console.say("The failed state is set aside in \(place).") }
        attempt.warnings.forEach(Console.warn)
        guard let cause = attempt.assurance?.cause else { return }
        Console.warn(
            "not-assured (\(cause.rawValue)): the data of the snapshot may survive its overwrite; \(cause.advice)")
    }
}
