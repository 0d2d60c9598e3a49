import ScrubJayFiles

/// Apple's programs write and read property lists that are not well-formed XML, and expat refuses those. This is a text of the
/// same length and with the same lines that it accepts. The values are then taken from the real text.
struct PlistStandIn {
    private(set) var text: [UInt8]

    init(for source: [UInt8]) {
        text = source.map { $0 >= 0x20 || $0.isAny(of: "\t\n\r") ? $0 : UInt8(ascii: "x") }
        var offset = 0
        while let sign = text[offset...].firstIndex(where: { $0.isAny(of: "<&]") }) { offset = mend(at: sign) }
    }

    /// The character that a reference such as `&#27;` stands for.
    static func character(of reference: ArraySlice<UInt8>) -> UInt32? {
        guard reference.starts(with: "&#".utf8), reference.last == UInt8(ascii: ";") else { return nil }
        let number = reference.dropFirst(2).dropLast()
        let isHex = number.first == UInt8(ascii: "x")
        let value = UInt32(Array(number.dropFirst(isHex ? 1 : 0)).lossyText, radix: isHex ? 16 : 10)
        return value.flatMap { $0 <= 0x10FFFF ? $0 : nil }
    }

    /// Returns where to go on.
    private mutating func mend(at start: Int) -> Int {
        func begins(_ opening: String) -> Bool { text[start...].starts(with: opening.utf8) }
        guard text.count - start > 2, text[start + 1].isAny(of: "!?#]") else { return start + 1 }
        if begins("<![CDATA[") { return end(of: "]]>", after: start) ?? text.count }
        // A comment may hold two hyphens.
        if begins("<!--") { return blank(start + 4, upTo: "-->") }
        // The declaration need not come first, so it becomes an instruction like any other.
        if begins("<?xml") { text[start + 2] = UInt8(ascii: "y") }
        if begins("<!DOCTYPE"), let sign = text[start...].firstIndex(where: { $0.isAny(of: "[>") }) {
            guard text[sign] == UInt8(ascii: "[") else { return sign }
            let end = blank(sign, upTo: "]")
            text[end - 1] = UInt8(ascii: " ")
            return end
        }
        if begins("]]>") { text[start + 2] = UInt8(ascii: "x") }
        // A reference may be to a control character.
        if begins("&#"), let end = text[start...].prefix(12).firstIndex(of: UInt8(ascii: ";")),
            Self.character(of: text[start...end]) != nil
        {
            text.replaceSubrange(start + 2..<end, with: repeatElement(UInt8(ascii: "0"), count: end - start - 2))
            text[end - 1] = UInt8(ascii: "9")
        }
        return start + 1
    }

    private func end(of closing: String, after start: Int) -> Int? {
        text.offset(of: Array(closing.utf8), from: start).map { $0 + closing.utf8.count }
    }

    private mutating func blank(_ start: Int, upTo closing: String) -> Int {
        guard let end = end(of: closing, after: start) else { return text.count }
        for index in start..<end - closing.utf8.count where !text[index].isLineBreak { text[index] = UInt8(ascii: " ") }
        return end
    }
}
