import Glibc

/// Plans a command on a container: checks that it may run, walks the files, and adds what it does to the home.
struct ContainerPlanner {
    let command: Plan.Command
    private(set) var container: Container
    private let identity: (device: Device, app: KeyOwner)?
    private let builder: PlanBuilder
    private let meter: Meter

    init(
        _ command: Plan.Command, container: Container, identity: (device: Device, app: KeyOwner)?,
        options: Plan.Options, meter: Meter
    )
        throws
    {
        var options: Plan.Options = options
        (options.keepsFiles, options.verifies) = (false, options.verifies || command == .sanitize)
        (self.command, self.container, self.identity, self.meter) = (command, container, identity, meter)
        builder = try PlanBuilder(command, options: options)
        builder.plan.roots = [Plan.Root(path: container.root.path, identity: container.root.status.identity)]
        (builder.plan.device, builder.plan.app, builder.plan.container) = (identity?.device, identity?.app, container)
    }

    mutating func plan() throws -> Plan {
        let root: Directory = container.root
        let installation: Installation? = try identity.map { device, app in
            try device.withHome(.shared) { try Installation(of: app, root: root, in: $0) }
        }
        builder.plan.installation = installation
        if command == .firstRun, installation?.matches == true {
            builder.plan.firstRun = .sameInstall
            return try builder.finish()
        }
        if !builder.plan.options.allowsDangerousTargets {
            var guards: Guards = try Guards(forContainer: true)
            try guards.check(root.path, status: root.status, within: root)
        }
        try resolvePolicy()
        builder.plan.receipt = try Receipt(for: builder.plan)
        if [.migrate, .revert, .logout, .reset].contains(command) { try installation?.requireKnown() }
        if [.revert, .logout, .reset].contains(command), let original: BytePath = try installation?.original() {
            builder.plan.warnings.append(
                "this is a copy of \(original), which has the same keys and items, and loses them too")
        }
        switch command {
        case .firstRun: if let installation { try planFirstRun(installation) }
        case .migrate where installation?.isUnmarked == true: addMark("the first run with scrubjay; items are kept")
        case .logout: try planClearing("the app's keychain items", keeping: container.policy.keptItems)
        default: break
        }
        if command != .firstRun {
            try Inventory(builder: builder, container: container, exclusions: exclusions(), meter: meter).take()
        }
        if command == .reset { try planErasure() }
        if builder.plan.spaceNeeded > 0 { builder.plan.spaceAvailable = try root.file.space().usable }
        return try builder.finish()
    }

    private mutating func resolvePolicy() throws {
        let layout: Profile = try Profile(layoutOf: container.root)
        let named: Profile? = container.policy.profile
        if command == .migrate, container.policy.text.isEmpty, (named ?? layout) != .iosApp {
            throw ScrubJayError(
                .usage,
                named.map { "the profile \($0.rawValue) has no rules for migrate" }
                    ?? "\(container.root.path) does not look like an iOS app container",
                hint: "say what to protect with --policy FILE, or give --profile ios-app")
        }
        if named == nil, layout != .iosApp, layout != .plain, command == .sanitize || command == .purge {
            builder.plan.warnings.append(
                "this looks like a \(layout.rawValue); its rules apply only with --profile \(layout.rawValue)")
        }
        if named == nil, layout == .plain, container.policy.text.isEmpty, [.purge, .logout, .reset].contains(command) {
            let reach: String =
                command == .purge
                ? "what a CACHEDIR.TAG marks"
                : command == .logout ? "keychain items" : "items, keys and protected files"
            builder.plan.warnings.append(
                "\(container.root.path) is not an iOS app container, so without --policy or --profile only \(reach) will go"
            )
        }
        container.policy = try container.policy.resolved(fallback: layout == .iosApp ? .iosApp : .plain)
        builder.plan.container = container
    }

    private func exclusions() throws -> Exclusions {
        let options: Plan.Options = builder.plan.options
        let inputs: [(any PathConvertible)?] = options.spared + [options.knownValuesFile, options.signingKey]
        return try Exclusions(
            Exclusions.keys(of: identity?.device, named: options.spared.map(\.bytePath)) + inputs.map { $0?.bytePath }
                + [container.policy.file]
                + Receipt.paths(options))
    }

