import ScrubJayFiles
import ScrubJayFormats
import ScrubJayTrees

/// Opens an archive that lies inside a value or a stream, and names the formats that cannot be opened as a gap.
enum ArchiveOpener: Opener {
    private static let unopened: [(name: String, magic: [UInt8])] = [
        ("7z", [0x37, 0x7A, 0xBC, 0xAF]), ("rar", Array("Rar!\u{1A}".utf8)),
        ("lzfse", Array("bvx2".utf8)), ("rpm", [0xED, 0xAB, 0xEE, 0xDB]), ("squashfs", Array("hsqs".utf8)),
        ("lzip", Array("LZIP\u{1}".utf8)), ("lzma", [0x5D, 0, 0, 0x80, 0]), ("compress", [0x1F, 0x9D, 0x90]),
        ("cab", Array("MSCF\0\0".utf8)), ("xar", Array("xar!\0".utf8)), ("qcow", [0x51, 0x46, 0x49, 0xFB]),
        ("Apple Archive", Array("pbze".utf8)), ("OpenSSL's encryption", Array("Salted__".utf8)),
        ("LUKS", [0x4C, 0x55, 0x4B, 0x53, 0xBA, 0xBE]), ("KeePass", [3, 0xD9, 0xA2, 0x9A]),
        ("lzop", [0x89, 0x4C, 0x5A, 0x4F]), ("legacy lz4", [0x02, 0x21, 0x4C, 0x18]),
        ("Apple's lz4", Array("bv41".utf8)),
        ("lzvn", Array("bvxn".utf8)),
        ("PGP's encryption", Array("-----BEGIN PGP MESSAGE".utf8)),
    ]

    static var marks: [[UInt8]] { unopened.map(\.magic) }

    static func isUnopened(_ head: [UInt8]) -> Bool { unopened.contains { head.starts(with: $0.magic) } }

    static func open(_ subject: Subject, in inspection: Inspection) throws -> Bool {
        if !inspection.isMarkAlone(subject),
            let format = unopened.first(where: {
                subject.head.first == $0.magic[0] && subject.head.starts(with: $0.magic)
            })
        {
            inspection.matches.addGap("\(format.name) is not opened; it was searched as raw bytes")
            try inspection.account.explaining { try TextSearch(inspection).search(subject.source) }
            return true
        }
        // A file that is an archive is the caller's, since its members have paths and so rules of their own.
        guard inspection.trail.depth > 0,
            let archive = try subject.source.archive(
                head: subject.head, within: Allowance(forSize: subject.source.size, meter: inspection.meter))
        else { return false }
        do {
            let leftovers = try archive.forEach { try examine($0, in: inspection) }
            for leftover in leftovers { try TextSearch(inspection).search(leftover) }
        } catch let error as ScrubJayError where error.isAboutContent {
            inspection.matches.addGap("an archive was not read to its end: \(error.message)")
            try TextSearch(inspection).search(subject.source)
        }
        return true
    }

    private static func examine(_ member: Member, in inspection: Inspection) throws {
        guard inspection.mayExpand(by: 512 + Int(member.content.size)) else {
            throw ScrubJayError(.tooLarge, "it is too large")
        }
        try inspection.descend(.key(member.name.bytes)) {
            if let obstacle = member.obstacle { inspection.matches.addGap(obstacle) }
            try TextSearch(inspection).search(member.header, placing: .nowhere)
            let head = try member.content.read(512, at: 0)
            try inspection.examine(Subject(source: member.content, head: head, hint: Format(name: member.name)))
            try OfficeTextSearch.search(member.content, head: head, in: inspection)
        }
    }
}
