/// What the rules make of one text. Where built-in rules claim the same bytes, the first or a graver one stands.
struct Claims {
    private var all: [(compiled: CompiledRule, severity: Severity, range: Range<Int>, joined: [UInt8]?)] = []

    mutating func add(_ compiled: CompiledRule, _ severity: Severity, _ range: Range<Int>, joined: [UInt8]? = nil) {
        all.append((compiled, severity, range, joined))
    }

    func settled(in text: Text, limitPerRule: Int) -> [Hit] {
        guard !all.isEmpty else { return [] }
        var hits: [Hit] = []
        // For each byte, the gravest built-in finding that covers it.
        var held = [Severity?](repeating: nil, count: text.count + 1)
        var counts: [String: [Severity: Int]] = [:]
        for (compiled, severity, range, joined) in all {
            if !compiled.isCustom {
                // The `@` after a URL's password is no e-mail address's.
                if compiled.rule.check == .urlPassword { held[range.upperBound] = severity }
                let taken = held[range].count { $0.map { $0 >= severity } ?? false }
                // A reader that knows the syntax may see more of a value than another has.
                let goesOn =
                    taken < range.count && held[range.lowerBound] != nil && held[range.upperBound - 1] == nil
                    && hits.last?.range.lowerBound == range.lowerBound && compiled.keyPattern != nil
                if goesOn, case .rule(let rule, _, _) = hits.last?.kind, rule.keyPattern != nil {
                    hits.removeLast()
                } else if taken > 0 {
                    continue
                }
                for index in range { held[index] = severity }
            }
            counts[compiled.rule.id, default: [:]][severity, default: 0] += 1
            guard counts[compiled.rule.id]?[severity] ?? 0 <= limitPerRule else { continue }
            hits.append(
                Hit(
                    range: range, kind: .rule(compiled.rule, severity, secret: Array(text[range].prefix(256))),
                    value: joined))
        }
        return hits
    }
}
