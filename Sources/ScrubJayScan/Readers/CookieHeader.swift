import ScrubJayFormats

/// The value of a `Cookie` or `Set-Cookie` header: `name=value; name=value`.
enum CookieHeader {
    typealias Cookie = (name: Range<Int>, value: Range<Int>)
    private static let quote: UInt8 = UInt8(ascii: "\"")

    static func isKey(_ key: some Collection<UInt8>) -> Bool {
        Array(key.suffix(11)).ends(inAnyCase: "set-cookie") || (key.count == 6 && Array(key).ends(inAnyCase: "cookie"))
    }

    /// The cookies whose values are generated, or whose names tell, in the header that starts at `start`.
    static func secrets(in text: Text, from start: Int, isTelling: ([UInt8]) -> Bool) -> [Cookie] {
        let header: Slice<Text> = extent(of: text[start...].prefix(Limits.overlap))
        return header.split(separator: UInt8(ascii: ";")).compactMap { cookie in
            guard let sign = cookie.firstIndex(of: UInt8(ascii: "=")) else { return nil }
            let name: Slice<Text> = cookie[..<sign].drop(while: \.isBlank)
            let value: Slice<Text> = cookie[(sign + 1)...].drop { $0 == quote }.prefix { !$0.isBlank && $0 != quote }
            let isSecret =
                (value.count >= 16 && value.first != UInt8(ascii: "/") && Shape(value).isRandom)
                || (value.count >= 8 && isTelling(Array(name)))
            return isSecret && name.allSatisfy(\.isInName) ? (name.indices, value.indices) : nil
        }
    }

    /// A quote ends it, unless the cookie's value begins with a quote or a brace.
    private static func extent(of text: Slice<Text>) -> Slice<Text> {
        var sign: Int?
        let end: Int? = text.indices.first { index in
            let byte = text[index]
            if byte == UInt8(ascii: ";") { sign = nil } else if byte == UInt8(ascii: "="), sign == nil { sign = index }
            let isEnclosed = sign.flatMap { text[($0 + 1)...].first }?.isAny(of: "\"{") == true
            return byte < 0x20 || (byte.isAny(of: "\"'\\<") && !(isEnclosed && byte == quote))
        }
        return text[..<(end ?? text.endIndex)]
    }
}
