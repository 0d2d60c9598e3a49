import ScrubJayFiles

/// Pictures, sound, video and fonts.
package enum Media {
    private typealias Mark = (offset: Int, bytes: [UInt8])

    private static let marks: [Mark] =
        [
            (0, [0x89, 0x50, 0x4E, 0x47]), (0, [0xFF, 0xD8, 0xFF]), (0, [0x1A, 0x45, 0xDF, 0xA3]),
            (0, [0xAB, 0x4B, 0x54, 0x58]), (4, Array("ftyp".utf8)), (4, Array("JXL \r\n".utf8)),
            (36, Array("acsp".utf8)), (0, [0, 0, 1, 0xBA]), (0, [0x30, 0x26, 0xB2, 0x75]),
            (0, [0x76, 0x2F, 0x31, 0x01]),
            (4, Array("jP  \r\n".utf8)),
        ]
        + [
            "GIF8", "RIFF", "OggS", "fLaC", "ID3\u{2}", "ID3\u{3}", "ID3\u{4}", "caff", "II*\0", "MM\0*", "#!AMR",
            "AAPL\r\n", "icns\0", "8BPS\0", "FLV\u{1}", "FORM\0", "MThd\0", "DDS |\0",
        ].map { (0, Array($0.utf8)) }

    private static let fontMarks: [Mark] =
        [(34, Array("LP".utf8) + [0, 0]), (0, [0x80, 1])]
        + ["OTTO\0", "true\0", "ttcf\0", "wOFF", "wOF2", "\u{1}fcp", "%!PS-AdobeFont", "%!FontType1"]
        .map { (0, Array($0.utf8)) }

    /// Without fonts.
    package static func hasMagic(_ head: [UInt8]) -> Bool { has(marks, head) || isIcon(head) }

    package static func isFont(_ head: [UInt8]) -> Bool {
        if head.starts(with: [0, 1, 0, 0, 0]) {
            // TrueType's first table has a name.
            return head.count > 16 && head[12..<16].allSatisfy { $0.isAlphanumeric || $0.isAny(of: "/ ") }
        }
        // The shortest mark is that of PostScript's fonts, which go on as text.
        return has(fontMarks, head) && (head[0] != 0x80 || head.dropFirst(6).starts(with: "%!".utf8))
    }

    /// Sound and video that is only a row of frames, each with a mark too short to go by alone.
    package static func isFrames(_ head: [UInt8], name: BytePath) -> Bool {
        guard head.count > 188 else { return false }
        if head[0] == 0x47, head[188] == 0x47, head.dropFirst(376).first == 0x47 { return true }
        return head[0] == 0xFF && head[1] >= 0xE0 && ["mp3", "aac", "mp2"].contains(name.suffixes.last)
    }

    /// Its first picture follows the list of them.
    private static func isIcon(_ head: [UInt8]) -> Bool {
        head.starts(with: [0, 0, 1, 0])
            && head.littleEndian(at: 18, size: 4) == 6 + 16 * head.littleEndian(at: 4, size: 2)
    }

    private static func has(_ marks: [Mark], _ head: [UInt8]) -> Bool {
        head.count >= 12
            && marks.contains {
                $0.offset < head.count && head[$0.offset] == $0.bytes[0] && head[$0.offset...].starts(with: $0.bytes)
            }
    }
}
