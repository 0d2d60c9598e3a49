import ScrubJayFiles
import ScrubJayTrees
import ScrubJayVault
import ScrubJayWipe

/// Turns a command's wish for a directory into a step, or refuses the whole plan with the remedy.
final class ConversionPlanner {
    private static let limits: String =
        "a transparent directory does not detect tampering, and a copy or backup that is made while it is open is plaintext"

    /// The directories whose conversion was interrupted.
    private(set) var unfinished: Set<BytePath>
    /// Whether the container is a copy, and the record names directories of the original.
    let originalHasDirectories: Bool
    /// Whether the walk has met a transparent directory under a name that is not on record.
    private(set) var hasFoundStray: Bool = false
    private let isCopy: Bool
    private var hasEnabledEncryption: Bool = false
    private var wished: [(path: BytePath, conversion: Conversion)] = []
    private unowned let context: PlanningContext
    private var recorded: [BytePath: DirectoryRecord.Line]

    init(_ context: PlanningContext) throws {
        self.context = context
        recorded = try context.identity.map { try DirectoryRecord(of: $0.app, on: $0.device).entries } ?? [:]
        if context.container.isRoot { recorded = [:] }
        isCopy = context.isCopy
        originalHasDirectories = isCopy && !recorded.isEmpty
        if isCopy { recorded = [:] }
        if !recorded.isEmpty, let identity = context.identity {
            try AppDirectories(of: identity.app, on: identity.device, container: context.container.root.path)
                .restoreLabels()
        }
        unfinished = Set(recorded.filter(\.value.isConverting).keys)
        if try HalfConverted.site(at: context.container.root.path) != nil { unfinished.insert("") }
    }

    /// Those on record that the walk has not met as transparent directories.
    var lost: [(path: BytePath, protection: ProtectionClass)] {
        recorded.map { ($0.key, $0.value.protection) }.sorted { $0.0 < $1.0 }
    }

    /// Has the home forget those that have been renamed: they are gone, while another has turned up. It also forgets a plain
    /// one in a directory that becomes transparent. Returns the rest.
    func forgetRenamed() throws -> [BytePath] {
        try lost.map(\.path).filter { path in
            let isThere = try Host.status(of: context.container.root.path.appending(path)) != nil
            let isTakenIn = wished.contains { path.isWithin($0) && $1.old == nil && $1.new != nil }
            guard isThere ? isTakenIn : hasFoundStray else { return true }
            try add(
                Conversion(way: .recordOnly), at: path, after: isThere ? .conversion : nil,
                in: isThere ? .closing : .converting)
            return false
        }
    }

    /// The class of a directory that is on record, and that the walk has not met as a transparent one.
    func recordedClass(of path: BytePath) -> ProtectionClass? { recorded[path]?.protection }

    func noteWorkingName(_ entry: Entry) throws {
        guard let owner = try ConversionSite.owner(of: entry.name, in: entry.directory) else {
            throw ScrubJayError.unfinishedConversion(entry.fullPath)
        }
        unfinished.insert(entry.path.parent.appending(owner))
    }

    /// Plans for a directory that is or should be transparent. Returns whether it gets a new tree.
    func plan(_ path: BytePath, from label: DirectoryLabel?, _ wish: DirectoryWish) throws -> Bool {
        let old = label?.protection
        if wish == .renew, try label.map(context.keys.areNew(for:)) != false {
            return try plan(path, from: label, .become(old))
        }
        let onRecord = recorded.removeValue(forKey: path)
        if onRecord == nil, old != nil { hasFoundStray = true }
        switch wish {
        case .leave: return false
        case .become(let new) where new == old:
            if path.isEmpty, new != nil { try warnOfUnusedSize() }
            let isOnRecord = onRecord?.label == label && onRecord?.awaitsFiles != true
            if !isOnRecord { wished.append((path, Conversion(old: old, new: new, way: .recordOnly))) }
            return false
        case .renew:
            wished.append((path, try assess(path, from: old, to: old)))
            return true
        case .become(let new):
            wished.append((path, try assess(path, from: old, to: new)))
            if old == nil { context.builder.warnOnce(Self.limits) }
            return true
        }
    }

    private func warnOfUnusedSize() throws {
        guard context.options.migrate.volumeSize != nil, try !ImageVolume.isMount(context.container.root) else {
            return
        }
        context.builder.warn("it is a transparent directory already, so it gets no volume")
    }

    /// Adds the steps for the wishes, once those for the files are known.
    func addWished() throws {
        let ordinary = Instruction.Prerequisite(
            actions: [.convert, .unprotect, .putBack],
            consequence: "no program is started on it until all its files are ordinary ones")
        for (path, conversion) in wished {
            var conversion = conversion
            conversion.awaitsFiles = conversion.new != nil && !context.builder.decryptingSteps(in: path).isEmpty
            if conversion.way != .recordOnly {
                try add(conversion, at: path, after: conversion.renews ? .newKeys : nil)
            }
            guard conversion.way == .recordOnly || conversion.awaitsFiles, !isCopy else { continue }
            try add(Conversion(new: conversion.new, way: .recordOnly), at: path, after: ordinary, in: .closing)
        }
    }

