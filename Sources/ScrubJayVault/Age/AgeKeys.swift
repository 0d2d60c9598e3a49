import ScrubJayFiles
import ScrubJayFormats

/// Somebody for whom a file key can be wrapped.
package protocol AgeRecipient: Sendable {
    func wrap(_ fileKey: SecretBytes) throws -> Stanza
}

/// Somebody who can unwrap a file key.
package protocol AgeIdentity: Sendable {
    /// Nil if the stanza is for somebody else.
    func unwrap(_ stanza: Stanza) throws -> SecretBytes?
}

package struct X25519Recipient: AgeRecipient {
    let bytes: [UInt8]

    init(bytes: [UInt8]) { self.bytes = bytes }

    package init?(_ text: String) {
        guard let key: [UInt8] = Bech32.decodeKey(text, prefix: "age") else { return nil }
        bytes = key
    }

    package var text: String { Bech32.encode(bytes, prefix: "age") }

    package func wrap(_ fileKey: SecretBytes) throws -> Stanza {
        let (share, key): ([UInt8], SecretBytes) = try newWrappingKey()
        return Stanza(arguments: ["X25519", share.unpaddedBase64], body: try key.wrap(fileKey))
    }

    /// A fresh key, and the public share from which the identity derives it again.
    func newWrappingKey() throws -> (share: [UInt8], key: SecretBytes) {
        let ephemeral = try AsymmetricKey(x25519: .random())
        guard let shared = try ephemeral.agree(with: bytes) else {
            throw ScrubJayError(.usage, "\(text) is not a usable age recipient", hint: "make one with age-keygen")
        }
        let share = try ephemeral.publicBytes()
        return (share, try wrappingKey(shared, share: share))
    }

    fileprivate func wrappingKey(_ shared: SecretBytes, share: [UInt8]) throws -> SecretBytes {
        try shared.derive("age-encryption.org/v1/X25519", salt: share + bytes)
    }
}

package struct X25519Identity: AgeIdentity {
    private static let prefix: String = "age-secret-key-"

    let secret: SecretBytes
    package let recipient: X25519Recipient
    private let key: AsymmetricKey

    init(_ secret: SecretBytes) throws {
        self.secret = secret
        key = try AsymmetricKey(x25519: secret)
        recipient = X25519Recipient(bytes: try key.publicBytes())
    }

    package init?(text: String) throws {
        guard var bytes: [UInt8] = Bech32.decodeKey(text, prefix: Self.prefix) else { return nil }
        defer { bytes.cleanse() }
        try self.init(SecretBytes(copying: bytes))
    }

    /// The identities in a file such as `age-keygen` writes.
    package static func all(in path: BytePath) throws -> [X25519Identity] {
        var text: [UInt8] = try DecodedText(File(userPath: path).readAll(limit: 1 << 20), from: path).utf8
        defer { text.cleanse() }
        let found: [X25519Identity] = try text.split { $0 == 0x0A || $0 == 0x0D }.compactMap { line in
            try X25519Identity(text: String(decoding: line.filter { $0 > 0x20 }, as: UTF8.self))
        }
        guard !found.isEmpty else {
            throw ScrubJayError(
                .usage, "\(path) holds no age identity; SSH keys and plugins are not supported",
                hint: "name a file with a line that begins AGE-SECRET-KEY-1")
        }
        return found
    }

    var text: String { secret.withBytes { Bech32.encode($0, prefix: Self.prefix) }.uppercased() }

    package func unwrap(_ stanza: Stanza) throws -> SecretBytes? {
        guard stanza.arguments.first == "X25519" else { return nil }
        guard stanza.arguments.count == 2, let share = [UInt8](unpaddedBase64: stanza.arguments[1]),
            let wrappingKey = try wrappingKey(share: share)
        else { throw ScrubJayError.malformedHeader }
        return try wrappingKey.unwrap(stanza.body)
    }

    /// Nil if the share is not a usable public key.
    func wrappingKey(share: [UInt8]) throws -> SecretBytes? {
        share.count == 32 ? try key.agree(with: share).map { try recipient.wrappingKey($0, share: share) } : nil
    }
}

/// A passphrase, on either side.
package struct AgePassphrase: AgeRecipient, AgeIdentity {
    private static let workFactor: Int = 18
    /// 4 GiB of memory, and the most that age itself accepts.
    private static let workFactorLimit: Int = 22

    private let passphrase: Passcode

    /// Like stock age, it encrypts to the bytes as they were given. It decrypts with any canonical form of them.
    package init(_ passphrase: Passcode) { self.passphrase = passphrase }

    package func wrap(_ fileKey: SecretBytes) throws -> Stanza {
        let salt: [UInt8] = try .random(count: 16)
        return Stanza(
            arguments: ["scrypt", salt.unpaddedBase64, String(Self.workFactor)],
            body: try key(passphrase.verbatim, salt, Self.workFactor).wrap(fileKey))
    }

    package func unwrap(_ stanza: Stanza) throws -> SecretBytes? {
        guard stanza.arguments.first == "scrypt" else { return nil }
        guard stanza.arguments.count == 3, let salt = [UInt8](unpaddedBase64: stanza.arguments[1]), salt.count == 16,
            let factor: Int = Int(stanza.arguments[2]), String(factor) == stanza.arguments[2],
            (1...Self.workFactorLimit).contains(factor)
        else { throw ScrubJayError.malformedHeader }
        for form in try passphrase.forms() {
            if let fileKey = try key(form, salt, factor).unwrap(stanza.body) { return fileKey }
        }
        return nil
    }

    private func key(_ secret: SecretBytes, _ salt: [UInt8], _ factor: Int) throws -> SecretBytes {
        try secret.stretch(salt: "age-encryption.org/v1/scrypt".utf8 + salt, logN: factor, r: 8, p: 1)
    }
}

extension SecretBytes {
    private static let zeroNonce: [UInt8] = [UInt8](repeating: 0, count: Cipher.nonceSize)

    fileprivate func wrap(_ fileKey: SecretBytes) throws -> [UInt8] {
        var body = [UInt8](repeating: 0, count: fileKey.count + Cipher.tagSize)
        try body.withUnsafeMutableBytes { output in
            try fileKey.withBytes {
                try Cipher(.chaCha20Poly1305, key: self).seal($0, into: output, nonce: Self.zeroNonce)
            }
        }
        return body
    }

    fileprivate func unwrap(_ body: [UInt8]) throws -> SecretBytes? {
        guard body.count == 16 + Cipher.tagSize else { throw ScrubJayError.malformedHeader }
        var isAuthentic = false
        let fileKey = try SecretBytes(count: 16) { output in
            isAuthentic = try body.withUnsafeBytes {
                try Cipher(.chaCha20Poly1305, key: self).open($0, into: output, nonce: Self.zeroNonce)
            }
        }
        return isAuthentic ? fileKey : nil
    }
}
