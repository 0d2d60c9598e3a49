import Glibc

/// Collects steps, and settles what is common to all commands: permissions, assurance, hard links, space and the id.
final class PlanBuilder {
    /// Steps that make room come before those that need it.
    enum Phase {
        case freeing, copying, closing
    }

    var plan: Plan
    /// The root that new steps lie in.
    var root: Int32 = 0
    /// A directory that lies outside the target, and so is never given permission.
    var outside: FileIdentity?

    /// Why `reset` must not erase the file keys.
    var obstacleToErasure: ScrubJayError?

    private var copying: [Plan.Step] = []
    private var closing: [Plan.Step] = []
    private var linkCounts: [FileIdentity: UInt32] = [:]
    private var linksSeen: [FileIdentity: UInt32] = [:]
    private var lastDirectory: (identity: FileIdentity, obstacle: ScrubJayError?)?
    private let keptNames: SHA256
    private let volumes: VolumeAssurances = VolumeAssurances()
    private let rounds: Int64

    static let leftover: Instruction = Instruction(.wipe, .wipe, "left by an interrupted run")
    static let specialFile: Instruction = Instruction(.remove, .wipe, "a special file, which is not opened")
    static let link: Instruction = Instruction(.remove, .wipe, "a link; its target is left alone")
    static let directory: Instruction = Instruction(.remove, .removeDirectory, "a directory whose contents go")

    init(_ command: Plan.Command, options: Plan.Options) throws {
        try options.validate()
        plan = Plan(command: command, options: options)
        keptNames = try SHA256()
        rounds = Int64(options.overwriter(meter: Meter()).rounds)
    }

    /// Adds steps that change together, or fails them all. Returns whether they are planned.
    @discardableResult
    func add(_ unit: [(instruction: Instruction, entry: Entry, file: File?)], failure: ScrubJayError? = nil) -> Bool {
        var (steps, failure): ([Plan.Step], ScrubJayError?) = ([], failure)
        for (instruction, entry, file) in unit {
            var step: Plan.Step = step(instruction, entry.path, stamp: entry.status.stamp)
            do {
                if failure == nil { step.assurance = try assess(entry, file: file) }
                if failure == nil, instruction.work.copies || instruction.action == .truncate {
                    try checkOwner(of: entry)
                }
            } catch {
                failure = ScrubJayError(error)
            }
            steps.append(step)
        }
        let copies: Bool = unit.first?.instruction.work.copies == true
        if let failure {
            for index in steps.indices { steps[index].stop(failure) }
        } else {
            for (_, entry, _) in unit where entry.status.kind == .regular {
                if entry.status.links > 1 { linkCounts[entry.status.identity, default: 0] += 1 }
                let overwritten: Int64 =
                    min(entry.status.allocated, entry.status.size.addingClamped(4096), 1 << 54) * rounds
                plan.effort = plan.effort.addingClamped(overwritten).addingClamped(
                    copies ? min(entry.status.size, 1 << 54) * 2 : 0)
            }
            if copies { plan.spaceNeeded = max(plan.spaceNeeded, Self.space(for: steps[...])) }
        }
        if copies { copying += steps } else { plan.steps += steps }
        return failure == nil
    }

    /// Plans the destruction of an entry that is not a directory.
    @discardableResult
    func destroy(_ entry: Entry, as instruction: Instruction) -> Bool {
        add([
            (
                entry.status.kind == .regular ? instruction : entry.status.kind == .link ? Self.link : Self.specialFile,
                entry, nil
            )
        ])
    }

    /// Adds a step that touches no file of the walk.
    func add(_ instruction: Instruction, path: BytePath, assurance: Assurance? = nil, in phase: Phase = .freeing) {
        var step: Plan.Step = step(instruction, path, stamp: nil)
        step.assurance = assurance
        switch phase {
        case .freeing: plan.steps.append(step)
        case .copying: copying.append(step)
        case .closing: closing.append(step)
        }
    }

    /// Names something that is left as it is. With an error, that counts as a failure.
    func leave(_ path: BytePath, as action: Plan.Step.Action = .keep, _ reason: String, error: ScrubJayError? = nil) {
        var step: Plan.Step = step(Instruction(action, .nothing, reason), path, stamp: nil)
        (step.status, step.error) = (error == nil ? .skipped : .failed, error)
        closing.append(step)
    }

    /// Makes something that has no step part of the plan's id.
    func note(_ name: [UInt8]) throws { try keptNames.update(field: name) }

    /// Counts a name that the walk has met. Content is not overwritten while such a name is to keep it.
    func see(_ status: FileStatus) {
        if status.kind == .regular, status.links > 1 { linksSeen[status.identity, default: 0] += 1 }
    }

    /// The paths that will get another name.
    func renamedPaths(among paths: Set<BytePath>) -> Set<BytePath> {
        paths.intersection(
            copying.lazy.filter { step in
                if case .protect = step.instruction.work { step.status == .planned } else { false }
            }.map(\.path))
    }

    func finish() throws -> Plan {
        plan.steps.reserveCapacity(plan.steps.count + copying.count + closing.count)
        plan.steps += copying
        plan.steps += closing
        (copying, closing) = ([], [])
        settleHardLinks()
        let (hash, options): (SHA256, Plan.Options) = (try SHA256(), plan.options)
        let settings: String = """
            \(plan.command.rawValue) \(plan.app?.name ?? "") \(options.passes) \(options.endsWithZeros) \
            \(options.keepsFiles) \(options.hardLinks?.rawValue ?? "") \(plan.roots.map { $0.identity?.inode ?? 0 })
            """
        try hash.update(field: Array(settings.utf8) + keptNames.finish())
        for step in plan.steps {
            var numbers: [Int64] = [
                step.status == .planned ? 1 : 0, Int64(bitPattern: step.stamp?.identity.inode ?? 0),
            ]
            if let stamp: FileStamp = step.stamp, stamp.kind != .directory {
                numbers += [stamp.size, Int64(stamp.modified), Int64(stamp.changed)]
            }
            try hash.update(
                field: step.instruction.fingerprint + step.path.bytes.lengthPrefixed
                    + numbers.withUnsafeBytes(Array.init))
        }
        plan.id = try hash.finish().prefix(16).hex
        return plan
    }

