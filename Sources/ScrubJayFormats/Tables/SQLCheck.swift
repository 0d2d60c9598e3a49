/// A comparison in a table's `CHECK`, as far as it is between plain columns and constants.
package struct SQLCheck {
    package enum Operand: Equatable {
        case column([UInt8])
        case constant([UInt8])
        /// What follows `IN` or `ANY`.
        case list
    }

    private enum Term: Equatable {
        case operand(Operand)
        case relation(String)
        case keyword(String)
        /// A call or a sum, which is not worked out.
        case other
    }

    private static let keywords: [String] = [
        "check", "and", "or", "not", "is", "in", "any", "between", "when", "then", "else", "end",
    ]

    package let left: Operand
    package let right: Operand
    private let relation: String
    /// Whether a `NOT` stands before it, so that its row may need it to fail.
    package private(set) var mayBeNegated: Bool = false

    /// Numbers are compared as numbers, and dates as the text that they are.
    package func holds(_ one: [UInt8], _ other: [UInt8]) -> Bool {
        guard let first = Double(one.lossyText), let second = Double(other.lossyText) else {
            return one == other
                ? relation.hasSuffix("=") : relation.hasPrefix(one.lexicographicallyPrecedes(other) ? "<" : ">")
        }
        return first == second ? relation.hasSuffix("=") : relation.hasPrefix(first < second ? "<" : ">")
    }

    /// A domain's check calls its column `VALUE`.
    func applied(to column: [UInt8]) -> SQLCheck {
        func named(_ operand: Operand) -> Operand { if case .column = operand { .column(column) } else { operand } }
        return SQLCheck(left: named(left), right: named(right), relation: relation, mayBeNegated: mayBeNegated)
    }

    static func all(in tokens: ArraySlice<SQLCursor.Token>, of cursor: SQLCursor) -> [SQLCheck] {
        let terms = terms(in: tokens.drop { !cursor.isWord($0, "check") }, of: cursor)
        let firstNot =
            terms.indices.first { terms[$0] == .keyword("not") && terms[..<$0].last != .keyword("is") } ?? terms.count
        func operand(at index: Int, beside next: Int) -> Operand? {
            guard terms.indices.contains(index), case .operand(let operand) = terms[index] else { return nil }
            return terms.indices.contains(next) && terms[next] == .other ? nil : operand
        }
        return terms.indices.flatMap { index -> [SQLCheck] in
            guard let left = operand(at: index - 1, beside: index - 2) else { return [] }
            func check(_ relation: String, with offset: Int) -> [SQLCheck] {
                operand(at: index + offset, beside: index + offset + 1).map {
                    [SQLCheck(left: left, right: $0, relation: relation, mayBeNegated: index > firstNot)]
                } ?? []
            }
            switch terms[index] {
            case let term
            where term == .keyword("in") || terms[index...].starts(with: [.relation("="), .keyword("any")]):
                return [SQLCheck(left: left, right: .list, relation: "=")]
            case .keyword("between"): return check(">=", with: 1) + check("<=", with: 3)
            case .relation(let relation) where ["<", "<=", ">", ">=", "="].contains(relation):
                return check(relation, with: 1)
            case .operand, .relation, .keyword, .other: return []
            }
        }
    }

    /// Without parentheses and casts.
    private static func terms(in tokens: ArraySlice<SQLCursor.Token>, of cursor: SQLCursor) -> [Term] {
        var terms: [Term] = []
        var rest = tokens
        func keyword(_ token: SQLCursor.Token?) -> String? { keywords.first { cursor.isWord(token, $0) } }
        while let token = rest.popFirst() {
            switch (token, terms.last) {
            case (.sign(UInt8(ascii: "(")), _), (.sign(UInt8(ascii: ")")), _): break
            case (.sign(UInt8(ascii: ":")), _): rest = rest.drop { cursor.name($0) != nil && keyword($0) == nil }
            case (.sign(UInt8(ascii: ".")), .operand(.constant(let whole))):
                terms[terms.count - 1] = .operand(.constant(whole + ".".utf8 + (cursor.name(rest.popFirst()) ?? [])))
            case (.sign(let sign), .relation(let start)) where sign.isAny(of: "<=>"):
                terms[terms.count - 1] = .relation(start + [sign].lossyText)
            case (.sign(let sign), _): terms.append(sign.isAny(of: "<=>!") ? .relation([sign].lossyText) : .other)
            case (.string, _): terms.append(.operand(.constant(cursor.name(token) ?? [])))
            case (.word, _), (.name, _):
                let name = cursor.name(token) ?? []
                if let keyword = keyword(token) {
                    terms.append(.keyword(keyword))
                } else if !SQLSchema.list(&rest).isEmpty {
                    terms.append(.other)
                } else {
                    terms.append(.operand(name.first?.isDigit == true ? .constant(name) : .column(name)))
                }
            }
        }
        return terms
    }
}
