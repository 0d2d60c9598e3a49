import ScrubJayTrees

/// Turns a command's decision about a file into steps for the file and its sidecars.
final class DecisionRecorder {
    private struct Key: Hashable {
        let action: Plan.Step.Action
        let work: Work
        let reason: String
        let joinsPrevious: Bool
        var followsConversion: Bool = false
    }

    private let lifts: LiftPlanner
    private let context: PlanningContext
    private var instructions: [Key: Instruction] = [:]

    private var builder: PlanBuilder { context.builder }

    init(_ examiner: FileExaminer) {
        context = examiner.context
        lifts = LiftPlanner(context: examiner.context)
    }

    /// Returns whether the file will be gone. `earlier` is a step that sets the file's rival aside.
    @discardableResult
    func record(_ decision: Decision, for file: ExaminedFile, after earlier: Instruction? = nil) throws -> Bool {
        decision.warnings.forEach(builder.warn)
        if let error = decision.shortfall { builder.skip(file.path, "its rule does not reach all of it", error: error) }
        for note in decision.notes { builder.skip(file.path, note) }
        switch decision.outcome {
        case .keep, .keepWithKeys: return false
        case .skip(let reason):
            builder.skip(file.path, reason)
            return false
        case .refuse(let action, let reason, let error):
            builder.skip(file.path, as: action, reason, error: error)
            return false
        case .change(let action, var work, let reason, let fate, var obstacle):
            var earlier = earlier
            if case .lift(let keys, let accessibility, let dialect, _) = work {
                let settlement = try lifts.settle(keys, of: file)
                work = .lift(keys: keys, accessibility, dialect, held: settlement.held)
                obstacle = settlement.conflict
                earlier = settlement.saving
            }
            if decision.setsOriginalAside, obstacle == nil, let protection = work.traits.protection {
                earlier = try context.aside.save(
                    original: file.stored, as: protection, keys: context.keys, meter: context.meter)
            }
            let waits = file.transparency == .pending && action == .unprotect
            let key = Key(action: action, work: work, reason: reason, joinsPrevious: false, followsConversion: waits)
            let main =
                earlier.map { Instruction(action, work, reason, after: .settingAside($0, followsConversion: waits)) }
                ?? (decision.comesLast ? Instruction(action, work, reason, after: .allWipes) : instruction(key))
            if main.traits.copies { obstacle = try obstacle ?? context.obstacleToReplacing(file.path) }
            let copySize = try main.traits.copies && obstacle == nil ? file.copySize(for: work) : nil
            var unit = [
                PlanBuilder.Participant(main, file.stored.entry, file: file.stored.openFile, copySize: copySize)
            ]
            unit[0].findings = decision.findings
            unit[0].comesFirst = decision.comesFirst
            if var key = self.key(for: fate, beside: main) {
                key.followsConversion = waits
                unit += try sidecars(of: file, work: work).map {
                    PlanBuilder.Participant(instruction(key), $0.entry, file: $0.openFile)
                }
            }
            return builder.add(unit, failure: obstacle) && work == .wipe
        }
    }

    /// The instruction for a later step of a unit.
    func joining(_ action: Plan.Step.Action, _ work: Work, _ reason: String, followsConversion: Bool) -> Instruction {
        instruction(
            Key(action: action, work: work, reason: reason, joinsPrevious: true, followsConversion: followsConversion))
    }

    private func key(for fate: Decision.SidecarFate, beside main: Instruction) -> Key? {
        let absorbed = "a sidecar; what it has committed goes into its database"
        return switch fate {
        case .untouched: nil
        case .shared: Key(action: main.action, work: main.work, reason: main.reason, joinsPrevious: true)
        case .absorbed: Key(action: .wipe, work: .wipe, reason: absorbed, joinsPrevious: true)
        case .wiped: Key(action: .wipe, work: .wipe, reason: main.reason, joinsPrevious: true)
        }
    }

    private func sidecars(of file: ExaminedFile, work: Work) throws -> [StoredFile] {
        // A file that cannot be read can still be wiped. Any sidecars then go by their own rule.
        if work == .wipe { return (try? file.sidecars()) ?? [] }
        if case .reencrypt = work { return try file.stored.sidecarsOfOldDatabase() }
        if case .unprotect = work { return try file.stored.protectedSidecars() }
        return try file.sidecars()
    }

    private func instruction(_ key: Key) -> Instruction {
        if let known = instructions[key] { return known }
        let made = Instruction(
            key.action, key.work, key.reason, joinsPrevious: key.joinsPrevious,
            after: key.followsConversion ? .conversion : key.action == .rotate ? .newKeys : nil)
        // Two strings are equal whatever their normal form, but a file's keys and names are not.
        if made.traits.keyPaths.isEmpty, made.traits.details.isEmpty { instructions[key] = made }
        return made
    }
}
