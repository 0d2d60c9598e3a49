import ScrubJayFiles
import ScrubJayFormats

/// Which columns the entries of a rule's `columns` name. A column that refers to one of those by a foreign key, or to which one refers, goes with it.
struct ColumnChoice {
    /// A stand-in of the same form is a value of these types too.
    private static let types: Set<String> = Set(
        """
        char character varchar varchar2 bpchar nchar nvarchar text tinytext mediumtext longtext citext name string clob \
        int integer int2 int4 int8 tinyint smallint mediumint bigint serial smallserial bigserial numeric decimal money \
        real float float4 float8 double date datetime time timetz timestamp timestamptz uuid json jsonb \
        bytea blob tinyblob mediumblob longblob binary varbinary inet inet4 inet6 macaddr macaddr8
        """.split(separator: " ").map(String.init))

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
                column: column.name.isEmpty ? schema.primaryKey(of: column.table) ?? [] : column.name)
        }
        var count = -1
        while joined.count > count {
            count = joined.count
            for pair in schema.references.map({ [name($0.from), name($0.to)] })
            where pair.contains(where: { isChosen($0) }) { joined.formUnion(pair) }
        }
    }

    /// The same for columns of which only their values show that.
    mutating func follow(_ echoes: ColumnEchoes) {
        let chosen = echoes.columns.filter { isChosen(Self.parts(table: $0.table, column: $0.name)) }
        let others = Set(echoes.columns).subtracting(chosen)
        for column in chosen {
            joined.formUnion(
                echoes.relatives(of: column, among: others).map { Self.parts(table: $0.table, column: $0.name) })
        }
    }

    /// For the tables of which PostgreSQL has dumped only the rows. A child or a partition begins with all the columns of its parent.
    ///
    /// - Throws: `unsupported` if one may be such a table, and its column is not masked with the parent's.
    mutating func requireChildren(among tables: [Heading]) throws {
        let byFirstNames = Dictionary(grouping: tables) { $0.names.prefix(2) }
        for parent in tables where parent.names.count > 1 {
            for name in parent.names where isChosen(Self.parts(table: parent.table, column: name)) {
                for child in byFirstNames[parent.names.prefix(2)] ?? []
                where child.names.starts(with: parent.names) && !isChosen(Self.parts(table: child.table, column: name))
                {
                    let (own, parents) = (child.table.lossyText.printable, parent.table.lossyText.printable)
                    throw ScrubJayError(
                        .unsupported,
                        "it does not say whether \(own), which has all the columns of \(parents), inherits from that",
                        hint: "dump it with its schema, or add '\(own).\(name.lossyText.printable)' to 'columns'")
                }
            }
        }
    }

    /// - Throws: `unsupported` for a column whose type has no values to spare, and for a table that may be meant but has no headings.
    mutating func columns(of heading: Heading) throws -> [Int] {
        if heading.names.isEmpty, !heading.table.isEmpty, !heading.table.starts(with: "sqlite_".utf8),
            mayName(table: heading.table)
        {
            throw ScrubJayError(
                .unsupported, "it does not say what the columns of \(heading.table.lossyText.printable) are",
                hint: "dump it with its schema, or with the names of the columns in each statement")
        }
        return try heading.names.indices.filter { index in
            guard isChosen(Self.parts(table: heading.table, column: heading.names[index])) else { return false }
            let type = heading.types.dropFirst(index).first ?? []
            guard !type.isEmpty, !Self.types.contains(type.lossyText) else { return true }
            throw ScrubJayError(
                .unsupported,
                "no stand-in fits \(heading.table.lossyText.printable).\(heading.names[index].lossyText.printable), whose kind is '\(type.lossyText.printable)'",
                hint: "take it out of 'columns', and change it in the database before the dump")
        }
    }

    private func mayName(table: [UInt8]) -> Bool {
        let own = Self.parts(table: table, column: []).dropLast().last
        return entries.contains { $0.parts.dropLast().last.map { $0 == own || $0.elementsEqual("*".utf8) } ?? true }
    }

    private static func parts(table: [UInt8], column: [UInt8]) -> [[UInt8]] {
        table.map(\.lowercased).split(separator: UInt8(ascii: ".")).map(Array.init) + [asUTF8(column).map(\.lowercased)]
    }

    /// A spreadsheet may have saved a heading in Latin-1, and a policy has it in UTF-8.
    private static func asUTF8(_ name: [UInt8]) -> [UInt8] {
        String(validating: name, as: UTF8.self) != nil
            ? name : name.readAsLatin1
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
