import ScrubJayFiles
import ScrubJayFormats
import ScrubJayTrees
import ScrubJayVault

/// Opens compressed streams.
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
        let marked = Compression(head: subject.head)
        let isSure = marked != nil && !inspection.isMarkAlone(subject)
        guard let compression = marked ?? (Inflater.mayBeZlib(subject.head) ? .zlib : nil),
            let end = try Self(inspection).open(subject.source, as: compression, isSure: isSure)
        else { return false }
        inspection.note(.understood)
        try TextSearch(inspection).search(subject.source, in: end..<subject.source.size)
        return true
    }

    /// For a stream whose mark stands among other data. Returns where it ends, or nil if there is no whole stream.
    func open(embedded source: ByteSource, as compression: Compression, onlyIfWhole: Bool = false) throws -> Int64? {
        guard try !onlyIfWhole || trial(of: source, as: compression).isWhole else { return nil }
        return try open(source, as: compression, isSure: false)
    }

    /// How much it holds, and how far it can be read.
    private func trial(of source: ByteSource, as compression: Compression) throws -> (
        count: Int, end: Int64, isWhole: Bool
    ) {
        let stream = stream(source, as: compression)
        var count = 0
        do {
            while let piece = try stream.next() { count += piece.count }
        } catch let error as ScrubJayError where [.damaged, .tooLarge].contains(error.code) {
            return (count, stream.offset, false)
        }
        return (count, stream.offset, true)
    }

    /// Tries the ways of compressing that leave no mark. Returns whether all of the subject is one such stream.
    func open(unmarked subject: Subject) throws -> Bool {
        guard subject.source.size >= 16, inspection.trail.depth == 0 || inspection.detector.accounts else {
            return false
        }
        for compression in Compression.unmarked where compression.mayBe(of: subject.head, size: subject.source.size) {
            let (count, end, isWhole) = try trial(of: subject.source, as: compression)
            // Core Data flushes a stream and never ends it.
            let isFlushed = compression == .deflate && count > end && end >= Noise.shortestRun
            guard count > 0, end == subject.source.size, isWhole || isFlushed else { continue }
            inspection.note(.understood)
            _ = try open(subject.source, as: compression, isSure: isWhole)
            return true
        }
        return false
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

    private func stream(_ source: ByteSource, as compression: Compression) -> Decompression {
        Decompression(
            source, as: compression, within: Allowance(forSize: source.size, meter: inspection.meter),
            pieceSize: Int(min(source.size, 1 << 13)) * 8 + 256)
    }

    /// Examines what a stream holds, and returns where it ends. For one that `isSure`, that is where it could not be read on.
    private func open(_ source: ByteSource, as compression: Compression, isSure: Bool) throws -> Int64? {
        let stream = stream(source, as: compression)
        var failure: ScrubJayError?
        var isWhole = false
        func next() throws -> [UInt8]? {
            do {
                let piece = try failure == nil ? stream.next() : nil
                isWhole = piece == nil && failure == nil
                return piece
            } catch let error as ScrubJayError where error.isAboutContent {
                failure = error
                return nil
            }
        }
        var first: [UInt8] = []
        while first.count < 1 << 12, let piece = try counted(next) { first += piece }
        if failure != nil, compression == .gzip, inspection.account.standing == .unexplained,
            try Self.isInChunks(source)
        {
            inspection.matches.addGap("its gzip data is cut into HTTP's chunks")
        }
        guard try isSure || failure == nil || (first.count >= 64 && Self.isMoreThanChance(source, as: compression))
        else { return nil }
        // A loose object of git's begins with its kind and size.
        let zero = compression == .zlib && first.starts(with: "blob ".utf8) ? first.prefix(32).firstIndex(of: 0) : nil
        let isTree = compression == .zlib && first.starts(with: "tree ".utf8) && first.prefix(16).contains(0)
        let read = {
            try examine(
                Array(first.dropFirst(zero.map { $0 + 1 } ?? 0)), then: next, as: compression.rawValue,
                isNameless: zero != nil)
        }
        if isTree { try inspection.account.explaining(read) } else { try read() }
        for part in stream.skipped { try TextSearch(inspection).search(part) }
        // What is not read of one that is not sure counts as noise.
        if let failure, isSure || (compression == .gzip && stream.offset == source.size) {
            inspection.matches.addGap("the \(compression.rawValue) data was not read to its end: \(failure.message)")
        }
        if isWhole { inspection.streamCount += 1 }
        guard failure == nil || isSure else { return nil }
        // Beyond the limit, the rest has been named as a gap.
        return isWhole || failure != nil ? stream.offset : source.size
    }

    /// Whether a line with a chunk's size stands in the start of a stream.
    private static func isInChunks(_ source: ByteSource) throws -> Bool {
        try source.read(2 * Noise.shortestRun, at: 0).split(separator: "\r\n".utf8).dropFirst().dropLast().contains {
            $0.count <= 8 && $0.allSatisfy { $0.hexValue != nil }
        }
    }

    /// Any data may follow two bytes that look like zlib's, and unpack to a little garbage.
    private static func isMoreThanChance(_ source: ByteSource, as compression: Compression) throws -> Bool {
        try compression != .zlib
            || source.read(Noise.shortestRun, at: 0).withUnsafeBufferPointer { Noise.isNoise($0[...]) }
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
        try inspection.descendKeeping(.note(name)) {
            let head: [UInt8] = Array(bytes.prefix(512))
            if hasMore, try reader != nil || Self.needsWhole(head, meter: inspection.meter) {
                inspection.isFlat = false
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
                if hasMore { inspection.isFlat = false } else { inspection.keep(bytes) }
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
        try inspection.examine(Subject(source: source, head: head, isLone: inspection.account.isLone))
        if let name { try ConfigurationSearch(inspection, path: name).search(source, head: head) }
    }

    private func counted(_ next: () throws -> [UInt8]?) throws -> [UInt8]? {
        try inspection.meter.advance()
        return try next().flatMap { inspection.mayExpand(by: $0.count) ? $0 : nil }
    }

    private static func needsWhole(_ head: [UInt8], meter: Meter) throws -> Bool {
        try head.contains { $0 < 9 } || Compression(head: head) != nil || PDFOpener.hasMagic(head)
            || ArchiveOpener.isUnopened(head)
            || ByteSource.memory(head).archive(head: head, within: Allowance(forSize: 0, meter: meter)) != nil
    }
}
