import ScrubJayFiles
import ScrubJayFormats
import ScrubJayTrees

/// Finds the places in one window of text that are to be reported, or looked into.
struct HitFinder {
    let inspection: Inspection
    let scope: TextSearch.Scope

    private var isFirstLook: Bool { scope == .everything || scope == .withoutStreams }

    /// In the order of the text.
    func hits(in text: Text, accepting accepted: Range<Int>, key: [UInt8]) -> [Hit] {
        if case .imported(let path) = scope {
            return inspection.detector.importedHits(in: text, of: path).inOrder
        }
        if scope == .cutArmors {
            let runs = Base85.runs(in: text).map { ($0, .base85) } + EscapedRuns.quotedPrintable(in: text)
            return runs.map { Hit(range: $0, kind: .encoded($1)) }.inOrder
        }
        if scope == .keyLines { return inspection.detector.hits(in: text).filter(\.isLineOfKey).inOrder }
        var found: [Hit] = []
        if scope != .missingKnownValues {
            let clues = inspection.detector.clues(in: text)
            let isBinary = (clues.dependOnBinary || inspection.detector.hasCustomKeyRules) && text.isBinary
            found = inspection.detector.hits(
                in: text, at: clues, isBinary: isBinary, key: key, withPairs: scope != .patterns,
                language: inspection.trail.depth == 0 ? inspection.language : nil,
                syntax: inspection.trail.depth == 0 && inspection.format == nil ? inspection.syntax : PairSyntax())
            if !isBinary, inspection.detector.genre.isData { found = withHitsInPlainLines(found, in: text, at: clues) }
            if isFirstLook, text.count >= 16 {
                found = withEncodedHits(found, in: text, at: clues)
                if scope == .everything { found += packedHits(in: text, at: clues) }
                if clues.hasTableEnd, inspection.account.standing == .unexplained {
                    inspection.matches.addGap("a table of LevelDB's lies among other data, and is not opened there")
                }
                if isBinary { found += embeddedHits(in: text, at: clues) }
            }
        }
        guard !inspection.detector.known.values.isEmpty else { return found.inOrder }
        var seen = isFirstLook ? [] : inspection.matches.foundKnownValues
        var last: [Int: Int] = [:]
        inspection.detector.known.search(text) { offset, value, piece in
            guard accepted.contains(offset), !seen.contains(value), last.updateValue(offset, forKey: value) != offset
            else { return }
            if found.count >= Limits.window / 16 { seen.insert(value) }
            found.append(Hit(range: offset..<offset, kind: .known(value), value: piece))
        }
        return found.inOrder
    }

    /// Adds what shows only once a line's escapes are undone. Of two hits on one value, the one that covers the other stands.
    private func withHitsInPlainLines(_ direct: [Hit], in text: Text, at clues: Clues) -> [Hit] {
        let places =
            clues.stems + clues.colours + clues.literals.map(\.range.lowerBound) + clues.programs.map(\.name.lowerBound)
        let undone = PlainLine.all(in: text, around: places.sorted()).flatMap { line in
            line.bytes.withUnsafeBufferPointer { plain in
                inspection.detector.hits(in: plain).compactMap { hit -> Hit? in
                    guard case .rule(let rule, _, _) = hit.kind, !rule.findsKeyBlock else { return nil }
                    let range = rule.extent(of: hit.range, in: plain)
                    return Hit(range: line.origin(of: range), kind: hit.kind, value: Array(plain[range]))
                }
            }
        }
        guard !undone.isEmpty else { return direct }
        // Mail writes an equals sign as `=3D`, and the direct reading takes those digits for a part of the value.
        let starts = Set(undone.map(\.range.lowerBound))
        let kept = direct.filter {
            !(starts.contains($0.range.lowerBound + 2) && text[$0.range].starts(with: "3D".utf8))
        }
        let held = RangeList(
            kept.compactMap {
                if case .rule(let rule, .high, _) = $0.kind { rule.extent(of: $0.range, in: text) } else { nil }
            })
        // Without its colour, a word may run into the host's name that follows it.
        let addressEnds = Set(kept.filter(\.isAddress).map(\.range.upperBound))
        let added = undone.filter { hit in
            let joinsWord = hit.isAddress && text[hit.range].drop(while: \.isAlphanumeric).first == 0x1B
            return !held.holds(hit.range) && !(joinsWord && addressEnds.contains(hit.range.upperBound))
        }
        let covered = RangeList(added.map(\.range))
        return kept.filter { !covered.holds($0.range) || $0.isHigh } + added
    }

    func encodedRuns(in text: Text, at clues: Clues) -> [EncodedRuns.Run] {
        var runs = EncodedRuns.all(in: text, isThorough: inspection.detector.decodesAll)
        var bodies: [EncodedRuns.Run] = []
        for (offset, armor) in clues.headers where offset >= bodies.last?.range.upperBound ?? 0 {
            if let body = DenseRuns.body(after: offset, in: text, under: armor) { bodies.append(body) }
        }
        if !bodies.isEmpty {
            let held = RangeList(bodies.map(\.range))
            runs = runs.filter { !held.overlaps($0.range.prefix(1)) } + bodies
        }
        if inspection.detector.genre.isData, case let words = EncodedWords.runs(in: text), !words.isEmpty {
            let held = RangeList(words)
            runs = runs.filter { !held.holds($0.range) } + words.map { ($0, .encodedWords) }
        }
        for start in clues.hexDumps
        where runs.last.map({ $0.armor != .hexDump || $0.range.upperBound <= start }) ?? true {
            if let dump = DenseRuns.hexDump(from: start, in: text) { runs.append(dump) }
        }
        guard !clues.hexRows.isEmpty else { return runs }
        let dumps = RangeList(runs.filter { $0.armor == .hexDump }.map(\.range))
        var end = 0
        for offset in clues.hexRows where offset >= end && !dumps.overlaps(offset..<offset + 1) {
            guard let rows = HexRows.run(near: offset, in: text) else { continue }
            runs.append((rows, .hexDump))
            end = rows.upperBound
        }
        return runs
    }

