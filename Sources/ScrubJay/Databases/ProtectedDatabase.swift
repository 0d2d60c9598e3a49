import FoundationEssentials
import Synchronization

/// A connection to a protected database, which is in SQLCipher 4's format. Calls from several threads take turns.
///
/// For class `complete`, each call throws `locked` while the device is locked.
public final class ProtectedDatabase: Sendable {
    /// What a column or a parameter holds.
    public enum Value: Equatable, Sendable {
        /// SQL's NULL.
        case null
        /// A whole number.
        case integer(Int64)
        /// A floating-point number.
        case real(Double)
        /// A text.
        case text(String)
        /// Bytes.
        case blob(Data)

        init(_ stored: SQLValue) {
            switch stored {
            case .null: self = .null
            case .integer(let number): self = .integer(number)
            case .real(let number): self = .real(number)
            case .text(let bytes): self = .text(String(decoding: bytes, as: UTF8.self))
            case .blob(let bytes): self = .blob(Data(bytes))
            }
        }

        var stored: SQLValue {
            switch self {
            case .null: .null
            case .integer(let number): .integer(number)
            case .real(let number): .real(number)
            case .text(let text): .text(Array(text.utf8))
            case .blob(let data): .blob(Array(data))
            }
        }
    }

    /// Used only under the mutex.
    private struct Open: @unchecked Sendable {
        let connection: SQLiteConnection

        var unfinishedTransaction: ScrubJayError? {
            guard connection.isInTransaction else { return nil }
            return ScrubJayError(
                .sql, "\(connection.path) is being closed with a transaction open, whose changes are not committed",
                hint: "commit it or roll it back first; transaction { } does that")
        }

        /// Some failures end the transaction by themselves.
        func rollBack() throws { if connection.isInTransaction { _ = try connection.query("ROLLBACK", []) } }
    }

    /// The database's class.
    public let protection: ProtectionClass

    private let gate: @Sendable () throws -> Void
    private let state: Mutex<Open?>
    /// Held for the whole of a transaction, so that no other thread's statement becomes a part of it.
    private let turn: RecursiveLock = RecursiveLock()

    init(
        _ connection: SQLiteConnection, protection: ProtectionClass, gate: @escaping @Sendable () throws -> Void
    ) {
        self.protection = protection
        self.gate = gate
        state = Mutex(Open(connection: connection))
    }

    deinit {
        guard let error = state.withLock({ $0?.unfinishedTransaction }) else { return }
        // Nothing can be thrown from here, and the rows must not vanish without a word.
        try? File.standardError.write(Array("scrubjay: error: \(error)\n".utf8), at: nil)
    }

    /// Lends the `sqlite3 *` handle of the system's SQLite. `body` must not close it or call this object.
    public func withHandle<Outcome>(_ body: (OpaquePointer) throws -> Outcome) throws -> Outcome {
        try withConnection { try body($0.handle) }
    }

    /// Runs SQL, and returns the rows.
    ///
    /// - Parameters:
    ///   - sql: One statement, or without values several.
    ///   - values: For its `?` parameters.
    /// - Throws: `sql`, `busy`, `locked` or `damaged`.
    @discardableResult
    public func execute(_ sql: String, _ values: [Value] = []) throws -> [[Value]] {
        try withConnection { try $0.query(sql, values.map(\.stored)) }.map { $0.map(Value.init) }
    }

    /// Runs `body` in one transaction, and either commits that or throws. Other threads wait for its end.
    ///
    /// ```swift
    /// try database.transaction {
    ///     try database.execute("UPDATE accounts SET balance = balance - 5 WHERE name = 'ann'")
    ///     try database.execute("UPDATE accounts SET balance = balance + 5 WHERE name = 'bob'")
    /// }
    /// ```
    ///
    /// - Throws: What `body` or the commit throws, with all of it rolled back; `sql` inside another transaction.
    @discardableResult
    public func transaction<Outcome>(_ body: () throws -> Outcome) throws -> Outcome {
        try turn.withLock {
            try execute("BEGIN IMMEDIATE")
            do {
                let outcome = try body()
                try execute("COMMIT")
                return outcome
            } catch {
                try state.withLock { try $0?.rollBack() }
                throw error
            }
        }
    }

    /// Closes the connection. Releasing the object does so too, but cannot throw.
    ///
    /// - Throws: `sql` if a transaction is open. The connection then stays open, to commit or roll back.
    public func close() throws {
        try turn.withLock {
            try state.withLock { state in
                if let error = state?.unfinishedTransaction { throw error }
                try state?.connection.close()
                state = nil
            }
        }
    }

    package func run(scriptIn file: File, row: SQLScript.RowHandler) throws {
        try withConnection {
            var script = SQLScript(on: $0)
            try script.run(contentsOf: file, row: row)
        }
    }

    func withConnection<Outcome>(_ body: (SQLiteConnection) throws -> Outcome) throws -> Outcome {
        try gate()
        var result: Result<Outcome, any Error> = .failure(
            ScrubJayError(.usage, "the database is closed", hint: "open it again"))
        turn.withLock {
            state.withLock { state in if let open = state { result = Result { try body(open.connection) } } }
        }
        return try result.get()
    }
}
