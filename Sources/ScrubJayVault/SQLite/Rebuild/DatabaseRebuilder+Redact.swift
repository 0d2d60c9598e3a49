import ScrubJayFiles
import ScrubJayFormats

extension DatabaseRebuilder {
    /// The statements after this one change values and nothing else: no trigger runs, and keys that refer to them follow.
    package static let masksFollow: String = "-- masks"

    /// Among masks, keys do not follow from one of these to the next. Those statements change both ends of a key themselves.
    package static let keysApart: String = "-- keys apart"

    /// Begins a statement that is passed over if its table or a column is missing.
    private static let optional: String = "/* optional */"

    /// Runs statements on a working copy, rebuilds that into an empty file under the source's key, and verifies it.
    ///
    /// The working copy has no name, lies in `scratch` and is encrypted under a key that is never stored.
    package static func redact(
        _ source: DatabaseFiles, statements: [String], into file: File, scratch: Directory, walMode: Bool, meter: Meter
    ) throws {
        do {
            let work = try workingCopy(of: source, after: statements, scratch: scratch, meter: meter)
            try faithfully(source) {
                try vacuum(work, into: DatabaseStorage(writing: file, key: source.key, walMode: walMode))
                try compare(DatabaseFiles(main: file, key: source.key).committed().watched(by: meter), with: work)
            }
        } catch let error as ScrubJayError where error.code == .unsupported {
            throw ScrubJayError.cannotRebuild(source.main.path, error.reason(about: source.main.path))
        }
    }

    /// The working copy as those statements leave it, with the same row ids. For one thread at a time.
    package static func bytes(of source: DatabaseFiles, after statements: [String], scratch: Directory, meter: Meter)
        throws -> ByteSource
    {
        nonisolated(unsafe) let work = try workingCopy(of: source, after: statements, scratch: scratch, meter: meter)
        return .computed(size: try work.size()) { try work.read(count: $0, at: $1) }
    }

    /// Whether `redact` would leave every row as it is, and has no deleted ones to drop.
    package static func isRedacted(_ source: DatabaseFiles, statements: [String], scratch: Directory, meter: Meter)
        throws -> Bool
    {
        guard try !SQLiteFile.holdsDeletedData(source.committedBytes(), name: source.main.path) else { return false }
        let work = try workingCopy(of: source, after: statements, scratch: scratch, meter: meter)
        let before = try DatabaseContents(SQLiteConnection(source.committed().watched(by: meter)))
        return try DatabaseContents(SQLiteConnection(work)).difference(from: before) == nil
    }

    private static func workingCopy(
        of source: DatabaseFiles, after statements: [String], scratch: Directory, meter: Meter
    )
        throws -> DatabaseStorage
    {
        let (masks, statements) = (
            statements.drop { $0 != masksFollow }.dropFirst(), statements.prefix { $0 != masksFollow }
        )
        let work = DatabaseStorage(ScratchStorage(in: scratch), path: source.main.path, codec: nil).watched(by: meter)
        try faithfully(source) { try source.committed().watched(by: meter).eachPage(work.write) }
        let connection = try SQLiteConnection(work, scratch: scratch)
        try faithfully(source) { try connection.checkSchema() }
        connection.stop(with: meter)
        let script = statements.joined(separator: ";\n")
        let words = script.lowercased().filter { $0.isLetter || $0.isNumber }
        let declinesActions = ["off", "no", "false", "0"].contains { words.contains("pragmaforeignkeys" + $0) }
        let actions = try declinesActions ? nil : DeleteActions(watching: connection)
        for statement in statements {
            do {
                try SQLScript(on: connection).run(Array(statement.utf8)) { _ in }
            } catch let error as ScrubJayError where statement.hasPrefix(optional) && error.namesWhatIsAbsent {
                // This version of the database does not have what the statement is about.
            }
        }
        try actions?.carryOut()
        if !masks.isEmpty {
            try connection.requireNoIndexWithoutContent()
            do { try connection.runWithoutTriggers(masks) } catch let error as ScrubJayError where error.code == .sql {
                throw ScrubJayError(
                    .sql, "\(error.message), so its masks do not fit",
                    hint:
                        "give it a \"redact\" rule whose \"sql\" changes those cells, or give --wipe-findings without --mask"
                )
            }
        }
        try faithfully(source) {
            try connection.removeTraces()
            try connection.close()
        }
        return work
    }
}

