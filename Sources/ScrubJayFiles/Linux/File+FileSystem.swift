import CScrubJayShim
import Glibc

package struct Space: Sendable {
    /// The bytes that any user can still write.
    package let available: Int64
    /// The same, with the share that is kept for root.
    package let free: Int64
    package let blockSize: Int64
    package let nameLimit: Int
    /// How many more files there can be.
    package let spareFiles: Int
    /// Room for new directories, small records and what the file system itself needs to make a change.
    package let overhead: Int64
    package let total: Int64
    /// How many files there can be in all; 0 where there is no limit.
    package let totalFiles: Int

    /// The bytes that this user can still write.
    package var usable: Int64 { Host.userID == 0 ? free : available }
    /// The same without what ext4 keeps even from root, for work that must not run out half-way.
    package var dependable: Int64 { max(available, usable - min(total / 32, 4096 * blockSize)) }
}

extension File {
    func fileSystemMagic() throws -> Int64 {
        var magic: Int64 = 0
        try systemCall("examine the file system of \(path)") { scrubjay_file_system_type(descriptor, &magic) }
        return magic
    }

    /// Whether one `syncfs` is known to reach the device for every file here. On FUSE, for one, it does not.
    package func canSyncTogether() throws -> Bool {
        [0xEF53, 0x5846_5342, 0x9123_683E].contains(try fileSystemMagic())
    }

    package func syncFileSystem() throws {
        guard scrubjay_syncfs(descriptor) == 0 else { throw ScrubJayError(systemError: errno, "sync \(path)") }
    }

    package func space() throws -> Space {
        var facts = statvfs()
        try systemCall("examine the file system of \(path)") { fstatvfs(descriptor, &facts) }
        let bytes: (UInt) -> Int64 = { Int64(min(Double($0) * Double(facts.f_frsize), 0x1p62)) }
        // Some file systems keep no count.
        let available: Int64 = facts.f_blocks == 0 ? 1 << 62 : bytes(facts.f_bavail)
        let magic = try fileSystemMagic()
        // What btrfs counts as free includes room that only metadata can use.
        let free = magic == 0x9123_683E ? available : max(bytes(facts.f_bfree), available)
        return Space(
            available: available, free: free, blockSize: min(max(bytes(1), 512), 1 << 16),
            nameLimit: facts.f_namemax == 0 ? 255 : Int(clamping: facts.f_namemax),
            spareFiles: facts.f_files == 0 ? .max : Int(clamping: facts.f_favail),
            overhead: magic == 0xEF53 ? 1 << 16 : 1 << 20,
            total: bytes(facts.f_blocks), totalFiles: Int(clamping: facts.f_files))
    }

    /// Gives a range blocks of its own, without writing them.
    package func allocate(_ range: Range<Int64>) throws {
        try systemCall("allocate space for \(path)") {
            scrubjay_allocate(descriptor, range.lowerBound, range.upperBound - range.lowerBound)
        }
    }

    /// The same for a range of which much may have its blocks already. xfs wants room for all that one call names.
    package func allocateRest(of range: Range<Int64>) throws {
        do { try allocate(range) } catch let error as ScrubJayError where error.code == .noSpace {
            if case let status = try status(), status.size >= range.upperBound, status.allocated >= status.size {
                return
            }
            guard range.count > 1 << 20 else { throw error }
            let middle = range.lowerBound + Int64(range.count) / 2
            try allocateRest(of: range.lowerBound..<middle)
            try allocateRest(of: middle..<range.upperBound)
        }
    }

    /// Tells the device which blocks of the file system are free. Returns false if either does not offer that.
    package func trimFileSystem() throws -> Bool {
        try ignoring(EOPNOTSUPP, ENOTTY) { try systemCall("trim \(path)") { scrubjay_trim(descriptor) } } != nil
    }

    /// Turns on the feature `encrypt` of a mounted ext4. Returns false if the kernel is too old to do that.
    package func enableEncryption() throws -> Bool {
        try ignoring(.unsupported) {
            try systemCall("turn on encryption for \(path)") { scrubjay_ext4_enable_encryption(descriptor) }
        } != nil
    }

    /// Checkpoints the ext4 journal and fills it with zeros. A dry run only asks whether that would work.
    package func clearJournal(isDryRun: Bool = false) throws {
        try systemCall("clear the journal of \(path)") { scrubjay_ext4_clear_journal(descriptor, isDryRun) }
    }
}
