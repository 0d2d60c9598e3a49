import ScrubJayFiles
import ScrubJayFormats
import ScrubJayVault

/// The first 128 bits of a hash, of any algorithm.
struct Digest: Hashable, Sendable, BitwiseCopyable {
    private let high: UInt64
    private let low: UInt64

    init?(_ bytes: [UInt8]) {
        guard let high = bytes.bigEndian(at: 0, size: 8), let low = bytes.bigEndian(at: 8, size: 8) else { return nil }
        self.high = high
        self.low = low
    }

    init?(hex: some Collection<UInt8>) {
        let digits = hex.prefix(32).compactMap(\.hexValue)
        guard digits.count == 32 else { return nil }
        high = digits.prefix(16).reduce(0) { $0 << 4 | UInt64($1) }
        low = digits.suffix(16).reduce(0) { $0 << 4 | UInt64($1) }
    }

    func hash(into hasher: inout Hasher) { hasher.combine(low) }
}

/// A file's checksums, in the algorithms that package managers use.
struct Checksums: Sendable, BitwiseCopyable {
    /// No package has a larger file, and a sparse one would take hours.
    private static let sizeLimit: Int64 = 4 << 30

    private var md5: Digest?
    private var sha1: Digest?
    private var sha256: Digest?

    var all: [Digest] { [md5, sha1, sha256].compactMap { $0 } }

    init(of content: ByteSource, by algorithms: Set<Fingerprint>) throws {
        func digest(_ algorithm: Fingerprint) throws -> Digest? {
            guard algorithms.contains(algorithm), content.size <= Self.sizeLimit else { return nil }
            return try algorithm.of(content).flatMap(Digest.init)
        }
        md5 = try digest(.md5)
        sha1 = try digest(.sha1)
        sha256 = try digest(.sha256)
    }
}
