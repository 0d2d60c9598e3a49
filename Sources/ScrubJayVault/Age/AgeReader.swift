import ScrubJayFiles

/// Reads any part of an age file. No byte is handed out before it is authenticated.
package struct AgeReader: ReadableContent {
    package let size: Int64

    private let file: File
    private let payloadKey: SecretBytes
    private let start: Int64
    private let chunkCount: Int64

    /// Whether a file has the size of one with nothing in it. That needs no key.
    package static func isEmpty(_ file: File) throws -> Bool {
        guard try file.read(count: AgeHeader.firstLine.count, at: 0) == AgeHeader.firstLine else { return false }
        return try file.status().size == AgeHeader(of: file).bytes.count + AgePayload.nonceSize + Cipher.tagSize
    }

    /// Authenticates the last chunk at once, so that a file that was cut short gives no data at all.
    package init(_ file: File, header: AgeHeader, fileKey: SecretBytes) throws {
        let nonce = try file.read(count: AgePayload.nonceSize, at: Int64(header.bytes.count))
        guard nonce.count == AgePayload.nonceSize else { throw ScrubJayError.malformedHeader.about(file.path) }
        self.file = file
        payloadKey = try fileKey.derive("payload", salt: nonce)
        start = Int64(header.bytes.count + nonce.count)
        let sealed = try file.status().size - start
        chunkCount = (sealed - 1) / Int64(AgePayload.sealedChunkSize) + 1
        size = sealed - chunkCount * Int64(Cipher.tagSize)
        // Only the first chunk may be empty.
        guard size > (chunkCount - 1) * Int64(AgePayload.chunkSize) || (size == 0 && chunkCount == 1) else {
            throw ScrubJayError.damaged("it ends in the wrong place").about(file.path)
        }
        try open(chunks: chunkCount - 1..<chunkCount) { _, _ in }
    }

    /// Nil if the file is for none of the identities.
    package init?(_ file: File, identities: [any AgeIdentity]) throws {
        let header = try naming(file.path) { try AgeHeader(of: file) }
        for identity in identities {
            guard let key = try naming(file.path, { try header.fileKey(for: identity) }) else { continue }
            try self.init(file, header: header, fileKey: key)
            return
        }
        return nil
    }

    package func read(_ range: Range<Int64>, sink: (UnsafeRawBufferPointer) throws -> Void) throws {
        guard !range.isEmpty else { return }
        let chunkSize = Int64(AgePayload.chunkSize)
        try open(chunks: range.lowerBound / chunkSize..<(range.upperBound - 1) / chunkSize + 1) { offset, block in
            let wanted = Int(range.lowerBound - offset)..<Int(range.upperBound - offset)
            try sink(UnsafeRawBufferPointer(rebasing: block[wanted.clamped(to: block.indices)]))
        }
    }

    /// Hands out the plaintext of whole chunks in blocks, each with its offset.
    private func open(chunks: Range<Int64>, sink: (Int64, UnsafeRawBufferPointer) throws -> Void) throws {
        let cipher = try Cipher(.chaCha20Poly1305, key: payloadKey)
        let capacity = min(chunks.count, AgePayload.chunksPerBlock) * AgePayload.sealedChunkSize
        let input = Buffer(capacity: capacity)
        let output = Buffer(capacity: capacity)
        defer { withExtendedLifetime((input, output)) {} }
        for first in stride(from: chunks.lowerBound, to: chunks.upperBound, by: AgePayload.chunksPerBlock) {
            let count = min(AgePayload.chunksPerBlock, Int(chunks.upperBound - first))
            let offset = first * Int64(AgePayload.chunkSize)
            let length = min(count * AgePayload.chunkSize, Int(size - offset))
            let sealed = input[0..<length + count * Cipher.tagSize]
            guard try file.read(into: sealed, at: start + first * Int64(AgePayload.sealedChunkSize)) == sealed.count
            else { throw ScrubJayError.damaged("it was cut short while it was read").about(file.path) }
            for index in 0..<count {
                let plain: Range<Int> = index * AgePayload.chunkSize..<min((index + 1) * AgePayload.chunkSize, length)
                let from = index * AgePayload.sealedChunkSize
                let number = first + Int64(index)
                guard
                    try cipher.open(
                        UnsafeRawBufferPointer(input[from..<from + plain.count + Cipher.tagSize]), into: output[plain],
                        nonce: AgePayload.nonce(chunk: number, isLast: number == chunkCount - 1))
                else {
                    throw ScrubJayError.damaged("chunk \(number) fails authentication: it was altered or cut short")
                        .about(file.path)
                }
            }
            try sink(offset, UnsafeRawBufferPointer(output[0..<length]))
        }
    }
}
