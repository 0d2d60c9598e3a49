import ScrubJayFiles

/// How a text is stored. Lone surrogates survive both directions, as three-byte sequences in UTF-8.
package enum TextEncoding: UInt8, CaseIterable, Sendable {
    // UTF-32 comes first, because its little-endian byte order mark begins like that of UTF-16.
    // The raw values are stored in a lifted entry's origin.
    case utf32LittleEndian = 3
    case utf32BigEndian = 4
    case utf16LittleEndian = 1
    case utf16BigEndian = 2
    case utf8 = 0

    package var unitSize: Int {
        switch self {
        case .utf8: 1
        case .utf16LittleEndian, .utf16BigEndian: 2
        case .utf32LittleEndian, .utf32BigEndian: 4
        }
    }

    var byteOrderMark: [UInt8] {
        switch self {
        case .utf8: [0xEF, 0xBB, 0xBF]
        case .utf16LittleEndian: [0xFF, 0xFE]
        case .utf16BigEndian: [0xFE, 0xFF]
        case .utf32LittleEndian: [0xFF, 0xFE, 0, 0]
        case .utf32BigEndian: [0, 0, 0xFE, 0xFF]
        }
    }

    private var isBigEndian: Bool { self == .utf16BigEndian || self == .utf32BigEndian }

    /// The encoding of a text that begins with `bytes`: by its byte order mark, else by where its zero bytes lie.
    package static func detect(_ bytes: [UInt8]) -> (encoding: TextEncoding, markLength: Int) {
        if let first = bytes.first, first == 0 || first >= 0xEF,
            let marked = allCases.first(where: { bytes.starts(with: $0.byteOrderMark) })
        {
            return (marked, marked.byteOrderMark.count)
        }
        let count = min(bytes.count, 256)
        var zeros: SIMD4<Int> = .zero
        for index in 0..<count where bytes[index] == 0 { zeros[index & 3] += 1 }
        if count >= 4, zeros[3] == count / 4, zeros[2] * 8 > count, zeros[0] * 8 < count {
            return (.utf32LittleEndian, 0)
        }
        if count >= 4, zeros[0] == count / 4, zeros[1] * 8 > count, zeros[3] * 8 < count { return (.utf32BigEndian, 0) }
        let even = zeros[0] + zeros[2]
        let odd = zeros[1] + zeros[3]
        if odd * 8 > count, odd > even * 4 { return (.utf16LittleEndian, 0) }
        if even * 8 > count, even > odd * 4 { return (.utf16BigEndian, 0) }
        return (.utf8, 0)
    }

    /// The text as UTF-8, or nil if the bytes are not whole code units of this encoding.
    package func decode(_ bytes: ArraySlice<UInt8>) -> [UInt8]? {
        let size = unitSize
        let isBigEndian = self.isBigEndian
        if size == 1 { return Array(bytes) }
        guard bytes.count.isMultiple(of: size) else { return nil }
        func unit(at offset: Int) -> UInt32 {
            var value: UInt32 = 0
            for index in 0..<size {
                value = value << 8 | UInt32(bytes[offset + (isBigEndian ? index : size - 1 - index)])
            }
            return value
        }
        var text: [UInt8] = []
        text.reserveCapacity(bytes.count / size)
        var offset = bytes.startIndex
        while offset < bytes.endIndex {
            let value = unit(at: offset)
            guard value <= 0x10FFFF else { return nil }
            if size == 2 { text.append(utf16Unit: value) } else { text.append(codePoint: value) }
            offset += size
        }
        return text
    }

    /// The text in this encoding. A byte that is not part of a UTF-8 sequence is taken for Latin-1.
    package func encode(_ utf8: [UInt8]) -> [UInt8] {
        let size = unitSize
        let isBigEndian = self.isBigEndian
        if size == 1 { return utf8 }
        var bytes: [UInt8] = []
        bytes.reserveCapacity(utf8.count * size)
        func append(_ unit: UInt32) {
            for index in 0..<size {
                bytes.append(UInt8(truncatingIfNeeded: unit >> (8 * (isBigEndian ? size - 1 - index : index))))
            }
        }
        utf8.forEachCodePoint { value in
            guard size == 2, value > 0xFFFF else { return append(value) }
            append(0xD800 + ((value - 0x10000) >> 10))
            append(0xDC00 + (value & 0x3FF))
        }
        return bytes
    }
}

/// A text file as UTF-8. Bytes of an 8-bit file pass through unchanged, whatever they are.
///
/// Foundation loses data here. It refuses a Latin-1 `päss`, or puts U+FFFD in it, and so would turn a passcode, a known value or
/// a file's name into another. It also refuses a lone surrogate, and takes UTF-16 without a byte order mark for UTF-8.
package struct DecodedText: Sendable {
    /// The text without its byte order mark.
    package let utf8: [UInt8]
    package let encoding: TextEncoding
    let hasMark: Bool

    package init(_ bytes: [UInt8], from path: BytePath) throws { self = try naming(path) { try DecodedText(bytes) } }

    package init(_ bytes: [UInt8]) throws {
        let (encoding, markLength): (TextEncoding, Int) = TextEncoding.detect(bytes)
        guard let text: [UInt8] = encoding == .utf8 && markLength == 0 ? bytes : encoding.decode(bytes[markLength...])
        else {
            throw ScrubJayError(
                .damaged, "line 1: the text is not valid UTF-\(encoding.unitSize * 8)", hint: "save it again as UTF-8")
        }
        utf8 = text
        self.encoding = encoding
        hasMark = markLength > 0
    }

    /// Another text in this one's encoding, with its byte order mark.
    package func encode(_ text: [UInt8]) -> [UInt8] { (hasMark ? encoding.byteOrderMark : []) + encoding.encode(text) }
}