    /// Throws what stands in the way. Otherwise it chooses the way, and counts the room and the effort.
    func assess(_ path: BytePath, from old: ProtectionClass?, to new: ProtectionClass?, needsRoom: Bool = true) throws
        -> Conversion
    {
        let directory = try Tree(root: context.container.root).directory(at: path)
        let volume = try path.isEmpty ? ImageVolume(at: directory.path) : nil
        let size = try path.isEmpty && volume == nil && old == nil ? context.options.migrate.volume() : nil
        try Self.requireUsable(new, for: directory)
        if volume != nil || size != nil {
            try VolumePlanner.requireRoot(for: directory)
        } else {
            try requireSuitable(directory, at: path, from: old)
        }
        let survey = try TreeSurvey(of: directory, exclusions: context.exclusions(), meter: context.meter)
        if needsRoom {
            context.builder.expect(effort: min(survey.bytes, 1 << 54) * Int64(2 + context.options.overwrite.passes))
        }
        if let size {
            try VolumePlanner.requireSuitable(directory, survey, for: size)
            context.builder.expect(space: size.bytes)
            return Conversion(new: new, way: .wholeCopy, bytes: survey.bytes, volumeSize: size)
        }
        if let volume, new == nil, needsRoom {
            if let space = try volume.outerSpace() {
                try VolumePlanner.requireRoom(toLeave: directory.path, survey, outside: space)
            }
            return Conversion(old: old, way: .wholeCopy, bytes: survey.bytes, leavesVolume: true)
        }
        guard needsRoom else { return Conversion(old: old, new: new, way: .wholeCopy) }
        let space = try directory.file.space()
        let fitsWhole = survey.roomForWholeCopy <= space.dependable && survey.entries + 8 <= space.spareFiles
        guard fitsWhole || survey.roomForBatches <= space.dependable else {
            throw ScrubJayError.cannotConvert(
                directory.path,
                "even in batches it needs \(survey.roomForBatches) bytes, and \(space.dependable) are free",
                "free some space, then repeat the command")
        }
        guard fitsWhole || 2 * survey.lastingEntries + 16 <= space.spareFiles else {
            throw ScrubJayError.cannotConvert(
                directory.path, "its file system has only \(space.spareFiles) inodes to spare",
                "move some files to another volume, then repeat the command")
        }
        context.builder.expect(space: fitsWhole ? survey.roomForWholeCopy : survey.roomForBatches)
        return Conversion(old: old, new: new, way: fitsWhole ? .wholeCopy : .batches, bytes: survey.bytes)
    }

    func add(
        _ conversion: Conversion, at path: BytePath, after prerequisite: Instruction.Prerequisite? = nil,
        in phase: PlanBuilder.Phase = .converting
    ) throws {
        var conversion = conversion
        conversion.isOfCopy = isCopy
        let overwrites = conversion.way != .recordOnly
        // Nothing can be renamed out of a volume.
        if conversion.old != nil, overwrites, !conversion.keepsRecord, try !ImageVolume.isMount(context.container.root)
        {
            context.builder.warnOnce(formerKeyAdvice)
        }
        context.builder.add(
            Instruction(.convert, .convert(conversion), conversion.reason, after: prerequisite),
            path: path.isEmpty ? "." : path,
            assurance: try overwrites ? VolumeAssurances().assurance(in: context.container.root) : nil, in: phase)
    }

    private var formerKeyAdvice: String {
        let root = context.container.root.path
        return
            "a file that was moved out of the container from a transparent directory stays under that directory's old key, which is kept until a reset; 'scrubjay run \(root) -- cp FILE COPY' gets it out"
    }
    private func requireSuitable(_ directory: Directory, at path: BytePath, from old: ProtectionClass?) throws {
        let host = try ConversionHost(
            directory, at: recoding(as: .cannotConvert) { try context.container.site(of: path) })
        let enables = context.options.migrate.enablesEncryption && directory.file.encryptionSupport == .turnedOff
        try host.requireSuitable(from: old, enablingEncryption: enables) {
            try TreeSurvey(of: context.container.root, exclusions: context.exclusions(), meter: context.meter)
                .proposedVolume
        }
        guard enables, !hasEnabledEncryption else { return }
        hasEnabledEncryption = true
        let device = try Volume(of: directory).device ?? "its file system"
        context.builder.warn(
            "this changes \(device) for good: encryption cannot be turned off again, and GRUB before 2.04 cannot boot from it"
        )
        context.builder.add(
            Instruction(.enableEncryption, .enableEncryption, EncryptionEnabling.reason), path: ".", in: .converting)
    }

    private static func requireUsable(_ protection: ProtectionClass?, for directory: Directory) throws {
        guard protection == .completeUnlessOpen else { return }
        throw ScrubJayError.cannotConvert(
            directory.path, "nothing can be created in it without its key",
            "use the class complete, until-first-unlock or none")
    }
}
