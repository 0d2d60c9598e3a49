import ScrubJayFiles
import ScrubJayFormats

/// Settles a lift for which the keychain has other values already.
struct LiftPlanner {
    struct Settlement {
        var held: HeldKeys = HeldKeys()
        /// The step that sets the loser aside.
        var saving: Instruction?
        /// Why the lift cannot be done.
        var conflict: ScrubJayError?
    }

    let context: PlanningContext

    /// While the values are locked it finds nothing, and the step is put off.
    func settle(_ keyPaths: [String], of file: ExaminedFile) throws -> Settlement {
        let held = HeldKeys(all: try keyPaths.filter { try file.wasLifted($0) })
        let ids = held.all.map { LiftedSecrets.id(of: $0, in: context.container.shown(file.path)) }
        guard !ids.isEmpty, let keychain = context.identity?.keychain,
            let secrets = try context.keys.attempt({ _ in try keychain.secrets(ids) })
        else { return Settlement(held: held) }
        let document = try file.document()
        let present = secrets.compactMap { $0 }
        let listed = present.filter { !$0.landmarks.isEmpty }.map {
            LiftedEntry(keyPath: $0.item.id.account, value: $0.value, origin: $0.origin, landmarks: $0.landmarks)
        }
        // An item is named by a position, which another element of the list may have taken since.
        let strangers = try zip(listed, document.places(of: listed)).filter { $0.keyPath != $1 }
        if let moved = strangers.first(where: { $1 != nil })?.0.keyPath {
            return Settlement(
                conflict: ScrubJayError(
                    .conflict,
                    "\(file.fullPath): the keychain's '\(moved.printable)' is that of an element which has moved, so both were kept",
                    hint: "revert, which gives each element its own, then migrate again"))
        }
        let orphans = Set(strangers.map(\.0.keyPath))
        let differing = try present.filter {
            try orphans.contains($0.item.id.account) || document.entry(at: $0.item.id.account)?.value != $0.value
        }
        guard let first = differing.first?.item.id.account else { return Settlement(held: held) }
        let conflict = ScrubJayError.differentValues(first, in: file.fullPath)
        guard let winner = context.options.rollback.conflictWinner else { return Settlement(conflict: conflict) }
        if winner == .plain, context.isCopy {
            return Settlement(
                conflict: conflict.followed(
                    by: "; this is a copy, and the keychain's value is the original's too",
                    hint:
                        "change the value in the original, let the protected side win, or make this copy an instance of its own"
                ))
        }
        let items = differing.map { LiftedItem(id: $0.item.id, accessibility: $0.item.accessibility) }
        let saving = try context.aside.save(
            file.path, stamp: file.stored.entry.status.stamp, items: winner == .plain ? items : nil, encrypted: true)
        return Settlement(held: HeldKeys(all: held.all, settled: items.map(\.id.account)), saving: saving)
    }
}
