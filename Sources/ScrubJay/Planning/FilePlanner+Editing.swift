import Glibc
import ScrubJayFormats

/// The steps that change what is inside a file.
extension FilePlanner {
    /// Returns whether the file will be gone.
    func planEditing(_ file: Candidate, _ rule: Policy.Rule, lifts: Bool) throws -> Bool {
        let action: Plan.Step.Action = lifts ? .lift : .redact
        do {
            switch try file.protection() {
            case .file where command == .migrate: try planUpgrade(file, rule)
            case .database where lifts: break
            case .database(let salt) where salt.isUnder(keyID: keyID):
                try planRedactingRows(file, rule, salt.protection)
            case .file, .database, .foreignAge: cannotEdit(file, as: action, rule)
            case .plainDatabase where !lifts: try planRedactingRows(file, rule, nil)
            case .plain, .plainDatabase: return try planEditingKeys(file, rule, action: action)
            }
        } catch let error as ScrubJayError where error.code != .cancelled {
            if builder.plan.options.wipesFindings, try hasFindings(file) { return wipe(file, Self.findingsRemain) }
            builder.leave(file.entry.path, as: action, rule.reason, error: error)
        }
        return false
    }

    /// For a file that no rule changes. Returns whether it will be gone.
    func planSanitizing(_ file: Candidate, _ rule: Policy.Rule?) throws -> Bool {
        guard rule?.rebuilds != false else { return false }
        guard case .plainDatabase = try file.protection() else {
            return try rule == nil && builder.plan.options.wipesFindings && hasFindings(file)
                && wipe(file, Self.findingsRemain)
        }
        let sidecars: [Candidate] = try file.sidecars()
        let obstacle: ScrubJayError? = try obstacleToRebuilding(file, sidecars)
        if rule == nil, builder.plan.options.wipesFindings,
            try obstacle == nil
                ? hasFindings(afterRebuilding: file, sidecars) : ([file] + sidecars).contains(where: hasFindings)
        {
            return wipe(file, Self.findingsRemain)
        }
        guard try !sidecars.isEmpty || obstacle != nil || SQLiteFile.holdsDeletedData(file.file()) else { return false }
        let main: Instruction = instruction(
            .rebuild, .rebuild(sql: [], protection: nil), "a database that may hold deleted rows")
        add(main, file, sidecars: sidecars, as: absorbed, failure: obstacle)
        return false
    }

    func planPuttingBack(in tree: Tree) throws {
        guard let device: Device = builder.plan.device, let app: KeyOwner = builder.plan.app else { return }
        var lifted: [BytePath: [Keychain.Item]] = [:]
        var (stored, damaged): ([Keychain.Item], [ScrubJayError]) = ([], [])
        do {
            (stored, damaged) = try Keychain(owner: app, device: device).sortedEntries()
        } catch let error as ScrubJayError where error.code == .damaged || error.code == .unknownKey {
            damaged = [error]
        }
        for error in damaged { builder.leave("keychain.db", as: .putBack, "it may hold a lifted secret", error: error) }
        for item in stored where item.isLifted {
            lifted[BytePath(bytes: item.id.name), default: []].append(item)
        }
        for (path, items) in lifted.sorted(by: { $0.key < $1.key }) {
            let main: Instruction = Instruction(.putBack, .putBack(items), "secrets that migrate lifted")
            do {
                let parent: Directory? = try ignoring(ENOENT) { try tree.directory(at: path.confined().parent) }
                guard let parent, let status: FileStatus = try parent.status(of: path.name) else {
                    builder.add(main, path: path, in: .closing)
                    continue
                }
                builder.add([
                    (main, Entry(path: path, status: status, directory: parent), try parent.openFile(path.name))
                ])
            } catch {
                builder.leave(path, as: .putBack, main.reason, error: ScrubJayError(error))
            }
        }
    }

    private static let findingsRemain: String = "findings would remain in it"

