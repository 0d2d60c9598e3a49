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
    private let setup: Setup
    private let journal: AttemptJournal
    /// They keep the container's transparent directories open for the command.
    private var loans: KeyLoans?
    /// The container as it was, for a snapshot that this process has taken.
    private var fingerprint: Int?

    package init(on given: BytePath, _ setup: Setup) throws {
        path = try Self.resolve(given)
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
        return try AttemptJournal.all(in: directory).first { try $0.record.container == resolve(path) }
    }

    package var isUnfinished: Bool { get throws { try journal.read() != nil } }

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
        try container.requireNoAttempt(of: record.apps.first, evenLive: true)
        let snapshot = try Snapshot(at: record.place, of: container, tag: journal.tag)
        let survey = try survey(snapshot, meter: meter)
        record.label = try DirectoryLabel(on: root)
        record.isVolume = try ImageVolume.isMount(root)
        (record.inode, record.modified) = (root.status.identity.inode, try root.file.status().stamp.modified)
        try journal.showLife(true)
        try journal.write(record)
        do {
            try journal.write(keys(of: record.apps, isMarked: root.status(of: Marker.name) != nil))
            record.digest = try snapshot.take(meter: meter)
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
        (loans, fingerprint) = (container.loans, survey.fingerprint)
        withExtendedLifetime(lock) {}
    }

    /// Makes the container durable as it is now, and wipes the snapshot.
    package func keepChanges() throws {
        guard let record = try journal.read() else { return }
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
        try Rollback.makeDirectory(at: path)
        let container = try open()
        let lock = try container.lock(.exclusive, wait: true)
        let rollback = try Rollback(of: container, journal: journal, record: record, options: setup.options)
        defer {
            setAside += rollback.setAside
            warnings += rollback.warnings
        }
        record = try rollback.run(unchanged: fingerprint)
        try end(record, snapshot: Snapshot(at: record.place, of: container, tag: journal.tag))
        withExtendedLifetime(lock) {}
        if let doubt = rollback.doubt { throw doubt }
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
        (loans, fingerprint) = (nil, nil)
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
            try survey.requireCopyable()
            return survey
        } catch let error as ScrubJayError {
            throw error.about("cannot take a snapshot of \(path)")
        }
    }

    private func apps(of container: Container) throws -> [KeyOwner] {
        do { return [try container.app(named: setup.app)] } catch let error as ScrubJayError
            where error.remedy == .nameApp
        { return try setup.device()?.apps(installedAt: path) ?? [] }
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
    func apps(installedAt path: BytePath) throws -> [KeyOwner] {
        try withHome(.shared) { home in
            try home.owners().filter { !$0.isGroup && (try? InstallRecord(of: $0, in: home))?.path == path }
        }
    }
}

extension Container {
    /// Throws if an attempt on it, or on its app, has left the data in doubt. `evenLive` is for those who promise that no copy is left.
    package func requireNoAttempt(of app: KeyOwner?, evenLive: Bool = false) throws {
        guard let home = try loans.device()?.directory else { return }
        for other in try AttemptJournal.all(in: home) where evenLive || (!other.isLive && other.record.phase.isInDoubt)
        {
            let isOwn =
                try app.map(other.record.apps.contains) == true || other.record.container == Host.resolve(root.path)
            if isOwn { throw other.refusal }
        }
    }
}
