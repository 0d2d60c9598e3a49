import ScrubJayFiles

/// Converts databases between plain and protected form. Only `checkpoint` writes to a source.
///
/// `unsupported` means that the source cannot be rebuilt faithfully, and the message says why. A meter advances by about
/// the database's size in each call, and by twice that in `redact`, which rebuilds and verifies.
package enum DatabaseRebuilder {
    /// Why the source cannot be rebuilt, as far as its schema and sidecars tell. A protected one always can be.
    package static func obstacle(_ source: DatabaseFiles) throws -> String? {
        guard source.key == nil else {
            _ = try source.committed().storedHeader()
            return nil
        }
        do {
            try SQLiteConnection(source.committed()).checkSchema()
            return nil
        } catch let error as ScrubJayError where error.isAboutContent {
            return error.reason(about: source.main.path)
        }
    }

    /// The size that a plain database has once it is protected. Its pages hold less then, so it may be several times as
    /// large. Nil if it cannot be rebuilt.
    package static func protectedSize(_ source: DatabaseFiles, meter: Meter) throws -> Int64? {
        do {
            return try DatabaseCopier.copy(source.committed().watched(by: meter), to: nil)
        } catch let error as ScrubJayError where error.isAboutContent {
            return nil
        }
    }

    package static func isInWALMode(_ source: DatabaseFiles) throws -> Bool {
        try faithfully(source) { try DatabaseHeader.isWAL(source.committed().storedHeader()) }
    }

    /// Writes the committed rows into an empty file, which the caller then syncs and verifies.
    package static func rebuild(
        _ source: DatabaseFiles, into file: File, key: DatabaseKey?, walMode: Bool, meter: Meter
    ) throws {
        try faithfully(source) {
            let original = try source.committed().watched(by: meter)
            let target = try DatabaseStorage(writing: file, key: key, walMode: walMode)
            do {
                try vacuum(original, into: target)
            } catch let error as ScrubJayError where error.isAboutContent && source.key?.layout == .version4 {
                // An app may have given it a collation of its own. Its pages already have the layout that any target
                // takes, so they are copied as they are. One that fails authentication fails here again.
                try target.truncate(to: 0)
                try original.counting { try original.eachPage(target.write) }
            }
        }
    }

    /// Throws unless the copy is sound and holds exactly the source's schema, settings and rows.
    package static func verify(_ copy: File, key: DatabaseKey?, against source: DatabaseFiles, meter: Meter) throws {
        try faithfully(source) {
            let original = try source.committed().watched(by: meter)
            let rebuilt = try DatabaseFiles(main: copy, key: key).committed().watched(by: meter)
            if source.key != nil, try original.hasSamePages(as: rebuilt) { return try meter.advance(original.size()) }
            try compare(rebuilt, with: original)
        }
    }

    /// Writes what the sidecars have committed into the main file, durably. They can then be moved away in any order.
    ///
    /// Until they are, they still say the same, so a crash at any instant changes nothing that a reader sees.
    package static func checkpoint(_ source: DatabaseFiles) throws {
        let pending: PendingPages? = try faithfully(source) { try source.pending(source.codec()) }
        let main = DiskStorage(source.main, content: source.key == nil ? .plainDatabase : .ciphertext)
        // With nothing pending, a writer may still have died between its last write and its sync.
        try pending?.apply(to: main) ?? main.sync()
    }

    /// Throws `damaged` unless every page is authentic. A plain database gets SQLite's integrity check instead.
    package static func authenticate(_ source: DatabaseFiles, meter: Meter) throws {
        try SQLiteConnection(source.committed()).authenticate(meter: meter)
    }

    static func vacuum(_ original: DatabaseStorage, into target: DatabaseStorage) throws {
        try SQLiteConnection(original).checkSchema()
        // A copy would drop what only a damaged tree leads to. A wrong index shows later, in the copy's own check,
        // but for a protected source that is too late to choose the other way.
        try SQLiteConnection(original).checkIntegrity(ofIndexes: original.codec != nil)
        if target.codec != nil {
            guard try original.storedHeader().dropFirst(DatabaseHeader.reserveOffset).first ?? 0 <= PageCodec.reserve
            else { throw ScrubJayError.unfaithful(original.path, "an extension keeps data in each of its pages") }
        }
        _ = try original.counting { try DatabaseCopier.copy(original, to: target) }
    }

    static func compare(_ rebuilt: DatabaseStorage, with original: DatabaseStorage) throws {
        let expected = try original.counting { try DatabaseContents(SQLiteConnection(original)) }
        let connection = try SQLiteConnection(rebuilt)
        try connection.checkIntegrity(ofIndexes: true)
        if let difference = try DatabaseContents(connection).difference(from: expected) {
            throw ScrubJayError.unfaithful(original.path, "a copy differs in \(difference)")
        }
    }

    /// Damage to a plain source is a reason to keep its bytes as they are. In a protected one it is an error.
    static func faithfully<Value>(_ source: DatabaseFiles, _ body: () throws -> Value) throws -> Value {
        do {
            return try body()
        } catch let error as ScrubJayError where error.isAboutContent && source.key == nil {
            throw ScrubJayError.unfaithful(source.main.path, error.reason(about: source.main.path))
        }
    }
}

extension DatabaseStorage {
    fileprivate func hasSamePages(as other: DatabaseStorage) throws -> Bool {
        struct Difference: Error {}
        guard try size() == other.size() else { return false }
        do {
            try eachPage { page, offset in
                guard try page.hasSameBytes(as: other.read(count: page.count, at: offset)) else { throw Difference() }
            }
            return true
        } catch is Difference {
            return false
        }
    }
}

extension ScrubJayError {
    private static let unfaithfulWords: String = " cannot be rebuilt faithfully: "

    static func unfaithful(_ path: BytePath, _ reason: String) -> ScrubJayError {
        ScrubJayError(.unsupported, "\(path)\(unfaithfulWords)\(reason)", hint: "protect it as files instead")
    }

    package static func cannotRebuild(_ path: BytePath, _ cause: String) -> ScrubJayError {
        ScrubJayError(
            .unsupported, "\(path) cannot be rebuilt, so deleted rows may remain in it: \(cause)",
            hint:
                "change it with its app's own SQLite; or, if nothing in it is to go, have a rule keep it with \"rebuild\": false. A rule that wipes it destroys all of it"
        )
    }

    /// Whether the cause lies in the database, and not in the machine or the moment.
    var isAboutContent: Bool { code == .damaged || code == .sql || code == .unsupported }

    /// The message without its subject.
    func reason(about path: BytePath) -> String {
        for (start, replacement) in [("\(path)\(Self.unfaithfulWords)", ""), ("\(path): ", ""), ("\(path) ", "it ")]
        where message.hasPrefix(start) {
            return replacement + message.dropFirst(start.count)
        }
        return message
    }
}
