import ScrubJayFiles
import ScrubJayFormats

/// How findings in a run of bytes are located.
enum Placing {
    /// The bytes are one value, whose place is known.
    case nowhere
    case lines
    /// By offset, from this one on.
    case offsets(Int64)
}

enum Scope {
    case everything
    /// Only the rules, for bytes that have been searched as UTF-16 or UTF-32 already.
    case narrowText
    case missingKnownValues
}

/// Searching bytes whose structure is unknown or has been taken out.
extension Inspection {
    struct Hit {
        enum Kind {
            indirect case rule(Rule, Severity, secret: [UInt8])
            case known(Int)
            case base64, percentEncoded, binaryPlist, gzip
        }

        var range: Range<Int>
        let kind: Kind
    }

    func search(_ bytes: [UInt8], placing: Placing, scope: Scope = .everything, key: [UInt8] = []) throws {
        guard bytes.count > Limits.window else {
            return try bytes.withUnsafeBufferPointer {
                try search($0, accepting: $0.indices, placing: placing, firstLine: 1, scope: scope, key: key)
            }
        }
        var stream: RawStream = RawStream(self, placing: placing, scope: scope)
        try stream.feed(bytes)
        try stream.finish()
    }

    /// Reports what begins in `accepted`; the rest of `text` is context. `firstLine` is the line where `accepted` begins.
    func search(
        _ text: Text, accepting accepted: Range<Int>, placing: Placing, firstLine: Int, scope: Scope, key: [UInt8]
    ) throws {
        var found: [Hit] = []
        let isBinary: Bool =
            text.offset(of: "\0", from: 0) != nil || text.prefix(512).contains { $0 < 0x20 && !$0.isSpace }
        if scope != .missingKnownValues { found = hits(in: text, isBinary: isBinary, key: key) }
        if scope == .everything { found += encodedHits(in: text, isBinary: isBinary, beside: found) }
        var seen: Set<Int> = scope == .everything ? [] : foundKnownValues
        var last: [Int: Int] = [:]
        scanner.known.search(text) { offset, value in
            guard accepted.contains(offset), !seen.contains(value), last.updateValue(offset, forKey: value) != offset
            else { return }
            if found.count >= Limits.window / 16 { seen.insert(value) }
            found.append(Hit(range: offset..<offset, kind: .known(value)))
        }
        guard !found.isEmpty else { return }
        found.sort { $0.range.lowerBound < $1.range.lowerBound }
        var (number, counted, opened): (Int, Int, Int) = (firstLine, accepted.lowerBound, 0)
        var copy: [UInt8] = []
        let outerLine: Int? = line
        defer { line = outerLine }
        for hit in found where accepted.contains(hit.range.lowerBound) && hit.range.lowerBound >= opened {
            var segment: Segment?
            if case .offsets(let base) = placing { segment = .offset(base + Int64(hit.range.lowerBound)) }
            if case .lines = placing {
                (number, counted) = (number + text.lineBreaks(in: counted..<hit.range.lowerBound), hit.range.lowerBound)
                segment = .line(number)
                if trail.isEmpty { line = number }
            }
            try at(segment) {
                opened = max(opened, try follow(hit, in: text, copy: &copy, isCut: accepted.upperBound < text.count))
            }
        }
    }

    /// Reports a hit or looks inside it. Returns the end of what has thereby been examined in full.
    private func follow(_ hit: Hit, in text: Text, copy: inout [UInt8], isCut: Bool) throws -> Int {
        let part: Text = Text(rebasing: text[hit.range])
        switch hit.kind {
        case .rule(let rule, let severity, let secret): report(rule, severity, secret: secret)
        case .known(let value):
            report(.knownValue, .high, secret: Array(scanner.known.values[value]), knownValue: value)
        case .base64:
            if isCut, hit.range.upperBound == text.count { gap("only the start of a long run of base64 was decoded") }
            try examine(decoded: Base64.decode(part) ?? [], as: .note("base64"))
        case .percentEncoded:
            try examine(decoded: Escaping.percent.undo(part)?.bytes ?? [], as: .note("percent-encoding"))
        case .binaryPlist:
            try examine(decoded: Array(part), as: .inside)
            return hit.range.upperBound
        case .gzip:
            // Each attempt counts for something, so that a file of nothing but magic numbers ends early.
            guard mayExpand(by: 1 << 12) else { break }
            if copy.isEmpty { copy = Array(text) }
            return Int(try inflate(.memory(copy), at: Int64(hit.range.lowerBound), isSure: false) ?? 0)
        }
        return 0
    }

