internal import CScrubJayCrypto
import ScrubJayFiles

/// An authenticated cipher with one key. Not for use by two threads.
final class Cipher {
    enum Algorithm {
        case chaCha20Poly1305, aes256GCM
    }

    static let tagSize: Int = 16
    static let nonceSize: Int = 12

    private let context: OpaquePointer?

    init(_ algorithm: Algorithm, key: SecretBytes) throws {
        context = EVP_CIPHER_CTX_new()
        let cipher: OpaquePointer? = algorithm == .aes256GCM ? aes256GCM : chaCha20Poly1305
        let usable = context != nil && cipher != nil && key.count == 32
        try key.withBytes {
            try require(
                usable ? EVP_CipherInit_ex(context, cipher, nil, $0.bytePointer, nil, 1) : 0, "a cipher's set-up")
        }
    }

    deinit { EVP_CIPHER_CTX_free(context) }

    /// Writes the ciphertext and then the tag into `output`, which is `tagSize` bytes longer than `input`.
    func seal(
        _ input: UnsafeRawBufferPointer, into output: UnsafeMutableRawBufferPointer, nonce: [UInt8],
        bound: [UInt8] = []
    ) throws {
        try require(output.count == input.count + Self.tagSize ? 1 : 0, "encryption")
        try require(try run(input, into: output, nonce: nonce, bound: bound, tag: nil) ? 1 : 0, "encryption")
        let tag: UnsafeMutableRawPointer? = output.baseAddress?.advanced(by: input.count)
        try require(EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, Int32(Self.tagSize), tag), "encryption")
    }

    /// The reverse of `seal`. If it returns false, the input is not authentic and `output` must not be used.
    func open(
        _ input: UnsafeRawBufferPointer, into output: UnsafeMutableRawBufferPointer, nonce: [UInt8],
        bound: [UInt8] = []
    ) throws -> Bool {
        guard output.count == input.count - Self.tagSize else { return false }
        let body = UnsafeRawBufferPointer(rebasing: input[..<output.count])
        return try run(body, into: output, nonce: nonce, bound: bound, tag: Array(input[output.count...]))
    }

    private func run(
        _ input: UnsafeRawBufferPointer, into output: UnsafeMutableRawBufferPointer, nonce: [UInt8], bound: [UInt8],
        tag: [UInt8]?
    ) throws -> Bool {
        var count: Int32 = 0
        try require(EVP_CipherInit_ex(context, nil, nil, nil, nonce, tag == nil ? 1 : 0), "a cipher's set-up")
        if !bound.isEmpty { try require(EVP_CipherUpdate(context, nil, &count, bound, Int32(bound.count)), "a cipher") }
        if !input.isEmpty {
            let length = Int32(input.count)
            try require(EVP_CipherUpdate(context, output.bytePointer, &count, input.bytePointer, length), "a cipher")
        }
        if var tag {
            try require(EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, Int32(tag.count), &tag), "decryption")
        }
        var rest = [UInt8](repeating: 0, count: Self.tagSize)
        return EVP_CipherFinal_ex(context, &rest, &count) == 1
    }
}

// Fetched once; an algorithm object is immutable.
nonisolated(unsafe) private let aes256GCM: OpaquePointer? = EVP_CIPHER_fetch(nil, "AES-256-GCM", nil)
nonisolated(unsafe) private let chaCha20Poly1305: OpaquePointer? = EVP_CIPHER_fetch(nil, "ChaCha20-Poly1305", nil)

/// A sealed box is a random nonce, the AES-256-GCM ciphertext and its tag. `context` is the associated data.
extension SecretBytes {
    func seal(_ secret: SecretBytes, context: String) throws -> [UInt8] {
        try secret.withBytes { try seal($0, context: context) }
    }

    func seal(_ plaintext: UnsafeRawBufferPointer, context: String) throws -> [UInt8] {
        let nonce: [UInt8] = try .random(count: Cipher.nonceSize)
        var body = [UInt8](repeating: 0, count: plaintext.count + Cipher.tagSize)
        try body.withUnsafeMutableBytes {
            try Cipher(.aes256GCM, key: self).seal(plaintext, into: $0, nonce: nonce, bound: Array(context.utf8))
        }
        return nonce + body
    }

    /// Nil if the box was not sealed with this key and context.
    func open(_ box: [UInt8], context: String) throws -> SecretBytes? {
        guard box.count >= Cipher.nonceSize + Cipher.tagSize else { return nil }
        var isAuthentic = false
        let secret = try SecretBytes(count: box.count - Cipher.nonceSize - Cipher.tagSize) { output in
            isAuthentic = try box[Cipher.nonceSize...].withUnsafeBytes {
                try Cipher(.aes256GCM, key: self).open(
                    $0, into: output, nonce: Array(box[..<Cipher.nonceSize]), bound: Array(context.utf8))
            }
        }
        return isAuthentic ? secret : nil
    }
}
