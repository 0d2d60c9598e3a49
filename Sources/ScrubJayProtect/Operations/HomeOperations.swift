import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayVault
import ScrubJayWipe

/// Deletes the app's keychain items, and with them their key.
struct ItemClearing: LoneOperation {
    let keeping: [Policy.ItemPattern]

    func perform(_ step: Plan.Step, at site: Worksite) throws -> OperationResult {
        let identity = try site.keys.identity()
        let eraser = ItemEraser(identity.keychain)
        let assurance =
            try keeping.isEmpty ? eraser.eraseAll() : eraser.erase { id in keeping.contains { $0.matches(id) } }
        guard assurance == nil else { return OperationResult(result: .done(assurance)) }
        let note = Plan.Step(
            skipping: identity.path(of: .keychain),
            "the key of the cleared items stays until a logout while the kept ones are unlocked")
        return OperationResult(result: .done(step.assurance?.cause.map(Assurance.notAssured)), additions: [note])
    }
}

/// Wipes one of the app's key files.
struct KeyErasure: LoneOperation {
    let purpose: KeySet.Purpose

    func perform(_ step: Plan.Step, at site: Worksite) throws -> OperationResult {
        let identity = try site.keys.identity()
        // What cannot be seen was to be destroyed anyway, unless the plan has held this step back.
        if purpose == .files {
            let matcher = try RuleMatcher(site.container().policy, commands: [.reset])
            let isKept: (BytePath) throws -> Bool = {
                try matcher.match($0, isDirectory: false).first(for: .reset).keeps
            }
            try KeyDependents(on: .all, in: site.store(), doubts: .ignored).requireNone(
                following: isKept, meter: site.meter)
            // Once the home has forgotten them, nothing could take them from the kernel.
            let directories = try AppDirectories(of: identity.app, on: identity.device, container: site.store().root)
            try ScrubJayError.throwFirst(of: directories.closeFormerKeys())
        }
        let assurance =
            switch purpose {
            // Together with any item that was set meanwhile, which would be left without its key.
            case .keychain: try ItemEraser(identity.keychain).eraseAll()
            case .files:
                try identity.device.withHome(.exclusive) { home in
                    for name in try KeySet.spareNames(of: identity.app, in: home) {
                        try home.wipeKey(named: name, of: identity.app)
                    }
                    try FormerKeys.erase(of: identity.app, in: home)
                    return try home.wipeKey(named: purpose.fileName, of: identity.app)
                }
            }
        return OperationResult(result: .done(assurance))
    }
}

/// Writes the container's marker, and the home's record of it.
struct Marking: LoneOperation {
    func perform(_ step: Plan.Step, at site: Worksite) throws -> OperationResult {
        let identity = try site.keys.identity()
        let root = try site.places.directory(holding: step)
        try identity.device.withHome(.exclusive) {
            try Installation(of: identity.app, root: root, in: $0).mark(in: $0, profile: site.profile)
        }
        return .done
    }
}

/// Keeps a policy in the home, and then has the marker name it.
struct PolicyRemembering: LoneOperation {
    let policy: RememberedPolicy

    func perform(_ step: Plan.Step, at site: Worksite) throws -> OperationResult {
        let identity = try site.keys.identity()
        let root = try site.places.directory(holding: step)
        try identity.device.withHome(.exclusive) { home in
            try policy.store(of: identity.app, for: Host.resolve(root.path) ?? root.path, in: home)
            let installation = try Installation(of: identity.app, root: root, in: home)
            if installation.isUnmarked { try installation.mark(in: home, profile: site.profile) }
        }
        guard var marker = try Marker(in: root), marker.policy != policy.note else { return .done }
        marker.policy = policy.note
        try marker.rewrite(in: root)
        return .done
    }
}
