import ScrubJayFiles

/// What the statements of a dump have said of its tables so far.
package struct SQLSchema {
    package typealias Column = (table: [UInt8], name: [UInt8])

    private static let clauses: [String] = ["constraint", "primary", "unique", "foreign", "check"]
    /// MySQL begins an index with these, which elsewhere name many a column.
    private static let indexes: [String] = ["key", "index", "fulltext", "spatial"]

    /// By their names in lower case.
    private var declared: [[UInt8]: Heading] = [:]
    private var primaryKeys: [[UInt8]: [UInt8]] = [:]
    private var constraints: [[UInt8]: SQLConstraints] = [:]
    private var domains: [[UInt8]: (type: [UInt8], checks: [SQLCheck])] = [:]
    /// The columns whose next value PostgreSQL takes from a sequence.
    package private(set) var counted: [Column] = []
    /// The tables that get rows from a statement which cannot be read as rows.
    package private(set) var unread: Set<[UInt8]> = []
    /// Each foreign key's columns, beside those that they refer to. An empty name stands for the primary key.
    package private(set) var foreignKeys: [(from: Column, to: Column)] = []
    /// The columns of each child or partition, beside its parent's.
    private var inherited: [(from: Column, to: Column)] = []

    package var references: [(from: Column, to: Column)] { foreignKeys + inherited }

    /// Those that are a key by themselves.
    package var uniqueColumns: [Column] { constraints.flatMap { table, own in own.unique.map { (table, $0) } } }

    package var tables: [Heading] { Array(declared.values) }

    package subscript(table: [UInt8]) -> Heading? { declared[table.map(\.lowercased)] }

    package func checks(of table: [UInt8]) -> [SQLCheck] { constraints[table.map(\.lowercased)]?.checks ?? [] }

    /// Its first column, if it has several.
    package func primaryKey(of table: [UInt8]) -> [UInt8]? { primaryKeys[table.map(\.lowercased)] }

    mutating func note(unread tokens: ArraySlice<SQLCursor.Token>, in cursor: SQLCursor) {
        var rest = tokens
        if unread.count < 1 << 16 { unread.insert(Self.tableName(&rest, in: cursor)) }
    }

    /// The heading of the rows that follow `INSERT INTO` or `COPY`, from the tokens after those words.
    func heading(ofRows tokens: ArraySlice<SQLCursor.Token>, in cursor: SQLCursor) -> Heading {
        var rest = tokens
        let table = Self.tableName(&rest, in: cursor)
        let names = Self.list(&rest).compactMap { cursor.name($0.first { cursor.name($0) != nil }) }
        let declared = self[table]
        guard !names.isEmpty, names != declared?.names else { return declared ?? Heading(table: table, names: []) }
        let types = Dictionary(zip(declared?.names ?? [], declared?.types ?? [])) { first, _ in first }
        return Heading(table: table, names: names, types: names.map { types[$0] ?? [] })
    }

    mutating func note(_ tokens: [SQLCursor.Token], in cursor: SQLCursor) {
        let creates = cursor.isWord(tokens.first, "create")
        if creates, cursor.isWord(tokens.dropFirst().first, "domain") {
            var rest = tokens.dropFirst(2)
            let name = Self.tableName(&rest, in: cursor).map(\.lowercased)
            var own = SQLConstraints()
            own.note(rest, in: cursor)
            domains[name] = (type(in: rest.drop { cursor.isWord($0, "as") }.prefix(3), in: cursor), own.checks)
        }
        if creates, cursor.isWord(tokens.dropFirst().first, "unique") {
            var rest = tokens.drop { !cursor.isWord($0, "on") }.dropFirst().drop { cursor.isWord($0, "only") }
            let table = Self.tableName(&rest, in: cursor).map(\.lowercased)
            rest = rest.drop { cursor.name($0) != nil }
            constraints[table, default: SQLConstraints()].note(key: &rest, for: .key, in: cursor)
        }
        if let keyword = tokens.prefix(8).firstIndex(where: { cursor.isWord($0, "owned") }) {
            var rest = tokens[keyword...].dropFirst(2).dropLast(2)
            counted.append((Self.tableName(&rest, in: cursor), cursor.name(tokens.last) ?? []))
        }
        guard creates || cursor.isWord(tokens.first, "alter"),
            let keyword = tokens.prefix(5).firstIndex(where: { cursor.isWord($0, "table") })
        else { return }
        var rest = tokens[(keyword + 1)...].drop { token in
            ["if", "not", "exists", "only"].contains { cursor.isWord(token, $0) }
        }
        let table = Self.tableName(&rest, in: cursor)
        guard creates else { return noteChange(rest, of: table, in: cursor) }
        if cursor.isWord(rest.first, "using") { rest = rest.dropFirst(2) }
        let parts = Self.list(&rest)
        // A partition, or a table that inherits, begins with the columns of another.
        var kin =
            cursor.isWord(rest.first, "inherits") || cursor.isWord(rest.dropFirst().first, "of")
            ? rest.dropFirst(2) : []
        let parent = self[Self.tableName(&kin, in: cursor)]
        join(table, to: parent)
        var names: [[UInt8]] = parent?.names ?? []
        var types: [[UInt8]] = parent?.types ?? []
        for part in parts {
            noteConstraints(part, of: table, in: cursor)
            guard Self.isColumn(part, in: cursor), let first = part.firstIndex(where: { cursor.name($0) != nil }),
                let name = cursor.name(part[first]), parent?.names.contains(name) != true
            else { continue }
            var definition = part[(first + 1)...]
            let domain = domains[Self.tableName(&definition, in: cursor).map(\.lowercased)]
            // A domain's check calls its column `VALUE`.
            constraints[table.map(\.lowercased), default: SQLConstraints()].add(
                domain?.checks.map { $0.with { $0.replacingColumn(with: .column(name.map(\.lowercased))) } } ?? [])
            names.append(name)
            types.append(type(in: part[(first + 1)...], in: cursor))
        }
        if let keyword = rest.indices.first(where: {
            cursor.isWord(rest[$0], "partition") && cursor.isWord(rest[$0...].dropFirst().first, "by")
        }) {
            // A row must stay in its partition.
            let keys = rest[keyword...].dropFirst(3).compactMap(cursor.name)
            for index in names.indices where keys.contains(names[index]) { types[index] = Array("partition key".utf8) }
        }
        declared[table.map(\.lowercased)] = Heading(table: table, names: names, types: types)
    }

    /// Its first word, without a schema. A domain gives the type that it is made of.
    private func type(in definition: ArraySlice<SQLCursor.Token>, in cursor: SQLCursor) -> [UInt8] {
        let isGenerated = zip(definition, definition.dropFirst()).contains {
            if case .sign(UInt8(ascii: "(")) = $1 { cursor.isWord($0, "as") } else { false }
        }
        guard !isGenerated else { return Array("generated".utf8) }
        var rest = definition
        let name = Self.tableName(&rest, in: cursor).map(\.lowercased)
        let word = Array(name.split(separator: UInt8(ascii: ".")).last ?? [])
        // SQLite's columns need no type.
        return domains[name]?.type
            ?? (["not", "null", "primary", "unique", "default", "references", "check"].contains(word.lossyText)
                ? [] : word)
    }

    private static func isColumn(_ part: ArraySlice<SQLCursor.Token>, in cursor: SQLCursor) -> Bool {
        let (first, second) = (part.first, part.dropFirst().first)
        // A virtual table's options stand among its columns.
        if case .sign(UInt8(ascii: "=")) = second { return false }
        if clauses.contains(where: { cursor.isWord(first, $0) }) { return false }
        if cursor.isMySQL, indexes.contains(where: { cursor.isWord(first, $0) }) { return false }
        let isClause = cursor.isWord(second, "for") || cursor.isWord(second, "using") || second.map(isName) == true
        return !(isClause && (cursor.isWord(first, "period") || cursor.isWord(first, "exclude")))
    }

    private mutating func noteChange(_ change: ArraySlice<SQLCursor.Token>, of table: [UInt8], in cursor: SQLCursor) {
        if cursor.isWord(change.dropFirst(4).first, "generated") {
            counted.append((table, cursor.name(change.dropFirst(2).first) ?? []))
        }
        guard cursor.isWord(change.first, "attach") else { return noteConstraints(change, of: table, in: cursor) }
        var rest = change.dropFirst(2)
        join(Self.tableName(&rest, in: cursor), to: self[table])
    }

    /// Its columns then go with the parent's, as those of a foreign key do.
    private mutating func join(_ table: [UInt8], to parent: Heading?) {
        guard let parent else { return }
        let checks = Array(checks(of: parent.table).prefix(4096))
        constraints[table.map(\.lowercased), default: SQLConstraints()].inherited = checks
        inherited += parent.names.map { ((table, $0), (parent.table, $0)) }
    }

    private mutating func noteConstraints(_ part: ArraySlice<SQLCursor.Token>, of table: [UInt8], in cursor: SQLCursor)
    {
        constraints[table.map(\.lowercased), default: SQLConstraints()].note(part, in: cursor)
        if let keyword = part.firstIndex(where: { cursor.isWord($0, "primary") }) {
            var rest = part[keyword...].dropFirst(2)
            primaryKeys[table.map(\.lowercased)] = cursor.name((Self.list(&rest).first ?? part).first)
        }
        guard let keyword = part.firstIndex(where: { cursor.isWord($0, "references") }) else { return }
        var own = part[..<keyword].drop { !cursor.isWord($0, "foreign") }.dropFirst(2)
        let columns = own.isEmpty ? [part] : Self.list(&own)
        var rest = part[(keyword + 1)...]
        let other = Self.tableName(&rest, in: cursor)
        for (column, target) in zip(columns, Self.list(&rest) + [[]]) {
            foreignKeys.append(((table, cursor.name(column.first) ?? []), (other, cursor.name(target.first) ?? [])))
        }
    }

    private static func isName(_ token: SQLCursor.Token) -> Bool {
        switch token {
        case .name, .sign: true
        case .word, .string: false
        }
    }

    /// With its schema, if that is given.
    static func tableName(_ rest: inout ArraySlice<SQLCursor.Token>, in cursor: SQLCursor) -> [UInt8] {
        func part() -> [UInt8] {
            if case .sign(UInt8(ascii: "[")) = rest.first { rest.removeFirst() }
            defer { if case .sign(UInt8(ascii: "]")) = rest.first { rest.removeFirst() } }
            return cursor.name(rest.popFirst()) ?? []
        }
        var name = part()
        while case .sign(UInt8(ascii: ".")) = rest.first {
            rest.removeFirst()
            name += ".".utf8 + part()
        }
        return name
    }

    /// The parts between commas, if a parenthesis opens here.
    static func list(_ rest: inout ArraySlice<SQLCursor.Token>) -> [ArraySlice<SQLCursor.Token>] {
        guard case .sign(UInt8(ascii: "(")) = rest.first else { return [] }
        let all = rest
        var parts: [ArraySlice<SQLCursor.Token>] = []
        var start = rest.startIndex + 1
        var depth = 0
        while let token = rest.popFirst() {
            guard case .sign(let sign) = token, sign.isAny(of: "(),") else { continue }
            if sign != UInt8(ascii: ",") { depth += sign == UInt8(ascii: "(") ? 1 : -1 }
            guard depth == 0 || (depth == 1 && sign == UInt8(ascii: ",")) else { continue }
            parts.append(all[start..<rest.startIndex - 1])
            start = rest.startIndex
            if depth == 0 { break }
        }
        return parts
    }
}
