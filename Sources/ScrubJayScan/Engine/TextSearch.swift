import ScrubJayFiles
import ScrubJayFormats
import ScrubJayTrees

/// How findings in a run of bytes are located.
enum Placing {
    /// The bytes are one value, whose place is known.
    case nowhere
    case lines
    /// By offset, from this one on.
    case offsets(Int64)
}

/// Searches bytes whose structure is unknown or has been taken out.
struct TextSearch {
    enum Scope: Equatable {
        case everything
        /// For a format whose reader opens its streams itself.
        case withoutStreams
        /// Only the rules, for bytes that have been searched as UTF-16 or UTF-32 already.
        case narrowText
        /// Only the rules' patterns, for a text whose keys and values have been judged.
        case patterns
        /// Only base85 and quoted-printable, for a text that has been cut at its equals signs.
        case cutArmors
        case missingKnownValues
        /// Only the rules of a gitleaks file, for the file at this path.
        case imported(BytePath)
    }

    let inspection: Inspection
    private let scope: Scope
    /// All that is being searched, if it is at hand. A stream may go on beyond the window in which it begins.
    private var origin: ByteSource?

    private var isFirstLook: Bool { scope == .everything || scope == .withoutStreams }

    init(_ inspection: Inspection, scope: Scope = .everything) {
        self.inspection = inspection
        self.scope = scope
    }

    /// Searches a source, or a part of it, without its holes.
    func search(_ source: ByteSource, in part: Range<Int64>? = nil) throws {
        let part = part ?? 0..<source.size
        guard !part.isEmpty else { return }
        let isText = try part.lowerBound == 0 && !source.read(512, at: 0).contains(0)
        let ranges = try part.count > Limits.window ? source.dataRanges() : [part]
        var searcher = self
        searcher.origin = source
        for range in ranges.map({ $0.clamped(to: part) }) {
            var stream = RawStream(
                searcher, placing: isText && range.lowerBound == 0 ? .lines : .offsets(range.lowerBound),
                base: Int(range.lowerBound))
            for offset in stride(from: range.lowerBound, to: range.upperBound, by: Limits.window) {
                let count = min(Int64(Limits.window), range.upperBound - offset)
                try stream.feed(source.read(Int(count), at: offset))
                inspection.count(through: offset + count)
            }
            try stream.finish()
        }
    }

    /// Searches a source, as UTF-8 if it is text in a wider encoding.
    func search(decoding source: ByteSource, head: [UInt8]) throws {
        let (encoding, mark) = TextEncoding.detect(head)
        guard encoding != .utf8, source.size <= inspection.budget.limits.documentBytes,
            let text = try encoding.decode(source.read(Int(source.size), at: 0).dropFirst(mark))
        else { return try search(source) }
        try search(text, placing: .lines)
    }

    func search(_ bytes: [UInt8], placing: Placing, key: [UInt8] = []) throws {
        guard bytes.count > Limits.window else {
            var openedUpTo = 0
            return try bytes.withUnsafeBufferPointer {
                try search(
                    $0, accepting: $0.indices, placing: placing, firstLine: 1, key: key, base: 0,
                    openedUpTo: &openedUpTo)
            }
        }
        var searcher = self
        searcher.origin = .memory(bytes)
        var stream = RawStream(searcher, placing: placing)
        try stream.feed(bytes)
        try stream.finish()
    }

    /// Reports what begins in `accepted`; the rest of `text` is context. `firstLine` is the line where `accepted` begins.
    /// `base` is the offset of `text` in all that is being searched, and `openedUpTo` counts from there too.
    func search(
        _ text: Text, accepting accepted: Range<Int>, placing: Placing, firstLine: Int, key: [UInt8], base: Int,
        openedUpTo: inout Int
    ) throws {
        func weighNoise(before end: Int) {
            let start = max(accepted.lowerBound, openedUpTo - base)
            if scope == .everything, start < end { inspection.account.weigh(Text(rebasing: text[start..<end])) }
        }
        defer { weighNoise(before: accepted.upperBound) }
        let found = hits(in: text, accepting: accepted, key: key)
        guard !found.isEmpty else { return }
        let trail = inspection.trail
        let outerLine = trail.line
        defer { trail.line = outerLine }
        var line = firstLine
        var countedUpTo = accepted.lowerBound
        lazy var whole: ByteSource = origin.map { $0.slice(Int64(base)..<$0.size) } ?? .memory(Array(text))
        for hit in found where accepted.contains(hit.range.lowerBound) && base + hit.range.lowerBound >= openedUpTo {
            var segment: Segment?
            switch placing {
            case .nowhere: break
            case .offsets(let base): segment = .offset(base + Int64(hit.range.lowerBound))
            case .lines:
                line += text.lineBreaks(in: countedUpTo..<hit.range.lowerBound)
                countedUpTo = hit.range.lowerBound
                segment = .line(line)
                if trail.segments.isEmpty { trail.line = line }
            }
            try trail.at(segment) {
                try trail.anchoring(anchor(of: hit, in: text, base: base)) {
                    guard let end = try follow(hit, in: text, of: whole, isCut: accepted.upperBound < text.count) else {
                        return
                    }
                    weighNoise(before: hit.range.lowerBound)
                    openedUpTo = base + end
                }
            }
        }
    }

