import ScrubJayFiles
import ScrubJayTrees
import ScrubJayVault

/// Moves a container into a volume or out of one, or replaces its directory inside one. The volume is unmounted meanwhile.
///
/// The names are the journal. Whenever the image has its real name, it holds the data.
final class VolumeReplacer: DirectoryReplacer {
    /// The entries of the working directory.
    enum Name {
        /// The image before it holds the data, and after.
        static let draft: BytePath = "new"
        static let retired: BytePath = "old"
        /// The plain tree that has been copied into the volume. While it exists, so has all that lies beside the image.
        static let source: BytePath = "from"
        /// The plain copy that is made of the volume.
        static let target: BytePath = "to"
    }

    private(set) var wiper: TreeWiper
    private(set) var locks: [Directory] = []
    /// One for each time that files were written beside the volume after they had been copied.
    private(set) var latecomers: [ScrubJayError] = []
    private let path: BytePath
    private let loans: KeyLoans
    private let options: Plan.Options
    private var meter: Meter
    private let underlay: Underlay
    /// The top of the volume, for as long as that holds the data or a copy.
    private var top: Directory?
    private var reservation: File?

    private var folder: Directory { underlay.directory }

    init(at path: BytePath, loans: KeyLoans, options: Plan.Options, meter: Meter) throws {
        try LoopDevice.requireAvailable()
        self.path = path
        self.loans = loans
        self.options = options
        self.meter = meter
        wiper = TreeWiper(options: options, meter: meter)
        let volume = try ImageVolume(at: path)
        if try volume?.isMounted == true { top = try volume?.top(lender: loans) }
        // This run has the container open itself.
        try volume?.unmount(lazily: true)
        underlay = Underlay(becoming: try Directory(shellOf: path))
        if try underlay.hasImage {
            reservation = try Underlay.reserve(Underlay.imageName, in: folder)
            try volume?.unmount(lazily: true)
        }
        locks = try [folder.lockIfFree()].compactMap { $0 }
    }

    /// Whose an unfinished one is, as far as its marker or its label tells.
    static func app(of underlay: Underlay) throws -> String? {
        if try !underlay.hasImage {
            let copy = try ignoring(.noSuchEntry) {
                try underlay.directory.openDirectory(Underlay.workName).openDirectory(Name.target)
            }
            return try copy.flatMap(Marker.init(in:))?.app
        }
        let site = try ConversionSite(inVolume: underlay.top())
        let trees = try [site.name, site.source, site.target].filter { try site.kind(of: $0) == .directory }.map(
            site.parent.openShell)
        return try trees.compactMap { try DirectoryLabel(on: $0)?.app.name ?? Marker(in: $0)?.app }.first
    }

    static func isWorkingName(_ path: BytePath) -> Bool { path == Underlay.imageName || path == Underlay.workName }

    func label() throws -> DirectoryLabel? { try site()?.label() }
    func openTree() throws -> Directory { try site()?.open(Underlay.dataName) ?? folder }
    func keyHolder() throws -> Directory? { try site()?.parent.openShell(".") }

    func isSplit() throws -> Bool {
        try has(Name.retired) || (underlay.hasImage && has(Name.source)) || site()?.isSplit() == true
    }

    func replace(as conversion: Conversion, with label: DirectoryLabel?, lend: (Directory) throws -> Void) throws {
        if let size = conversion.volumeSize {
            try enter(size, label: label, lend: lend)
        } else if let site = try site() {
            if let other = try ImageVolume.anyMountPoint(of: site.parent) {
                throw ScrubJayError.cannotConvert(
                    path, "its volume is also mounted at \(other), which would be left with the old, wiped tree",
                    "unmount that, or stop the container that has it")
            }
            try conversion.leavesVolume
                ? leave(site) : inside { try $0.replace(as: conversion, with: label, lend: lend) }
        }
        try finish()
    }

    func discardFiles(except stays: (Entry) throws -> Bool) throws {
        if try !underlay.hasWork { try inside { try $0.discardFiles(except: stays) } }
    }

