import ScrubJayFiles
import ScrubJayTrees
import ScrubJayVault

/// Replaces a directory with a copy under another key, or under none. Its name never leads to half a tree.
///
/// The working names are the journal, so `finish` can complete or clear away whatever a run has left.
final class TreeReplacer: DirectoryReplacer {
    let wiper: TreeWiper
    private let site: ConversionSite
    private let meter: Meter
    private let options: Plan.Options
    private(set) var locks: [Directory] = []

    private var parent: Directory { site.parent }

    init(at site: ConversionSite, options: Plan.Options, meter: Meter) {
        self.site = site
        self.meter = meter
        self.options = options
        wiper = TreeWiper(options: options, meter: meter)
    }

    func label() throws -> DirectoryLabel? { try site.label() }
    func openTree() throws -> Directory { try site.open(site.name) }
    func isSplit() throws -> Bool { try site.isSplit() }
    func keyHolder() throws -> Directory? { try parent.openShell(".") }

    func replace(as conversion: Conversion, with label: DirectoryLabel?, lend: (Directory) throws -> Void) throws {
        try lend(parent.openShell("."))
        try conversion.way == .wholeCopy ? replaceWhole(with: label) : replaceInBatches(with: label)
    }

    func finishUnhurried() throws { try TreeReplacer(at: site, options: options, meter: Meter()).finish() }

    /// Copies all of it, exchanges the two trees, and wipes the old one.
    private func replaceWhole(with label: DirectoryLabel?) throws {
        let old = try site.open(site.name)
        let survey = try TreeSurvey(of: old, meter: meter)
        let new = try makeTree(site.copy, label: label)
        try TreeCopier(from: old, to: new, meter: meter) { _ in }.run()
        try Placeholder().finishDirectories(of: new, like: old)
        try survey.requireUnchanged()
        try exchange(with: site.copy)
        do {
            try survey.requireUnchanged()
        } catch let error as ScrubJayError where error.code != .cancelled {
            throw try keepOldTree(because: error)
        }
        try wiper.wipe(tree: site.copy, in: parent)
    }

    /// Puts a placeholder in the directory's place, and then moves the files.
    private func replaceInBatches(with label: DirectoryLabel?) throws {
        let old = try site.open(site.name)
        _ = try TreeSurvey(of: old, meter: meter)
        try Placeholder(for: old).write(as: site.source, in: parent)
        _ = try makeTree(site.target, label: label)
        try parent.file.syncFileSystem()
        try exchange(with: site.source)
        do {
            _ = try TreeSurvey(of: old, meter: meter)
        } catch {
            // A program got in first, and nothing has moved yet.
            try exchange(with: site.source)
            throw error
        }
        try finish()
    }

    func finish() throws {
        // A run that was killed may have made an exchange that has not reached the device.
        try parent.sync()
        if try site.isSplit() { try move() }
        guard try site.kind(of: site.name) == .directory else { throw inTheWay() }
        try wiper.wipe(tree: site.copy, in: parent)
        if try site.kind(of: site.source) == .directory {
            guard try site.kind(of: site.target) == .regular else { throw inTheWay() }
            try wiper.wipe(tree: site.source, in: parent)
        }
        // What is left is the placeholder, and a target into which nothing has been moved.
        for name in [site.target, site.source] {
            if let kind = try site.kind(of: name) { try parent.remove(name, isDirectory: kind == .directory) }
            try parent.sync()
        }
    }

    func discardFiles(except stays: (Entry) throws -> Bool) throws {
        guard try site.isSplit() else { return }
        for half in [site.source, site.target] {
            let root = try site.open(half)
            var doomed: [TreeCopier.Original] = []
            try Tree(root: root).walk { entry in
                if try stays(entry) { return false }
                if entry.status.kind != .directory { doomed.append((entry.path, entry.status)) }
                return true
            } failed: {
                throw $1
            }
            try wiper.wipe(doomed, in: root)
        }
    }

    private func move() throws {
        // A deploy script may have put an empty directory in the placeholder's place.
        if try site.kind(of: site.name) == .directory, try parent.openShell(site.name).isEmpty() {
            try parent.remove(site.name, isDirectory: true)
        }
        if try site.kind(of: site.name) == nil { try Placeholder().write(as: site.name, in: parent) }
        guard try site.kind(of: site.name) == .regular, let placeholder = try Placeholder(parent.openFile(site.name))
        else {
            throw inTheWay()
        }
        let old = try site.open(site.source)
        let new = try site.open(site.target)
        locks += try [new.lockIfFree()].compactMap { $0 }
        try TreeCopier(from: old, to: new, meter: meter) { [wiper] in try wiper.wipe($0, in: old) }.run()
        // After the exchange the old tree is wiped, so a file that has appeared in it must be noticed now.
        try Tree(root: old).requireEmptied { ReservedName.isReserved($0.name) }
        try placeholder.finishDirectories(of: new, like: old)
        try exchange(with: site.target)
    }

    private func makeTree(_ name: BytePath, label: DirectoryLabel?) throws -> Directory {
        let tree = try parent.makeTree(name, label: label, as: site.path)
        locks += try [tree.lockIfFree()].compactMap { $0 }
        return tree
    }

    private func exchange(with other: BytePath) throws {
        try parent.exchange(site.name, other)
        try parent.sync()
    }

    /// Moves the old tree to a name that nothing wipes, and returns the error that says so.
    private func keepOldTree(because error: ScrubJayError) throws -> ScrubJayError {
        let kept = (site.keptPrefix + (try [UInt8].random(count: 4).hex)).bytePath
        try parent.rename(site.copy, to: kept)
        try parent.sync()
        return ScrubJayError(
            .conflict,
            "\(site.path) was used just as it was exchanged for its copy, so the old tree is kept at \(parent.path.appending(kept)) (\(error.message))",
            remedy: .mergeKeptTree)
    }

    private func inTheWay() -> ScrubJayError {
        ScrubJayError(
            .conflict,
            "\(site.path) was replaced during its conversion, and its data lies beside it under names that start with \(ReservedName.prefix)",
            hint:
                "if it was renamed, rename it back; if something else has its name, move that away; then repeat the command"
        )
    }
}