    private func planFirstRun(_ installation: Installation) throws {
        let found: FirstRun
        do {
            found = try installation.assess(hasData: hasData)
        } catch let error as ScrubJayError where error.code == .unknownInstall {
            guard let assumed: FirstRun = builder.plan.options.assumption else { throw error }
            found = assumed
        }
        builder.plan.firstRun = found
        if found == .freshInstall { try planClearing("keychain items from an earlier install", keeping: []) }
        addMark(
            found == .adopted
                ? "data from before scrubjay; items are kept"
                : found == .freshInstall ? "a fresh install" : "the same install")
    }

    private func addMark(_ reason: String) {
        builder.add(Instruction(.mark, .mark, reason), path: Marker.name, in: .copying)
    }

    /// Whether there is a file outside the places that `purge` wipes or that are always kept.
    private func hasData() throws -> Bool {
        let (matcher, exclusions): (RuleMatcher, Exclusions) = (
            RuleMatcher(container.policy, commands: [.purge, .reset]), try exclusions()
        )
        var found: Bool = false
        try Tree(root: container.root).walk { entry in
            guard !found, !exclusions.contains(entry.status), !ReservedName.isReserved(entry.name),
                entry.path != "lost+found"
            else {
                return false
            }
            let match: RuleMatcher.Match = try matcher.match(entry)
            // What a user's own rule keeps through a reset is data all the more.
            if let (index, action) = matcher.rule(for: .reset, in: match), action == .keep,
                matcher.rules[index].isBuiltIn
            {
                return false
            }
            if entry.status.kind == .directory, !entry.isMountPoint { return true }
            found = matcher.rule(for: .purge, in: match)?.action != .wipe || entry.isMountPoint
            return false
        } failed: { _, _ in
            // What cannot be seen may be data, and data never leads to clearing.
            found = true
        }
        return found
    }

    private func planClearing(_ what: String, keeping: [Policy.ItemPattern], in phase: PlanBuilder.Phase = .freeing)
        throws
    {
        guard let (device, app) = identity else { return }
        let keychain: Keychain = Keychain(owner: app, device: device)
        let tags: [[UInt8]] = try keychain.tags()
        let keptItems =
            keeping.isEmpty
            ? [] : try keychain.sortedEntries().items.filter { item in keeping.contains { $0.matches(item.id) } }
        let kept = keptItems.count
        guard try tags.count > kept || ItemEraser(keychain).hasUnfinishedWork(keeping: keptItems) else { return }
        try builder.note(tags.flatMap { $0 })
        let reason: String = "\(what): \(tags.count - kept)" + (kept > 0 ? ", and \(kept) kept by keepItems" : "")
        builder.add(
            Instruction(.clearItems, .clearItems(keeping: keeping), reason), path: "keychain.db",
            assurance: try VolumeAssurances().assurance(in: device.directory), in: phase)
    }

    /// Last, since the next run could not tell this app's files from another's without the keys.
    private func planErasure() throws {
        guard let (device, app) = identity else { return }
        try planClearing("the app's keychain items", keeping: [], in: .closing)
        let assurance: Assurance = try VolumeAssurances().assurance(in: device.directory)
        for purpose in KeySet.Purpose.allCases {
            let exists: Bool = try device.withHome(.shared) { home in
                try home.folder(of: app).map {
                    try $0.status(of: purpose.fileName) != nil || !$0.leftovers(of: purpose.fileName).isEmpty
                } == true
            }
            guard exists else { continue }
            let path: BytePath = app.description.bytePath.appending(purpose.fileName)
            let reason: String =
                "no copy of the app's \(purpose == .files ? "files" : "keychain items") opens without it"
            if purpose == .files, let obstacle: ScrubJayError = builder.obstacleToErasure {
                builder.leave(path, as: .eraseKeys, reason, error: obstacle)
            } else {
                builder.add(
                    Instruction(.eraseKeys, .eraseKeys(purpose), reason), path: path, assurance: assurance, in: .closing
                )
            }
        }
    }
}

extension Space {
    /// The bytes that this user can still write.
    var usable: Int64 { Host.userID == 0 ? free : available }
}
