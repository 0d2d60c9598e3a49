import ScrubJayFiles

/// The format of every small file that scrubjay stores: a line with kind and version, `name value` lines, and a
/// checksum, by which damage is told from a wrong key.
package struct Record: Sendable {
    package static let sizeLimit: Int = 1 << 16
    private static let version: Int = 1

    package let kind: String
    package private(set) var fields: [(name: String, value: String)] = []

    package init(_ kind: String) { self.kind = kind }

    package init(_ kind: String, parsing bytes: [UInt8]) throws {
        self.kind = kind
        let lines: [ArraySlice<UInt8>] = bytes.split { $0 == 0x0A || $0 == 0x0D }
        let opening: [UInt8] = Array("scrubjay \(kind) ".utf8)
        guard let first: ArraySlice<UInt8> = lines.first, first.starts(with: opening),
            let version: Int = Int(String(decoding: first.dropFirst(opening.count), as: UTF8.self))
        else { throw ScrubJayError.damaged("it is not a scrubjay \(kind) file") }
        if version > Self.version { throw ScrubJayError.tooNew(version) }
        fields = lines.dropFirst().dropLast().map { line in
            let name: ArraySlice<UInt8> = line.prefix { $0 != 0x20 }
            let value: ArraySlice<UInt8> = line.dropFirst(name.count + 1)
            return (String(decoding: name, as: UTF8.self), String(decoding: value, as: UTF8.self))
        }
        guard try serialized().split(separator: 0x0A) == lines else {
            throw ScrubJayError.damaged("its checksum does not match")
        }
    }

    /// Nil if there is no such file.
    package init?(_ kind: String, name: BytePath, in directory: Directory) throws {
        guard let file: File = try directory.openFileIfPresent(name) else { return nil }
        self = try naming(file.path) { try Record(kind, parsing: file.readAll(limit: Self.sizeLimit)) }
    }

    package subscript(name: String) -> String? { fields.first { $0.name == name }?.value }

    /// The value must be printable ASCII.
    package mutating func add(_ name: String, _ value: String) { fields.append((name, value)) }
    package mutating func add(_ name: String, _ value: [UInt8]) { add(name, value.hex) }

    package func bytes(_ name: String) throws -> [UInt8] {
        guard let bytes: [UInt8] = self[name].flatMap([UInt8].init(hex:)) else {
            throw ScrubJayError.damaged("its field '\(name)' is missing or malformed")
        }
        return bytes
    }

    package func serialized() throws -> [UInt8] {
        var text: [UInt8] = Array("scrubjay \(kind) \(Self.version)\n".utf8)
        for (name, value) in fields { text += "\(name) \(value)\n".utf8 }
        return text + "sha256 \(try SHA256.hash(text).hex)\n".utf8
    }
}
