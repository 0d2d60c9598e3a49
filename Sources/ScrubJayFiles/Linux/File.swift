import CScrubJayShim
import Glibc

/// An open file. The descriptor closes with the last reference; what must be durable is synced before that.
package final class File: Sendable {
    package let descriptor: Int32
    /// For messages only.
    package let path: BytePath
    /// Held until the descriptor is closed, since the kernel cannot drop a key while a file uses it.
    package let lender: (any KeyLender)?
    private let ownsDescriptor: Bool

    init(descriptor: Int32, path: BytePath, owned: Bool = true, lender: (any KeyLender)? = nil) {
        self.lender = lender
        self.descriptor = descriptor
        self.path = path
        ownsDescriptor = owned
    }

    deinit { if ownsDescriptor { close(descriptor) } }

    package static let standardInput: File = File(descriptor: 0, path: "standard input", owned: false)
    package static let standardOutput: File = File(descriptor: 1, path: "standard output", owned: false)
    package static let standardError: File = File(descriptor: 2, path: "standard error", owned: false)

    /// Opens a path that the user named, following links. It may be a pipe or a terminal.
    package convenience init(userPath path: BytePath, writable: Bool = false) throws {
        let descriptor: Int32 = try systemCall("open \(path)") {
            path.withCString { scrubjay_open(AT_FDCWD, $0, writable ? O_RDWR : O_RDONLY, 0) }
        }
        self.init(descriptor: descriptor, path: path)
    }

    /// Like `init(userPath:)`, but `-` means standard input.
    package convenience init(userPathOrStandardInput path: BytePath) throws {
        guard path == "-" else {
            try self.init(userPath: path)
            return
        }
        self.init(descriptor: STDIN_FILENO, path: Self.standardInput.path, owned: false)
    }

    /// An empty file in memory. `path` is for messages.
    package convenience init(inMemory path: BytePath) throws {
        self.init(descriptor: try systemCall("hold \(path) in memory") { scrubjay_create_memory_file() }, path: path)
    }

    /// One that holds `bytes` and can never change.
    package convenience init(sealing bytes: [UInt8], path: BytePath) throws {
        try self.init(inMemory: path)
        try write(bytes, at: 0)
        try systemCall("hold \(path) in memory") { scrubjay_seal_memory_file(descriptor) }
    }

    /// Makes this object, wherever it is held, stand for another opening of the same file, and closes its own.
    package func become(_ other: File) throws {
        guard try status().identity == other.status().identity else { throw ScrubJayError.changed(path) }
        try systemCall("reopen \(path)") { scrubjay_duplicate_over(other.descriptor, descriptor) }
    }

    package var isTerminal: Bool { isatty(descriptor) == 1 }

    package func status() throws -> FileStatus { try FileStatus(directory: descriptor, name: "", path: path) }

    /// Fills `buffer` unless the file ends first, and returns the count. Without an offset it reads as a stream.
    package func read(into buffer: UnsafeMutableRawBufferPointer, at offset: Int64?) throws -> Int {
        guard let start = buffer.baseAddress else { return 0 }
        var done = 0
        while done < buffer.count {
            let count: Int = try systemCall("read \(path)") {
                guard let offset else { return Glibc.read(descriptor, start + done, buffer.count - done) }
                return pread(descriptor, start + done, buffer.count - done, Int(offset) + done)
            }
            if count == 0 { break }
            done += count
        }
        return done
    }

    package func read(count: Int, at offset: Int64?) throws -> [UInt8] {
        try [UInt8](unsafeUninitializedCapacity: count) { buffer, filled in
            let whole = UnsafeMutableRawBufferPointer(buffer)
            filled = try read(into: UnsafeMutableRawBufferPointer(rebasing: whole[..<count]), at: offset)
        }
    }

    /// Reads on as a stream until `bytes` has `count` bytes, and returns whether the file ended before that.
    package func read(appendingTo bytes: inout [UInt8], upTo count: Int) throws -> Bool {
        while bytes.count < count {
            let wanted = min(count - bytes.count, bytes.isEmpty ? 1 << 16 : 1 << 20)
            let piece = try read(count: wanted, at: nil)
            // Growing by halves would, for a moment, take three times the memory.
            if bytes.count > 1 << 22 { bytes.reserveCapacity(count + 1) }
            bytes += piece
            if piece.count < wanted { return true }
        }
        return false
    }

    /// The whole of a regular file, or the rest of a stream. More than `limit` bytes is an error.
    ///
    /// `check` sees each piece as it arrives, and can refuse a stream long before its end.
    package func readAll(limit: Int, check: ([UInt8]) throws -> Void = { _ in }) throws -> [UInt8] {
        let status = try status()
        let isStream = status.kind != .regular || !ownsDescriptor
        var bytes: [UInt8] = []
        // A small file comes in one piece, so that a secret in it leaves no copies in memory.
        var step = status.size > 0 ? Int(min(status.size, 1 << 24)) + 1 : 1 << 16
        while status.kind != .regular || status.size <= limit, bytes.count <= limit {
            let piece = try read(count: step, at: isStream ? nil : Int64(bytes.count))
            try check(piece)
            if bytes.isEmpty { bytes = piece } else { bytes += piece }
            if piece.count < step, bytes.count <= limit { return bytes }
            step = 1 << 16
        }
        throw ScrubJayError(
            .tooLarge, "\(path) is over the limit of \(limit) bytes", hint: "check that it is the right one")
    }

    /// Writes all of `buffer`. Without an offset it writes as a stream.
    package func write(_ buffer: UnsafeRawBufferPointer, at offset: Int64?) throws {
        guard let start = buffer.baseAddress else { return }
        var done = 0
        while done < buffer.count {
            let count: Int = try systemCall("write \(path)") {
                guard let offset else { return Glibc.write(descriptor, start + done, buffer.count - done) }
                return pwrite(descriptor, start + done, buffer.count - done, Int(offset) + done)
            }
            if count == 0 { throw ScrubJayError(systemError: EIO, "write \(path)") }
            done += count
        }
    }

    package func write(_ bytes: [UInt8], at offset: Int64?) throws {
        try bytes.withUnsafeBytes { try write($0, at: offset) }
    }

    package func truncate(to size: Int64) throws {
        try systemCall("resize \(path)") { ftruncate(descriptor, Int(size)) }
    }

    /// Makes the file durable. After a failure the written data is unknown, and a second sync proves nothing.
    package func sync(dataOnly: Bool = false) throws {
        guard (dataOnly ? fdatasync(descriptor) : fsync(descriptor)) == 0 else {
            throw ScrubJayError(systemError: errno, "sync \(path)")
        }
    }

    /// Lets the device start on a range. Only a hint: the next sync reports any error.
    package func startWriteback(offset: Int64 = 0, length: Int64 = 0) {
        _ = scrubjay_start_writeback(descriptor, offset, length)
    }

    /// Lets the device fetch the file's start. Only a hint: the read reports any error.
    package func startReading(length: Int) { _ = posix_fadvise(descriptor, 0, length, POSIX_FADV_WILLNEED) }

    /// Forgets the synced pages, so that the next read comes from the device.
    package func dropCache() throws {
        let number = posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED)
        if number != 0 { throw ScrubJayError(systemError: number, "drop the cached pages of \(path)") }
    }
}
