internal import CScrubJayCrypto
import ScrubJayFiles
import ScrubJayFormats

/// Throws unless a libcrypto call returned 1.
func require(_ result: Int32, _ operation: @autoclosure () -> String) throws {
    if result != 1 { throw ScrubJayError.libcrypto(operation()) }
}

extension ScrubJayError {
    static func libcrypto(_ operation: String) -> ScrubJayError {
        ERR_clear_error()
        return ScrubJayError(
            .io, "libcrypto failed in \(operation)", hint: "check free memory and the OpenSSL configuration")
    }
}

/// An incremental SHA-256.
package final class SHA256 {
    private let context: OpaquePointer?

    package init() throws {
        context = EVP_MD_CTX_new()
        try require(context == nil ? 0 : EVP_DigestInit_ex(context, EVP_sha256(), nil), "SHA-256")
    }

    deinit { EVP_MD_CTX_free(context) }

    package static func hash(_ bytes: [UInt8]) throws -> [UInt8] {
        let hasher = try SHA256()
        try hasher.update(bytes)
        return try hasher.finish()
    }

    package static func hash(_ source: ByteSource, meter: Meter) throws -> [UInt8] {
        let hasher = try SHA256()
        try source.forEachPiece {
            try meter.advance()
            try hasher.update($0)
        }
        return try hasher.finish()
    }

    package func update(_ bytes: [UInt8]) throws { try bytes.withUnsafeBytes { try update($0) } }

    package func update(_ bytes: UnsafeRawBufferPointer) throws {
        try require(EVP_DigestUpdate(context, bytes.baseAddress, bytes.count), "SHA-256")
    }

    /// Adds a field with its length in front, so that no two lists of fields hash alike.
    package func update(field bytes: [UInt8]) throws { try update(bytes.lengthPrefixed) }

    package func finish() throws -> [UInt8] {
        var digest = [UInt8](repeating: 0, count: 32)
        try require(EVP_DigestFinal_ex(context, &digest, nil), "SHA-256")
        return digest
    }
}

/// The digests by which other programs name content. None of them protects anything here.
package enum Fingerprint: Sendable {
    case md5, sha1, sha256

    /// In bytes.
    package var size: Int {
        switch self {
        case .md5: 16
        case .sha1: 20
        case .sha256: 32
        }
    }

    /// Nil where libcrypto is set up to refuse the algorithm.
    package func of(_ source: ByteSource, after prefix: [UInt8] = []) throws -> [UInt8]? {
        let context = EVP_MD_CTX_new()
        defer { EVP_MD_CTX_free(context) }
        let algorithm =
            switch self {
            case .md5: EVP_md5()
            case .sha1: EVP_sha1()
            case .sha256: EVP_sha256()
            }
        guard context != nil, EVP_DigestInit_ex(context, algorithm, nil) == 1 else {
            ERR_clear_error()
            return nil
        }
        try require(EVP_DigestUpdate(context, prefix, prefix.count), "a digest")
        try source.forEachPiece { try require(EVP_DigestUpdate(context, $0, $0.count), "a digest") }
        var digest = [UInt8](repeating: 0, count: size)
        try require(EVP_DigestFinal_ex(context, &digest, nil), "a digest")
        return digest
    }
}

/// Tells contents apart within one run, several times as fast as SHA-256.
///
/// It is Poly1305 under a random key. Nobody can make two contents alike for it as long as no tag leaves the process.
package struct ContentTagger: Sendable {
    private let key: [UInt8]

    package init() throws { key = try .random(count: 32) }

    /// Nil where libcrypto is set up to refuse the algorithm.
    package func tag(of source: ByteSource, after prefix: [UInt8]) throws -> [UInt8]? {
        guard let poly1305 else { return nil }
        let context = EVP_MAC_CTX_new(poly1305)
        defer { EVP_MAC_CTX_free(context) }
        try require(context == nil ? 0 : EVP_MAC_init(context, key, key.count, nil), "Poly1305")
        try require(EVP_MAC_update(context, prefix, prefix.count), "Poly1305")
        try source.forEachPiece { try require(EVP_MAC_update(context, $0, $0.count), "Poly1305") }
        var (tag, count) = ([UInt8](repeating: 0, count: 16), 0)
        try require(EVP_MAC_final(context, &tag, &count, 16), "Poly1305")
        return tag
    }
}

extension [UInt8] {
    /// The count as four big-endian bytes, then the bytes.
    package var lengthPrefixed: [UInt8] {
        Swift.withUnsafeBytes(of: UInt32(clamping: count).bigEndian, Array.init) + self
    }
}

