import ScrubJayFormats
import ScrubJayTrees

/// Bytes that a program has printed as numbers, with the same sign between all of them.
enum NumberLists {
    /// How such a list begins if it holds gzip, zlib or a zip file. The first byte of each is not yet of a number.
    static let marks: [String] =
        ["[", "{", " ", "\t", ":"].flatMap { lead in
            ["31,", "120,", "80,", "0x1f,", "0x1F,", "0x78,"].map { lead + $0 }
        }
        + ["[31 1", "[120 ", "[80 7"] + ["=", "\"", "'", "\n"].flatMap { [$0 + "31,", $0 + "120,"] }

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

    /// Whether a list begins here, and with a stream's header.
    static func isPacked(at start: Int, in text: Text) -> Bool {
        guard start > 0 || text.starts(with: "31,".utf8) || text.starts(with: "120,".utf8) else { return false }
        // In the middle of a long table, any numbers stand by chance.
        let lead = text[..<start].suffix(256).last { !$0.isSpace }
        guard lead?.isAny(of: "[{(:=\"'") != false else { return false }
        let head = items(from: start, in: text).prefix(16).map(\.byte)
        return head.count == 16
            && (Compression(head: head) != nil || Inflater.mayBeZlib(head) || head.starts(with: "PK\u{3}\u{4}".utf8))
    }

    static func run(from start: Int, in text: Text) -> Range<Int> {
        start..<items(from: start, in: text).reduce(start) { $1.end }
    }

    static func decode(_ text: Text) -> [UInt8] { items(from: 0, in: text).map(\.byte) }

    /// Java's bytes have a sign, and JavaScript's an index in quotes.
    private static func items(from start: Int, in text: Text) -> some Sequence<(byte: UInt8, end: Int)> {
        sequence(state: start) { offset -> (byte: UInt8, end: Int)? in
            var rest = text[offset...].prefix(256).drop { $0.isSpace || $0 == UInt8(ascii: ",") }
            if rest.first == UInt8(ascii: "\""), let end = Seams.end(ofOneAt: rest.startIndex, in: text) {
                rest = text[end...]
            }
            let item = rest.prefix(5).prefix { $0.isAlphanumeric || $0 == UInt8(ascii: "-") }
            let isHexadecimal = item.starts(with: "0x".utf8)
            guard
                let number = Int(
                    Array(item.dropFirst(isHexadecimal ? 2 : 0)).lossyText, radix: isHexadecimal ? 16 : 10),
                (-128...255).contains(number)
            else { return nil }
            offset = item.endIndex
            return (UInt8(truncatingIfNeeded: number), offset)
        }
    }
}
