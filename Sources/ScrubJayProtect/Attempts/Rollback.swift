import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayTrees
import ScrubJayVault

/// Takes a failed attempt through its phases until everything is back. Each phase can be repeated after an interruption.
///
/// The container keeps its own directory, so a mount of it stays good. Its entries change places with the snapshot's.
final class Rollback {
    private(set) var setAside: [BytePath] = []
    private(set) var warnings: [String] = []
    /// What the second look has found, if the container is not as the snapshot was.
    private(set) var doubt: ScrubJayError?
    private let container: Container
    private let journal: AttemptJournal
    private let options: Plan.Options
    private let device: Device?
    private let wiper: TreeWiper
    private let meter: Meter = Meter()
    private var record: AttemptRecord
    private var locks: [Directory] = []

    init(of container: Container, journal: AttemptJournal, record: AttemptRecord, options: Plan.Options) throws {
        self.container = container
        self.journal = journal
        self.record = record
        self.options = options
        device = try container.loans.device()
        wiper = TreeWiper(options: options, meter: meter)
    }

    /// The command may have removed the container, or its permissions.
    static func makeDirectory(at path: BytePath) throws {
        guard let status = try Host.status(of: path) else {
            if try HalfConverted.site(at: path) == nil { try Directory(root: path.parent).makeDirectory(path.name) }
            return
        }
        if status.kind == .link {
            throw ScrubJayError(
                .conflict, "a link has taken the place of \(path)", hint: "move the link away, then repeat the command")
        }
        guard status.kind == .directory, status.isOwnedByUser, Host.userID != 0, status.permissions & 0o700 != 0o700
        else { return }
        try Directory(root: path.parent).setPermissions(
            status.permissions | 0o700, of: path.name, identity: status.identity)
    }

    /// `unchanged` is the fingerprint that the container had at the snapshot, if that is known.
    func run(unchanged: Int?, access: AccessList?) throws -> AttemptRecord {
        if record.phase == .running { try prepare(unchanged: unchanged, access: access) }
        if record.phase == .parking {
            // Each look at a volume is a mount of its own, and no rename leads from one to another.
            let snapshot = try snapshot()
            try move(from: snapshot.root, to: snapshot.parked())
            try advance(to: .returning)
        }
        if record.phase == .returning {
            try putFilesBack()
            try putItemsBack()
            try advance(to: .settingAside)
        }
        let snapshot = try snapshot()
        let failed = FailedState(in: snapshot.root, of: record, wiper: wiper)
        try failed.take(from: snapshot.parked())
        setAside = try failed.places().map(record.container.appending)
        let time = FileTime(tv_sec: record.modified / 1_000_000_000, tv_nsec: abs(record.modified % 1_000_000_000))
        try ignoring(.notPermitted) {
            try snapshot.root.file.setPermissions(record.permissions)
            try snapshot.root.file.setTimes([time, time])
        }
        try snapshot.root.file.syncFileSystem()
        return record
    }

    private func prepare(unchanged: Int?, access: AccessList?) throws {
        if !container.isSplit { try snapshot().releaseSpareRoom() }
        let keys = try journal.keys()
        record.apps = try apps().filter(keys.covers)
        try finishConversions()
        let survey = try surveyBesideWholeSnapshot(access: access)
        try device?.withHome(.exclusive) { home in
            for app in record.apps { try keys.restoreFileKeys(of: app, in: home) }
        }
        record.number = max(survey.lastAside, record.earlierNumber) + 1
        guard survey.fingerprint != unchanged else {
            try putItemsBack()
            return try advance(to: .settingAside)
        }
        try encryptWhatLosesItsDirectory()
        try restoreForm()
        try advance(to: .parking)
    }

    /// Throws if the snapshot has been changed. It lets go of a volume's mount before any conversion.
    private func surveyBesideWholeSnapshot(access: AccessList?) throws -> SnapshotSurvey {
        let snapshot = try snapshot()
        try access.map(snapshot.restore)
        let survey = try SnapshotSurvey(of: snapshot.root, meter: meter)
        guard try snapshot.digest(of: snapshot.copy()) == record.digest else {
            throw Snapshot.gone(record.container, cause: "in \(snapshot.path) has been changed")
        }
        return survey
    }

    /// Those on record, and any that the command has given the container to.
    private func apps() throws -> [KeyOwner] {
        let installed = try device?.installs(within: record.container).map(\.app) ?? []
        return record.apps + installed.filter { !record.apps.contains($0) }
    }

    private func finishConversions() throws {
        try convert { planner in
            let paths = container.isSplit ? [""] : planner.unfinished.sorted()
            for path in paths { try planner.add(Conversion(way: .finish), at: path) }
        }
    }

