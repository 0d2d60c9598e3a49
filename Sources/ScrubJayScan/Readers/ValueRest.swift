import ScrubJayFormats

/// What stands beside a secret in the same value, as the secret key does in `AKIA…:…`. A finding for one part must not hide the others.
enum ValueRest {
    private static let longest: Int = 1024

    /// The parts of a value under a telling key that look like a secret and that no high hit has. None if no such hit is in it.
    static func secrets(in value: Range<Int>, of text: Text, beside hits: () -> some Sequence<Hit>) -> [Range<Int>] {
        // A URL and a document have many parts, and each is judged by its own name.
        guard value.count <= longest, !text[value].contains(where: { $0.isLineBreak || $0.isAny(of: "{<") }),
            !Array(text[value]).holds("://".utf8)
        else { return [] }
        let taken: [Range<Int>] = hits().compactMap { hit in
            guard case .rule(let rule, .high, _) = hit.kind, hit.range.overlaps(value) else { return nil }
            return rule.extent(of: hit.range, in: text)
        }
        guard !taken.isEmpty else { return [] }
        return text[value].split { $0.isBlank || $0.isAny(of: ",;:|\"'") }.compactMap { word in
            var part = word
            if let own = taken.last(where: { $0.overlaps(word.indices) }) {
                guard own.upperBound < word.endIndex, text[own.upperBound] == UInt8(ascii: "/") else { return nil }
                part = word[(own.upperBound + 1)...]
            }
            let shape = Shape(part)
            let isSecret = (shape.isToken && !shape.isWordy) || shape.isUnmistakablePassword || shape.isScrambled
            return isSecret && !shape.isLabelled && !shape.isPlaceholder && !shape.isUUID ? part.indices : nil
        }
    }

    /// Of the rules that match a key, the one that says that all of its value is secret.
    static func rule(among matches: [KeyJudge.KeyMatch]) -> CompiledRule? {
        matches.first {
            !$0.compiled.isCustom && $0.key.isExact
                && [.password, .credential, .looseCredential].contains($0.compiled.rule.check)
        }?.compiled
    }
}
