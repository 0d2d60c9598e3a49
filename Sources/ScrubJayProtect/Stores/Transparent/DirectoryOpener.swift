import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayVault

/// An app's transparent directories, as the container and the home's record show them.
package struct DirectoryOpener {
    package let store: AppStore

    package init(store: AppStore) {
        self.store = store
    }

    private var identity: AppIdentity { store.identity }

    func recorded() throws -> AppDirectories {
        try AppDirectories(of: identity.app, on: identity.device, container: store.root)
    }

    /// Opens them all until they are closed. Throws unless the container is the app's, and each is what it should be.
    package func open() throws {
        try withExtendedLifetime(store.container.lock(.shared, wait: true)) {
            try store.container.requireNoAttempt(of: identity.app)
            let root = try store.container.wholeRoot()
            let installation = try identity.device.withHome(.shared) {
                try Installation(of: identity.app, root: root, in: $0)
            }
            var record = try DirectoryRecord(of: identity.app, on: identity.device)
            // The container may have been converted after the backup was made.
            if record.entries.values.allSatisfy(\.isRestored), try identity.fileKeys().areRestored() {
                try recordAll()
                record = try DirectoryRecord(of: identity.app, on: identity.device)
            }
            let directories = try recorded()
            // For a stranger's directory, the faults would only be those of the wrong path.
            if try installation.matches || record.container == Host.resolve(root.path) {
                try ScrubJayError.throwFirst(of: directories.faults().map(\.error))
            }
            if try DirectoryLabel(on: root) == nil {
                try installation.requireKnown()
                try requireMigrated(record)
            }
            try installation.confirm(on: identity.device, profile: nil)
            try directories.open(ProtectionClass.allCases, through: store.container.loans)
            if let label = try DirectoryLabel(around: root) {
                try store.container.loans.keepOpen(root, label: label, from: identity.device)
            }
            try directories.openFormerKeys(through: store.container.loans)
        }
    }

    /// Otherwise the app would start, and write plaintext where the user expects protection.
    private func requireMigrated(_ record: DirectoryRecord) throws {
        guard try identity.device.withHome(.shared, { try $0.folder(of: identity.app) }) != nil else {
            throw ScrubJayError(
                .notFound, "the home knows no app \(identity.app.name)", hint: "check the id, and migrate first")
        }
        let policy = try store.container.recall().policyIfAny(given: store.container.policy, app: identity.app)
        // A revert has made them plain on purpose.
        if policy.source == .remembered, record.entries.isEmpty,
            try !FormerKeys(of: identity.app, on: identity.device).labels.isEmpty
        {
            return
        }
        let matcher = RuleMatcher(policy, commands: [.migrate])
        for (path, _) in record.sorted { _ = try matcher.match(path, isDirectory: true) }
        for (index, rule) in matcher.rules.enumerated() where rule.isTransparent && !matcher.used.contains(index) {
            throw ScrubJayError(
                .conflict, "no transparent directory matches the rule for \(rule.globs[0].text.printable)",
                hint: "make the directory if there is none, then migrate")
        }
    }

    private func recordAll() throws {
        let problems = try store.container.forEachFile(meter: Meter()) { _ in
        } transparent: { path, label in
            let entry = DirectoryRecord.Line(label)
            try DirectoryRecord.set(entry, at: path, of: identity.app, on: identity.device)
        }
        try ScrubJayError.throwFirst(of: problems.map(\.error))
    }
}
