import ScrubJayFiles

/// The rows of a script's `INSERT` and `COPY` statements, under the columns that those or its `CREATE TABLE` name.
package struct SQLDump: TableReader {
    private enum Place {
        case statements
        case values(Heading, isWanted: Bool)
        case copy(Heading, isWanted: Bool)
    }

    /// Each begins with a rare byte, since that is looked for first.
    private static let marks: [[UInt8]] = [
        "L database dump", "-- MySQL dump", "-- MariaDB dump", "CREATE TABLE ", "INSERT INTO ", "FROM stdin;",
    ].map { Array($0.utf8) }

    package private(set) var schema: SQLSchema = SQLSchema()
    /// Whether the text so far has ended without a semicolon.
    private var isOpen: Bool = false
    /// How many blocks of a routine's or a trigger's body are open. Its statements have no rows.
    private var depth: Int = 0
    private let isMySQL: Bool
    package let isOfPostgreSQL: Bool
    package private(set) var hasRows: Bool = false
    private var place: Place = .statements {
        didSet { hasRows = true }
    }
    private var cells: [TableCell] = []

    /// By its name or, if that says nothing else, by its start.
    package static func isOne(name: BytePath, start: [UInt8]) -> Bool {
        if name.suffixes.contains("sql") { return !start.starts(with: "PGDMP".utf8) }
        guard !start.hasZero, marks.contains(where: { start.offset(of: $0, from: 0) != nil }) else {
            return false
        }
        return Dialect(name: name) == nil && Language(name: name, head: start) == nil && !name.suffixes.contains("log")
    }

    /// Once all has been read: whether it ends as a whole one does.
    package func isWhole(_ source: ByteSource) throws -> Bool { try !isInStatement && !lacksItsEnd(source) }

    /// Once all has been read: whether it has stopped inside a statement.
    package var isInStatement: Bool { isOpen || depth > 0 }

    /// The programs that write dumps say in their last lines that they have finished.
    package func lacksItsEnd(_ source: ByteSource) throws -> Bool {
        let start = try source.read(1024, at: 0)
        let frames: [(String, [String])] = [
            ("-- Dumped by pg_dump", [" dump complete"]), ("-- Server version", ["-- Dump completed"]),
            ("PRAGMA foreign_keys=OFF;\nBEGIN TRANSACTION;", ["\nCOMMIT", "\ncommit", "\nEND;", "\nEND TRANSACTION"]),
        ]
        guard let (opening, ends) = frames.first(where: { start.offset(of: Array($0.0.utf8), from: 0) != nil }) else {
            return false
        }
        // People add statements of their own after that, or another dump.
        for offset in stride(from: max(0, source.size - 1), through: 0, by: -(1 << 20)) {
            let part = try source.read(1 << 20 + 64, at: max(0, offset - (1 << 20)))
            var last: Int?
            for end in ends {
                while let next = part.offset(of: Array(end.utf8), from: (last ?? -1) + 1) { last = next }
            }
            if part.offset(of: Array("\n\(opening)".utf8), from: last ?? 0) != nil { return true }
            if last != nil { return false }
        }
        return true
    }

    package init(start: [UInt8]) {
        func holds(_ part: String) -> Bool { start.offset(of: Array(part.utf8), from: 0) != nil }
        isOfPostgreSQL = holds("-- PostgreSQL database")
        isMySQL =
            !isOfPostgreSQL && !holds("PRAGMA ")
            && ["MySQL dump", "MariaDB dump", "/*!", "TABLE `", "INTO `"].contains(where: holds)
    }

    package mutating func read(
        _ text: UnsafeBufferPointer<UInt8>, isLast: Bool, wants: (Heading) -> Bool, visit: (TableRow) throws -> Void
    ) throws -> Int {
        var cursor = SQLCursor(text, isMySQL: isMySQL)
        var used = 0
        while used < text.count {
            let isWhole: Bool =
                switch place {
                case .statements: readStatement(&cursor, isLast: isLast, wants: wants)
                case .values(let heading, let isWanted):
                    try readValues(&cursor, under: isWanted ? heading : nil, isLast: isLast, visit: visit)
                case .copy(let heading, let isWanted):
                    try readLine(&cursor, under: isWanted ? heading : nil, isLast: isLast, visit: visit)
                }
            guard isWhole else { return used }
            used = cursor.offset
        }
        if isLast, case .values = place { isOpen = true }
        if isLast, case .copy = place { throw ScrubJayError(.damaged, "it ends in the middle of a table") }
        return used
    }

    /// Each of these returns whether the text has all of what it reads.
    private mutating func readStatement(_ cursor: inout SQLCursor, isLast: Bool, wants: (Heading) -> Bool) -> Bool {
        cursor.skipSpace()
        // A command of psql's or mysql's, and SQL Server's end of a batch.
        if cursor.sees("\\") || cursor.sees("DELIMITER ") || cursor.sees("GO\n") || cursor.sees("GO\r") {
            return Self.passLine(&cursor, isLast: isLast) != nil
        }
        let words = cursor
        func inserts(_ tokens: [SQLCursor.Token]) -> Bool {
            (words.isWord(tokens.last, "values") || words.isWord(tokens.last, "value") && isMySQL && tokens.count == 4)
                && (words.isWord(tokens.first, "replace") || verb(in: tokens) != nil)
        }
        // SQL Server needs no semicolon, so another statement may stand before it. What defines something only speaks of inserting.
        func verb(in tokens: [SQLCursor.Token]) -> Int? {
            guard
                !["create", "alter", "grant", "revoke", "delimiter"].contains(where: { words.isWord(tokens.first, $0) })
            else { return nil }
            return tokens.suffix(4096).lastIndex { words.isWord($0, "insert") }
        }
        guard let whole = cursor.statement(isLast: isLast, until: { depth == 0 && inserts($0) }) else { return false }
        guard !passesBody(whole, in: cursor) else { return true }
        let tokens = Array(whole[(verb(in: whole) ?? 0)...])
        isOpen = isOpen || cursor.isOpen
        let start = tokens.prefix(5).firstIndex { words.isWord($0, "into") } ?? 0
        if inserts(tokens) {
            let heading = schema.heading(ofRows: tokens[(start + 1)...], in: cursor)
            place = .values(heading, isWanted: wants(heading))
        } else if words.isWord(tokens.first, "copy"), words.isWord(tokens.last, "stdin") {
            guard Self.passLine(&cursor, isLast: isLast) != nil else { return false }
            let heading = schema.heading(ofRows: tokens.dropFirst(), in: cursor)
            place = .copy(heading, isWanted: wants(heading))
        } else if ["insert", "replace", "update", "copy"].contains(where: { words.isWord(tokens.first, $0) }) {
            schema.note(unread: tokens[(start + 1)...], in: cursor)
        } else {
            schema.note(tokens, in: cursor)
        }
        return true
    }

    /// Whether these tokens are a part of a body that has semicolons in it.
    private mutating func passesBody(_ tokens: [SQLCursor.Token], in cursor: SQLCursor) -> Bool {
        func isAny(_ token: SQLCursor.Token?, _ words: String...) -> Bool {
            words.contains { cursor.isWord(token, $0) }
        }
        let kind = tokens.prefix(16).first {
            isAny($0, "function", "procedure", "trigger", "event", "table", "view", "index")
        }
        guard depth > 0 || (isAny(tokens.first, "create") && isAny(kind, "function", "procedure", "trigger", "event"))
        else { return false }
        for index in tokens.indices {
            let (before, after) = (tokens[..<index].last, tokens[(index + 1)...].first)
            if case .sign(UInt8(ascii: ".")) = before { continue }
            if isAny(tokens[index], "begin", "case"), !isAny(before, "end") { depth += 1 }
            if isAny(tokens[index], "end"), !isAny(after, "if", "loop", "while", "repeat", "for") {
                depth = max(0, depth - 1)
            }
        }
        return true
    }

    /// One row in parentheses. Of an expression, its first string is the cell.
    private mutating func readValues(
        _ cursor: inout SQLCursor, under heading: Heading?, isLast: Bool, visit: (TableRow) throws -> Void
    ) rethrows -> Bool {
        let start = cursor.offset
        var token = cursor.next()
        if case .sign(UInt8(ascii: ",")) = token { token = cursor.next() }
        guard case .sign(UInt8(ascii: "(")) = token else {
            guard cursor.offset < cursor.text.count || isLast else { return false }
            isOpen = isOpen || token == nil
            cursor.offset = start
            place = .statements
            return true
        }
        cells.removeAll(keepingCapacity: true)
        cursor.skipSpace()
        var bare = cursor.offset..<cursor.offset
        var string: TableCell?
        var depth = 1
        while depth > 0 {
            guard let token = cursor.next() else { return false }
            if case .string(let cell) = token {
                // SQLite writes a text with line breaks as a call of `replace`.
                string?.isPartial = !cursor.text[bare].starts(with: "replace(".utf8)
                string = string ?? cell
            }
            if case .sign(let sign) = token {
                if sign.isAny(of: "([") { depth += 1 } else if sign.isAny(of: ")]") { depth -= 1 }
                if depth == 0 || (depth == 1 && sign == UInt8(ascii: ",")) {
                    cells.append(string.take() ?? TableCell(range: bare, style: .bare))
                    if depth == 1 { cursor.skipSpace() }
                    bare = cursor.offset..<cursor.offset
                    continue
                }
            }
            bare = bare.lowerBound..<cursor.offset
        }
        if let heading { try visit(TableRow(heading: heading, cells: cells, text: cursor.text)) }
        return true
    }

    private mutating func readLine(
        _ cursor: inout SQLCursor, under heading: Heading?, isLast: Bool, visit: (TableRow) throws -> Void
    ) rethrows -> Bool {
        guard let line = Self.passLine(&cursor, isLast: isLast) else { return false }
        let text = cursor.text
        if line.count == 2, text[line].elementsEqual("\\.".utf8) {
            place = .statements
        } else if let heading {
            cells.removeAll(keepingCapacity: true)
            var start = line.lowerBound
            while let offset = UnsafeBufferPointer(rebasing: text[..<line.upperBound]).offset(of: "\t", from: start) {
                cells.append(TableCell(range: start..<offset, style: .copied))
                start = offset + 1
            }
            cells.append(TableCell(range: start..<line.upperBound, style: .copied))
            try visit(TableRow(heading: heading, cells: cells, text: text))
        }
        return true
    }

    /// Returns the line, without its end.
    private static func passLine(_ cursor: inout SQLCursor, isLast: Bool) -> Range<Int>? {
        let (text, start) = (cursor.text, cursor.offset)
        guard let end = text.offset(of: "\n", from: start) ?? (isLast ? text.count : nil) else { return nil }
        cursor.offset = min(end + 1, text.count)
        return start..<(end > start && text[end - 1] == 0x0D ? end - 1 : end)
    }
}
