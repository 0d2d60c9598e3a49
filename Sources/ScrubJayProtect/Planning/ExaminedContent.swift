import ScrubJayFiles
import ScrubJayFindings
import ScrubJayFormats
import ScrubJayPolicy
import ScrubJayTrees
import ScrubJayVault

/// Answers the questions about a file's content, in the same way for every kind of tree.
package class ExaminedContent<Source: TreeFile>: ContentFacts {
    package let source: Source
    package let meter: Meter
    /// Where a database's working copy lies. With nil, that is the temporary directory.
    package let scratch: Directory?
    private let keys: KeyProbe?
    /// The scanner's rules are compiled only if something must be scanned.
    package let vantage: (Source) throws -> Vantage
    private var cachedSidecars: [Source]?
    /// The one that its rule has named.
    private(set) var dialect: Dialect?
    private var cachedDocument: EditableDocument?
    private var cachedEntries: (selection: EntrySelection, entries: [LiftedEntry], rest: [UInt8])?
    private var cachedObstacle: String??

    package init(
        _ source: Source, keys: KeyProbe? = nil, scratch: Directory?, meter: Meter,
        vantage: @escaping (Source) throws -> Vantage
    ) {
        self.source = source
        self.keys = keys
        self.scratch = scratch
        self.meter = meter
        self.vantage = vantage
    }

    package var path: BytePath { source.path }
    package var fullPath: BytePath { source.fullPath }
    package var size: Int64 { source.size }
    package var obstacleToEditing: ScrubJayError? { source.obstacleToEditing }

    package func form() throws -> StoredForm { try source.form() }
    package func role() throws -> FileRole { try source.role() }

    package func sidecars() throws -> [Source] {
        let sidecars = try cachedSidecars ?? source.sidecars()
        cachedSidecars = sidecars
        return sidecars
    }

    package func databaseFiles() throws -> DatabaseFiles { try source.databaseFiles(with: sidecars()) }

    package func mayHoldDeletedRows() throws -> Bool {
        try !sidecars().isEmpty || SQLiteFile.holdsDeletedData(source.content(), name: fullPath)
    }

    package func isRedacted(by sql: [String]) throws -> Bool {
        guard try sidecars().isEmpty else { return false }
        var key: DatabaseKey?
        if case .database(let salt) = try source.protection() {
            key = try keys?.attempt { try $0.databaseKey(salt, path: fullPath) }
            guard key != nil else { return false }
        }
        do {
            return try DatabaseRebuilder.isRedacted(
                DatabaseFiles(main: source.file(), key: key), statements: sql,
                scratch: scratch ?? Directory.temporary(), meter: meter)
        } catch let error as ScrubJayError where error.code != .cancelled {
            // The edit meets the same error, and reports it.
            return false
        }
    }

    package func requireRebuildable() throws {
        if let obstacle = obstacleToEditing { throw obstacle }
        guard try form() == .plainDatabase, let cause = try obstacleToRebuilding() else { return }
        throw ScrubJayError.cannotRebuild(fullPath, cause)
    }

    package func obstacleToRebuilding() throws -> String? {
        let obstacle = try cachedObstacle ?? DatabaseRebuilder.obstacle(databaseFiles())
        cachedObstacle = .some(obstacle)
        return obstacle
    }

    package func keyPaths(_ selection: EntrySelection) throws -> [String] {
        try selected(selection).entries.map(\.keyPath)
    }

    /// The selected entries, and the document without them. So an edit that would fail is known before any change.
    func selected(_ selection: EntrySelection) throws -> (entries: [LiftedEntry], rest: [UInt8]) {
        if let cachedEntries, cachedEntries.selection == selection {
            return (cachedEntries.entries, cachedEntries.rest)
        }
        dialect = selection.dialect
        let document = try document()
        return try naming(fullPath) {
            let wanted = try selection.keys.map(document.removable) ?? vantage(source).secrets(in: document)
            let entries = try wanted.compactMap(document.entry)
            didSelect(entries)
            try document.requireUnambiguous(entries.map(\.keyPath))
            let rest = try document.removing(entries.map(\.keyPath))
            cachedEntries = (selection, entries, rest)
            return (entries, rest)
        }
    }

    /// Comes before any message can name their keys.
    func didSelect(_ entries: [LiftedEntry]) {}

    package func document() throws -> EditableDocument {
        let document = try cachedDocument ?? readDocument()
        cachedDocument = document
        return document
    }

    private func readDocument() throws -> EditableDocument {
        guard case .protectedFile(_, isOurs: true) = try form() else {
            return try EditableDocument(source.content(), at: fullPath, name: path, dialect: dialect)
        }
        let document = try keys?.attempt {
            try EditableDocument(protected: source.file(), keys: $0, name: path, dialect: dialect)
        }
        guard let document else {
            throw ScrubJayError(.locked, "\(fullPath) cannot be edited while it is locked", remedy: .unlock)
        }
        return document
    }
}
