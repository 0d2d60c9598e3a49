import CScrubJayShim
import Glibc
import Synchronization

/// Whole pages that are kept out of swap and core dumps. Their owner clears them, and then releases them.
package struct LockedMemory {
    private static let pageSize: Int = Int(getpagesize())
    /// Addresses of released pages, kept because mapping and locking one costs three system calls.
    private static let sparePages: Mutex<[UInt]> = Mutex([])
    /// The length of each mapping, by its address.
    private static let regions: Mutex<[UInt: UInt]> = Mutex([:])

    package let start: UnsafeMutableRawPointer
    private let capacity: Int

    package init(count: Int) throws {
        capacity = (max(count, 1) + Self.pageSize - 1) / Self.pageSize * Self.pageSize
        if capacity == Self.pageSize, let address = Self.sparePages.withLock({ $0.popLast() }),
            let page = UnsafeMutableRawPointer(bitPattern: address)
        {
            start = page
            return
        }
        guard let mapped = mmap(nil, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
            mapped != MAP_FAILED
        else { throw ScrubJayError(systemError: errno, "allocate memory for a key") }
        start = mapped
        let length = UInt(capacity)
        Self.regions.withLock { $0[UInt(bitPattern: mapped)] = length }
        // Past RLIMIT_MEMLOCK a key can be swapped out. Refusing would leave the data unprotected, which is worse.
        _ = mlock(mapped, capacity)
        try systemCall("keep a key out of core dumps") { scrubjay_exclude_from_dumps(mapped, capacity) }
    }

    package func release() {
        let address = UInt(bitPattern: start)
        let isPage = capacity == Self.pageSize
        let isKept = Self.sparePages.withLock { pages in
            guard isPage, pages.count < 16 else { return false }
            pages.append(address)
            return true
        }
        guard !isKept else { return }
        Self.regions.withLock { $0[address] = nil }
        munmap(start, capacity)
    }

    /// Gives the address and the length of each mapping in turn. None is added or removed meanwhile.
    static func withAll(_ body: (UnsafeBufferPointer<UInt>) -> Int32) -> Int32 {
        regions.withLock { $0.flatMap { [$0.key, $0.value] }.withUnsafeBufferPointer(body) }
    }
}
