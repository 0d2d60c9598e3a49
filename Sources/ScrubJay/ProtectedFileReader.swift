import FoundationEssentials
import Synchronization

/// An open protected file. It goes on reading the version that it opened, whatever is saved later.
///
/// Outside a transparent directory, every byte is authenticated before it is returned. For class `complete`, each call throws `locked` while the
/// device is locked.
public final class ProtectedFileReader: Sendable {
    /// The file's class.
    public let protection: ProtectionClass

    private let content: any ReadableContent
    private let gate: @Sendable () throws -> Void
    private let position: Mutex<Int64> = Mutex(0)

    init(_ content: any ReadableContent, protection: ProtectionClass, gate: @escaping @Sendable () throws -> Void) {
        self.content = content
        self.protection = protection
        self.gate = gate
    }

    /// The size of the plaintext.
    public var size: Int64 { content.size }
    /// Where the next read starts.
    public var offset: Int64 { position.withLock { $0 } }

    /// Moves to an offset from 0 to ``size``.
    ///
    /// - Throws: `usage` for any other offset; `locked`.
    public func seek(to offset: Int64) throws {
        try gate()
        guard (0...size).contains(offset) else {
            throw ScrubJayError(
                .usage, "offset \(offset) lies outside a file of \(size) bytes", hint: "seek within its size")
        }
        position.withLock { $0 = offset }
    }

    /// Reads `count` bytes, or fewer at the end of the file.
    ///
    /// ```swift
    /// try reader.seek(to: 1024)
    /// let header = try reader.read(upTo: 16)
    /// ```
    ///
    /// - Throws: `damaged` or `locked`. The offset then stays.
    public func read(upTo count: Int) throws -> Data {
        try gate()
        return try position.withLock { offset in
            let end: Int64 = offset + min(Int64(max(count, 0)), size - offset)
            var data = Data(capacity: Int(end - offset))
            try content.read(offset..<end) { data.append(contentsOf: $0) }
            offset = end
            return data
        }
    }

    /// Reads all that is left.
    public func readToEnd() throws -> Data { try read(upTo: .max) }

    /// Hands out the whole file in pieces, each as a call of its own.
    package func readAll(sink: (UnsafeRawBufferPointer) throws -> Void) throws {
        try content.readAll { piece in
            try gate()
            try sink(piece)
        }
    }
}
