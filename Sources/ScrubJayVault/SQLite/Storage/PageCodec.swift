internal import CScrubJayCrypto
import ScrubJayFiles

/// What opens a protected database.
package struct DatabaseKey: Sendable {
    /// The raw key, 32 bytes.
    package let key: SecretBytes
    /// The file's first 16 bytes.
    package let salt: [UInt8]

    /// Another than the usual one can only be read.
    var layout: CipherLayout = .version4

    package init(key: SecretBytes, salt: [UInt8]) {
        self.key = key
        self.salt = salt
    }
}

/// How SQLCipher lays a page out: its data, a vector, a tag, and padding to a whole block.
package struct CipherLayout: Hashable, Sendable {
    static let version3: CipherLayout = CipherLayout(pageSize: 1024, reserve: 48, digest: "SHA1", tagSize: 20)
    static let version4: CipherLayout = CipherLayout(pageSize: 4096, reserve: 80, digest: "SHA512", tagSize: 64)

    package var pageSize: Int
    let reserve: Int
    let digest: String
    let tagSize: Int

    package var isValid: Bool { pageSize >= 1024 && DatabaseHeader.isPageSize(pageSize) }
}

/// Encrypts and authenticates pages in SQLCipher 4's default format, which docs/reference/formats.md describes.
final class PageCodec {
    static let pageSize: Int = 4096
    static let reserve: Int = 80
    let path: BytePath
    let pageSize: Int
    private let ivOffset: Int
    private let tagOffset: Int
    private let salt: [UInt8]
    private let encryptor: CipherContext
    private let decryptor: CipherContext
    private let mac: MACContext
    private var tag: [UInt8]
    private var randomPool: [UInt8] = []

    init(_ key: DatabaseKey, path: BytePath) throws {
        guard key.key.count == 32, key.salt.count == 16 else {
            throw ScrubJayError(.usage, "the key of \(path) is not 32 bytes with a salt of 16", hint: "check the key")
        }
        self.path = path
        salt = key.salt
        pageSize = key.layout.pageSize
        ivOffset = pageSize - key.layout.reserve
        tagOffset = ivOffset + 16
        tag = [UInt8](repeating: 0, count: key.layout.tagSize)
        let macKey = try key.key.pbkdf2(salt: key.salt.map { $0 ^ 0x3A }, rounds: 2, digest: key.layout.digest)
        mac = try MACContext(key: macKey, digest: key.layout.digest)
        encryptor = try CipherContext(EVP_aes_256_cbc(), key: key.key, encrypts: true)
        decryptor = try CipherContext(EVP_aes_256_cbc(), key: key.key, encrypts: false)
    }

    /// Both buffers are one page long.
    func seal(_ page: UnsafeRawBufferPointer, number: UInt32, into sealed: UnsafeMutableRawBufferPointer) throws {
        let start: Int = number == 1 ? salt.count : 0
        if number == 1 {
            guard page[16] == 0x10, page[17] == 0, page[DatabaseHeader.reserveOffset] == Self.reserve else {
                throw layoutChange
            }
            sealed.copyBytes(from: salt)
        }
        if randomPool.isEmpty { randomPool = try .random(count: 1024) }
        let iv = sealed.part(ivOffset, count: 16)
        iv.copyBytes(from: randomPool.suffix(16))
        randomPool.removeLast(16)
        try encryptor.run(
            UnsafeRawBufferPointer(rebasing: page[start..<ivOffset]), iv: iv.bytePointer,
            into: sealed.part(start, count: ivOffset - start))
        try computeTag(UnsafeRawBufferPointer(sealed), number: number)
        sealed.part(tagOffset, count: tag.count).copyBytes(from: tag)
    }

    /// Authenticates and decrypts one page in place.
    func open(_ page: UnsafeMutableRawBufferPointer, number: UInt32) throws {
        guard try isAuthentic(UnsafeRawBufferPointer(page), number: number) else {
            throw ScrubJayError.damagedDatabase(path, "page \(number) fails authentication")
        }
        let start: Int = number == 1 ? salt.count : 0
        let body = page.part(start, count: ivOffset - start)
        try decryptor.run(UnsafeRawBufferPointer(body), iv: page.part(ivOffset, count: 16).bytePointer, into: body)
        if number == 1 { page.copyBytes(from: DatabaseHeader.magic) }
        page.zero(from: ivOffset)
    }

    func isAuthentic(_ sealed: UnsafeRawBufferPointer, number: UInt32) throws -> Bool {
        guard sealed.count == pageSize, number != 1 || sealed.starts(with: salt) else { return false }
        try computeTag(sealed, number: number)
        return CRYPTO_memcmp(tag, sealed.baseAddress?.advanced(by: tagOffset), tag.count) == 0
    }

    var layoutChange: ScrubJayError {
        ScrubJayError(
            .unsupported, "the page layout of \(path) cannot change",
            hint: "a protected database has pages of 4096 bytes, of which 80 are reserved")
    }

    private func computeTag(_ sealed: UnsafeRawBufferPointer, number: UInt32) throws {
        let start: Int = number == 1 ? salt.count : 0
        try mac.restart()
        try mac.update(UnsafeRawBufferPointer(rebasing: sealed[start..<tagOffset]))
        try withUnsafeBytes(of: number.littleEndian, mac.update)
        try mac.finish(into: &tag)
    }
}

/// One direction of a block cipher without padding, whose key schedule is kept between pages.
final class CipherContext {
    private let context: OpaquePointer? = EVP_CIPHER_CTX_new()

    init(_ cipher: OpaquePointer?, key: SecretBytes, encrypts: Bool) throws {
        try require(context == nil ? 0 : 1, "AES")
        try require(
            key.withBytes { EVP_CipherInit_ex(context, cipher, nil, $0.bytePointer, nil, encrypts ? 1 : 0) }, "AES")
        try require(EVP_CIPHER_CTX_set_padding(context, 0), "AES")
    }

    deinit { EVP_CIPHER_CTX_free(context) }

    func run(_ input: UnsafeRawBufferPointer, iv: UnsafePointer<UInt8>?, into output: UnsafeMutableRawBufferPointer)
        throws
    {
        var count: Int32 = 0
        try require(EVP_CipherInit_ex(context, nil, nil, nil, iv, -1), "AES")
        try require(EVP_CipherUpdate(context, output.bytePointer, &count, input.bytePointer, Int32(input.count)), "AES")
        try require(count == output.count ? 1 : 0, "AES")
    }
}
