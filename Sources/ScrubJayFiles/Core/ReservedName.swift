/// The names that serve as the journal. Whatever lies under one is never data, and the next run wipes it.
///
/// A name is a prefix, four hexadecimal digits that tag the real name, and twelve random ones. The tag lets a run that
/// was given one file find that file's leftovers; it is too short to give the name away.
package enum ReservedName {
    package static let prefix: String = ".scrubjay-"
    /// The file in a container that names its app. It is no leftover.
    package static let marker: BytePath = ".scrubjay-install"
    /// Starts the name of the directory that holds an attempt's snapshot. It is no leftover either.
    package static let attemptPrefix: String = prefix + "attempt-"
    private static let temporaryPrefix: String = prefix + "temp-"
    private static let tombstonePrefix: String = prefix + "dead-"

    /// For a file that is being written, or that has just been swapped out.
    package static func temporary(for name: BytePath) throws -> BytePath { try make(temporaryPrefix, name) }

    /// The temporary name that a single write tries first, so that its leftover is found without listing the directory.
    package static func usualTemporary(for name: BytePath) -> BytePath {
        (temporaryPrefix + tag(for: name) + String(repeating: "0", count: 12)).bytePath
    }

    /// For a file that is being destroyed.
    package static func tombstone(for name: BytePath) throws -> BytePath { try make(tombstonePrefix, name) }

    package static func isTemporary(_ name: BytePath) -> Bool { has(temporaryPrefix, name) }
    package static func isReserved(_ name: BytePath) -> Bool { isTemporary(name) || has(tombstonePrefix, name) }

    /// The tag inside a reserved name.
    package static func tag(in reserved: BytePath) -> String {
        String(decoding: reserved.bytes.suffix(16).prefix(4), as: UTF8.self)
    }

    /// The tag that the reserved names of `name` carry: FNV-1a, folded to 16 bits.
    package static func tag(for name: BytePath) -> String {
        let hash: UInt32 = name.bytes.reduce(2_166_136_261) { ($0 ^ UInt32($1)) &* 16_777_619 }
        let folded = hash >> 16 ^ hash & 0xFFFF
        return [UInt8(folded >> 8), UInt8(folded & 0xFF)].hex
    }

    private static func make(_ prefix: String, _ name: BytePath) throws -> BytePath {
        (prefix + tag(for: name) + (try [UInt8].random(count: 6).hex)).bytePath
    }

    private static func has(_ prefix: String, _ name: BytePath) -> Bool {
        name.bytes.count == prefix.utf8.count + 16 && name.hasPrefix(prefix)
            && name.bytes.suffix(16).allSatisfy {
                (UInt8(ascii: "0")...UInt8(ascii: "9")).contains($0)
                    || (UInt8(ascii: "a")...UInt8(ascii: "f")).contains($0)
            }
    }
}
