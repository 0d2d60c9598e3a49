import ScrubJayFiles
import ScrubJayPolicy
import ScrubJayVault
import ScrubJayWipe

/// What operations work with.
struct Worksite {
    let options: Plan.Options
    let profile: Profile?
    let places: Places
    let keys: AppKeys
    let volumes: VolumeAssurances = VolumeAssurances()
    let copies: CopyRegister = CopyRegister()
    private(set) var meter: Meter
    private let workspace: Workspace?

    init(_ plan: Plan, workspace: Workspace?, root: Directory?, meter: Meter) {
        options = plan.options
        profile = plan.profile
        places = Places(plan, root: root ?? workspace?.container.root)
        keys = AppKeys(workspace?.identity)
        self.meter = meter
        self.workspace = workspace
    }

    /// Whether the container is a copy, whose keychain items are the original's too.
    var isCopy: Bool { workspace?.isCopy == true }

    var handoff: (any HandoffWork)? { workspace?.handoff }

    /// The same, for work that must be finished even if the run is cancelled.
    var unhurried: Worksite {
        var site = self
        site.meter = Meter()
        return site
    }

    func container() throws -> Container {
        guard let workspace else { throw ScrubJayError(.usage, "this step needs a container") }
        return workspace.container
    }

    func store() throws -> AppStore { try AppStore(container: container(), identity: keys.identity()) }
}

/// The copies that a run has made of files with several names, so that the other names can lead to them too.
final class CopyRegister {
    struct Copy {
        let work: Work
        /// The original as it was copied.
        let source: FileStamp
        let path: BytePath
        let stamp: FileStamp
    }

    var copies: [FileIdentity: [Copy]] = [:]
    /// The most room that a revert of any step so far would need.
    var wayBack: Int64 = 0
}

/// The app's keys, for the length of one run.
final class AppKeys {
    private let app: (identity: AppIdentity, files: FileKeys)?
    private var lockedOut: [KeyClass: ScrubJayError] = [:]
    private var writable: [ProtectionClass: Result<Void, any Error>] = [:]

    init(_ identity: AppIdentity?) { app = identity.map { ($0, $0.fileKeys()) } }

    func identity() throws -> AppIdentity { try required().identity }
    func files() throws -> FileKeys { try required().files }

    /// The file keys, made and durable for writing in this class.
    func files(forWriting protection: ProtectionClass) throws -> FileKeys {
        let keys = try files()
        // A failure is remembered, since a sync that has failed once proves nothing the second time.
        let result = writable[protection] ?? Result { try keys.prepareToWrite(protection) }
        writable[protection] = result
        try result.get()
        return keys
    }

    /// Asks once for the device's keys that the steps need, and remembers those that are locked.
    func fetch(for steps: [Plan.Step]) throws {
        var seen: Set<ObjectIdentifier> = []
        var wanted: Set<KeyClass> = []
        for step in steps where step.status == .planned && seen.insert(ObjectIdentifier(step.instruction)).inserted {
            wanted.formUnion(step.instruction.traits.keyClasses)
        }
        for keyClass in KeyClass.allCases where wanted.contains(keyClass) {
            do {
                _ = try app?.identity.device.key(keyClass)
            } catch let error as ScrubJayError where error.code == .locked {
                lockedOut[keyClass] = error
            }
        }
    }

    func requireUnlocked(_ classes: [KeyClass]) throws {
        for keyClass in classes { if let locked = lockedOut[keyClass] { throw locked } }
    }

    private func required() throws -> (identity: AppIdentity, files: FileKeys) {
        guard let app else {
            throw ScrubJayError(.noHome, "this step needs a home", hint: "plan it through an AppContainer")
        }
        return app
    }
}
