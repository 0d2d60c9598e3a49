/// The outcome of authenticating all that an app has protected.
public struct CheckReport: Sendable {
    /// How many protected files and databases are sound.
    public internal(set) var files: Int = 0
    /// How many keychain items are sound.
    public internal(set) var items: Int = 0
    /// Each that is damaged, or could not be checked, as while it is locked. An item has the path `keychain.db`.
    public internal(set) var problems: [Problem] = []
}

extension AppContainer {
    /// Authenticates every protected file, database and keychain item, those of shared groups too, and changes nothing.
    ///
    /// Close the app's own SQLCipher and SQLite connections first: reading their files in this process drops their locks.
    public func check(progress: (@Sendable (WorkProgress) -> Void)? = nil) async throws -> CheckReport {
        try await Meter.run(progress: progress) { try check(meter: $0) }
    }

    package func check(meter: Meter, waits: Bool = true) throws -> CheckReport {
        let lock: Directory = try container.lock(.shared, wait: waits, meter: meter)
        defer { withExtendedLifetime(lock) {} }
        let keys: FileKeys = FileKeys(device: device, app: app)
        var (report, sound): (CheckReport, Int) = (CheckReport(), 0)
        report.problems = try container.forEachFile(meter: meter) {
            if try authenticate($0, keys, meter) { sound += 1 }
        }
        report.files = sound
        func attempt(_ body: () throws -> Void) throws {
            do {
                try body()
            } catch let error as ScrubJayError
                where !error.endsInspection
            {
                report.problems.append(Problem(path: "keychain.db", error: error))
            }
        }
        var items: Int = 0
        try attempt(keychain.checkIntegrity)
        for owner in try [app] + device.withHome(.shared, { try $0.owners() }).filter(\.isGroup) {
            let keychain: Keychain = Keychain(owner: owner, device: device)
            var (sound, damaged): ([Keychain.Item], [ScrubJayError]) = ([], [])
            try attempt { (sound, damaged) = try keychain.sortedEntries() }
            for error in damaged { try attempt { throw error } }
            for item in sound { try attempt { if try keychain.secret(item.id) != nil { items += 1 } } }
        }
        report.items = items
        return report
    }

    /// Returns false for a file that is not ours.
    private func authenticate(_ file: Candidate, _ keys: FileKeys, _ meter: Meter) throws -> Bool {
        let hasSuffix: Bool = file.entry.name.removing(suffix: FileLabel.suffix) != nil
        switch try file.protection() {
        case .file(let label):
            meter.expect(file.entry.status.size)
            try keys.reader(of: file.file(), label: label).readAll { try meter.advance(Int64($0.count)) }
        case .database(let salt):
            meter.expect(file.entry.status.size)
            let key: DatabaseKey = try keys.databaseKey(salt, path: file.label)
            try SQLiteConnection(directory: file.entry.directory, name: file.entry.name, access: .inspect, key: key)
                .authenticate(meter: meter)
        case .plain where hasSuffix:
            throw ScrubJayError.damaged("it has the name of a protected file, but is not an age file").about(file.label)
        case .plain
        where try file.entry.status.size >= 4096 && keys.id()?.hasPrefix(file.file().read(count: 4, at: 4).hex) == true:
            throw ScrubJayError.damaged("it has the key id of a protected database, but not its magic").about(
                file.label)
        case .foreignAge where hasSuffix:
            try keys.requireForeign(file.file())
            return false
        default: return false
        }
        return true
    }
}