    private func anchor(of hit: Hit, in text: Text, base: Int) -> Spot.Anchor {
        func moved(_ range: Range<Int>) -> Range<Int> { base + range.lowerBound..<base + range.upperBound }
        switch hit.kind {
        case .rule(let rule, _, _):
            return hit.range.isEmpty
                ? .nowhere : .exact(moved(hit.value == nil ? rule.extent(of: hit.range, in: text) : hit.range))
        case .known(let index):
            let start = hit.range.lowerBound
            let value = inspection.detector.known.values[index]
            return text[start...].starts(with: value)
                ? .exact(moved(start..<start + value.count)) : .spelled(base + start)
        case .encoded(let armor): return .encoded(moved(hit.range), armor)
        case .binaryPlist, .database, .packed, .wideText: return .nowhere
        }
    }

    /// In the order of the text.
    private func hits(in text: Text, accepting accepted: Range<Int>, key: [UInt8]) -> [Hit] {
        if case .imported(let path) = scope {
            return inspection.detector.importedHits(in: text, of: path).inOrder
        }
        if scope == .cutArmors {
            let runs = Base85.runs(in: text).map { ($0, .base85) } + EscapedRuns.quotedPrintable(in: text)
            return runs.map { Hit(range: $0, kind: .encoded($1)) }.inOrder
        }
        var found: [Hit] = []
        if scope != .missingKnownValues {
            let clues = inspection.detector.clues(in: text)
            let isBinary = (clues.dependOnBinary || inspection.detector.hasCustomKeyRules) && text.isBinary
            found = inspection.detector.hits(
                in: text, at: clues, isBinary: isBinary, key: key, withPairs: scope != .patterns,
                language: inspection.trail.depth == 0 ? inspection.language : nil)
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
        inspection.detector.known.search(text) { offset, value in
            guard accepted.contains(offset), !seen.contains(value), last.updateValue(offset, forKey: value) != offset
            else { return }
            if found.count >= Limits.window / 16 { seen.insert(value) }
            found.append(Hit(range: offset..<offset, kind: .known(value)))
        }
        return found.inOrder
    }

    /// Reports a hit or looks inside it. Returns the end of what has thereby been examined in full.
    ///
    /// `whole` is the text and all that follows it.
    private func follow(_ hit: Hit, in text: Text, of whole: @autoclosure () -> ByteSource, isCut: Bool) throws -> Int?
    {
        let part = Text(rebasing: text[hit.range])
        switch hit.kind {
        case .rule(let rule, let severity, let secret):
            guard inspection.trail.anchor != nil, !hit.range.isEmpty else {
                let isGathered = inspection.matches.needsWholeValues && !hit.range.isEmpty
                let whole = isGathered ? hit.value ?? Array(text[rule.extent(of: hit.range, in: text)]) : nil
                inspection.matches.add(rule, severity, secret: secret, whole: whole)
                break
            }
            let range = hit.value == nil ? rule.extent(of: hit.range, in: text) : hit.range
            let isExact = if case .exact = inspection.trail.anchor { true } else { false }
            let earlier =
                isExact || range.count >= MaskPlaces.unmistakable
                ? [] : Array(text[..<range.lowerBound]).offsets(of: Array(text[range]))
            inspection.matches.add(rule, severity, secret: text[range], ordinal: earlier.count)
        case .known(let value):
            inspection.matches.add(
                .knownValue, .high, secret: inspection.detector.known.values[value], knownValue: value)
        case .encoded(let armor):
            if isCut, hit.range.upperBound == text.count {
                inspection.matches.addGap("only the start of a long run of \(armor.rawValue) was decoded")
            }
            try examine(part, under: armor, isLone: inspection.account.isLone && part.count * 5 >= text.count * 4)
        case .wideText:
            let bytes = stride(from: 0, to: part.count, by: 2).map { part[$0] }
            if bytes.mayBeNested {
                try inspection.examine(decoded: bytes, as: .inside)
            } else if bytes.contains(where: { $0.isAny(of: "\\%&") }) {
                try inspection.descend(nil, into: bytes, keepingUpTo: Limits.decodedKept) {
                    try TextSearch(inspection, scope: .missingKnownValues).search(bytes, placing: .nowhere)
                }
            }
            try bytes.withUnsafeBufferPointer { narrow in
                for run in encodedRuns(in: narrow, at: inspection.detector.clues(in: narrow)) {
                    try inspection.account.explaining {
                        try examine(Text(rebasing: narrow[run.range]), under: run.armor, isLone: false)
                    }
                }
            }
        case .binaryPlist:
            try inspection.examine(decoded: Array(part), as: .inside)
            return hit.range.upperBound
        case .database:
            guard inspection.budget.canExpand else { break }
            // In a disk image, other data may lie among its pages. So they are searched and weighed as they stand, too.
            try inspection.account.explaining { try inspection.examine(decoded: Array(part), as: .inside) }
        case .packed(let compression):
            // Each attempt counts for something, so that a file of nothing but magic numbers ends early.
            guard inspection.mayExpand(by: 1 << 10), case let source = whole() else { break }
            let rest = source.slice(Int64(hit.range.lowerBound)..<source.size)
            return try CompressionOpener(inspection).open(embedded: rest, as: compression).map {
                hit.range.lowerBound + Int($0)
            }
        }
        return nil
    }

    private func examine(_ run: Text, under armor: Armor, isLone: Bool) throws {
        // A mask after a token's prefix has the letters of base64.
        guard
            armor != .base64 || run.offset(of: "REDACTED-", from: 0) == nil || inspection.account.standing == .explained
        else {
            return try inspection.account.explaining { try examine(run, under: armor, isLone: isLone) }
        }
        guard armor != .base85 else {
            if let escaping = EscapedRuns.escaping(inDense: run) { try examine(run, under: escaping, isLone: isLone) }
            return try examine(base85: run, isLone: isLone)
        }
        if let decoded = armor.decode(run) {
            try inspection.examine(decoded: decoded, as: .note(armor.rawValue), isLone: isLone)
        }
    }

    private func examine(base85 run: Text, isLone: Bool) throws {
        let armor = Armor.base85
        let promising = Base85.promisingReadings(of: run)
        for reading in promising { try inspection.examine(decoded: reading, as: .note(armor.rawValue), isLone: isLone) }
        // A reading that begins further in may do so by chance.
        let covered = promising.map { $0.count * 5 / 4 }.max() ?? 0
        let hasSkippedOneGroup = (4...6).contains(run.count - covered) && isLone
        guard covered + 8 < run.count || hasSkippedOneGroup else { return }
        // All readings but one are noise. Text or a long run of zeros shows that it is binary data, and in which alphabet.
        let readings = Base85.readings(of: run)
        let isTelling =
            (isLone || run.count >= 4096)
            && readings.contains { $0.offset(of: [UInt8](repeating: 0, count: 64), from: 0) != nil }
        if isTelling {
            let withText = readings.filter { $0.split { !$0.isAlphanumeric && $0 != 0x20 }.contains { $0.count >= 12 } }
            for reading in withText.isEmpty ? readings : withText {
                try inspection.examine(decoded: reading, as: .note(armor.rawValue))
            }
        } else {
            for reading in readings {
                try inspection.account.explaining {
                    try inspection.examine(decoded: reading, as: .note(armor.rawValue))
                }
            }
        }
        if covered * 2 < run.count, run.count >= (isLone ? 32 : 3 * Noise.shortestRun / 2), DenseRuns.isRandom(run) {
            inspection.account.add(noise: run.count)
        }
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

    private func encodedRuns(in text: Text, at clues: Clues) -> [EncodedRuns.Run] {
        var runs = EncodedRuns.all(in: text, isThorough: inspection.detector.decodesAll)
        let bodies = clues.headers.compactMap { DenseRuns.body(after: $0, in: text, under: $1) }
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
        return runs
    }

    /// Adds the runs that need decoding, apart from those in which a rule has found a secret as they stand.
    private func withEncodedHits(_ plain: [Hit], in text: Text, at clues: Clues) -> [Hit] {
        let runs = encodedRuns(in: text, at: clues)
        guard !runs.isEmpty else { return plain }
        // In mail a rule sees only a part of a value, or `3D` before it. What is decoded shows all.
        let mail = RangeList(
            runs.filter { $0.armor == .quotedPrintable && EscapedRuns.isOnlyMail($0.range, in: text) }.map(\.range))
        // A dump's groups of four digits are no card's.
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
            let isByChance = hit.isCard ? dumps.overlaps(hit.range) : isInArmor && hit.isGuess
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
                narrow = narrow.reduce(into: []) { $0.append(codePoint: UInt32($1)) }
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
    fileprivate var isHigh: Bool { if case .rule(_, .high, _) = kind { true } else { false } }
}

extension [Hit] {
    fileprivate var inOrder: [Hit] { count < 2 ? self : sorted { $0.range.lowerBound < $1.range.lowerBound } }
}

extension Text {
    fileprivate var isBinary: Bool {
        offset(of: "\0", from: 0) != nil || prefix(512).contains { $0 < 0x20 && !$0.isSpace && $0 != 0x1B }
    }

    /// A line ends in LF, CRLF or CR.
    func lineBreaks(in range: Range<Int>) -> Int {
        var count = 0
        for offset in stride(from: range.lowerBound, to: range.upperBound, by: 64) {
            var ends = Lanes.bits(in: self, at: offset) { $0.equal(0x0A) }
            if case let returns = Lanes.bits(in: self, at: offset, where: { $0.equal(0x0D) }), returns != 0 {
                ends |= returns & ~Lanes.bits(in: self, at: offset + 1) { $0.equal(0x0A) }
            }
            count &+= (ends & ~(.max << (range.upperBound &- offset))).nonzeroBitCount
        }
        return count
    }
}
