import ScrubJayFiles

/// The binary forms of private keys, of stores that hold some, and of Kerberos's keys and tickets.
package enum PrivateKeyData {
    /// The object identifier of PKCS #12's bags, before the number of a key's or a shrouded key's.
    private static let bags: [UInt8] = [0x2A, 0x86, 0x48, 0x86, 0xF7, 0x0D, 1, 0x0C, 0x0A, 1]
    private static let marks: [[UInt8]] =
        ["openssh-key-v1\0", "(11:private-key(", "(21:protected-private-key(", "SSH PRIVATE KEY FILE FORMAT 1.1"].map {
            Array($0.utf8)
        }

    /// Whether all of it is one key in DER: PKCS #8, PKCS #1 or SEC 1.
    package static func isKey(_ head: [UInt8], size: Int64) -> Bool {
        let starts: [[UInt8]] = [[2, 1, 0, 0x30], [2, 1, 1, 0x30], [2, 1, 0, 2], [2, 1, 1, 4]]
        return content(ofDER: head, size: size).map { content in starts.contains { content.starts(with: $0) } } ?? false
    }

    private static func isOpenSSH(_ start: [UInt8]) -> Bool { start.starts(with: marks[0]) }

    /// For one in DER or of OpenSSH's. Nil unless the start says.
    package static func size(ofKeyThatBegins start: [UInt8]) -> Int? {
        guard !isOpenSSH(start) else { return partsOfOpenSSH(start)?.private.upperBound }
        return sequence(atStartOf: start)?.upperBound
    }

    /// Where the content of a sequence in DER lies. It is empty if the length is left open.
    private static func sequence(atStartOf head: [UInt8]) -> Range<Int>? {
        guard head.count >= 5, head[0] == 0x30, head[1] <= 0x83 else { return nil }
        let start = head[1] < 0x80 ? 2 : 2 + Int(head[1] - 0x80)
        return start..<start + (head[1] < 0x80 ? Int(head[1]) : head[2..<start].reduce(0) { $0 << 8 | Int($1) })
    }

    /// Where the secret numbers of such a key lie. All else may stand in a certificate too.
    package static func secretPart(of key: [UInt8]) -> Range<Int>? {
        guard size(ofKeyThatBegins: key) == key.count else { return nil }
        if let parts = partsOfOpenSSH(key) {
            // The private part repeats the public numbers first, unless it is encrypted.
            let tail = Array(key[parts.public].suffix(16))
            guard let repeated = key.offset(of: tail, from: parts.private.lowerBound) else { return parts.private }
            let start = repeated + tail.count
            // A curve's has one secret number, and Ed25519's has its public one again after that.
            let size = Int(key.bigEndian(at: start, size: 4) ?? 0)
            return (start..<(size < 32 ? key.count : start + 4 + (size == 64 ? 32 : size))).clamped(to: key.indices)
        }
        guard isKey(key, size: Int64(key.count)) else { return nil }
        if let exponent = key.offset(of: [2, 3, 1, 0, 1], from: 0) { return exponent + 5..<key.count }
        guard let version = key.offset(of: [2, 1, 1, 4], from: 0), version + 4 < key.count else {
            // DSA's and RSA's come last.
            return key.count >= 256 ? key.count * 3 / 5..<key.count : nil
        }
        return (version + 5..<version + 5 + Int(key[version + 4])).clamped(to: key.indices)
    }

    /// Three strings and a count come before the two, and each has its length before it.
    private static func partsOfOpenSSH(_ start: [UInt8]) -> (public: Range<Int>, private: Range<Int>)? {
        guard isOpenSSH(start) else { return nil }
        var strings: [Range<Int>] = []
        for index in 0..<5 {
            let offset = (strings.last?.upperBound ?? marks[0].count) + (index == 3 ? 4 : 0)
            guard let length = start.bigEndian(at: offset, size: 4) else { return nil }
            strings.append(offset + 4..<offset + 4 + Int(length))
        }
        return (strings[3], strings[4])
    }

    package static func isStore(_ source: ByteSource, head: [UInt8]) throws -> Bool {
        guard head.count >= 40, source.size <= 16 << 20 else { return false }
        if content(ofDER: head, size: source.size)?.starts(with: [2, 1, 3, 0x30]) == true {
            let bytes = try source.bytes()
            return [1, 2].contains { bytes.offset(of: bags + [$0], from: 0) != nil }
        }
        let isJava =
            [0xFEED_FEED, 0xCECE_CECE].contains(head.bigEndian(at: 0, size: 4))
            && head.bigEndian(at: 4, size: 4) ?? 0 <= 2
        if isJava { return try !PublicKeyData.isAll(of: source, head: head) }
        return marks.contains { head.starts(with: $0) } || isSSH(head, size: source.size) || isKerberos(head)
            || isPGP(head)
    }

    private static func content(ofDER head: [UInt8], size: Int64) -> ArraySlice<UInt8>? {
        guard head.count >= 40, let content = sequence(atStartOf: head) else { return nil }
        // Java and Windows may leave the length open.
        return content.upperBound == size || head[1] == 0x80 ? head[content.lowerBound...] : nil
    }

    /// SSH's wire format, as Dropbear keeps its keys: a name, the public numbers, and more.
    private static func isSSH(_ head: [UInt8], size: Int64) -> Bool {
        var ends: [Int] = [0]
        while ends.count < 6, let last = ends.last, let length = head.bigEndian(at: last, size: 4) {
            ends.append(last + 4 + Int(length))
        }
        guard ends.count > 2, ends[1] < 32 else { return false }
        let name = Array(head[4..<ends[1]]).lossyText
        if name == "ssh-ed25519" { return ends[2] - ends[1] == 68 }
        let publicEnd = name == "ssh-rsa" || name.hasPrefix("ecdsa-sha2-") ? ends.dropFirst(3).first : nil
        return publicEnd.map { size > $0 + 20 } ?? false
    }

    /// A keytab's first entry has its size, the number of its name's parts, and its realm. A cache of tickets has tags first.
    private static func isKerberos(_ head: [UInt8]) -> Bool {
        guard head[0] == 5, head[1] == 2 || head[1] == 4 else { return false }
        let realm = head[1] == 2 ? 8 : 14 + Int(head.bigEndian(at: 2, size: 2) ?? 0)
        guard let parts = head.bigEndian(at: head[1] == 2 ? 6 : realm - 4, size: 2),
            let length = head.bigEndian(at: realm, size: 2)
        else { return false }
        return (1...4).contains(parts) && (2...100).contains(length)
            && head.dropFirst(realm + 2).prefix(Int(length)).allSatisfy { $0.isAlphanumeric || $0.isAny(of: ".-") }
    }

    /// The packet of a secret key: its version, a time, and a known algorithm (RFC 9580).
    private static func isPGP(_ head: [UInt8]) -> Bool {
        guard let start = [0x94: 2, 0x95: 3, 0xC5: head[1] < 192 ? 2 : 3][head[0]] else { return false }
        return head[start] == 4 && (0x30...0x7F).contains(head[start + 1]) && [1, 17, 19, 22].contains(head[start + 5])
            && (head[start + 6] <= 0x20)
    }
}
