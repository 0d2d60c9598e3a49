import ScrubJayFiles

/// Certificates, public keys and signatures. They are random in large part, and made to be shown.
enum PublicKeyData {
    private static let sizeLimit: Int64 = 16 << 20
    /// The object identifier of PKCS #7's signed data.
    private static let signedData: [UInt8] = [0x2A, 0x86, 0x48, 0x86, 0xF7, 0x0D, 1, 7, 2]

    static func isAll(of source: ByteSource, head: [UInt8]) throws -> Bool {
        guard head.count >= 24, source.size <= sizeLimit else { return false }
        if head[0] == 0x30 { return try isDER(source.bytes()) }
        if head.starts(with: [0xFE, 0xED, 0xFE, 0xED]) { return try isTrustStore(source.bytes()) }
        if head.starts(with: [0, 0, 0]) || head.starts(with: "SSHSIG".utf8) { return isSSH(head, size: source.size) }
        return try pgpPacket(in: head[...]) != nil && isPGP(source.bytes())
    }

    /// Certificates, requests, lists of revocations and public keys end in a string of bits, and parameters in a number.
    private static func isDER(_ bytes: [UInt8]) -> Bool {
        var rest = bytes[...]
        while !rest.isEmpty {
            guard let outer = element(from: &rest), outer.tag == 0x30 else { return false }
            var content = outer.content
            var parts: [(tag: UInt8, content: ArraySlice<UInt8>)] = []
            while parts.count < 4, let part = element(from: &content) { parts.append(part) }
            let tags = parts.map(\.tag)
            let isSigned = parts.first?.content.elementsEqual(signedData) == true
            let isNumbers = tags == [2, 2] || (tags == [2, 2, 2] && parts[0].content.count > 1)
            guard isSigned || isNumbers || tags == [0x30, 3] || tags == [0x30, 0x30, 3] else { return false }
        }
        return true
    }

    private static func element(from rest: inout ArraySlice<UInt8>) -> (tag: UInt8, content: ArraySlice<UInt8>)? {
        guard let tag = rest.popFirst(), let first = rest.popFirst(), first <= 0x83 else { return nil }
        let size = first < 0x80 ? Int(first) : number(from: &rest, size: Int(first - 0x80))
        guard size <= rest.count else { return nil }
        defer { rest = rest.dropFirst(size) }
        return (tag, rest.prefix(size))
    }

    /// A Java key store that holds certificates alone. Each is a kind, a name, a time, a type and its bytes.
    private static func isTrustStore(_ bytes: [UInt8]) -> Bool {
        var rest = bytes.dropFirst(8)
        for _ in 0..<number(from: &rest, size: 4) {
            guard number(from: &rest, size: 4) == 2 else { return false }
            for (sizeOfSize, following) in [(2, 8), (2, 0), (4, 0)] {
                let size = number(from: &rest, size: sizeOfSize)
                rest = rest.dropFirst(size + following)
            }
        }
        return rest.count == 20
    }

    /// A key, a certificate or a signature. Dropbear's private keys begin in the same way, and are longer.
    private static func isSSH(_ head: [UInt8], size: Int64) -> Bool {
        guard head[0] == 0 else { return true }
        let name = Array(head.dropFirst(4).prefix(Int(head[3]))).lossyText
        guard ["ssh-", "ecdsa-", "sk-", "rsa-sha2"].contains(where: name.hasPrefix) else { return false }
        guard name == "ssh-rsa" else { return true }
        let modulus = 15 + Int(head[14])
        return head.bigEndian(at: modulus, size: 4).map { Int64(modulus) + 4 + Int64($0) } == size
    }

    private static func isPGP(_ bytes: [UInt8]) -> Bool {
        var rest = bytes[...]
        while let size = pgpPacket(in: rest), (1...rest.count).contains(size) { rest = rest.dropFirst(size) }
        // Armor ends in a checksum of three bytes.
        return rest.count <= 3
    }

    /// The size of the first packet, if it is a signature, a public key or subkey, or what describes one (RFC 9580).
    private static func pgpPacket(in bytes: ArraySlice<UInt8>) -> Int? {
        var rest = bytes
        guard let first = rest.popFirst(), first >= 0x80, let second = rest.first else { return nil }
        let isNew = first >= 0xC0
        guard [2, 6, 12, 13, 14, 17].contains(isNew ? first & 0x3F : first >> 2 & 15) else { return nil }
        let size: Int
        switch (isNew, second) {
        case (false, _): size = number(from: &rest, size: 1 << min(2, Int(first & 3)))
        case (true, ..<192): size = number(from: &rest, size: 1)
        case (true, ..<224): size = number(from: &rest, size: 2) - 0xC000 + 192
        case (true, _): size = number(from: &rest, size: 5) & 0xFFFF_FFFF
        }
        return bytes.count - rest.count + size
    }

    private static func number(from rest: inout ArraySlice<UInt8>, size: Int) -> Int {
        defer { rest = rest.dropFirst(size) }
        return rest.prefix(size).reduce(0) { $0 << 8 | Int($1) }
    }
}
