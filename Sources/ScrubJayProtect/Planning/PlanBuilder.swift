import ScrubJayFiles
import ScrubJayFindings
import ScrubJayFormats
import ScrubJayVault
import ScrubJayWipe

/// Collects a plan's steps and warnings, and works out its space, effort and id.
final class PlanBuilder {
    /// Steps that make room come before those that need it.
    enum Phase {
        case freeing, copying, converting, closing
    }

    /// One of the entries that change together.
    struct Participant {
        let instruction: Instruction
        let entry: Entry
        /// The entry, if it is open already.
        let file: File?
        /// The size of the copy's content, where the file's own size does not tell it.
        var copySize: Int64?
        /// Where an earlier step will have moved the entry.
        var movedTo: BytePath?
        var findings: [Finding] = []
        /// For the first of a unit.
        var comesFirst: Bool = false

        init(
            _ instruction: Instruction, _ entry: Entry, file: File? = nil, copySize: Int64? = nil,
            movedTo: BytePath? = nil
        ) {
            self.instruction = instruction
            self.entry = entry
            self.file = file
            self.copySize = copySize
            self.movedTo = movedTo
        }
    }

    private static let entryWarningLimit: Int = 20

    var command: Plan.Command { plan.command }
    var firstRun: FirstRun?
    var policySource: Plan.PolicySource?
    /// The keys that are known to hold a secret, and so are not shown.
    private(set) var secretNames: Set<[UInt8]> = []
    var hasWork: Bool {
        [leading, plan.steps, copying, converting, closing].joined().contains { $0.status == .planned }
    }
    let feasibility: Feasibility
    private var plan: Plan
    private var leading: [Plan.Step] = []
    private var copying: [Plan.Step] = []
    private var converting: [Plan.Step] = []
    private var closing: [Plan.Step] = []
    private var links: HardLinkLedger = HardLinkLedger()
    private var conversionRoom: Int64 = 0
    private var gauge: FootprintGauge?
    private let untouched: SHA256
    private let rounds: Int64

    init(_ command: Plan.Command, options: Plan.Options, app: KeyOwner? = nil) throws {
        try options.validate()
        plan = Plan(command: command, options: options, app: app)
        feasibility = Feasibility(lendsPermission: plan.lendsPermission, keepsFiles: options.wipe.keepsFiles)
        untouched = try SHA256()
        rounds = Int64(options.overwrite.overwriter(meter: Meter()).rounds)
    }

    /// Makes the steps that follow lie in this directory.
    func begin(at root: Plan.Root) { plan.roots.append(root) }

    /// Adds steps that change together, or fails them all. Returns whether they are planned.
    @discardableResult
    func add(_ unit: [Participant], failure known: ScrubJayError? = nil) -> Bool {
        add(count: unit.count, failure: known) { unit[$0] }
    }

    /// The same for a unit whose members cannot all be open at once.
    @discardableResult
    func add(count: Int, failure known: ScrubJayError? = nil, member: (Int) throws -> Participant) rethrows -> Bool {
        var steps: [Plan.Step] = []
        var failure = known
        var effort: Int64 = 0
        var comesFirst = false
        for index in 0..<count {
            let member = try member(index)
            let status = member.entry.status
            let stamp = member.movedTo == nil ? status.stamp : status.stamp.allowingRename
            var step = placed(Plan.Step(member.instruction, path: member.movedTo ?? member.entry.path, stamp: stamp))
            step.findings = member.findings
            comesFirst = comesFirst || member.comesFirst
            do {
                if failure == nil { try assess(member, for: &step) }
            } catch {
                failure = ScrubJayError(error)
            }
            steps.append(step)
            guard step.assurance != nil else { continue }
            effort = effort.addingClamped(min(status.allocated, status.size.addingClamped(4096), 1 << 54) * rounds)
            if steps[0].instruction.traits.copies { effort = effort.addingClamped(min(status.size, 1 << 54) * 2) }
        }
        if let failure {
            for index in steps.indices { steps[index].stop(failure) }
        } else {
            for step in steps where step.assurance != nil { step.stamp.map { links.plan($0) } }
            expect(effort: effort)
        }
        guard let first = steps.first?.instruction else { return true }
        let isEarly = !first.traits.copies && first.action != .setAside
        if first.followsConversion || first.concludes {
            closing += steps
        } else if comesFirst {
            leading += steps
        } else if isEarly {
            plan.steps += steps
        } else {
            copying += steps
        }
        return failure == nil
    }

