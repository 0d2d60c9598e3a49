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
        /// Only the rules, for bytes that have been searched in another way already, such as UTF-16.
        case narrowText
        /// Only the rules' patterns, for a text whose keys and values have been judged.
        case patterns
        /// Only base85 and quoted-printable, for a text that has been cut at its equals signs.
        case cutArmors
        case missingKnownValues
        /// Only the private keys whose lines stand apart, for a document whose values have been judged one by one.
        case keyLines
        /// Only the rules of a gitleaks file, for the file at this path.
        case imported(BytePath)
    }

    let inspection: Inspection
    private let scope: Scope
    /// All that is being searched, if it is at hand. A stream may go on beyond the window in which it begins.
    private var origin: ByteSource?

    private var finder: HitFinder { HitFinder(inspection: inspection, scope: scope) }
    private var runs: RunOpener { RunOpener(inspection: inspection) }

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
        let found = finder.hits(in: text, accepting: accepted, key: key)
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
            guard !hit.range.isEmpty else { return .nowhere }
            let range = hit.value == nil ? rule.extent(of: hit.range, in: text) : hit.range
            let goesOn =
                hit.value == nil && (rule.findsBareKey || rule.findsKeyBlock) && KeyLines.goesOn(after: range, in: text)
            return goesOn ? .nowhere : .exact(moved(range))
        case .known(let index):
            let start = hit.range.lowerBound
            let value = hit.value?[...] ?? inspection.detector.known.values[index]
            return text[start...].starts(with: value)
                ? .exact(moved(start..<start + value.count)) : .spelled(base + start)
        case .encoded(let armor): return .encoded(moved(hit.range), armor)
        case .binaryPlist, .database, .packed, .wideText: return .nowhere
        }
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
                guard !hit.isSequel else { break }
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
            // Each line of a key gets the key's mask.
            let whole = isExact && rule.findsKeyBlock ? hit.value : nil
            inspection.matches.add(rule, severity, secret: whole ?? Array(text[range]), ordinal: earlier.count)
        case .known(let value):
            inspection.matches.add(
                .knownValue, .high, secret: hit.value?[...] ?? inspection.detector.known.values[value],
                knownValue: value)
        case .encoded(let armor):
            if isCut, hit.range.upperBound == text.count {
                inspection.matches.addGap("only the start of a long run of \(armor.rawValue) was decoded")
            }
            // In code that is a number, such as a group's prime.
            if inspection.language != nil, text[..<hit.range.lowerBound].suffix(2).elementsEqual("0x".utf8) {
                try inspection.account.explaining { try runs.examine(part, under: armor, isLone: false) }
                break
            }
            try runs.examine(part, under: armor, isLone: inspection.account.isLone && part.count * 5 >= text.count * 4)
        case .wideText:
            let bytes = stride(from: 0, to: part.count, by: 2).map { part[$0] }
            if bytes.mayBeNested {
                try inspection.examine(decoded: bytes, as: .inside)
            } else if bytes.contains(where: { $0.isAny(of: "\\%&") }) {
                try inspection.descend(nil, into: bytes) {
                    try TextSearch(inspection, scope: .missingKnownValues).search(bytes, placing: .nowhere)
                }
            }
            try bytes.withUnsafeBufferPointer { narrow in
                for run in finder.encodedRuns(in: narrow, at: inspection.detector.clues(in: narrow)) {
                    try inspection.account.explaining {
                        try runs.examine(Text(rebasing: narrow[run.range]), under: run.armor, isLone: false)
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
            let opener = CompressionOpener(inspection)
            if let blob = EscapedBlob(from: hit.range.lowerBound, in: text),
                let end = try opener.open(embedded: .memory(blob.bytes), as: compression, onlyIfWhole: true)
            {
                return blob.offset(after: Int(end))
            }
            return try opener.open(embedded: rest, as: compression).map { hit.range.lowerBound + Int($0) }
        }
        return nil
    }
}

extension Text {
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
