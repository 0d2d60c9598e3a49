import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayProtect

/// Sanitizes a directory in place: each file's fate becomes steps of a plan, which `Replacer` carries out.
package final class SanitizeCommand: ContainerCommand {
    package let consultedRules: [Plan.Command] = [.sanitize]
    package let habits: CommandHabits = CommandHabits(mustDestroy: true, endsWithScan: true)
    private let options: Plan.SanitizeOptions
    private var handoff: Handoff?

    package init(_ options: Plan.SanitizeOptions) { self.options = options }

    package func review(_ policy: Policy, layout: Profile, root: BytePath) -> [String] {
        policy.warnings(ofUnusedProfile: layout)
    }

    /// Now, so that a bad list of known values or signing key is refused before any change.
    package func begin(_ context: PlanningContext) throws {
        handoff = try Handoff(options, finder: context.finder())
        context.handoff = handoff
    }

    package func rulingInAside(own: Ruling?, original: Ruling?) -> Ruling? { ResetCommand.wipeOfAside }

    package func decide(_ file: ExaminedFile, _ ruling: Ruling?) throws -> Decision {
        guard var masking = handoff?.masking(isInPlace: true, meter: file.meter) else {
            throw ScrubJayError(.usage, "sanitize has not begun")
        }
        let sanitizer = Sanitizer(options)
        masking.masksAttributes = sanitizer.masksFindings(under: ruling)
        let fate = try sanitizer.fate(of: file, with: FileFindings(of: file, masking: masking), under: ruling)
        return try Decision(fate, for: file)
    }
}
