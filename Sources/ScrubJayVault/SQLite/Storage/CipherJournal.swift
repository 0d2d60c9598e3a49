import ScrubJayFiles

/// The rollback journal of a protected database.
///
/// SQLite moves a record in three calls: page number, page, checksum. Headers start at multiples of 8, so only a
/// record's page starts 4 past one. SQLCipher sums the ciphertext, so the checksum is shifted by the difference
/// between the two sums on its way in and out.
final class CipherJournal: Storage {
    private let base: any Storage
    private let codec: PageCodec
    private var sealed: [UInt8] = [UInt8](repeating: 0, count: PageCodec.pageSize)
    /// The last four bytes that were written by themselves.
    private var lastWord: (end: Int64, value: UInt32) = (-1, 0)
    /// Where the checksum of the page just moved lies, and what to add to it.
    private var checksum: (offset: Int64, shift: UInt32)?

    init(_ base: any Storage, codec: PageCodec) {
        self.base = base
        self.codec = codec
    }

    func read(into buffer: UnsafeMutableRawBufferPointer, at offset: Int64) throws -> Int {
        let shift: UInt32? = takeShift(count: buffer.count, at: offset)
        let count = try base.read(into: buffer, at: offset)
        guard isPage(count: buffer.count, at: offset) else {
            if let shift, count == 4 { buffer.copyBytes(from: (buffer.word(at: 0) &+ shift).bigEndianBytes) }
            return count
        }
        let number = try base.read(count: 4, at: offset - 4)
        guard count == buffer.count, number.count == 4 else { return 0 }
        let stored = PendingPages.journalSum(UnsafeRawBufferPointer(buffer))
        try codec.open(buffer, number: number.word(at: 0))
        checksum = (offset + Int64(count), PendingPages.journalSum(UnsafeRawBufferPointer(buffer)) &- stored)
        return count
    }

    func write(_ buffer: UnsafeRawBufferPointer, at offset: Int64) throws {
        if let shift = takeShift(count: buffer.count, at: offset) {
            return try base.write((buffer.word(at: 0) &+ shift).bigEndianBytes, at: offset)
        }
        guard isPage(count: buffer.count, at: offset) else {
            // Anything longer than a word that is not a header would be a page of another size, in the clear.
            guard buffer.count <= 4 || offset.isMultiple(of: 8) else { throw codec.layoutChange }
            if buffer.count == 4 { lastWord = (offset + 4, buffer.word(at: 0)) }
            return try base.write(buffer, at: offset)
        }
        guard lastWord.end == offset else { throw codec.layoutChange }
        try sealed.withUnsafeMutableBytes { try codec.seal(buffer, number: lastWord.value, into: $0) }
        try base.write(sealed, at: offset)
        let stored = sealed.withUnsafeBytes(PendingPages.journalSum)
        checksum = (offset + Int64(buffer.count), stored &- PendingPages.journalSum(buffer))
    }

    func truncate(to size: Int64) throws { try base.truncate(to: size) }
    func sync() throws { try base.sync() }
    func size() throws -> Int64 { try base.size() }

    private func isPage(count: Int, at offset: Int64) -> Bool { count == PageCodec.pageSize && offset % 8 == 4 }

    private func takeShift(count: Int, at offset: Int64) -> UInt32? {
        defer { checksum = nil }
        return count == 4 && checksum?.offset == offset ? checksum?.shift : nil
    }
}
