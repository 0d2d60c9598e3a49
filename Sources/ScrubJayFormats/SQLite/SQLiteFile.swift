import ScrubJayFiles

/// What can be told about a SQLite database without the SQLite library, and without changing a byte.
package enum SQLiteFile {
    /// Whether a file that begins with `head` is a plain SQLite database. It takes 16 bytes to tell.
    package static func hasMagic(_ head: [UInt8]) -> Bool { head.starts(with: "SQLite format 3\0".utf8) }
}