    /// Plans the destruction of an entry that is not a directory. `instruction` is for a regular file.
    @discardableResult
    func destroy(_ entry: Entry, as instruction: Instruction) -> Bool {
        let kind = entry.status.kind
        return add([Participant(kind == .regular ? instruction : kind == .link ? .link : .specialFile, entry)])
    }

    /// Adds a step that touches no file of the walk.
    func add(
        _ instruction: Instruction, path: BytePath, stamp: FileStamp? = nil, assurance: Assurance? = nil,
        in phase: Phase = .freeing
    ) {
        var step = placed(Plan.Step(instruction, path: path, stamp: stamp))
        step.assurance = assurance
        append(step, in: phase)
    }

    private func append(_ step: Plan.Step, in phase: Phase) {
        switch phase {
        case .freeing: plan.steps.append(step)
        case .copying: copying.append(step)
        case .converting: converting.append(step)
        case .closing: closing.append(step)
        }
    }

    /// Names something that is left as it is. With an error, that counts as a failure.
    func skip(
        _ path: BytePath, as action: Plan.Step.Action = .keep, _ reason: String, error: ScrubJayError? = nil,
        in phase: Phase = .closing
    ) {
        append(placed(Plan.Step(skipping: path, as: action, reason, error: error)), in: phase)
    }

    /// For copies that only the end of the walk shows to be wrong.
    func fail(where isWrong: (Work) -> Bool, with error: ScrubJayError) {
        for index in copying.indices where copying[index].error == nil && isWrong(copying[index].instruction.work) {
            copying[index].stop(error.about(copying[index].path))
        }
    }

    func warn(_ warning: String) { plan.warnings.append(warning) }

    func warnOnce(_ warning: String) { if !plan.warnings.contains(warning) { warn(warning) } }

    /// For a warning that any number of entries may give.
    func warnOfEntry(_ warning: String) {
        let count = plan.warnings.count
        if count <= Self.entryWarningLimit {
            warn(count < Self.entryWarningLimit ? warning : "further warnings are left out")
        }
    }

    /// Hides the keys of these entries that repeat the value of any of them.
    func hideNames(repeating entries: [LiftedEntry]) {
        secretNames.formUnion(Censor.names(in: entries.map(\.keyPath), holding: entries.map(\.value)))
    }

    /// Hides those that the plan of a root hides.
    func hideNames(of other: PlanBuilder) { secretNames.formUnion(other.secretNames) }

    /// Counts the room that the conversion of a directory takes.
    func expect(space: Int64) { conversionRoom = max(conversionRoom, space) }

    /// Counts bytes that will be read or written.
    func expect(effort: Int64) { plan.effort = plan.effort.addingClamped(effort) }

    /// Makes something that has no step part of the plan's id.
    func includeInID(_ bytes: [UInt8]) throws { try untouched.update(field: bytes) }

    /// Counts a name that the walk has met.
    func see(_ status: FileStatus) { links.see(status) }

    /// The paths that will get another name.
    func renamedPaths(among paths: Set<BytePath>) -> Set<BytePath> {
        paths.intersection(
            copying.lazy.filter { $0.instruction.work.renames && $0.status == .planned }.map(
                \.path))
    }

