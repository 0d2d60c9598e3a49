import FoundationEssentials
import ScrubJayFiles

/// One step of an expression, which is read without its parentheses.
enum SQLTerm: Equatable {
    case operand(SQLOperand)
    case relation(String)
    case keyword(String)
    /// A call, a cast or an operator that is not worked out, with the operands inside it.
    case other([SQLOperand])

    private static let keywords: [String] = [
        "and", "or", "not", "is", "null", "in", "any", "all", "between", "case", "when", "then", "else", "end", "with",
    ]
    /// As PostgreSQL writes them in a dump.
    private static let relations: [String: String] = [
        "like": "~~", "ilike": "~~*", "regexp": "~", "rlike": "~", "glob": "~~~",
    ]
    private static let functions: [String: SQLOperand.Function] = [
        "lower": .lower, "lcase": .lower, "upper": .upper, "ucase": .upper, "trim": .trim, "btrim": .trim,
        "length": .length, "char_length": .length, "character_length": .length, "octet_length": .byteLength,
        "json_valid": .kindOfJSON, "json_type": .kindOfJSON, "json_typeof": .kindOfJSON, "jsonb_typeof": .kindOfJSON,
    ]
    /// A cast to one of these loses nothing.
    private static let wideTypes: [String] = ["text", "character", "varchar", "bpchar", "citext", "numeric", "double"]
    private static let clocks: [String] = ["now", "current_date", "current_timestamp", "localtimestamp"]
    private static let depthLimit: Int = 32

    /// Those that name a column.
    var operands: [SQLOperand] {
        switch self {
        case .operand(let operand): operand.column == nil ? [] : [operand]
        case .other(let inside): inside
        case .relation, .keyword: []
        }
    }

    var isKeyword: Bool { if case .keyword = self { true } else { false } }
    var isRelation: Bool { if case .relation = self { true } else { false } }
    var isOther: Bool { if case .other = self { true } else { false } }

    static func all(in tokens: ArraySlice<SQLCursor.Token>, of cursor: SQLCursor, depth: Int = 0) -> [SQLTerm] {
        var terms: [SQLTerm] = []
        var rest = tokens
        while let token = rest.popFirst() {
            switch token {
            case .sign(UInt8(ascii: ":")):
                guard !wideTypes.contains(takeType(&rest, of: cursor)), let last = terms.last, !last.operands.isEmpty
                else { continue }
                terms[terms.count - 1] = .other(last.operands)
            case .sign(let sign): add(sign, before: &rest, of: cursor, to: &terms)
            case .string: terms.append(.operand(.constant(cursor.name(token) ?? [])))
            case .word, .name:
                if let term = term(for: token, before: &rest, of: cursor, depth: depth) { terms.append(term) }
            }
        }
        return terms
    }

    private static func add(
        _ sign: UInt8, before rest: inout ArraySlice<SQLCursor.Token>, of cursor: SQLCursor, to terms: inout [SQLTerm]
    ) {
        switch (Unicode.Scalar(sign), terms.last) {
        case ("(", _), (")", _): break
        case (".", .operand(.constant(let whole))):
            terms[terms.count - 1] = .operand(.constant(whole + [sign] + (cursor.name(rest.popFirst()) ?? [])))
        case ("-", .relation), ("-", .keyword):
            guard let digits = cursor.name(rest.first), digits.first?.isDigit == true else {
                return terms.append(.other([]))
            }
            rest.removeFirst()
            terms.append(.operand(.constant([sign] + digits)))
        case (_, .relation(let start)) where sign.isAny(of: "<=>~*"):
            terms[terms.count - 1] = .relation(start + [sign].lossyText)
        default: terms.append(sign.isAny(of: "<=>!~") ? .relation([sign].lossyText) : .other([]))
        }
    }

    /// Returns its first word, without a schema.
    private static func takeType(_ rest: inout ArraySlice<SQLCursor.Token>, of cursor: SQLCursor) -> String {
        rest = rest.dropFirst()
        let name = SQLSchema.tableName(&rest, in: cursor).split(separator: UInt8(ascii: ".")).last ?? []
        rest = rest.drop { token in
            ["varying", "precision", "with", "without", "time", "zone"].contains { cursor.isWord(token, $0) }
        }
        _ = SQLSchema.list(&rest)
        return name.map(\.lowercased).lossyText
    }

    /// Nil for a word that adds nothing.
    private static func term(
        for token: SQLCursor.Token, before rest: inout ArraySlice<SQLCursor.Token>, of cursor: SQLCursor, depth: Int
    ) -> SQLTerm? {
        let name = (cursor.name(token) ?? []).map(\.lowercased)
        let word = name.lossyText
        if case .word = token {
            if word == "is", case let isEqual = cursor.isWord(rest.first, "not"),
                cursor.isWord(rest.dropFirst(isEqual ? 1 : 0).first, "distinct")
            {
                rest = rest.dropFirst(isEqual ? 3 : 2)
                return .relation(isEqual ? "=" : "<>")
            }
            if keywords.contains(word) { return .keyword(word) }
            if let relation = relations[word] { return .relation(relation) }
            // MySQL names a text's character set before it.
            if case .string = rest.first, word.hasPrefix("_") { return nil }
            if ["array", "both", "from"].contains(word) { return nil }
            if name.first?.isDigit == true { return .operand(.constant(name)) }
        }
        let arguments = SQLSchema.list(&rest)
        if case .word = token, clocks.contains(word) { return .operand(.constant(today)) }
        guard !arguments.isEmpty else { return .operand(.column(name)) }
        guard depth < depthLimit else {
            return .other(arguments.joined().compactMap(cursor.name).map { .column($0.map(\.lowercased)) })
        }
        let terms = arguments.flatMap { all(in: $0, of: cursor, depth: depth + 1) }
        // A mask leaves nulls as they are, and a value of its type.
        let asksForNull =
            ["num_nulls", "num_nonnulls", "typeof"].contains(word)
            || (word == "coalesce" && cursor.isWord(rest.first, "is"))
        return asksForNull && !terms.contains(where: \.isOther) ? .other([]) : call(of: word, with: terms)
    }

    private static func call(of name: String, with terms: [SQLTerm]) -> SQLTerm {
        let operands = terms.flatMap(\.operands)
        if let function = functions[name], terms.count == 1, case .operand(let argument) = terms[0] {
            return .operand(.call(function, argument))
        }
        guard operands.count == 1, !terms.contains(where: \.isOther) else { return .other(operands) }
        let constants = terms.compactMap { if case .operand(.constant(let value)) = $0 { value } else { nil } }
        if ["position", "strpos", "instr", "locate"].contains(name), constants.count == 1 {
            return .operand(.call(.position(of: constants[0]), operands[0]))
        }
        guard terms.count == 2, terms[0] == .operand(operands[0]), let other = constants.first else {
            return .other(operands)
        }
        if name == "nullif", other.isEmpty { return terms[0] }
        return ["coalesce", "ifnull"].contains(name) ? .operand(.call(.orElse(other), operands[0])) : .other(operands)
    }

    private static var today: [UInt8] {
        let fields = CalendarTime.fields(secondsSince1970: Int(Date().timeIntervalSince1970)).prefix(3)
        return Array(fields.map { $0 < 10 ? "0\($0)" : "\($0)" }.joined(separator: "-").utf8)
    }
}
