import ScrubJayFiles
import ScrubJayFormats
import ScrubJayTrees
import ScrubJayVault

/// Replaces the values that a scan finds in one file, and leaves the file valid in its format.
package struct Masker {
    typealias Target = (spot: Spot, rule: DetectionRule)

    /// Masking one value can show another, as where a comment is read only once an entry is gone.
    private static let rounds: Int = 6
    private static let chunk: Int = 1 << 20

    let scanner: Scanner
    let book: MaskBook
    let meter: Meter
    private(set) var path: BytePath
    let provenance: Provenance
    private(set) var isWanted: (Match) -> Bool
    private var depth: Int = 0
    private(set) var masksRepeats: Bool = true
    /// For what is encoded inside data that knows its length.
    private var keepsLength: Bool = false
    var fit: MaskFit = MaskFit(name: "", start: [])
    private var language: Language?
    /// Masks an archive, a database or a compressed stream that lies inside a value.
    package var maskPacked: (ByteSource) throws -> ByteSource? = { _ in nil }
    /// Is told of a dump that stays as it is, since it might not load with its masks.
    package var onRefusal: () -> Void = {}

    package init(
        _ scanner: Scanner, book: MaskBook, path: BytePath, provenance: Provenance, meter: Meter,
        where isWanted: @escaping (Match) -> Bool
    ) {
        self.scanner = scanner
        self.book = book
        self.path = path
        self.provenance = provenance
        self.meter = meter
        self.isWanted = isWanted
    }

    /// Whether content that begins so is of a kind in which values can be masked.
    package static func canMask(_ head: [UInt8]) -> Bool {
        isText(head) || head.starts(with: "bplist0".utf8) || SQLiteFile.hasMagic(head)
            || TextEncoding.detect(head).0 != .utf8 || head.asWords != nil
    }

    /// Nil if nothing was masked. Only text and property lists can be: in other data, lengths and offsets would break.
    package func masked(_ source: ByteSource) throws -> ByteSource? {
        guard let result = try masked(regardlessOfConstraints: source) else { return nil }
        guard let dump = try unlessMalformed({ try TableText(source, named: path)?.wholeDump(meter: meter) }) else {
            return result
        }
        let needed = try RowChecks.tally(of: source, under: dump.schema, named: path, meter: meter)
        func loadable(_ masked: ByteSource) throws -> ByteSource? {
            try unlessMalformed {
                try KeyMasks(dump.schema, named: path, meter: meter).completed(masked, from: source).flatMap {
                    try needed.allows(RowChecks.tally(of: $0, under: dump.schema, named: path, meter: meter)) ? $0 : nil
                }
            }
        }
        // Most constraints that refuse a mask ask for a length, or for an e-mail address.
        var masker = self
        masker.fit.fillsCells = true
        let fitting = try loadable(result) ?? masker.masked(regardlessOfConstraints: source).flatMap(loadable)
        if fitting == nil { onRefusal() }
        return fitting
    }

    private func masked(regardlessOfConstraints source: ByteSource) throws -> ByteSource? {
        let table = try masked(table: source)
        return try masked(whole: table ?? source) ?? table
    }

    private func masked(whole source: ByteSource) throws -> ByteSource? {
        guard source.size > Limits.scanning.documentBytes else {
            return try masked(source.bytes()).map(ByteSource.memory)
        }
        let head = try source.read(512, at: 0)
        guard Self.isText(head) else { return nil }
        let masker = try fitted(to: source.read(1 << 16, at: 0))
        // A part of a program does not tell where its literals are.
        guard masker.language == nil else { return nil }
        let spool = Spool()
        var (offset, isChanged): (Int64, Bool) = (0, false)
        while offset < source.size {
            var part = try source.read(Self.chunk, at: offset)
            if offset + Int64(part.count) < source.size { part.removeSubrange(Self.cut(part)...) }
            guard !part.hasZero else { return nil }
            let new = try masker.masked(text: part)
            try spool.append(new ?? part)
            (offset, isChanged) = (offset + Int64(part.count), isChanged || new != nil)
        }
        return isChanged ? try spool.finish() : nil
    }

    /// Without `alsoElsewhere`, a value stays where it is not itself among the wanted matches.
    package func masked(_ bytes: [UInt8], alsoElsewhere: Bool) throws -> [UInt8]? {
        var masker = self
        masker.masksRepeats = alsoElsewhere
        return try masker.masked(bytes)
    }

    package func masked(_ bytes: [UInt8]) throws -> [UInt8]? {
        if bytes.starts(with: "bplist0".utf8) { return try masked(text: bytes, isSpliceable: false) }
        guard let decoded = try? DecodedText(bytes), Self.isText(decoded.utf8) else {
            return try bytes.asWords == nil ? nil : masked(text: bytes)
        }
        var masker = self
        // Its length may look like a character of wide text.
        masker.keepsLength = keepsLength || Block.snappy(bytes) != nil
        return try masker.fitted(to: Array(decoded.utf8.prefix(1 << 16))).masked(text: decoded.utf8).map(decoded.encode)
    }

    func fit(forStart start: [UInt8]) -> MaskFit {
        var own = MaskFit(name: path, start: start)
        own.fillsCells = fit.fillsCells
        if keepsLength { own.countsBytes = true }
        return own
    }

    /// In source code, only what is certain is masked.
    private func fitted(to start: [UInt8]) -> Masker {
        var masker = self
        masker.fit = fit(forStart: start)
        masker.language = Language(name: path, head: start)
        if masker.language != nil {
            masker.isWanted = { [isWanted, isShell = masker.language?.isShell == true] in
                ($0.severity == .high || DetectionRule.isSure(inCode: $0.rule.id, isShell: isShell)) && isWanted($0)
            }
        }
        return masker
    }

    private func masked(text: [UInt8], isSpliceable: Bool = true) throws -> [UInt8]? {
        var current = text
        for _ in 0..<Self.rounds {
            let targets = try targets(in: .memory(current))
            guard !targets.isEmpty else { break }
            var masks = MaskPlaces(in: current, book: book, fit: fit, language: language)
            var entries = try isSpliceable ? plan(targets, masks: &masks) : targets
            // A mask of a part of such an entry would hide the rest of it from the next round.
            if isSpliceable, case let whole = try edited(current, entries: entries), whole != current {
                current = whole
                continue
            }
            var next = masks.applied()
            if next != current,
                !EditCheck(name: path, language: language).passes(next, after: current, changed: masks.changed)
            {
                next = current
                entries = targets
            }
            if next == current { next = try edited(current, entries: entries) }
            guard next != current else { break }
            current = next
        }
        return current == text ? nil : current
    }

    /// With those on the same line, since two readers may see more or less of one value, under different rules.
    func targets(in source: ByteSource) throws -> [Target] {
        let matches = try scanner.scan(
            source, path: path, provenance: provenance, limits: .masking, meter: Meter(within: meter)
        )
        .matches
        try meter.advance()
        let wanted = Dictionary(grouping: matches.filter(isWanted), by: \.line)
        return matches.compactMap { match in
            guard let spot = match.spot, match.rule.findsKeyBlock || !match.rule.findsOnlyFirstLine(spot.secret) else {
                return nil
            }
            let holdsWanted =
                masksRepeats && language == nil && match.line != nil && match.severity > .low
                && wanted[match.line]?.prefix(8).contains {
                    $0.spot.map { spot.secret.starts(with: $0.secret) } == true
                } == true
            return isWanted(match) || holdsWanted ? (spot, match.rule) : nil
        }
    }

    private func edited(_ bytes: [UInt8], entries: [Target]) throws -> [UInt8] {
        let byPlace = Dictionary(grouping: entries) {
            if case .entry(let node) = $0.spot.anchor { node.valueRange } else { 0..<0 }
        }
        guard !entries.isEmpty else { return bytes }
        do {
            return try EditableDocument(bytes, name: path).replacing { node, _ in
                try node.valueRange.isEmpty
                    ? nil : byPlace[node.valueRange].flatMap { try masked(value: node, for: $0) }
            }
        } catch let error as ScrubJayError where error.isAboutContent {
            // The findings stay, and the closing scan names them.
            return bytes
        }
    }

    /// Nil if the secrets cannot be told from the rest of the value, which must not be lost.
    func masked(value node: Node, for targets: [Target]) throws -> Node? {
        let kind: Node.Kind = node.kind == .data ? .data : .string
        let text = try? DecodedText(node.bytes)
        // Random bytes may begin or end like a blank.
        let forms = [node.bytes] + (EncodedRuns.isText(node.bytes) ? [] : [node.bytes.trimmed])
        if let whole = targets.first(where: { forms.contains($0.spot.secret) || $0.spot.secret == text?.utf8 }) {
            let form = node.isNumber ? .number : kind == .data ? .plain : fit.form(for: whole.spot.secret)
            let mask = book.mask(for: whole.spot.secret, rule: whole.rule.id, as: form)
            let isAsItStands = forms.contains(whole.spot.secret)
            return Node(node.isNumber ? .integer : kind, isAsItStands ? mask : text?.encode(mask) ?? mask)
        }
        var masks = MaskPlaces(in: node.bytes, book: book, fit: fit)
        if Self.isText(node.bytes), targets.allSatisfy({ add($0, in: node.bytes.indices, to: &masks) }) {
            return Node(kind, masks.applied())
        }
        return try maskedInside(node.bytes, for: targets).map { Node(kind, $0) }
    }

    /// For what is encoded inside a value.
    func maskedInside(_ bytes: [UInt8], for targets: [Target], keepingLength: Bool = false) throws -> [UInt8]? {
        guard depth < Limits.nesting else { return nil }
        let head = Array(bytes.prefix(512))
        if SQLiteFile.hasMagic(head) || !Self.canMask(head) { return try maskPacked(.memory(bytes))?.bytes() }
        let rules = Set(targets.map(\.rule.id))
        var inner = self
        inner.depth += 1
        inner.path = ""
        inner.keepsLength = keepsLength || keepingLength
        inner.isWanted = { [isWanted] in isWanted($0) || rules.contains($0.rule.id) }
        return try inner.masked(bytes)
    }

    private static func isText(_ head: [UInt8]) -> Bool {
        // A dump of Subversion's has a checksum for each file.
        !head.hasZero && !head.starts(with: "SVN-fs-dump".utf8) && !PDFOpener.hasMagic(head) && !Media.hasMagic(head)
            && Compression(head: head) == nil
            && head.count { $0 < 0x20 && !$0.isSpace && $0 != 0x1B } * 32 <= head.count
    }

    /// Where a chunk of a large text ends: after a line or, in one long line, an object; and not inside a key's block.
    private static func cut(_ part: [UInt8]) -> Int {
        let end = (part.lastIndex(of: 0x0A) ?? part.lastIndex(of: UInt8(ascii: "}"))).map { $0 + 1 } ?? part.count
        let open = part.offset(of: Array("-----BEGIN".utf8), from: max(1, end - Limits.overlap))
        return open ?? end
    }
}
