/// The first 100 bytes of a plain database: https://www.sqlite.org/fileformat2.html#the_database_header
enum DatabaseHeader {
    static let size: Int = 100
    static let magic: [UInt8] = Array("SQLite format 3\0".utf8)
    /// The write and read versions: 1 for a rollback journal, 2 for a WAL.
    static let versions: Range<Int> = 18..<20
    static let reserveOffset: Int = 20
    /// The bytes that SQLite compares to learn whether its cache still holds.
    static let changeStamp: Range<Int> = 24..<40
    static let pageCountOffset: Int = 28
    static let freeListOffset: Int = 32
    /// Not zero if `auto_vacuum` is on.
    static let largestRootOffset: Int = 52
    private static let schemaCookieOffset: Int = 40
    private static let validForOffset: Int = 92

    static func isWAL(_ header: some RandomAccessCollection<UInt8>) -> Bool {
        header.dropFirst(versions.lowerBound).prefix(2).elementsEqual([2, 2])
    }

    static func isPageSize(_ size: Int) -> Bool { (512...65536).contains(size) && size.nonzeroBitCount == 1 }

    static func pageSize(_ header: [UInt8]) -> Int? {
        guard header.count >= size, header.starts(with: magic) else { return nil }
        return Int(header[16]) << 8 | Int(header[17]) << 16
    }

    /// The header for a copy without free pages, in rollback mode. The app's own settings stay.
    static func ofCopy(of original: [UInt8], layout: PageLayout, pageCount: UInt32, largestRoot: UInt32) -> [UInt8] {
        var header = original
        header[16...reserveOffset] = [
            UInt8(layout.size >> 8 & 0xFF), UInt8(layout.size >> 16), 1, 1, UInt8(layout.size - layout.usable),
        ]
        let changeCount = original.word(at: changeStamp.lowerBound) &+ 1
        let words = [
            changeStamp.lowerBound: changeCount, validForOffset: changeCount, pageCountOffset: pageCount,
            freeListOffset: 0, freeListOffset + 4: 0, largestRootOffset: largestRoot,
            schemaCookieOffset: original.word(at: schemaCookieOffset) &+ 1,
        ]
        for (offset, word) in words { header[offset..<offset + 4] = word.bigEndianBytes[...] }
        return header
    }

    /// Page 1 of a database without tables.
    static func emptyDatabase(pageSize: Int, reserve: Int) -> [UInt8] {
        var page = magic + [UInt8](repeating: 0, count: pageSize - magic.count)
        page[16..<24] = [UInt8(pageSize >> 8 & 0xFF), UInt8(pageSize >> 16), 1, 1, UInt8(reserve), 64, 32, 32]
        page[pageCountOffset + 3] = 1
        // An empty table leaf, whose cells would start at the end of the usable space.
        page[size] = 0x0D
        page[size + 5..<size + 7] = UInt32(pageSize - reserve).bigEndianBytes.suffix(2)
        return page
    }
}
