import ScrubJayFiles

/// The pages of a database and of its log or journal, with every version of each that is still there.
///
/// A slot is one version of one page: first come the main file's pages, then the sidecar's frames.
struct PageStore {
    /// The frames that make up one state of the database, over the main file.
    typealias View = Range<Int>

    private struct Frame {
        let offset: Int64
        let page: UInt32
        var view: Range<Int32>
    }

    static let frameLimit: Int = 500_000
    private static let journalMagic: [UInt8] = [0xD9, 0xD5, 0x05, 0xF9, 0x20, 0xA1, 0x63, 0xD7]

    let pageSize: Int
    let mainCount: Int
    /// The part of a page before the bytes that are reserved for extensions.
    private(set) var usableSize: Int
    private(set) var encoding: TextEncoding = .utf8
    /// The parts of the examined file that belong to no page.
    private(set) var remainders: [Range<Int64>] = []
    /// The examined file: the sidecar if there is one.
    let source: ByteSource
    let isSidecar: Bool

    private let main: ByteSource?
    private var frames: [Frame] = []
    /// Page numbers in the high half and frame indices in the low half, sorted.
    private var versions: [UInt64] = []

    /// Nil unless `source` is a database, a write-ahead log or a rollback journal.
    init?(_ source: ByteSource, head: [UInt8], database: ByteSource?) throws {
        let isLog = head.bigEndian(at: 0, size: 4).map { $0 | 1 == 0x377F_0683 } ?? false
        let isJournal = head.starts(with: Self.journalMagic)
        self.source = source
        isSidecar = !SQLiteFile.hasMagic(head)
        // A journal that is not in use, or not synced yet, begins with zeros.
        guard !isSidecar || isLog || isJournal || (database != nil && head.bigEndian(at: 0, size: 8) == 0) else {
            return nil
        }
        let mainHead: [UInt8] = isSidecar ? try database?.read(100, at: 0) ?? [] : head
        let mainSize: UInt64? = SQLiteFile.hasMagic(mainHead) ? mainHead.bigEndian(at: 16, size: 2) : nil
        let ownSize: UInt64? = isSidecar ? head.bigEndian(at: isLog ? 8 : 24, size: 4) : nil
        let sizes: [Int] = [ownSize, mainSize].map { $0 == 1 ? 65536 : Int($0 ?? 0) }
        guard let size = sizes.first(where: Self.isPageSize) else { return nil }
        main = sizes[1] != size ? nil : isSidecar ? database : source
        pageSize = size
        usableSize = size
        mainCount = Int(min((main?.size ?? 0) / Int64(size), Int64(UInt32.max)))
        var end = Int64(mainCount) * Int64(size)
        if isSidecar { end = isLog ? try readLog(head) : try readJournal(head) }
        remainders.append(min(end, source.size)..<source.size)
        versions = frames.enumerated().map { UInt64($1.page) << 32 | UInt64($0) }.sorted()
        guard let first = try slot(of: 1, in: newestView).map(read), SQLiteFile.hasMagic(first) else { return }
        usableSize = max(size - Int(first[20]), 480)
        encoding = first[59] == 2 ? .utf16LittleEndian : first[59] == 3 ? .utf16BigEndian : .utf8
    }

    /// The slots of the examined file.
    var slots: Range<Int> { isSidecar ? mainCount..<mainCount + frames.count : 0..<mainCount }

    /// The database with all of the current log or journal applied.
    var newestView: View { 0..<(frames.firstIndex { $0.view.lowerBound > 0 } ?? frames.count) }

    func pageNumber(at slot: Int) -> Int { slot < mainCount ? slot + 1 : Int(frames[slot - mainCount].page) }

    /// The state of the database in which this version was written.
    func view(at slot: Int) -> View {
        guard slot >= mainCount else { return 0..<0 }
        return Int(frames[slot - mainCount].view.lowerBound)..<Int(frames[slot - mainCount].view.upperBound)
    }

