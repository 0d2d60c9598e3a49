/// Sanitizes a directory in place: each file's fate becomes steps of a plan, which `Replacer` carries out.
final class SanitizeCommand: ContainerCommand {
    let consultedRules: [Plan.Command] = [.sanitize]
    let habits: CommandHabits = CommandHabits(mustDestroy: true, endsWithScan: true)
    private let options: Plan.SanitizeOptions
    private var handoff: Handoff?

    init(_ options: Plan.SanitizeOptions) { self.options = options }

    func review(_ policy: Policy, layout: Profile, root: BytePath) -> [String] {
        policy.warnings(ofUnusedProfile: layout)
    }

    /// Now, so that a bad list of known values or signing key is refused before any change.
    func begin(_ context: PlanningContext) throws {
        handoff = try Handoff(options, finder: context.finder())
        context.handoff = handoff
    }

    func rulingInAside(own: Ruling?, original: Ruling?) -> Ruling? { ResetCommand.wipeOfAside }

    func decide(_ file: ExaminedFile, _ ruling: Ruling?) throws -> Decision {
        guard var masking = handoff?.masking(isInPlace: true, meter: file.meter) else {
            throw ScrubJayError(.usage, "sanitize has not begun")
        }
        let sanitizer = Sanitizer(options)
        masking.masksAttributes = sanitizer.masksFindings(under: ruling)
        let fate = try sanitizer.fate(of: file, with: FileFindings(of: file, masking: masking), under: ruling)
        return try Decision(fate, for: file)
    }
}
