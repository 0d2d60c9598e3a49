import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayVault
import ScrubJayWipe

/// Re-encrypts all that is the app's under new keys, and then erases the old ones.
package struct RotateCommand: ContainerCommand {
    static let backupAdvice: String =
        "no earlier backup has the new keys: make one with 'scrubjay backup' once this has ended"

    package let consultedRules: [Plan.Command] = []
    package let habits: CommandHabits = CommandHabits(needsKnownInstall: true, strays: .refused)

    package init() {}

    /// The step that gives an owner's items a new key. Nil if it has none.
    static func itemRotation(of owner: KeyOwner, on device: Device, after prerequisite: Instruction.Prerequisite? = nil)
        throws -> (instruction: Instruction, path: BytePath)?
    {
        let hasKey = try device.withHome(.shared) {
            try KeySet.id(.keychain, of: owner, in: $0) != nil || $0.hasLeftovers(of: owner)
        }
        guard hasKey else { return nil }
        return (
            Instruction(.rotate, .rotateItems(owner), "keychain items, whose old key is wiped", after: prerequisite),
            owner.description.bytePath.appending(KeySet.Purpose.keychain.fileName)
        )
    }

    package func begin(_ context: PlanningContext) throws {
        guard let identity = context.identity else { return }
        let root = context.container.root.path
        // Nothing in any other directory needs the old keys, so they would be erased.
        guard context.installation?.matches == true else {
            throw ScrubJayError(
                .unknownInstall, "\(root) is not a container that the home knows for \(identity.app.name)",
                remedy: .listApps)
        }

        if let original = try context.installation?.original() {
            throw ScrubJayError(
                .conflict, "\(root) is a copy of \(original), which needs the old keys; nothing was changed",
                hint: "rotate the original; this copy then opens only with an older backup")
        } else if let lost = try context.installation?.lostOriginal(), !context.options.keys.sharesKeys,
            // An interrupted conversion has put a new directory in its place.
            try !context.conversions().unfinished.contains("")
        {
            throw ScrubJayError(
                .conflict,
                "\(root) is not the directory that the home last saw at \(lost), which would need the old keys; nothing was changed",
                remedy: .rotateOriginal)
        }
        _ = try identity.device.key(.complete)
        guard !context.keys.ids.isEmpty else { return }
        guard try context.keys.newID() == nil else {
            return context.builder.warn(
                "this finishes an earlier rotation; if keys have leaked since that began, rotate once more afterwards")
        }
        context.builder.add(
            Instruction(.makeKeys, .makeFileKeys, "the old ones stand beside them until nothing needs those"),
            path: identity.path(of: .files))
    }

    package func wish(forDirectory present: ProtectionClass?, isContainer: Bool, _ ruling: Ruling?) -> DirectoryWish {
        present == nil ? .leave : .renew
    }

    package func decide(_ file: some FileFacts, _ ruling: Ruling?) throws -> Decision {
        let form = try file.form()
        if form.isUnderUnknownKey { return .underAnotherKey }
        guard form.isOurs else {
            let doubt: ScrubJayError? =
                file.mayBeOurs
                ? ScrubJayError(.locked, "\(file.fullPath) may be under the old keys", remedy: .unlock) : nil
            return try (doubt ?? file.damage()).map { Decision(.refuse(.rotate, reason: "a protected file", $0)) }
                ?? .keep
        }
        guard try !file.isUnderNewKeys() else { return .keep }
        return try Stores.first { try $0.rotating(file) } ?? .keep
    }

    package func end(_ context: PlanningContext, after walk: WalkSummary) throws {
        guard let identity = context.identity else { return }
        for store in Stores.all { try store.planRotation(in: context, after: walk) }
        // Its key id may be what is damaged.
        if let path = walk.underUnknownKey, !context.keys.ids.isEmpty {
            let error = ScrubJayError(
                .unknownKey, "\(context.container.fullPath(of: path)) is under an unknown key, or damaged",
                hint: "put a sound copy in its place, or move it out of the container")
            context.builder.skip(path, as: .rotate, "it may need the old keys", error: error)
        }
        let assurance = try VolumeAssurances().assurance(in: identity.device.directory)
        if let (instruction, path) = try Self.itemRotation(of: identity.app, on: identity.device) {
            context.builder.add(instruction, path: path, assurance: assurance, in: .closing)
        }
        guard !context.keys.ids.isEmpty else { return }
        context.builder.add(
            Instruction(
                .eraseKeys, .eraseOldKeys, "the old keys, once nothing in the container needs them", after: .newKeys),
            path: identity.app.description.bytePath, assurance: assurance, in: .closing)
        context.builder.warn(
            "older copies of the container will open only with an older backup, and exported keys will open nothing in it"
        )
        context.builder.warn(Self.backupAdvice)
    }
}