    func slot(of page: Int, in view: View) -> Int? {
        var low = 0
        var high = versions.count
        while low < high {
            let middle: Int = (low + high) / 2
            if versions[middle] < UInt64(page) << 32 | UInt64(view.upperBound) {
                low = middle + 1
            } else {
                high = middle
            }
        }
        if low > 0, versions[low - 1] >> 32 == page, view.contains(Int(versions[low - 1] & 0xFFFF_FFFF)) {
            return mainCount + Int(versions[low - 1] & 0xFFFF_FFFF)
        }
        return page >= 1 && page <= mainCount ? page - 1 : nil
    }

    /// A whole page, even if the file has shrunk meanwhile.
    func read(_ slot: Int) throws -> [UInt8] {
        let bytes: [UInt8] =
            try slot < mainCount
            ? main?.read(pageSize, at: Int64(slot) * Int64(pageSize)) ?? []
            : source.read(pageSize, at: frames[slot - mainCount].offset)
        return bytes.count == pageSize ? bytes : bytes + repeatElement(0, count: pageSize - bytes.count)
    }

    private static func isPageSize(_ size: Int) -> Bool { size >= 512 && size <= 65536 && size.nonzeroBitCount == 1 }

    /// Checksums are ignored: a frame that SQLite would discard still holds its data.
    private mutating func readLog(_ head: [UInt8]) throws -> Int64 {
        var offset: Int64 = 32
        var salt: UInt64? = head.bigEndian(at: 16, size: 8)
        var generation: Int32 = 0
        var transaction = 0
        func commit() {
            for index in transaction..<frames.count { frames[index].view = generation..<Int32(frames.count) }
            transaction = frames.count
        }
        while offset + 24 + Int64(pageSize) <= source.size, frames.count < Self.frameLimit {
            let header = try source.read(24, at: offset)
            guard let page = header.bigEndian(at: 0, size: 4), page > 0 else { break }
            // A log is reused from its start, so frames with another salt are left over from an earlier round.
            if header.bigEndian(at: 8, size: 8) != salt {
                commit()
                salt = header.bigEndian(at: 8, size: 8)
                generation = Int32(frames.count)
            }
            frames.append(Frame(offset: offset + 24, page: UInt32(page), view: 0..<0))
            if header.bigEndian(at: 4, size: 4) != 0 { commit() }
            offset += 24 + Int64(pageSize)
        }
        commit()
        return offset
    }

    /// A journal is segments that begin on sectors: a header, then records of page number, page and checksum.
    private mutating func readJournal(_ head: [UInt8]) throws -> Int64 {
        var sector = Int64(head.bigEndian(at: 20, size: 4) ?? 0)
        if !Self.isPageSize(Int(sector)) {
            sector = try source.read(4, at: 512).bigEndian(at: 0, size: 4) == 0 ? 4096 : 512
        }
        let lastPage: UInt64 = max(2 * UInt64(mainCount), head.bigEndian(at: 16, size: 4) ?? 0, 1 << 16)
        var offset = min(sector, source.size)
        remainders.append(0..<offset)
        while offset + 4 + Int64(pageSize) <= source.size, frames.count + remainders.count < Self.frameLimit {
            let aligned: Int64 = (offset + sector - 1) / sector * sector
            if try source.read(8, at: aligned + 20).bigEndian(at: 0, size: 8) == UInt64(sector) << 32 | UInt64(pageSize)
            {
                remainders.append(offset..<min(aligned + sector, source.size))
                offset = aligned + sector
                continue
            }
            guard let page = try source.read(4, at: offset).bigEndian(at: 0, size: 4), page > 0,
                page <= min(lastPage, UInt64(UInt32.max))
            else { break }
            frames.append(Frame(offset: offset + 4, page: UInt32(page), view: 0..<0))
            offset += 8 + Int64(pageSize)
        }
        for index in frames.indices { frames[index].view = 0..<Int32(frames.count) }
        return offset
    }
}
