import ScrubJayFiles
import ScrubJayFormats

/// From where the scan has found each secret to the bytes that change for it.
extension Masker {
    /// Adds what can be replaced where it stands, and returns the entries that need their format's writer.
    func plan(_ targets: [Target], masks: inout MaskPlaces) throws -> [Target] {
        let text = masks.text
        var entries: [Target] = []
        lazy var lineStarts: [Int] =
            [0]
            + text.indices.filter { text[$0] == 0x0A || (text[$0] == 0x0D && text.dropFirst($0 + 1).first != 0x0A) }.map
        { $0 + 1 }
        var decodedRuns: Set<Range<Int>> = []
        // A value that repeats itself is found many times in one place.
        var (maskedEntries, spelledUpTo): ([Range<Int>: Bool], [[UInt8]: Int]) = ([:], [:])
        let numbers = Set(
            targets.compactMap {
                if case .entry(let node) = $0.spot.anchor, node.isNumber { node.valueRange } else { nil }
            })
        // A key's lines are known only together, so none is left to its format's writer.
        let keys = RangeList(
            targets.compactMap {
                if $0.rule.findsKeyBlock, case .exact(let line) = $0.spot.anchor { line } else { nil }
            })
        // Whole runs come first, so that no part of one is changed by itself.
        for target in targets.filter(\.spot.anchor.isEncoded) + targets.filter({ !$0.spot.anchor.isEncoded }) {
            let secret = target.spot.secret
            switch target.spot.anchor {
            case .exact(let range):
                masks.mask(range, holding: secret, rule: target.rule, isNumber: numbers.contains(range))
            case .encoded(let range, let armor):
                // What stands in a dense run as it is shows that to be no base85.
                if armor.isEscaping || (armor == .base85 && secret.count >= MaskPlaces.unmistakable),
                    add(target, in: range, to: &masks)
                {
                    continue
                }
                guard decodedRuns.insert(range).inserted else { continue }
                // A key's own digits may be masked as text.
                let mayChange = armor.isEscaping || !EncodedRuns.isText(secret)
                if try !recode(range, under: armor, for: targets, masks: &masks), !mayChange {
                    masks.freeze(range)
                }
            case .spelled(let start):
                guard start >= spelledUpTo[secret] ?? 0 else { continue }
                spelledUpTo[secret] = start + secret.count / 2
                try plan(target, spelledAt: start, masks: &masks)
            case .line(let number):
                let range =
                    (lineStarts.dropFirst(number - 1).first ?? 0)..<(lineStarts.dropFirst(number).first ?? text.count)
                // A password comes after the name that may be the same word. In a quoted cell, quotes are doubled.
                let doubled = secret.flatMap { $0 == UInt8(ascii: "\"") ? [$0, $0] : [$0] }
                if let place = masks.places(of: secret, in: range).last ?? masks.places(of: doubled, in: range).last {
                    masks.mask(place, holding: secret, rule: target.rule)
                }
            case .entry(let node):
                guard !keys.overlaps(node.valueRange) else { continue }
                let isSpliced =
                    add(target, in: node.valueRange, to: &masks, isNumber: numbers.contains(node.valueRange))
                    || Self.anchoredValue(of: node.valueRange, in: text).map { add(target, in: $0, to: &masks) } == true
                guard !isSpliced else { continue }
                let isMasked = try maskedEntries[node.valueRange] ?? maskInside(node, for: target, masks: &masks)
                maskedEntries[node.valueRange] = isMasked
                if !isMasked { entries.append(target) }
            case .cell, .nowhere: break
            }
        }
        // A generated value is the same secret wherever else it stands.
        var seen: Set<[UInt8]> = []
        for (spot, rule) in targets
        where masksRepeats && spot.secret.count >= MaskPlaces.unmistakable && seen.count < 256
            && seen.insert(spot.secret).inserted && Shape(spot.secret).isRandom
        {
            for start in text.offsets(of: spot.secret) where !masks.isEmpty && entries.isEmpty {
                masks.mask(start..<start + spot.secret.count, holding: spot.secret, rule: rule)
            }
        }
        return entries
    }

    /// For a known value that does not stand there as it is.
    private func plan(_ target: Target, spelledAt start: Int, masks: inout MaskPlaces) throws {
        let (text, secret) = (masks.text, target.spot.secret)
        guard start < text.count else { return }
        let reach = start..<start + 32 * secret.count
        if let place = masks.places(of: secret, in: reach).first(where: { $0.lowerBound == start }) {
            return masks.mask(place, holding: secret, rule: target.rule)
        }
        for spelling in Spellings.inText(of: secret) + Spellings.inOlderText(of: secret) {
            if let place = masks.places(of: spelling, in: reach).first(where: { $0.lowerBound == start }) {
                return masks.mask(place, holding: secret, rule: target.rule)
            }
        }
        // A run that was too short or too odd to be decoded by itself.
        for (armor, belongs): (Armor, (UInt8) -> Bool) in [
            (.hexadecimal, { $0.hexValue != nil }), (.base64, \.isBase64),
        ] {
            let before = text[..<start].suffix(Limits.overlap).reversed().prefix(while: belongs).count
            let run = start - before..<start + text[start...].prefix(Limits.overlap).prefix(while: belongs).count
            if try recode(run, under: armor, for: [target], masks: &masks) { return }
        }
    }

