internal import CScrubJayCrypto
internal import CScrubJayShim
import Glibc
import ScrubJayFiles
import Synchronization

/// Key material, in memory that is locked, left out of core dumps and cleared on release. Never changes once made.
package final class SecretBytes: @unchecked Sendable {
    private static let pageSize: Int = Int(getpagesize())
    /// Addresses of cleared pages, kept because mapping and locking one costs three system calls.
    private static let sparePages: Mutex<[UInt]> = Mutex([])

    package let count: Int
    private let start: UnsafeMutableRawPointer
    private let capacity: Int

    package init(count: Int, fill: (UnsafeMutableRawBufferPointer) throws -> Void) throws {
        self.count = count
        capacity = (max(count, 1) + Self.pageSize - 1) / Self.pageSize * Self.pageSize
        start = try Self.allocate(capacity)
        try fill(UnsafeMutableRawBufferPointer(start: start, count: count))
    }

    package convenience init(copying bytes: some Collection<UInt8>) throws {
        try self.init(count: bytes.count) { $0.copyBytes(from: bytes) }
    }

    package convenience init(joining parts: [SecretBytes]) throws {
        try self.init(count: parts.reduce(0) { $0 + $1.count }) { buffer in
            var offset: Int = 0
            for part in parts {
                buffer.baseAddress?.advanced(by: offset).copyMemory(from: part.start, byteCount: part.count)
                offset += part.count
            }
        }
    }

    package static func random(count: Int = 32) throws -> SecretBytes {
        try SecretBytes(count: count) { try $0.fillWithRandom() }
    }

    deinit {
        OPENSSL_cleanse(start, count)
        let address: UInt = UInt(bitPattern: start)
        let isPage: Bool = capacity == Self.pageSize
        let kept: Bool = Self.sparePages.withLock { pages in
            guard isPage, pages.count < 16 else { return false }
            pages.append(address)
            return true
        }
        if !kept { munmap(start, capacity) }
    }

    package func withBytes<Value>(_ body: (UnsafeRawBufferPointer) throws -> Value) rethrows -> Value {
        try withExtendedLifetime(self) { try body(UnsafeRawBufferPointer(start: start, count: count)) }
    }

    package func slice(_ range: Range<Int>) throws -> SecretBytes {
        try withBytes { try SecretBytes(copying: $0[range]) }
    }

    /// Compares in constant time.
    package func equals(_ other: SecretBytes) -> Bool {
        count == other.count
            && withBytes { one in other.withBytes { CRYPTO_memcmp(one.baseAddress, $0.baseAddress, count) == 0 } }
    }

    private static func allocate(_ capacity: Int) throws -> UnsafeMutableRawPointer {
        if capacity == pageSize, let address: UInt = sparePages.withLock({ $0.popLast() }),
            let page: UnsafeMutableRawPointer = UnsafeMutableRawPointer(bitPattern: address)
        {
            return page
        }
        let mapped: UnsafeMutableRawPointer? = mmap(
            nil, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
        guard let mapped, mapped != MAP_FAILED else { throw ScrubJayError(errno: errno, "allocate memory for a key") }
        // Past RLIMIT_MEMLOCK the key can be swapped out. Refusing would leave the data unprotected, which is worse.
        _ = mlock(mapped, capacity)
        try systemCall("keep a key out of core dumps") { scrubjay_exclude_from_dumps(mapped, capacity) }
        return mapped
    }
}

extension [UInt8] {
    /// Zeroes bytes that held a secret, in a way that the optimiser keeps.
    package mutating func cleanse() { withUnsafeMutableBytes { OPENSSL_cleanse($0.baseAddress, $0.count) } }
}
