import ScrubJayFormats

/// What the rules make of one text. Where built-in rules claim the same bytes, the first or a graver one stands.
struct Claims {
    private struct Claim {
        let compiled: CompiledRule
        let severity: Severity
        let range: Range<Int>
        let joined: [UInt8]?
        let isWhole: Bool
    }

    private var all: [Claim] = []
    /// The values under a key that says that they are secret as a whole.
    private var values: [(compiled: CompiledRule, range: Range<Int>)] = []

    mutating func addValue(_ range: Range<Int>, of compiled: CompiledRule) { values.append((compiled, range)) }

    /// `isWhole` if a reader that knows the syntax says where the value ends.
    mutating func add(
        _ compiled: CompiledRule, _ severity: Severity, _ range: Range<Int>, joined: [UInt8]? = nil,
        isWhole: Bool = false
    ) {
        all.append(Claim(compiled: compiled, severity: severity, range: range, joined: joined, isWhole: isWhole))
    }

    func settled(in text: Text, language: Language?, limitPerRule: Int) -> [Hit] {
        guard !all.isEmpty else { return [] }
        var hits: [Hit] = []
        // For each byte, the gravest built-in finding that covers it.
        var held = [Severity?](repeating: nil, count: text.count + 1)
        // By where they begin, the hits that go by a key.
        var keyed: [Int: Int] = [:]
        var counts: [(rule: String, severity: Severity, count: Int)] = []
        var lastTail = 0..<0
        for claim in all {
            let (rule, severity, range) = (claim.compiled.rule, claim.severity, claim.range)
            if !claim.compiled.isCustom {
                // The `@` after a URL's password is no e-mail address's.
                if rule.check == .urlPassword { held[range.upperBound] = severity }
                let taken = held[range].count { $0.map { $0 >= severity } ?? false }
                let cutShort = keyed[range.lowerBound].flatMap {
                    hits[$0].range.count == taken && taken < range.count ? $0 : nil
                }
                guard taken == 0 || (claim.isWhole && cutShort != nil) else { continue }
                for index in range { held[index] = severity }
                if taken > 0, let cutShort {
                    hits[cutShort].range = range
                    hits[cutShort].value = claim.joined
                    continue
                }
            }
            let kind = counts.lastIndex { $0.severity == severity && $0.rule == rule.id } ?? counts.count
            if kind == counts.count { counts.append((rule.id, severity, 0)) }
            counts[kind].count += 1
            guard counts[kind].count <= limitPerRule else { continue }
            if language == nil, rule.findsKeyBlock || rule.findsBareKey,
                let lines = KeyLines(from: range.lowerBound, in: text)
            {
                let kind = Hit.Kind.rule(.privateKey, severity, secret: Array(lines.joined.prefix(256)))
                for (index, line) in lines.ranges.enumerated() {
                    hits.append(Hit(range: line, kind: kind, value: lines.joined, isSequel: index > 0))
                    for index in line { held[index] = severity }
                }
                continue
            }
            let hit = Hit(
                range: range, kind: .rule(rule, severity, secret: Array(text[range].prefix(256))), value: claim.joined)
            if let lesser = keyed[range.lowerBound], hits[lesser].range == range,
                case .rule(let earlier, _, _) = hits[lesser].kind, earlier.id == rule.id
            {
                hits[lesser] = hit
            } else {
                if claim.compiled.keyPattern != nil { keyed[range.lowerBound] = hits.count }
                hits.append(hit)
            }
            // It may be a chance neighbour, so the first piece stays a hit of its own.
            guard claim.joined == nil, rule.findsSecret, !rule.findsKeyBlock, !claim.compiled.isCustom,
                !lastTail.contains(range.lowerBound),
                let tail = ValueTail(
                    after: rule.extent(of: range, in: text), in: text, language: language,
                    fillsLines: claim.compiled.keyPattern != nil)
            else { continue }
            lastTail = tail.range
            hits.append(
                Hit(
                    range: tail.range, kind: .rule(rule, severity, secret: Array(tail.joined.prefix(256))),
                    value: tail.joined))
        }
        var ordered: [Hit] = []
        for (compiled, value) in values
        where held[value].contains(.high) && held[value].contains(where: { $0 != .high }) {
            if ordered.isEmpty { ordered = hits.sorted { $0.range.lowerBound < $1.range.lowerBound } }
            let inside = ordered[ordered.partitionPoint { $0.range.lowerBound >= value.lowerBound }...]
            let rest = ValueRest.secrets(in: value, of: text) {
                inside.prefix { $0.range.lowerBound < value.upperBound }
            }
            for range in rest where !held[range].contains(.high) {
                for index in range { held[index] = .high }
                hits.append(
                    Hit(range: range, kind: .rule(compiled.rule, .high, secret: Array(text[range].prefix(256)))))
            }
        }
        return hits
    }
}
