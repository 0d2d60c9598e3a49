import ScrubJayFiles
import ScrubJayTrees
import ScrubJayVault

/// Adds the steps that take the losing side of a conflict out of the winner's way.
struct ConflictPlanner {
    private let context: PlanningContext
    private let tree: Tree

    init(_ context: PlanningContext, tree: Tree) {
        self.context = context
        self.tree = tree
    }

    /// Returns the winner, and the first step of the move. Throws, with no step added, if nothing may be moved.
    ///
    /// In its new place the loser gets the class `encryptingAs`, or for nil is decrypted. `waits` tells that its
    /// directory is converted first.
    func setLoserAside(of conflict: Conflict, in set: FileSet, encryptingAs protection: ProtectionClass?, waits: Bool)
        throws -> (winner: Plan.Side, step: Instruction)
    {
        // Neither side of what is set aside already is in use, as when a failed attempt has left both forms.
        let isAside = conflict.plain.paths.contains { Aside.originalPath(of: $0) != nil }
        let unasked: Plan.Side? = isAside ? (conflict.plain.isWhole ? .plain : .protected) : nil
        guard let winner = unasked ?? context.options.rollback.conflictWinner else { throw conflict.error }
        guard conflict[winner].isWhole || !conflict[winner.other].isWhole else {
            throw conflict.error.followed(
                by: "; the \(winner.rawValue) side is only a part", hint: "let the \(winner.other.rawValue) side win")
        }
        if winner == .protected { try authenticate(conflict.protected.paths) }
        let isWitness = { (path: BytePath) in path == conflict.witness || path.plainName == conflict.witness }
        let losers =
            conflict[winner.other].paths.filter(isWitness) + conflict[winner.other].paths.filter { !isWitness($0) }
        let places = try context.aside.destinations(of: losers, last: conflict.witness)
        let group = Instruction.Group(set, others: Set(conflict[winner].paths))
        let reason = "the \(winner.other.rawValue) side of a conflict"
        let moves = places.enumerated().map { index, place in
            Instruction(
                .setAside, .setAside(to: place), reason, joinsPrevious: index > 0, group: index == 0 ? group : nil)
        }
        try context.builder.add(count: losers.count) { try PlanBuilder.Participant(moves[$0], entry(at: losers[$0])) }
        for (path, place) in zip(losers, places) {
            let file = StoredFile(try entry(at: path), keys: context.keys)
            guard let (action, work, size) = try sequel(for: file, protection: protection) else { continue }
            let instruction = Instruction(
                action, work, "it was set aside in a conflict",
                after: .settingAside(moves[0], followsConversion: waits))
            context.builder.add([PlanBuilder.Participant(instruction, file.entry, copySize: size, movedTo: place)])
        }
        return (winner, moves[0])
    }

    private func sequel(for file: StoredFile, protection: ProtectionClass?) throws -> (Plan.Step.Action, Work, Int64?)?
    {
        guard file.entry.status.kind == .regular else { return nil }
        switch try file.form() {
        case .plain, .plainDatabase: return protection.map { (.protect, .protect($0), nil) }
        case .protectedFile(let present, isOurs: true) where protection == nil:
            return (.unprotect, .unprotect(present), try file.protectedFile()?.label.dataSize)
        case .protectedFile, .misnamedProtectedFile, .protectedDatabase, .foreignAge: return nil
        }
    }

    /// So that the plain side does not make way for one that cannot be read.
    private func authenticate(_ paths: [BytePath]) throws {
        for path in paths where path.plainName != nil {
            let file = try StoredFile(entry(at: path)).file()
            let isRead: Void? = try context.keys.attempt {
                try $0.reader(of: file).readAll { _ in try context.meter.advance() }
            }
            guard isRead != nil else {
                throw ScrubJayError(.locked, "\(file.path) cannot be read now, so its conflict stays", remedy: .unlock)
            }
        }
    }

    private func entry(at path: BytePath) throws -> Entry {
        guard let entry = try tree.entry(at: path) else { throw ScrubJayError.changed(tree.root.path.appending(path)) }
        return entry
    }
}
