import ScrubJayFormats

/// The ways in which a value is written in files, apart from escapes.
enum Spellings {
    /// No value has more spellings than this.
    static let mostPerValue: Int = 37
    static let rarePerValue: Int = 48
    /// Only this much of a value is compared, so that every spelling fits into the overlap of two windows.
    private static let longestValue: Int = 1024
    /// A value is longest in UTF-32, and as the hexadecimal of its UTF-16.
    static let longest: Int = 4 * longestValue

    /// What Windows-1252 has from 0x80 on, where Latin-1 has no letters.
    private static let windowsSigns: [UInt32] = "€ ‚ƒ„…†‡ˆ‰Š‹Œ Ž  ‘’“”•–—˜™š›œ žŸ".unicodeScalars.map(\.value)

    /// How programs write the signs that mean something to them.
    private static let quotings: [(signs: StaticString, write: @Sendable (UInt8) -> [UInt8])] = [
        // A form has a plus for a space.
        (" ", { _ in Array("+".utf8) }),
        // SQL and CSV double their quotes; Compose, make, systemd, ODBC and INI files a sign of their own.
        ("\"", { [$0, $0] }), ("'", { [$0, $0] }), ("$", { [$0, $0] }), ("%", { [$0, $0] }), ("}", { [$0, $0] }),
        // A shell closes its quotes around a quote, and once more for each further shell.
        ("'", { _ in Array(#"'\''"#.utf8) }), ("'", { _ in Array(#"'"'"'"#.utf8) }),
        ("'", { _ in Array(#"'"'"'"'"'"'"'"'"'"#.utf8) }),
        // PowerShell and cmd put another sign before them.
        ("$`\"", { [0x60, $0] }), ("&|<>^", { [0x5E, $0] }), ("&|<>^!()", { [0x5E, $0] }),
    ]

    /// What a value may stand for, if it is itself written under one escape or quoting.
    static func meanings(of value: [UInt8]) -> [[UInt8]] {
        guard !value.allSatisfy(\.isInName) else { return [] }
        let unescaped = [Escaping.percent, .backslash, .entity].compactMap {
            value.withUnsafeBufferPointer($0.undo)?.bytes
        }
        // In base64 a plus is a digit.
        let unquoted = quotings.dropFirst(Shape(value).isToken ? 1 : 0).map { quoting in
            quoting.signs.description.utf8.reduce(value) { $0.replacing(quoting.write($1), with: [$1]) }
        }
        // A reader that cannot put a shell's word together gives all of it.
        let isQuoted = value.first?.isAny(of: "'\"") == true && value.last == value.first
        return (unescaped + unquoted + (isQuoted ? [Array(value.dropFirst().dropLast())] : [])).filter {
            $0 != value && EncodedRuns.isText($0)
        }
    }

    /// A spelling may come more than once.
    static func forEach(of whole: ArraySlice<UInt8>, _ body: ([UInt8]) -> Void) {
        let value = Array(whole.prefix(longestValue))
        let wide = TextEncoding.utf16LittleEndian.encode(value)
        for encoding in TextEncoding.allCases { body(encoding == .utf16LittleEndian ? wide : encoding.encode(value)) }
        if let narrow = inWindows1252(value) { body(narrow) }
        inText(of: value).forEach(body)
        for bytes in [value, wide] {
            body(bytes.hexDigits(uppercase: false))
            body(bytes.hexDigits(uppercase: true))
            for core in (0..<3).map({ inBase64(bytes, after: $0) }) where core.count >= 7 {
                body(core)
                if core.contains(where: { $0.isAny(of: "+/") }) { body(Base64.forURLs(core)) }
            }
        }
        if value.count <= 6 { body(Base64.encode(value)) }
    }

    /// Those that a mask can simply take the place of.
    static func inText(of value: [UInt8]) -> [[UInt8]] {
        var spellings: [[UInt8]] = []
        for quoting in quotings where value.contains(where: { $0.isAny(of: quoting.signs) }) {
            spellings.append(value.flatMap { $0.isAny(of: quoting.signs) ? quoting.write($0) : [$0] })
        }
        // Numbers are stored without their grouping.
        if value.allSatisfy({ $0.isDigit || $0.isAny(of: " -") }) { spellings.append(value.filter(\.isDigit)) }
        // UTF-8 that a program has read as Latin-1.
        if value.contains(where: { $0 >= 0x80 }), EncodedRuns.isText(value) {
            spellings.append(value.readAsLatin1)
        }
        // Indexes of words have them in lower case.
        if value.count >= 14, value.contains(where: \.isUppercase) { spellings.append(value.map(\.lowercased)) }
        // ROT13. A short word may be another's.
        if value.count >= 10 {
            spellings.append(value.map { $0.isLetter ? ($0.lowercased < 0x6E ? $0 + 13 : $0 - 13) : $0 })
        }
        return spellings
    }

    /// As RTF writes it, and in Latin-1 with an escape for what that lacks, once that escape is undone.
    static func inOlderText(of value: [UInt8]) -> [[UInt8]] {
        guard value.contains(where: { $0 >= 0x80 }) else { return [] }
        var mixed: [UInt8] = []
        value.forEachCodePoint {
            if let byte = UInt8(exactly: $0) { mixed.append(byte) } else { mixed.append(codePoint: $0) }
        }
        let rich = inWindows1252(value)?.flatMap { $0 < 0x80 ? [$0] : #"\'"#.utf8 + [$0].hexDigits(uppercase: false) }
        return [mixed, rich].compactMap { $0 }
    }

    /// Nil for ASCII, and if a character is not among those.
    private static func inWindows1252(_ value: [UInt8]) -> [UInt8]? {
        guard value.contains(where: { $0 >= 0x80 }) else { return nil }
        var points: [UInt32] = []
        value.forEachCodePoint { points.append($0) }
        let narrow = points.compactMap { point in
            UInt8(exactly: point) ?? windowsSigns.firstIndex(of: point).map { UInt8(0x80 + $0) }
        }
        return narrow.count == points.count ? narrow : nil
    }

    /// As a list of numbers or of characters, in machine code, and in base32, base85 and uuencode at each alignment. Each is of eight of its bytes at least.
    static func forEachRare(of whole: ArraySlice<UInt8>, _ body: ([UInt8]) -> Void) {
        let value = Array(whole.prefix(longestValue))
        NumberLists.spellings(of: Array(value.prefix(40))).forEach(body)
        for quote in [[], [UInt8(ascii: "'")], [UInt8(ascii: "\"")]] {
            body(Array(value.prefix(64).map { [$0] }.joined(separator: quote + ",".utf8 + quote)))
        }
        if EncodedRuns.isText(value) { inOlderText(of: value).forEach(body) }
        if let narrow = inWindows1252(value), narrow.count >= 8 {
            (0..<3).forEach { body(inBase64(narrow, after: $0)) }
        }
        // A phrase may be wrapped at any of its blanks, and a text is also searched without those.
        if value.count >= 16, value.contains(0x20) { body(value.filter { $0 != 0x20 }) }
        // A compiler for x86-64 loads a string into registers, eight bytes at a time. The first eight may be a token's prefix.
        for load: UInt8 in [0xB8, 0xB9, 0xBA, 0xBE, 0xBF] where value.count >= 8 {
            body([0x48, load] + value.dropFirst(value.count < 16 ? 0 : 8).prefix(8))
        }
        for radix in [Radix.base32, .uuencode] + Radix.base85 {
            for skipped in 0..<radix.byteCount where (value.count - skipped) / radix.byteCount * radix.byteCount >= 8 {
                body(radix.encode(wholeGroupsOf: value, skipping: skipped))
            }
        }
    }

    /// In base64 a value has three spellings, by where it begins. Its neighbours affect the characters at its ends.
    static func inBase64(_ bytes: [UInt8], after shift: Int) -> [UInt8] {
        let whole = Base64.encode([UInt8](repeating: 0, count: shift) + bytes)
        return Array(whole[(shift * 8 + 5) / 6..<(shift + bytes.count) * 8 / 6])
    }
}