    func finish() throws {
        // A run that was killed may have made a rename that has not reached the device.
        try folder.file.syncFileSystem()
        if try underlay.hasWork { try underlay.hasImage ? settleInVolume() : settleOutside() }
        guard let site = try site() else { return }
        try inside { try $0.finish() }
        locks += try [site.parent.openShell(site.name)].filter { try $0.file.lock(.exclusive, wait: false) }
        reservation = nil
        guard try underlay.mount() else { throw ScrubJayError.unfinishedConversion(path) }
    }

    func finishUnhurried() throws {
        meter = Meter()
        wiper = TreeWiper(options: options, meter: meter)
        try finish()
    }

    private func enter(_ size: VolumeSize, label: DirectoryLabel?, lend: (Directory) throws -> Void) throws {
        let survey = try TreeSurvey(of: folder, except: Self.isWorkingName, meter: meter)
        let times = try folder.file.status()
        let work = try makeWork()
        try size.format(work.createFile(Name.draft, label: Underlay.imageName), entries: survey.entries)
        let top = try Underlay.top(of: Name.draft, in: work, as: path, lender: loans)
        try lend(top.openShell("."))
        let data = try top.makeTree(Underlay.dataName, label: label, as: path)
        try TreeCopier(from: folder, to: data, except: Self.isWorkingName, meter: meter) { _ in }.run()
        try Placeholder().finishDirectories(of: data, like: folder, except: Self.isWorkingName)
        try data.file.setTimes([times.accessed, times.modified])
        try work.makeDirectory(Name.source)
        try work.sync()
        try survey.requireUnchanged()
        reservation = try Underlay.reserve(Name.draft, in: work)
        try work.rename(Name.draft, to: Underlay.imageName, in: folder)
        self.top = top
    }

    private func leave(_ site: ConversionSite) throws {
        let data = try site.open(site.name)
        let survey = try TreeSurvey(of: data, meter: meter)
        try VolumePlanner.requireRoom(toLeave: path, survey, outside: folder.file.space())
        if let other = try site.parent.names().first(where: { $0 != site.name && $0 != "lost+found" }) {
            let isSnapshot = other.hasPrefix(ReservedName.attemptPrefix)
            throw ScrubJayError.cannotConvert(
                path, "its volume also holds \(isSnapshot ? "the snapshot of an attempt" : other.description)",
                isSnapshot ? "revert once that attempt has ended" : "mount the image by hand, and move that out")
        }
        let work = try makeWork()
        try underlay.seal(true)
        let copy = try work.makeTree(Name.target, label: nil, as: path)
        try TreeCopier(from: data, to: copy, meter: meter) { _ in }.run()
        try Placeholder().finishDirectories(of: copy, like: data)
        try survey.requireUnchanged()
        try underlay.seal(false)
        try folder.rename(Underlay.imageName, to: Name.retired, in: work)
    }

    /// Wipes the plain files, which are the old tree or an unfinished copy.
    private func settleInVolume() throws {
        let work = try folder.openDirectory(Underlay.workName)
        try wiper.wipe(tree: Name.target, in: work)
        if try has(Name.source) {
            let old = try work.openDirectory(Name.source, label: path)
            try underlay.seal(false)
            // At once, so that no program starts on what the wipe has not reached yet.
            if try !TreeMover(old: folder, new: old, isLeftOut: Self.isWorkingName).rename() { try drain(folder) }
            try underlay.seal(true)
            try drain(old)
            // A program may have got in before the seal.
            try underlay.seal(false)
            try drain(folder)
            try work.remove(Name.source, isDirectory: true)
        }
        try removeWork()
        try underlay.seal(true)
    }

