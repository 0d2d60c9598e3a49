import ScrubJayFiles

/// Streams plaintext into an age file, in constant memory. Not for use by two threads.
package final class AgeWriter {
    private static let writebackSpan: Int64 = 1 << 23

    /// With it the file can be read back even when its identity is locked away.
    package let fileKey: SecretBytes
    package let header: AgeHeader
    /// The plaintext bytes taken so far.
    package private(set) var count: Int64 = 0

    private let file: File
    private let cipher: Cipher
    private let pending: Buffer = Buffer(capacity: AgePayload.chunkSize)
    private var pendingCount: Int = 0
    private let output: Buffer
    private var outputCount: Int
    private var chunk: Int64 = 0
    private var offset: Int64 = 0
    private var writtenBack: Int64 = 0

    package init(to file: File, recipients: [any AgeRecipient], extra: [Stanza] = []) throws {
        let key: SecretBytes = try .random(count: 16)
        let nonce: [UInt8] = try .random(count: AgePayload.nonceSize)
        self.file = file
        fileKey = key
        header = try AgeHeader(stanzas: recipients.map { try $0.wrap(key) } + extra, fileKey: key)
        cipher = try Cipher(.chaCha20Poly1305, key: key.derive("payload", salt: nonce))
        outputCount = header.bytes.count + nonce.count
        output = Buffer(capacity: outputCount + AgePayload.sealedChunkSize * (AgePayload.chunksPerBlock + 1))
        output[0..<outputCount].copyBytes(from: header.bytes + nonce)
    }

    package func write(_ bytes: UnsafeRawBufferPointer) throws {
        var rest = bytes
        while !rest.isEmpty {
            // A full chunk waits until more follows, because the last one is sealed differently.
            if pendingCount == AgePayload.chunkSize { try sealPending(isLast: false) }
            let taken = min(rest.count, AgePayload.chunkSize - pendingCount)
            let piece = UnsafeRawBufferPointer(rebasing: rest[..<taken])
            if pendingCount == 0, rest.count > AgePayload.chunkSize {
                try seal(piece, isLast: false)
            } else {
                pending[pendingCount..<pendingCount + taken].copyMemory(from: piece)
                pendingCount += taken
            }
            rest = UnsafeRawBufferPointer(rebasing: rest[taken...])
        }
        count += Int64(bytes.count)
    }

    /// Writes the last chunk. The caller syncs.
    package func finish() throws { try sealPending(isLast: true) }

    private func sealPending(isLast: Bool) throws {
        try seal(UnsafeRawBufferPointer(pending[0..<pendingCount]), isLast: isLast)
        pendingCount = 0
    }

    private func seal(_ plaintext: UnsafeRawBufferPointer, isLast: Bool) throws {
        let end = outputCount + plaintext.count + Cipher.tagSize
        try cipher.seal(
            plaintext, into: output[outputCount..<end], nonce: AgePayload.nonce(chunk: chunk, isLast: isLast))
        chunk += 1
        outputCount = end
        guard isLast || end >= AgePayload.blockSize else { return }
        try file.write(UnsafeRawBufferPointer(output[0..<end]), at: offset)
        offset += Int64(end)
        outputCount = 0
        if offset - writtenBack > Self.writebackSpan {
            file.startWriteback(offset: writtenBack, length: Self.writebackSpan)
            writtenBack += Self.writebackSpan
        }
    }
}
