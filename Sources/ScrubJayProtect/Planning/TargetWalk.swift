import ScrubJayFiles
import ScrubJayTrees
import ScrubJayVault

/// Plans `wipe`: finds each named target and what is in it, and asks `WipeCommand` about each entry.
package final class TargetWalk: TreeVisitor {
    private struct Name: Hashable {
        let directory: FileIdentity
        let name: BytePath
    }

    private static let named: Instruction = Instruction(.wipe, .wipe, "named")
    private static let inside: Instruction = Instruction(.wipe, .wipe, "in a named directory")
    private static let unlisted: Instruction = Instruction(
        .wipe, .wipeUnlisted, "your own directory, which can be listed only once it is given permission")

    private let command: WipeCommand
    private let builder: PlanBuilder
    private let options: Plan.Options
    private let meter: Meter
    private let exclusions: Exclusions
    private var guards: Guards?
    private var ledger: DirectoryLedger = DirectoryLedger()
    private var tree: Tree?
    /// For each named entry that has been planned, whether it goes. A target may be named twice, or lie in another.
    private var planned: [Name: Bool] = [:]
    private var walked: Set<FileIdentity> = []
    private var workingNames: [FileIdentity: [BytePath]] = [:]
    private var leftovers: [FileIdentity: [BytePath]] = [:]

    private init(options: Plan.Options, meter: Meter) throws {
        self.options = options
        self.meter = meter
        command = WipeCommand(forces: options.wipe.forces, keepsFiles: options.wipe.keepsFiles)
        builder = try PlanBuilder(.wipe, options: options)
        guards = options.allowsDangerousTargets ? nil : try Guards(forContainer: false)
        let keys: [BytePath?] =
            options.allowsDangerousTargets ? [] : try Exclusions.keys(of: nil, named: options.spared.map(\.bytePath))
        exclusions = try Exclusions(keys + options.spared.map(\.bytePath))
    }

    package static func plan(_ targets: [BytePath], options: Plan.Options, meter: Meter) throws -> Plan {
        if targets.contains("") { throw ScrubJayError.emptyArgument }
        let planner = try TargetWalk(options: options, meter: meter)
        for target in targets.map(\.withoutTrailingSlashes) {
            do {
                try planner.plan(target)
            } catch let error as ScrubJayError where error.code != .dangerousTarget && error.code != .cancelled {
                planner.begin(at: nil)
                planner.builder.skip(target, as: .wipe, Self.named.reason, error: error)
            }
        }
        return try planner.builder.finish()
    }

    /// For a directory that has just been given permission. `path` is how the steps name it.
    package static func plan(contentsOf directory: Directory, path: BytePath, options: Plan.Options, meter: Meter)
        throws
        -> Plan
    {
        let planner = try TargetWalk(options: options, meter: meter)
        if try planner.guards != nil && Home.isHome(directory) { throw Guards.refusal(path, "is a scrubjay home") }
        planner.begin(at: directory, path: path)
        try planner.tree?.walk(visitor: planner)
        return try planner.builder.finish()
    }

    private func plan(_ target: BytePath) throws {
        let isAlias = ["", ".", ".."].contains(target.name)
        if isAlias, guards != nil {
            throw Guards.refusal(
                target, target.name.isEmpty ? "is a system directory" : "is not the directory's own name")
        }
        let real: BytePath = try (isAlias && target != "/" ? Host.resolve(target) : nil) ?? target
        let parent: Directory =
            try tree.flatMap { $0.root.path == real.parent && builder.feasibility.outside != nil ? $0.root : nil }
            ?? Directory(root: real.parent, lender: options.wipe.loans)
        let status: FileStatus? = try parent.status(of: real.name)
        if guards != nil { try refuseHalfConverted(real, status: status, in: parent) }
        if let status {
            let own: Directory? =
                status.kind == .directory
                ? try ignoring(.accessDenied) { try Directory(root: real, lender: options.wipe.loans) } : nil
            try guards?.check(target, status: status, within: own ?? parent)
            if exclusions.contains(status) { throw Guards.refusal(target, "holds keys that are in use") }
            if status.kind == .directory, !options.wipe.isRecursive {
                throw ScrubJayError(.unsupported, "\(target) is a directory", remedy: .recurse)
            }
            if let own, !own.sharesMount(with: parent) || real == "/" { return try empty(mountPoint: own) }
        }
        let name = Name(directory: parent.status.identity, name: real.name)
        guard planned[name] == nil, !walked.contains(name.directory) else { return }
        begin(at: parent)
        builder.feasibility.outside = parent.status.identity
        let hadLeftovers = try planLeftovers(of: real.name, in: parent)
        guard let status else {
            if hadLeftovers { return }
            throw ScrubJayError(failure: .noSuchEntry, "wipe \(target)")
        }
        let entry = Entry(path: real.name, status: status, directory: parent)
        if status.kind != .directory {
            planned[name] = destroy(entry, as: Self.named)
        } else if !options.wipe.keepsFiles, let obstacle = parent.obstacleToWriting(".") {
            throw obstacle
        } else if try visit(entry), let tree {
            try tree.walk(below: entry.path, visitor: self)
            planned[name] = ledger.leave(entry.path, in: tree, builder: builder)
        }
    }

    private func refuseHalfConverted(_ target: BytePath, status: FileStatus?, in parent: Directory) throws {
        let names = try workingNames[parent.status.identity] ?? namesOfConversions(in: parent)
        workingNames[parent.status.identity] = names
        guard !names.isEmpty, status?.kind != .link else { return }
        try HalfConverted.refuse(around: target)
    }

    private func namesOfConversions(in parent: Directory) throws -> [BytePath] {
        try HalfConverted.refuse(around: parent.path.isEmpty ? "." : parent.path)
        return try parent.names(startingWith: ReservedName.prefix).filter(ConversionSite.isWorkingName)
    }

    private func empty(mountPoint: Directory) throws {
        guard walked.insert(mountPoint.status.identity).inserted else { return }
        begin(at: mountPoint)
        try tree?.walk(visitor: self)
        builder.skip("", "a mount point, which is emptied and stays")
    }

    /// Makes new steps lie in `directory`, or for nil in no directory.
    private func begin(at directory: Directory?, path: BytePath? = nil) {
        builder.feasibility.outside = nil
        guard directory == nil || directory !== tree?.root else { return }
        let base: BytePath = path ?? directory?.path ?? ""
        tree = directory.map(Tree.init)
        builder.begin(
            at: Plan.Root(path: base, identity: directory?.status.identity, prefix: base.appending("x").bytes.count - 1)
        )
    }

    /// What an interrupted wipe of this name left beside it.
    private func planLeftovers(of name: BytePath, in parent: Directory) throws -> Bool {
        let all = try leftovers[parent.status.identity] ?? parent.leftovers()
        leftovers[parent.status.identity] = all
        let own = all.filter { ReservedName.tag(in: $0) == ReservedName.tag(for: name) && $0 != name }
        for leftover in own where !options.wipe.keepsFiles {
            let key = Name(directory: parent.status.identity, name: leftover)
            guard planned[key] == nil, let status = try parent.status(of: leftover),
                status.kind != .directory
            else { continue }
            planned[key] = destroy(Entry(path: leftover, status: status, directory: parent), as: .leftover)
        }
        return !own.isEmpty
    }

    package func visit(_ entry: Entry) throws -> Bool {
        try meter.advance()
        let name = Name(directory: entry.directory.status.identity, name: entry.name)
        if let goes = planned.isEmpty ? nil : planned[name] {
            if !goes { ledger.spare() }
            return false
        }
        let status = entry.status
        let facts = WipeCommand.Facts(
            kind: status.kind, isMountPoint: entry.isMountPoint,
            holdsKeys: try exclusions.contains(status) || (guards != nil && entry.isHome()),
            isOwnAndUnlistable: status.isOwnedByUser && Host.userID != 0 && status.permissions & 0o500 != 0o500)
        let fate = command.decide(facts)
        if !record(fate, for: entry, as: Self.inside) { ledger.spare() }
        return fate == .enter
    }

    package func leave(_ path: BytePath) { if let tree { ledger.leave(path, in: tree, builder: builder) } }

    package func failed(_ path: BytePath, _ error: ScrubJayError) {
        builder.skip(path, as: .wipe, Self.inside.reason, error: error)
        ledger.spare()
    }

    /// For an entry beside the walk: one that was named, or its leftover. Returns whether it will be gone.
    private func destroy(_ entry: Entry, as instruction: Instruction) -> Bool {
        record(command.decide(WipeCommand.Facts(kind: entry.status.kind)), for: entry, as: instruction)
    }

    /// Returns false if the entry is known to stay.
    private func record(_ fate: WipeCommand.Treatment, for entry: Entry, as instruction: Instruction) -> Bool {
        switch fate {
        case .destroy: return builder.destroy(entry, as: instruction)
        case .unlockAndEmpty: return builder.add([PlanBuilder.Participant(Self.unlisted, entry)])
        case .enter:
            walked.insert(entry.status.identity)
            ledger.enter(entry, isDoomed: !options.wipe.keepsFiles)
            return true
        case .skipWithoutContent: builder.skip(entry.path, "not a regular file, so there is nothing to overwrite")
        case .refuseMountPoint: builder.skip(entry.path, "a mount point", error: .mountPoint(entry.fullPath))
        case .refuseKeys:
            builder.skip(
                entry.path, "holds scrubjay's keys", error: Guards.refusal(entry.fullPath, "holds scrubjay's keys"))
        }
        return false
    }
}
