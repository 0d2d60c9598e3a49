internal import CScrubJayCrypto
import ScrubJayFiles

/// A temporary file. It starts in memory and moves to an unnamed file, under AES-XTS with a key that is never stored.
final class ScratchStorage: Storage {
    private static let blockSize: Int = 4096
    private static let memoryLimit: Int64 = 1 << 20

    private struct Spill {
        let file: File
        let encryptor: CipherContext
        let decryptor: CipherContext
    }

    /// Nil stands for the system's temporary directory.
    private let directory: Directory?
    private var memory: [UInt8] = []
    private var spill: Spill?
    private var length: Int64 = 0
    private var block: [UInt8] = [UInt8](repeating: 0, count: blockSize)

    init(in directory: Directory?) { self.directory = directory }

    deinit {
        memory.cleanse()
        block.cleanse()
    }

    func read(into buffer: UnsafeMutableRawBufferPointer, at offset: Int64) throws -> Int {
        let count = Int(max(0, min(Int64(buffer.count), length - offset)))
        guard count > 0 else { return 0 }
        guard let spill else {
            memory.withUnsafeBytes { buffer.copyMemory(from: .init(rebasing: $0[Int(offset)..<Int(offset) + count])) }
            return count
        }
        try eachBlock(count: count, at: offset) { index, block, part, done in
            try load(index, into: block, from: spill)
            buffer.part(done, count: part.count).copyMemory(from: UnsafeRawBufferPointer(part))
        }
        return count
    }

    func write(_ buffer: UnsafeRawBufferPointer, at offset: Int64) throws {
        let end = offset + Int64(buffer.count)
        if spill == nil, end > Self.memoryLimit { try moveToFile() }
        guard let spill else {
            if end > length { memory += repeatElement(0, count: Int(end - length)) }
            memory.withUnsafeMutableBytes { $0.part(Int(offset), count: buffer.count).copyMemory(from: buffer) }
            length = max(length, end)
            return
        }
        try store(buffer, at: offset, in: spill)
        length = max(length, end)
    }

    func truncate(to size: Int64) throws {
        guard size < length else { return }
        if let spill {
            let padding = Int(-size & Int64(Self.blockSize - 1))
            try [UInt8](repeating: 0, count: padding).withUnsafeBytes { try store($0, at: size, in: spill) }
            try spill.file.truncate(to: size + Int64(padding))
        } else {
            memory.withUnsafeMutableBytes { $0.zero(from: Int(size)) }
            memory.removeLast(Int(length - size))
        }
        length = size
    }

    func sync() {}
    func size() -> Int64 { length }

    private func moveToFile() throws {
        let key: SecretBytes = try .random(count: 64)
        let created = try Spill(
            file: (directory ?? Directory(root: Host.variable("TMPDIR") ?? "/tmp")).createUnnamedFile(),
            encryptor: CipherContext(EVP_aes_256_xts(), key: key, encrypts: true),
            decryptor: CipherContext(EVP_aes_256_xts(), key: key, encrypts: false))
        try memory.withUnsafeBytes { try store($0, at: 0, in: created) }
        memory.cleanse()
        memory = []
        spill = created
    }

    private func store(_ buffer: UnsafeRawBufferPointer, at offset: Int64, in spill: Spill) throws {
        try eachBlock(count: buffer.count, at: offset) { index, block, part, done in
            if part.count < block.count { try load(index, into: block, from: spill) }
            part.copyMemory(from: UnsafeRawBufferPointer(rebasing: buffer[done..<done + part.count]))
            try transform(block, index: index, with: spill.encryptor)
            try spill.file.write(UnsafeRawBufferPointer(block), at: index * Int64(block.count))
        }
    }

    private func load(_ index: Int64, into block: UnsafeMutableRawBufferPointer, from spill: Spill) throws {
        let count = try spill.file.read(into: block, at: index * Int64(block.count))
        // A block that was never written is missing or a hole.
        guard count == block.count, block.contains(where: { $0 != 0 }) else { return block.zero() }
        try transform(block, index: index, with: spill.decryptor)
    }

    private func transform(_ block: UnsafeMutableRawBufferPointer, index: Int64, with cipher: CipherContext) throws {
        try withUnsafeBytes(of: (index, Int64(0))) {
            try cipher.run(UnsafeRawBufferPointer(block), iv: $0.bytePointer, into: block)
        }
    }

    /// Gives each block's index, a buffer for it, the part of that in the range, and the count of bytes before it.
    private func eachBlock(
        count: Int, at offset: Int64,
        _ body: (Int64, UnsafeMutableRawBufferPointer, UnsafeMutableRawBufferPointer, Int) throws -> Void
    ) throws {
        try block.withUnsafeMutableBytes { block in
            var done = 0
            while done < count {
                let (index, start): (Int64, Int64) = (offset + Int64(done))
                    .quotientAndRemainder(dividingBy: Int64(block.count))
                let step = min(block.count - Int(start), count - done)
                try body(index, block, block.part(Int(start), count: step), done)
                done += step
            }
        }
    }
}
