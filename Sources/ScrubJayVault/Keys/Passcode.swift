import ScrubJayFiles
import ScrubJayFormats

/// A passcode or passphrase, in memory that is locked and cleared. Canonically equivalent texts are one passcode.
public struct Passcode: Sendable {
    /// In Unicode's composed form.
    let secret: SecretBytes
    /// As it was given, which is how stock age takes a passphrase.
    let verbatim: SecretBytes

    /// Makes a passcode from text that is not empty.
    ///
    /// - Throws: `usage` if it is empty.
    public init(_ text: String) throws { try self.init(line: Array(text.utf8), source: "the passcode") }

    /// Reads the one line of a file or pipe. Its encoding, byte order mark and line ending do not count.
    ///
    /// - Throws: `missing` or `permission`; `usage` if it is empty or has several lines.
    public init(contentsOf path: some PathConvertible) throws {
        let file = try File(userPathOrStandardInput: path.bytePath)
        var saved: [UInt8] = try file.readAll(limit: 1 << 16)
        var text = try DecodedText(saved, from: file.path).utf8
        defer {
            saved.cleanse()
            text.cleanse()
        }
        // Blank lines do not count. Spaces beside the passcode do, as they would if it were typed.
        let lines: [ArraySlice<UInt8>] = text.split { $0 == 0x0A || $0 == 0x0D }.filter {
            $0.contains { $0 != 0x20 && $0 != 0x09 }
        }
        var joined: [UInt8] = Array(lines.joined(separator: [0x0A]))
        defer { joined.cleanse() }
        try self.init(line: joined, source: "the passcode file \(file.path)")
    }

    package init(line: [UInt8], source: String) throws {
        guard !line.isEmpty, !line.contains(0x0A), !line.contains(0x0D) else {
            throw ScrubJayError(
                .usage, "\(source) \(line.isEmpty ? "is empty" : "has more than one line")",
                hint: "a passcode is one line of text")
        }
        var composed = line.composed
        defer { composed.cleanse() }
        secret = try SecretBytes(copying: composed)
        verbatim = try SecretBytes(copying: line)
    }

    /// As it was given, then its other canonical forms.
    package func forms() throws -> [SecretBytes] {
        var text = verbatim.withBytes(Array.init)
        var decomposed = text.decomposed
        defer {
            text.cleanse()
            decomposed.cleanse()
        }
        return try [secret, SecretBytes(copying: decomposed)].reduce([verbatim]) { forms, form in
            forms.contains(where: form.equals) ? forms : forms + [form]
        }
    }

    package func equals(_ other: Passcode) -> Bool { secret.equals(other.secret) }
}
