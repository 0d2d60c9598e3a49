import ScrubJayFiles
import ScrubJayFormats
import Synchronization

/// Collects bytes that are to be read at any offset. Beyond a few megabytes they go to an unnamed temporary file,
/// encrypted under a key that is never stored.
package final class Spool {
    package static let memoryLimit: Int = 8 << 20

    private var memory: [UInt8] = []
    private var chunks: SealedChunks?
    package private(set) var size: Int64 = 0

    private let limit: Int

    package init(expecting size: Int64 = 0, memoryLimit: Int = Spool.memoryLimit) {
        limit = memoryLimit
        memory.reserveCapacity(Int(max(0, min(size, Int64(limit)))))
    }

    package func append(_ bytes: [UInt8]) throws { try bytes.withUnsafeBytes(append) }

    package func append(_ bytes: UnsafeRawBufferPointer) throws {
        size += Int64(bytes.count)
        if chunks == nil, size > limit { chunks = try SealedChunks() }
        if chunks != nil { try seal(through: memory.count - memory.count % SealedChunks.size) }
        memory += bytes
    }

    /// Nothing can be added afterwards.
    package func finish() throws -> ByteSource {
        guard let chunks else { return .memory(memory) }
        try seal(through: memory.count)
        return .computed(size: size, read: chunks.read)
    }

    private func seal(through end: Int) throws {
        guard end > 0 else { return }
        for start in stride(from: 0, to: end, by: SealedChunks.size) {
            try memory[start..<min(end, start + SealedChunks.size)].withUnsafeBytes { try chunks?.append($0) }
        }
        memory = Array(memory[end...])
    }
}

private final class SealedChunks: Sendable {
    static let size: Int = 1 << 16

    /// Its cipher is used only under the lock.
    private struct State: @unchecked Sendable {
        let cipher: Cipher
        var count: Int = 0
        var last: (number: Int, bytes: [UInt8]) = (-1, [])
    }

    private let file: File
    private let state: Mutex<State>

    init() throws {
        do { file = try Directory.temporary().createUnnamedFile() } catch {
            throw ScrubJayError(
                .io, "a large part cannot be held: \(ScrubJayError(error).message)",
                hint: "set TMPDIR to a directory with room")
        }
        state = Mutex(State(cipher: try Cipher(.aes256GCM, key: .random(count: 32))))
    }

    func append(_ chunk: UnsafeRawBufferPointer) throws {
        try state.withLock { state in
            var sealed = [UInt8](repeating: 0, count: chunk.count + Cipher.tagSize)
            try sealed.withUnsafeMutableBytes { try state.cipher.seal(chunk, into: $0, nonce: Self.nonce(state.count)) }
            try file.write(sealed, at: nil)
            state.count += 1
        }
    }

    @Sendable func read(_ count: Int, at offset: Int64) throws -> [UInt8] {
        try state.withLock { state in
            var bytes: [UInt8] = []
            bytes.reserveCapacity(count)
            while bytes.count < count {
                let (number, start) = (Int(offset) + bytes.count).quotientAndRemainder(dividingBy: Self.size)
                if state.last.number != number { state.last = (number, try open(number, with: state.cipher)) }
                bytes += state.last.bytes.dropFirst(start).prefix(count - bytes.count)
            }
            return bytes
        }
    }

    private func open(_ number: Int, with cipher: Cipher) throws -> [UInt8] {
        let stride = Self.size + Cipher.tagSize
        let sealed = try file.read(count: stride, at: Int64(number * stride))
        var chunk = [UInt8](repeating: 0, count: max(0, sealed.count - Cipher.tagSize))
        let isSound = try sealed.withUnsafeBytes { sealed in
            try chunk.withUnsafeMutableBytes { try cipher.open(sealed, into: $0, nonce: Self.nonce(number)) }
        }
        guard isSound else { throw ScrubJayError.readBack(file.path) }
        return chunk
    }

    private static func nonce(_ number: Int) -> [UInt8] {
        withUnsafeBytes(of: UInt64(number), Array.init) + [0, 0, 0, 0]
    }
}
