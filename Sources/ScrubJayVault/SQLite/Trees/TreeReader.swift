import ScrubJayFiles
import ScrubJayFormats

/// Takes records in their order. Each `begin` is followed by exactly `size` bytes, in pieces.
protocol RecordSink: AnyObject {
    func begin(size: Int, rowid: UInt64) throws
    func append(_ bytes: ArraySlice<UInt8>) throws
}

/// Reads the records of a database's tables and indexes as they are stored, whatever pages they lie on.
///
/// SQL could not give this: it loads a value whole however large, converts text, and hides a rowid whose names are
/// taken by columns.
final class TreeReader {
    /// SQLite's own limit.
    private static let maximumDepth: Int = 20

    let layout: PageLayout
    private let storage: DatabaseStorage
    private let pageCount: Int64
    /// No page belongs to a tree twice, so this ends any cycle.
    private var pagesLeft: Int64 = 0

    init(_ storage: DatabaseStorage) throws {
        guard let layout = PageLayout(header: try storage.storedHeader()) else {
            throw ScrubJayError.damagedDatabase(storage.path, "it is not a database")
        }
        self.layout = layout
        self.storage = storage
        pageCount = try storage.size() / Int64(layout.size)
    }

    var malformed: ScrubJayError { .damagedDatabase(storage.path, "a table is malformed") }

    /// Hands a tree's records to the sink that `makeSink` gives for its kind of leaves, and returns that sink.
    func read<Sink: RecordSink>(root: UInt32, into makeSink: (PageKind) throws -> Sink) throws -> Sink {
        pagesLeft = pageCount
        let page = try load(root)
        guard let kind = PageKind(rawValue: page[PageLayout.headerOffset(ofPage: root)]) else { throw malformed }
        let sink = try makeSink(kind.leaf)
        try walk(page, number: root, depth: 0, sink: sink)
        return sink
    }

    private func load(_ number: UInt32) throws -> [UInt8] {
        pagesLeft -= 1
        guard number > 0, pagesLeft >= 0 else { throw malformed }
        let page = try storage.read(count: layout.size, at: layout.offset(ofPage: number))
        guard page.count == layout.size else { throw malformed }
        return page
    }

    private func walk(_ page: [UInt8], number: UInt32, depth: Int, sink: some RecordSink) throws {
        let header = PageLayout.headerOffset(ofPage: number)
        guard let kind = PageKind(rawValue: page[header]), depth < Self.maximumDepth else { throw malformed }
        let start = header + kind.headerSize
        let end = start + 2 * (Int(page[header + 3]) << 8 | Int(page[header + 4]))
        guard end <= layout.usable else { throw malformed }
        func descend(at offset: Int) throws {
            let child = try word(page, at: offset)
            try walk(load(child), number: child, depth: depth + 1, sink: sink)
        }
        for pointer in stride(from: start, to: end, by: 2) {
            let cell = Int(page[pointer]) << 8 | Int(page[pointer + 1])
            if !kind.isLeaf { try descend(at: cell) }
            if kind != .tableInterior {
                try readRecord(page, at: kind.isLeaf ? cell : cell + 4, hasRowid: kind.hasRowids, sink: sink)
            }
        }
        if !kind.isLeaf { try descend(at: header + 8) }
    }

    private func readRecord(_ page: [UInt8], at cell: Int, hasRowid: Bool, sink: some RecordSink) throws {
        var offset = cell
        let size = Int(clamping: try varint(page, at: &offset))
        try sink.begin(size: size, rowid: hasRowid ? varint(page, at: &offset) : 0)
        let local = layout.localSize(ofRecord: size, hasRowid: hasRowid)
        guard offset + local <= layout.usable else { throw malformed }
        try sink.append(page[offset..<offset + local])
        var left = size - local
        var next = try left > 0 ? word(page, at: offset + local) : 0
        while left > 0 {
            let overflow = try load(next)
            let count = min(left, layout.overflowCapacity)
            try sink.append(overflow[4..<4 + count])
            next = overflow.word(at: 0)
            left -= count
        }
    }

    private func word(_ page: [UInt8], at offset: Int) throws -> UInt32 {
        guard offset + 4 <= layout.usable else { throw malformed }
        return page.word(at: offset)
    }

    private func varint(_ page: [UInt8], at offset: inout Int) throws -> UInt64 {
        guard let value = page.varint(at: &offset, before: layout.usable) else { throw malformed }
        return value
    }
}
