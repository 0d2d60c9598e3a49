import ScrubJayFiles
import ScrubJayFormats

/// Telling formats apart, and opening the ones that wrap other data.
extension Inspection {
    private static let unopened: [(name: String, offset: Int, magic: [UInt8])] = [
        ("zip", 0, [0x50, 0x4B, 3, 4]), ("tar", 257, Array("ustar".utf8)), ("xz", 0, [0xFD, 0x37, 0x7A, 0x58, 0x5A]),
        ("bzip2", 4, Array("1AY&SY".utf8)), ("zstd", 0, [0x28, 0xB5, 0x2F, 0xFD]), ("lz4", 0, [4, 0x22, 0x4D, 0x18]),
        ("7z", 0, [0x37, 0x7A, 0xBC, 0xAF]), ("rar", 0, Array("Rar!\u{1A}".utf8)), ("lzfse", 0, Array("bvx2".utf8)),
        ("deb", 0, Array("!<arch>\ndebian".utf8)), ("rpm", 0, [0xED, 0xAB, 0xEE, 0xDB]),
        ("squashfs", 0, Array("hsqs".utf8)), ("PDF", 0, Array("%PDF-".utf8)),
    ]

    /// Examines a whole file, or what was decoded out of one.
    func examine(_ source: ByteSource, head: [UInt8], hint: Format? = nil, database: ByteSource? = nil) throws {
        try meter.advance()
        if depth == 0, SQLiteFile.hasMagic(head) || head.dropFirst(16).starts(with: "T-DB".utf8) {
            report(.unencryptedStore, .low, secret: [])
        }
        guard try open(source, head: head, hint: hint, database: database) else { return try searchRaw(source) }
        // A known value may lie across a format's own boundaries, or in a part that its reader passes over.
        if foundKnownValues.count < scanner.known.values.count { try searchRaw(source, scope: .missingKnownValues) }
    }

    /// Examines decoded bytes one level further in.
    func examine(decoded bytes: [UInt8], as segment: Segment?) throws {
        guard mayExpand(by: bytes.count) else { return }
        try descend(segment) { try examine(.memory(bytes), head: Array(bytes.prefix(512))) }
    }

    /// Whether a value begins like something that is more than plain text.
    func mayBeNested(_ bytes: [UInt8]) -> Bool {
        guard bytes.count >= 8, let first: UInt8 = bytes.first(where: { !$0.isSpace }) else { return false }
        return first.isAny(of: "{[<") || bytes.prefix(300).contains { $0 < 9 } || bytes.starts(with: "bplist".utf8)
            || Inflater.mayBeZlib(bytes) || bytes[0] >= 0xEF
    }

    /// False if the format is none that can be read.
    private func open(_ source: ByteSource, head: [UInt8], hint: Format?, database: ByteSource?) throws -> Bool {
        if try openSQLite(source, head: head, database: database) { return true }
        if Inflater.isGzip(head) || Inflater.mayBeZlib(head),
            let end: Int64 = try inflate(source, at: 0, isSure: Inflater.isGzip(head))
        {
            try searchRaw(source, in: end..<source.size)
            return true
        }
        if let archive = Self.unopened.first(where: { head.dropFirst($0.offset).starts(with: $0.magic) }) {
            gap("\(archive.name) is not opened; it was searched as raw bytes")
            return false
        }
        var (encoding, mark): (TextEncoding, Int) = TextEncoding.detect(head)
        // Tables of small numbers have their zeros where wide text has them.
        if encoding != .utf8, encoding.decode(head.dropFirst(mark))?.contains(0) != false {
            (encoding, mark) = (.utf8, 0)
        }
        let isBinaryFormat: Bool = head.starts(with: "bplist0".utf8) || BinaryCookies.hasMagic(head)
        guard isBinaryFormat || hint != nil || encoding != .utf8 || !head.contains(0) else { return false }
        let first: UInt8? = head.dropFirst(mark).first { $0 != 0 && !$0.isSpace }
        let isMarked: Bool = isBinaryFormat || hint != nil || first?.isAny(of: "{[(<") == true
        guard isMarked || encoding != .utf8 || source.size <= Limits.largeDocument else { return false }
        guard source.size <= min(Limits.documentBytes, spareBytes) else {
            if isMarked, first != 0x5B || hint != nil { gap("too large to parse; it was searched as raw bytes") }
            return false
        }
        try parsing(isLarge: source.size > Limits.largeDocument) {
            let bytes: [UInt8] = try source.read(Int(source.size), at: 0)
            try holding(bytes.count) {
                if try openDocument(bytes, hint: hint, isSure: isBinaryFormat || hint != nil) { return }
                guard encoding != .utf8, !isBinaryFormat, let text: [UInt8] = encoding.decode(bytes.dropFirst(mark)),
                    !text.contains(0)
                else { return try search(bytes, placing: head.contains(0) || isBinaryFormat ? .offsets(0) : .lines) }
                try search(text, placing: .lines)
                // Programs append 8-bit text to such files without looking.
                try search(bytes, placing: .offsets(0), scope: .narrowText)
            }
        }
        return true
    }

