import ScrubJay

/// A plan or its outcome for people: by action, then by reason, and cut short when it is long.
struct PlanText {
    /// Up to this many steps are all shown.
    private static let shortPlan: Int = 60
    private static let samples: Int = 5
    private static let reasons: Int = 8

    let plan: Plan
    let isVerbose: Bool

    var proposal: [String] {
        let planned = indices { $0.status == .planned }
        guard !planned.isEmpty else {
            return heading + notes + ["Nothing \(plan.steps.contains { $0.error != nil } ? "can be done" : "to do")."]
        }
        var lines = heading + [""] + sections(planned, listing: true) + notes
        if plan.steps.contains(where: { $0.status == .planned && ($0.action == .protect || $0.action == .lift) }) {
            lines.append("From then on the app must read this data through scrubjay, age or SQLCipher.")
        }
        if !plan.rotatesKeys,
            plan.steps.contains(where: { $0.status == .planned && $0.action == .convert && $0.protection != nil })
        {
            lines.append("From then on, start the app with 'scrubjay run'.")
        }
        if plan.spaceNeeded > 0 {
            lines.append(
                "Needs \(plan.spaceNeeded.asSize) of free space"
                    + (plan.spaceAvailable.map { "; there is \($0.asSize)." } ?? "."))
        }
        return lines + ["\(planned.count.of("step")), \(plan.bytes.asSize)\(assurances(planned)). Plan id: \(plan.id)"]
    }

    var outcome: [String] {
        let done = indices { $0.status == .done }
        let failed = indices { $0.status == .failed }.count
        let waiting = indices { $0.status == .skipped && $0.error != nil }.count
        var counts: [String] = ["\(done.count.of("step")) done\(assurances(done))"]
        if failed > 0 { counts.append("\(failed.grouped) failed") }
        if waiting > 0 { counts.append("\(waiting.grouped) still to do") }
        let found: [String] = plan.firstRun.map { ["First run: \($0.rawValue)."] } ?? []
        let remaining: [String] =
            waiting > 0
            ? ["Still to do:"] + sections(indices { $0.status == .skipped && $0.error != nil }, listing: true) : []
        let source: [String] = plan.policySource == .remembered && !done.isEmpty ? ["By the remembered policy:"] : []
        return found + source + sections(done, listing: isVerbose) + notes + remaining
            + [done.count + failed + waiting == 0 ? "Nothing to do." : counts.joined(separator: "; ") + "."]
            + (plan.rotatesKeys && plan.app != nil && !done.isEmpty
                ? ["Make a new backup now, with 'scrubjay backup'."] : [])
    }

    private var policy: String? {
        switch plan.policySource {
        case .given: "the given policy"
        case .remembered: "the remembered policy"
        case .profile, nil: nil
        }
    }

    private var heading: [String] {
        let facts: [String] = [
            plan.app?.name, policy, plan.rotatesKeys ? nil : plan.profile.map { "profile \($0.rawValue)" },
            plan.firstRun?.rawValue,
        ]
        .compactMap { $0 }
        return [
            "Plan: \(plan.title)\(plan.root.map { " \($0)" } ?? "")\(facts.isEmpty ? "" : " (\(facts.joined(separator: ", ")))")"
        ]
    }

    /// What is left alone on purpose.
    private var notes: [String] {
        let skipped = indices { $0.status == .skipped && $0.error == nil }
        let shown: ArraySlice<Int> = skipped.prefix(isVerbose ? .max : Self.shortPlan)
        return shown.map { "skipped \(plan.censor.path(plan.steps[$0].path)): \(plan.steps[$0].reason.printable)" }
            + (shown.count < skipped.count ? ["and \((skipped.count - shown.count).grouped) more; -v lists them"] : [])
    }

    private func indices(where include: (Plan.Step) -> Bool) -> [Int] {
        plan.steps.indices.filter { include(plan.steps[$0]) }
    }

    private func size(_ indices: some Sequence<Int>) -> Int64 {
        indices.reduce(0) { $0.addingClamped(plan.steps[$1].bytes) }
    }

    private func assurances(_ indices: [Int]) -> String {
        let groups = grouped(indices) { $0.assurance }
        let parts = groups.compactMap { key, members in
            key.map { "\(members.count.grouped) \($0.name)" + ($0.cause.map { " (\($0.rawValue))" } ?? "") }
        }
        return parts.isEmpty ? "" : "; overwrites: " + parts.joined(separator: ", ")
    }

    private func sections(_ indices: [Int], listing: Bool) -> [String] {
        let showsAll = isVerbose || indices.count <= Self.shortPlan
        return grouped(indices) { $0.action }.flatMap { action, members -> [String] in
            let bytes = size(members)
            var lines: [String] = [
                "\(action.rawValue): \(members.count.grouped)" + (bytes > 0 ? ", \(bytes.asSize)" : "")
            ]
            guard listing || action == .setAside else { return lines }
            let groups = grouped(members) { step in
                step.reason + (step.protection.map { " (class \($0.rawValue))" } ?? "")
            }
            for (reason, steps) in groups.prefix(showsAll ? .max : Self.reasons) {
                lines.append("  \(reason.printable)")
                let shown: [Int] =
                    showsAll
                    ? steps : Array(steps.sorted { plan.steps[$0].bytes > plan.steps[$1].bytes }.prefix(Self.samples))
                lines += shown.map { line(plan.steps[$0]) }
                if shown.count < steps.count {
                    lines.append(
                        "\((size(steps) - size(shown)).asSize.rightAligned(to: 11))  and \((steps.count - shown.count).grouped) more; -v lists them"
                    )
                }
            }
            if !showsAll, groups.count > Self.reasons {
                lines.append("  and \((groups.count - Self.reasons).of("other reason")); -v lists them")
            }
            return lines + [""]
        }
    }

    private func line(_ step: Plan.Step) -> String {
        let shown = step.shownKeys(by: plan.censor).prefix(isVerbose ? .max : Self.shortPlan).map(\.printable)
        let more =
            shown.count < step.keys.count ? ["and \((step.keys.count - shown.count).grouped) more; -v lists them"] : []
        let keys =
            (shown.isEmpty ? "" : ": " + (shown + more).joined(separator: ", "))
            + (step.destination.map { " -> \(plan.censor.path($0))" } ?? "")
        let doubt: String = step.assurance?.cause.map { "  [not-assured: \($0.rawValue)]" } ?? ""
        return
            "\((step.assurance == nil && step.bytes == 0 ? "" : step.bytes.asSize).rightAligned(to: 11))  \(plan.censor.path(step.path))\(keys)\(doubt)"
    }

    /// In the order in which the keys first appear.
    private func grouped<Key: Hashable>(_ indices: [Int], by key: (Plan.Step) -> Key) -> [(key: Key, members: [Int])] {
        var groups: [(key: Key, members: [Int])] = []
        var places: [Key: Int] = [:]
        for index in indices {
            let key = key(plan.steps[index])
            if let place = places[key] {
                groups[place].members.append(index)
            } else {
                places[key] = groups.count
                groups.append((key, [index]))
            }
        }
        return groups
    }
}
