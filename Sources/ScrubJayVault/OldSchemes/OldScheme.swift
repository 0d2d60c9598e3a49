import ScrubJayFiles

/// How an app's earlier release has encrypted its data by itself. Such data is only ever read.
package struct OldScheme: Hashable, Sendable {
    /// As a policy spells it.
    package enum Name: String, CaseIterable {
        case rncryptor, openssl, sqlcipher
    }

    package enum Format: Hashable, Sendable {
        case rncryptor
        case openssl(OpenSSLFile.Derivation, iterations: Int32?)
        case sqlcipher(SQLCipherSettings)
    }

    package let format: Format
    /// The keychain item that has the password.
    package let key: Keychain.ItemID

    package init(_ format: Format, key: Keychain.ItemID) {
        self.format = format
        self.key = key
    }

    package var name: Name {
        switch format {
        case .rncryptor: .rncryptor
        case .openssl: .openssl
        case .sqlcipher: .sqlcipher
        }
    }

    /// Whether a wrong password is sure to be noticed.
    package var isAuthenticated: Bool { name != .openssl }

    /// Whether content begins as this scheme's does. SQLCipher's has no mark, and so is whatever is no plain database.
    package func mayHaveWritten(_ content: any ReadableContent) throws -> Bool {
        let head = try content.bytes(0..<min(16, content.size))
        return switch format {
        case .rncryptor: RNCryptorFile.hasHeader(head, size: content.size)
        case .openssl: OpenSSLFile.hasHeader(head)
        case .sqlcipher: content.size > 0 && head != DatabaseHeader.magic
        }
    }

    /// The plaintext of a file, which is decrypted as it is read.
    ///
    /// - Throws: `damaged`, also for a wrong password.
    package func plaintext(of content: any ReadableContent, with keychain: Keychain) throws -> any ReadableContent {
        try plaintext(of: content, password: password(in: keychain))
    }

    package func plaintext(of content: any ReadableContent, password: @autoclosure () throws -> SecretBytes) throws
        -> any ReadableContent
    {
        guard try mayHaveWritten(content) else {
            throw ScrubJayError(
                .damaged, "it is not in the format '\(name.rawValue)', or is damaged",
                hint: "it was left as it is; if it is plain, give it an earlier rule without \"from\"")
        }
        let plaintext: CBCContent? =
            switch format {
            case .rncryptor: try RNCryptorFile.open(content, password: password())
            case .openssl(let derivation, let iterations):
                try OpenSSLFile.open(content, password: password(), by: derivation, iterations: iterations)
            case .sqlcipher:
                throw ScrubJayError(
                    .unsupported, "it is a SQLCipher database that has been protected as a file",
                    hint: "revert it, which leaves it encrypted as it was; then repeat the command")
            }
        guard let plaintext else { throw mismatch }
        return plaintext
    }

    /// What opens a database. Nil if this is no scheme for databases.
    ///
    /// A crash may have torn the first page, and then the `spares` in its log or journal show the key to be right.
    ///
    /// - Throws: `damaged`, also for a wrong passphrase.
    package func databaseKey(
        of file: File, spares: () throws -> [(number: UInt64, bytes: [UInt8])], with keychain: Keychain
    ) throws -> DatabaseKey? {
        guard case .sqlcipher(let settings) = format else { return nil }
        let first = try file.read(count: settings.layout.pageSize, at: 0)
        guard first.count == settings.layout.pageSize else { throw mismatch }
        let key = try settings.key(from: password(in: keychain), salt: Array(first.prefix(16)))
        let codec = try PageCodec(key, path: file.path)
        func isAuthentic(number: UInt64, bytes: [UInt8]) throws -> Bool {
            try bytes.count == first.count
                && bytes.withUnsafeBytes { try codec.isAuthentic($0, number: .init(truncatingIfNeeded: number)) }
        }
        guard try isAuthentic(number: 1, bytes: first) || spares().contains(where: isAuthentic) else { throw mismatch }
        return key
    }

    private func password(in keychain: Keychain) throws -> SecretBytes {
        guard var value = try keychain.secret(key)?.value, !value.isEmpty else {
            throw ScrubJayError(
                .notFound, "its password is not in the keychain item \(key)",
                hint: "it was left as it is; store the password there, then repeat the command")
        }
        defer { value.cleanse() }
        return try SecretBytes(copying: value)
    }

    package var chanceMatch: ScrubJayError {
        ScrubJayError(
            .damaged, "the password in \(key) fails on most such files, and may open this one only by chance",
            hint: "it was left as it is; correct the item, or give the files that it does not open a rule of their own")
    }

    private var mismatch: ScrubJayError {
        ScrubJayError(
            .damaged, "the password in \(key) does not open it as '\(name.rawValue)', or it is damaged",
            hint: "it was left as it is; check the item, in which a final newline counts, and the rule's \"from\"")
    }
}

/// How SQLCipher has made a key of a passphrase.
package struct SQLCipherSettings: Hashable, Sendable {
    package var iterations: Int32
    package var layout: CipherLayout

    /// The defaults of that major version.
    package init?(version: Int) {
        guard version == 3 || version == 4 else { return nil }
        iterations = version == 3 ? 64_000 : 256_000
        layout = version == 3 ? .version3 : .version4
    }

    fileprivate func key(from passphrase: SecretBytes, salt: [UInt8]) throws -> DatabaseKey {
        // SQLCipher takes `x'…'` with 64 digits for the key itself.
        let raw: [UInt8]? = passphrase.withBytes {
            guard $0.count == 67, $0.starts(with: "x'".utf8) else { return nil }
            return [UInt8](hex: String(decoding: $0[2..<66], as: UTF8.self).lowercased())
        }
        let secret =
            try raw.map(SecretBytes.init(copying:))
            ?? passphrase.pbkdf2(salt: salt, rounds: iterations, digest: layout.digest)
        var key = DatabaseKey(key: secret, salt: salt)
        key.layout = layout
        return key
    }
}
