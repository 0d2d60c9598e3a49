import ScrubJayFormats
import ScrubJayPolicy
import ScrubJayTrees
import ScrubJayVault

/// SQLite databases that are encrypted page by page, and stay live under their own names.
struct DatabaseStore: Store {
    private static let reason: String = "a protected database"

    func migrating(_ file: some FileFacts, under ruling: Ruling?) throws -> Decision? {
        guard let protecting = ruling.protecting, let reason = ruling?.reason else { return nil }
        switch try file.form() {
        case .plainDatabase: return try protectDatabase(file, protecting, reason: reason)
        case .protectedDatabase(let protection, isOurs: true):
            return try upgradeDatabase(file, from: protection, protecting)
        // What is not whole pages only happens to start like a database of ours.
        case .protectedDatabase: return file.size % 512 == 0 ? .unreadable(file) : nil
        case .plain, .protectedFile, .misnamedProtectedFile, .foreignAge: return nil
        }
    }

    func reverting(_ file: some FileFacts) throws -> Decision? {
        guard case .protectedDatabase(let protection, let isOurs) = try file.form() else { return nil }
        let obstacle = try isOurs ? file.obstacleToCheckpoint() : file.unknownKeyError()
        let work = Work.unprotectDatabase(protection)
        return Decision(.change(.unprotect, work, reason: Self.reason, sidecars: .absorbed, obstacle: obstacle))
    }

    func rotating(_ file: some FileFacts) throws -> Decision? {
        guard case .protectedDatabase(let protection, _) = try file.form() else { return nil }
        let work = Work.upgradeDatabase(from: protection, to: protection)
        let obstacle = try file.obstacleToCheckpoint()
        return Decision(.change(.rotate, work, reason: Self.reason, sidecars: .absorbed, obstacle: obstacle))
    }

    func depends(_ entry: StoredFile, on keys: KeysInQuestion) throws -> Bool {
        guard entry.entry.status.kind == .regular, case .database = try entry.protection() else { return false }
        return try keys.cover(entry)
    }

    func check(_ file: StoredFile, in check: StoreCheck) throws {
        guard case .database(let salt) = try file.protection() else { return }
        let strays = try file.straySidecars()
        guard strays.isEmpty else { return check.note(strays: strays, of: file) }
        check.meter.expect(file.size)
        let key = try check.keys.databaseKey(salt, path: file.fullPath)
        try SQLiteConnection(directory: file.entry.directory, name: file.name, access: .inspect, key: key)
            .authenticate(meter: check.meter)
        check.report.files += 1
    }

    func plaintext(of file: StoredFile, with keys: Plaintexts) throws -> ByteSource? {
        guard case .database(let salt) = try file.protection(), try keys.files.holds(salt.isUnder) else { return nil }
        try keys.requireKey(salt.protection)
        let key = try keys.files.databaseKey(salt, path: file.fullPath)
        return try file.databaseFiles(with: file.sidecars(), key: key).committedBytes()
    }

    private func protectDatabase(_ file: some FileFacts, _ protecting: Protecting, reason: String) throws -> Decision {
        if try file.hasProtectedTwin() { return try AgeFileStore.protect(file, protecting, reason: reason) }
        if let cause = try obstacleToConverting(file, protecting) {
            return try AgeFileStore.protect(file, protecting, reason: Instruction.reason(forKeepingAsFiles: cause))
        }
        let work = Work.protectDatabase(protecting.protection)
        return Decision(.change(.protect, work, reason: "\(reason); it stays a live database", sidecars: .absorbed))
    }

    private func obstacleToConverting(_ file: some FileFacts, _ protecting: Protecting) throws -> String? {
        if !protecting.rebuilds { return "its rule says so" }
        if protecting.protection == .completeUnlessOpen { return "a live one cannot be complete-unless-open" }
        if try file.obstacleToCheckpoint() != nil { return "it has sidecars and another hard link" }
        return try file.obstacleToConverting()
    }

    private func upgradeDatabase(_ file: some FileFacts, from protection: ProtectionClass, _ protecting: Protecting)
        throws
        -> Decision
    {
        guard let named = protecting.namedClass, protection.isWeaker(than: named) else { return .keep }
        // A live database cannot be complete-unless-open, so it gets the next class up.
        let work = Work.upgradeDatabase(from: protection, to: named == .completeUnlessOpen ? .complete : named)
        let obstacle = try file.obstacleToCheckpoint()
        return Decision(.change(.upgrade, work, reason: Decision.raisedReason, sidecars: .absorbed, obstacle: obstacle))
    }
}
