import ScrubJayFiles
import ScrubJayFindings
import ScrubJayFormats
import ScrubJayProtect
import ScrubJayTrees
import ScrubJayVault

/// Answers the questions about one file's findings, and gives its content after an edit.
final class FileFindings<Source: TreeFile>: FindingFacts {
    let file: ExaminedContent<Source>
    private let masking: Masking
    private var cachedFindings: [Finding]?
    private var cachedMask: (edit: Edit, content: ByteSource)?

    init(of file: ExaminedContent<Source>, masking: Masking) {
        self.file = file
        self.masking = masking
    }

    /// As the file is, with its name and attributes.
    func all() throws -> [Finding] {
        let findings = try cachedFindings ?? masking.counting(file.vantage(file.source).findings())
        cachedFindings = findings
        return findings
    }

    func withSidecars() throws -> [Finding] {
        try all() + masking.counting(file.sidecars().flatMap { try file.vantage($0).findings() })
    }

    func masking(after earlier: Edit?, columns: [String]) throws -> Edit? {
        if let obstacle = file.obstacleToEditing, !columns.isEmpty { throw obstacle }
        // An edit would lose the mark of a value that this run does not know.
        guard file.obstacleToEditing == nil, try !isMarked() else { return nil }
        switch (try file.form(), earlier) {
        case (.plainDatabase, nil): return try maskingCells(after: [], columns: columns)
        case (.plainDatabase, .rebuilding(let sql, _)): return try maskingCells(after: sql, columns: columns)
        case (.plain, nil) where !columns.isEmpty: return try maskingTable(columns)
        case (.plain, nil): return try maskingContent(afterRemoving: [], nil)
        case (.plain, .removing(let keyPaths, let dialect)): return try maskingContent(afterRemoving: keyPaths, dialect)
        case _ where !columns.isEmpty: throw ScrubJayError.cannotEditProtected(file.fullPath, as: .mask)
        case (_, nil), (_, .empty), (_, .removing), (_, .masking), (_, .rebuilding): return nil
        }
    }

    func remain(after edit: Edit?) throws -> Bool {
        let left: [Finding] =
            switch edit {
            case nil: try withSidecars().filter { !$0.isInOwnHeader }
            case .removing, .masking: try edit.map { try examine(content(after: $0)) } ?? []
            case .rebuilding(sql: [], masks: []): try inCommittedRows().filter { !$0.isRemnant }
            case .rebuilding: try withSidecars().isEmpty ? [] : edit.map(leftByStatements) ?? []
            case .empty: []
            }
        return try left.contains { !isSpared($0) && !$0.isDoubtfulCode } || remainsInHeader()
    }

    func canLoseMembers() throws -> Bool {
        try masking.wipesMembers && !all().isEmpty && all().allSatisfy { $0.isInArchive && $0.member != nil }
    }

    func isMarked() throws -> Bool { try all().contains(where: \.isCopyMark) }

    func isOutdatedBytecode(orHasSecret: Bool) throws -> Bool {
        guard file.path.pythonSource != nil else { return false }
        if masking.followed.outdates(file.fullPath) { return true }
        return try orHasSecret && file.path.parent.name == "__pycache__" && all().contains { $0.severity == .high }
    }

    /// Those that the fate takes away, as far as they have been looked for. A changed file's signature is named.
    func taken(by fate: Fate) throws -> [Finding] {
        if case .replace = fate {
            for signature in try file.source.regularSiblings([".asc", ".sig"].map(file.path.name.adding)) {
                masking.notes.add(brokenSignature: signature.fullPath)
            }
            if ["tgz", "whl", "jar", "deb", "gem", "crate", "nupkg"].contains(file.path.suffixes.last ?? "") {
                masking.notes.warn(
                    of: file.fullPath, "the package has changed; renew its checksum in any lock file that pins it")
            }
        }
        return switch fate {
        case .keep, .fail: []
        case .drop: cachedFindings ?? []
        case .replace(let edit, _): edit.action == .mask ? (cachedFindings ?? []).filter(\.isMaskable) : []
        }
    }

    func content(after edit: Edit) throws -> ByteSource {
        if let cachedMask, cachedMask.edit == edit { return cachedMask.content }
        switch edit {
        case .empty: return .memory([])
        case .removing(let keyPaths, _): return try content(without: keyPaths)
        case .masking(_, _, let columns) where !columns.isEmpty:
            return try maskedTable(columns) ?? file.source.content()
        case .masking(let keyPaths, _, _): return try masked(afterRemoving: keyPaths) ?? content(without: keyPaths)
        case .rebuilding(let sql, let masks): return try rebuilt(after: sql + masks)
        }
    }

    /// In place an archive is the only copy of its other members, and is not wiped for the sake of one.
    private func isSpared(_ finding: Finding) -> Bool { masking.isInPlace && finding.isInArchive }

