import ScrubJayFiles
import ScrubJayTrees
import ScrubJayVault

/// Makes a directory transparent, plain, or of another class, and keeps the home's record in step.
struct Converting: LoneOperation {
    let conversion: Conversion

    func perform(_ step: Plan.Step, at site: Worksite) throws -> OperationResult {
        let container = try site.container()
        let path: BytePath = step.path == "." ? "" : step.path
        let record = try ConversionRecord(at: path, of: site.keys.identity(), for: conversion)
        try record.keepLostKey(before: conversion)
        guard let place = try ignoring(.noSuchEntry, in: { try container.site(of: path) }), try place.exists() else {
            guard [.finish, .recordOnly].contains(conversion.way) else { throw ScrubJayError.changed(step.path) }
            try record.end(with: nil, remembering: conversion.way == .finish)
            return .done
        }
        let replacer = try replacer(at: place, of: path.isEmpty ? container : nil, site: site)
        defer { site.places.hold(replacer.locks) }
        let before = try replacer.label()
        var staysOpen = false
        if conversion.renews, let before, let holder = try replacer.keyHolder() {
            staysOpen = try container.loans.describe(before, at: path, on: holder).state == .open
        }
        switch conversion.way {
        case .recordOnly: break
        case .finish:
            if conversion.discardsFiles { try replacer.discardFiles(except: ResetCommand.mayBeKept) }
            try replacer.finish()
        case .wholeCopy, .batches: try replace(place.path, from: before, with: replacer, record: record, at: site)
        }
        try follow(record, at: site)
        let after = try replacer.label()
        try record.end(with: after, remembering: conversion.keepsRecord || conversion.way == .finish)
        if staysOpen, let after {
            try container.loans.keepOpen(replacer.openTree(), label: after, from: site.keys.identity().device)
        }
        if let before, before != after, try record.isUnused(before), let holder = try replacer.keyHolder() {
            try before.key.remove(from: holder.file, forEveryone: true)
        }
        let notes = (replacer as? VolumeReplacer)?.latecomers.map { error in
            Plan.Step(skipping: step.path, as: .setAside, "it was written during the conversion", error: error)
        }
        return OperationResult(result: .done(replacer.wiper.assurance), additions: notes ?? [])
    }

    /// Only a whole container can have a volume.
    private func replacer(at place: ConversionSite, of container: Container?, site: Worksite) throws
        -> any DirectoryReplacer
    {
        guard let container, conversion.way != .recordOnly,
            try conversion.volumeSize != nil || ImageVolume(at: container.root.path) != nil
        else { return TreeReplacer(at: place, options: site.options, meter: site.meter) }
        return try VolumeReplacer(
            at: container.root.path, loans: container.loans, options: site.options, meter: site.meter)
    }
    private func replace(
        _ path: BytePath, from old: DirectoryLabel?, with replacer: any DirectoryReplacer, record: ConversionRecord,
        at site: Worksite
    ) throws {
        // `reset` must not write any of the app's data as plaintext.
        if conversion.keepsRecord {
            try Tree(root: replacer.openTree()).requireEmptied { ResetCommand().outlivesKeys($0.path) }
        }
        let new = try conversion.earlierLabel ?? conversion.new.map { try label($0, site: site) }
        if let old, !conversion.keepsRecord {
            try FormerKeys.keep([old], of: old.app, on: site.keys.identity().device)
        }
        try record.begin(from: old, to: new)
        do {
            try replacer.replace(as: conversion, with: new) { holder in
                if let new { try site.container().loans.lend(new, from: site.keys.identity().device, on: holder) }
            }
        } catch {
            if try replacer.isSplit() {
                throw ScrubJayError(error).followed(
                    by: "; nothing is lost, but \(path) cannot be used until its conversion is finished")
            }
            // Even a cancelled run destroys its copy. If that fails too, the record stays as it is for the next run.
            if (try? replacer.finishUnhurried()) != nil {
                try follow(record, at: site)
                try record.end(with: replacer.label(), remembering: true)
            }
            throw error
        }
    }

    /// The container may be another directory now. The home must know that before the conversion leaves its record.
    private func follow(_ record: ConversionRecord, at site: Worksite) throws {
        let isReplaced = record.isOfContainer && conversion.way != .recordOnly
        if isReplaced { try site.container().followOwnConversion() }
        try site.places.follow(site.container())
        if isReplaced { try site.store().adoptDirectory() }
    }
    private func label(_ protection: ProtectionClass, site: Worksite) throws -> DirectoryLabel {
        let identity = try site.keys.identity()
        // Not the run's file keys: `reset` has erased those by now.
        try identity.fileKeys().prepareToWrite(protection)
        return try DirectoryLabel(protection, under: identity.fileKeys())
    }
}

/// One directory's entry in the home's record. A copy of the container leaves it alone, since it is the original's.
private struct ConversionRecord {
    private let path: BytePath
    private let identity: AppIdentity
    private let isOfCopy: Bool
    private let awaitsFiles: Bool
    private let found: DirectoryRecord.Line?

    init(at path: BytePath, of identity: AppIdentity, for conversion: Conversion) throws {
        self.path = path
        self.identity = identity
        isOfCopy = conversion.isOfCopy
        found = try DirectoryRecord(of: identity.app, on: identity.device).entries[path]
        awaitsFiles = conversion.way == .finish ? found?.awaitsFiles == true : conversion.awaitsFiles
    }

    var isOfContainer: Bool { path.isEmpty }

    /// The home is about to forget a directory that is not at its path. It may be anywhere, so its key must last.
    func keepLostKey(before conversion: Conversion) throws {
        guard !isOfCopy, conversion.old == nil, conversion.way != .finish, let lost = found?.label,
            lost.protection != conversion.new
        else { return }
        do {
            try FormerKeys.keep([lost], of: identity.app, on: identity.device)
        } catch let error as ScrubJayError where error.code == .unknownKey {
            // A reset has erased it by now.
        }
    }

    func begin(from old: DirectoryLabel?, to new: DirectoryLabel?) throws {
        try set(
            (new ?? old).map {
                DirectoryRecord.Line($0, earlier: new == nil ? nil : old, isConverting: true, awaitsFiles: awaitsFiles)
            })
    }

    /// `remembering` keeps a plain directory on record, if it was, so that `run` refuses it.
    func end(with label: DirectoryLabel?, remembering: Bool) throws {
        try set(
            (label ?? (remembering ? found?.label : nil)).map {
                DirectoryRecord.Line($0, awaitsFiles: awaitsFiles && label != nil)
            })
    }

    /// Whether no other directory needs the key.
    func isUnused(_ label: DirectoryLabel) throws -> Bool {
        try !isOfCopy && !AppDirectories(of: identity.app, on: identity.device).mayNeed(label)
    }

    private func set(_ entry: DirectoryRecord.Line?) throws {
        if !isOfCopy { try DirectoryRecord.set(entry, at: path, of: identity.app, on: identity.device) }
    }
}
