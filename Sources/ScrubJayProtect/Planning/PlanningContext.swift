import ScrubJayFiles
import ScrubJayFindings
import ScrubJayPolicy
import ScrubJayTrees
import ScrubJayVault
import ScrubJayWipe

/// What a command has at hand while it is planned, and the steps in the home that several commands share.
package final class PlanningContext {
    package private(set) var container: Container
    package let identity: AppIdentity?
    package let installation: Installation?
    /// Whether the container is a copy of one that still exists, and so shares its keys and items.
    let isCopy: Bool
    package let keys: KeyProbe
    package let options: Plan.Options
    let builder: PlanBuilder
    package let meter: Meter
    package var handoff: (any HandoffWork)?
    /// The app's further directories, present or not.
    package private(set) var roots: [AppRoot] = []
    /// The classes that transparent directories must have at least, for the sake of the data in them.
    var classFloors: [BytePath: ProtectionClass] = [:]
    /// For the schemes without authentication: how many more files their password seems to open than it does not.
    var openedByOldSchemes: [OldScheme: Int] = [:]
    private(set) lazy var strays: StrayFinder = StrayFinder(identity: identity, loans: container.loans)
    private(set) lazy var aside: AsidePlanner = AsidePlanner(root: container.root, builder: builder)
    /// As the user gave it, without its profile.
    private(set) var ownPolicy: Policy
    private var cachedMountPoints: [BytePath: BytePath]?
    private var cachedFinder: LeakFinder?
    private var cachedConversions: ConversionPlanner?

    init(_ command: Plan.Command, container: Container, identity: AppIdentity?, options: Plan.Options, meter: Meter)
        throws
    {
        self.container = container
        ownPolicy = container.policy
        self.identity = identity
        self.options = options
        self.meter = meter
        builder = try PlanBuilder(command, options: options, app: identity?.app)
        builder.begin(at: Plan.Root(path: container.root.path, identity: container.root.status.identity))
        installation = try (container.isRoot ? nil : identity).map { identity in
            try identity.device.withHome(.shared) { try Installation(of: identity.app, root: container.root, in: $0) }
        }
        isCopy = try installation?.original() != nil
        if let identity { container.loans.serve(identity.app) }
        keys = try KeyProbe(command == .firstRun ? nil : identity)
    }

    /// Puts the remembered policy in the place of none.
    func recallPolicy() throws {
        ownPolicy = try container.recall().policy(given: ownPolicy, app: identity?.app ?? container.namedApp)
        container.policy = ownPolicy
        builder.policySource = ownPolicy.source
    }

    func resolvePolicy(in layout: Layout) throws {
        let whole = try layout.completed(for: ownPolicy, in: container.root)
        container.policy = try ownPolicy.resolved(fallback: layout.safeProfile, in: whole)
        guard let account = options.keys.account else { return }
        guard builder.command == .logout else {
            throw ScrubJayError(.usage, "only logout can be narrowed to an account", hint: "correct the options")
        }
        container.policy = try container.policy.narrowed(to: account)
    }

    /// Once the policy is resolved.
    func findRoots(for command: any ContainerCommand) throws {
        var finder = RootFinder(of: container, app: identity?.app)
        finder.allowsDangerousTargets = options.allowsDangerousTargets
        finder.adoptsRoots = options.keys.sharesKeys
        finder.includesBrowserCache = command.habits.clearsBrowser
        let policy =
            try command.consultedRules.isEmpty
            ? container.recall().policyIfAny(given: ownPolicy, app: identity?.app) : container.policy
        let found = try finder.roots(under: policy)
        roots = found.roots.filter { $0.origin != .record || command.habits.visitsFormerRoots }
        for root in roots where (root.isAway || root.isUnmounted) && !options.keys.sharesKeys {
            // One that is merely gone has been deleted, for all that most commands can tell, and so is empty.
            let fails =
                switch command.habits.missingRoots {
                case .warnedOf: false
                case .failIfUnmounted: root.isUnmounted
                case .fail: root.isUnmounted || !root.isReplaced
                }
            if fails {
                builder.skip(root.path, "a root of the app", error: root.absence)
            } else {
                builder.warn(root.absence.message)
            }
        }
        if let original = found.original {
            builder.warn("this is a copy of \(original), so the app's roots are left to that")
        }
    }

    /// Made on first use: compiling the rules takes longer than a run that has nothing to do.
    package func finder() throws -> LeakFinder {
        let finder =
            try cachedFinder
            ?? LeakFinder(
                ScanRules(ownPolicy, options.sanitize.scanOptions), resolved: container.policy, root: container.root)
        cachedFinder = finder
        return finder
    }

    /// `make` gets the user's own policy, and that with its profile.
    package func useFinder(_ make: (_ own: Policy, _ resolved: Policy) throws -> LeakFinder) rethrows {
        cachedFinder = try make(ownPolicy, container.policy)
    }

    func conversions() throws -> ConversionPlanner {
        let conversions = try cachedConversions ?? ConversionPlanner(self)
        cachedConversions = conversions
        return conversions
    }

    /// For the container, or for one of the app's roots.
    package func matcher(for command: any ContainerCommand, in other: Container? = nil) -> RuleMatcher {
        let own = other ?? container
        return RuleMatcher(
            own.policy, commands: command.consultedRules, signs: DirectorySigns(in: Tree(root: own.root)))
    }

    func exclusions() throws -> Exclusions {
        try Exclusions(of: identity?.device, options: options, policy: container.policy)
    }

    package var store: AppStore? { identity.map { AppStore(container: container, identity: $0) } }

    /// Adds a failed step for each lifted secret that is neither in its file nor in the keychain.
    func failForMissingSecrets(in isWanted: (BytePath) -> Bool = { _ in true }) throws {
        guard let store else { return }
        for (note, error) in try LiftNotes(store: store).missing() where isWanted(note.path) {
            builder.skip(note.path, as: .putBack, "a secret that migrate lifted", error: error)
        }
    }

    func addMark(_ reason: String) {
        let clearing = Instruction.Prerequisite(
            actions: [.clearItems], consequence: "no marker was written, since stale items remain")
        builder.add(Instruction(.mark, .mark, reason, after: clearing), path: Marker.name, in: .copying)
    }

    /// Returns whether there is such a step. It marks the container too.
    func addRemembering() throws -> Bool {
        guard ownPolicy.source == .given, let identity, let profile = container.policy.profile else { return false }
        let root: BytePath = try Host.resolve(container.root.path) ?? container.root.path
        let policy = try RememberedPolicy(ownPolicy, profile: profile, root: root, isCopy: isCopy)
        guard try installation?.isUnmarked == true || !container.recall().isInForce(policy, for: identity.app) else {
            return false
        }
        builder.add(
            Instruction(.mark, .remember(policy), "the home remembers this policy for later commands"),
            path: Marker.name, in: .copying)
        return true
    }

    /// A file that is mounted elsewhere, as Docker does with one of settings, would be seen there as the old, wiped one.
    func obstacleToReplacing(_ path: BytePath) throws -> ScrubJayError? {
        let root = container.root
        let points =
            try cachedMountPoints
            ?? ignoring(.accessDenied) { try Host.resolve(root.path).map(Volume(of: root).otherMountPoints) ?? [:] }
            ?? [:]
        cachedMountPoints = points
        return points[path].map {
            ScrubJayError(
                .busy,
                "\(root.path.appending(path)) is also mounted at \($0), which would be left with the old, wiped file",
                hint: "unmount that, or stop the container that has it, then repeat the command")
        }
    }

    func addClearing(_ what: String, keeping patterns: [Policy.ItemPattern], in phase: PlanBuilder.Phase = .freeing)
        throws
    {
        guard let keychain = identity?.keychain else { return }
        let tags = try keychain.tags()
        let listing = try patterns.isEmpty ? LiftedSecrets(keychain: keychain).listing() : keychain.sortedEntries()
        let kept = listing?.items.filter { item in patterns.contains { $0.matches(item.id) } } ?? []
        guard try tags.count > kept.count || ItemEraser(keychain).hasUnfinishedWork(keeping: kept) else { return }
        try builder.includeInID(tags.flatMap { $0 })
        let staying = Set(kept.map(\.id))
        let names = listing?.items.filter { !staying.contains($0.id) }.map { "\($0.id)" } ?? []
        let reason =
            "\(what): \(tags.count - kept.count)" + (kept.isEmpty ? "" : ", and \(kept.count) kept")
        builder.add(
            Instruction(.clearItems, .clearItems(keeping: patterns, names: names), reason), path: Keychain.fileName,
            assurance: try VolumeAssurances().assurance(in: keychain.device.directory), in: phase)
    }

    /// What the tags of hidden names are made with, for a plan that can be undone.
    private func tagKey() throws -> [UInt8]? {
        try builder.command == .migrate ? identity.map { try HiddenNames.key(of: $0.device) } : nil
    }

    package func finish() throws -> Plan {
        for (scheme, lead) in openedByOldSchemes where lead < 0 {
            builder.fail(
                where: { if case .reencrypt(scheme, _, _) = $0 { true } else { false } }, with: scheme.chanceMatch)
        }
        var plan = try builder.finish()
        plan.root = container.root.path
        plan.profile = container.policy.profile
        plan.censor = Censor(scanner: handoff?.rules.scanner, secretNames: builder.secretNames, tagKey: try tagKey())
        if plan.spaceNeeded > 0 { plan.spaceAvailable = try container.root.file.space().dependable }
        if let shortage = plan.shortage, !options.isAllOrNothing {
            plan.warnings.append("\(shortage.message); what does not fit is left as it is")
        }
        for index in plan.steps.indices where plan.steps[index].error?.code == .unknownKey {
            plan.steps[index].error = plan.steps[index].error.map(container.blamingOuter)
        }
        plan.workspace = Workspace(
            container: container, ownPolicy: ownPolicy, identity: identity, installation: installation, isCopy: isCopy,
            handoff: handoff, roots: roots)
        if options.isAllOrNothing { try Rehearsal.run(&plan, meter: meter) }
        return plan
    }
}