extension SecretBytes {
    /// HMAC-SHA-256 with this key.
    package func authenticate(_ message: [UInt8]) throws -> [UInt8] {
        var tag = [UInt8](repeating: 0, count: 32)
        let succeeded = withBytes {
            HMAC(EVP_sha256(), $0.baseAddress, Int32($0.count), message, message.count, &tag, nil) != nil
        }
        try require(succeeded ? 1 : 0, "HMAC")
        return tag
    }

    /// Whether `tag` is this key's HMAC-SHA-256 of the message, compared in constant time.
    package func verifies(_ tag: [UInt8], of message: [UInt8]) throws -> Bool {
        try tag.count == 32 && CRYPTO_memcmp(authenticate(message), tag, 32) == 0
    }

    /// A key from HKDF.
    package func derive(_ info: String, salt: [UInt8] = [], count: Int = 32, digest: String = "SHA256") throws
        -> SecretBytes
    {
        let context: OpaquePointer? = EVP_KDF_CTX_new(hkdf)
        defer { EVP_KDF_CTX_free(context) }
        let parameters = Parameters()
        parameters.add("digest", text: digest)
        parameters.add("info", bytes: Array(info.utf8))
        if !salt.isEmpty { parameters.add("salt", bytes: salt) }
        return try SecretBytes(count: count) { output in
            try withBytes { key in
                parameters.add("key", borrowing: key)
                let result: Int32 = parameters.withList {
                    context == nil ? 0 : EVP_KDF_derive(context, output.bytePointer, count, $0)
                }
                try require(result, "HKDF")
            }
        }
    }

    /// A 32-byte key from scrypt, with this as the password.
    package func stretch(salt: [UInt8], logN: Int, r: Int, p: Int) throws -> SecretBytes {
        try SecretBytes(count: 32) { output in
            let result: Int32 = withBytes {
                EVP_PBE_scrypt(
                    $0.baseAddress?.assumingMemoryBound(to: CChar.self), $0.count, salt, salt.count, 1 << logN,
                    UInt64(r),
                    UInt64(p), UInt64.max, output.bytePointer, 32)
            }
            try require(result, "scrypt")
        }
    }
}

// Fetched once; an algorithm object is immutable.
nonisolated(unsafe) private let hkdf: OpaquePointer? = EVP_KDF_fetch(nil, "HKDF", nil)
nonisolated(unsafe) private let poly1305: OpaquePointer? = EVP_MAC_fetch(nil, "POLY1305", nil)

/// An `OSSL_PARAM` list, and the memory that it points into.
private final class Parameters {
    private var list: [OSSL_PARAM] = []
    private var owned: [UnsafeMutableRawBufferPointer] = []

    deinit { for buffer in owned { buffer.deallocate() } }

    func add(_ name: StaticString, text: String) { add(name, keep(Array(text.utf8)), type: OSSL_PARAM_UTF8_STRING) }
    func add(_ name: StaticString, bytes: [UInt8]) { add(name, borrowing: keep(bytes)) }
    func add(_ name: StaticString, borrowing bytes: UnsafeRawBufferPointer) {
        add(name, bytes, type: OSSL_PARAM_OCTET_STRING)
    }

    func withList(_ body: (UnsafePointer<OSSL_PARAM>) -> Int32) -> Int32 {
        withExtendedLifetime(self) { body(list + [OSSL_PARAM_construct_end()]) }
    }

    private func keep(_ bytes: [UInt8]) -> UnsafeRawBufferPointer {
        let copy: UnsafeMutableRawBufferPointer = .allocate(byteCount: bytes.count + 1, alignment: 1)
        copy.copyBytes(from: bytes + [0])
        owned.append(copy)
        return UnsafeRawBufferPointer(rebasing: copy.dropLast())
    }

    private func add(_ name: StaticString, _ bytes: UnsafeRawBufferPointer, type: Int32) {
        list.append(
            OSSL_PARAM(
                key: UnsafeRawPointer(name.utf8Start).assumingMemoryBound(to: CChar.self), data_type: UInt32(type),
                data: UnsafeMutableRawPointer(mutating: bytes.baseAddress), data_size: bytes.count, return_size: -1))
    }
}

extension UnsafeRawBufferPointer {
    var bytePointer: UnsafePointer<UInt8>? { baseAddress?.assumingMemoryBound(to: UInt8.self) }
}

extension UnsafeMutableRawBufferPointer {
    var bytePointer: UnsafeMutablePointer<UInt8>? { baseAddress?.assumingMemoryBound(to: UInt8.self) }
}
