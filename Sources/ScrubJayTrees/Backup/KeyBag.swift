import ScrubJayFiles
import ScrubJayFormats
import ScrubJayVault

/// The class keys of an encrypted iOS backup.
package struct KeyBag: Sendable {
    /// Five times what Apple asks for.
    private static let roundLimit: UInt64 = 50_000_000

    private let keys: [Int: SecretBytes]

    /// `bytes` are a list of four-letter tags, each with its length and its value. A `UUID` begins each class.
    ///
    /// - Throws: `wrong-passcode` or `damaged`.
    package init(_ bytes: [UInt8], password: Passcode) throws {
        var groups: [[String: [UInt8]]] = []
        var offset = 0
        while offset < bytes.count {
            guard let size = bytes.bigEndian(at: offset + 4, size: 4).map(Int.init), offset + 8 + size <= bytes.count
            else { throw Self.damaged }
            let tag = Array(bytes[offset..<offset + 4]).lossyText
            if groups.isEmpty || (tag == "UUID" && groups.last?["UUID"] != nil) { groups.append([:]) }
            groups[groups.count - 1][tag] = Array(bytes[offset + 8..<offset + 8 + size])
            offset += 8 + size
        }
        let classes = groups.filter { Self.number($0["WRAP"]) & 2 != 0 && $0["WPKY"] != nil }
        guard let header = groups.first, !classes.isEmpty else { throw Self.damaged }
        for form in try password.forms() {
            let key = try Self.key(from: form, header: header)
            let opened = try classes.compactMap { group in
                try key.unwrap(aesWrapped: group["WPKY"] ?? []).map { (Int(Self.number(group["CLAS"])), $0) }
            }
            guard !opened.isEmpty else { continue }
            keys = Dictionary(opened) { $1 }
            return
        }
        throw ScrubJayError(
            .wrongPasscode, "that is not the backup's password", hint: "give the one that was set in Finder or iTunes")
    }

    /// `wrapped` is a class in four bytes, and a key that is wrapped with that class's. The result has its padding.
    ///
    /// - Throws: `damaged`.
    package func decrypted(_ source: ByteSource, wrapped: [UInt8]) throws -> ByteSource {
        guard let key = try keys[wrapped.littleEndian(at: 0, size: 4)]?.unwrap(aesWrapped: Array(wrapped.dropFirst(4)))
        else {
            throw ScrubJayError(.damaged, "its key cannot be unwrapped")
        }
        guard source.size.isMultiple(of: 16) else { throw ScrubJayError(.damaged, "it is cut short") }
        return .computed(size: source.size) { count, offset in
            let start = offset / 16 * 16
            let vector = try start == 0 ? [UInt8](repeating: 0, count: 16) : source.read(16, at: start - 16)
            let blocks = try source.read((Int(offset - start) + count + 15) / 16 * 16, at: start)
            return try Array(key.decrypt(blocks: blocks, after: vector).dropFirst(Int(offset - start)).prefix(count))
        }
    }

    private static var damaged: ScrubJayError { .damaged("its key bag is damaged") }

    private static func number(_ bytes: [UInt8]?) -> UInt64 { bytes?.bigEndian(at: 0, size: 4) ?? 0 }

    /// Before iOS 10.2 there was only the second step.
    private static func key(from password: SecretBytes, header: [String: [UInt8]]) throws -> SecretBytes {
        try [("DPSL", "DPIC"), ("SALT", "ITER")].reduce(password) { key, tags in
            guard tags.0 == "SALT" || header[tags.0] != nil else { return key }
            guard let salt = header[tags.0], case let rounds = number(header[tags.1]), (1...roundLimit).contains(rounds)
            else { throw damaged }
            return try key.pbkdf2(salt: salt, rounds: Int32(rounds), digest: tags.0 == "SALT" ? "SHA1" : "SHA256")
        }
    }
}
