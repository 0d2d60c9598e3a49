/// What one table's constraints ask of its columns.
struct SQLConstraints {
    /// Those of the table whose child or partition it is.
    var inherited: [SQLCheck] = []
    /// The columns that are a key by themselves, in lower case.
    private(set) var unique: [[UInt8]] = []
    private var declared: [SQLCheck] = []
    /// The expressions of its generated columns, by their names in lower case.
    private var generated: [[UInt8]: [SQLTerm]] = [:]

    /// What is asked of a generated column is asked of those from which it is made.
    var checks: [SQLCheck] {
        inherited
            + declared.flatMap { check in
                let sources = check.operands.compactMap { $0.column.flatMap { generated[$0] } }
                guard
                    sources.allSatisfy({ $0.count == 1 && !$0[0].isOther && $0[0].operands.first?.keepsApart == true })
                else { return SQLCheck.all(.sameness, of: Array(sources.joined()), for: .generated) }
                return [
                    check.with { own in
                        own.column.flatMap { generated[$0]?[0].operands.first }.map(own.replacingColumn) ?? own
                    }
                ]
            }
    }

    mutating func add(_ checks: [SQLCheck]) { declared += checks }

    /// For a column's definition, a constraint, or what `ALTER TABLE` adds.
    mutating func note(_ part: ArraySlice<SQLCursor.Token>, in cursor: SQLCursor) {
        // One that is not validated lets the rows in.
        guard !cursor.isWord(part.last, "valid") else { return }
        let column = (part.lazy.compactMap(cursor.name).first ?? []).map(\.lowercased)
        var rest = part
        while let token = rest.popFirst() {
            if cursor.isWord(token, "check") {
                note(condition: SQLSchema.list(&rest).first ?? [], for: .check, in: cursor)
            } else if cursor.isWord(token, "as"), let expression = SQLSchema.list(&rest).first {
                generated[column] = SQLTerm.all(in: expression, of: cursor)
                if rest.contains(where: { cursor.isWord($0, "not") }) {
                    declared += SQLCheck.all(.content, of: generated[column] ?? [], for: .generated)
                }
            } else if let kind = ["unique", "primary", "exclude"].first(where: { cursor.isWord(token, $0) }) {
                let names = rest.prefix(8).prefix { word in
                    cursor.name(word) != nil
                        && !["check", "references", "default", "as"].contains { cursor.isWord(word, $0) }
                }
                var key = rest[names.endIndex...]
                if note(key: &key, for: kind == "exclude" ? .exclusion : .key, in: cursor) {
                    rest = key
                } else if kind != "exclude" {
                    declared += SQLCheck.all(.content, of: [.operand(.column(column))], for: .key)
                    unique.append(column)
                }
            }
        }
    }

    /// For the parts of a key, and any condition after them. Returns false if no list begins here.
    @discardableResult
    mutating func note(key rest: inout ArraySlice<SQLCursor.Token>, for origin: SQLCheck.Origin, in cursor: SQLCursor)
        -> Bool
    {
        let parts = SQLSchema.list(&rest)
        guard !parts.isEmpty else { return false }
        for part in parts {
            var terms = SQLTerm.all(in: part.prefix { !cursor.isWord($0, "collate") }, of: cursor)
            if terms.suffix(2) == [.keyword("with"), .relation("=")] { terms.removeLast(2) }
            if cursor.isMySQL, let length = cursor.name(part.dropFirst(2).first).flatMap({ Int($0.lossyText) }) {
                let column = SQLTerm.all(in: part.prefix(1), of: cursor)
                declared += SQLCheck.all(.start(length), of: column, for: origin)
            }
            if parts.count == 1, case .operand(let key) = terms.first, let column = key.column { unique.append(column) }
            declared += SQLCheck.all(ofKeyPart: terms, for: origin)
        }
        note(condition: rest.drop { !cursor.isWord($0, "where") }.dropFirst(), for: origin, in: cursor)
        return true
    }

    private mutating func note(
        condition: ArraySlice<SQLCursor.Token>, for origin: SQLCheck.Origin, in cursor: SQLCursor
    ) {
        declared += SQLCheck.all(
            inCondition: SQLTerm.all(in: condition, of: cursor), for: origin, ignoresCase: cursor.isMySQL)
    }
}