    /// Masks what a run holds, and writes it again in the same way. Returns whether that could be done.
    @discardableResult
    private func recode(_ run: Range<Int>, under armor: Armor, for targets: [Target], masks: inout MaskPlaces) throws
        -> Bool
    {
        let text = masks.text
        // Escapes have cut it out of a longer run, whose digits must stay in step.
        let (before, after) = (text[..<run.lowerBound], text[run.upperBound...])
        let endsAtEscape =
            after.first == UInt8(ascii: "=") && after.dropFirst().prefix(2).count { $0.hexValue != nil } == 2
        let isWhole = text[run].count(where: \.isBase64).isMultiple(of: 4) && !text[run].contains(UInt8(ascii: "\\"))
        let padding =
            armor == .base64 && !endsAtEscape && !isWhole ? after.prefix(2).prefix { $0 == UInt8(ascii: "=") }.count : 0
        let range = run.lowerBound..<run.upperBound + padding
        let isPiece =
            [.base64, .base32, .hexadecimal].contains(armor)
            && (endsAtEscape || after.first == UInt8(ascii: "%") || before.last == UInt8(ascii: "%")
                || masks.isInMail(run))
        // Without padding, nothing says that its lines belong together. The last may be the first word of another text.
        let isJoined = armor != .encodedWords && padding == 0 && text[run].contains { !$0.isBase64 }
        let keepsLength = masks.keepsLength || isPiece || isJoined
        guard let decoded = Array(text[run]).withUnsafeBufferPointer(armor.decode) else { return false }
        if !isPiece, !isJoined, !EncodedRuns.isText(decoded), armor == .base64 || armor == .hexadecimal,
            let key = targets.first(where: { $0.spot.secret == decoded })
        {
            masks.mask(range, holding: Array(text[range]), rule: key.rule)
            return true
        }
        guard let masked = try maskedInside(decoded, for: targets, keepingLength: keepsLength),
            let encoded = isJoined || (isPiece && armor == .base64)
                ? armor.patch(text[range], from: decoded, to: masked, before: after)
                : armor.encode(masked, like: text[range]),
            !isPiece || encoded.count == range.count
        else { return false }
        masks.replace(range, with: encoded)
        return true
    }

    /// For a value that stands in the text as it is, and has a secret encoded in it. Returns whether that could be done.
    private func maskInside(_ node: Node, for target: Target, masks: inout MaskPlaces) throws -> Bool {
        let range = node.valueRange.clamped(to: masks.text.indices)
        let written = Array(masks.text[range])
        // A key's digits are mostly spelled as they are, and the escapes around them are then left alone.
        let isKey = !EncodedRuns.isText(target.spot.secret) && written.holds(Base64.encode(target.spot.secret))
        let value = isKey ? Base64.encode(target.spot.secret) : node.bytes
        guard node.kind == .string, let start = written.offset(of: value, from: 0),
            let masked = try maskedInside(value, for: [target], keepingLength: masks.keepsLength)
        else { return false }
        masks.replace(range.lowerBound + start..<range.lowerBound + start + value.count, with: masked)
        return true
    }

    /// For an alias in YAML, where the value stands that it names.
    private static func anchoredValue(of alias: Range<Int>, in text: [UInt8]) -> Range<Int>? {
        guard alias.upperBound <= text.count, text[alias].first == UInt8(ascii: "*"),
            let start = text.offsets(of: [UInt8(ascii: "&")] + Array(text[alias].dropFirst()) + [0x20]).last(where: {
                $0 < alias.lowerBound
            })
        else { return nil }
        return start + alias.count..<alias.lowerBound
    }

    /// Returns whether the secret stands there.
    func add(_ target: Target, in range: Range<Int>, to masks: inout MaskPlaces, isNumber: Bool = false) -> Bool {
        let (secret, ordinal) = (target.spot.secret, target.spot.ordinal)
        let places = masks.places(of: secret, in: range)
        for place in secret.count < MaskPlaces.unmistakable && ordinal < places.count ? [places[ordinal]] : places {
            masks.mask(place, holding: secret, rule: target.rule, isNumber: isNumber)
        }
        return !places.isEmpty
    }
}

extension Node {
    var isNumber: Bool { kind == .integer || kind == .real }
}
