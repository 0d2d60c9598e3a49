import ScrubJayFiles

/// The plain pages of a protected database.
final class CipherPages: Storage {
    private let pageSize: Int64
    private let base: any Storage
    private let codec: PageCodec
    private var sealed: [UInt8]
    /// Page 1 as last read, in both forms. Each transaction reads it, and it seldom changes.
    private var first: (sealed: [UInt8], plain: [UInt8]) = ([], [])
    /// The pages that hold nothing, as of `first`. Nil until one is asked about.
    private var freeLeaves: Set<UInt32>?
    /// The number of pages that the header last stated.
    private var declaredPages: UInt32 = 0
    /// The number of pages in the file. SQLite asks for the size in each transaction before it writes.
    private var storedPages: Int64 = 0

    init(_ base: any Storage, codec: PageCodec) {
        self.base = base
        self.codec = codec
        pageSize = Int64(codec.pageSize)
        sealed = [UInt8](repeating: 0, count: codec.pageSize)
    }

    deinit { first.plain.cleanse() }

    /// Reads any range. SQLite 3.45.0 to 3.47.0 asks for parts of overflow pages, and every version for parts of page 1.
    func read(into buffer: UnsafeMutableRawBufferPointer, at offset: Int64) throws -> Int {
        var done = 0
        while done < buffer.count {
            let position = offset + Int64(done)
            let start = Int(position % pageSize)
            let part = buffer.part(done, count: min(codec.pageSize - start, buffer.count - done))
            let number = try pageNumber(count: codec.pageSize, at: position - Int64(start))
            guard try read(page: number, from: start, into: part) else { break }
            done += part.count
        }
        return done
    }

    func write(_ buffer: UnsafeRawBufferPointer, at offset: Int64) throws {
        let number = try pageNumber(count: buffer.count, at: offset)
        if number > storedPages + 1 { _ = try size() }
        // A page that SQLite skips would be a hole, and a hole fails authentication. It always writes page 1.
        while case let next = max(storedPages + 1, 2), next < number {
            try [UInt8](repeating: 0, count: buffer.count).withUnsafeBytes { try store($0, number: UInt32(next)) }
        }
        try store(buffer, number: number)
        if number == 1 { declaredPages = buffer.word(at: DatabaseHeader.pageCountOffset) }
    }

    func truncate(to size: Int64) throws {
        try base.truncate(to: size)
        storedPages = size / pageSize
    }

    func sync() throws { try base.sync() }

    func size() throws -> Int64 {
        let size = try base.size()
        storedPages = size / pageSize
        return size
    }

    private var cutShort: ScrubJayError { .damagedDatabase(codec.path, "it is cut short") }

    private func pageNumber(count: Int, at offset: Int64) throws -> UInt32 {
        guard count == codec.pageSize, offset.isMultiple(of: pageSize),
            let number = UInt32(exactly: offset / pageSize + 1)
        else { throw codec.layoutChange }
        return number
    }

    private func store(_ page: UnsafeRawBufferPointer, number: UInt32) throws {
        try sealed.withUnsafeMutableBytes { try codec.seal(page, number: number, into: $0) }
        try base.write(sealed, at: Int64(number - 1) * pageSize)
        storedPages = max(storedPages, Int64(number))
    }

    /// Returns false if the page lies past the end of the database.
    private func read(page number: UInt32, from start: Int, into part: UnsafeMutableRawBufferPointer) throws -> Bool {
        if number > 1, part.count == codec.pageSize { return try load(page: number, into: part) }
        var page = [UInt8](repeating: 0, count: number == 1 ? 0 : codec.pageSize)
        defer { page.cleanse() }
        guard try number == 1 ? loadFirstPage() : page.withUnsafeMutableBytes({ try load(page: number, into: $0) })
        else { return false }
        (number == 1 ? first.plain : page).withUnsafeBytes {
            part.copyMemory(from: UnsafeRawBufferPointer(rebasing: $0[start..<start + part.count]))
        }
        return true
    }

    private func load(page number: UInt32, into page: UnsafeMutableRawBufferPointer) throws -> Bool {
        let count = try base.read(into: page, at: Int64(number - 1) * pageSize)
        // SQLite may read a page that it has allocated and not yet written.
        if count == 0, number > declaredPages { return false }
        guard count == page.count else { throw cutShort }
        // Without `secure_delete`, SQLCipher never writes a page that is freed in the transaction that allocated it.
        if page.allSatisfy({ $0 == 0 }), try isFreeLeaf(number) { return true }
        try codec.open(page, number: number)
        return true
    }

    private func loadFirstPage() throws -> Bool {
        let count = try sealed.withUnsafeMutableBytes { try base.read(into: $0, at: 0) }
        if count == 0 {
            declaredPages = 0
            return false
        }
        guard count == sealed.count else { throw cutShort }
        if !sealed.hasSameBytes(as: first.sealed) {
            var plain = sealed
            try plain.withUnsafeMutableBytes { try codec.open($0, number: 1) }
            first.plain.cleanse()
            first = (sealed, plain)
            freeLeaves = nil
        }
        declaredPages = first.plain.word(at: DatabaseHeader.pageCountOffset)
        return true
    }

    /// Whether the authenticated free list names the page: https://www.sqlite.org/fileformat2.html#the_freelist
    private func isFreeLeaf(_ number: UInt32) throws -> Bool {
        guard try loadFirstPage() else { return false }
        if let freeLeaves { return freeLeaves.contains(number) }
        var leaves: Set<UInt32> = []
        var trunks: Set<UInt32> = []
        var trunk = first.plain.word(at: DatabaseHeader.freeListOffset)
        while trunk > 1, trunks.insert(trunk).inserted {
            var page = try base.read(count: codec.pageSize, at: Int64(trunk - 1) * pageSize)
            defer { page.cleanse() }
            try page.withUnsafeMutableBytes { try codec.open($0, number: trunk) }
            let count = min(Int(page.word(at: 4)), codec.pageSize / 4 - 2)
            leaves.formUnion((0..<count).map { page.word(at: 8 + 4 * $0) })
            trunk = page.word(at: 0)
        }
        freeLeaves = leaves
        return leaves.contains(number)
    }
}

extension [UInt8] {
    /// Like `==`, which compares a byte at a time.
    func hasSameBytes(as other: [UInt8]) -> Bool { withUnsafeBytes { mine in other.withUnsafeBytes(mine.isEqual) } }
}
