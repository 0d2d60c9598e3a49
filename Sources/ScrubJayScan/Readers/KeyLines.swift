import ScrubJayFormats

/// The lines of a private key between which something else stands: a log's prefix, a patch's sign, or a list's quotes and commas.
struct KeyLines {
    /// A digit or a sign of padding, and the bytes that spell it.
    private typealias Digit = (byte: UInt8, range: Range<Int>)

    /// Those at which OpenSSL, OpenSSH and mail wrap.
    private static let widths: [Int] = [64, 70, 76]
    /// JSON and HTML may escape the slash and the plus.
    private static let escapes: [(spelling: String, digit: Unicode.Scalar)] = [
        (#"\/"#, "/"), (#"\u002B"#, "+"), (#"\u002b"#, "+"), ("&#43;", "+"), ("&#x2B;", "+"), ("&#x2F;", "/"),
        ("&#47;", "/"),
    ]

    private let text: Text
    private(set) var ranges: [Range<Int>] = []
    private(set) var joined: [UInt8] = []
    private var end: Int { ranges.last?.upperBound ?? 0 }

    /// Nil if the key that begins here has only white space between its lines, or unless they add up to the size that it gives.
    init?(from start: Int, in whole: Text) {
        let rest = Text(rebasing: whole[start...].prefix(Limits.overlap))
        let marks = [rest.offset(of: "-----END", from: 0), rest.offset(of: "-----BEGIN", from: 0)].compactMap { $0 }
        text = Text(rebasing: whole[..<(start + (marks.min() ?? rest.count))])
        let first = Self.digits(from: start, in: text)
        let sign = text[start...].first == UInt8(ascii: "+") ? 1 : 0
        guard let width = Self.widths.first(where: { $0 == first.count || $0 + sign == first.count }) else {
            return nil
        }
        add(first.suffix(width))
        var wanted: Int?
        while joined.count < wanted ?? .max {
            // OpenSSH gives the size of its last part only after the others.
            wanted =
                wanted ?? Base64.decode(joined).flatMap(PrivateKeyData.size(ofKeyThatBegins:)).map { ($0 + 2) / 3 * 4 }
            let count = min(width, (wanted ?? .max) - joined.count)
            guard count > 0 else { break }
            guard wanted != nil || ranges.count < 24, let line = nextLine(of: count, isShort: count < width) else {
                return nil
            }
            add(line)
        }
        let isApart = zip(ranges, ranges.dropFirst()).contains { !Self.isBreak(text[$0.upperBound..<$1.lowerBound]) }
        guard isApart, joined.count == wanted else { return nil }
    }

    /// Whether these digits are only the first line of a key.
    static func isFirstAlone(_ digits: [UInt8]) -> Bool {
        guard widths.contains(digits.count), let start = Base64.decode(digits) else { return false }
        return PrivateKeyData.size(ofKeyThatBegins: start).map { $0 > start.count } ?? PrivateKeyData.isOpenSSH(start)
    }

    private mutating func add(_ line: ArraySlice<Digit>) {
        guard let first = line.first, let last = line.last else { return }
        ranges.append(first.range.lowerBound..<last.range.upperBound)
        joined += line.map(\.byte)
    }

    /// A patch's plus, a comment's slashes or the `n` of an escape may cling to its start. A short one may look like a word, and so
    /// must follow after the same gap as the one before it.
    private func nextLine(of count: Int, isShort: Bool) -> ArraySlice<Digit>? {
        var offset = end
        while offset < text.count {
            let run = Self.digits(from: offset, in: text)
            offset = run.last?.range.upperBound ?? offset + 1
            guard run.count >= count, run.count <= count + 2,
                run.dropLast(count).allSatisfy({ $0.byte.isAny(of: "+/n") }),
                case let line = run.suffix(count), let start = line.first?.range.lowerBound
            else { continue }
            let isMixed = line.contains { $0.byte.isLowercase } && line.contains { $0.byte.isUppercase }
            let hasSameGap = lastGap.map { abs(start - end - $0) <= 2 } == true
            if (isMixed && count >= 12) || (isShort && (line.last?.byte == UInt8(ascii: "=") || hasSameGap)) {
                return line
            }
        }
        return nil
    }

    private var lastGap: Int? {
        zip(ranges.suffix(2), ranges.suffix(2).dropFirst()).map { $1.lowerBound - $0.upperBound }.first
    }

    private static func digits(from start: Int, in text: Text) -> [Digit] {
        var run: [Digit] = []
        var offset = start
        while offset < text.count, run.count < 256 {
            let escape =
                text[offset].isAny(of: "\\&") ? escapes.first { text[offset...].starts(with: $0.spelling.utf8) } : nil
            let (byte, size) = escape.map { (UInt8(ascii: $0.digit), $0.spelling.utf8.count) } ?? (text[offset], 1)
            let isPadding = byte == UInt8(ascii: "=") && !run.isEmpty && text[(offset + 1)...].first?.isBase64 != true
            guard byte.isAlphanumeric || byte.isAny(of: "+/") || isPadding else { break }
            run.append((byte, offset..<offset + size))
            offset += size
        }
        return run
    }

    private static func isBreak(_ gap: Slice<Text>) -> Bool { gap.allSatisfy { $0.isSpace || $0.isAny(of: "\\rn") } }
}

extension DetectionRule {
    /// Whether this match is only the first line of a key. Its mask would hide that the others are somewhere near.
    func findsOnlyFirstLine(_ digits: @autoclosure () -> [UInt8]) -> Bool {
        (findsBareKey || findsKeyBlock) && KeyLines.isFirstAlone(digits().trimmed)
    }
}
