import ScrubJayFiles
import ScrubJayFormats
import ScrubJayVault

/// Replaces the values that a scan finds in one file, and leaves the file valid in its format.
package struct Masker {
    private typealias Target = (spot: Spot, rule: String)

    /// Masking one value can show another, as where a comment is read only once an entry is gone.
    private static let rounds: Int = 6
    private static let chunk: Int = 1 << 20

    private let scanner: Scanner
    private let book: MaskBook
    private let meter: Meter
    private var path: BytePath
    private let provenance: Provenance
    private var isWanted: (Match) -> Bool
    private var depth: Int = 0
    private var masksRepeats: Bool = true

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
            || TextEncoding.detect(head).0 != .utf8
    }

    /// Nil if nothing was masked. Only text and property lists can be: in other data, lengths and offsets would break.
    package func masked(_ source: ByteSource) throws -> ByteSource? {
        guard source.size > Limits.scanning.documentBytes else {
            return try masked(source.bytes()).map(ByteSource.memory)
        }
        let head = try source.read(512, at: 0)
        guard Self.isText(head) else { return nil }
        let spool = Spool()
        var (offset, isChanged): (Int64, Bool) = (0, false)
        while offset < source.size {
            var part = try source.read(Self.chunk, at: offset)
            if offset + Int64(part.count) < source.size { part.removeSubrange(Self.cut(part)...) }
            guard !part.hasZero else { return nil }
            let new = try masked(text: part)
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
        guard let decoded = try? DecodedText(bytes), Self.isText(decoded.utf8) else { return nil }
        return try masked(text: decoded.utf8).map(decoded.encode)
    }

    /// The statements that mask a database's cells. They hold the new values only, where a row has an id.
    package func statements(for database: ByteSource) throws -> [String] {
        var cells: [(place: String, node: Node, targets: [Target])] = []
        for target in try targets(in: database) {
            guard case .cell(let table, let row, let node) = target.spot.anchor, !table.starts(with: "sqlite_".utf8)
            else { continue }
            let column = Self.quoted(node.key)
            let place =
                "\(Self.quoted(table)) SET \(column) = \0 WHERE "
                + (row.map { "_rowid_ = \($0)" } ?? "CAST(\(column) AS BLOB) = x'\(node.bytes.hex)'")
            if cells.last?.place != place { cells.append((place, node, [])) }
            cells[cells.count - 1].targets.append(target)
        }
        let updates: [String] = try cells.compactMap { place, node, targets in
            guard let value = try masked(value: node, for: targets) else { return nil }
            guard value.kind == .data || String(validating: value.bytes, as: UTF8.self) != nil else {
                return "UPDATE " + place.replacing("\0", with: "CAST(x'\(value.bytes.hex)' AS TEXT)")
            }
            // Text goes in as characters, since the database may keep it in UTF-16.
            let literal =
                value.kind == .data
                ? "x'\(value.bytes.hex)'"
                : "'\(value.bytes.lossyText.replacing("'", with: "''").replacing("\0", with: "' || char(0) || '"))'"
            return "UPDATE " + place.replacing("\0", with: literal)
        }
        return updates.isEmpty ? [] : [DatabaseRebuilder.masksFollow] + updates
    }

    private func masked(text: [UInt8], isSpliceable: Bool = true) throws -> [UInt8]? {
        var current = text
        for _ in 0..<Self.rounds {
            let targets = try targets(in: .memory(current))
            var masks = MaskPlaces(in: current)
            let entries = try isSpliceable ? plan(targets, in: current, masks: &masks) : targets
            let spliced = masks.applied()
            let next = try spliced == current ? edited(current, entries: entries) : spliced
            guard next != current else { break }
            current = next
        }
        return current == text ? nil : current
    }

    /// With those on the same line, since two readers may see more or less of one value, under different rules.
    private func targets(in source: ByteSource) throws -> [Target] {
        let matches = try scanner.scan(
            source, path: path, provenance: provenance, limits: .masking, meter: Meter(within: meter)
        )
        .matches
        try meter.advance()
        let wanted = Dictionary(grouping: matches.filter(isWanted), by: \.line)
        return matches.compactMap { match in
            guard let spot = match.spot else { return nil }
            let holdsWanted =
                masksRepeats && match.line != nil && match.severity > .low
                && wanted[match.line]?.prefix(8).contains {
                    $0.spot.map { spot.secret.starts(with: $0.secret) } == true
                } == true
            return isWanted(match) || holdsWanted ? (spot, match.rule.id) : nil
        }
    }

    /// Adds what can be replaced where it stands, and returns the entries that need their format's writer.
    private func plan(_ targets: [Target], in text: [UInt8], masks: inout MaskPlaces) throws -> [Target] {
        var entries: [Target] = []
        lazy var lineStarts: [Int] =
            [0]
            + text.indices.filter { text[$0] == 0x0A || (text[$0] == 0x0D && text.dropFirst($0 + 1).first != 0x0A) }.map
        { $0 + 1 }
        // Only its format's writer can make a string of a number.
        let numbers = Set(
            targets.compactMap {
                if case .entry(let node) = $0.spot.anchor, node.kind != .string { node.valueRange } else { nil }
            })
        for target in targets {
            let secret = target.spot.secret
            let mask = { [book] in book.mask(for: secret, rule: target.rule) }
            switch target.spot.anchor {
            case .exact(let range): if !numbers.contains(range) { masks.add(range, mask()) }
            case .within(let range):
                if !add(target, in: range, to: &masks), range.count <= 4 * secret.count { masks.add(range, mask()) }
            case .base64(let range):
                let end =
                    range.upperBound + text[range.upperBound...].prefix(2).prefix { $0 == UInt8(ascii: "=") }.count
                let inner = try Base64.decode(Array(text[range])).flatMap(nested(for: [target]).masked)
                if let inner { masks.add(range.lowerBound..<end, Base64.encode(inner)) }
            case .line(let number):
                let range =
                    (lineStarts.dropFirst(number - 1).first ?? 0)..<(lineStarts.dropFirst(number).first ?? text.count)
                // A password comes after the name that may be the same word. In a quoted cell, quotes are doubled.
                let doubled = secret.flatMap { $0 == UInt8(ascii: "\"") ? [$0, $0] : [$0] }
                if let place = masks.places(of: secret, in: range).last ?? masks.places(of: doubled, in: range).last {
                    masks.add(place, mask())
                }
            case .entry(let node):
                let isSpliced =
                    !numbers.contains(node.valueRange)
                    && (add(target, in: node.valueRange, to: &masks)
                        || Self.anchoredValue(of: node.valueRange, in: text).map { add(target, in: $0, to: &masks) }
                            == true)
                if !isSpliced {
                    entries.append(target)
                }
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
                masks.add(start..<start + spot.secret.count, book.mask(for: spot.secret, rule: rule))
            }
        }
        return entries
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
    private func add(_ target: Target, in range: Range<Int>, to masks: inout MaskPlaces) -> Bool {
        let (secret, ordinal) = (target.spot.secret, target.spot.ordinal)
        let places = masks.places(of: secret, in: range)
        for place in secret.count < MaskPlaces.unmistakable && ordinal < places.count ? [places[ordinal]] : places {
            masks.add(place, book.mask(for: secret, rule: target.rule))
        }
        return !places.isEmpty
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
        } catch let error as ScrubJayError where [.unsupported, .damaged, .tooLarge].contains(error.code) {
            // The findings stay, and the closing scan names them.
            return bytes
        }
    }

    /// Nil if the secrets cannot be told from the rest of the value, which must not be lost.
    private func masked(value node: Node, for targets: [Target]) throws -> Node? {
        let kind: Node.Kind = node.kind == .data ? .data : .string
        let text = (try? DecodedText(node.bytes))?.utf8
        if let whole = targets.first(where: { $0.spot.secret == node.bytes || $0.spot.secret == text }) {
            return Node(kind, book.mask(for: whole.spot.secret, rule: whole.rule))
        }
        var masks = MaskPlaces(in: node.bytes)
        if Self.isText(node.bytes), targets.allSatisfy({ add($0, in: node.bytes.indices, to: &masks) }) {
            return Node(kind, masks.applied())
        }
        return try nested(for: targets).masked(node.bytes).map { Node(kind, $0) }
    }

    /// For what is encoded inside a value.
    private func nested(for targets: [Target]) -> Masker {
        var inner = self
        inner.depth += 1
        inner.path = ""
        inner.isWanted = { [isWanted, depth] match in
            depth < Limits.nesting && (isWanted(match) || targets.contains { $0.rule == match.rule.id })
        }
        return inner
    }

    private static func isText(_ head: [UInt8]) -> Bool {
        !head.hasZero && !PDFOpener.hasMagic(head) && !Media.hasMagic(head) && !Inflater.isGzip(head)
            && head.count { $0 < 0x20 && !$0.isSpace && $0 != 0x1B } * 32 <= head.count
    }

    /// Where a chunk of a large text ends: after a line or, in one long line, an object; and not inside a key's block.
    private static func cut(_ part: [UInt8]) -> Int {
        let end = (part.lastIndex(of: 0x0A) ?? part.lastIndex(of: UInt8(ascii: "}"))).map { $0 + 1 } ?? part.count
        let open = part.offset(of: Array("-----BEGIN".utf8), from: max(1, end - Limits.overlap))
        return open ?? end
    }

    private static func quoted(_ name: [UInt8]) -> String {
        "\"\(name.lossyText.replacing("\"", with: "\"\"").replacing("\0", with: ""))\""
    }
}
