import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayTrees

/// Plans the links and special files of a walk, and fails the links that lead a rule astray.
final class LinkPlanner {
    private let command: any ContainerCommand
    private let context: PlanningContext
    private let rules: PathRules
    private var ledger: LinkLedger
    /// For the links' targets, which come in no order and count as no match of a rule.
    private lazy var targets: RuleMatcher = RuleMatcher(context.container.policy, commands: command.consultedRules)

    private var isProtecting: Bool { context.builder.command == .migrate }

    init(_ command: any ContainerCommand, rules: PathRules, in context: PlanningContext) throws {
        self.command = command
        self.rules = rules
        self.context = context
        ledger = try LinkLedger(root: context.container.root)
    }

    /// Returns whether the entry will be gone. `isNeeded` tells that it is a part of a store that stays.
    func plan(_ entry: Entry, _ ruling: Ruling?, isNeeded: Bool) throws -> Bool {
        let isLink = entry.status.kind == .link
        // No program follows one that is set aside.
        let isInUse = Aside.originalPath(of: entry.path) == nil
        if ruling.wipes {
            if isLink, isInUse, let rule = ruling?.rule, try standsForData(entry, wipedBy: rule), try escapes(entry) {
                return false
            }
            return !isNeeded && context.builder.destroy(entry, as: .link)
        }
        if isLink, context.builder.command == .sanitize { try requireReach(through: entry, ruling) }
        guard command.habits.followsAppRules, isInUse else { return false }
        if isLink {
            try ledger.add(entry, demand: demand(on: entry.path, ruling))
        } else if ruling.protecting != nil, rules.transparency(of: entry.path) == .outside {
            context.builder.skip(entry.path, "a special file, which holds no data")
        }
        return false
    }

    /// Once all the steps and transparent directories are known.
    func finish() throws {
        ledger.noteDangling(in: context.builder)
        for (path, target) in try ledger.escapes(protecting: isProtecting, isCovered: isCovered) { fail(path, target) }
    }

    private func requireReach(through link: Entry, _ ruling: Ruling?) throws {
        let fate = try Fate(ofLink: link.path, to: link.directory.readLink(link.name), under: ruling) { path in
            // What cannot be reached is not handed over.
            guard let file = try? Tree(root: context.container.root).entry(at: path), file.status.kind == .regular
            else {
                return .none
            }
            return try command.ruling(
                from: targets.match(path, isDirectory: false, modified: file.status.modified.tv_sec))
        }
        guard case .fail(let action, let reason, let error) = fate else { return }
        context.builder.skip(link.path, as: action, reason, error: error)
    }

    /// Whether removing the link would only hide the data that the rule is for.
    private func standsForData(_ link: Entry, wipedBy rule: Policy.Rule) throws -> Bool {
        guard command.habits.mustDestroy, command.habits.followsAppRules else { return false }
        if rule.names(link.path) { return true }
        // A cache merely points to things.
        if rule.actions[.purge] == .wipe, !link.path.namesSessions { return false }
        if decidingCommand(for: link.path) == .migrate,
            try targets.match(link.path, isDirectory: false).first(for: .migrate).keeps
        {
            return false
        }
        return try ledger.outsideTarget(of: link) != nil
    }

    /// The command whose `keep` says that a link needs nothing. Nothing can stay in a transparent directory at `reset`.
    private func decidingCommand(for path: BytePath) -> Plan.Command {
        context.builder.command == .reset && rules.transparency(of: path) != .outside
            ? .migrate : context.builder.command
    }

    private func escapes(_ link: Entry) throws -> Bool {
        var single = try LinkLedger(root: context.container.root)
        try single.add(link, demand: .all)
        guard let (path, target) = try single.escapes(protecting: false, isCovered: isCovered).first else {
            return false
        }
        fail(path, target)
        return true
    }

    private func demand(on path: BytePath, _ ruling: Ruling?) throws -> LinkLedger.Demand {
        if ruling.keeps { return .nothing }
        if ruling.changes || (isProtecting && rules.transparency(of: path) != .outside) { return .all }
        return try reachesInto(path, by: rules.matcher) ? .contents : .nothing
    }

    private func isCovered(_ path: BytePath, isDirectory: Bool) throws -> Bool {
        if isProtecting, rules.zones.contains(where: { path.isWithin($0.path) }) { return true }
        return try command.ruling(from: targets.match(path, isDirectory: isDirectory, alias: path.name.plainName))
            != nil
            || (isDirectory && reachesInto(path, by: targets))
    }

    private func reachesInto(_ path: BytePath, by matcher: RuleMatcher) throws -> Bool {
        try command.consultedRules.contains { try matcher.namesContents(of: path, command: $0) }
    }

    private func fail(_ path: BytePath, _ target: BytePath) {
        let name = context.builder.command
        guard name != .purge else {
            return context.builder.warnOfEntry("\(path) is a link to \(target), which is not purged")
        }
        let rule = #"{"match": \#(path.jsonText.json.line), "\#(decidingCommand(for: path).rawValue)": "keep"}"#
        let error = ScrubJayError(
            .conflict,
            "\(context.container.root.path.appending(path)) is a link to \(target), and \(name.rawValue) does not reach what lies there",
            hint:
                "put that data in the link's place, or treat it as a container of its own; if it needs nothing, add the rule \(rule)"
        )
        context.builder.skip(path, "a link, which is not followed", error: error)
    }
}
