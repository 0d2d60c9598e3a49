import ScrubJayFiles
import ScrubJayFindings
import ScrubJayFormats
import ScrubJayPolicy
import ScrubJayTrees
import ScrubJayVault

/// Files that are encrypted one by one, each as `NAME.age`.
struct AgeFileStore: Store {
    /// Its sidecars, if it is a database, are protected in the same way.
    static func protect(_ file: some FileFacts, _ protecting: Protecting, reason: String) throws -> Decision {
        let hasTwin = try file.hasProtectedTwin()
        return Decision(
            .change(
                .protect, .protect(protecting.protection),
                reason: hasTwin ? "a protected copy exists; the original goes only if they match" : reason,
                sidecars: .shared, obstacle: try file.obstacleToRenaming()))
    }

    /// Re-encrypts a file that was written while the device was locked, unless its rule asks for that class.
    static func upgrade(_ file: some FileFacts, _ protecting: Protecting?) throws -> Decision {
        guard file.path.plainName != nil, case .protectedFile(let protection, let isOurs) = try file.form() else {
            return .keep
        }
        guard isOurs else { return .underAnotherKey }
        guard protection == .completeUnlessOpen, protecting?.protection != .completeUnlessOpen else { return .keep }
        let work = Work.upgrade(from: protection, to: .complete)
        return Decision(.change(.upgrade, work, reason: "written as complete-unless-open", sidecars: .untouched))
    }

    func migrating(_ file: some FileFacts, under ruling: Ruling?) throws -> Decision? {
        guard let ruling else { return try Self.upgrade(file, nil) }
        switch ruling.action {
        case .protect(let protecting): return try self.protecting(file, protecting, reason: ruling.reason)
        case .lift, .redact: return try file.form().isAgeFileWithLabel ? Self.upgrade(file, nil) : nil
        case .keep, .mask, .truncate, .wipe: return nil
        }
    }

    func reverting(_ file: some FileFacts) throws -> Decision? {
        switch try file.form() {
        case .protectedFile(let protection, let isOurs):
            let obstacle = isOurs ? nil : file.unknownKeyError()
            return Decision(
                .change(.unprotect, .unprotect(protection), reason: Self.reason, sidecars: .shared, obstacle: obstacle))
        case .misnamedProtectedFile(isOurs: true): throw ScrubJayError.lostSuffix(file.fullPath)
        case .foreignAge where file.mayBeOurs:
            let error = ScrubJayError(
                .locked, "cannot tell whether \(file.fullPath) is under one of the app's keys", remedy: .unlock)
            return Decision(.refuse(.unprotect, reason: "an age file that another program wrote", error))
        case .plain, .foreignAge:
            return try file.damageToHeader().map { Decision(.refuse(.unprotect, reason: Self.reason, $0)) }
        case .misnamedProtectedFile, .plainDatabase, .protectedDatabase: return nil
        }
    }

    func rotating(_ file: some FileFacts) throws -> Decision? {
        try file.classOfFile().map {
            Decision(.change(.rotate, .upgrade(from: $0, to: $0), reason: Self.reason, sidecars: .untouched))
        }
    }

    func depends(_ entry: StoredFile, on keys: KeysInQuestion) throws -> Bool {
        guard entry.entry.status.kind == .regular else { return false }
        switch try entry.protection() {
        case .database: return false
        case .file: return try keys.cover(entry)
        case .plain, .plainDatabase, .foreignAge:
            if let damage = try entry.damage() { throw damage }
            return entry.mayBeOurs
        }
    }

    func check(_ file: StoredFile, in check: StoreCheck) throws {
        switch try file.protection() {
        case .file(let label):
            try checkForPlainRivals(of: file, in: check)
            check.meter.expect(file.size)
            try check.keys.reader(of: file.file(), label: label).readAll { try check.meter.advance(Int64($0.count)) }
            check.report.files += 1
        case .plain: if let error = try file.lossOfMagic(keyIDs: [check.keys.id()].compactMap { $0 }) { throw error }
        case .foreignAge: if file.name.plainName != nil { try check.keys.requireForeign(file.file()) }
        case .plainDatabase, .database: break
        }
    }

    func plaintext(of file: StoredFile, with keys: Plaintexts) throws -> ByteSource? {
        let label: FileLabel? =
            switch try file.protection() {
            case .file(let label): label
            case .foreignAge: try keys.files.impliedLabel(of: file.file())
            case .plain, .plainDatabase, .database: nil
            }
        guard let label, try keys.files.holds({ $0 == label.keyID }) else { return nil }
        try keys.requireKey(label.protection)
        let reader = try keys.files.reader(of: file.file(), label: label)
        return .computed(size: reader.size) { count, offset in try reader.bytes(offset..<offset + Int64(count)) }
    }

    private static let reason: String = "a protected file"

    private func protecting(_ file: some FileFacts, _ protecting: Protecting, reason: String) throws -> Decision {
        switch try file.form() {
        case .plain, .plainDatabase, .protectedDatabase: try Self.protect(file, protecting, reason: reason)
        case .protectedFile(_, isOurs: false): .unreadable(file)
        case .protectedFile(let protection, isOurs: true): try raising(file, from: protection, protecting)
        case .misnamedProtectedFile(isOurs: true):
            Decision(.refuse(.protect, reason: "the app would not find it", .lostSuffix(file.fullPath)))
        case .misnamedProtectedFile: Decision(.skip(reason: "somebody else's protected file"))
        case .foreignAge: Decision(.skip(reason: "somebody else's age file"))
        }
    }

    private func raising(_ file: some FileFacts, from protection: ProtectionClass, _ protecting: Protecting) throws
        -> Decision
    {
        guard let named = protecting.namedClass, protection != .completeUnlessOpen, protection.isWeaker(than: named)
        else {
            return try Self.upgrade(file, protecting)
        }
        let work = Work.upgrade(from: protection, to: named)
        return Decision(.change(.upgrade, work, reason: Decision.raisedReason, sidecars: .untouched))
    }

    /// A program would read a plain twin instead of the protected file, or take in a log that was left beside it.
    private func checkForPlainRivals(of file: StoredFile, in check: StoreCheck) throws {
        guard let name = file.name.plainName else { return }
        let directory = file.entry.directory
        guard try directory.status(of: name) != nil else {
            return check.note(
                strays: try file.regularSiblings(Sidecar.names(of: name)).filter { try $0.holdsPages() }, of: file)
        }
        let error = ScrubJayError(
            .conflict, "\(directory.path.appending(name)) lies beside its protected twin \(file.fullPath)",
            remedy: .chooseWinner)
        check.report.problems.append(Problem(path: file.path.parent.appending(name), error: error))
    }
}
