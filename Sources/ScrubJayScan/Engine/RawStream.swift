import ScrubJayFormats

/// Searches any amount of data in windows that overlap, so that nothing is missed or reported twice at their edges.
struct RawStream {
    /// How much stays in front of a window, for the keys and boundaries that come before a value.
    private static let context: Int = 512

    private let searcher: TextSearch
    private var placing: Placing
    private var buffer: [UInt8] = []
    /// Where the part of the buffer begins that has not been searched.
    private var start: Int = 0
    /// The offset of the buffer in all that is searched.
    private var base: Int
    private var line: Int = 1
    /// How far, in all that is searched, the streams reach that have been opened.
    private var openedUpTo: Int = 0
    private var wanted: Int = Limits.window

    init(_ searcher: TextSearch, placing: Placing, base: Int = 0) {
        self.base = base
        self.searcher = searcher
        self.placing = placing
    }

    private var budget: Budget { searcher.inspection.budget }

    mutating func feed(_ bytes: [UInt8]) throws {
        for offset in stride(from: 0, to: bytes.count, by: Limits.window) {
            buffer += bytes[offset...].prefix(Limits.window)
            guard buffer.count >= wanted else { continue }
            // Base64 can only be decoded from its start, so a window waits for the end of a run while it may.
            var end = buffer.count - Limits.overlap
            let run: Int = buffer.lastIndex { !$0.isBase64 && !$0.isLineBreak }.map { $0 + 1 } ?? 0
            if run > start + Limits.overlap {
                end = min(end, run)
            } else if buffer.count < budget.spareBytes / 4 {
                wanted += Limits.window
                continue
            }
            try budget.parsing(isLarge: buffer.count > 3 * Limits.window) { try search(through: end) }
        }
    }

    mutating func finish() throws { if buffer.count > start { try search(through: buffer.count) } }

    private mutating func search(through end: Int) throws {
        try searcher.inspection.meter.advance()
        try budget.holding(bytes: buffer.count) {
            line += try buffer.withUnsafeBufferPointer { text in
                try searcher.search(
                    text, accepting: start..<end, placing: placing, firstLine: line, key: [], base: base,
                    openedUpTo: &openedUpTo)
                guard case .lines = placing, end < text.count else { return 0 }
                return text.lineBreaks(in: start..<end)
            }
        }
        let done = max(0, end - Self.context)
        buffer.removeFirst(done)
        start = end - done
        base += done
        wanted = Limits.window
        if case .offsets(let offset) = placing { placing = .offsets(offset + Int64(done)) }
    }
}
