import ScrubJayFiles
import ScrubJayFormats
import ScrubJayVault

/// The files that SQLite keeps beside a database. The raw value ends their name.
package enum Sidecar: String, CaseIterable {
    case wal = "-wal"
    case journal = "-journal"
    case walIndex = "-shm"

    package func name(of database: BytePath) -> BytePath { database.adding(suffix: rawValue) }

    package static func names(of database: BytePath) -> [BytePath] { allCases.map { $0.name(of: database) } }

    /// The name of the database that a sidecar of this name would belong to.
    package static func mainName(of name: BytePath) -> BytePath? {
        allCases.lazy.compactMap { name.removing(suffix: $0.rawValue) }.first
    }

    /// Whether a file starts as SQLite starts a sidecar of its name, or as one that was never finished.
    package static func startsLikeOne(_ file: ByteSource, named name: BytePath) throws -> Bool {
        let head = try file.read(8, at: 0)
        let written = Array(head.reversed().drop { $0 == 0 }.reversed())
        let indexVersion: [UInt8] = [0x18, 0xE2, 0x2D, 0]
        return switch allCases.first(where: { name.removing(suffix: $0.rawValue) != nil }) {
        case .wal: written.isEmpty || head.starts(with: [0x37, 0x7F, 0x06])
        case .journal: DatabaseFiles.journalMagic.starts(with: written)
        case .walIndex:
            written.isEmpty || indexVersion.starts(with: head.prefix(4)) || head.starts(with: indexVersion.reversed())
        case nil: false
        }
    }

    /// The first pages in a WAL or a live journal, or nil if it has none: https://www.sqlite.org/fileformat2.html
    package static func pages(in file: ByteSource, named name: BytePath) throws -> SidecarPages? {
        let header = try file.read(32, at: 0)
        func number(at offset: Int) -> Int64 { Int64(header.bigEndian(at: offset, size: 4) ?? 0) }
        let isWAL = name.removing(suffix: wal.rawValue) != nil
        guard isWAL ? header.first == 0x37 : header.starts(with: DatabaseFiles.journalMagic) else { return nil }
        // Each page follows its number, and in a WAL some more words.
        let (start, size, before, after): (Int64, Int64, Int64, Int64) =
            isWAL ? (32, number(at: 8), 24, 0) : (number(at: 20), number(at: 24), 4, 4)
        guard (512...65536).contains(size) else { return nil }
        let records = try (0..<16).map {
            try file.read(Int(before + size), at: start + $0 * (before + size + after))
        }
        let pages = records.filter { $0.count == before + size }.map {
            (number: $0.bigEndian(at: 0, size: 4) ?? 0, bytes: Array($0.dropFirst(Int(before))))
        }
        return pages.isEmpty ? nil : SidecarPages(pages: pages)
    }
}

/// Some pages from a sidecar. They show whether it is encrypted, and no key is needed for that.
package struct SidecarPages {
    package let pages: [(number: UInt64, bytes: [UInt8])]

    package func areForeign(to salt: DatabaseSalt) -> Bool {
        pages.contains { number, bytes in
            // A crash can leave a torn page, or one of zeros.
            bytes.count != 4096 || Self.isPlainTreePage(bytes) || bytes.starts(with: "SQLite format 3\0".utf8)
                || (number == 1 && bytes.starts(with: salt.bytes.prefix(3)) && !bytes.starts(with: salt.bytes))
        }
    }

    /// Random bytes pass for one less than once in a billion times.
    private static func isPlainTreePage(_ bytes: [UInt8]) -> Bool {
        func number(at offset: Int) -> Int { Int(bytes.bigEndian(at: offset, size: 2) ?? 0) }
        guard [2, 5, 10, 13].contains(bytes[0]), number(at: 1) < bytes.count, bytes[7] <= 60 else { return false }
        let (cells, content, pointers) = (number(at: 3), number(at: 5), bytes[0] < 10 ? 12 : 8)
        return pointers + 2 * cells <= content && content <= bytes.count
            && (0..<cells).allSatisfy { (content..<bytes.count).contains(number(at: pointers + 2 * $0)) }
    }
}

extension Sidecar {
    package static let reason: String = "a sidecar of a database that stays as it is"

    package static func cannotPart(_ path: BytePath) -> ScrubJayError {
        ScrubJayError(
            .conflict, "\(path) stays with its database, since it may hold committed rows",
            hint: "take \"rebuild\": false out of the database's rule, or have that rule keep this file too")
    }
}