    /// The steps that decrypt a file in a directory, or put its secrets back.
    func decryptingSteps(in directory: BytePath) -> some Collection<Plan.Step> {
        [plan.steps, copying, closing].joined().lazy.filter {
            ($0.action == .unprotect || $0.action == .putBack) && $0.path.isWithin(directory)
        }
    }

    func finish() throws -> Plan {
        plan.steps.insert(contentsOf: leading, at: 0)
        plan.leadingCount = leading.count
        plan.steps.reserveCapacity(plan.steps.count + copying.count + closing.count)
        plan.steps += copying
        plan.steps += converting
        plan.steps += closing
        copying = []
        closing = []
        var steps = plan.steps
        plan.steps = []
        links.resolve(&steps, options: plan.options, refusesOutsideLinks: refusesOutsideLinks)
        plan.steps = consume steps
        let space = SpaceLedger(&plan.steps, conversion: conversionRoom, overhead: gauge?.space.overhead ?? 0)
        plan.spaceNeeded = space.needed
        plan.spaceFreed = space.freedFirst
        plan.firstRun = firstRun
        plan.policySource = policySource
        plan.id = try makeID()
        return plan
    }

    /// Whether the step fails if its file has a name outside the plan, under which the content would stay.
    private func refusesOutsideLinks(_ step: Plan.Step) -> Bool {
        let isUnasked = plan.options.hardLinks == nil
        return switch command {
        case .wipe: isUnasked || plan.options.wipe.keepsFiles
        case .migrate: isUnasked && (step.action == .protect || step.action == .lift)
        case .logout: isUnasked
        // What is protected dies with the keys.
        case .reset: isUnasked && step.path.plainName == nil
        case .upgrade, .revert, .purge, .firstRun, .sanitize, .wipeFreeSpace: false
        }
    }

    private func assess(_ member: Participant, for step: inout Plan.Step) throws {
        let (entry, instruction) = (member.entry, member.instruction)
        let assurance = try feasibility.assess(entry, file: member.file)
        if instruction.traits.copies || instruction.work == .truncate,
            let warning = try feasibility.checkOwner(ofReplacementFor: entry)
        {
            warnOnce(warning)
        }
        // What is set aside is not overwritten.
        guard instruction.action != .setAside else { return }
        step.assurance = assurance
        guard plan.app != nil || instruction.traits.copies, entry.status.kind == .regular else { return }
        let gauge = try self.gauge ?? FootprintGauge(space: entry.directory.file.space())
        self.gauge = gauge
        step.footprint = try gauge.footprint(
            of: instruction.work, on: entry, file: member.file, assurance: assurance, copySize: member.copySize)
    }

    private func placed(_ step: Plan.Step) -> Plan.Step {
        guard let root = plan.roots.last else { return step }
        var step = step
        step.root = Int32(clamping: plan.roots.count - 1)
        if root.prefix > 0 { step.path = root.path.appending(step.path) }
        return step
    }

    private func makeID() throws -> String {
        let hash = try SHA256()
        let options = plan.options
        let settings: String = """
            \(plan.title) \(plan.app?.name ?? "") \(options.overwrite.passes) \(options.overwrite.endsWithZeros) \
            \(options.wipe.keepsFiles) \(options.hardLinks?.rawValue ?? "") \(plan.roots.map { $0.identity?.inode ?? 0 })\
            \(options.rollback.conflictWinner?.rawValue ?? "")
            """
        try hash.update(field: Array(settings.utf8) + untouched.finish())
        for step in plan.steps {
            var numbers: [Int64] = [
                step.status == .planned ? 1 : 0, Int64(bitPattern: step.stamp?.identity.inode ?? 0),
            ]
            if let stamp = step.stamp, stamp.kind != .directory {
                numbers += [stamp.size, Int64(stamp.modified), Int64(stamp.changed)]
            }
            try hash.update(
                field: step.instruction.fingerprint + step.path.bytes.lengthPrefixed
                    + numbers.withUnsafeBytes(Array.init))
        }
        return try hash.finish().prefix(16).hex
    }
}
