import ScrubJayFiles

/// One recipient's part of an age header.
package struct Stanza: Sendable {
    package let arguments: [String]
    package let body: [UInt8]
}

/// The text at the start of an age v1 file; see https://age-encryption.org/v1.
package struct AgeHeader: Sendable {
    /// Room for some 600 recipients.
    package static let sizeLimit: Int = 1 << 16
    package static let firstLine: [UInt8] = Array("age-encryption.org/v1\n".utf8)

    package let stanzas: [Stanza]
    /// The whole header, with its final newline.
    package let bytes: [UInt8]
    private let mac: [UInt8]

    init(stanzas: [Stanza], fileKey: SecretBytes) throws {
        var text = Self.firstLine
        for stanza in stanzas {
            text += ("-> " + stanza.arguments.joined(separator: " ") + "\n").utf8
            let body = Array(stanza.body.unpaddedBase64.utf8)
            for start in stride(from: 0, through: body.count, by: 64) { text += body[start...].prefix(64) + [0x0A] }
        }
        text += "---".utf8
        self.stanzas = stanzas
        mac = try fileKey.derive("header").authenticate(text)
        bytes = text + (" " + mac.unpaddedBase64 + "\n").utf8
    }

    /// Parses the header at the start of `head`.
    package init(parsing head: [UInt8]) throws {
        guard head.starts(with: Self.firstLine) else { throw ScrubJayError.malformedHeader }
        var offset = Self.firstLine.count
        func nextLine() throws -> String {
            guard let end = head[offset...].firstIndex(where: { $0 < 0x20 || $0 > 0x7E }), head[end] == 0x0A else {
                throw ScrubJayError.malformedHeader
            }
            defer { offset = end + 1 }
            return String(decoding: head[offset..<end], as: UTF8.self)
        }
        var found: [Stanza] = []
        var line = try nextLine()
        while line.hasPrefix("-> ") {
            let arguments: [String] = line.dropFirst(3).split(separator: " ", omittingEmptySubsequences: false)
                .map(String.init)
            var encoded = ""
            repeat {
                line = try nextLine()
                encoded += line
            } while line.utf8.count == 64
            guard line.utf8.count < 64, !arguments.contains(""), let body = [UInt8](unpaddedBase64: encoded) else {
                throw ScrubJayError.malformedHeader
            }
            found.append(Stanza(arguments: arguments, body: body))
            line = try nextLine()
        }
        guard line.hasPrefix("--- "), let tag = [UInt8](unpaddedBase64: String(line.dropFirst(4))), tag.count == 32,
            found.count == 1 || (found.count > 1 && !found.contains { $0.arguments.first == "scrypt" })
        else { throw ScrubJayError.malformedHeader }
        stanzas = found
        mac = tag
        bytes = Array(head[..<offset])
    }

    package init(of file: File) throws {
        let start = try file.read(count: 1024, at: 0)
        let isWhole = start.dropLast(45).firstRange(of: Array("\n---".utf8)) != nil
        try self.init(parsing: isWhole ? start : file.read(count: Self.sizeLimit, at: 0))
    }

    /// The file key, or nil if no stanza is for this identity.
    package func fileKey(for identity: some AgeIdentity) throws -> SecretBytes? {
        for stanza in stanzas {
            guard let key = try identity.unwrap(stanza) else { continue }
            try authenticate(with: key)
            return key
        }
        return nil
    }

    func authenticate(with fileKey: SecretBytes) throws {
        // The MAC covers the header up to the three dashes.
        guard try fileKey.derive("header").verifies(mac, of: Array(bytes.dropLast(45))) else {
            throw ScrubJayError.damaged("its header fails authentication")
        }
    }
}

extension ScrubJayError {
    static let malformedHeader: ScrubJayError = .damaged("its age header is malformed")
}
