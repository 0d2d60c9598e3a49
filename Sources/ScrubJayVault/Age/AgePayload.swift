/// The layout of an age payload: a nonce, then chunks that are each sealed on their own.
enum AgePayload {
    static let nonceSize: Int = 16
    static let chunkSize: Int = 1 << 16
    static let sealedChunkSize: Int = chunkSize + Cipher.tagSize
    /// How many chunks share one system call. A block and its ciphertext fit in a core's cache together.
    static let chunksPerBlock: Int = 4
    static let blockSize: Int = chunkSize * chunksPerBlock

    static func nonce(chunk: Int64, isLast: Bool) -> [UInt8] {
        [0, 0, 0] + withUnsafeBytes(of: chunk.bigEndian, Array.init) + [isLast ? 1 : 0]
    }
}
