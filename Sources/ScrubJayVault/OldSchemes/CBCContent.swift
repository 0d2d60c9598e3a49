import ScrubJayFiles

/// The plaintext of AES-256-CBC with PKCS #7 padding.
struct CBCContent: ReadableContent {
    private static let block: Int64 = 16
    private static let piece: Int64 = 1 << 18

    private(set) var size: Int64
    private let source: any ReadableContent
    private let start: Int64
    private let key: SecretBytes
    private let vector: [UInt8]

    /// Nil unless `range` is whole blocks that end in padding.
    init?(_ source: any ReadableContent, in range: Range<Int64>, key: SecretBytes, vector: [UInt8]) throws {
        size = range.upperBound - range.lowerBound
        guard size > 0, size.isMultiple(of: Self.block) else { return nil }
        self.source = source
        self.key = key
        self.vector = vector
        start = range.lowerBound
        let last = try bytes(size - Self.block..<size)
        guard let count = last.last, (1...16).contains(count), last.suffix(Int(count)).allSatisfy({ $0 == count })
        else {
            return nil
        }
        size -= Int64(count)
    }

    func read(_ range: Range<Int64>, sink: (UnsafeRawBufferPointer) throws -> Void) throws {
        guard !range.isEmpty else { return }
        let end = (range.upperBound + Self.block - 1) / Self.block * Self.block
        for offset in stride(from: range.lowerBound / Self.block * Self.block, to: end, by: Int(Self.piece)) {
            let blocks = offset..<min(offset + Self.piece, end)
            let before = try offset == 0 ? vector : source.bytes(start + offset - Self.block..<start + offset)
            var plain = try key.decrypt(blocks: source.bytes(start + offset..<start + blocks.upperBound), after: before)
            defer { plain.cleanse() }
            let wanted = range.clamped(to: blocks)
            try plain[Int(wanted.lowerBound - offset)..<Int(wanted.upperBound - offset)].withUnsafeBytes(sink)
        }
    }
}
