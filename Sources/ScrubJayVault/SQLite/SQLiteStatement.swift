internal import CScrubJaySQLite
import ScrubJayFiles

/// A value in a database. Text is UTF-8, or whatever bytes were stored as text.
package enum SQLValue: Equatable, Sendable {
    case null
    case integer(Int64)
    case real(Double)
    case text([UInt8])
    case blob([UInt8])
}

/// A prepared statement. It must be released before its connection closes.
final class SQLiteStatement {
    let handle: OpaquePointer

    init(_ handle: OpaquePointer) { self.handle = handle }

    deinit { sqlite3_finalize(handle) }

    var columns: Range<Int32> { 0..<sqlite3_column_count(handle) }

    var columnNames: [String] { columns.map { sqlite3_column_name(handle, $0).map(String.init(cString:)) ?? "" } }

    /// Returns SQLite's result code.
    func bind(_ values: [SQLValue]) -> Int32 {
        guard values.count == sqlite3_bind_parameter_count(handle) else { return SQLITE_RANGE }
        // SQLITE_TRANSIENT, a macro that Swift cannot import.
        let copy = unsafeBitCast(-1, to: sqlite3_destructor_type.self)
        for (index, value) in zip(Int32(1)..., values) {
            let code: Int32 =
                switch value {
                case .null: sqlite3_bind_null(handle, index)
                case .integer(let number): sqlite3_bind_int64(handle, index, number)
                case .real(let number): sqlite3_bind_double(handle, index, number)
                // A null pointer would bind NULL.
                case .text([]): sqlite3_bind_text(handle, index, "", 0, copy)
                case .blob([]): sqlite3_bind_zeroblob(handle, index, 0)
                case .blob(let bytes): sqlite3_bind_blob64(handle, index, bytes, UInt64(bytes.count), copy)
                case .text(let bytes):
                    bytes.withUnsafeBytes {
                        sqlite3_bind_text64(
                            handle, index, $0.baseAddress?.assumingMemoryBound(to: CChar.self), UInt64($0.count), copy,
                            UInt8(SQLITE_UTF8))
                    }
                }
            if code != SQLITE_OK { return code }
        }
        return SQLITE_OK
    }

    func reset() {
        sqlite3_reset(handle)
        sqlite3_clear_bindings(handle)
    }

    func value(_ column: Int32) -> SQLValue {
        switch sqlite3_column_type(handle, column) {
        case SQLITE_INTEGER: .integer(sqlite3_column_int64(handle, column))
        case SQLITE_FLOAT: .real(sqlite3_column_double(handle, column))
        case SQLITE_TEXT: .text(bytes(sqlite3_column_text(handle, column), column))
        case SQLITE_BLOB: .blob(bytes(sqlite3_column_blob(handle, column), column))
        default: .null
        }
    }

    /// The column as the `sqlite3` shell prints it, or nil for NULL.
    func text(_ column: Int32) -> [UInt8]? {
        switch sqlite3_column_type(handle, column) {
        case SQLITE_NULL: nil
        case SQLITE_BLOB: bytes(sqlite3_column_blob(handle, column), column)
        default: bytes(sqlite3_column_text(handle, column), column)
        }
    }

    private func bytes(_ start: UnsafeRawPointer?, _ column: Int32) -> [UInt8] {
        Array(UnsafeRawBufferPointer(start: start, count: start == nil ? 0 : Int(sqlite3_column_bytes(handle, column))))
    }
}