    private func planEditingKeys(_ file: Candidate, _ rule: Policy.Rule, action: Plan.Step.Action) throws -> Bool {
        guard rule.sql.isEmpty || rule.keys != nil || action == .lift || file.entry.status.size == 0 else {
            throw ScrubJayError(
                .unsupported, "\(file.label) is not a SQLite database", hint: "'sql' is for databases only")
        }
        let document: EditableDocument = try EditableDocument(file: file.file(), name: file.entry.path)
        let keys: [String] = try naming(file.label) {
            try (rule.keys ?? finder().scanner.secretKeyPaths(in: document)).filter {
                try document.entry(at: $0) != nil
            }
        }
        let rest: [UInt8] = try naming(file.label) { try document.removing(keys) }
        if command == .sanitize, builder.plan.options.wipesFindings,
            try counts(
                finder().findings(in: .memory(rest), path: file.entry.path, database: nil, meter: meter).findings)
        {
            return wipe(file, Self.findingsRemain)
        }
        if action == .lift, let wanted: [String] = rule.keys, keys.count < wanted.count {
            try warn(ofAbsent: wanted, found: keys, in: file)
        }
        if !keys.isEmpty {
            add(
                Instruction(
                    action, .edit(keys: keys, lifting: action == .lift ? rule.accessibility : nil), rule.reason), file)
        }
        return false
    }

    /// A key that is neither in the file nor in the keychain is likely a slip in the policy.
    private func warn(ofAbsent wanted: [String], found: [String], in file: Candidate) throws {
        guard let device: Device = builder.plan.device, let app: KeyOwner = builder.plan.app else { return }
        let stored = try storedItems ?? Set(Keychain(owner: app, device: device).sortedEntries().items.map(\.id))
        storedItems = stored
        for key in wanted
        where !found.contains(key)
            && !stored.contains(Keychain.ItemID(service: file.entry.path.bytes, account: Array(key.utf8)))
        {
            builder.plan.warnings.append("\(file.entry.path) has no value at '\(key.printable)' to lift")
        }
    }

    private func planRedactingRows(_ file: Candidate, _ rule: Policy.Rule, _ protection: ProtectionClass?) throws {
        guard !rule.sql.isEmpty else {
            throw ScrubJayError(
                .unsupported, "\(file.label) is a database", hint: "give its rule the 'sql' that redacts it")
        }
        let sidecars: [Candidate] = try file.sidecars()
        add(
            Instruction(.redact, .rebuild(sql: rule.sql, protection: protection), rule.reason), file,
            sidecars: sidecars,
            as: absorbed,
            failure: protection == nil ? try obstacleToRebuilding(file, sidecars) : obstacleToSettling(file, sidecars))
    }

    private func obstacleToRebuilding(_ file: Candidate, _ sidecars: [Candidate]) throws -> ScrubJayError? {
        try obstacleToSettling(file, sidecars)
            ?? DatabaseRebuilder.obstacle(file.databaseFiles(with: sidecars)).map {
                ScrubJayError(
                    .unsupported, "\(file.label) cannot be rebuilt, so deleted rows may remain in it: \($0)",
                    hint: "have a rule wipe it, or keep it with \"rebuild\": false")
            }
    }

    private func hasFindings(_ file: Candidate) throws -> Bool {
        try counts(finder().findings(in: file, meter: meter).findings)
    }

    private func hasFindings(afterRebuilding file: Candidate, _ sidecars: [Candidate]) throws -> Bool {
        let committed: ByteSource = try file.databaseFiles(with: sidecars).committedBytes()
        return try counts(
            finder().findings(in: committed, path: file.entry.path, database: nil, meter: meter).findings.filter {
                !$0.isRemnant
            })
    }

    private func counts(_ findings: [Finding]) -> Bool {
        findings.contains { $0.severity >= builder.plan.options.threshold }
    }
}
