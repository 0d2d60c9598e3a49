/// Version 3 of RNCryptor's format, with a password: two bytes, two salts, a vector, the blocks, and an HMAC of all that.
enum RNCryptorFile {
    private static let headerSize: Int64 = 34
    private static let tagSize: Int64 = 32
    private static let rounds: Int32 = 10_000

    static func hasHeader(_ head: [UInt8], size: Int64) -> Bool {
        head.starts(with: [3, 1]) && size > headerSize + tagSize && (size - headerSize - tagSize) % 16 == 0
    }

    /// Nil unless all of it is authentic.
    static func open(_ content: any ReadableContent, password: SecretBytes) throws -> CBCContent? {
        let header = try content.bytes(0..<headerSize)
        let end = content.size - tagSize
        let macKey = try password.pbkdf2(salt: Array(header[10..<18]), rounds: rounds, digest: "SHA1")
        let mac = try MACContext(key: macKey, digest: "SHA256")
        try content.read(0..<end, sink: mac.update)
        guard try mac.confirms(content.bytes(end..<content.size)) else { return nil }
        let key = try password.pbkdf2(salt: Array(header[2..<10]), rounds: rounds, digest: "SHA1")
        return try CBCContent(content, in: headerSize..<end, key: key, vector: Array(header[18...]))
    }
}
