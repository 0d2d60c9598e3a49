import ScrubJayFiles
import ScrubJayFormats

/// What a file is, as far as its first bytes tell. No key is needed.
package enum Protection: Sendable {
    case plain
    case plainDatabase
    case file(FileLabel)
    case database(DatabaseSalt)
    /// An age file without our stanza.
    case foreignAge

    /// How many of a file's first bytes tell.
    package static let headSize: Int = 512

    /// False if a file that starts so is plain.
    package static func mayApply(to head: [UInt8]) -> Bool {
        SQLiteFile.hasMagic(head) || head.starts(with: DatabaseSalt.magic) || head.starts(with: AgeHeader.firstLine)
            || head.starts(with: AgeArmor.opening)
    }

    /// Throws for a file of ours whose label is damaged or from a later release.
    package init(of file: File) throws {
        let head = try file.read(count: Self.headSize, at: 0)
        self = try naming(file.path) { try Protection(head: head, size: file.status().size) }
    }

    package init(head: [UInt8], size: @autoclosure () throws -> Int64) throws {
        if SQLiteFile.hasMagic(head) {
            self = .plainDatabase
        } else if head.starts(with: DatabaseSalt.magic), head.count >= 16, try head[3] >> 3 == 2 || size() % 512 == 0 {
            // One that was cut short is still ours. Only one of whole pages is taken for a later version.
            self = .database(try DatabaseSalt(Array(head.prefix(16))))
        } else if head.starts(with: AgeHeader.firstLine) {
            self = try FileLabel(head: head).map(Protection.file) ?? .foreignAge
        } else {
            self = head.starts(with: AgeArmor.opening) ? .foreignAge : .plain
        }
    }
}

/// The stanzas that name a protected file's version, class and key, and tell whether it had holes.
package struct FileLabel: Sendable {
    private static let sparseOpening: String = "-> scrubjay-sparse 1 "

    package let protection: ProtectionClass
    package let keyID: String
    /// For a file that had holes, how many of its bytes were not in one.
    package let dataSize: Int64?
    /// Whether the file has no label, and was only found to open with this key.
    package let isImplied: Bool

    var stanzas: [Stanza] {
        let sparse = dataSize.map { [["scrubjay-sparse", "1", String($0)]] } ?? []
        return ([["scrubjay", "1", protection.keyClass.rawValue, keyID]] + sparse).map {
            Stanza(arguments: $0, body: [])
        }
    }

    init(protection: ProtectionClass, keyID: String, dataSize: Int64? = nil, isImplied: Bool = false) {
        self.protection = protection
        self.keyID = keyID
        self.dataSize = dataSize
        self.isImplied = isImplied
    }

    fileprivate init?(head: [UInt8]) throws {
        let lines: [ArraySlice<UInt8>] = head.split(separator: 0x0A).prefix { !$0.starts(with: "---".utf8) }.map { $0 }
        guard let line = lines.first(where: { $0.starts(with: "-> scrubjay ".utf8) }) else {
            return nil
        }
        let words: [String] = line.split(separator: 0x20).dropFirst(2).map { String(decoding: $0, as: UTF8.self) }
        if let version = words.first.flatMap({ Int($0) }), version > 1 { throw ScrubJayError.tooNew(version) }
        guard words.count == 3, words[0] == "1", let protection = ProtectionClass(letter: words[1]),
            [UInt8](hex: words[2])?.count == 8
        else { throw ScrubJayError.malformedHeader }
        let dataSize = lines.first { $0.starts(with: Self.sparseOpening.utf8) }.flatMap {
            UInt64(String(decoding: $0.dropFirst(Self.sparseOpening.utf8.count), as: UTF8.self))
        }
        self.init(protection: protection, keyID: words[2], dataSize: dataSize.map(Int64.init(clamping:)))
    }
}

/// The first 16 bytes of a protected database, which SQLCipher takes for a salt and leaves unencrypted.
package struct DatabaseSalt: Sendable {
    fileprivate static let magic: [UInt8] = [0xB7, 0x53, 0x4A]
    private static let classes: [ProtectionClass] = [
        .complete, .completeUnlessOpen, .untilFirstUnlock, .alwaysAvailable,
    ]

    package let bytes: [UInt8]

    package var protection: ProtectionClass { Self.classes[Int(bytes[3] & 3)] }
    /// Whether the database was in WAL mode before it was protected.
    package var wasInWALMode: Bool { bytes[3] & 4 != 0 }

    package func isUnder(keyID: String?) -> Bool { keyID?.hasPrefix(bytes[4..<8].hex) == true }

    init(protection: ProtectionClass, keyID: String, wasInWALMode: Bool) throws {
        let flags = UInt8(Self.classes.firstIndex(of: protection) ?? 0) | (wasInWALMode ? 4 : 0)
        bytes = Self.magic + [0x10 | flags] + ([UInt8](hex: keyID) ?? []).prefix(4) + (try [UInt8].random(count: 8))
    }

    fileprivate init(_ bytes: [UInt8]) throws {
        guard bytes.count == 16, bytes[3] >> 4 != 0 else { throw ScrubJayError.damaged("its salt is malformed") }
        if bytes[3] >> 4 > 1 { throw ScrubJayError.tooNew(bytes[3] >> 4) }
        self.bytes = bytes
    }
}