    /// Room for a unit's copy: its bytes, what encryption adds to them, and a few blocks.
    static func space(for unit: ArraySlice<Plan.Step>) -> Int64 {
        let bytes: Int64 = unit.reduce(0) { $0.addingClamped($1.bytes) }
        if case .protectDatabase = unit.first?.instruction.work { return bytes.addingClamped(bytes / 16 + 16384) }
        return bytes.addingClamped(bytes / 4096 + 8192)
    }

    private func step(_ instruction: Instruction, _ path: BytePath, stamp: FileStamp?) -> Plan.Step {
        let base: Plan.Root? = plan.roots.isEmpty ? nil : plan.roots[Int(root)]
        var step: Plan.Step = Plan.Step(
            instruction, path: base.flatMap { $0.prefix > 0 ? $0.path.appending(path) : nil } ?? path, stamp: stamp)
        step.root = root
        return step
    }

    /// Throws what stands in the way of destroying the entry, or else tells what an overwrite would reach.
    private func assess(_ entry: Entry, file: File?) throws -> Assurance? {
        let (directory, status): (Directory, FileStatus) = (entry.directory, entry.status)
        if entry.isMountPoint { throw ScrubJayError.mountPoint(directory.path.appending(entry.name)) }
        if status.isImmutable { throw Self.immutable(directory.path.appending(entry.name)) }
        if !plan.options.keepsFiles, let obstacle: ScrubJayError = obstacle(toChanging: directory) { throw obstacle }
        guard status.kind == .regular else { return nil }
        if let obstacle: ScrubJayError = unforced(directory.obstacleToWriting(entry.name), status) { throw obstacle }
        guard let file: File = try file ?? ignoring(EACCES, in: { try directory.openFile(entry.name) }) else {
            return try volumes.assurance(in: directory)
        }
        return try volumes.assess(file, in: directory, flush: false).0
    }

    /// Whether a replacement can have the entry's owner and group.
    private func checkOwner(of entry: Entry) throws {
        guard Host.userID == 0 || entry.status.isOwnedByUser else {
            throw ScrubJayError(
                .permission,
                "\(entry.directory.path.appending(entry.name)) is another user's, and its replacement could not be",
                hint: "run as its owner, or as root")
        }
        let (group, parent): (UInt32, FileStatus) = (entry.status.owner.group, entry.directory.status)
        guard !Host.mayUse(group: group), parent.permissions & 0o2000 == 0 || parent.owner.group != group else {
            return
        }
        let warning: String =
            "you are not in group \(group), so its files get your own, with no more access than others have"
        if !plan.warnings.contains(warning) { plan.warnings.append(warning) }
    }

    private func obstacle(toChanging directory: Directory) -> ScrubJayError? {
        if let lastDirectory, lastDirectory.identity == directory.status.identity { return lastDirectory.obstacle }
        var found: ScrubJayError? =
            directory.status.isImmutable ? Self.immutable(directory.path) : directory.obstacleToWriting(".")
        if directory.status.identity != outside { found = unforced(found, directory.status) }
        lastDirectory = (directory.status.identity, found)
        return found
    }

    private func unforced(_ obstacle: ScrubJayError?, _ status: FileStatus) -> ScrubJayError? {
        guard let obstacle, obstacle.systemError == EACCES, status.isOwnedByUser else { return obstacle }
        return plan.lendsPermission
            ? nil : ScrubJayError(.permission, obstacle.message, hint: "it is yours, so -f gains permission")
    }

    private static func immutable(_ path: BytePath) -> ScrubJayError {
        ScrubJayError(.immutable, "\(path) is immutable or append-only", hint: "as root, run 'chattr -ia' on it")
    }

    /// A file's names go one by one, and its content is overwritten with the last.
    private func settleHardLinks() {
        var remaining: [FileIdentity: UInt32] = linkCounts
        for index in plan.steps.indices where !linkCounts.isEmpty && plan.steps[index].status == .planned {
            let step: Plan.Step = plan.steps[index]
            guard let stamp: FileStamp = step.stamp, stamp.kind == .regular, stamp.links > 1,
                let count: UInt32 = linkCounts[stamp.identity]
            else { continue }
            remaining[stamp.identity, default: 1] -= 1
            let isLast: Bool = remaining[stamp.identity] == 0
            if count >= stamp.links {
                plan.steps[index].overwritesLinks = isLast && plan.options.keepsFiles
            } else if plan.options.hardLinks == .overwrite, linksSeen[stamp.identity] ?? 0 <= count,
                !ReservedName.isTemporary(step.path.name)
            {
                plan.steps[index].overwritesLinks = isLast
            } else if plan.command == .wipe, plan.options.hardLinks == nil || plan.options.keepsFiles,
                !ReservedName.isReserved(step.path.name)
            {
                plan.steps[index].stop(
                    ScrubJayError(
                        .hardLink, "\(step.path) has a hard link outside what was named, and was left as it is",
                        hint: "give --hard-links unlink to remove this name only, or overwrite to destroy the content"))
            } else {
                plan.steps[index].assurance = .notAssured(.hardLink)
            }
        }
    }
}
