internal import CScrubJayCrypto
import ScrubJayFiles

/// An incremental HMAC, whose key is kept from one message to the next.
final class MACContext {
    /// Before 3.0.3, libcrypto does not restart an HMAC unless it is given the key again.
    private static let restartsWithoutKey: Bool = OpenSSL_version_num() >= 0x3000_0030

    private let key: SecretBytes
    private let context: OpaquePointer?

    /// `digest` is libcrypto's name for it.
    init(key: SecretBytes, digest: String) throws {
        self.key = key
        let algorithm: OpaquePointer? = EVP_MAC_fetch(nil, "HMAC", nil)
        defer { EVP_MAC_free(algorithm) }
        context = algorithm.flatMap(EVP_MAC_CTX_new)
        try require(context == nil ? 0 : 1, "HMAC")
        let result: Int32 = "digest".withCString { name in
            digest.withCString { digest in
                let parameters: [OSSL_PARAM] = [
                    OSSL_PARAM_construct_utf8_string(name, UnsafeMutablePointer(mutating: digest), 0),
                    OSSL_PARAM_construct_end(),
                ]
                return key.withBytes { EVP_MAC_init(context, $0.bytePointer, $0.count, parameters) }
            }
        }
        try require(result, "HMAC")
    }

    deinit { EVP_MAC_CTX_free(context) }

    func restart() throws {
        let result: Int32 =
            Self.restartsWithoutKey
            ? EVP_MAC_init(context, nil, 0, nil)
            : key.withBytes { EVP_MAC_init(context, $0.bytePointer, $0.count, nil) }
        try require(result, "HMAC")
    }

    func update(_ bytes: UnsafeRawBufferPointer) throws {
        try require(EVP_MAC_update(context, bytes.bytePointer, bytes.count), "HMAC")
    }

    /// `tag` has the digest's size.
    func finish(into tag: inout [UInt8]) throws {
        var length = 0
        let size = tag.count
        try require(EVP_MAC_final(context, &tag, &length, size), "HMAC")
    }

    /// Ends the message, and compares its tag in constant time.
    func confirms(_ expected: [UInt8]) throws -> Bool {
        var tag = expected
        try finish(into: &tag)
        return CRYPTO_memcmp(tag, expected, tag.count) == 0
    }
}
