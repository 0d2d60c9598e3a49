import ScrubJayFiles
import ScrubJayFormats
import ScrubJayVault

/// The part of a finding's fingerprint that changes with its value.
enum ValueDigest {
    /// A file's weak values of one rule share a digest if they are more than this, since each takes milliseconds.
    static let weakLimit: Int = 50

    static func isWeak(_ value: [UInt8]) -> Bool { value.count < 20 || !Shape(value).isRandom || Shape(value).isWordy }

    /// A value that could be guessed goes through scrypt. The rule and the file's name are the salt.
    static func of(_ values: Set<[UInt8]>, rule: String, in path: BytePath) throws -> String {
        let salt = Array(rule.utf8).lengthPrefixed + path.name.bytes.lengthPrefixed
        let all = values.sorted { $0.lexicographicallyPrecedes($1) }.flatMap(\.lengthPrefixed)
        guard values.allSatisfy(isWeak), !values.isEmpty else { return try SHA256.hash(salt + all).prefix(10).hex }
        return try SecretBytes(copying: SHA256.hash(all)).stretch(salt: salt, logN: 13, r: 8, p: 1).withBytes {
            $0.prefix(10).hex
        }
    }
}
