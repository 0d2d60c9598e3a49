import ScrubJayFiles
import ScrubJayFormats

/// Searches the XML of an office file as its reader shows it, since formatting splits words wherever it changes.
struct OfficeTextSearch {
    private static let namespaces: [String] = [
        "schemas.openxmlformats.org", "schemas.microsoft.com/office", "urn:oasis:names:tc:opendocument",
    ]
    /// The elements that end a paragraph, a cell or a line, without their prefixes.
    private static let breaks: Set<[UInt8]> = Set(["p", "h", "si", "c", "br", "line-break"].map { Array($0.utf8) })
    private static let blanks: Set<[UInt8]> = Set(["tab", "s"].map { Array($0.utf8) })

    /// The name of the tag that is being read, and whether that has ended.
    private var tag: (name: [UInt8], isWhole: Bool)?

    static func search(_ source: ByteSource, head: [UInt8], in inspection: Inspection) throws {
        guard head.first?.isAny(of: "<") == true || head.first == 0xEF,
            namespaces.contains(where: { head.holds($0.utf8) })
        else { return }
        let wasSkipping = inspection.matches.skipsRepeats
        inspection.matches.skipsRepeats = true
        defer { inspection.matches.skipsRepeats = wasSkipping }
        try inspection.descend(.shownText) {
            var (reader, stream) = (Self(), RawStream(TextSearch(inspection), placing: .lines))
            for offset in stride(from: 0, to: source.size, by: Limits.window) {
                let text = reader.text(in: try source.read(Limits.window, at: offset))
                try stream.feed(text.withUnsafeBufferPointer(Escaping.entity.undo)?.bytes ?? text)
            }
            try stream.finish()
        }
    }

    private mutating func text(in part: [UInt8]) -> [UInt8] {
        var text: [UInt8] = []
        for byte in part {
            guard let isWhole = tag?.isWhole else {
                if byte == UInt8(ascii: "<") { tag = ([], false) } else { text.append(byte) }
                continue
            }
            if byte == UInt8(ascii: ">"), let name = tag?.name {
                text += Self.breaks.contains(name) ? [0x0A] : Self.blanks.contains(name) ? [0x20] : []
                // One cell does not go on with another's sentence.
                if name.elementsEqual("si".utf8) || name.elementsEqual("c".utf8) { text += "\n\n".utf8 }
                tag = nil
            } else if isWhole || byte == UInt8(ascii: "/") {
                continue
            } else if byte == UInt8(ascii: ":") {
                tag?.name = []
            } else if byte.isSpace || tag?.name.count == 16 {
                tag?.isWhole = true
            } else {
                tag?.name.append(byte)
            }
        }
        return text
    }
}
