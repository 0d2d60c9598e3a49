import ScrubJayFiles
import ScrubJayFormats

/// A way of writing any bytes as text.
enum Armor: String, Sendable {
    case base64, base32, base85, uuencode
    case hexadecimal
    /// What `xxd`, `hexdump -C`, `od -t x1` and `od -c` print, and the like in a trace.
    case hexDump = "hex dump"
    /// Base85 in lines that each begin with their length.
    case gitPatch = "binary patch"
    /// The bytes of a `.reg` file, with commas between them.
    case hexList = "list of bytes"
    case numberList = "list of numbers"
    case percent = "percent-encoding"
    case quotedPrintable = "quoted-printable"
    case backslashes
    case encodedWords = "encoded words"

    /// Whether it leaves letters and digits as they are.
    var isEscaping: Bool { self == .percent || self == .quotedPrintable || self == .backslashes }

    /// Nil if it is not that after all.
    func decode(_ text: Text) -> [UInt8]? {
        switch self {
        case .base64: Base64.decode(Self.withoutLineEscapes(text))
        case .base32: Radix.base32.decode(text)
        case .base85: Base85.promisingReadings(of: text).first
        case .uuencode: Self.decodeLines(text, in: .uuencode, count: Self.countOfUU)
        case .hexadecimal: Radix.hexadecimal.decode(Self.withoutLineEscapes(text))
        case .hexDump: Self.decodeDump(text)
        case .hexList: Radix.hexadecimal.decode(text.filter { $0.hexValue != nil })
        case .numberList: NumberLists.decode(text)
        case .gitPatch: Self.decodeLines(text, in: .git, count: Self.countOfPatch)
        case .percent: Escaping.percent.undo(text)?.bytes
        case .quotedPrintable: Escaping.quotedPrintable.undo(text)?.bytes
        case .backslashes: Escaping.backslash.undo(text)?.bytes
        case .encodedWords: EncodedWords.decode(text)
        }
    }

    /// Other bytes in the same alphabet and in lines of the same width as `old`, which ends in any padding. Nil for an armor that is never
    /// written.
    func encode(_ bytes: [UInt8], like old: ArraySlice<UInt8>) -> [UInt8]? {
        var digits: [UInt8]
        switch self {
        case .hexadecimal: digits = bytes.hexDigits(uppercase: old.contains(where: \.isUppercase))
        case .base64:
            digits = Base64.encode(bytes)
            if old.contains(where: { $0.isAny(of: "-_") }) { digits = Base64.forURLs(digits) }
            let lacksPadding = !Self.withoutLineEscapes(old).count(where: { !$0.isSpace }).isMultiple(of: 4)
            if lacksPadding { digits.removeAll { $0 == UInt8(ascii: "=") } }
        case .encodedWords: return EncodedWords.encode(bytes, like: Array(old))
        case .base32, .base85, .uuencode, .hexDump, .hexList, .numberList, .gitPatch, .percent, .quotedPrintable,
            .backslashes:
            return nil
        }
        let width = old.prefix { $0.isBase64 || $0 == UInt8(ascii: "=") }.count
        guard width < old.count, width > 0 else { return digits }
        let rest = old.dropFirst(width)
        let separator = rest.prefix(EncodedRuns.lengthOfLineEnd(Array(rest.prefix(256))[...]))
        let lines = stride(from: 0, to: digits.count, by: width).map { digits[$0...].prefix(width) }
        return Array(lines.joined(separator: separator))
    }

    /// For lines that may only look like one run: every digit stays that the change does not reach. Nil if that cannot be done.
    func patch(_ lines: ArraySlice<UInt8>, from old: [UInt8], to new: [UInt8], before rest: ArraySlice<UInt8>)
        -> [UInt8]?
    {
        guard let before = encode(old, like: lines), let after = encode(new, like: lines) else { return nil }
        guard old.count == new.count else {
            let endsItsLine = rest.first?.isAny(of: "\r\n\"'\\<") != false
            return endsItsLine && before.elementsEqual(lines) ? after : nil
        }
        // The last digits may have bits of a byte that goes on elsewhere.
        guard lines.starts(with: before.dropLast(4)), before.count <= lines.count,
            zip(lines, zip(before, after)).allSatisfy({ $0 == $1.0 || $1.0 == $1.1 })
        else { return nil }
        return zip(lines, zip(before, after)).map { $1.0 == $1.1 ? $0 : $1.1 } + lines.dropFirst(before.count)
    }

