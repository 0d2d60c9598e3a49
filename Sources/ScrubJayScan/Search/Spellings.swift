import ScrubJayFormats

/// The ways in which a value is written in files, apart from escapes.
enum Spellings {
    /// No value has more spellings than this.
    static let mostPerValue: Int = 27
    /// Only this much of a value is compared, so that every spelling fits into the overlap of two windows.
    private static let longestValue: Int = 1024
    /// A value is longest in UTF-32, and as the hexadecimal of its UTF-16.
    static let longest: Int = 4 * longestValue

    /// A spelling may come more than once.
    static func forEach(of whole: ArraySlice<UInt8>, _ body: ([UInt8]) -> Void) {
        let value = Array(whole.prefix(longestValue))
        let wide = TextEncoding.utf16LittleEndian.encode(value)
        for encoding in TextEncoding.allCases { body(encoding == .utf16LittleEndian ? wide : encoding.encode(value)) }
        if value.contains(where: { $0 >= 0x80 }) {
            var points: [UInt32] = []
            value.forEachCodePoint { points.append($0) }
            if points.allSatisfy({ $0 < 256 }) { body(points.map { UInt8($0) }) }
        }
        // Forms write a space as a plus; SQL and CSV double their quotes; numbers are stored without their grouping.
        if value.contains(UInt8(ascii: " ")) { body(value.map { $0 == UInt8(ascii: " ") ? UInt8(ascii: "+") : $0 }) }
        for quote in #""'"#.utf8 where value.contains(quote) { body(value.flatMap { $0 == quote ? [$0, $0] : [$0] }) }
        if value.allSatisfy({ $0.isDigit || $0.isAny(of: " -") }) { body(value.filter(\.isDigit)) }
        for bytes in [value, wide] {
            body(bytes.hexDigits(uppercase: false))
            body(bytes.hexDigits(uppercase: true))
            for shift in 0..<3 { inBase64(bytes, after: shift, body) }
        }
        if value.count <= 6 { body(Base64.encode(value)) }
    }

    /// In base64 a value has three spellings, by where it begins. Its neighbours affect the characters at its ends.
    private static func inBase64(_ bytes: [UInt8], after shift: Int, _ body: ([UInt8]) -> Void) {
        let whole = Base64.encode([UInt8](repeating: 0, count: shift) + bytes)
        var core = Array(whole[(shift * 8 + 5) / 6..<(shift + bytes.count) * 8 / 6])
        guard core.count >= 7 else { return }
        body(core)
        var differsInURLs = false
        for index in core.indices where core[index] == UInt8(ascii: "+") || core[index] == UInt8(ascii: "/") {
            core[index] = core[index] == UInt8(ascii: "+") ? UInt8(ascii: "-") : UInt8(ascii: "_")
            differsInURLs = true
        }
        if differsInURLs { body(core) }
    }
}
