import ScrubJayFiles

extension UInt8 {
    @inlinable package var isBlank: Bool { self == UInt8(ascii: " ") || self == UInt8(ascii: "\t") }
    @inlinable package var isLineBreak: Bool { self == UInt8(ascii: "\n") || self == UInt8(ascii: "\r") }
    @inlinable package var isSpace: Bool { self == UInt8(ascii: " ") || (self >= 0x09 && self <= 0x0D) }
    @inlinable package var isDigit: Bool { self &- UInt8(ascii: "0") < 10 }
    @inlinable package var isUppercase: Bool { self &- UInt8(ascii: "A") < 26 }
    @inlinable package var isLowercase: Bool { self &- UInt8(ascii: "a") < 26 }
    @inlinable package var isLetter: Bool { (self | 0x20).isLowercase }
    @inlinable package var isAlphanumeric: Bool { isDigit || isLetter }
    @inlinable package var lowercased: UInt8 { isUppercase ? self | 0x20 : self }
    @inlinable package var hexValue: UInt8? {
        isDigit ? self - 0x30 : (self | 0x20) &- 0x61 < 6 ? (self | 0x20) - 0x57 : nil
    }

    /// Whether this is one of the ASCII `characters`.
    @inlinable package func isAny(of characters: StaticString) -> Bool {
        characters.withUTF8Buffer { $0.contains(self) }
    }
}

extension [UInt8] {
    /// The bytes as a string, with replacement characters for what is not UTF-8.
    package var lossyText: String { String(decoding: self, as: UTF8.self) }

    package var hasZero: Bool { offset(of: [0], from: 0) != nil }

    package var trimmed: [UInt8] {
        guard let first = firstIndex(where: { !$0.isSpace }), let last = lastIndex(where: { !$0.isSpace })
        else { return [] }
        return Array(self[first...last])
    }

    /// The text with LF for each CRLF and CR.
    package var withUnixLineEnds: [UInt8] {
        guard contains(UInt8(ascii: "\r")) else { return self }
        return indices.compactMap {
            self[$0] != UInt8(ascii: "\r")
                ? self[$0] : $0 + 1 < count && self[$0 + 1] == UInt8(ascii: "\n") ? nil : UInt8(ascii: "\n")
        }
    }

    /// Appends a code point of at most 21 bits as UTF-8.
    package mutating func append(codePoint value: UInt32) {
        if value < 0x80 { return append(UInt8(value)) }
        let tail: Int = value < 0x800 ? 1 : value < 0x10000 ? 2 : 3
        append(UInt8(truncatingIfNeeded: UInt32(0xFF80) >> tail | value >> (6 * tail)))
        for index in (0..<tail).reversed() { append(0x80 | UInt8(value >> (6 * index) & 0x3F)) }
    }

    /// In UTF-8, with each byte taken for one character.
    package var readAsLatin1: [UInt8] { reduce(into: []) { $0.append(codePoint: UInt32($1)) } }

    /// Appends a UTF-16 code unit as UTF-8, joining a low surrogate to the high one before it.
    package mutating func append(utf16Unit unit: UInt32) {
        guard unit & 0xFC00 == 0xDC00, count >= 3, self[count - 3] == 0xED, self[count - 2] & 0xF0 == 0xA0 else {
            return append(codePoint: unit)
        }
        let high = UInt32(self[count - 2] & 0x0F) << 6 | UInt32(self[count - 1] & 0x3F)
        removeLast(3)
        append(codePoint: 0x10000 + (high << 10 | unit & 0x3FF))
    }

    /// Visits the code points of UTF-8 text. A byte outside any sequence stands for itself.
    package func forEachCodePoint(_ body: (UInt32) -> Void) {
        var index = 0
        while index < count {
            let lead = self[index]
            var tail: Int = lead < 0xC2 || lead > 0xF4 ? 0 : lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3
            if tail > 0, index + tail >= count || self[index + 1...index + tail].contains(where: { $0 & 0xC0 != 0x80 })
            {
                tail = 0
            }
            var value = UInt32(tail == 0 ? lead : lead & (0x3F >> tail))
            for step in 0..<tail { value = value << 6 | UInt32(self[index + 1 + step] & 0x3F) }
            body(value)
            index += 1 + tail
        }
    }

    /// The big-endian number of `size` bytes, at most eight, at `offset`; nil if it lies outside.
    package func bigEndian(at offset: Int, size: Int) -> UInt64? {
        guard offset >= 0, size <= 8, offset <= count - size else { return nil }
        var value: UInt64 = 0
        for index in offset..<offset + size { value = value << 8 | UInt64(self[index]) }
        return value
    }

    /// The little-endian number of `size` bytes, at most eight, at `offset`; 0 if it lies outside, or is over `Int.max`.
    package func littleEndian(at offset: Int, size: Int) -> Int {
        bigEndian(at: offset, size: size).flatMap { Int(exactly: $0.byteSwapped >> (64 - 8 * size)) } ?? 0
    }

    package mutating func put(littleEndian value: Int, at offset: Int, size: Int) {
        for index in 0..<size { self[offset + index] = UInt8(truncatingIfNeeded: value >> (8 * index)) }
    }

    /// Where `part` first occurs at or after `start`.
    package func offset(of part: [UInt8], from start: Int) -> Int? {
        withUnsafeBufferPointer { text in part.withUnsafeBufferPointer { text.offset(of: $0, from: start) } }
    }

    /// The standard library's own is not specialised, and takes a hundred times as long.
    package func replacing(_ old: some Collection<UInt8>, with new: some Collection<UInt8>) -> [UInt8] {
        let part = Array(old)
        var result: [UInt8] = []
        var start = 0
        while let found = offset(of: part, from: start) {
            result += self[start..<found] + new
            start = found + part.count
        }
        return start == 0 ? self : result + self[start...]
    }

    package mutating func append(bigEndian value: UInt64, size: Int) {
        for index in (0..<size).reversed() { append(UInt8(truncatingIfNeeded: value >> (8 * index))) }
    }
}
