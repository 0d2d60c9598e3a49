import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayVault

/// What an app's files and databases share: the way into its container, and its keys.
package struct AppStore: Sendable {
    package let container: Container
    package let identity: AppIdentity
    /// For a root: the app's container, and what the home must have on record before anything is protected here.
    var owner: (container: Container, line: RootRecord.Line)?

    package init(container: Container, identity: AppIdentity) {
        self.container = container
        self.identity = identity
    }

    package var root: BytePath { container.root.path }

    /// The app's own container, whose lock stands for its roots too.
    package var main: Container { owner?.container ?? container }

    /// Nil if it does not exist.
    package func directory(holding path: BytePath) throws -> Directory? {
        try ignoring(.noSuchEntry) { try Tree(root: container.usableRoot()).directory(at: path.parent) }
    }

    /// The class of the transparent directory that a file of this path lies in, or would.
    package func transparentClass(of path: BytePath) throws -> ProtectionClass? {
        guard let directory = try directory(holding: path) else { return try transparentClass(of: path.parent) }
        return try DirectoryLabel(around: directory)?.protection
    }

    /// The class that the policy's rule for the path names.
    package func namedClass(of path: BytePath) throws -> ProtectionClass? {
        let policy =
            try container.isRoot
            ? container.policy : container.recall().policyIfAny(given: container.policy, app: identity.app)
        return try RuleMatcher(policy, commands: [.migrate]).match(path.confined(), isDirectory: false)
            .first(for: .migrate).protecting?.namedClass
    }

    /// Takes the container's shared lock, makes sure that it is the app's own, and creates the parent directories.
    package func prepareToCreate(_ path: BytePath) throws -> (lock: Directory, directory: Directory) {
        guard !path.components.contains(where: ReservedName.isReserved) else {
            throw ScrubJayError(.usage, "\(path) has a name that scrubjay reserves", hint: "choose another")
        }
        let lock = try main.lock(.shared, wait: true)
        // No snapshot has a root, so a rollback would take the keys of what is written there.
        try main.requireNoAttempt(of: identity.app, evenLive: container.isRoot)
        _ = try main.wholeRoot()
        try AppStore(container: main, identity: identity).markIfNeeded()
        if let owner { try RootRecord.add([owner.line], of: identity) }
        let directory = try Tree(root: container.root).directory(at: path.parent, creating: true)
        let drafts = [path.name, path.name.protectedName].map(ReservedName.usualTemporary(for:))
        // A reserved name is a leftover only if nobody else is writing. Otherwise it waits for a later run.
        if try drafts.contains(where: { try directory.status(of: $0) != nil }) {
            if try lock.file.lock(.exclusive, wait: false) { try directory.wipeLeftovers() }
            _ = try lock.file.lock(.shared, wait: true)
        }
        return (lock, directory)
    }

    /// What a handle of this class asks before each call.
    package func gate(_ protection: ProtectionClass, _ path: BytePath) -> @Sendable () throws -> Void {
        { [device = identity.device] in
            guard protection == .complete, try device.lockState != .unlocked else { return }
            throw ScrubJayError(
                .locked, "\(path) was open when the device was locked", hint: "unlock it, then try again")
        }
    }

    package func blamingOuter<Value>(_ body: () throws -> Value) throws -> Value {
        do { return try body() } catch let error as ScrubJayError { throw container.blamingOuter(error) }
    }

    /// The protected form of the file `name`, if there is one.
    package func protectedFile(_ name: BytePath, in directory: Directory) throws -> (file: File, label: FileLabel)? {
        guard let file = try directory.openFileIfPresent(name.protectedName) else { return nil }
        switch try Protection(of: file) {
        case .file(let label): return (file, label)
        case .foreignAge:
            if let label = try identity.fileKeys().impliedLabel(of: file) { return (file, label) }
            try identity.fileKeys().requireForeign(file)
            throw ScrubJayError(
                .conflict, "\(file.path) is somebody else's age file", hint: "use age on it, or choose another name")
        case .plain, .plainDatabase, .database: throw ScrubJayError.damaged("it is not an age file").about(file.path)
        }
    }

    /// Has the home take the container's present directory for the recorded one, unless that still exists.
    package func adoptDirectory() throws {
        try identity.device.withHome(.exclusive) {
            try Installation(of: identity.app, root: container.root, in: $0).adoptDirectory(in: $0)
        }
    }

    private func markIfNeeded() throws {
        let current = { try Installation(of: identity.app, root: container.root, in: $0) }
        let installation = try identity.device.withHome(.shared, current)
        guard try !installation.matches || installation.isOutdated() else { return }
        var guards = try Guards(forContainer: true)
        try guards.check(root, status: container.root.status, within: container.root)
        try identity.device.withHome(.exclusive) { home in
            let now = try current(home)
            try now.requireKnown()
            if try now.isUnmarked || now.isOutdated() { try now.mark(in: home, profile: container.policy.profile) }
        }
    }
}