    private func leftByStatements(_ edit: Edit) throws -> [Finding] {
        do { return try examine(content(after: edit)) } catch let error as ScrubJayError where error.code == .sql {
            // The edit itself fails in the same way, and nothing is wiped for that.
            return []
        }
    }

    private func maskingContent(afterRemoving keyPaths: [String], _ dialect: Dialect?) throws -> Edit? {
        guard try !all().isEmpty else { return nil }
        let edit = Edit.masking(afterRemoving: keyPaths, dialect)
        guard let content = try masked(afterRemoving: keyPaths) else {
            // In place, attributes change only with their file. A copy writes them anew in any case.
            return try masking.isInPlace && masking.masksAnyAttribute(of: file.source.file()) ? edit : nil
        }
        cachedMask = (edit, content)
        return edit
    }

    private func maskingTable(_ columns: [String]) throws -> Edit? {
        guard let content = try maskedTable(columns) else { return nil }
        cachedMask = (.masking(afterRemoving: [], nil, columns: columns), content)
        return cachedMask?.edit
    }

    private func maskedTable(_ columns: [String]) throws -> ByteSource? {
        try naming(file.fullPath) {
            let content = try file.source.content()
            let ahead = try all().contains { $0.mayBeSecret || $0.isFollowed } ? nil : masking.tableAhead
            let table =
                try ahead?.take(for: file.source, columns: columns, notingIn: masking.notes)
                ?? ColumnMasking(columns, masking: masking).masked(content, named: file.path)
            // The stand-in for a password's hash may look like a password.
            return try masking.masked(table ?? content, findings: table.map(examine) ?? all(), from: vantage()) ?? table
        }
    }

    private func masked(afterRemoving keyPaths: [String]) throws -> ByteSource? {
        let rest = try content(without: keyPaths)
        return try naming(file.fullPath) {
            try masking.masked(rest, findings: keyPaths.isEmpty ? all() : examine(rest), from: vantage())
        }
    }

    private func maskingCells(after sql: [String], columns: [String]) throws -> Edit? {
        guard try !all().isEmpty || !file.sidecars().isEmpty || !columns.isEmpty else { return nil }
        if let obstacle = try file.obstacleToRebuilding() {
            guard columns.isEmpty else {
                throw ScrubJayError(.unsupported, "\(file.fullPath): its columns cannot be masked: \(obstacle)")
            }
            return nil
        }
        var database = try file.databaseFiles().committedBytes()
        var masks = try ColumnMasking(columns, masking: masking).updates(for: database)
        if !masks.isEmpty {
            database = try DatabaseRebuilder.bytes(
                of: file.databaseFiles(), after: [DatabaseRebuilder.masksFollow] + masks,
                scratch: file.scratch ?? Directory.temporary(), meter: file.meter)
        }
        if case let findings = try masks.isEmpty ? inCommittedRows() : examine(database), !findings.isEmpty {
            masks += try masking.masker(at: vantage().place, for: findings).statements(for: database)
        }
        guard !masks.isEmpty else { return nil }
        try file.requireRebuildable()
        return .rebuilding(sql: sql, masks: [DatabaseRebuilder.masksFollow] + masks)
    }

    private func inCommittedRows() throws -> [Finding] {
        guard try !file.sidecars().isEmpty else { return try all().filter { !$0.isInOwnHeader } }
        return try examine(file.databaseFiles().committedBytes())
    }

    /// A name cannot be masked. An attribute can, and is if the file's findings are.
    private func remainsInHeader() throws -> Bool {
        if let mark = try all().first(where: \.isCopyMark) { return !isSpared(mark) }
        guard try all().contains(where: { $0.isInOwnHeader && !$0.isRenamable }) else { return false }
        return !masking.masksAttributes || masking.rules.censor.path(file.path.name) != file.path.name
    }

    private func content(without keyPaths: [String]) throws -> ByteSource {
        guard !keyPaths.isEmpty else { return try file.source.content() }
        return .memory(try naming(file.fullPath) { try file.document().removing(keyPaths) })
    }

    private func rebuilt(after statements: [String]) throws -> ByteSource {
        let files = try file.databaseFiles()
        let result = try file.scratch?.createUnnamedFile() ?? File(inMemory: file.fullPath)
        try DatabaseRebuilder.redact(
            files, statements: statements, into: result, scratch: file.scratch ?? Directory.temporary(),
            walMode: DatabaseRebuilder.isInWALMode(files), meter: file.meter)
        return try ByteSource(result)
    }

    private func examine(_ content: ByteSource) throws -> [Finding] { try masking.counting(vantage().examine(content)) }

    /// New content has come from where the old has.
    private func vantage() throws -> Vantage {
        var vantage = try file.vantage(file.source)
        if let finding = try all().first(where: { !$0.isInOwnHeader }) { vantage.place.provenance = finding.provenance }
        return vantage
    }
}

extension Finding {
    /// Whether it is in the name or the attributes of the file itself, and not in those of a member.
    var isInOwnHeader: Bool { isInHeader && member == nil }
}