    private func openDocument(_ bytes: [UInt8], hint: Format?, isSure: Bool) throws -> Bool {
        var (root, rest): (Node?, [UInt8]) = (nil, bytes)
        var document: Document?
        do {
            if BinaryCookies.hasMagic(bytes) {
                root = try BinaryCookies.read(bytes, nodeLimit: spareValues)
            } else {
                document = try Document(bytes, hint: hint, nodeLimit: spareValues)
                (root, rest) = (document?.root, document?.source ?? [])
            }
        } catch let error as ScrubJayError {
            if error.code == .tooLarge || (error.code == .damaged && isSure) {
                gap("\(error.message); it was searched as raw bytes")
            }
            return false
        }
        // Without a name that says so, a lone `a=b` is as likely a query or a line of a log.
        if document?.format == .ini, hint == nil, depth > 0, root?.weight ?? 0 <= 2 { return false }
        let weight: Int = root?.weight ?? 0
        spareValues -= weight
        defer { spareValues += weight }
        if let document {
            try walk(document)
        } else if let root {
            try walk(root, key: [], setting: .cookie)
        }
        let isText: Bool = document.map { $0.format != .binaryPlist } ?? false
        try search(rest, without: root?.scalarRanges ?? [], placing: isText ? .lines : .offsets(0))
        return true
    }

    /// Searches `bytes` with zeros in place of `ranges`. Their line breaks stay, to be counted.
    private func search(_ bytes: [UInt8], without ranges: [Range<Int>], placing: Placing) throws {
        // A binary property list can refer to one value many times.
        let ranges: [Range<Int>] = ranges.sorted { $0.lowerBound < $1.lowerBound }
        var stream: RawStream = RawStream(self, placing: placing)
        for start in stride(from: 0, to: bytes.count, by: Limits.window) {
            let window: Range<Int> = start..<min(start + Limits.window, bytes.count)
            var piece: [UInt8] = Array(bytes[window])
            var done: Int = start
            for range in ranges where range.overlaps(done..<window.upperBound) {
                let part: Range<Int> = range.clamped(to: done..<window.upperBound)
                for index in part where !bytes[index].isLineBreak { piece[index - start] = 0 }
                done = part.upperBound
            }
            try stream.feed(piece)
        }
        try stream.finish()
    }

    /// Examines what a gzip or zlib stream holds, and returns where the stream ended. Nil if there was no whole stream.
    func inflate(_ source: ByteSource, at start: Int64, isSure: Bool) throws -> Int64? {
        let inflater: Inflater = try Inflater(source, at: start)
        let name: String = try Inflater.isGzip(source.read(3, at: start)) ? "gzip" : "zlib"
        var bytes: [UInt8] = []
        func next() throws -> [UInt8]? {
            try meter.advance()
            guard inflater.state == .reading else { return nil }
            let piece: [UInt8] = try inflater.next()
            return mayExpand(by: piece.count) ? piece : nil
        }
        func fill(to limit: Int) throws {
            while bytes.count <= limit, let piece: [UInt8] = try next() { bytes += piece }
        }
        try fill(to: Limits.largeDocument)
        guard isSure || inflater.state != .damaged || bytes.count >= 64 else { return nil }
        try descend(.note(name)) {
            let head: [UInt8] = Array(bytes.prefix(512))
            var stream: RawStream = RawStream(self, placing: head.contains(0) ? .offsets(0) : .lines)
            try parsing(isLarge: inflater.state == .reading) {
                let limit: Int = min(Limits.documentBytes, spareBytes / 2)
                if inflater.state == .reading { bytes.reserveCapacity(limit + (1 << 16)) }
                try fill(to: limit)
                defer { bytes = [] }
                try holding(bytes.count) {
                    guard inflater.state == .reading else { return try examine(.memory(bytes), head: head) }
                    if mayBeNested(head) { gap("too large to parse; it was searched as raw bytes") }
                    try stream.feed(bytes)
                }
            }
            while let piece: [UInt8] = try next() { try stream.feed(piece) }
            try stream.finish()
        }
        if inflater.state == .damaged, isSure || (name == "gzip" && inflater.offset == source.size) {
            gap("the \(name) data is damaged or cut short; only its start could be read")
        }
        return inflater.state == .damaged ? nil : inflater.state == .finished ? inflater.offset : source.size
    }

    func searchRaw(_ source: ByteSource, in part: Range<Int64>? = nil, scope: Scope = .everything) throws {
        let part: Range<Int64> = part ?? 0..<source.size
        guard !part.isEmpty else { return }
        let isText: Bool = try part.lowerBound == 0 && !source.read(512, at: 0).contains(0)
        let ranges: [Range<Int64>] = try part.count > Limits.window ? source.dataRanges() : [part]
        for range in ranges.map({ $0.clamped(to: part) }) {
            var stream: RawStream = RawStream(
                self, placing: isText && range.lowerBound == 0 ? .lines : .offsets(range.lowerBound), scope: scope)
            for offset in stride(from: range.lowerBound, to: range.upperBound, by: Limits.window) {
                let count: Int64 = min(Int64(Limits.window), range.upperBound - offset)
                try stream.feed(source.read(Int(count), at: offset))
                self.count(through: offset + count)
            }
            try stream.finish()
        }
    }
}
