import ScrubJayFiles
import ScrubJayFormats
import ScrubJayTrees
import ScrubJayVault

/// Opens gzip, zlib, xz, bzip2 and zstd streams.
struct CompressionOpener: Opener {
    private let inspection: Inspection
    private var budget: Budget { inspection.budget }

    init(_ inspection: Inspection) { self.inspection = inspection }

    static func open(_ subject: Subject, in inspection: Inspection) throws -> Bool {
        if let start = try payload(afterScript: subject) {
            try TextSearch(inspection).search(subject.source, in: 0..<start)
            let rest = subject.source.slice(start..<subject.source.size)
            try inspection.descend(.offset(start)) {
                try inspection.examine(Subject(source: rest, head: rest.read(512, at: 0)))
            }
            return true
        }
        let compression = Compression(head: subject.head)
        if let compression, compression != .gzip {
            try Self(inspection).decompress(subject.source, as: compression)
            return true
        }
        guard compression != nil || Inflater.mayBeZlib(subject.head),
            let end = try Self(inspection).inflate(subject.source, at: 0, isSure: compression != nil)
        else { return false }
        try TextSearch(inspection).search(subject.source, in: end..<subject.source.size)
        return true
    }

    /// Where the packed data of a self-extracting script begins.
    private static func payload(afterScript subject: Subject) throws -> Int64? {
        guard subject.head.starts(with: "#!".utf8), case let start = try subject.source.read(1 << 20, at: 0),
            start.hasZero
        else { return nil }
        return start.indices.dropFirst().first {
            start[$0 - 1] == 0x0A && Compression(head: Array(start[$0...].prefix(16))) != nil
        }.map(Int64.init)
    }

    /// Examines what a gzip or zlib stream holds, and returns where the stream ended. Nil if there was no whole stream.
    func inflate(_ source: ByteSource, at start: Int64, isSure: Bool) throws -> Int64? {
        let inflater = try Inflater(source, at: start)
        let name: String = try Inflater.isGzip(source.read(3, at: start)) ? "gzip" : "zlib"
        let next: () throws -> [UInt8]? = { inflater.state == .reading ? try inflater.next() : nil }
        var first: [UInt8] = []
        while first.count < 64, let piece = try counted(next) { first += piece }
        guard isSure || inflater.state != .damaged || first.count >= 64 else { return nil }
        // A loose object of git's begins with its kind and size.
        let zero: Int? = name == "zlib" && first.starts(with: "blob ".utf8) ? first.prefix(32).firstIndex(of: 0) : nil
        try examine(Array(first.dropFirst(zero.map { $0 + 1 } ?? 0)), then: next, as: name, isNameless: zero != nil)
        if inflater.state == .damaged, isSure || (name == "gzip" && inflater.offset == source.size) {
            inspection.matches.addGap("the \(name) data is damaged or cut short; only its start could be read")
        }
        return inflater.state == .damaged ? nil : inflater.state == .finished ? inflater.offset : source.size
    }

    private func decompress(_ source: ByteSource, as compression: Compression) throws {
        let stream = Decompression(
            source, as: compression, within: Allowance(forSize: source.size, meter: inspection.meter))
        var failure: ScrubJayError?
        let next: () throws -> [UInt8]? = {
            do { return try failure == nil ? stream.next() : nil } catch let error as ScrubJayError
                where [.damaged, .tooLarge, .unsupported].contains(error.code)
            {
                failure = error
                return nil
            }
        }
        try examine([], then: next, as: compression.rawValue)
        if let failure {
            inspection.matches.addGap("the \(compression.rawValue) data was not read to its end: \(failure.message)")
        }
        try TextSearch(inspection).search(stream.remainder)
    }

    /// What is too large for memory is searched as it comes, unless its format needs all of it at hand.
    private func examine(_ first: [UInt8], then next: () throws -> [UInt8]?, as name: String, isNameless: Bool = false)
        throws
    {
        var (bytes, hasMore): ([UInt8], Bool) = (first, true)
        func fill(to limit: Int) throws {
            while hasMore, bytes.count <= limit {
                if let piece = try counted(next) { bytes += piece } else { hasMore = false }
            }
        }
        try fill(to: Limits.largeDocument)
        // Only the file itself has a name, and that may choose a further reader.
        let own: BytePath? = inspection.trail.depth == 0 ? inspection.configurationPath : nil
        let reader: BytePath? = own.flatMap {
            isNameless
                ? ConfigurationSearch.likelyName(for: bytes)
                : ConfigurationSearch.readsMore($0.unpacked, than: $0) ? $0.unpacked : nil
        }
        try inspection.descend(.note(name)) {
            let head: [UInt8] = Array(bytes.prefix(512))
            if hasMore, try reader != nil || Self.needsWhole(head, meter: inspection.meter) {
                let spool = Spool()
                try spool.append(bytes)
                while let piece = try counted(next) { try spool.append(piece) }
                return try examine(spool.finish(), head: head, by: reader)
            }
            var stream = RawStream(TextSearch(inspection), placing: head.contains(0) ? .offsets(0) : .lines)
            try budget.parsing(isLarge: hasMore) {
                let limit = min(budget.limits.documentBytes, budget.spareBytes / 2)
                if hasMore { bytes.reserveCapacity(limit + (1 << 16)) }
                try fill(to: limit)
                defer { bytes = [] }
                try budget.holding(bytes: bytes.count) {
                    guard hasMore else { return try examine(.memory(bytes), head: head, by: reader) }
                    if head.mayBeNested { inspection.matches.addRawGap() }
                    try stream.feed(bytes)
                }
            }
            while hasMore, let piece = try counted(next) { try stream.feed(piece) }
            try stream.finish()
        }
    }

    private func examine(_ source: ByteSource, head: [UInt8], by name: BytePath?) throws {
        try inspection.examine(Subject(source: source, head: head))
        if let name { try ConfigurationSearch(inspection, path: name).search(source, head: head) }
    }

    private func counted(_ next: () throws -> [UInt8]?) throws -> [UInt8]? {
        try inspection.meter.advance()
        return try next().flatMap { inspection.mayExpand(by: $0.count) ? $0 : nil }
    }

    private static func needsWhole(_ head: [UInt8], meter: Meter) throws -> Bool {
        try SQLiteFile.hasMagic(head) || Compression(head: head) != nil || PDFOpener.hasMagic(head)
            || ArchiveOpener.isUnopened(head)
            || ByteSource.memory(head).archive(head: head, within: Allowance(forSize: 0, meter: meter)) != nil
    }
}
