import ScrubJayFormats

/// Bytes that a program has printed as numbers, with the same sign between all of them.
enum NumberLists {
    /// What a compressed stream's second and third bytes look like in such a list: gzip's, zlib's and a zip file's.
    static let marks: [String] =
        ["139,8,", "139, 8,", "139 8 ", "139,\n", "-117, 8,", "0x8b,", "0x8B,"]
        + ["156", "218", "0x9c", "0x9C"].flatMap { second in
            [",", ", ", " "].map { (second.count == 3 ? "120" : "0x78") + $0 + second }
        } + ["80,75,3,4", "80, 75, 3, 4", "80 75 3 4"]

    /// Without blanks, since a text is also searched without those.
    static func spellings(of value: [UInt8]) -> [[UInt8]] {
        func joined(_ items: [[UInt8]], by signs: [String]) -> [[UInt8]] {
            signs.map { Array(items.joined(separator: $0.utf8)) }
        }
        let decimals = value.map { Array(String($0).utf8) }
        guard value.count >= 8 else { return joined(decimals, by: [","]) }
        return joined(decimals, by: [",", "", ";", "-"])
            + [false, true].flatMap { isUppercase in
                joined(value.map { [$0].hexDigits(uppercase: isUppercase) }, by: [",", ":", "-", "0x", ",0x"])
            }
    }

    /// The list in which one of the `marks` stands.
    static func run(around mark: Int, in text: Text) -> Range<Int>? {
        let before = text[..<mark].suffix(64).reversed().drop { $0.isSpace || $0 == UInt8(ascii: ",") }
        let first = before.prefix(while: \.isAlphanumeric)
        let isGzip = number(first.reversed()) == 0x1F
        let start = isGzip ? first.endIndex.base : mark
        guard start == 0 || !text[start - 1].isInName,
            isGzip || text[start].isAny(of: "18") || text[start...].starts(with: "0x78".utf8)
        else { return nil }
        var (end, count): (Int, Int) = (start, 0)
        while case let item = text[end...].prefix(64).drop(while: isSeparator).prefix(while: {
            $0.isAlphanumeric || $0 == UInt8(ascii: "-")
        }),
            number(item) != nil
        {
            (end, count) = (item.endIndex, count + 1)
        }
        return count >= 16 ? start..<end : nil
    }

    static func decode(_ text: Text) -> [UInt8] { text.split(whereSeparator: isSeparator).compactMap(number) }

    private static func isSeparator(_ byte: UInt8) -> Bool { byte.isSpace || byte == UInt8(ascii: ",") }

    /// Java's bytes have a sign.
    private static func number(_ item: some Collection<UInt8>) -> UInt8? {
        let isHexadecimal = item.starts(with: "0x".utf8)
        return Int(Array(item.dropFirst(isHexadecimal ? 2 : 0)).lossyText, radix: isHexadecimal ? 16 : 10).flatMap {
            (-128...255).contains($0) ? UInt8(truncatingIfNeeded: $0) : nil
        }
    }
}
