import ScrubJayFiles

/// The home's list of the backups that it has written or restored. A backup cannot be read with its recipient alone,
/// so this is what tells whether a new one holds all the keys of one that it would replace.
package struct BackupLedger {
    /// What one backup covers.
    struct Contents {
        let owners: Set<String>
        let keyIDs: Set<String>
        /// How many of its items were lifted from files.
        let lifted: Int

        init(of backup: Backup) throws {
            owners = Set(backup.sections.map(\.owner.description))
            keyIDs = Set(try backup.sections.compactMap { try $0.keyID() })
            lifted = backup.sections.flatMap(\.secrets).count(where: \.item.isLifted)
        }

        fileprivate init(words: some Collection<String>) {
            lifted = words.first.flatMap { Int($0) } ?? .max
            owners = Set(words.filter { $0.contains("/") })
            keyIDs = Set(words.dropFirst()).subtracting(owners)
        }
    }

    private static let fileName: BytePath = "backups"
    private static let limit: Int = 256

    /// The oldest first.
    private var entries: [(digest: String, contents: Contents)] = []
    /// For a backup that was restored in part, or is not known to have been finished, the owners for which it counts.
    private var limits: [String: Set<String>] = [:]

    package init(in home: Home) throws {
        do {
            for (name, value) in try Record(.backups, name: Self.fileName, in: home.directory)?.fields ?? [] {
                let words = value.split(separator: " ").map(String.init)
                if name == "only" {
                    limits[words.first ?? ""] = Set(words.dropFirst())
                } else {
                    entries.append((words.first ?? "", Contents(words: words.dropFirst())))
                }
            }
        } catch let error as ScrubJayError where error.code == .damaged {
            // Every backup then counts as unknown, and none of those is ever destroyed.
        }
    }

    subscript(header: AgeHeader) -> Contents? {
        get throws {
            let digest = try Self.digest(header)
            return entries.last { $0.digest == digest }?.contents
        }
    }

    /// Whether any has the owner, with its present file keys if it has any.
    package func covers(_ owner: KeyOwner, in home: Home) throws -> Bool {
        let id = try KeySet.id(.files, of: owner, in: home)
        return entries.contains {
            (limits[$0] ?? $1.owners).contains(owner.description) && id.map($1.keyIDs.contains) != false
        }
    }

    func liftedCount(inLatestOf owner: KeyOwner) -> Int {
        entries.last { (limits[$0] ?? $1.owners).contains(owner.description) }?.contents.lifted ?? 0
    }

    /// From then on it counts for the `owners`, besides any that it counted for. Does nothing in a home that cannot be written.
    static func add(_ backup: Backup, header: AgeHeader, for owners: [KeyOwner], on device: Device) throws {
        try device.withHome(.exclusive) { home in
            var ledger = try BackupLedger(in: home)
            let (digest, contents) = try (digest(header), Contents(of: backup))
            let isKnown: Bool = try ledger[header] != nil
            guard !isKnown || ledger.limits[digest] != nil, home.directory.obstacleToWriting(".") == nil else { return }
            if !isKnown { ledger.entries.append((digest, contents)) }
            let counting: Set<String> = (ledger.limits[digest] ?? []).union(owners.map(\.description))
            ledger.limits[digest] = counting == contents.owners ? nil : counting
            var record = Record(.backups)
            for (digest, contents) in ledger.entries.suffix(limit) {
                record.add(
                    "backup",
                    ([digest, String(contents.lifted)] + contents.owners.sorted() + contents.keyIDs.sorted()).joined(
                        separator: " "))
                if let owners = ledger.limits[digest] {
                    record.add("only", ([digest] + owners.sorted()).joined(separator: " "))
                }
            }
            try home.directory.wipeLeftovers(of: fileName)
            try home.directory.store(record.serialized(), as: fileName, predecessor: .unlink)
        }
    }

    /// Each age file has a key of its own, so its header names it.
    private static func digest(_ header: AgeHeader) throws -> String { try SHA256.hash(header.bytes).prefix(16).hex }
}
