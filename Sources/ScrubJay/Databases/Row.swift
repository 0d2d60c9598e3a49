extension ProtectedDatabase {
    /// One row of a query.
    public struct Row: Equatable, Sendable {
        /// The names of the columns, in the query's order.
        public let columns: [String]
        /// What they hold.
        public let values: [Value]

        /// The first column of this name, in any case. Ask for an optional where it may be NULL.
        ///
        /// ```swift
        /// let body: String = try row["body"]
        /// ```
        ///
        /// - Throws: `sql` if there is no such column, or it holds another type.
        public subscript<Content: Decodable>(column: String) -> Content {
            get throws {
                guard let index = index(of: column) else {
                    throw ScrubJayError(
                        .sql, "the row has no column '\(column.printable)'", hint: column.suggestion(among: columns))
                }
                return try value(Content.self, at: index)
            }
        }

        /// The row as a record, with a column for each property. A plain value, such as an `Int`, is the first column.
        ///
        /// - Throws: As the subscript does.
        public func decode<Record: Decodable>(_ type: Record.Type) throws -> Record {
            try RowDecoder(row: self).record(type) ?? value(type, at: 0)
        }

        func index(of column: String) -> Int? {
            columns.firstIndex(of: column) ?? columns.firstIndex { $0.lowercased() == column.lowercased() }
        }

        func value<Content: Decodable>(_ type: Content.Type, at index: Int) throws -> Content {
            guard let content = values[index].decoded(as: type) else {
                throw ScrubJayError(
                    .sql,
                    "the column '\(columns[index].printable)' holds \(values[index].kind), which is no \("\(type)")",
                    hint: values[index] == .null
                        ? "read it as an optional" : "read it as the type that it was stored as")
            }
            return content
        }
    }
}

/// Gives a record its properties from the columns of their names.
struct RowDecoder: Decoder {
    private struct NoRecord: Error {}

    private struct Columns<Key: CodingKey>: KeyedDecodingContainerProtocol {
        let row: ProtectedDatabase.Row
        let codingPath: [any CodingKey] = []

        var allKeys: [Key] { row.columns.compactMap(Key.init) }

        func contains(_ key: Key) -> Bool { row.index(of: key.stringValue) != nil }
        func decodeNil(forKey key: Key) -> Bool {
            row.index(of: key.stringValue).map { row.values[$0] == .null } ?? true
        }
        func decode<Content: Decodable>(_ type: Content.Type, forKey key: Key) throws -> Content {
            try row[key.stringValue]
        }
        func superDecoder() -> any Decoder { RowDecoder(row: row) }
        func superDecoder(forKey key: Key) -> any Decoder { RowDecoder(row: row) }
        func nestedUnkeyedContainer(forKey key: Key) throws -> any UnkeyedDecodingContainer {
            throw ScrubJayError.nestedRecord
        }

        func nestedContainer<Inner: CodingKey>(keyedBy type: Inner.Type, forKey key: Key) throws
            -> KeyedDecodingContainer<Inner>
        {
            throw ScrubJayError.nestedRecord
        }
    }

    let row: ProtectedDatabase.Row
    let codingPath: [any CodingKey] = []
    var userInfo: [CodingUserInfoKey: Any] { [:] }

    /// Nil if the type is a plain value.
    func record<Record: Decodable>(_ type: Record.Type) throws -> Record? {
        guard !(type is any ColumnValue.Type) else { return nil }
        do {
            return try Record(from: self)
        } catch is NoRecord {
            return nil
        }
    }

    func container<Key: CodingKey>(keyedBy type: Key.Type) -> KeyedDecodingContainer<Key> {
        KeyedDecodingContainer(Columns(row: row))
    }
    func unkeyedContainer() throws -> any UnkeyedDecodingContainer { throw NoRecord() }
    func singleValueContainer() throws -> any SingleValueDecodingContainer { throw NoRecord() }
}

extension ScrubJayError {
    static var nestedRecord: ScrubJayError {
        ScrubJayError(
            .usage, "a row needs a record that has one value for each of its keys",
            hint: "use a struct with the Codable conformance that the compiler gives it")
    }
}
