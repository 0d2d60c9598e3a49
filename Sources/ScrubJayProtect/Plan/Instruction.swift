import ScrubJayFiles
import ScrubJayTrees

/// What the executor is to do, and why. A plan may have a million steps, so those that agree share one.
package final class Instruction: Sendable {
    /// Earlier steps that must all be done first.
    struct Prerequisite: Sendable {
        let actions: [Plan.Step.Action]
        /// The message if they are not.
        let consequence: String
        /// One earlier instruction, whose step must be done too.
        var instruction: Instruction?

        /// For a step that takes the place of a conflict's loser, or works on the loser in its new place.
        static func settingAside(_ instruction: Instruction, followsConversion: Bool) -> Prerequisite {
            Prerequisite(
                actions: followsConversion ? [.convert] : [],
                consequence: "it was left, since the loser of its conflict was not set aside", instruction: instruction)
        }

        /// For a step on the copy that a conversion makes, so that plaintext is written only where it is encrypted.
        static let conversion: Prerequisite = Prerequisite(
            actions: [.convert], consequence: "it was left, since its directory was not converted")
        static let allWipes: Prerequisite = Prerequisite(
            actions: [.wipe, .redact],
            consequence: "it stays until all else is wiped, since it shows whose directory this is")
        static let newKeys: Prerequisite = Prerequisite(
            actions: [.makeKeys], consequence: "it was left, since the new keys were not made")
    }

    /// A set of files whose steps change together or not at all.
    final class Group: Sendable {
        let set: FileSet
        /// The set's files that have no step in the group.
        let others: Set<BytePath>

        init(_ set: FileSet, others: Set<BytePath>) {
            self.set = set
            self.others = others
        }
    }

    static let leftover: Instruction = Instruction(.wipe, .wipe, "left by an interrupted run")
    static let specialFile: Instruction = Instruction(.remove, .wipe, "a special file, which is not opened")
    package static let link: Instruction = Instruction(.remove, .wipe, "a link; its target is left alone")
    package static let directory: Instruction = Instruction(.remove, .removeDirectory, "a directory whose contents go")

    package let action: Plan.Step.Action
    let work: Work
    let traits: Work.Traits
    package let reason: String
    /// Whether the step is one unit with the step before it, as a sidecar is with its database.
    let joinsPrevious: Bool
    let prerequisite: Prerequisite?
    /// For the first step of a unit that is a set of files.
    let group: Group?
    /// All that tells it from another instruction, for the plan's id.
    package let fingerprint: [UInt8]

    init(
        _ action: Plan.Step.Action, _ work: Work, _ reason: String, joinsPrevious: Bool = false,
        after prerequisite: Prerequisite? = nil, group: Group? = nil
    ) {
        self.group = group
        self.action = action
        self.work = work
        self.reason = reason
        self.joinsPrevious = joinsPrevious
        self.prerequisite = prerequisite
        traits = work.traits
        let fields = [action.rawValue, reason] + traits.keyClasses.map(\.rawValue) + traits.keyPaths + traits.details
        fingerprint = fields.flatMap { Array($0.utf8).lengthPrefixed }
    }

    /// Whether it ends what the other steps have begun, in the container and in the app's roots.
    var concludes: Bool { action == .eraseKeys || prerequisite?.actions == Prerequisite.allWipes.actions }

    /// Whether its file is by then a copy of the one that was planned.
    var followsConversion: Bool { prerequisite?.actions == [.convert] }

    package static func reason(forKeepingAsFiles cause: String) -> String {
        "a database that is protected as files, byte for byte: \(cause)"
    }

    /// What the unit's steps do instead if its work fails in this way. It never destroys more than the work would have.
    func fallback(after failure: ScrubJayError, joinsPrevious: Bool) -> Instruction? {
        guard case .protectDatabase(let protection) = work, failure.code == .unsupported else { return nil }
        return Instruction(
            .protect, .protect(protection), Self.reason(forKeepingAsFiles: failure.message),
            joinsPrevious: joinsPrevious)
    }
}