extension SQLiteConnection {
    fileprivate func runWithoutTriggers(_ statements: ArraySlice<String>) throws {
        let triggers = try schema().filter { $0.type == "trigger" }
        // A schema whose keys lead nowhere cannot be checked, before or after.
        func brokenKeys() -> Int {
            statements.contains(DatabaseRebuilder.keysApart) ? (try? query("PRAGMA foreign_key_check").count) ?? 0 : 0
        }
        let before = brokenKeys()
        for (index, group) in statements.split(separator: DatabaseRebuilder.keysApart, omittingEmptySubsequences: false)
            .enumerated()
        where !group.isEmpty {
            try execute("PRAGMA foreign_keys = \(index.isMultiple(of: 2) ? "ON" : "OFF")")
            try transaction {
                try execute("PRAGMA defer_foreign_keys = ON")
                for trigger in triggers { try execute("DROP TRIGGER main.\(trigger.name.sqlName)") }
                for statement in group { try execute(statement) }
                for trigger in triggers { try execute(trigger.sql) }
            }
        }
        guard brokenKeys() <= before else {
            throw ScrubJayError(.sql, "\(path): a foreign key would lead nowhere")
        }
        try execute("PRAGMA foreign_keys = OFF")
    }

    /// Such an index cannot be rebuilt, so it would keep the words that are masked.
    fileprivate func requireNoIndexWithoutContent() throws {
        let tables = try schema().filter { $0.type == "table" }
        for table in tables where table.isVirtualTable {
            let options = table.sql.lowercased().filter { !$0.isWhitespace }
            guard options.contains("content=''") || options.contains(#"content="""#),
                let segments = tables.first(where: { [table.name + "_idx", table.name + "_segdir"].contains($0.name) }),
                try !query("SELECT 1 FROM \(segments.name.sqlName) LIMIT 1").isEmpty
            else { continue }
            throw ScrubJayError(
                .sql,
                "\(path) was not masked, since its contentless full-text index \(table.name.printable) would keep the values",
                hint: "give it a \"redact\" rule whose \"sql\" drops that table")
        }
    }

    /// Clears the live rows in which SQLite itself remembers deleted ones. A rebuild would carry those over.
    fileprivate func removeTraces() throws {
        let tables = try schema().filter { $0.type == "table" }
        let names = Set(tables.map(\.name))
        for name in tables.filter(\.isVirtualTable).map(\.name) {
            if names.contains(name + "_segdir") || names.contains(name + "_idx") {
                try reindexText(name)
            } else if names.contains(name + "_node") {
                try clearUnusedCells(name)
            }
        }
        // These hold samples of index keys.
        for name in names.intersection(["sqlite_stat2", "sqlite_stat3", "sqlite_stat4"]) {
            try execute("DELETE FROM \(name)")
        }
    }

    /// A full-text index keeps the words of a deleted row until its segments are merged.
    private func reindexText(_ name: String) throws {
        let command = "INSERT INTO \(name.sqlName)(\(name.sqlName)) VALUES (?)"
        do {
            try transaction { try execute(command, [.text(Array("rebuild".utf8))]) }
        } catch let error as ScrubJayError where error.code == .sql {
            // A contentless table has nothing to be rebuilt from.
            try execute(command, [.text(Array("optimize".utf8))])
        }
    }

    /// An R*Tree node is its depth, a count and cells, and keeps old cells past that count.
    private func clearUnusedCells(_ name: String) throws {
        let columns: (String) throws -> Int = { try self.query("PRAGMA table_info(\($0.sqlName))").count }
        // Auxiliary columns are stored in the rowid table, after its own two.
        let cellSize: Int = try 8 + 4 * (columns(name) - 1 - (columns(name + "_rowid") - 2))
        let nodes: String = (name + "_node").sqlName
        try transaction {
            for number in try query("SELECT nodeno FROM \(nodes)") {
                guard
                    case .blob(var node) = try query("SELECT data FROM \(nodes) WHERE nodeno = ?", number).first?.first,
                    node.count >= 4, cellSize > 8, case let used = 4 + Int(node.word(at: 0) & 0xFFFF) * cellSize,
                    used <= node.count
                else { throw ScrubJayError.damagedDatabase(path, "\(name.printable) has a malformed node") }
                node.withUnsafeMutableBytes { $0.zero(from: used) }
                try execute("UPDATE \(nodes) SET data = ? WHERE nodeno = ?", [.blob(node)] + number)
            }
        }
    }
}

extension ScrubJayError {
    fileprivate var namesWhatIsAbsent: Bool {
        code == .sql && (message.contains("no such table") || message.contains("no such column"))
    }
}
