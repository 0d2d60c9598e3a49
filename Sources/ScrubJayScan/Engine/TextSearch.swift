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

/// Searches bytes whose structure is unknown or has been taken out.
struct TextSearch {
    enum Scope: Equatable {
        case everything
        /// Only the rules, for bytes that have been searched as UTF-16 or UTF-32 already.
        case narrowText
        /// Only the rules' patterns, for a text whose keys and values have been judged.
        case patterns
        case missingKnownValues
        /// Only the rules of a gitleaks file, for the file at this path.
        case imported(BytePath)
    }

    let inspection: Inspection
    private let scope: Scope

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
        for range in ranges.map({ $0.clamped(to: part) }) {
            var stream = RawStream(
                self, placing: isText && range.lowerBound == 0 ? .lines : .offsets(range.lowerBound),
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
            return try bytes.withUnsafeBufferPointer {
                try search($0, accepting: $0.indices, placing: placing, firstLine: 1, key: key)
            }
        }
        var stream = RawStream(self, placing: placing)
        try stream.feed(bytes)
        try stream.finish()
    }

    /// Reports what begins in `accepted`; the rest of `text` is context. `firstLine` is the line where `accepted` begins.
    /// `base` is the offset of `text` in all that is being searched.
    func search(
        _ text: Text, accepting accepted: Range<Int>, placing: Placing, firstLine: Int, key: [UInt8], base: Int = 0
    ) throws {
        let found = hits(in: text, accepting: accepted, key: key)
        guard !found.isEmpty else { return }
        let trail = inspection.trail
        let outerLine = trail.line
        defer { trail.line = outerLine }
        var line = firstLine
        var countedUpTo = accepted.lowerBound
        var openedUpTo = 0
        var copy: [UInt8] = []
        for hit in found where accepted.contains(hit.range.lowerBound) && hit.range.lowerBound >= openedUpTo {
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
                    let end = try follow(hit, in: text, copy: &copy, isCut: accepted.upperBound < text.count)
                    openedUpTo = max(openedUpTo, end)
                }
            }
        }
    }

    private func anchor(of hit: Hit, in text: Text, base: Int) -> Spot.Anchor {
        func moved(_ range: Range<Int>) -> Range<Int> { base + range.lowerBound..<base + range.upperBound }
        switch hit.kind {
        case .rule(let rule, _, _):
            return hit.range.isEmpty ? .nowhere : .exact(moved(rule.extent(of: hit.range, in: text)))
        case .known(let index):
            let (start, value) = (hit.range.lowerBound, inspection.detector.known.values[index])
            guard !text[start...].starts(with: value) else { return .exact(moved(start..<start + value.count)) }
            let isInWord: (UInt8) -> Bool = { $0.isBase64 || $0.isAny(of: "%\\&#;") }
            let before = text[..<start].reversed().prefix(Limits.overlap).prefix(while: \.isBase64).count
            return .within(
                moved(
                    start - before..<start
                        + text[start...].prefix(Limits.overlap).prefix { isInWord($0) || value.contains($0) }.count))
        case .base64: return .base64(moved(hit.range))
        case .percentEncoded: return .within(moved(hit.range))
        case .binaryPlist, .gzip: return .nowhere
        }
    }

    /// In the order of the text.
    private func hits(in text: Text, accepting accepted: Range<Int>, key: [UInt8]) -> [Hit] {
        if case .imported(let path) = scope {
            return inspection.detector.importedHits(in: text, of: path).inOrder
        }
        var found: [Hit] = []
        if scope != .missingKnownValues {
            let clues = inspection.detector.clues(in: text)
            let isBinary = (clues.dependOnBinary || inspection.detector.hasCustomKeyRules) && text.isBinary
            found = inspection.detector.hits(
                in: text, at: clues, isBinary: isBinary, key: key, withPairs: scope != .patterns)
            if scope == .everything, text.count >= 16 {
                found += encodedHits(in: text, beside: found)
                if isBinary { found += embeddedHits(in: text, at: clues) }
            }
        }
        guard !inspection.detector.known.values.isEmpty else { return found.inOrder }
        var seen = scope == .everything ? [] : inspection.matches.foundKnownValues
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
    private func follow(_ hit: Hit, in text: Text, copy: inout [UInt8], isCut: Bool) throws -> Int {
        let part = Text(rebasing: text[hit.range])
        switch hit.kind {
        case .rule(let rule, let severity, let secret):
            guard inspection.trail.anchor != nil, !hit.range.isEmpty else {
                inspection.matches.add(rule, severity, secret: secret)
                break
            }
            let range = rule.extent(of: hit.range, in: text)
            let isExact = if case .exact = inspection.trail.anchor { true } else { false }
            let earlier =
                isExact || range.count >= MaskPlaces.unmistakable
                ? [] : Array(text[..<range.lowerBound]).offsets(of: Array(text[range]))
            inspection.matches.add(rule, severity, secret: text[range], ordinal: earlier.count)
        case .known(let value):
            inspection.matches.add(
                .knownValue, .high, secret: inspection.detector.known.values[value], knownValue: value)
        case .base64:
            if isCut, hit.range.upperBound == text.count {
                inspection.matches.addGap("only the start of a long run of base64 was decoded")
            }
            try inspection.examine(decoded: Base64.decode(part) ?? [], as: .note("base64"))
        case .percentEncoded:
            try inspection.examine(decoded: Escaping.percent.undo(part)?.bytes ?? [], as: .note("percent-encoding"))
        case .binaryPlist:
            try inspection.examine(decoded: Array(part), as: .inside)
            return hit.range.upperBound
        case .gzip:
            // Each attempt counts for something, so that a file of nothing but magic numbers ends early.
            guard inspection.mayExpand(by: 1 << 12) else { break }
            if copy.isEmpty { copy = Array(text) }
            return Int(
                try CompressionOpener(inspection).inflate(.memory(copy), at: Int64(hit.range.lowerBound), isSure: false)
                    ?? 0)
        }
        return 0
    }

    /// The runs that need decoding, apart from those in which a rule has found a secret as they stand.
    private func encodedHits(in text: Text, beside plain: [Hit]) -> [Hit] {
        let (base64, percent) = (EncodedRuns.base64(in: text), EncodedRuns.percentEncoded(in: text))
        guard !base64.isEmpty || !percent.isEmpty else { return [] }
        let secrets = plain.compactMap { if case .rule(_, .high, _) = $0.kind { $0.range } else { nil } }
        let found = base64.map { Hit(range: $0, kind: .base64) } + percent.map { Hit(range: $0, kind: .percentEncoded) }
        return secrets.count < 100 ? found.filter { hit in !secrets.contains { $0.overlaps(hit.range) } } : found
    }

    /// What binary data holds in UTF-16, and in other formats.
    private func embeddedHits(in text: Text, at clues: Clues) -> [Hit] {
        var found: [Hit] = []
        for run in EncodedRuns.utf16(in: text, at: clues.wideText) {
            var narrow = stride(from: run.lowerBound, to: run.upperBound, by: 2).map { text[$0] }
            if narrow.contains(where: { $0 >= 0x80 }) {
                narrow = narrow.reduce(into: []) { $0.append(codePoint: UInt32($1)) }
            }
            found += narrow.withUnsafeBufferPointer(inspection.detector.hits).map { hit in
                let start = min(run.lowerBound + 2 * hit.range.lowerBound, run.upperBound)
                return Hit(range: start..<start, kind: hit.kind)
            }
        }
        // What begins at the very start has been tried as a whole.
        for start in clues.binaryPlists where start > 0 {
            let range: Range<Int>? = EncodedRuns.binaryPlist(at: start, in: text)
            guard inspection.mayExpand(by: range == nil ? text.count - start : 0) else { break }
            if let range { found.append(Hit(range: range, kind: .binaryPlist)) }
        }
        return found + clues.gzipStreams.filter { $0 > 0 }.map { Hit(range: $0..<text.count, kind: .gzip) }
    }
}

extension [Hit] {
    fileprivate var inOrder: [Hit] { count < 2 ? self : sorted { $0.range.lowerBound < $1.range.lowerBound } }
}

extension Text {
    fileprivate var isBinary: Bool {
        offset(of: "\0", from: 0) != nil || prefix(512).contains { $0 < 0x20 && !$0.isSpace }
    }

    /// A line ends in LF, CRLF or CR.
    func lineBreaks(in range: Range<Int>) -> Int {
        var (count, offset): (Int, Int) = (0, range.lowerBound)
        while offset < range.upperBound {
            let lanes = Lanes(self, at: offset)
            var ends = lanes.equal(0x0A)
            if case let returns = lanes.equal(0x0D), returns != 0 {
                ends |= returns & ~Lanes(self, at: offset + 1).equal(0x0A)
            }
            if range.upperBound &- offset < 8 { ends &= ~(.max &<< (8 &* (range.upperBound &- offset))) }
            if ends != 0 { count &+= Int((ends >> 7 &* 0x0101_0101_0101_0101) >> 56) }
            offset &+= 8
        }
        return count
    }
}
