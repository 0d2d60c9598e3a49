import ScrubJayFiles
import ScrubJayFormats

/// Copies every record of a sound database onto new, full pages. Free pages and deleted rows are left behind.
///
/// `VACUUM INTO` does the same, but reads its whole schema for each table that it creates. Against this copier it took 5 times
/// as long for 100 small tables, 7 times for 500, and 49 times for 5,000. It also cannot tell the copy's size without writing it.
enum DatabaseCopier {
    /// Returns the size of the copy. Without a target it only works out that of a protected one.
    @discardableResult
    static func copy(_ source: DatabaseStorage, to target: DatabaseStorage?) throws -> Int64 {
        let isProtected = target == nil || target?.codec != nil
        let header = try source.storedHeader()
        guard !header.isEmpty else {
            let reserve = isProtected ? PageCodec.reserve : 0
            try target?.write(DatabaseHeader.emptyDatabase(pageSize: PageCodec.pageSize, reserve: reserve), at: 0)
            return Int64(PageCodec.pageSize)
        }
        let reader = try TreeReader(source)
        let layout = isProtected ? PageLayout(size: PageCodec.pageSize, reserve: PageCodec.reserve) : reader.layout
        let isAutoVacuum = header.word(at: DatabaseHeader.largestRootOffset) != 0
        let pages = PageWriter(target, layout: layout, keepsPointerMap: isAutoVacuum)
        var schema = try reader.read(root: 1) { _ in RecordList() }.records.map { rowid, bytes in
            guard let record = SchemaRecord(rowid: rowid, bytes: bytes) else { throw reader.malformed }
            return record
        }
        // With `auto_vacuum`, the roots must come before all other pages.
        let roots = schema.indices.filter { schema[$0].root != 0 }.map { (index: $0, number: pages.allocate()) }
        for (index, number) in roots {
            pages.record(number, as: .root, parent: 0)
            try reader.read(root: schema[index].root) { TreeWriter(leaves: $0, pages: pages) }.finish(root: number)
            schema[index].root = number
        }
        let writer = TreeWriter(leaves: .tableLeaf, pages: pages)
        for record in schema {
            let bytes = record.bytes
            writer.begin(size: bytes.count, rowid: record.rowid)
            try writer.append(bytes[...])
        }
        try writer.finish(root: 1) {
            DatabaseHeader.ofCopy(
                of: header, layout: layout, pageCount: pages.pageCount,
                largestRoot: isAutoVacuum ? roots.last?.number ?? 1 : 0)
        }
        try pages.finish()
        return Int64(pages.pageCount) * Int64(layout.size)
    }
}

private final class RecordList: RecordSink {
    private(set) var records: [(rowid: UInt64, bytes: [UInt8])] = []

    func begin(size: Int, rowid: UInt64) { records.append((rowid, [])) }
    func append(_ bytes: ArraySlice<UInt8>) { records[records.count - 1].bytes += bytes }
}

/// A row of `sqlite_master` as it is stored, with its fourth value, the root page, taken out.
private struct SchemaRecord {
    private static let rootColumn: Int = 3
    /// The sizes of the serial types below 12: https://www.sqlite.org/fileformat2.html#record_format
    private static let fixedSizes: [Int] = [0, 1, 2, 3, 4, 6, 8, 8, 0, 0, 0, 0]

    let rowid: UInt64
    /// 0 for what has no tree, such as a view.
    var root: UInt32
    private var types: [UInt64] = []
    private var values: [ArraySlice<UInt8>] = []

    init?(rowid: UInt64, bytes: [UInt8]) {
        self.rowid = rowid
        var offset = 0
        guard let headerSize = bytes.varint(at: &offset, before: bytes.count), headerSize <= bytes.count else {
            return nil
        }
        var body = bytes[Int(headerSize)...]
        while let type = bytes.varint(at: &offset, before: Int(headerSize)) {
            let size = type < 12 ? Self.fixedSizes[Int(type)] : Int(type / 2 - 6)
            guard size <= body.count else { return nil }
            types.append(type)
            values.append(body.prefix(size))
            body = body.dropFirst(size)
        }
        guard types.count > Self.rootColumn, types[Self.rootColumn] <= 5 || types[Self.rootColumn] == 8 else {
            return nil
        }
        root = values[Self.rootColumn].reduce(0) { $0 << 8 | UInt32($1) }
    }

    var bytes: [UInt8] {
        var types = types
        var values = values
        if root != 0 {
            // The type of a number of four bytes. Roots come first, so none has the sign bit.
            types[Self.rootColumn] = 4
            values[Self.rootColumn] = root.bigEndianBytes[...]
        }
        var header: [UInt8] = []
        for type in types { header.append(varint: type) }
        var record: [UInt8] = []
        // The size counts its own bytes.
        record.append(varint: UInt64(header.count + (header.count < 127 ? 1 : 2)))
        return record + header + values.joined()
    }
}
