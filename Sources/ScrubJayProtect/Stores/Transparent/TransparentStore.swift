import ScrubJayFiles
import ScrubJayFindings
import ScrubJayPolicy
import ScrubJayTrees
import ScrubJayVault

/// Directories that the kernel encrypts, and that any program can use while they are open.
struct TransparentStore: Store {
    func migrating(_ file: some FileFacts, under ruling: Ruling?) throws -> Decision? {
        guard ruling.protecting?.isTransparent == true else { return nil }
        throw ScrubJayError.cannotConvert(
            file.fullPath, "it is a file, and only a directory can be transparent",
            "make its rule match the directory itself, as /data does")
    }

    func planMigration(in context: PlanningContext, after walk: WalkSummary) throws {
        try requireClasses(context, of: walk.transparent)
        for path in try walk.closedDirectory == nil ? context.conversions().forgetRenamed() : [] {
            let error = ScrubJayError(
                .conflict,
                "\(context.container.root.path.appending(path)) should be a transparent directory, and is not",
                hint:
                    "check that its volume is mounted; if it is gone, make it anew, or have 'scrubjay revert' forget it"
            )
            context.builder.skip(path.isEmpty ? "." : path, as: .convert, "the home has it on record", error: error)
        }
    }

    func planRevert(in context: PlanningContext, after walk: WalkSummary) throws {
        let conversions = try context.conversions()
        for (path, _) in conversions.lost where walk.unexamined == nil {
            // An interrupted reset leaves a plain directory in its volume.
            let isInVolume = try path.isEmpty && ImageVolume.isMount(context.container.root)
            try conversions.add(
                isInVolume ? conversions.assess(path, from: nil, to: nil) : Conversion(way: .recordOnly), at: path)
        }
    }

    func planRotation(in context: PlanningContext, after walk: WalkSummary) throws {
        for path in try walk.unexamined == nil ? context.conversions().forgetRenamed() : [] {
            let error = ScrubJayError(
                .conflict,
                "\(context.container.root.path.appending(path)) should be a transparent directory, and is not",
                remedy: .convertAgain)
            context.builder.skip(path.isEmpty ? "." : path, as: .convert, "it may need the old keys", error: error)
        }
    }

    func dependent(on keys: KeysInQuestion) throws -> BytePath? {
        let root = keys.app.container.root
        if try HalfConverted.site(at: root.path) != nil { return root.path }
        if let kept = try keys.app.container.keptTrees(of: keys.app.identity.app).first { return kept }
        guard let label = try DirectoryLabel(on: root), try depends(label, on: keys) else { return nil }
        return root.path
    }

    func depends(_ entry: StoredFile, on keys: KeysInQuestion) throws -> Bool {
        if ConversionSite.isWorkingName(entry.name) { return true }
        guard let label = try DirectoryLabel(on: entry.entry) ?? keys.strays.label(of: entry.entry) else {
            return false
        }
        return try depends(label, on: keys)
    }

    /// Its content cannot be authenticated. Opening it shows that the home has its key.
    static func check(directory path: BytePath, label: DirectoryLabel, in check: StoreCheck) throws {
        let container = check.app.container
        check.report.setAside += try Aside.files(in: Tree(root: container.root).directory(at: path)).map(path.appending)
        check.report.directories.append(try container.loans.describe(label, at: path, on: container.root))
    }

    func checkRecords(in check: StoreCheck) throws {
        let faults = try DirectoryOpener(store: check.app).recorded().faults()
        check.report.problems += faults.map { Problem(path: $0.path, error: $0.error) }
    }

    private func depends(_ label: DirectoryLabel, on keys: KeysInQuestion) throws -> Bool {
        let app = keys.app.identity.app
        guard label.app == app else { throw ScrubJayError.unknownKey("", app.name) }
        return try keys.age == .all || !keys.probe.areNew(for: label)
    }

    /// A directory whose class nobody has named gets that of the best-protected data that goes into it.
    private func requireClasses(_ context: PlanningContext, of zones: [PathRules.Zone]) throws {
        var floors: [BytePath: ProtectionClass] = [:]
        for (path, protection, _) in zones {
            let needed = Set(context.builder.decryptingSteps(in: path).flatMap(\.instruction.traits.keyClasses))
            let strongest = needed.map(\.directoryClass).max { $0.isWeaker(than: $1) }
            if let strongest, protection.isWeaker(than: strongest) { floors[path] = strongest }
        }
        guard !floors.isEmpty else { return }
        guard !context.classFloors.isEmpty else { throw StrongerClassesNeeded(floors: floors) }
        context.builder.warn("data of a stronger class gets the one that is named for its transparent directory")
    }
}

/// Thrown to have a migration planned again, with these classes for its transparent directories.
struct StrongerClassesNeeded: Error {
    let floors: [BytePath: ProtectionClass]
}

extension KeyClass {
    /// The weakest class of a directory that can be opened only when this key can be had.
    fileprivate var directoryClass: ProtectionClass {
        switch self {
        case .complete, .unlessOpen, .passcodeSet: .complete
        case .sinceBoot: .untilFirstUnlock
        case .always: .alwaysAvailable
        }
    }
}
