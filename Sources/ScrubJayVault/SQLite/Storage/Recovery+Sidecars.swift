import ScrubJayFiles

// The two formats: https://www.sqlite.org/fileformat2.html, sections 3 and 4.
extension Recovery {
    static let journalMagic: [UInt8] = [0xD9, 0xD5, 0x05, 0xF9, 0x20, 0xA1, 0x63, 0xD7]

    /// A journal is finished, or was never needed, while its first byte is zero.
    static func isLive(journal: File) throws -> Bool { try journal.read(count: 1, at: 0).contains { $0 != 0 } }

    /// The original pages in a rollback journal.
    static func scan(journal: File) throws -> Recovery {
        guard try isLive(journal: journal) else { return Recovery() }
        let size = try journal.status().size
        var header = try journal.read(count: 28, at: 0)
        // The magic is finished before any page of the database changes.
        let isUnfinished: Bool =
            header.count == 28 && header[7] == 0 && journalMagic.starts(with: header.prefix(8).prefix { $0 != 0 })
        guard header.count == 28, !isUnfinished else { return Recovery() }
        let sector = Int64(header.word(at: 20))
        let pageSize = Int(header.word(at: 24))
        guard header.starts(with: journalMagic), DatabaseHeader.isPageSize(pageSize), (32...65536).contains(sector),
            sector.nonzeroBitCount == 1
        else { return Recovery(doubt: "its journal has a damaged header") }
        guard size >= sector else { return Recovery() }
        try refuseSuperJournal(in: journal, size: size)
        var pages = PendingPages(sidecar: journal, pageSize: pageSize, pageCount: header.word(at: 16))
        var offset: Int64 = 0
        while header.count == 28, header.starts(with: journalMagic) {
            offset += sector
            for _ in 0..<header.word(at: 8) {
                let record = try journal.read(count: pageSize + 8, at: offset)
                guard record.count == pageSize + 8, record.word(at: 0) != 0,
                    record.word(at: pageSize + 4) == header.word(at: 12)
                        &+ record[4..<pageSize + 4].withUnsafeBytes(PendingPages.journalSum)
                else {
                    // A writer that does not sync leaves the count open, and the records end where they end.
                    let isOpenEnded = header.word(at: 8) == .max && offset + 2 * Int64(pageSize + 8) > size
                    return Recovery(pending: pages, doubt: isOpenEnded ? nil : "its journal has a damaged record")
                }
                pages.offsets[record.word(at: 0)] = offset + 4
                offset += Int64(record.count)
            }
            offset = (offset + sector - 1) / sector * sector
            header = try journal.read(count: 28, at: offset)
        }
        return Recovery(pending: pages)
    }

    /// Whether such a transaction committed depends on a file that the journal names, anywhere on the machine.
    private static func refuseSuperJournal(in journal: File, size: Int64) throws {
        let tail = try journal.read(count: 16, at: size - 16)
        guard tail.count == 16, tail.suffix(8).elementsEqual(journalMagic), tail.word(at: 0) > 0 else { return }
        throw ScrubJayError(
            .unsupported, "\(journal.path) is from an unfinished transaction over several databases",
            hint: "open the database once with the program that wrote it")
    }

    /// The committed pages in a WAL.
    static func scan(wal: File) throws -> Recovery {
        guard try wal.status().size > 32 else { return Recovery() }
        let header = try wal.read(count: 32, at: 0)
        guard header.count == 32 else { return Recovery() }
        let pageSize = Int(header.word(at: 8))
        var sum = WALSum(isBigEndian: header[3] & 1 == 1)
        sum.add(header[..<24])
        guard header.word(at: 0) | 1 == 0x377F_0683, DatabaseHeader.isPageSize(pageSize), sum.matches(header, at: 24)
        else { return Recovery(doubt: "its WAL has a damaged header") }
        guard header.word(at: 4) == 3_007_000 else {
            throw ScrubJayError(.unsupported, "\(wal.path) is of an unknown version", hint: "upgrade scrubjay")
        }
        var pages = PendingPages(sidecar: wal, pageSize: pageSize)
        var uncommitted: [UInt32: Int64] = [:]
        var offset: Int64 = 32
        var isIntact = true
        var doubt: String? = nil
        while doubt == nil, case let frame = try wal.read(count: 24 + pageSize, at: offset), frame.count > 23 + pageSize
        {
            defer { offset += Int64(frame.count) }
            let isCurrent = frame[8..<16] == header[16..<24]
            let number = frame.word(at: 0)
            let pageCount = frame.word(at: 4)
            if isIntact {
                sum.add(frame[..<8])
                sum.add(frame[24...])
                isIntact = isCurrent && number != 0 && sum.matches(frame, at: 16)
            }
            if isIntact { uncommitted[number] = offset + 24 }
            guard isCurrent, pageCount != 0 else { continue }
            if isIntact {
                pages.offsets.merge(uncommitted) { _, newer in newer }
                pages.pageCount = pageCount
                uncommitted = [:]
            } else {
                doubt = "its WAL has a commit that fails its checksum"
            }
        }
        return Recovery(pending: pages.pageCount == 0 ? nil : pages, doubt: doubt)
    }
}

extension PendingPages {
    /// A journal record's checksum, less the nonce in its header.
    static func journalSum(_ page: UnsafeRawBufferPointer) -> UInt32 {
        stride(from: page.count - 200, to: 0, by: -200).reduce(0) { $0 &+ UInt32(page[$1]) }
    }
}

/// The checksum that runs through a WAL.
private struct WALSum {
    let isBigEndian: Bool
    var first: UInt32 = 0
    var second: UInt32 = 0

    mutating func add(_ bytes: ArraySlice<UInt8>) {
        bytes.withUnsafeBytes { raw in
            for offset in stride(from: 0, to: raw.count, by: 8) {
                let (one, two): (UInt32, UInt32) = raw.loadUnaligned(fromByteOffset: offset, as: (UInt32, UInt32).self)
                first &+= (isBigEndian ? one.bigEndian : one.littleEndian) &+ second
                second &+= (isBigEndian ? two.bigEndian : two.littleEndian) &+ first
            }
        }
    }

    func matches(_ bytes: [UInt8], at offset: Int) -> Bool {
        bytes.word(at: offset) == first && bytes.word(at: offset + 4) == second
    }
}
