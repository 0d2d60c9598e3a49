import ScrubJayFiles
import ScrubJayFormats

/// Opens the streams of a PDF file, and reads the text that its pages draw.
enum PDFOpener: Opener {
    private static let sizeLimit: Int64 = 64 << 20
    private static let mapLimit: Int = 64
    private static let letterLimit: Int = 1 << 19

    static func hasMagic(_ head: [UInt8]) -> Bool { head.drop { $0.isSpace || $0 >= 0x80 }.starts(with: "%PDF-".utf8) }

    static func open(_ subject: Subject, in inspection: Inspection) throws -> Bool {
        guard hasMagic(subject.head) else { return false }
        inspection.note(.understood)
        try inspection.account.explaining { try TextSearch(inspection, scope: .withoutStreams).search(subject.source) }
        guard subject.source.size <= sizeLimit else {
            inspection.matches.addGap("a PDF over \(sizeLimit >> 20) MiB is not opened; it was searched as raw bytes")
            return true
        }
        try inspection.budget.parsing(isLarge: subject.source.size > Limits.largeDocument) {
            try inspection.descend(nil) { try examine(subject.source.bytes(), in: inspection) }
        }
        return true
    }

    private static func examine(_ file: [UInt8], in inspection: Inspection) throws {
        guard !file.holds("/Encrypt".utf8) else { return inspection.matches.addGap("the PDF is encrypted") }
        var (text, maps): (PDFText, [PDFCharacterMap]) = (PDFText(), [])
        var (hasGlyphCodes, count) = (file.holds("/Identity-H".utf8), 0)
        var hasMoreMaps = false
        let isWhole = try PDFStream.forEach(in: file) { stream in
            count += 1
            guard !stream.isPictureOrFont, inspection.budget.canExpand else { return }
            try inspection.trail.at(.note("stream \(count)")) {
                guard let bytes = try stream.decoded(limit: Int(sizeLimit) / 2) else {
                    _ = inspection.mayExpand(by: min(Int(sizeLimit) / 2, 1000 * stream.size))
                    return inspection.matches.addGap(
                        "a PDF stream is damaged, too large, or packed by an unknown method")
                }
                // What stands as it is has been searched already.
                if stream.isAttachment {
                    try inspection.examine(decoded: bytes, as: nil, isLone: true)
                } else if stream.isPacked {
                    // A page may draw a picture of its own, and a colour profile has tables.
                    try inspection.account.explaining { try inspection.examine(decoded: bytes, as: nil) }
                }
                hasGlyphCodes = hasGlyphCodes || bytes.holds("/Identity-H".utf8)
                guard inspection.budget.canExpand, !stream.isAttachment else { return }
                guard bytes.holds("beginbf".utf8) else { return text.read(bytes) }
                hasMoreMaps = maps.count == mapLimit || maps.reduce(0) { $0 + $1.count } > letterLimit
                if !hasMoreMaps, let map = PDFCharacterMap(bytes) { maps.append(map) }
            }
        }
        if !isWhole || count == 0 && !file.holds("%%EOF".utf8) {
            inspection.matches.addGap("the PDF is damaged or cut short")
        }
        if hasMoreMaps || (hasGlyphCodes && maps.isEmpty) {
            inspection.matches.addGap("the PDF draws text in fonts whose letters cannot be told")
        }
        // Which font a string is in is not followed, so the text is read in each.
        let wasSkipping = inspection.matches.skipsRepeats
        inspection.matches.skipsRepeats = true
        defer { inspection.matches.skipsRepeats = wasSkipping }
        for map: PDFCharacterMap? in [nil] + maps.map(Optional.some) {
            let spelled = text.spelled(by: map)
            guard inspection.mayExpand(by: spelled.count) else { break }
            try inspection.trail.at(.shownText) { try TextSearch(inspection).search(spelled, placing: .lines) }
        }
    }
}