    /// Destroys the image, which is a draft or has been copied.
    private func settleOutside() throws {
        let work = try folder.openDirectory(Underlay.workName)
        if try has(Name.retired) {
            reservation = try reservation ?? Underlay.reserve(Name.retired, in: work)
            if try has(Name.target) { try publish(work.openDirectory(Name.target), from: work) }
            try wipeImage(in: work)
        }
        top = nil
        for name in [Name.source, Name.draft] {
            guard let kind = try work.status(of: name)?.kind else { continue }
            try work.remove(name, isDirectory: kind == .directory)
        }
        try removeWork()
    }

    private func publish(_ copy: Directory, from work: Directory) throws {
        try underlay.seal(false)
        guard try TreeMover(old: copy, new: folder).rename() else {
            throw ScrubJayError(
                .conflict,
                "\(path.appending(try copy.names().first ?? "")) was made during the conversion, and the data of that name waits in \(copy.path)",
                hint: "move the new one away, then repeat the command")
        }
        try folder.resemble(copy, keeping: DirectoryLabel.attributeName)
        try work.remove(Name.target, isDirectory: true)
        try work.sync()
    }

    /// Only what the volume has written is overwritten. The rest was reserved, and has never held its data.
    private func wipeImage(in work: Directory) throws {
        let image = try work.openFile(Name.retired, writable: true)
        if try !image.lock(.exclusive, wait: false) {
            // This run, or one that waits for it, still has a directory open there.
            try Underlay.top(of: Name.retired, in: work, as: path, lender: nil).file.makeFileSystemReadOnly()
        }
        try wiper.overwrite(image, in: work)
        try image.truncate(to: 0)
        try work.remove(Name.retired)
    }

    /// Wipes what has its copy in the volume. Whatever has been written since is set aside there.
    private func drain(_ old: Directory) throws {
        let data = try openTree()
        let copies = Tree(root: data)
        var copied: [TreeCopier.Original] = []
        var late: BytePath?
        try Tree(root: old).forEachEntry(except: Self.isWorkingName) { entry in
            guard entry.status.kind != .directory else { return }
            let (own, twin) = (entry.status.stamp, try copies.entry(at: entry.path)?.status.stamp)
            let isSame =
                twin?.kind == own.kind && twin?.modified == own.modified
                && (twin?.size == own.size || own.kind != .regular)
            if isSame || ReservedName.isReserved(entry.name) {
                copied.append((entry.path, entry.status))
            } else {
                late = entry.path
            }
        }
        try wiper.wipe(copied, in: old)
        guard let late else {
            return try TreeMover(old: old, new: data, isLeftOut: Self.isWorkingName).removeEmptied(wiper: wiper)
        }
        let place = Aside.name.appending(String(try Aside.lastNumber(in: data) + 1).bytePath)
        try TreeMover(old: old, new: copies.directory(at: place, creating: true), isLeftOut: Self.isWorkingName).copy(
            wiper: wiper, meter: meter)
        latecomers.append(
            ScrubJayError(
                .conflict,
                "\(path.appending(late)) was written after the directory had been copied, and is set aside in \(path.appending(place))",
                hint: "stop the program; under 'scrubjay run', take over what it wrote"))
    }

    private func inside(_ body: (TreeReplacer) throws -> Void) throws {
        guard let site = try site() else { return }
        let replacer = TreeReplacer(at: site, options: options, meter: meter)
        defer {
            locks += replacer.locks
            wiper.note(replacer.wiper.assurance)
        }
        try body(replacer)
    }

    /// Nil unless a volume holds the data.
    private func site() throws -> ConversionSite? {
        guard try underlay.hasImage else { return nil }
        let top = try top ?? underlay.top(lender: loans)
        self.top = top
        return try ConversionSite(inVolume: top)
    }

    private func has(_ name: BytePath) throws -> Bool {
        try underlay.hasWork && folder.openDirectory(Underlay.workName).status(of: name) != nil
    }

    private func makeWork() throws -> Directory {
        try underlay.seal(false)
        let work = try folder.makeTree(Underlay.workName, label: nil)
        try folder.sync()
        return work
    }

    private func removeWork() throws {
        try underlay.seal(false)
        try folder.remove(Underlay.workName, isDirectory: true)
        try folder.sync()
    }
}