    private func encryptWhatLosesItsDirectory() throws {
        guard let device, record.label == nil else { return }
        let snapshot = try snapshot()
        let kept = try FailedState.zones(in: snapshot.copy())
        for zone in try [FailedState.Zone(at: "", snapshot.root)] + FailedState.zones(in: snapshot.root) {
            guard let label = zone.label, zone.match(among: kept) == nil else { continue }
            let identity = AppIdentity(device: device, app: label.app)
            do {
                try FailedFiles(root: snapshot.root, snapshot: snapshot.copy(), identity: identity).encrypt(
                    below: zone.path)
            } catch let error as ScrubJayError where error.code == .noSpace {
                guard try ImageVolume.isMount(container.root) else { throw error }
                throw error.followed(by: "", hint: "give it room with 'scrubjay volume grow \(record.container) SIZE'")
            }
        }
    }

    /// Gives the container's own directory the protection that it had, since nothing can be renamed from one key to another.
    private func restoreForm() throws {
        let label = try DirectoryLabel(on: container.root)
        let isVolume = try ImageVolume.isMount(container.root)
        guard label != record.label || isVolume != record.isVolume else { return }
        try convert { planner in
            var conversion = try planner.assess("", from: label?.protection, to: record.label?.protection)
            conversion.earlierLabel = record.label
            try planner.add(conversion, at: "")
        }
    }

    private func convert(_ adding: (ConversionPlanner) throws -> Void) throws {
        guard let device, let app = try DirectoryLabel(on: container.root)?.app ?? record.apps.first else { return }
        let identity = AppIdentity(device: device, app: app)
        let context = try PlanningContext(
            .migrate, container: container, identity: identity, options: options, meter: meter)
        try adding(context.conversions())
        let plan = try context.finish()
        guard plan.hasWork else { return }
        let executor = Executor(plan, workspace: plan.workspace, meter: meter)
        try executor.fetchKeys()
        let errors = executor.run().compactMap(\.error)
        locks += executor.locks
        try ScrubJayError.throwFirst(of: errors)
    }

    private func putFilesBack() throws {
        let snapshot = try snapshot()
        let copy = try snapshot.copy()
        // A program that was started after an interruption may have made these anew.
        let intruders = Set(try copy.names().filter { try snapshot.root.status(of: $0) != nil })
        if !intruders.isEmpty {
            let place = try snapshot.parked().ensureDirectory(("later-" + [UInt8].random(count: 4).hex).bytePath)
            try move(from: snapshot.root, to: place) { !intruders.contains($0) }
        }
        if copy.status.owner == snapshot.root.status.owner || Host.userID == 0 {
            try snapshot.root.resemble(copy, keeping: DirectoryLabel.attributeName)
        }
        try move(from: copy, to: snapshot.root)
        if try snapshot.digest(of: snapshot.root).prefix(32) != record.digest.prefix(32) {
            doubt = ScrubJayError(
                .changed, "\(record.container) was put back, but a program has written to it meanwhile",
                hint: "stop that program, and look at what it wrote")
        }
    }

    private func putItemsBack() throws {
        guard let device else { return }
        let keys = try journal.keys()
        let inner = try device.installs(within: record.container).filter { $0.path != record.container }
        for app in record.apps {
            let identity = AppIdentity(device: device, app: app)
            let own = try inner.first { $0.app == app }.map { install in
                try ignoring(.noSuchEntry, .notADirectory) {
                    try Container(root: install.path, policy: Policy(), device: { device })
                }
            }
            do {
                let failed = FailedState(in: try own??.root ?? snapshot().root, of: record, wiper: wiper)
                try failed.keep(keys.newItems(in: identity.keychain), of: identity)
            } catch let error as ScrubJayError {
                warnings.append("the keychain values that the command wrote could not be set aside: \(error.message)")
            }
            try device.withHome(.exclusive) { try keys.restoreRest(of: app, in: $0) }
            // An inner container is a copy now, and so is this one after a conversion and the way back from it.
            guard let moved = own ?? (container.root.status.identity.inode == record.inode ? nil : container) else {
                continue
            }
            try AppStore(container: moved, identity: identity).adoptDirectory()
        }
        for app in keys.saved where !record.apps.contains(app) {
            guard (try? keys.newItems(in: Keychain(owner: app, device: device)))?.isEmpty == false else { continue }
            warnings.append("items of \(app.name) have changed too, and stay; if they are this container's, give --app")
        }
    }

    private func move(
        from old: Directory, to new: Directory, except stays: @escaping (BytePath) -> Bool = { _ in false }
    ) throws {
        let mover = TreeMover(old: old, new: new) {
            $0.parent.isEmpty && (Snapshot.isWork($0) || stays($0))
        }
        // An overlay cannot rename the directories of its lower layers.
        if try !mover.rename() { try mover.copy(wiper: wiper, meter: meter) }
    }

    private func advance(to phase: AttemptRecord.Phase) throws {
        record.phase = phase
        try journal.write(record)
    }

    private func snapshot() throws -> Snapshot { try Snapshot(at: record.place, of: container, tag: journal.tag) }
}
