import ScrubJayFormats

/// Rows as Swift values.
///
/// Numbers, `Bool`, `String`, `Data`, `UUID`, `URL` and enums of these are stored as they are, and a `Date` as UTC text to the
/// millisecond, which SQLite's date functions read. Anything else is stored as JSON text.
extension ProtectedDatabase {
    /// Runs one statement with Swift values for its `?` parameters.
    ///
    /// ```swift
    /// try database.execute("DELETE FROM notes WHERE written < ?", arguments: [lastYear])
    /// ```
    ///
    /// - Throws: `sql`, `busy`, `locked` or `damaged`.
    public func execute(_ sql: String, arguments: [(any Encodable)?]) throws { _ = try rows(sql, arguments: arguments) }

    /// The rows of a query, whose columns are read by name.
    ///
    /// ```swift
    /// for row in try database.rows("SELECT * FROM notes") { print(try row["body"] as String) }
    /// ```
    ///
    /// - Throws: As ``execute(_:arguments:)`` does.
    public func rows(_ sql: String, arguments: [(any Encodable)?] = []) throws -> [Row] {
        let values = try arguments.map { try Value(encoding: $0).stored }
        return try withConnection { try $0.namedRows(sql, values) }.map { Row(columns: $0, values: $1.map(Value.init)) }
    }

    /// The rows of a query as records, with a column for each property. A plain value, such as an `Int`, is the first column.
    ///
    /// ```swift
    /// let notes = try database.fetchAll(Note.self, "SELECT * FROM notes WHERE owner = ?", arguments: [name])
    /// ```
    ///
    /// - Throws: As ``execute(_:arguments:)`` does; `sql` too for a column that is missing or holds another type.
    public func fetchAll<Record: Decodable>(_ type: Record.Type, _ sql: String, arguments: [(any Encodable)?] = [])
        throws -> [Record]
    {
        try rows(sql, arguments: arguments).map { try $0.decode(type) }
    }

    /// The first row as a record. Nil if there is none, or if a plain value is asked for and that is NULL.
    ///
    /// - Throws: As ``fetchAll(_:_:arguments:)`` does.
    public func fetchOne<Record: Decodable>(_ type: Record.Type, _ sql: String, arguments: [(any Encodable)?] = [])
        throws -> Record?
    {
        guard let row = try rows(sql, arguments: arguments).first else { return nil }
        return try RowDecoder(row: row).record(type) ?? row.value(Record?.self, at: 0)
    }

    /// Adds a record to a table, with each property in the column of its name, and returns its row id.
    ///
    /// - Throws: As ``execute(_:arguments:)`` does; `usage` for a value that has no properties.
    @discardableResult
    public func insert(_ record: some Encodable, into table: String) throws -> Int64 {
        let columns = try RowEncoder.columns(of: record)
        let names = columns.map(\.name.sqlName).joined(separator: ", ")
        let marks = columns.map { _ in "?" }.joined(separator: ", ")
        return try withConnection {
            try $0.execute("INSERT INTO \(table.sqlName) (\(names)) VALUES (\(marks))", columns.map(\.value.stored))
            return $0.lastRowID
        }
    }
}
