import ScrubJayFiles

/// What the statements of a dump have said of its tables so far.
package struct SQLSchema {
    package typealias Column = (table: [UInt8], name: [UInt8])

    private static let constraints: [String] = [
        "constraint", "primary", "unique", "foreign", "check", "index", "fulltext", "spatial", "exclude", "like",
        "period",
    ]

    package private(set) var tables: [[UInt8]: Heading] = [:]
    /// Each foreign key's columns, beside those that they refer to. An empty name stands for the primary key.
    package private(set) var references: [(from: Column, to: Column)] = []

    /// The heading of the rows that follow `INSERT INTO` or `COPY`, from the tokens after those words.
    func heading(ofRows tokens: ArraySlice<SQLCursor.Token>, in cursor: SQLCursor) -> Heading {
        var rest = tokens
        let table = Self.tableName(&rest, in: cursor)
        let names = Self.list(&rest).compactMap { cursor.name($0.first { cursor.name($0) != nil }) }
        let declared = tables[table]
        guard !names.isEmpty, names != declared?.names else { return declared ?? Heading(table: table, names: []) }
        let types = Dictionary(zip(declared?.names ?? [], declared?.types ?? [])) { first, _ in first }
        return Heading(table: table, names: names, types: names.map { types[$0] ?? [] })
    }

    mutating func note(_ tokens: [SQLCursor.Token], in cursor: SQLCursor) {
        let creates = cursor.isWord(tokens.first, "create")
        guard creates || cursor.isWord(tokens.first, "alter"),
            let keyword = tokens.prefix(5).firstIndex(where: { cursor.isWord($0, "table") })
        else { return }
        var rest = tokens[(keyword + 1)...].drop { token in
            ["if", "not", "exists", "only"].contains { cursor.isWord(token, $0) }
        }
        let table = Self.tableName(&rest, in: cursor)
        guard creates else { return noteReference(rest, of: table, in: cursor) }
        var names: [[UInt8]] = []
        var types: [[UInt8]] = []
        for part in Self.list(&rest) {
            noteReference(part, of: table, in: cursor)
            // MySQL begins an index with KEY, which elsewhere names many a column.
            let isIndex =
                cursor.isWord(part.first, "key") && (cursor.isMySQL && part.dropFirst().first.map(Self.isName) != false)
            guard !isIndex, !Self.constraints.contains(where: { cursor.isWord(part.first, $0) }),
                let first = part.firstIndex(where: { cursor.name($0) != nil }), let name = cursor.name(part[first])
            else { continue }
            names.append(name)
            types.append(
                Array(
                    part[(first + 1)...].prefix(8).map { Self.spelling(of: $0, in: cursor) }.joined(separator: " ".utf8)
                ))
        }
        tables[table] = Heading(table: table, names: names, types: types)
    }

    private mutating func noteReference(_ part: ArraySlice<SQLCursor.Token>, of table: [UInt8], in cursor: SQLCursor) {
        guard let keyword = part.firstIndex(where: { cursor.isWord($0, "references") }) else { return }
        var own = part[..<keyword].drop { !cursor.isWord($0, "foreign") }.dropFirst(2)
        let columns = own.isEmpty ? [part] : Self.list(&own)
        var rest = part[(keyword + 1)...]
        let other = Self.tableName(&rest, in: cursor)
        for (column, target) in zip(columns, Self.list(&rest) + [[]]) {
            references.append(((table, cursor.name(column.first) ?? []), (other, cursor.name(target.first) ?? [])))
        }
    }

    private static func isName(_ token: SQLCursor.Token) -> Bool {
        switch token {
        case .name, .sign: true
        case .word, .string: false
        }
    }

    private static func spelling(of token: SQLCursor.Token, in cursor: SQLCursor) -> [UInt8] {
        if case .sign(let sign) = token { [sign] } else { cursor.name(token)?.map(\.lowercased) ?? [] }
    }

    /// With its schema, if that is given.
    private static func tableName(_ rest: inout ArraySlice<SQLCursor.Token>, in cursor: SQLCursor) -> [UInt8] {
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
    private static func list(_ rest: inout ArraySlice<SQLCursor.Token>) -> [ArraySlice<SQLCursor.Token>] {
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
