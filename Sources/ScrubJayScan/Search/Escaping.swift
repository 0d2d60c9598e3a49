import ScrubJayFormats

/// A way of writing characters that changes a value's bytes. Undoing it finds a value however much of it was escaped.
enum Escaping: CaseIterable {
    /// JSON, C, OpenStep and shells.
    case backslash
    case percent
    /// XML and HTML.
    case entity
    /// Line breaks and spaces inside base64 and hexadecimal.
    case folding

    private static let entities: [(name: String, value: UInt32)] = [
        ("amp;", 0x26), ("lt;", 0x3C), ("gt;", 0x3E), ("quot;", 0x22), ("apos;", 0x27),
    ]

    /// The text without this escaping, and where each of its bytes came from. Nil if nothing is escaped.
    func undo(_ text: Text) -> (bytes: [UInt8], origins: [Int32])? {
        let sign: UInt8 = self == .backslash ? 0x5C : self == .percent ? 0x25 : 0x26
        guard self == .folding ? text.contains(where: \.isSpace) : text.contains(sign) else { return nil }
        var (bytes, origins): ([UInt8], [Int32]) = ([], [])
        bytes.reserveCapacity(text.count)
        origins.reserveCapacity(text.count)
        var index: Int = 0
        while index < text.count {
            let start: Int = index
            index += 1
            if self == .folding {
                if !text[start].isSpace { bytes.append(text[start]) }
            } else if text[start] == sign, let end: Int = decode(text, at: index, into: &bytes) {
                index = end
            } else {
                bytes.append(text[start])
            }
            while origins.count < bytes.count { origins.append(Int32(truncatingIfNeeded: start)) }
        }
        return bytes.count == text.count ? nil : (bytes, origins)
    }

    /// Appends what the escape after a sign stands for, and returns its end.
    private func decode(_ text: Text, at index: Int, into bytes: inout [UInt8]) -> Int? {
        guard index < text.count else { return nil }
        let letter: UInt8 = text[index]
        if self == .percent || (self == .backslash && letter == 0x78) {
            let start: Int = self == .percent ? index : index + 1
            guard let byte: UInt8 = text.hexByte(at: start) else { return nil }
            bytes.append(byte)
            return start + 2
        }
        if self == .backslash {
            if letter.lowercased == 0x75, let high: UInt8 = text.hexByte(at: index + 1),
                let low: UInt8 = text.hexByte(at: index + 3)
            {
                bytes.append(utf16Unit: UInt32(high) << 8 | UInt32(low))
                return index + 5
            }
            if letter.isDigit, let byte: UInt8 = UInt8(Array(text[index...].prefix(3)).lossyText, radix: 8) {
                bytes.append(byte)
                return min(index + 3, text.count)
            }
            bytes.append(letter.unescaped)
            return index + 1
        }
        if let entity = Self.entities.first(where: { text[index...].starts(with: $0.name.utf8) }) {
            bytes.append(codePoint: entity.value)
            return index + entity.name.utf8.count
        }
        guard letter == 0x23, let end: Int = text[index...].prefix(10).firstIndex(of: 0x3B) else { return nil }
        let isHex: Bool = text[index + 1].lowercased == 0x78
        let digits: String = Array(text[index + (isHex ? 2 : 1)..<end]).lossyText
        guard let value: UInt32 = UInt32(digits, radix: isHex ? 16 : 10), value <= 0x10FFFF else { return nil }
        bytes.append(codePoint: value)
        return end + 1
    }
}
