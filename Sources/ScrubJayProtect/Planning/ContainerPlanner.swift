import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayTrees
import ScrubJayVault

/// Plans a command on a container: checks that it may run, then lets it add its steps around a walk of the files.
package enum ContainerPlanner {
    package static func plan(
        _ name: Plan.Command, as command: any ContainerCommand, on container: Container, identity: AppIdentity?,
        options given: Plan.Options, meter: Meter
    ) throws -> Plan {
        do {
            return try plan(
                name, as: command, on: container, identity: identity, options: given, floors: [:], meter: meter)
        } catch let needed as StrongerClassesNeeded {
            return try plan(
                name, as: command, on: container, identity: identity, options: given, floors: needed.floors,
                meter: meter)
        }
    }

    private static func plan(
        _ name: Plan.Command, as command: any ContainerCommand, on container: Container, identity: AppIdentity?,
        options given: Plan.Options,
        floors: [BytePath: ProtectionClass], meter: Meter
    ) throws -> Plan {
        try container.requireNoAttempt(of: identity?.app, evenLive: command.habits.mustDestroy)
        var options = given
        options.wipe.keepsFiles = false
        options.overwrite.verifies = given.overwrite.verifies || command.habits.endsWithScan
        let context = try PlanningContext(
            name, container: container, identity: identity, options: options, meter: meter)
        context.classFloors = floors
        if container.isSplit { return try planFinishing([""], before: context, name, isRefused: false) }
        if !command.habits.walksFiles { try HalfConverted.refuse(container.root.path) }
        // An app asks this at every start, so a known container gets its answer without the guards and the rules.
        var refusal: ScrubJayError?
        if command.habits.walksFiles || context.installation?.matches != true {
            try prepare(context, for: command)
            refusal = try considerOriginal(context, sharedKeys: command.habits.sharedKeys)
        }
        if command.habits.walksFiles {
            if command.habits.clearsBrowser { try RunningBrowser.refuse(in: context) }
            try context.findRoots(for: command)
        }
        try command.begin(context)
        var roots: [PlanningContext] = []
        if command.habits.walksFiles {
            let conversions = try context.conversions()
            let walk = try ContainerWalk(command, in: context)
            var summary = try conversions.unfinished.isEmpty ? walk.run() : WalkSummary()
            guard conversions.unfinished.isEmpty else {
                return try planFinishing(conversions.unfinished, before: context, name, isRefused: refusal != nil)
            }
            roots = try planRoots(of: context, for: command, adding: &summary)
            try command.end(context, after: summary)
            try conversions.addWished()
            try walk.addNotes(for: name)
            try nameKeptTrees(context, for: command)
        }
        // Only now, since a half converted container may look like a copy until that is finished.
        if let refusal { throw refusal }
        let parts = try ([context] + roots).map { try $0.finish() }
        // No snapshot has a root, so a rollback would take the keys of what is changed there.
        if parts.dropFirst().contains(where: \.makesCopies) {
            try container.requireNoAttempt(of: identity?.app, evenLive: true)
        }
        return try Plan(joining: parts)
    }

    private static func planRoots(
        of main: PlanningContext, for command: any ContainerCommand, adding summary: inout WalkSummary
    )
        throws -> [PlanningContext]
    {
        try main.roots.compactMap(\.container).map { root in
            let name = main.builder.command
            let context = try PlanningContext(
                name, container: root, identity: main.identity, options: main.options, meter: main.meter)
            let own = try command.inRoot(context)
            let walk = try ContainerWalk(own, in: context)
            summary.add(try walk.run(), of: root)
            try own.endInRoot(context)
            if context.builder.hasWork { summary.hasWorkInRoots = true }
            try walk.addNotes(for: name)
            main.builder.hideNames(of: context.builder)
            return context
        }
    }

    /// What the command would do cannot be seen until each interrupted conversion is finished.
    private static func planFinishing(
        _ paths: Set<BytePath>, before earlier: PlanningContext, _ name: Plan.Command, isRefused: Bool
    )
        throws -> Plan
    {
        let container = earlier.container
        guard [.migrate, .revert, .logout, .reset].contains(name) || earlier.options.keys.rotation != nil else {
            throw ScrubJayError.unfinishedConversion(
                paths.min().flatMap { $0.isEmpty ? nil : container.root.path.appending($0) } ?? container.root.path)
        }
        if let identity = earlier.identity,
            let old = try DirectoryRecord(of: identity.app, on: identity.device).container,
            try old != Host.resolve(container.root.path), !container.isSplit,
            try HalfConverted.site(at: old) != nil
        {
            throw ScrubJayError(
                .conflict, "\(container.root.path) was moved during its conversion, which left a tree beside \(old)",
                hint: "move it back there, then repeat the command")
        }
        let context = try PlanningContext(
            name, container: container, identity: earlier.identity, options: earlier.options, meter: earlier.meter)
        let discards = try name == .reset && !isRefused && ResetCommand.keepsNothing(in: context)
        for path in paths.sorted() {
            try context.conversions().add(Conversion(way: .finish, discardsFiles: discards), at: path)
        }
        context.builder.warn(
            "an interrupted conversion is finished first; then \(earlier.options.title(of: name)) plans and does its own steps"
        )
        var plan = try context.finish()
        plan.comesFirst = true
        plan.workspace?.installation = nil
        return plan
    }

    private static func prepare(_ context: PlanningContext, for command: any ContainerCommand) throws {
        let root = context.container.root
        // This puts back a label that is lost.
        if root.status.isEncrypted { _ = try context.conversions() }
        if !context.options.allowsDangerousTargets {
            var guards = try Guards(forContainer: true)
            try guards.check(root.path, status: root.status, within: root)
        }
        if command.habits.needsKnownInstall { try context.installation?.requireKnown() }
        // The first-run check needs rules only to tell whether a container without a marker has data.
        let needsRules =
            try command.habits.walksFiles ? !command.consultedRules.isEmpty : root.status(of: Marker.name) == nil
        if needsRules { try context.recallPolicy() }
        let layout = try command.habits.endsWithScan ? Layout(of: root) : Layout(Profile(layoutOf: root))
        // A transparent directory needs no rules: all that is in it is the app's.
        let isTransparent =
            try DirectoryLabel(around: root) != nil
            || (command.habits.holdsToRecord && context.conversions().recordedClass(of: "") != nil)
        if !command.consultedRules.contains(.migrate) || !isTransparent {
            try command.review(context.container.policy, layout: layout.profile, root: root.path).forEach(
                context.builder.warn)
        }
        try context.resolvePolicy(in: layout)
    }

    private static func nameKeptTrees(_ context: PlanningContext, for command: any ContainerCommand) throws {
        guard command.habits.needsKnownInstall, command.habits.strays != .madePlain, let app = context.identity?.app
        else { return }
        for tree in try context.container.keptTrees(of: app) {
            context.builder.skip(tree, "it holds the app's data", error: .keptTree(tree))
        }
    }

    /// Warns of a copy, or returns the refusal of one.
    private static func considerOriginal(_ context: PlanningContext, sharedKeys: CommandHabits.SharedKeys) throws
        -> ScrubJayError?
    {
        guard sharedKeys != .spares else { return nil }
        let root = context.container.root.path
        let isRefused = sharedKeys == .destroys && !context.options.keys.sharesKeys
        if let lost = try context.installation?.lostOriginal() {
            guard !isRefused else {
                return ScrubJayError(
                    .conflict,
                    "\(root) is not the directory that the home last saw at \(lost), and may share its keys; nothing was changed",
                    remedy: .adoptContainer)
            }
            let loss = sharedKeys == .usesUp ? "lifted secrets" : "keys or items"
            context.builder.warn(
                "this may be a copy: it is not at \(lost), where the home last saw it; if that still exists elsewhere, it loses its \(loss) too"
            )
        }
        guard let original = try context.installation?.original() else { return nil }
        guard !isRefused else {
            return ScrubJayError(
                .conflict, "\(root) is a copy of \(original), and shares its keys; nothing was changed",
                remedy: .shareKeys)
        }
        if sharedKeys == .destroys {
            context.builder.warn("this is a copy of \(original), which loses its keys and items too")
        } else {
            context.builder.warn("this is a copy of \(original), so the keychain items stay for that")
        }
        return nil
    }
}
