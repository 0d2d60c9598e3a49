import ScrubJayFiles
import ScrubJayFormats

/// Opens gzip and zlib streams.
struct CompressionOpener: Opener {
    private let inspection: Inspection
    private var budget: Budget { inspection.budget }

    init(_ inspection: Inspection) { self.inspection = inspection }

    static func open(_ subject: Subject, in inspection: Inspection) throws -> Bool {
        let isGzip = Inflater.isGzip(subject.head)
        guard isGzip || Inflater.mayBeZlib(subject.head),
            let end = try Self(inspection).inflate(subject.source, at: 0, isSure: isGzip)
        else { return false }
        try TextSearch(inspection).search(subject.source, in: end..<subject.source.size)
        return true
    }

    /// Examines what a gzip or zlib stream holds, and returns where the stream ended. Nil if there was no whole stream.
    func inflate(_ source: ByteSource, at start: Int64, isSure: Bool) throws -> Int64? {
        let inflater = try Inflater(source, at: start)
        let name: String = try Inflater.isGzip(source.read(3, at: start)) ? "gzip" : "zlib"
        var bytes: [UInt8] = []
        func next() throws -> [UInt8]? {
            try inspection.meter.advance()
            guard inflater.state == .reading else { return nil }
            let piece = try inflater.next()
            return inspection.mayExpand(by: piece.count) ? piece : nil
        }
        func fill(to limit: Int) throws {
            while bytes.count <= limit, let piece = try next() { bytes += piece }
        }
        try fill(to: Limits.largeDocument)
        guard isSure || inflater.state != .damaged || bytes.count >= 64 else { return nil }
        try inspection.descend(.note(name)) {
            let head: [UInt8] = Array(bytes.prefix(512))
            var stream = RawStream(TextSearch(inspection), placing: head.contains(0) ? .offsets(0) : .lines)
            try budget.parsing(isLarge: inflater.state == .reading) {
                let limit = min(budget.limits.documentBytes, budget.spareBytes / 2)
                if inflater.state == .reading { bytes.reserveCapacity(limit + (1 << 16)) }
                try fill(to: limit)
                defer { bytes = [] }
                try budget.holding(bytes: bytes.count) {
                    guard inflater.state == .reading else {
                        return try inspection.examine(Subject(source: .memory(bytes), head: head))
                    }
                    if head.mayBeNested {
                        inspection.matches.addGap("too large to parse; it was searched as raw bytes")
                    }
                    try stream.feed(bytes)
                }
            }
            while let piece = try next() { try stream.feed(piece) }
            try stream.finish()
        }
        if inflater.state == .damaged, isSure || (name == "gzip" && inflater.offset == source.size) {
            inspection.matches.addGap("the \(name) data is damaged or cut short; only its start could be read")
        }
        return inflater.state == .damaged ? nil : inflater.state == .finished ? inflater.offset : source.size
    }
}
