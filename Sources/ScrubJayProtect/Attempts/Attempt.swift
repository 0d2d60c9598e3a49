import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayVault
import ScrubJayWipe

/// A change to a container that either holds or is undone: a snapshot is taken, and afterwards wiped or put back.
///
/// Between the two it holds no lock on the container and nothing open in it, so a command can do anything there.
package final class Attempt {
    /// What the caller has said.
    package struct Setup {
        package var home: BytePath
        /// Gives nil for as long as there is no home.
        package var device: @Sendable () throws -> Device?
        package var app: String?
        package var policy: Policy = Policy()
        package var options: Plan.Options = Plan.Options()

        package init(home: BytePath, device: @escaping @Sendable () throws -> Device?) {
            self.home = home
            self.device = device
        }
    }

    /// Where failed states have been set aside.
    package private(set) var setAside: [BytePath] = []
    package private(set) var warnings: [String] = []
    /// What the wipe of the snapshot has reached.
    package private(set) var assurance: Assurance?
    package let path: BytePath
    /// As the caller has named it, perhaps through links.
    private let given: BytePath
    private let setup: Setup
    private let journal: AttemptJournal
    /// They keep the container's transparent directories open for the command.
    private var loans: KeyLoans?
    /// The container as it was, for a snapshot that this process has taken.
    private var fingerprint: Int?
    private var access: AccessList?
    /// For the environment of the command.
    package private(set) var run: String = ""

    package init(on given: BytePath, _ setup: Setup) throws {
        path = try Self.resolve(given)
        self.given = given
        self.setup = setup
        journal = try AttemptJournal(for: path, home: setup.home, waits: setup.options.waits)
    }

    // An empty folder that stays does no harm.
    deinit { try? journal.removeIfClear() }

    /// The one that was begun on this container and has not ended.
    package static func sighting(on path: BytePath, home: BytePath) throws -> AttemptJournal.Sighting? {
        guard let directory = try ignoring(.noSuchEntry, .notADirectory, in: { try Directory(root: home) }) else {
            return nil
        }
        let tag = try AttemptJournal.tag(of: resolve(path))
        return try AttemptJournal.all(in: directory).first { $0.tag == tag }
    }

    package var isUnfinished: Bool { get throws { try !journal.isClear } }

    /// Takes the snapshot. If it throws, nothing has been changed.
    package func begin(meter: Meter) throws {
        let container = try open()
        let lock = try container.lock(.exclusive, wait: setup.options.waits, meter: meter)
        let root = try container.wholeRoot()
        if !setup.options.allowsDangerousTargets {
            var guards = try Guards(forContainer: true)
            try guards.check(root.path, status: root.status, within: root)
        }
        var record = AttemptRecord(
            container: path, place: try Snapshot.place(for: container), apps: try apps(of: container))
        for app in record.apps { try requireOwnKeys(of: app, for: container) }
        let snapshot = try Snapshot(at: record.place, of: container, tag: journal.tag)
        let survey = try survey(snapshot, meter: meter)
        let roots = try RootFinder(of: container, app: record.apps.first).roots().filter { $0.container != nil }
        record.label = try DirectoryLabel(on: root)
        record.isVolume = try ImageVolume.isMount(root)
        (record.inode, record.modified) = (root.status.identity.inode, try root.file.status().stamp.modified)
        (record.permissions, record.earlierNumber) = (root.status.permissions, survey.lastAside)
        run = try [UInt8].random(count: 8).hex
        record.run = run
        try journal.showLife(true)
        try journal.write(record)
        do {
            try journal.write(keys(of: record.apps, isMarked: root.status(of: Marker.name) != nil))
            record.digest = try snapshot.take(meter: meter)
            access = try record.place == .inside ? AccessList(of: snapshot.copy()) : nil
            try access.map { try journal.write(access: $0.bytes) }
            guard try SnapshotSurvey(of: snapshot.root, meter: meter).fingerprint == survey.fingerprint else {
                throw ScrubJayError(
                    .changed, "\(path) was written to while it was copied", hint: "stop the program that writes there")
            }
            record.phase = .running
            try journal.write(record)
        } catch {
            // If this fails too, the journal stays, and the next attempt clears it away.
            try? end(record, snapshot: snapshot)
            throw error
        }
        warnings += survey.linksOut.prefix(5).map {
            "\($0) is a link that leads out, and what lies behind it is not in the snapshot"
        }
        warnings += roots.map { "the root \($0.path) is not in the snapshot, so what the command does there stays" }
        (loans, fingerprint) = (container.loans, survey.fingerprint)
        withExtendedLifetime(lock) {}
    }

    /// So that the command can be ended if it outlives this process.
    package func note(_ command: Offspring) throws {
        guard var record = try journal.read() else { return }
        record.command = command.identity
        try journal.write(record)
    }

    /// Makes the container durable as it is now, and wipes the snapshot.
    package func keepChanges() throws {
        guard let record = try recordToEnd() else { return }
        guard [.taking, .running, .ending].contains(record.phase) else {
            throw ScrubJayError(
                .conflict, "\(path) is half put back", hint: "'scrubjay attempt \(path) -- true' finishes that")
        }
        try ignoring(.noSuchEntry, .notADirectory) { try Directory(shellOf: path).file.syncFileSystem() }
        try end(record, snapshot: nil)
    }

    /// Puts everything back as it was at the snapshot. It also ends an attempt that was interrupted.
    package func putBack() throws {
        guard var record = try journal.read() else { return }
        try journal.showLife(false)
        guard record.phase.isInDoubt else { return try end(record, snapshot: nil) }
        // One that has outlived a killed attempt would go on writing.
        if fingerprint == nil, case let left = try Offspring(leftBy: record.run, command: record.command).end(),
            left > 0
        {
            warnings.append("processes that the interrupted attempt had left running were ended: \(left)")
        }
        try Rollback.makeDirectory(at: path)
        let container = try open()
        let lock = try container.lock(.exclusive, wait: true)
        let rollback = try Rollback(of: container, journal: journal, record: record, options: setup.options)
        defer {
            setAside += rollback.setAside
            warnings += rollback.warnings
        }
        record = try rollback.run(unchanged: fingerprint, access: access ?? journal.access().map(AccessList.init))
        try end(record, snapshot: Snapshot(at: record.place, of: container, tag: journal.tag))
        withExtendedLifetime(lock) {}
        if let doubt = rollback.doubt { throw doubt }
        guard try Self.resolve(given) == path else {
            throw ScrubJayError(
                .changed, "\(path) was put back, but \(given) no longer leads there",
                hint: "point the link that the command has changed back to it")
        }
    }

    private func end(_ given: AttemptRecord, snapshot: Snapshot?) throws {
        var record = given
        record.phase = .ending
        let snapshot = try snapshot ?? Snapshot(ending: record, tag: journal.tag, loans: KeyLoans(device: setup.device))
        try snapshot?.releaseSpareRoom()
        try journal.write(record)
        let wiper = TreeWiper(options: setup.options, meter: Meter())
        try snapshot?.discard(wiper: wiper)
        assurance = wiper.assurance
        try journal.clear()
        (loans, fingerprint, access) = (nil, nil, nil)
    }

    /// Nothing of a damaged one is needed to wipe the snapshot.
    private func recordToEnd() throws -> AttemptRecord? {
        do { return try journal.read() } catch let error as ScrubJayError where error.code == .damaged {
            let container = try open()
            let isInside = try Snapshot(at: .inside, of: container, tag: journal.tag).exists
            return AttemptRecord(
                container: path, place: isInside ? .inside : try Snapshot.place(for: container), apps: [])
        }
    }

    /// A rollback would also take back what another attempt, or the original of a copy, does to them meanwhile.
    private func requireOwnKeys(of app: KeyOwner, for container: Container) throws {
        guard let device = try setup.device() else { return }
        for other in try AttemptJournal.all(in: device.directory) where other.record?.apps.contains(app) == true {
            throw other.refusal
        }
        guard !setup.options.keys.sharesKeys,
            let original = try device.withHome(
                .shared, { try Installation(of: app, root: container.root, in: $0).original() })
        else { return }
        throw ScrubJayError(
            .conflict, "\(path) is a copy of \(original), whose keys and items a rollback would also put back",
            hint: "stop the original's app, and give --shared-keys; or try it on a copy of the home too")
    }

    private func open() throws -> Container { try Container(root: path, policy: setup.policy, device: setup.device) }

    private func survey(_ snapshot: Snapshot, meter: Meter) throws -> SnapshotSurvey {
        if try snapshot.exists {
            throw ScrubJayError(
                .conflict, "\(snapshot.path) is the snapshot of an attempt that this home does not know",
                hint:
                    "use the home of that attempt; if it is lost, take what you need from the snapshot, and 'scrubjay wipe -r' it"
            )
        }
        let spared = setup.options.spared.map(\.bytePath)
        let keys = try Exclusions(Exclusions.keys(of: setup.device(), named: spared) + spared + [setup.home])
        do {
            let survey = try SnapshotSurvey(of: snapshot.root, keys: keys, meter: meter)
            try survey.requireCopyable(inVolume: snapshot.place == .volume || ImageVolume.isMount(snapshot.root))
            return survey
        } catch let error as ScrubJayError {
            throw error.about("cannot take a snapshot of \(path)")
        }
    }

    /// Its own comes first, and then those of the containers in it.
    private func apps(of container: Container) throws -> [KeyOwner] {
        let installed = try setup.device()?.installs(within: path).map(\.app) ?? []
        let own: [KeyOwner]
        do { own = [try container.app(named: setup.app)] } catch let error as ScrubJayError
            where error.remedy == .nameApp
        { own = try setup.device()?.onlyAppWithoutContainer() ?? [] }
        return own + installed.filter { !own.contains($0) }
    }

    /// The command may give an unmarked container to any app that has none yet.
    private func keys(of apps: [KeyOwner], isMarked: Bool) throws -> KeySnapshot {
        try setup.device()?.withHome(.shared) { home in
            try KeySnapshot(in: home) { app in
                apps.contains(app) || (!isMarked && (try? InstallRecord(of: app, in: home) == nil) == true)
            }
        } ?? KeySnapshot()
    }

    /// The command may have removed the container.
    private static func resolve(_ given: BytePath) throws -> BytePath {
        guard !given.isEmpty else { throw ScrubJayError.emptyArgument }
        let path = given.withoutTrailingSlashes
        return try Host.resolve(path) ?? Host.resolve(path.parent)?.appending(path.name) ?? path
    }
}

