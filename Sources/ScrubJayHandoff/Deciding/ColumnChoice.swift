import ScrubJayFiles
import ScrubJayFormats

/// Which columns the entries of a rule's `columns` name. A column that refers to one of those by a foreign key, or to which one refers, goes with it.
struct ColumnChoice {
    /// A stand-in of the same form is a value of these types too.
    private static let types: [String] = [
        "char", "varchar", "nchar", "nvarchar", "text", "tinytext", "mediumtext", "longtext", "citext",
        "public . citext", "name", "string", "clob",
        "int", "tinyint", "smallint", "mediumint", "bigint", "serial", "smallserial", "bigserial", "numeric", "decimal",
        "real", "float", "double",
        "date", "time", "uuid", "json", "bytea", "blob", "tinyblob", "mediumblob", "longblob", "binary", "varbinary",
        "inet", "macaddr",
    ]

    private let entries: [(text: String, parts: [[UInt8]])]
    private var joined: Set<[[UInt8]]> = []
    /// The entries that have named a column.
    private(set) var used: Set<String> = []

    init(_ entries: [String]) {
        self.entries = entries.map {
            ($0, $0.utf8.map(\.lowercased).split(separator: UInt8(ascii: ".")).map(Array.init))
        }
    }

    mutating func follow(_ schema: SQLSchema) {
        func name(_ column: SQLSchema.Column) -> [[UInt8]] {
            Self.parts(
                table: column.table,
                column: column.name.isEmpty ? schema.tables[column.table]?.names.first ?? [] : column.name)
        }
        var count = -1
        while joined.count > count {
            count = joined.count
            for pair in schema.references.map({ [name($0.from), name($0.to)] })
            where pair.contains(where: { isChosen($0) }) { joined.formUnion(pair) }
        }
    }

    /// - Throws: `unsupported` for a column whose type has no values to spare.
    mutating func columns(of heading: Heading) throws -> [Int] {
        try heading.names.indices.filter { index in
            guard isChosen(Self.parts(table: heading.table, column: heading.names[index])) else { return false }
            guard let type = heading.types.dropFirst(index).first, !type.isEmpty,
                !Self.types.contains(where: { type.starts(with: $0.utf8) }) || type.starts(with: "interval".utf8)
            else { return true }
            throw ScrubJayError(
                .unsupported,
                "the column \(heading.table.lossyText.printable).\(heading.names[index].lossyText.printable) has a type for which no stand-in can be made",
                hint: "take it out of 'columns', and change it in the database before the dump")
        }
    }

    private static func parts(table: [UInt8], column: [UInt8]) -> [[UInt8]] {
        table.map(\.lowercased).split(separator: UInt8(ascii: ".")).map(Array.init) + [column.map(\.lowercased)]
    }

    /// An entry may leave out the schema, and the table too.
    private mutating func isChosen(_ name: [[UInt8]]) -> Bool {
        let naming = entries.filter { entry in
            let isWhole = name.indices.contains {
                Array(name[$0...].joined(separator: ".".utf8)).elementsEqual(entry.parts.joined(separator: ".".utf8))
            }
            let fits = zip(entry.parts.reversed(), name.reversed()).allSatisfy {
                $0 == $1 || $0.elementsEqual("*".utf8)
            }
            return !entry.parts.isEmpty && (isWhole || (entry.parts.count <= name.count && fits))
        }
        used.formUnion(naming.map(\.text))
        return !naming.isEmpty || joined.contains(name)
    }
}
