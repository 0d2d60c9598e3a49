internal import CScrubJaySQLite
import ScrubJayFiles

extension SQLiteConnection {
    /// The error for a result code that SQLite has just returned.
    func error(for code: Int32) -> ScrubJayError {
        let isCurrent = sqlite3_errcode(handle) & 0xFF == code & 0xFF
        let cause: String = Self.withoutLiterals(
            String(cString: isCurrent ? sqlite3_errmsg(handle) : sqlite3_errstr(code)))
        // When SQLite cannot get a lock to see whether its schema is stale, it says "no such table".
        switch system?.wasRefused == true ? SQLITE_BUSY : code & 0xFF {
        case SQLITE_BUSY:
            return ScrubJayError(
                .busy, "\(path) is locked by another connection", hint: "wait for it or stop it, then try again")
        case SQLITE_CORRUPT, SQLITE_NOTADB:
            return .damagedDatabase(path, cause)
        // SQLITE_READONLY_DBMOVED
        case SQLITE_READONLY where sqlite3_extended_errcode(handle) == SQLITE_READONLY | 4 << 8:
            return .replacedDatabase(path)
        case SQLITE_READONLY:
            return .readOnlyDatabase(path)
        case SQLITE_INTERRUPT:
            return .cancelled
        case SQLITE_AUTH:
            return ScrubJayError(
                .sql, "\(path): \(cause)", hint: "ATTACH and VACUUM INTO cannot reach other files from here")
        case SQLITE_NOMEM, SQLITE_IOERR, SQLITE_CANTOPEN:
            return ScrubJayError(.io, "\(path): \(cause)", hint: "check free memory and the device")
        default:
            return ScrubJayError(.sql, "\(path): \(cause)", hint: "check the statement")
        }
    }

    /// SQLite quotes the text that it stumbled on, which may be a secret. Only a keyword is let through.
    static func withoutLiterals(_ message: String) -> String {
        let bytes = Array(message.utf8)
        let isQuote: (UInt8) -> Bool = { $0 == UInt8(ascii: "\"") || $0 == UInt8(ascii: "'") }
        guard let first = bytes.firstIndex(where: isQuote), let last = bytes.lastIndex(where: isQuote) else {
            return message.printable
        }
        let quoted = String(decoding: bytes[first..<last].dropFirst(), as: UTF8.self)
        if sqlite3_keyword_check(quoted, Int32(clamping: quoted.utf8.count)) != 0 { return message.printable }
        let rest: [UInt8] = first < last ? Array(bytes[(last + 1)...]) : []
        return Array(bytes[..<first]).escaped(forTerminal: true) + "..." + rest.escaped(forTerminal: true)
    }
}

extension ScrubJayError {
    static func replacedDatabase(_ path: BytePath) -> ScrubJayError {
        ScrubJayError(.changed, "\(path) was moved or replaced while it was open", hint: "open it again")
    }
}
