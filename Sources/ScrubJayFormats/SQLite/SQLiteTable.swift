/// A table or an index, as far as its rows can be understood from its definition.
package struct SQLiteTable: Sendable {
    struct Column {
        let name: [UInt8]
        let type: String
    }

    package let name: [UInt8]
    package let isIndex: Bool
    /// In the order in which they are stored.
    private var columns: [Column] = []
    /// The column that is the row's id, and so is stored as NULL.
    package private(set) var alias: Int?
    private(set) var hasRowIDs: Bool

    package var columnNames: [[UInt8]] { columns.map(\.name) }
    var columnCount: Int { columns.count }

    static let schema: SQLiteTable = SQLiteTable(
        name: Array("sqlite_schema".utf8), isIndex: false,
        sql: Array("(type text, name text, tbl_name text, rootpage int, sql text)".utf8))

    init(name: [UInt8], isIndex: Bool, sql: [UInt8]) {
        self.name = name
        self.isIndex = isIndex
        hasRowIDs = !isIndex
        guard !isIndex else { return }
        let (definitions, options): ([[Token]], [Token]) = Self.definitions(in: sql)
        hasRowIDs = !options.contains { $0.word == "without" }
        var key: [[UInt8]] = []
        for tokens in definitions.prefix(RowRecord.columnLimit) {
            guard let first = tokens.first else { continue }
            let words = tokens.filter { $0.depth == 1 }.map(\.word)
            if ["constraint", "primary", "unique", "check", "foreign"].contains(first.word) {
                if words.contains("primary") { key = tokens.filter { $0.depth == 2 && $0.isFirst }.map(\.text) }
            } else if !words.contains("as") || words.contains("stored") {
                if words.contains("primary") { key = [first.text] }
                columns.append(Column(name: first.text, type: words.dropFirst().first ?? ""))
            }
        }
        let names = columns.map { $0.name.map(\.lowercased) }
        let keyed: [Int] = key.prefix(64).compactMap { names.firstIndex(of: $0.map(\.lowercased)) }
        if !hasRowIDs {
            columns = (keyed + columns.indices.filter { !keyed.contains($0) }).map { columns[$0] }
        } else if keyed.count == 1, columns[keyed[0]].type == "integer" {
            alias = keyed[0]
        }
    }

    /// Whether a record could be one of this table's. One that was written before a column was added is shorter.
    func admits(_ types: [Int], strictly: Bool) -> Bool {
        guard strictly ? types.count == columns.count : types.count <= columns.count else { return false }
        if let alias, alias < types.count, types[alias] != 0 { return false }
        return !strictly
            || zip(columns, types).allSatisfy { column, type in
                let isText = column.type == "text" || column.type.hasSuffix("char")
                return isText ? type == 0 || type >= 12 : !column.type.hasPrefix("int") || type < 12
            }
    }

    func named(_ values: [Node]) -> [Node] {
        var values = values
        for index in 0..<min(values.count, columns.count) { values[index].key = columns[index].name }
        return values
    }

    private struct Token {
        let text: [UInt8]
        /// In lower case; empty if the token was quoted, and so is no keyword.
        let word: String
        let depth: Int
        /// Whether it follows a comma or an opening parenthesis.
        let isFirst: Bool
    }

    /// The tokens of each column or constraint of a CREATE TABLE statement, and those after the list.
    private static func definitions(in sql: [UInt8]) -> (definitions: [[Token]], options: [Token]) {
        var cursor = TextCursor(sql, nodeLimit: 0)
        var definitions: [[Token]] = []
        var options: [Token] = []
        var depth = 0
        var isFirst = false
        var count = 0
        func isInWord(_ byte: UInt8) -> Bool { byte.isAlphanumeric || byte >= 0x80 || byte.isAny(of: "_$") }
        while count < 50_000, let byte = cursor.current {
            var token: Token?
            if cursor.take("--") {
                cursor.skip { !$0.isLineBreak }
            } else if cursor.take("/*") {
                while !cursor.take("*/"), cursor.next() != nil {}
            } else if isInWord(byte) {
                let text = cursor.read(while: isInWord)
                token = Token(text: text, word: text.map(\.lowercased).lossyText, depth: depth, isFirst: isFirst)
            } else if cursor.next()?.isAny(of: "\"'`[") == true {
                token = Token(
                    text: cursor.read { $0 != (byte == 0x5B ? 0x5D : byte) }, word: "", depth: depth, isFirst: isFirst)
                _ = cursor.next()
            } else if byte.isAny(of: "(,)") {
                depth += byte == 0x28 ? 1 : byte == 0x29 ? -1 : 0
                isFirst = byte != 0x29
                count += 1
                if depth == 1, isFirst { definitions.append([]) }
            }
            guard let token, !definitions.isEmpty else { continue }
            isFirst = false
            count += 1
            if depth > 0 { definitions[definitions.count - 1].append(token) } else { options.append(token) }
        }
        return (definitions, options)
    }
}
