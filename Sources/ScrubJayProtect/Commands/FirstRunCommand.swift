import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayTrees
import ScrubJayVault

/// Tells a reinstall from an upgrade, and clears stale keychain items.
package struct FirstRunCommand: ContainerCommand {
    package let consultedRules: [Plan.Command] = [.purge, .reset]
    package let habits: CommandHabits = CommandHabits(walksFiles: false)
    package var assumption: FirstRun?

    package init(assumption: FirstRun? = nil) {
        self.assumption = assumption
    }

    package func decide(_ file: some FileFacts, _ ruling: Ruling?) -> Decision { .keep }

    package func begin(_ context: PlanningContext) throws {
        guard let installation = context.installation else { return }
        let found: FirstRun
        do {
            found = try installation.assess { try hasData(context) }
        } catch let error as ScrubJayError where error.code == .unknownInstall {
            guard let assumption else { throw error }
            found = assumption
        }
        context.builder.firstRun = found
        guard !installation.matches else { return }
        try requireNoOtherContainer(context)
        if let other = try installation.otherContainer() {
            let loss = found == .freshInstall ? ", and its keychain items are destroyed" : ""
            context.builder.warn("the home forgets the app's container \(other), which still exists\(loss)")
        }
        switch found {
        case .freshInstall:
            try context.addClearing("keychain items from an earlier install", keeping: [])
            try context.addDesktopClearing()
            context.addMark("a fresh install")
        case .adopted: context.addMark("data from before scrubjay; items are kept")
        case .sameInstall, .unknown: context.addMark("the same install")
        }
    }

    /// Whether an entry counts as the app's data: true, false, or nil for a directory that must be looked into.
    static func isData(_ rules: MatchedRules, isDirectory: Bool, isMountPoint: Bool) -> Bool? {
        // What a user's own rule keeps through a reset is data all the more.
        if let kept = rules.first(for: .reset), kept.action.word == .keep, kept.rule.isBuiltIn { return false }
        if isMountPoint { return true }
        return isDirectory ? nil : rules.first(for: .purge)?.action != .wipe
    }

    /// The home knows one container for each app. A reset of this one would erase the keys of one that it had forgotten.
    private func requireNoOtherContainer(_ context: PlanningContext) throws {
        guard let identity = context.identity,
            try DirectoryRecord(of: identity.app, on: identity.device).container
                != Host.resolve(context.container.root.path),
            let other = try AppDirectories(of: identity.app, on: identity.device).describe().first(where: {
                $0.state != .missing
            })
        else { return }
        throw ScrubJayError(
            .conflict,
            "\(identity.app.name) has the transparent directory \(other.path), and an app has only one container",
            hint: "give \(context.container.root.path) an app id of its own")
    }

    /// Whether there is a file outside the places that `purge` wipes or that are always kept.
    private func hasData(_ context: PlanningContext) throws -> Bool {
        if try hasData(in: context.container, context) { return true }
        var finder = RootFinder(of: context.container, app: context.identity?.app)
        finder.allowsDangerousTargets = context.options.allowsDangerousTargets
        return try finder.roots(under: context.container.policy).roots.contains { root in
            if root.isAway { context.builder.warn(root.absence.message) }
            return try root.isUnmounted || root.container.map { try hasData(in: $0, context) } == true
        }
    }

    private func hasData(in tree: Container, _ context: PlanningContext) throws -> Bool {
        let matcher = context.matcher(for: self, in: tree)
        let exclusions = try context.exclusions()
        var found = false
        try Tree(root: tree.root).walk { entry in
            try HalfConverted.refuse(entry)
            guard !found, !exclusions.contains(entry.status), !ReservedName.isReserved(entry.name),
                entry.path != "lost+found"
            else { return false }
            let isDirectory = entry.status.kind == .directory
            let rules = try matcher.match(entry.path, isDirectory: isDirectory)
            let answer = Self.isData(rules, isDirectory: isDirectory, isMountPoint: entry.isMountPoint)
            found = answer == true
            return answer == nil
        } failed: { _, _ in
            // What cannot be seen may be data, and data never leads to clearing.
            found = true
        }
        return found
    }
}