    /// Adds the runs that need decoding, apart from those in which a rule has found a secret as they stand.
    private func withEncodedHits(_ plain: [Hit], in text: Text, at clues: Clues) -> [Hit] {
        let runs = encodedRuns(in: text, at: clues)
        guard !runs.isEmpty else { return plain }
        // In mail a rule sees only a part of a value, or `3D` before it. What is decoded shows all.
        let mail = RangeList(
            runs.filter { $0.armor == .quotedPrintable && EscapedRuns.isOnlyMail($0.range, in: text) }.map(\.range))
        // A dump's groups of four digits are no card's, and its offsets no answers to what ends the line before.
        let dumps = RangeList(runs.filter { $0.armor == .hexDump }.map(\.range))
        // These have most of ASCII, and so spell a key and its value by chance.
        let counted = RangeList(
            runs.filter { $0.armor == .uuencode || $0.armor == .gitPatch }.map {
                DenseRuns.withoutLastLine($0.range, in: text)
            })
        let dense = RangeList(runs.filter { $0.armor == .base85 }.map(\.range))
        let kept = plain.filter { hit in
            let isInArmor =
                counted.holds(hit.range) || (dense.holds(hit.range) && Base85.standsForText(hit.range, in: text))
            let isOffset = dumps.holds(hit.range) && text[..<hit.range.lowerBound].last?.isLineBreak == true
            let isByChance = hit.isCard ? dumps.overlaps(hit.range) : (isInArmor || isOffset) && hit.isGuess
            return !mail.holds(hit.range) && !isByChance
        }
        let secrets = RangeList(kept.compactMap { if case .rule(_, .high, _) = $0.kind { $0.range } else { nil } })
        // What a dump or a mail shows beside it is another matter.
        let wanted = runs.filter {
            [.hexDump, .gitPatch, .quotedPrintable, .encodedWords].contains($0.armor) || !secrets.overlaps($0.range)
        }
        return kept + wanted.map { Hit(range: $0.range, kind: .encoded($0.armor)) }
    }

    /// What begins at the very start has been tried as a whole.
    private func packedHits(in text: Text, at clues: Clues) -> [Hit] {
        let streams = clues.streams.filter { start, _ in
            // A PNG's pixels are no metadata.
            start > 0 && !text[..<start].suffix(8).starts(with: "fdAT".utf8)
                && !text[..<start].suffix(4).elementsEqual("IDAT".utf8)
        }
        let members = clues.zipMembers.compactMap { start -> (Int, Compression)? in
            let header = Array(text[start...].prefix(30))
            let data = start + 30 + header.littleEndian(at: 26, size: 2) + header.littleEndian(at: 28, size: 2)
            return header.littleEndian(at: 8, size: 2) == 8 && data < text.count ? (data, .deflate) : nil
        }
        return (streams + members).map { Hit(range: $0..<text.count, kind: .packed($1)) }
    }

    /// What binary data holds in UTF-16, and in other formats.
    private func embeddedHits(in text: Text, at clues: Clues) -> [Hit] {
        var found: [Hit] = []
        for run in EmbeddedRuns.utf16(in: text, at: clues.wideText) {
            var narrow = stride(from: run.lowerBound, to: run.upperBound, by: 2).map { text[$0] }
            if narrow.contains(where: { $0 >= 0x80 }) {
                narrow = narrow.readAsLatin1
            }
            found += narrow.withUnsafeBufferPointer(inspection.detector.hits).map { hit in
                let start = min(run.lowerBound + 2 * hit.range.lowerBound, run.upperBound)
                return Hit(range: start..<start, kind: hit.kind)
            }
            if inspection.detector.decodesAll, run.count >= 64 { found.append(Hit(range: run, kind: .wideText)) }
        }
        // What begins at the very start has been tried as a whole.
        found += clues.databases.filter { $0 > 0 }.compactMap { EmbeddedRuns.database(at: $0, in: text) }.map {
            Hit(range: $0, kind: .database)
        }
        for start in clues.binaryPlists where start > 0 {
            let range: Range<Int>? = EmbeddedRuns.binaryPlist(at: start, in: text)
            guard inspection.mayExpand(by: range == nil ? text.count - start : 0) else { break }
            if let range { found.append(Hit(range: range, kind: .binaryPlist)) }
        }
        return found
    }
}

extension Hit {
    fileprivate var isCard: Bool { if case .rule(let rule, _, _) = kind { rule.check == .card } else { false } }
    fileprivate var isAddress: Bool { if case .rule(let rule, _, _) = kind { rule.findsAddress } else { false } }
    fileprivate var isGuess: Bool { if case .rule(let rule, _, _) = kind { !rule.isCertain } else { false } }
    fileprivate var isLineOfKey: Bool {
        if case .rule(let rule, _, _) = kind { rule.findsKeyBlock && value != nil } else { false }
    }

    fileprivate var isHigh: Bool { if case .rule(_, .high, _) = kind { true } else { false } }
}

extension [Hit] {
    fileprivate var inOrder: [Hit] { count < 2 ? self : sorted { $0.range.lowerBound < $1.range.lowerBound } }
}

extension Text {
    fileprivate var isBinary: Bool {
        offset(of: "\0", from: 0) != nil || prefix(512).contains { $0 < 0x20 && !$0.isSpace && $0 != 0x1B }
    }
}
