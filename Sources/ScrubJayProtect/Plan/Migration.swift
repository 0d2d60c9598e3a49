import ScrubJayFiles
import ScrubJayVault

/// What the plans or reports of a `migrate` say that it did, or may have done.
struct Migration {
    /// A step that was planned or done.
    struct Step {
        let action: Plan.Step.Action
        var path: BytePath
        let was: String?
        let keys: [String]
        let held: [String]
        /// The time of its file, in nanoseconds.
        let modified: Int?
    }

    enum FileChange {
        case protected
        case raised(from: ProtectionClass)
        /// It became an ordinary file in a transparent directory.
        case unprotected(from: ProtectionClass, wasLiveDatabase: Bool)
    }

    enum Lift {
        case new
        /// The keychain had an item for it before.
        case held
    }

    private(set) var apps: Set<String> = []
    /// The directories that were converted, with the class that each had.
    private(set) var directories: [BytePath: Conversion] = [:]
    /// The key paths that were lifted from each file, and those that were put back.
    private(set) var lifted: [BytePath: [[UInt8]: Lift]] = [:]
    private(set) var putBack: [BytePath: (keys: [String], accessibility: Keychain.Accessibility)] = [:]
    /// The directories above all that it has changed.
    private(set) var parents: Set<BytePath> = []
    /// The files that were protected, with the times that they had. A protected file keeps that until it is written.
    private(set) var protected: [BytePath: Int?] = [:]
    private(set) var irreversible: Int = 0
    /// By the paths that the files have afterwards.
    private var files: [BytePath: FileChange] = [:]

    private var stepsInRoots: [Step] = []

    /// What it says of one of the app's roots.
    func part(in root: BytePath) throws -> Migration {
        var part = try Migration(plans: [], files: [])
        for var step in stepsInRoots {
            guard let path = step.path.relative(to: root) else { continue }
            step.path = path
            part.add(step)
        }
        return part
    }

    /// Where several have a step for one path, the first counts.
    init(plans: [Plan], files: [BytePath], hidden: HiddenNames? = nil) throws {
        for plan in plans {
            guard plan.command == .migrate else {
                throw ScrubJayError(.usage, "only a migrate can be undone", hint: "give the plan of a migrate")
            }
            apps.formUnion([plan.app?.name].compactMap { $0 })
            for step in plan.steps where step.status == .planned || step.status == .done {
                let traits = step.instruction.traits
                add(
                    Step(
                        action: step.action, path: step.path, was: traits.was, keys: step.keys,
                        held: traits.heldKeyPaths, modified: step.stamp?.modified))
            }
        }
        for path in files {
            let file = try PlanFile(at: path, hidden: hidden)
            apps.formUnion([file.app].compactMap { $0 })
            for step in file.steps { add(step) }
        }
    }

    func change(of path: BytePath) -> FileChange? { files[path] }
    func touches(_ path: BytePath) -> Bool { files[path] != nil || putBack[path] != nil }

    private mutating func add(_ step: Step) {
        guard !step.path.isAbsolute else { return stepsInRoots.append(step) }
        let (action, path, old) = (step.action, step.path, step.was.flatMap(ProtectionClass.init))
        var changes: [(BytePath, FileChange)] = []
        if action == .protect {
            protected[path] = protected[path] ?? .some(step.modified)
            // A database keeps its name, unless it turned out to need protecting as files.
            changes = [(path, .protected), (path.protectedName, .protected)]
        } else if action == .upgrade, let old {
            changes = [(path, .raised(from: old))]
        } else if action == .unprotect, let old {
            changes = [(path.plainName ?? path, .unprotected(from: old, wasLiveDatabase: path.plainName == nil))]
        } else if action == .lift {
            let held = Set(step.held)
            let lifts = step.keys.map { (Array($0.utf8), held.contains($0) ? Lift.held : .new) }
            lifted[path, default: [:]].merge(lifts) { first, _ in first }
        } else if action == .putBack, let accessibility = step.was.flatMap(Keychain.Accessibility.init) {
            putBack[path] = putBack[path] ?? (step.keys, accessibility)
        } else if action == .convert {
            let place: BytePath = path == "." ? "" : path
            if step.was != nil { directories[place] = directories[place] ?? Conversion(old: old, way: .wholeCopy) }
        } else {
            if ![.mark, .keep, .remove].contains(action) { irreversible += 1 }
            return
        }
        for (path, change) in changes { files[path] = files[path] ?? change }
        var parent = path.parent
        while !parent.isEmpty, parents.insert(parent).inserted { parent = parent.parent }
    }
}