extension Device {
    /// The outermost first.
    func installs(within top: BytePath) throws -> [(app: KeyOwner, path: BytePath)] {
        try withHome(.shared) { home in
            try home.owners().filter { !$0.isGroup }.compactMap { app in
                // One whose record cannot be read is refused by every command that would change it.
                (try? InstallRecord(of: app, in: home)).map { (app: app, path: $0.path) }
            }
        }.filter { $0.path.isWithin(top) }.sorted { $0.path < $1.path }
    }

    /// As in the home of a service that keeps only its secrets there.
    fileprivate func onlyAppWithoutContainer() throws -> [KeyOwner] {
        try withHome(.shared) { home in
            let apps = try home.owners().filter { !$0.isGroup }
            return try apps.count == 1 ? apps.filter { try InstallRecord(of: $0, in: home) == nil } : []
        }
    }
}

extension Container {
    /// Throws if an attempt on it, or on its app, has left the data in doubt. `evenLive` is for those who promise that no copy is left.
    package func requireNoAttempt(of app: KeyOwner?, evenLive: Bool = false) throws {
        let attempts = try loans.device().map { try AttemptJournal.all(in: $0.directory) } ?? []
        for other in attempts where evenLive || other.isInDoubt {
            let isOwn =
                try app.flatMap { other.record?.apps.contains($0) } == true
                || other.tag == Host.resolve(root.path).map(AttemptJournal.tag)
            if isOwn { throw other.refusal }
        }
        guard evenLive, let snapshot = try Snapshot.find(of: root.path) else { return }
        throw ScrubJayError(
            .conflict, "\(snapshot) is the snapshot of an attempt, and holds the data too",
            hint:
                "repeat the command once that has ended; 'scrubjay attempt \(root.path) -- true' ends one that was interrupted"
        )
    }
}
