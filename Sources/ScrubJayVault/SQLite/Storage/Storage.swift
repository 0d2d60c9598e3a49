import ScrubJayFiles
import ScrubJayWipe

/// Bytes that SQLite takes for a file. Storages stack: one holds the descriptor, others decrypt or recover.
protocol Storage: AnyObject {
    /// Fills `buffer` unless the bytes end first, and returns the count.
    func read(into buffer: UnsafeMutableRawBufferPointer, at offset: Int64) throws -> Int
    func write(_ buffer: UnsafeRawBufferPointer, at offset: Int64) throws
    func truncate(to size: Int64) throws
    func sync() throws
    func size() throws -> Int64
}

extension Storage {
    func read(count: Int, at offset: Int64) throws -> [UInt8] {
        var bytes = [UInt8](repeating: 0, count: count)
        let filled = try bytes.withUnsafeMutableBytes { try read(into: $0, at: offset) }
        bytes.removeLast(count - filled)
        return bytes
    }

    func write(_ bytes: [UInt8], at offset: Int64) throws { try bytes.withUnsafeBytes { try write($0, at: offset) } }
}

/// Remembers a failed sync. The kernel then drops the unwritten pages, so a later sync would succeed and mean nothing.
final class SyncLatch {
    private var failure: (any Error)?

    func check() throws { if let failure { throw failure } }

    func run(_ sync: () throws -> Void) throws {
        try check()
        do {
            try sync()
        } catch {
            failure = error
            throw error
        }
    }
}

/// A file on disk.
final class DiskStorage: Storage {
    enum Content {
        /// Needs no overwrite when it is cut off.
        case ciphertext
        case plainDatabase, plainJournal
    }

    private let file: File
    private let content: Content
    private let latch: SyncLatch
    /// The directory of a file whose name may not be durable yet.
    private var unsyncedDirectory: Directory?

    init(_ file: File, content: Content, latch: SyncLatch = SyncLatch(), newIn directory: Directory? = nil) {
        self.file = file
        self.content = content
        self.latch = latch
        unsyncedDirectory = directory
    }

    func read(into buffer: UnsafeMutableRawBufferPointer, at offset: Int64) throws -> Int {
        try file.read(into: buffer, at: offset)
    }

    func write(_ buffer: UnsafeRawBufferPointer, at offset: Int64) throws {
        try latch.check()
        try file.write(buffer, at: offset)
    }

    func truncate(to size: Int64) throws {
        try latch.check()
        var start = size
        let end = try self.size()
        if content == .plainJournal, size == 0, end > 0 {
            // A journal whose first byte is zero is not hot, whatever the passes make of the rest.
            try write([0], at: 0)
            try sync()
            start = 1
        }
        if content != .ciphertext, start < end {
            try latch.run { try Overwriter().overwrite(file, range: start..<end) }
        }
        try file.truncate(to: size)
    }

    func sync() throws {
        try latch.run {
            try file.sync(dataOnly: true)
            try unsyncedDirectory?.sync()
        }
        unsyncedDirectory = nil
    }

    func size() throws -> Int64 { try file.status().size }
}

extension RandomAccessCollection<UInt8> where Index == Int {
    /// The big-endian number at `offset`, which the caller knows to be in range.
    func word(at offset: Int) -> UInt32 {
        UInt32(self[offset]) << 24 | UInt32(self[offset + 1]) << 16 | UInt32(self[offset + 2]) << 8
            | UInt32(self[offset + 3])
    }
}

extension UInt32 {
    var bigEndianBytes: [UInt8] { withUnsafeBytes(of: bigEndian, Array.init) }
}

extension UnsafeMutableRawBufferPointer {
    func part(_ start: Int, count: Int) -> UnsafeMutableRawBufferPointer {
        UnsafeMutableRawBufferPointer(rebasing: self[start..<start + count])
    }

    func zero(from start: Int = 0) { part(start, count: count - start).initializeMemory(as: UInt8.self, repeating: 0) }
}

extension ScrubJayError {
    static func damagedDatabase(_ path: BytePath, _ cause: String) -> ScrubJayError {
        ScrubJayError(.damaged, "\(path) is damaged: \(cause)", hint: "restore it from a backup")
    }

    static func readOnlyDatabase(_ path: BytePath) -> ScrubJayError {
        ScrubJayError(.readOnly, "\(path) is open for reading only", hint: "open it for writing")
    }
}
