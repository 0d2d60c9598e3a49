import ScrubJayFiles
import ScrubJayFormats

/// What `openssl enc -aes-256-cbc` writes with a password, as it is or in base64: a mark, a salt, and the blocks.
package enum OpenSSLFile {
    /// `-pbkdf2`, or else the digest of `-md`.
    package enum Derivation: String, CaseIterable, Sendable {
        case pbkdf2, sha256, md5
    }

    private static let mark: [UInt8] = Array("Salted__".utf8)
    private static let markInBase64: [UInt8] = Array("U2FsdGVkX1".utf8)
    private static let headerSize: Int64 = 16
    private static let base64Limit: Int64 = 1 << 28

    static func hasHeader(_ head: [UInt8]) -> Bool { head.starts(with: mark) || head.starts(with: markInBase64) }

    /// Nil unless it ends in padding, as it does under one wrong password in 256.
    static func open(_ given: any ReadableContent, password: SecretBytes, by derivation: Derivation, iterations: Int32?)
        throws -> CBCContent?
    {
        guard given.size > headerSize, let content = try withoutBase64(given), content.size > headerSize else {
            return nil
        }
        let salt = try content.bytes(8..<headerSize)
        let both: SecretBytes =
            switch derivation {
            case .pbkdf2: try password.pbkdf2(salt: salt, rounds: iterations ?? 10_000, digest: "SHA256", count: 48)
            case .sha256: try password.bytesToKey(salt: salt, digest: "SHA256")
            case .md5: try password.bytesToKey(salt: salt, digest: "MD5")
            }
        return try CBCContent(
            content, in: headerSize..<content.size, key: both.slice(0..<32), vector: both.withBytes { Array($0[32...]) }
        )
    }

    private static func withoutBase64(_ content: any ReadableContent) throws -> (any ReadableContent)? {
        guard try content.bytes(0..<8) != mark else { return content }
        guard content.size <= base64Limit else {
            throw ScrubJayError(
                .tooLarge, "it is in base64, and over \(base64Limit >> 20) MiB",
                hint: "decode it with 'openssl base64 -d' first")
        }
        return Base64.decode(try content.bytes(0..<content.size)).map(MemoryContent.init)
    }
}
