import ScrubJayFiles

/// The pages of a WAL or a hot journal that belong in the database.
///
/// Both formats checksum the bytes as stored, so recovery works below the codec and alike for plain and protected
/// files. SQLite itself never sees a WAL or another connection's journal.
struct PendingPages {
    let sidecar: File
    let pageSize: Int
    /// The size of the recovered database.
    var pageCount: UInt32 = 0
    /// Where in the sidecar each page lies.
    var offsets: [UInt32: Int64] = [:]

    var size: Int64 { Int64(pageCount) * Int64(pageSize) }

    /// Writes the pages into the database and syncs it. Doing so again changes nothing.
    func apply(to main: any Storage) throws {
        // The sidecar's writer may have died before its sync, and a crash from here on needs the sidecar whole.
        try sidecar.sync(dataOnly: true)
        for (number, offset) in offsets.sorted(by: { $0.key < $1.key }) {
            try main.write(page(at: offset), at: Int64(number - 1) * Int64(pageSize))
        }
        if try main.size() != size { try main.truncate(to: size) }
        try main.sync()
    }

    func page(at offset: Int64) throws -> [UInt8] {
        let page = try sidecar.read(count: pageSize, at: offset)
        guard page.count == pageSize else { throw ScrubJayError.inUse(sidecar.path) }
        return page
    }
}

/// What a database's sidecars hold.
struct Recovery {
    var pending: PendingPages?
    /// Why a sidecar may hold more than SQLite's rules recover from it. A power cut can leave such a file; so can damage.
    var doubt: String?
    /// The doubt, if it is about the journal.
    var journalDoubt: String?

    init(pending: PendingPages? = nil, doubt: String? = nil) {
        self.pending = pending
        self.doubt = doubt
    }

    /// Changes nothing. Throws where applying a sidecar and ignoring it could both lose data.
    init(main: File, wal: File?, journal: File?, codec: PageCodec?) throws {
        let size = try main.status().size
        // As in SQLite, a journal beside an empty file is left from an earlier database.
        let undone: Recovery = try (size > 0 ? journal : nil).map(Self.scan(journal:)) ?? Recovery()
        let logged = try wal.map(Self.scan(wal:)) ?? Recovery()
        self.init(pending: undone.pending ?? logged.pending, doubt: undone.doubt ?? logged.doubt)
        journalDoubt = undone.doubt
        if let log = logged.pending {
            guard undone.pending == nil else {
                throw ScrubJayError.damagedDatabase(main.path, "it has both a WAL and a hot journal")
            }
            let pageSize: Int? =
                try codec?.pageSize ?? DatabaseHeader.pageSize(main.read(count: DatabaseHeader.size, at: 0))
            guard size > 0, pageSize == log.pageSize else {
                throw ScrubJayError.damagedDatabase(main.path, "its WAL does not fit it")
            }
        }
        guard var pages = pending else { return }
        // The allowance is for the lock page, which is never written.
        guard try pages.size <= size + pages.sidecar.status().size + 65536 else {
            throw ScrubJayError.damagedDatabase(pages.sidecar.path, "it claims more pages than there are")
        }
        pages.offsets = pages.offsets.filter { $0.key <= pages.pageCount }
        pending = pages
        guard let codec else { return }
        guard pages.pageSize == codec.pageSize else {
            throw ScrubJayError.damagedDatabase(pages.sidecar.path, "its pages are not those of a protected database")
        }
        for (number, offset) in pages.offsets {
            guard try pages.page(at: offset).withUnsafeBytes({ try codec.isAuthentic($0, number: number) }) else {
                throw ScrubJayError.damagedDatabase(pages.sidecar.path, "page \(number) fails authentication")
            }
        }
        // Recovery cuts the file to a size that nothing authenticates, except that page 1 states it too.
        let header: [UInt8] = try CipherPages(RecoveredView(main, pending: pages), codec: codec)
            .read(count: DatabaseHeader.size, at: 0)
        guard header.isEmpty || header.word(at: DatabaseHeader.pageCountOffset) <= pages.pageCount else {
            throw ScrubJayError.damagedDatabase(pages.sidecar.path, "it claims fewer pages than there are")
        }
    }
}

/// A database as it will be after recovery. It cannot be written.
final class RecoveredView: Storage {
    private let main: File
    var pending: PendingPages?

    init(_ main: File, pending: PendingPages? = nil) {
        self.main = main
        self.pending = pending
    }

    func read(into buffer: UnsafeMutableRawBufferPointer, at offset: Int64) throws -> Int {
        guard let pending else { return try main.read(into: buffer, at: offset) }
        let count = Int(max(0, min(Int64(buffer.count), pending.size - offset)))
        var done = 0
        while done < count {
            let position = offset + Int64(done)
            let (index, start): (Int64, Int64) = position.quotientAndRemainder(dividingBy: Int64(pending.pageSize))
            let part: UnsafeMutableRawBufferPointer = buffer.part(
                done, count: min(pending.pageSize - Int(start), count - done))
            let filled: Int =
                try pending.offsets[UInt32(index + 1)].map { try pending.sidecar.read(into: part, at: $0 + start) }
                ?? main.read(into: part, at: position)
            done += filled
            if filled < part.count { break }
        }
        return done
    }

    func write(_ buffer: UnsafeRawBufferPointer, at offset: Int64) throws {
        throw ScrubJayError.readOnlyDatabase(main.path)
    }

    func truncate(to size: Int64) throws { throw ScrubJayError.readOnlyDatabase(main.path) }
    func sync() {}
    func size() throws -> Int64 { try pending?.size ?? main.status().size }
}