    /// In a string of JSON, `\n` stands between the lines.
    private static func withoutLineEscapes(_ text: some Collection<UInt8>) -> [UInt8] {
        guard text.contains(UInt8(ascii: "\\")) else { return Array(text) }
        return Array(text).withUnsafeBufferPointer(Escaping.backslash.undo)?.bytes ?? []
    }

    /// The number of bytes that a line of uuencode says it has, if it is as long as that takes.
    static func countOfUU(line: some Collection<UInt8>) -> Int? {
        guard let first = line.first, line.allSatisfy({ (0x20...0x60).contains($0) }) else { return nil }
        let count = Int(first &- 0x20) & 63
        return line.count == 1 + (count + 2) / 3 * 4 ? count : nil
    }

    /// The same for a line of a binary patch.
    static func countOfPatch(line: some Collection<UInt8>) -> Int? {
        guard let first = line.first, first.isLetter, line.allSatisfy(Radix.git.isDigit) else { return nil }
        let count = Int(first & 31) + (first.isLowercase ? 26 : 0)
        return line.count == 1 + (count + 3) / 4 * 5 ? count : nil
    }

    /// Each line begins with the number of its bytes.
    private static func decodeLines(_ text: Text, in radix: Radix, count: (Slice<Text>) -> Int?) -> [UInt8] {
        text.split(whereSeparator: \.isLineBreak).flatMap { line in
            (radix.decode(line.dropFirst()) ?? []).prefix(count(line) ?? 0)
        }
    }

    /// `od -c` gives each byte four columns, with a character, an escape or three octal digits in them.
    private static func characters(inDump line: Slice<Text>) -> [UInt8]? {
        let cells = stride(from: line.startIndex + 7, through: line.endIndex - 4, by: 4).map { line[$0..<$0 + 4] }
        let isOctal = cells.allSatisfy { UInt8(Array($0.dropFirst()).lossyText, radix: 8) != nil }
        guard line.count == 7 + 4 * cells.count, cells.allSatisfy({ $0.first == 0x20 }),
            isOctal || cells.contains(where: { $0.starts(with: "  ".utf8) })
        else { return nil }
        return cells.compactMap { cell in
            let signs = Array(cell.drop { $0 == 0x20 })
            if signs.count == 2 { return signs[1] == 0x30 ? 0 : signs[1].unescaped }
            return signs.count == 3 ? UInt8(signs.lossyText, radix: 8) : signs.first ?? 0x20
        }
    }

    /// A line is an offset, bytes in groups of any size, and perhaps the same as text. A `*` stands for repeated lines.
    private static func decodeDump(_ text: Text) -> [UInt8] {
        let lines = text.split(whereSeparator: \.isLineBreak)
        if !HexRows.beginsWithOffset(text), let rows = lines.first.flatMap(HexRows.init) {
            return lines.flatMap { rows.bytes(in: $0) ?? [] }
        }
        return lines.flatMap { line -> [UInt8] in
            if let characters = characters(inDump: line) { return characters }
            let rest = Array(line.drop { !$0.isBlank }.drop(while: \.isBlank))
            // Only xxd, whose offsets end in a colon, has nothing but two blanks before its text.
            let isXXD = line.prefix { !$0.isBlank }.last == UInt8(ascii: ":")
            let digits = rest.prefix(isXXD ? rest.offset(of: "  ".utf8) ?? rest.count : rest.count)
            return Radix.hexadecimal.decode(digits.prefix { $0.hexValue != nil || $0.isBlank }) ?? []
        }
    }
}
