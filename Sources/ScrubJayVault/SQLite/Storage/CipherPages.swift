import Glibc
import ScrubJayFiles

/// The plain pages of a protected database.
final class CipherPages: Storage {
    private static let pageSize: Int64 = Int64(PageCodec.pageSize)

    private let base: any Storage
    private let codec: PageCodec
    private var sealed: [UInt8] = [UInt8](repeating: 0, count: PageCodec.pageSize)
    /// Page 1 as last read, in both forms. Each transaction reads it, and it seldom changes.
    private var first: (sealed: [UInt8], plain: [UInt8]) = ([], [])
    /// The number of pages that the header last stated.
    private var declaredPages: UInt32 = 0
    /// The number of pages in the file. SQLite asks for the size in each transaction before it writes.
    private var storedPages: Int64 = 0

    init(_ base: any Storage, codec: PageCodec) { (self.base, self.codec) = (base, codec) }

    deinit { first.plain.cleanse() }

    func read(into buffer: UnsafeMutableRawBufferPointer, at offset: Int64) throws -> Int {
        if offset + Int64(buffer.count) <= Self.pageSize { return try readFirstPage(into: buffer, at: Int(offset)) }
        let number: UInt32 = try pageNumber(count: buffer.count, at: offset)
        let count: Int = try base.read(into: buffer, at: offset)
        // SQLite may read a page that it has allocated and not yet written.
        if count == 0, number > declaredPages { return 0 }
        guard count == buffer.count else { throw cutShort }
        try codec.open(buffer, number: number)
        return count
    }

    func write(_ buffer: UnsafeRawBufferPointer, at offset: Int64) throws {
        let number: UInt32 = try pageNumber(count: buffer.count, at: offset)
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
        storedPages = size / Self.pageSize
    }

    func sync() throws { try base.sync() }

    func size() throws -> Int64 {
        let size: Int64 = try base.size()
        storedPages = size / Self.pageSize
        return size
    }

    private var cutShort: ScrubJayError { .damagedDatabase(codec.path, "it is cut short") }

    private func pageNumber(count: Int, at offset: Int64) throws -> UInt32 {
        guard count == PageCodec.pageSize, offset.isMultiple(of: Self.pageSize),
            let number: UInt32 = UInt32(exactly: offset / Self.pageSize + 1)
        else { throw codec.layoutChange }
        return number
    }

    private func store(_ page: UnsafeRawBufferPointer, number: UInt32) throws {
        try sealed.withUnsafeMutableBytes { try codec.seal(page, number: number, into: $0) }
        try base.write(sealed, at: Int64(number - 1) * Self.pageSize)
        storedPages = max(storedPages, Int64(number))
    }

    private func readFirstPage(into buffer: UnsafeMutableRawBufferPointer, at offset: Int) throws -> Int {
        let count: Int = try sealed.withUnsafeMutableBytes { try base.read(into: $0, at: 0) }
        if count == 0 {
            declaredPages = 0
            return 0
        }
        guard count == sealed.count else { throw cutShort }
        if !sealed.hasSameBytes(as: first.sealed) {
            var plain: [UInt8] = sealed
            try plain.withUnsafeMutableBytes { try codec.open($0, number: 1) }
            first.plain.cleanse()
            first = (sealed, plain)
        }
        declaredPages = first.plain.word(at: DatabaseHeader.pageCountOffset)
        first.plain.withUnsafeBytes {
            buffer.copyMemory(from: UnsafeRawBufferPointer(rebasing: $0[offset..<offset + buffer.count]))
        }
        return buffer.count
    }
}

extension [UInt8] {
    /// Like `==`, which compares a byte at a time.
    func hasSameBytes(as other: [UInt8]) -> Bool { count == other.count && memcmp(self, other, count) == 0 }
}
