import ScrubJayFiles

/// The kinds of binary data in which random-looking bytes have an explanation.
package enum BinaryForm: Sendable {
    case media
    /// It may hold tables of random numbers, but not mostly those.
    case program
    /// It is made of hashes, public keys and signatures.
    case digests

    /// ELF, Java's classes, Mach-O twice, LLVM, Swift's modules, Java's modules and shared classes, and then by their names.
    private static let programMarks: [[UInt8]] = [
        [0x7F, 0x45, 0x4C, 0x46], [0xCA, 0xFE, 0xBA, 0xBE], [0xCF, 0xFA, 0xED, 0xFE], [0xCE, 0xFA, 0xED, 0xFE],
        [0x42, 0x43, 0xC0, 0xDE], [0xE2, 0x9C, 0xA8], [0xDA, 0xDA, 0xFE, 0xCA], [0xA2, 0xAB, 0x0B, 0xF0],
        Array("\0asm".utf8), Array("dex\n0".utf8),
        Array("go object ".utf8), Array("rust\0".utf8),
    ]
    /// git's indexes and tables of references, and GnuPG's key box.
    private static let digestMarks: [[UInt8]] =
        [[0xFF, 0x74, 0x4F, 0x63], [0, 0, 0, 0x20, 1, 1, 0, 2] + "KBXf".utf8]
        + ["DIRC\0", "CGPH\u{1}", "MIDX\u{1}", "BITM\0", "RIDX\0", "REFT\u{1}", "REFT\u{2}"].map { Array($0.utf8) }

    /// `head` is the first 512 bytes of `source`. Nil for any other data.
    package init?(of source: ByteSource, head: [UInt8], name: BytePath = "") throws {
        if Media.hasMagic(head) || Media.isFont(head) || Media.isFrames(head, name: name) {
            self = .media
        } else if Self.isProgram(head) {
            self = .program
        } else if try Self.digestMarks.contains(where: head.starts) || PublicKeyData.isAll(of: source, head: head) {
            self = .digests
        } else {
            return nil
        }
    }

    package static func isProgram(_ head: [UInt8]) -> Bool {
        guard head.count >= 16 else { return false }
        let isCompiledPython = head[2] == 0x0D && head[3] == 0x0A && head.littleEndian(at: 4, size: 4) <= 3
        let windowsHeader = head.starts(with: "MZ".utf8) ? head.littleEndian(at: 60, size: 4) : head.count
        return isCompiledPython || head.dropFirst(windowsHeader).starts(with: "PE\0\0".utf8)
            || programMarks.contains { head[0] == $0[0] && head.starts(with: $0) }
    }

    /// Where the form ends, as far as it says so. What follows has been appended, and is not explained by it.
    package static func end(of source: ByteSource, head: [UInt8]) throws -> Int64 {
        if head.starts(with: [0x7F, 0x45, 0x4C, 0x46, 2, 1]), case let table = head.littleEndian(at: 40, size: 8),
            table > 0, table < source.size
        {
            let end = Int64(table + head.littleEndian(at: 58, size: 2) * head.littleEndian(at: 60, size: 2))
            // Linux signs a module at its end, and patchelf moves parts behind the table of sections.
            let isSigned = try source.read(10, at: max(0, source.size - 10)).elementsEqual("appended~\n".utf8)
            return try isSigned ? source.size : max(end, endOfSegments(of: source, head: head))
        }
        guard head.starts(with: [0x89, 0x50, 0x4E, 0x47]) else { return source.size }
        var offset: Int64 = 8
        while case let chunk = try source.read(8, at: offset), let size = chunk.bigEndian(at: 0, size: 4) {
            offset += Int64(size) + 12
            if chunk.suffix(4).elementsEqual("IEND".utf8) { return offset }
        }
        return source.size
    }

    private static func endOfSegments(of source: ByteSource, head: [UInt8]) throws -> Int64 {
        let count = head.littleEndian(at: 56, size: 2)
        let table = try source.read(56 * count, at: Int64(head.littleEndian(at: 32, size: 8)))
        return (0..<count).map {
            Int64(table.littleEndian(at: 56 * $0 + 8, size: 6) + table.littleEndian(at: 56 * $0 + 32, size: 6))
        }.max() ?? 0
    }
}
