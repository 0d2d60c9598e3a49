import ScrubJayFormats

/// Reads a value that code writes as a list: of bytes, of characters, or of pieces that it joins.
enum ListLiteral {
    private static let openings: [StaticString] = ["{", "[", "byteArrayOf(", "charArrayOf("]
    private static let makers: [StaticString] = [
        "new byte[]", "new char[]", "new[]", "[]byte", "bytes(", "Buffer.from(", "new Uint8Array(", "&", "vec!",
    ]

    /// The cursor stands after the sign of an assignment.
    static func candidate(at start: CodeCursor) -> Candidate? {
        var cursor = start
        _ = makers.contains { cursor.take($0) }
        cursor.skipSpace()
        guard openings.contains(where: { cursor.take($0) }) else { return nil }
        var (pieces, bytes): ([Range<Int>], [UInt8]) = ([], [])
        cursor.skipSpace()
        let first = cursor.offset
        while !cursor.byte.isAny(of: "}])") {
            _ = cursor.take("(byte)")
            cursor.skipSpace()
            if cursor.take("0x"), let byte = cursor.text.hexByte(at: cursor.offset) {
                bytes.append(byte)
                cursor.offset += 2
            } else if let literal = cursor.literal(), !literal.isPartial {
                pieces.append(literal.range)
            } else {
                return nil
            }
            _ = cursor.take(",")
            cursor.skipSpace()
        }
        guard let start = pieces.first?.lowerBound, let end = pieces.last?.upperBound else {
            return Candidate(value: first..<cursor.offset, setting: .listed, joined: bytes.hexDigits(uppercase: false))
        }
        let joined = pieces.flatMap { cursor.text[$0] }
        if cursor.take("].join('')") || cursor.take("].join(\"\")") {
            return Candidate(value: start..<end, setting: .literal(.assigned), joined: joined)
        }
        return joined.count == pieces.count ? Candidate(value: start..<end, setting: .listed, joined: joined) : nil
    }
}
