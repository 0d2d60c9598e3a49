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

        fileprivate init(_ stored: SQLValue) {
            switch stored {
            case .null: self = .null
            case .integer(let number): self = .integer(number)
            case .real(let number): self = .real(number)
            case .text(let bytes): self = .text(String(decoding: bytes, as: UTF8.self))
            case .blob(let bytes): self = .blob(Data(bytes))
            }
        }

        fileprivate var stored: SQLValue {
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
    }

    /// The database's class.
    public let protection: ProtectionClass

    private let gate: @Sendable () throws -> Void
    private let state: Mutex<Open?>

    init(
        _ connection: SQLiteConnection, protection: ProtectionClass, gate: @escaping @Sendable () throws -> Void
    ) {
        self.protection = protection
        self.gate = gate
        state = Mutex(Open(connection: connection))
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

    /// Closes the connection. Releasing the object does so too, but cannot report a failure.
    public func close() throws {
        try state.withLock { state in
            try state?.connection.close()
            state = nil
        }
    }

    package func run(scriptIn file: File, row: SQLScript.RowHandler) throws {
        try withConnection {
            var script = SQLScript(on: $0)
            try script.run(contentsOf: file, row: row)
        }
    }

    private func withConnection<Outcome>(_ body: (SQLiteConnection) throws -> Outcome) throws -> Outcome {
        try gate()
        var result: Result<Outcome, any Error> = .failure(
            ScrubJayError(.usage, "the database is closed", hint: "open it again"))
        state.withLock { state in if let open = state { result = Result { try body(open.connection) } } }
        return try result.get()
    }
}
