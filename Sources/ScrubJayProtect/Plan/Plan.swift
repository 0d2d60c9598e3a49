import ScrubJayFiles
import ScrubJayFindings
import ScrubJayPolicy
import ScrubJayVault

/// What a command would do. Making a plan changes nothing; executing it does its steps and no others.
public struct Plan: Sendable {
    /// The commands that change things.
    public typealias Command = PlanCommand
    /// Where the rules of a plan come from.
    public typealias PolicySource = PlanPolicySource

    /// A directory that steps lie in.
    struct Root: Sendable {
        let path: BytePath
        let identity: FileIdentity?
        /// How many bytes at the start of a step's path lead to this directory.
        var prefix: Int = 0
    }

    /// The command that this is the plan of. For a rotation of keys it is `upgrade`; see ``rotatesKeys``.
    public let command: Command
    /// The same for two plans only if their steps and files are the same.
    public internal(set) var id: String = ""
    /// The steps, in order. One that is known to be impossible has failed already.
    public package(set) var steps: [Step] = []
    /// What the user should know before agreeing.
    public package(set) var warnings: [String] = []
    /// Free space, in bytes, that is enough for the plan and, after a `migrate`, for a `revert` of it.
    public internal(set) var spaceNeeded: Int64 = 0
    /// For `firstRun`, what it found.
    public internal(set) var firstRun: FirstRun?
    /// Which policy is in force. Nil for a command that follows no rules.
    public package(set) var policySource: PolicySource?

    package let options: Options
    /// The container, the app and the profile, for a command that has them.
    package var root: BytePath?
    package internal(set) var app: KeyOwner?
    package var profile: Profile?
    package internal(set) var spaceAvailable: Int64?
    /// How much of the need the plan's own wipes make room for.
    var spaceFreed: Int64 = 0
    /// Decides what of the plan's names may be shown.
    package var censor: Censor = Censor.standard
    var roots: [Root] = []
    /// For an app with roots that are present: the plan of its container, and those of the roots.
    var parts: [Plan] = []
    /// How many of its first steps come before all others, in any part.
    var leadingCount: Int = 0
    /// Whether it only finishes an interrupted conversion, after which the command itself is planned.
    package var comesFirst: Bool = false
    /// The one member that is no plain value. It lets `execute()` do without arguments, and only `Session` reads it.
    package var workspace: Workspace?
    /// The bytes that will be read or written, which is what progress is counted in.
    package var effort: Int64 = 0

    /// Whether any step is still to be done.
    public var hasWork: Bool { steps.contains { $0.status == .planned } }

    /// Whether it replaces an app's keys or the device's.
    public var rotatesKeys: Bool { options.keys.rotation != nil }

    /// As on the command line.
    package var title: String { options.title(of: command) }
    /// Whether the user's own files and directories are given the permission that a step needs.
    var lendsPermission: Bool { command != .wipe || options.wipe.forces }
    package var bytes: Int64 { steps.reduce(0) { $1.status == .planned ? $0.addingClamped($1.bytes) : $0 } }

    /// Nil if there is room for all of it.
    var shortage: ScrubJayError? {
        guard let spaceAvailable, spaceNeeded > spaceAvailable.addingClamped(spaceFreed) else { return nil }
        return ScrubJayError(
            .noSpace, "\(root ?? ".") may need \(spaceNeeded) bytes of free space, and has \(spaceAvailable)",
            hint: "free some space, then repeat the command")
    }

    /// Throws if the options forbid executing this plan.
    package func validate() throws {
        if let expected = options.expectedPlan, expected != id {
            throw ScrubJayError(
                .planChanged, "the plan is now \(id), not the reviewed \(expected.printable); nothing was changed",
                remedy: .reviewPlan)
        }
        if options.isAllOrNothing,
            let cause = steps.lazy.compactMap(\.error).first ?? allParts.lazy.compactMap(\.shortage).first
        {
            throw ScrubJayError(
                .wouldFail, "nothing was changed, since not all can be done: \(cause.message)",
                remedy: cause.remedy ?? .relaxAllOrNothing)
        }
        if options.expectedPlan != nil || options.isStrict,
            let step = steps.first(where: { $0.instruction.work == .wipeUnlisted })
        {
            throw ScrubJayError(
                options.isStrict ? .notAssured : .planChanged,
                "\(step.path) cannot be listed, so the plan does not show what is in it",
                hint: "run 'chmod -R u+rwX' on it first")
        }
        guard options.isStrict,
            let step: Step = steps.first(where: { $0.status == .planned && $0.assurance?.cause != nil }),
            let cause = step.assurance?.cause
        else { return }
        throw ScrubJayError(
            .notAssured, "an overwrite of \(step.path) would not be assured (\(cause.rawValue)); nothing was changed",
            remedy: .relaxStrictness(then: cause.advice))
    }
}

extension Plan {
    /// For a sanitized copy, whose steps are known once they are done. After a dry run they count as planned.
    package init(ofCopy steps: [Step], isDryRun: Bool, options: Options) throws {
        self.init(command: .sanitize, steps: steps, options: options)
        let hash = try SHA256()
        for step in steps { try hash.update(step.instruction.fingerprint + step.path.bytes.lengthPrefixed) }
        id = try hash.finish().prefix(8).hex
        for index in steps.indices where isDryRun && steps[index].status == .done {
            self.steps[index].status = .planned
        }
    }
}