    /// What the rules find in `text` as it stands.
    func hits(in text: Text, isBinary: Bool, key: [UInt8]) -> [Hit] {
        var hits: [Hit] = []
        // For each byte, the gravest built-in finding that covers it.
        var claims: [Severity?] = []
        var counts: [String: [Severity: Int]] = [:]
        func add(_ compiled: CompiledRule, _ severity: Severity, _ range: Range<Int>) {
            if !compiled.isCustom {
                if claims.isEmpty { claims = [Severity?](repeating: nil, count: text.count) }
                if claims[range].contains(where: { $0.map { $0 >= severity } ?? false }) { return }
                for index in range { claims[index] = severity }
            }
            counts[compiled.rule.id, default: [:]][severity, default: 0] += 1
            guard counts[compiled.rule.id]?[severity] ?? 0 <= 4 * Limits.findingsPerRule else { return }
            hits.append(Hit(range: range, kind: .rule(compiled.rule, severity, secret: Array(text[range].prefix(256)))))
        }
        for (index, pattern) in scanner.textPatterns.enumerated() {
            var start: Int = 0
            while let (whole, group) = matcher.find(pattern, in: text, from: start) {
                start = max(whole.upperBound, start + 1)
                let compiled: CompiledRule = scanner.textRules[index]
                let rule: Rule = compiled.rule
                let secret: Range<Int> = compiled.isCustom || rule.check == .card ? whole : group
                guard
                    let severity: Severity = rule.severity(
                        ofMatch: whole, secret: secret, in: text, key: key, genre: genre)
                else { continue }
                add(compiled, severity, secret)
                // The `@` after a URL's password is no e-mail address's.
                if rule.check == .urlPassword { claims[secret.upperBound] = severity }
            }
        }
        Pair.forEach(in: text, isBinary: isBinary) { key, read in
            let matches: [KeyMatch] = matches(forKey: key)
            guard !matches.isEmpty, let pair: Pair = read() else { return }
            let value: Text = Text(rebasing: text[pair.value])
            for (compiled, severity) in verdicts(on: value, under: matches, setting: pair.setting) {
                add(compiled, severity, pair.value)
            }
        }
        return hits
    }

    /// The runs that need decoding, apart from those in which a rule has found a secret as they stand.
    private func encodedHits(in text: Text, isBinary: Bool, beside plain: [Hit]) -> [Hit] {
        guard text.count >= 16 else { return [] }
        let secrets: [Range<Int>] = plain.compactMap { if case .rule(_, .high, _) = $0.kind { $0.range } else { nil } }
        var found: [Hit] =
            EncodedRuns.base64(in: text).map { Hit(range: $0, kind: .base64) }
            + EncodedRuns.percentEncoded(in: text).map { Hit(range: $0, kind: .percentEncoded) }
        if secrets.count < 100 { found.removeAll { hit in secrets.contains { $0.overlaps(hit.range) } } }
        guard isBinary else { return found }
        for run in EncodedRuns.utf16(in: text) {
            var narrow: [UInt8] = stride(from: run.lowerBound, to: run.upperBound, by: 2).map { text[$0] }
            if narrow.contains(where: { $0 >= 0x80 }) {
                narrow = narrow.reduce(into: []) { $0.append(codePoint: UInt32($1)) }
            }
            found += narrow.withUnsafeBufferPointer { hits(in: $0, isBinary: false, key: []) }.map { hit in
                let start: Int = min(run.lowerBound + 2 * hit.range.lowerBound, run.upperBound)
                return Hit(range: start..<start, kind: hit.kind)
            }
        }
        // What begins at the very start has been tried as a whole.
        var index: Int = 1
        while let start: Int = text.offset(of: "bplist00", from: index) {
            let range: Range<Int>? = EncodedRuns.binaryPlist(at: start, in: text)
            guard mayExpand(by: range == nil ? text.count - start : 0) else { break }
            if let range { found.append(Hit(range: range, kind: .binaryPlist)) }
            index = start + 8
        }
        index = 1
        while let start: Int = [0x1F, 0x8B, 0x08].withUnsafeBufferPointer({ text.offset(of: $0, from: index) }) {
            found.append(Hit(range: start..<text.count, kind: .gzip))
            index = start + 3
        }
        return found
    }
}

extension Text {
    /// A line ends in LF, CRLF or CR.
    func lineBreaks(in range: Range<Int>) -> Int {
        var (count, index): (Int, Int) = (0, range.lowerBound)
        while index < range.upperBound {
            let byte: UInt8 = self[index]
            index += 1
            if byte == 0x0A || (byte == 0x0D && (index == self.count || self[index] != 0x0A)) { count += 1 }
        }
        return count
    }
}
