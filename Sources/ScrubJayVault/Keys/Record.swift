import ScrubJayFiles

/// The format of every small file that scrubjay stores: a line with kind and version, `name value` lines, and a
/// checksum, by which damage is told from a wrong key.
package struct Record: Sendable {
    /// What a record is for, and the latest version of that which this release reads and writes.
    package struct Kind: Sendable {
        package static let device: Kind = Kind(name: "device", version: 1)
        package static let filesKeys: Kind = Kind(name: "files-keys", version: 1)
        package static let keychainKeys: Kind = Kind(name: "keychain-keys", version: 1)
        package static let installRecord: Kind = Kind(name: "install-record", version: 1)
        package static let installMarker: Kind = Kind(name: "install-marker", version: 1, sizeLimit: 1 << 26)
        package static let directories: Kind = Kind(name: "directories", version: 1)
        package static let formerKeys: Kind = Kind(name: "former-keys", version: 1, sizeLimit: 1 << 24)
        package static let policy: Kind = Kind(name: "policy", version: 1, sizeLimit: 1 << 24)
        package static let loggedOut: Kind = Kind(name: "logged-out", version: 1, sizeLimit: 1 << 26)
        package static let roots: Kind = Kind(name: "roots", version: 1, sizeLimit: 1 << 22)
        package static let reset: Kind = Kind(name: "reset", version: 1)
        package static let attempt: Kind = Kind(name: "attempt", version: 1)
        package static let attemptKeys: Kind = Kind(name: "attempt-keys", version: 1, sizeLimit: 1 << 31)
        package static let backedUp: Kind = Kind(name: "backed-up", version: 1, sizeLimit: 1 << 26)
        package static let backup: Kind = Kind(name: "backup", version: 2)
        package static let backups: Kind = Kind(name: "backups", version: 1, sizeLimit: 1 << 26)

        package let name: String
        let version: Int
        var sizeLimit: Int = Record.sizeLimit

        /// The start of the first line.
        var opening: [UInt8] { Array("scrubjay \(name) ".utf8) }
    }

    package static let sizeLimit: Int = 1 << 16

    package let kind: Kind
    package private(set) var fields: [(name: String, value: String)] = []
    private let version: Int

    package init(_ kind: Kind) {
        self.kind = kind
        version = kind.version
    }

    package init(_ kind: Kind, parsing bytes: [UInt8]) throws {
        let lines = bytes.split { $0 == 0x0A || $0 == 0x0D }
        guard let first = lines.first, first.starts(with: kind.opening),
            let version = Int(String(decoding: first.dropFirst(kind.opening.count), as: UTF8.self)), version > 0
        else { throw ScrubJayError.damaged("it is not a scrubjay \(kind.name) file") }
        if version > kind.version { throw ScrubJayError.tooNew(version) }
        self.kind = kind
        self.version = version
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
    package init?(_ kind: Kind, name: BytePath, in directory: Directory) throws {
        guard let file = try directory.openFileIfPresent(name) else { return nil }
        self = try naming(file.path) { try Record(kind, parsing: file.readAll(limit: kind.sizeLimit)) }
    }

    package subscript(name: String) -> String? { fields.first { $0.name == name }?.value }

    /// The value must be printable ASCII.
    package mutating func add(_ name: String, _ value: String) { fields.append((name, value)) }
    package mutating func add(_ name: String, _ value: [UInt8]) { add(name, value.hex) }

    package func bytes(_ name: String) throws -> [UInt8] {
        guard let bytes = self[name].flatMap([UInt8].init(hex:)) else {
            throw ScrubJayError.damaged("its field '\(name)' is missing or malformed")
        }
        return bytes
    }

    package func serialized() throws -> [UInt8] {
        var text = kind.opening + "\(version)\n".utf8
        for (name, value) in fields { text += "\(name) \(value)\n".utf8 }
        return text + "sha256 \(try SHA256.hash(text).hex)\n".utf8
    }
}
