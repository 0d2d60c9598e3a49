/// What the rules make of one text. Where built-in rules claim the same bytes, the first or a graver one stands.
struct Claims {
    private var all: [(compiled: CompiledRule, severity: Severity, range: Range<Int>)] = []

    mutating func add(_ compiled: CompiledRule, _ severity: Severity, _ range: Range<Int>) {
        all.append((compiled, severity, range))
    }

    func settled(in text: Text, limitPerRule: Int) -> [Hit] {
        guard !all.isEmpty else { return [] }
        var hits: [Hit] = []
        // For each byte, the gravest built-in finding that covers it.
        var held = [Severity?](repeating: nil, count: text.count + 1)
        var counts: [String: [Severity: Int]] = [:]
        for (compiled, severity, range) in all {
            if !compiled.isCustom {
                // The `@` after a URL's password is no e-mail address's.
                if compiled.rule.check == .urlPassword { held[range.upperBound] = severity }
                if held[range].contains(where: { $0.map { $0 >= severity } ?? false }) { continue }
                for index in range { held[index] = severity }
            }
            counts[compiled.rule.id, default: [:]][severity, default: 0] += 1
            guard counts[compiled.rule.id]?[severity] ?? 0 <= limitPerRule else { continue }
            hits.append(Hit(range: range, kind: .rule(compiled.rule, severity, secret: Array(text[range].prefix(256)))))
        }
        return hits
    }
}
