/// Plans a command on a container: checks that it may run, then lets it add its steps around a walk of the files.
enum ContainerPlanner {
    static func plan(
        _ name: Plan.Command, on container: Container, identity: AppIdentity?, options given: Plan.Options, meter: Meter
    ) throws -> Plan {
        let command = try name.onContainer(options: given)
        var options = given
        options.keepsFiles = false
        options.verifies = given.verifies || command.habits.endsWithScan
        let context = try PlanningContext(
            name, container: container, identity: identity, options: options, meter: meter)
        // An app asks this at every start, so a known container gets its answer without the guards and the rules.
        if command.habits.walksFiles || context.installation?.matches != true { try prepare(context, for: command) }
        try command.begin(context)
        if command.habits.walksFiles {
            let walk = try ContainerWalk(command, in: context)
            try command.end(context, after: walk.run())
            walk.addNotes(for: name)
        }
        return try context.finish()
    }

    private static func prepare(_ context: PlanningContext, for command: any ContainerCommand) throws {
        let root = context.container.root
        if !context.options.allowsDangerousTargets {
            var guards = try Guards(forContainer: true)
            try guards.check(root.path, status: root.status, within: root)
        }
        let layout = try Profile(layoutOf: root)
        try command.review(context.container.policy, layout: layout, root: root.path).forEach(context.builder.warn)
        try context.resolvePolicy(fallback: layout == .iosApp ? .iosApp : .plain)
        if command.habits.needsKnownInstall { try context.installation?.requireKnown() }
        if command.habits.affectsCopies, let original = try context.installation?.original() {
            context.builder.warn("this is a copy of \(original), which has the same keys and items, and loses them too")
        }
    }
}
