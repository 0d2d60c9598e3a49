import ScrubJayFiles
import ScrubJayWipe

/// A plan's steps, and how each has gone so far. A unit is a range of steps that change together.
final class StepLog {
    private(set) var steps: [Plan.Step]
    /// The copy that each step has made, if it has left its source in place.
    var publishedCopies: [Int: (path: BytePath, stamp: FileStamp)] = [:]
    /// Steps that came to light only while running.
    private(set) var additions: [Plan.Step] = []
    /// The steps of each file that has several names.
    private lazy var linkedSteps: [FileIdentity: [Int]] = steps.indices.reduce(into: [:]) {
        if let stamp = steps[$1].stamp, stamp.kind == .regular, stamp.links > 1 {
            $0[stamp.identity, default: []].append($1)
        }
    }
    private lazy var asideSteps: [ObjectIdentifier: Int] = steps.indices.reduce(into: [:]) {
        if steps[$1].action == .setAside { $0[ObjectIdentifier(steps[$1].instruction)] = $1 }
    }
    /// For each action that is a prerequisite, how far the steps have been looked at, and whether all of its were done.
    private var prerequisites: [Plan.Step.Action: (end: Int, isMet: Bool)] = [:]

    /// The prerequisites that have failed in another part of the plan.
    private var unmet: [[Plan.Step.Action]] = []

    init(_ steps: [Plan.Step]) { self.steps = steps }

    func unit(startingAt start: Int) -> Range<Int>? {
        guard start < steps.count else { return nil }
        return start..<(steps[(start + 1)...].firstIndex { !$0.instruction.joinsPrevious } ?? steps.count)
    }

    /// Whether the unit is still to be done. If one of its steps has failed in planning, all of them fail.
    func isReady(_ unit: Range<Int>) -> Bool {
        if let failure = steps[unit].lazy.compactMap(\.error).first {
            for index in unit where steps[index].status == .planned { steps[index].stop(failure) }
        }
        return steps[unit.lowerBound].status == .planned
    }

    func noteUnmet(_ prerequisite: Instruction.Prerequisite) { unmet.append(prerequisite.actions) }

    func requirePrerequisite(of index: Int) throws {
        guard let prerequisite = steps[index].instruction.prerequisite else { return }
        if let earlier = prerequisite.instruction.flatMap({ asideSteps[ObjectIdentifier($0)] }),
            steps[earlier].status != .done
        {
            throw steps[earlier].error
                ?? ScrubJayError(.conflict, "\(prerequisite.consequence)", hint: "repeat the command")
        }
        for action in prerequisite.actions {
            let known = prerequisites[action] ?? (0, true)
            let isMet = known.isMet && steps[known.end..<index].allSatisfy { $0.action != action || $0.status == .done }
            prerequisites[action] = (index, isMet)
            if !isMet || unmet.contains(prerequisite.actions) {
                throw ScrubJayError(.conflict, "\(prerequisite.consequence)", hint: "repeat the command")
            }
        }
    }

    /// If an earlier name of the file was not dealt with, its content may still be needed.
    func mayOverwriteLinks(_ index: Int) -> Bool {
        guard steps[index].overwritesLinks, let stamp = steps[index].stamp else { return false }
        return linkedSteps[stamp.identity, default: []].allSatisfy { $0 >= index || steps[$0].status == .done }
    }

    func attempt(_ unit: Range<Int>, _ body: () throws -> Void) {
        do { try body() } catch { stop(unit, ScrubJayError(error)) }
    }

    func stop(_ indices: some Sequence<Int>, _ error: ScrubJayError) {
        for index in indices { steps[index].stop(error) }
    }

    func complete(_ index: Int, assurance: Assurance? = nil) {
        steps[index].status = .done
        steps[index].assurance = assurance
    }

    func skip(_ index: Int, because reason: String) {
        steps[index].instruction = Instruction(steps[index].action, .nothing, reason)
        steps[index].status = .skipped
    }

    /// Gives the unit the fallback that its first step declares for this failure. Returns false if there is none.
    func fallBack(_ unit: Range<Int>, after failure: ScrubJayError) -> Bool {
        let first = steps[unit.lowerBound].instruction
        for index in unit {
            guard let fallback = first.fallback(after: failure, joinsPrevious: index > unit.lowerBound) else {
                return false
            }
            steps[index].instruction = fallback
        }
        return true
    }

    func record(_ outcome: OperationResult, of index: Int) {
        append(outcome.additions)
        switch outcome.result {
        case .done(let assurance): complete(index, assurance: assurance)
        case .skipped(let reason): skip(index, because: reason)
        case .emptied(let stays):
            steps[index].instruction = .directory
            if stays { steps[index].status = .skipped }
        }
    }

    func append(_ more: [Plan.Step]) { additions += more }

    func finish() -> [Plan.Step] {
        // The content of a file with several names was overwritten under the last, and that holds for them all.
        for indices in linkedSteps.values {
            let done = indices.filter { steps[$0].status == .done && steps[$0].action != .setAside }
            let assurance = done.reversed().lazy.compactMap { self.steps[$0].assurance }.first
            for index in done { steps[index].assurance = assurance }
        }
        steps += additions
        return steps
    }
}
