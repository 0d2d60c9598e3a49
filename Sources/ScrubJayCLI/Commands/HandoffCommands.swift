import ScrubJay
import ScrubJayFindings
import ScrubJayFormats

/// Sanitizing into a copy, and checking what was handed over.
enum HandoffCommands {
    /// Nothing is destroyed, so nothing is asked.
    static func copy(to output: BytePath, options: Plan.Options, _ arguments: Arguments) throws -> Exit {
        for flag: Flag in [.expectPlan, .allOrNothing] { try arguments.refuse(flag, with: .output) }
        let copy = try SanitizedCopy(
            of: arguments.operands[0], at: output, policy: arguments.policy(), options: options,
            app: arguments.text(.app),
            device: arguments.deviceIfAny())
        let report: Report = try Terminal.working("sanitize") { try copy.run(isDryRun: arguments.isDryRun, meter: $0) }
        Console.censor = report.plan.censor
        for warning in report.plan.warnings { Console.warn(warning) }
        guard arguments.isDryRun else { return ChangeCommands.conclude(report, arguments) }
        try ChangeCommands.show(
            report, arguments, text: PlanText(plan: report.plan, isVerbose: arguments.has(.verbose)).proposal)
        return Exit(errors: report.steps.compactMap(\.error), hasFindings: arguments.has(.check) && report.plan.hasWork)
    }

    static func verify(_ arguments: Arguments) throws -> Exit {
        guard let receipt = arguments[.receipt] else { throw arguments.mistake("give --receipt") }
        let (target, key) = (arguments.operands[0], arguments[.publicKey])
        let result = try Terminal.working("verify") {
            try Receipt.verify(target, receipt: receipt, key: key, meter: $0)
        }
        let signer =
            key != nil ? "The receipt is signed by that key." : "Without --key, nothing shows who wrote the receipt."
        try arguments.report(
            .members([
                "verified": result.objections.isEmpty, "matches": result.matches, "clean": result.isClean,
                "signed": result.isSigned,
                "objections": result.objections,
            ]),
            text: result.objections.isEmpty
                ? ["\(target) matches its receipt, and is clean. \(signer)"]
                : result.objections.map { "Not verified: \($0.printable)." })
        return result.objections.isEmpty ? .done : .failed
    }
}

extension Report {
    /// What the closing scan has found.
    func scanText(isVerbose: Bool) -> [String] {
        guard let scan else { return [] }
        guard plan.command != .sanitize else {
            return leftOutText + scan.text(isVerbose: isVerbose, advisesFrom: plan.options.sanitize.threshold)
                + nextStepText + verdictText
        }
        guard remaining.isEmpty else { return scan.text(isVerbose: isVerbose) + ["What may be a session is left."] }
        return isComplete ? ["No session is left; \(scan.files.of("file")) checked."] : []
    }

    /// No rule has named these, so their loss may come as a surprise.
    private var leftOutText: [String] {
        // A history has several versions of one path.
        let gone = Set(takenOutForFindings.map(\.path)).sorted()
        return gone.prefix(20).map { "taken out for its findings: \($0)" }
            + (gone.count > 20 ? ["and \((gone.count - 20).grouped) more; -v lists them"] : [])
    }

    private var nextStepText: [String] {
        let options = plan.options.sanitize
        if remaining.contains(where: { $0.member?.holds(".git/objects/") == true }) {
            return [
                "A repository in an archive cannot be rewritten. Unpack the archive, and sanitize that with --output."
            ]
        }
        guard options.masks ? !options.wipesFindings && remaining.contains(where: \.mayBeWiped) : !remaining.isEmpty
        else { return [] }
        return [
            options.masks
                ? "What remains could not be masked. --wipe-findings takes out the files that hold it."
                : "--mask replaces the secrets that remain, where their files allow it."
        ]
    }

    /// Empty unless it is one of `sanitize`.
    var verdictText: [String] {
        guard plan.command == .sanitize, let data = scan?.userData else { return [] }
        let places = secrets.filesOfUnfollowed.map(\.description).joined(separator: ", ")
        let following =
            "Secrets that were taken out and looked for everywhere else: \(secrets.followed.grouped). Too short or common for that: \(secrets.notFollowed.grouped)\(places.isEmpty ? "" : ", such as in \(places)")."
        return (secrets.followed + secrets.notFollowed > 0 ? [following] : []) + outsideScope + [
            "It still holds \(data.files.of("file")) of data, \(data.bytes.asSize), with \(data.databases.of("database")).",
            isClean ? "Verdict: clean." : "Verdict: not clean; \(objections.joined(separator: ", ")).",
        ]
    }
}

extension [Problem] {
    /// One error for all that was not examined.
    var refusal: ScrubJayError? {
        first.map {
            ScrubJayError(
                .unsupported,
                "\(count.of("part")) may hide text, and \(count == 1 ? "was" : "were") not examined; the first is \($0.error.message)",
                hint:
                    "unpack or decrypt each, and sanitize that; make it again if it is cut short; or remove it; or, if you know what it holds, give --allow-unexamined with its path"
            )
        }
    }
}
