internal import CScrubJayCrypto
import ScrubJayFiles

/// Key material, in memory that is locked, left out of core dumps and cleared on release. Never changes once made.
package final class SecretBytes: @unchecked Sendable {
    package let count: Int
    private let memory: LockedMemory
    private var start: UnsafeMutableRawPointer { memory.start }

    package init(count: Int, fill: (UnsafeMutableRawBufferPointer) throws -> Void) throws {
        self.count = count
        memory = try LockedMemory(count: count)
        try fill(UnsafeMutableRawBufferPointer(start: start, count: count))
    }

    package convenience init(copying bytes: some Collection<UInt8>) throws {
        try self.init(count: bytes.count) { $0.copyBytes(from: bytes) }
    }

    package convenience init(joining parts: [SecretBytes]) throws {
        try self.init(count: parts.reduce(0) { $0 + $1.count }) { buffer in
            var offset = 0
            for part in parts {
                buffer.baseAddress?.advanced(by: offset).copyMemory(from: part.start, byteCount: part.count)
                offset += part.count
            }
        }
    }

    package static func random(count: Int = 32) throws -> SecretBytes {
        try SecretBytes(count: count) { try $0.fillWithRandom() }
    }

    deinit {
        OPENSSL_cleanse(start, count)
        memory.release()
    }

    package func withBytes<Value>(_ body: (UnsafeRawBufferPointer) throws -> Value) rethrows -> Value {
        try withExtendedLifetime(self) { try body(UnsafeRawBufferPointer(start: start, count: count)) }
    }

    package func slice(_ range: Range<Int>) throws -> SecretBytes {
        try withBytes { try SecretBytes(copying: $0[range]) }
    }

    /// Compares in constant time.
    package func equals(_ other: SecretBytes) -> Bool {
        count == other.count
            && withBytes { one in other.withBytes { CRYPTO_memcmp(one.baseAddress, $0.baseAddress, count) == 0 } }
    }
}

extension [UInt8] {
    /// Zeroes bytes that held a secret, in a way that the optimiser keeps.
    package mutating func cleanse() { withUnsafeMutableBytes { OPENSSL_cleanse($0.baseAddress, $0.count) } }
}
