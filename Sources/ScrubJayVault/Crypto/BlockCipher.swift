internal import CScrubJayCrypto
import ScrubJayFiles

/// What other programs' formats need, and ours never use. None of it authenticates content.
extension SecretBytes {
    /// A key from PBKDF2, with this as the password. `digest` is libcrypto's name for it.
    package func pbkdf2(salt: [UInt8], rounds: Int32, digest: String, count: Int = 32) throws -> SecretBytes {
        try SecretBytes(count: count) { output in
            let result: Int32 = withBytes {
                PKCS5_PBKDF2_HMAC(
                    $0.baseAddress?.assumingMemoryBound(to: CChar.self), Int32($0.count), salt, Int32(salt.count),
                    rounds, EVP_get_digestbyname(digest), Int32(count), output.bytePointer)
            }
            try require(result, "PBKDF2")
        }
    }

    /// The key and then the vector for AES-256-CBC, as `openssl enc` derives them without PBKDF2.
    func bytesToKey(salt: [UInt8], digest: String) throws -> SecretBytes {
        try SecretBytes(count: 48) { output in
            let size: Int32 = withBytes {
                EVP_BytesToKey(
                    EVP_aes_256_cbc(), EVP_get_digestbyname(digest), salt, $0.bytePointer, Int32($0.count), 1,
                    output.bytePointer, output.bytePointer?.advanced(by: 32))
            }
            try require(size == 32 ? 1 : 0, "a key's derivation")
        }
    }

    /// The key of 32 bytes that this one has wrapped (RFC 3394). Nil if it has not.
    package func unwrap(aesWrapped wrapped: [UInt8]) throws -> SecretBytes? {
        guard wrapped.count == 40 else { return nil }
        var isUnwrapped = false
        let key = try SecretBytes(count: 40) {
            isUnwrapped = try decrypt(wrapped, by: EVP_aes_256_wrap(), vector: nil, into: $0)
        }
        return try isUnwrapped ? key.slice(0..<32) : nil
    }

    /// Whole blocks of AES-256-CBC. Any padding stays.
    package func decrypt(blocks: [UInt8], after vector: [UInt8]) throws -> [UInt8] {
        var plain = [UInt8](repeating: 0, count: blocks.count)
        let isDone = try plain.withUnsafeMutableBytes {
            try decrypt(blocks, by: EVP_aes_256_cbc(), vector: vector, into: $0)
        }
        try require(isDone ? 1 : 0, "decryption")
        return plain
    }

    private func decrypt(
        _ input: [UInt8], by cipher: OpaquePointer?, vector: [UInt8]?, into output: UnsafeMutableRawBufferPointer
    ) throws -> Bool {
        let context = EVP_CIPHER_CTX_new()
        defer { EVP_CIPHER_CTX_free(context) }
        try withBytes {
            try require(
                context != nil && count == 32 && vector?.count ?? 16 == 16
                    ? EVP_DecryptInit_ex(context, cipher, nil, $0.bytePointer, vector) : 0, "a cipher's set-up")
        }
        EVP_CIPHER_CTX_set_padding(context, 0)
        var length: Int32 = 0
        let isDone = EVP_DecryptUpdate(context, output.bytePointer, &length, input, Int32(input.count)) == 1
        ERR_clear_error()
        return isDone
    }
}
