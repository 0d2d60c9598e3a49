import ScrubJayFiles

/// A passcode or passphrase, in memory that is locked and cleared. Canonically equivalent texts are one passcode.
public struct Passcode: Sendable {
    let secret: SecretBytes

    /// Makes a passcode from text that is not empty.
    public init(_ text: String) throws { try self.init(line: Array(text.utf8), source: "the passcode") }

    /// Reads the one line of a file or pipe. Its encoding, byte order mark and line ending do not count.
    public init(contentsOf path: some PathConvertible) throws {
        let file: File = path.bytePath == "-" ? .standardInput : try File(userPath: path.bytePath)
        var saved: [UInt8] = try file.readAll(limit: 1 << 16)
        var text: [UInt8] = try [UInt8](decodingText: saved, from: file.path)
        defer {
            saved.cleanse()
            text.cleanse()
        }
        while text.last == 0x0A || text.last == 0x0D { text.removeLast() }
        try self.init(line: text, source: "the passcode file \(file.path)")
    }

    package init(line: [UInt8], source: String) throws {
        guard !line.isEmpty, !line.contains(0x0A), !line.contains(0x0D) else {
            throw ScrubJayError(
                .usage, "\(source) \(line.isEmpty ? "is empty" : "has more than one line")",
                hint: "a passcode is one line of text")
        }
        guard line.contains(where: { $0 >= 0x80 }), let text: String = String(validating: line, as: UTF8.self) else {
            secret = try SecretBytes(copying: line)
            return
        }
        var composed: [UInt8] = []
        composed.reserveCapacity(line.count * 3)
        defer { composed.cleanse() }
        text._withNFCCodeUnits { composed.append($0) }
        secret = try SecretBytes(copying: composed)
    }

    package func equals(_ other: Passcode) -> Bool { secret.equals(other.secret) }
}
