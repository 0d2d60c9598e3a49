/// One thing that a table's constraints ask of a column. Whatever is not understood asks that it stays the same.
package struct SQLCheck {
    package enum Demand {
        case comparison(String, with: SQLOperand)
        /// An expression for PCRE2.
        case pattern(String, matches: Bool)
        case sameness
        /// It may change, but must not be emptied, as JSON and arrays are.
        case content
        /// Only so many of its first bytes tell it from the others.
        case start(Int)
    }

    package enum Origin: String {
        case check = "a CHECK"
        case key = "a unique key or index"
        case exclusion = "an exclusion constraint"
        case generated = "a generated column"
    }

    package let subject: SQLOperand
    package let demand: Demand
    package let origin: Origin
    /// Whether its row may need it to fail, as after a `NOT`.
    package private(set) var mayBeNegated: Bool = false

    /// Whether no row is let in without it. Otherwise it is one of several ways.
    package private(set) var isRequired: Bool = false

    private(set) var ignoresCase: Bool = false

    private static let comparisons: [String] = ["<", "<=", ">", ">=", "=", "<>", "!="]

    package var operands: [SQLOperand] {
        if case .comparison(_, let other) = demand { [subject, other] } else { [subject] }
    }

    /// Numbers are compared as numbers, and dates as the text that they are.
    package func holds(_ one: [UInt8], _ relation: String, _ other: [UInt8]) -> Bool {
        let numbers = Double(one.lossyText).flatMap { first in Double(other.lossyText).map { (first, $0) } }
        let isEqual =
            numbers.map { $0 == $1 }
            ?? one.elementsEqual(other) { ignoresCase ? $0.lowercased == $1.lowercased : $0 == $1 }
        guard relation != "<>", relation != "!=" else { return !isEqual }
        let isLess = numbers.map { $0 < $1 } ?? one.lexicographicallyPrecedes(other)
        return isEqual ? relation.hasSuffix("=") : relation.hasPrefix(isLess ? "<" : ">")
    }

    func with(_ change: (SQLOperand) -> SQLOperand) -> SQLCheck {
        var demand = demand
        if case .comparison(let relation, let other) = demand { demand = .comparison(relation, with: change(other)) }
        return SQLCheck(
            subject: change(subject), demand: demand, origin: origin, mayBeNegated: mayBeNegated,
            isRequired: isRequired, ignoresCase: ignoresCase
        )
    }

    static func all(_ demand: Demand, of terms: [SQLTerm], for origin: Origin) -> [SQLCheck] {
        terms.flatMap(\.operands).map { SQLCheck(subject: $0, demand: demand, origin: origin) }
    }

    /// For a part of a key. A collation or an order may follow its value.
    static func all(ofKeyPart terms: [SQLTerm], for origin: Origin) -> [SQLCheck] {
        guard case .operand(let first) = terms.first, first.keepsApart,
            terms.allSatisfy({ if case .operand = $0 { true } else { false } })
        else { return all(.sameness, of: terms, for: origin) }
        return all(.content, of: [.operand(first)], for: origin)
    }

    /// For a condition. That of an index says which rows it has, and so must not become true either.
    static func all(inCondition terms: [SQLTerm], for origin: Origin, ignoresCase: Bool) -> [SQLCheck] {
        let firstNot = terms.indices.first { terms[$0] == .keyword("not") && terms[..<$0].last != .keyword("is") }
        // The outcome of one comparison may be a side of another.
        let hasCases =
            terms.contains(.keyword("when"))
            || zip(terms, terms.dropFirst(2)).contains { $0.isRelation && $1.isRelation }
            || zip(terms, terms.dropFirst(3)).contains { $0 == .keyword("is") && $1.isRelation }
        let hasAlternatives = terms.contains(.keyword("or")) || terms.contains(where: \.isOther)
        var checks: [SQLCheck] = []
        var explained: Set<Int> = []
        func operand(at index: Int, beside next: Int) -> SQLOperand? {
            guard terms.indices.contains(index), case .operand(let operand) = terms[index] else { return nil }
            return terms.indices.contains(next) && terms[next].isOther ? nil : operand
        }
        for index in terms.indices {
            if case .operand = terms[index],
                terms[(index + 1)...].prefix(3).filter({ $0 != .keyword("not") }).starts(with: [
                    .keyword("is"), .keyword("null"),
                ])
            {
                explained.insert(index)
            }
            guard let subject = operand(at: index, beside: index - 1) else { continue }
            let isNegated = terms[(index + 1)...].first == .keyword("not")
            let verb = index + (isNegated ? 2 : 1)
            guard verb < terms.count else { continue }
            func ask(_ demand: Demand) {
                let mayBeNegated = origin != .check || hasCases || verb > firstNot ?? .max
                checks.append(
                    SQLCheck(
                        subject: subject, demand: demand, origin: origin, mayBeNegated: mayBeNegated,
                        isRequired: !mayBeNegated && !hasAlternatives, ignoresCase: ignoresCase))
                explained.insert(index)
            }
            let right = operand(at: verb + 1, beside: verb + 2)
            let after = terms[(verb + 1)...]
            switch terms[verb] {
            case .keyword("between"):
                guard let right, let upper = operand(at: verb + 3, beside: verb + 4) else { continue }
                [Demand.comparison(">=", with: right), .comparison("<=", with: upper)].forEach(ask)
                explained.formUnion([verb + 1, verb + 3])
            case .keyword("in") where isNegated, .relation("<>") where after.first == .keyword("all"):
                for term in after.dropFirst(isNegated ? 0 : 1).prefix(while: { !$0.isKeyword }) {
                    if case .operand(let listed) = term { ask(.comparison("<>", with: listed)) }
                }
            case .relation(let relation):
                guard let right else { continue }
                if comparisons.contains(relation) {
                    ask(.comparison(relation, with: right))
                    explained.insert(verb + 1)
                } else if right.column == nil, let text = right.value(with: nil),
                    let demand = pattern(text, by: relation, ignoresCase)
                {
                    ask(demand)
                }
            case .operand, .keyword, .other: break
            }
        }
        return checks
            + all(.sameness, of: terms.indices.filter { !explained.contains($0) }.map { terms[$0] }, for: origin)
    }

    /// The relation is one of PostgreSQL's: `~` for an expression and `~~` for `LIKE`, with `!` before it or `*` after it. `~~~` is for `GLOB`.
    private static func pattern(_ text: [UInt8], by relation: String, _ ignoresCase: Bool) -> Demand? {
        guard relation.contains("~"), relation.allSatisfy("!~*".contains) else { return nil }
        var source = text.lossyText
        if relation.count(where: { $0 == "~" }) == 3 {
            var isInClass = false
            source = "^"
            for character in text.lossyText.unicodeScalars {
                let signs: [Unicode.Scalar: String] =
                    isInClass ? ["]": "]", "^": "^", "-": "-"] : ["*": ".*", "?": ".", "[": "["]
                source += signs[character] ?? "\\x{\(String(character.value, radix: 16))}"
                isInClass = isInClass ? character != "]" : character == "["
            }
            source += "\\z"
        } else if relation.count(where: { $0 == "~" }) == 2 {
            var isEscaped = false
            source = "^"
            for character in text.lossyText.unicodeScalars {
                defer { isEscaped = !isEscaped && character == "\\" }
                guard isEscaped || character != "\\" else { continue }
                let wild: String? = isEscaped ? nil : ["%": ".*", "_": "."][character]
                source += wild ?? "\\x{\(String(character.value, radix: 16))}"
            }
            source += "\\z"
        }
        return .pattern(
            (ignoresCase || relation.hasSuffix("*") ? "(*UCP)(?si)" : "(*UCP)(?s)") + source,
            matches: !relation.hasPrefix("!"))
    }
}
