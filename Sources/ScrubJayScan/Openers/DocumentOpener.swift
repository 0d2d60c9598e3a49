import ScrubJayFiles
import ScrubJayFormats
import ScrubJayTrees

/// Opens property lists, JSON, dotenv and INI files, cookie jars, and text in any Unicode encoding.
struct DocumentOpener: Opener {
    private let inspection: Inspection
    private var budget: Budget { inspection.budget }

    init(_ inspection: Inspection) { self.inspection = inspection }

    static func open(_ subject: Subject, in inspection: Inspection) throws -> Bool {
        try Self(inspection).open(subject.source, head: subject.head, hint: subject.hint)
    }

    private func open(_ source: ByteSource, head: [UInt8], hint: Format?) throws -> Bool {
        let isSource = inspection.trail.depth == 0 && inspection.language?.isShell == false
        var (encoding, mark): (TextEncoding, Int) = TextEncoding.detect(head)
        // Tables of small numbers have their zeros where wide text has them.
        if encoding != .utf8, encoding.decode(head.dropFirst(mark))?.contains(0) != false {
            encoding = .utf8
            mark = 0
        }
        let isBinaryFormat = head.starts(with: "bplist0".utf8) || BinaryCookies.hasMagic(head)
        guard isBinaryFormat || hint != nil || encoding != .utf8 || !head.contains(0) else { return false }
        // Snappy leaves the start of wide text as it is, and what it makes of other text may pass for a setting.
        if encoding != .utf8 || head.contains(where: { $0 < 9 }), mark == 0,
            Block.snappy(try source.read(1 << 16, at: 0)) != nil
        {
            return false
        }
        if encoding != .utf8 { inspection.isFlat = false }
        guard !isSource || encoding != .utf8 else { return false }
        let first: UInt8? = head.dropFirst(mark).first { $0 != 0 && !$0.isSpace }
        let isMarked = isBinaryFormat || hint != nil || first?.isAny(of: "{[(<") == true
        guard isMarked || encoding != .utf8 || source.size <= budget.limits.unmarkedText else { return false }
        guard source.size <= min(budget.limits.documentBytes, budget.spareBytes) else {
            if isMarked, first != UInt8(ascii: "[") || hint != nil, try !Self.isJSONLines(source) {
                inspection.matches.addRawGap()
            }
            return false
        }
        try budget.parsing(isLarge: source.size > Limits.largeDocument) {
            let bytes = try source.read(Int(source.size), at: 0)
            try budget.holding(bytes: bytes.count) {
                if try openDocument(bytes, hint: hint, isSure: isBinaryFormat || hint != nil) { return }
                guard encoding != .utf8, !isBinaryFormat, let text: [UInt8] = encoding.decode(bytes.dropFirst(mark)),
                    !text.contains(0)
                else {
                    return try RawSearch(inspection).search(
                        Subject(source: .memory(bytes), head: head, isLone: inspection.account.isLone))
                }
                try TextSearch(inspection).search(text, placing: .lines)
                // Programs append 8-bit text to such files without looking.
                try TextSearch(inspection, scope: .narrowText).search(bytes, placing: .offsets(0))
            }
        }
        return true
    }

    static func isJSONLines(_ source: ByteSource) throws -> Bool {
        let lines = try source.read(1 << 16, at: 0).split(maxSplits: 2, whereSeparator: \.isLineBreak).prefix(2)
        return lines.count == 2 && lines.allSatisfy { $0.first == UInt8(ascii: "{") }
            && lines[0].last == UInt8(ascii: "}")
    }

    private func openDocument(_ bytes: [UInt8], hint: Format?, isSure: Bool) throws -> Bool {
        var root: Node? = nil
        var rest = bytes
        var document: Document?
        do {
            if BinaryCookies.hasMagic(bytes) {
                root = try BinaryCookies.read(bytes, nodeLimit: budget.spareValues)
            } else {
                document = try Document(bytes, hint: hint, nodeLimit: budget.spareValues)
                root = document?.root
                rest = document?.source ?? []
            }
        } catch let error as ScrubJayError {
            if error.code == .tooLarge || (error.code == .damaged && isSure) {
                inspection.matches.addRawGap(error.message)
            }
            return false
        }
        if let root, document?.format == .keyValue, hint == nil, onlyLooksLikeSettings(root, in: rest) { return false }
        if let document, inspection.trail.depth == 0 { inspection.format = document.format }
        inspection.note(.understood)
        if document == nil { inspection.isFlat = false }
        if document?.format == .keyValue, hint == nil, inspection.detector.decodesAll {
            try inspection.account.explaining {
                try TextSearch(inspection, scope: .cutArmors).search(rest, placing: .lines)
            }
        }
        let marks = document.flatMap(inspection.detector.marks)
        guard marks?.isEmpty != true else { return true }
        // A notebook has each line of a text as a string of its own.
        if document?.format == .json, rest.offset(of: Array("PRIVATE KEY".utf8), from: 0) != nil {
            try TextSearch(inspection, scope: .keyLines).search(rest, placing: .lines)
        }
        try budget.holding(values: root?.weight ?? 0) {
            if let document {
                try ValueWalker(inspection, marks: marks).walk(document)
            } else if let root {
                try ValueWalker(inspection).walk(root, key: [], setting: .cookie)
            }
            var walked: [Range<Int>] = []
            root?.addScalarRanges(to: &walked) { marks?.touch($0) ?? true }
            let isText = document.map { $0.format != .binaryPlist } ?? false
            try search(rest, without: walked, placing: isText ? .lines : .offsets(0))
        }
        return true
    }

    /// For keys and values in a file whose name does not say that they are.
    private func onlyLooksLikeSettings(_ root: Node, in source: [UInt8]) -> Bool {
        // A lone `a=b` is as likely a query or a line of a log, and `a==` is base64 or base32.
        let isLone = root.weight <= 2
        let isPadding = root.children.allSatisfy { $0.bytes.allSatisfy { $0 == UInt8(ascii: "=") } }
        // In commands, and in lines of a log, the value ends at the semicolon.
        // In a script, a command may follow it.
        let isScript = inspection.trail.depth == 0 && inspection.language != nil
        return (isLone && (inspection.trail.depth > 0 || isPadding))
            || root.children.contains {
                $0.bytes.holds("; ".utf8)
                    || (isScript && source.dropFirst($0.valueRange.lowerBound).first?.isAny(of: "\"'") != true
                        && $0.bytes.contains { $0.isAny(of: " \t;&|") })
            }
    }

    /// Searches `bytes` with zeros in place of `ranges`. Their line breaks stay, to be counted.
    private func search(_ bytes: [UInt8], without ranges: [Range<Int>], placing: Placing) throws {
        // A binary property list can refer to one value many times.
        let ranges = ranges.sorted { $0.lowerBound < $1.lowerBound }
        var stream = RawStream(TextSearch(inspection), placing: placing)
        for start in stride(from: 0, to: bytes.count, by: Limits.window) {
            let window: Range<Int> = start..<min(start + Limits.window, bytes.count)
            var piece = Array(bytes[window])
            var done = start
            piece.withUnsafeMutableBufferPointer { piece in
                for range in ranges where range.overlaps(done..<window.upperBound) {
                    let part = range.clamped(to: done..<window.upperBound)
                    for index in part where !piece[index - start].isLineBreak { piece[index - start] = 0 }
                    done = part.upperBound
                }
            }
            try stream.feed(piece)
        }
        try stream.finish()
    }
}
