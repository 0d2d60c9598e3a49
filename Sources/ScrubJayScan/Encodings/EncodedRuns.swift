import ScrubJayFiles
import ScrubJayFormats
import ScrubJayTrees

/// Finds the stretches of a text that hold something under an armor.
enum EncodedRuns {
    typealias Run = (range: Range<Int>, armor: Armor)

    private static let shortest: Int = 20
    /// Those of MD5, SHA-1 and the SHA-2 family, in bytes.
    private static let digestSizes: Set<Int> = [16, 20, 28, 32, 48, 64]

    /// A bit for the first two bytes of each format that is known by them. Those of zlib and of skippable frames vary.
    private static let openings: [UInt64] = {
        let varying: [[UInt8]] = [0x01, 0x5E, 0x9C, 0xDA].map { [0x78, $0] } + (0x50...0x5F).map { [$0, 0x2A] }
        let marks = Compression.marks.map(\.bytes) + ArchiveOpener.marks + ["PK", "cook"].map { Array($0.utf8) }
        return (marks + varying).reduce(into: Array(repeating: 0, count: 1 << 10)) { bits, mark in
            bits[Int(mark[0]) << 2 | Int(mark[1]) >> 6] |= 1 << (mark[1] & 63)
        }
    }()

    /// Unless it `isThorough`, only those that begin like text or like a format that can be opened.
    static func all(in text: Text, isThorough: Bool) -> [Run] {
        guard text.count >= 16 else { return [] }
        let escaped = EscapedRuns.percent(in: text, isThorough: isThorough) + EscapedRuns.quotedPrintable(in: text)
        let usual = alphanumeric(in: text, isThorough: isThorough) + escaped
        guard isThorough else { return usual }
        return usual + EscapedRuns.backslashes(in: text) + EscapedRuns.quotedLines(in: text)
            + Base85.runs(in: text).map { ($0, .base85) }
    }

    /// Runs of base64, base32 and hexadecimal digits, across line breaks.
    private static func alphanumeric(in text: Text, isThorough: Bool) -> [Run] {
        var runs: [Run] = []
        Lanes.forEachRun(of: shortest, in: text, where: { $0.base64 }) { first in
            let start = isThorough ? startOfDigits(from: first, in: text) : first
            let end = endOfRun(from: start, in: text)
            if let run = run(at: start..<end, in: text, isThorough: isThorough) { runs.append(run) }
            return end
        }
        return runs
    }

    private static func run(at range: Range<Int>, in text: Text, isThorough: Bool) -> Run? {
        // The symbols of C++ and Rust are most of the long words in programs.
        if text[range.lowerBound] == UInt8(ascii: "_"), text[range.lowerBound + 1] == UInt8(ascii: "Z"),
            text[range.upperBound...].first == 0
        {
            return nil
        }
        let marker = startOfHexadecimal(in: text[range], isThorough: isThorough)
        let start = text[marker..<range.upperBound].prefix(32)
        if start.allSatisfy({ $0.hexValue != nil }) {
            let size = (range.upperBound - marker) / 2
            let mayBePacked =
                isThorough && size >= 24
                && !isDigest(of: size, Radix.hexadecimal.decode(text[marker..<range.upperBound]))
            let head = Radix.hexadecimal.decode(start) ?? []
            // auditd parts a command's words with zeros.
            let isWords = isText(head.lazy.map { $0 == 0 ? 0x20 : $0 }) && head.count(where: \.isLetter) >= 4
            return mayBePacked || isWords || isPromising(head) ? (marker..<range.upperBound, .hexadecimal) : nil
        }
        if isThorough, let padded = paddedBase32(endingIn: range, in: text) { return (padded, .base32) }
        let sample = Text(rebasing: text[range].prefix(128))
        // Zeros in base64 are capitals too.
        if range.count >= 32, isBase32(sample),
            !hasZeros(sample) || !text[range].dropLast(8).contains(where: \.isLowercase)
        {
            let isWanted = isThorough || Radix.base32.decode(sample.prefix(24)).map(isPromising) == true
            if isWanted { return (range, .base32) }
        }
        if isPromising(base64: Text(rebasing: sample.prefix(shortest))) { return (range, .base64) }
        let isWhole = range.count.isMultiple(of: 8) || text[range.upperBound...].first == UInt8(ascii: "=")
        if isThorough, range.count < 64, isWhole, sample.allSatisfy(isBase32) { return (range, .base32) }
        let isPadded = range.count % 4 == 2 && text[range.upperBound...].starts(with: "==".utf8)
        guard isThorough, range.count >= 36 || isPadded, !sample.starts(with: "sha".utf8),
            mayBeData(text[range], sample: sample), !isDigest(of: range.count * 3 / 4, Base64.decode(sample))
        else { return nil }
        return (range, .base64)
    }

    /// For base64 that does not begin like anything.
    private static func mayBeData(_ run: Slice<Text>, sample: Text) -> Bool {
        if run.count >= 256, run.count + 4 >= run.base.count { return true }
        // Text after a short header need not mix its letters.
        let middle = Text(rebasing: sample.dropFirst(sample.count / 8 * 4).prefix(16))
        if middle.count < 8 || beginsLikeText(Base64.number(of: middle), size: 6),
            Base64.decode(middle).map(isText) == true
        {
            return true
        }
        // Names and paths are mostly small letters, and bytes in base64 are not.
        func count(from lowest: UInt8, to highest: UInt8) -> Int {
            stride(from: 0, to: sample.count, by: 64).reduce(0) {
                $0 + Lanes.bits(in: sample, at: $1) { $0.within(lowest, highest) }.nonzeroBitCount
            }
        }
        let small = count(from: 0x61, to: 0x7A)
        let isMixed = small > 0 && small * 8 <= sample.count * 5 && count(from: 0x41, to: 0x5A) * 6 >= sample.count
        guard !hasZeros(sample) else { return true }
        // Only a compiler makes a name of this length, and without hyphens.
        let isTooLong = run.count >= 256 && sample.contains(UInt8(ascii: "-"))
        return isMixed
            && (isTooLong || !sample.contains { $0.isAny(of: "_-") } || sample.offset(of: "AAA", from: 0) != nil
                || Noise.isNoise(run, alphabet: 90))
    }

    @inline(__always) private static func beginsLikeText(_ number: UInt64, size: Int) -> Bool {
        isText((1...size).lazy.map { UInt8(truncatingIfNeeded: number &>> (8 &* (size &- $0))) })
    }

    /// Its padding tells where it begins, if a binary format's type and length look like digits.
    private static func paddedBase32(endingIn range: Range<Int>, in text: Text) -> Range<Int>? {
        let padding = text[range.upperBound...].prefix(6).prefix { $0 == UInt8(ascii: "=") }.count
        let own = range.dropFirst((range.count + padding) % 8)
        return padding > 0 && own.count + 2 >= range.count && text[own].allSatisfy(isBase32) ? own : nil
    }

    /// PostgreSQL writes `\x` before bytes, and others `0x`. A binary format's type and length may be letters too.
    private static func startOfHexadecimal(in run: Slice<Text>, isThorough: Bool) -> Int {
        let marked = run.prefix(2).firstIndex(of: UInt8(ascii: "x")).map { $0 + 1 } ?? run.startIndex
        guard isThorough, run.count >= 40 else { return marked }
        let first = run.prefix(4).lastIndex { $0.hexValue == nil }.map { $0 + 1 } ?? marked
        let followsBinary = run.base[..<run.startIndex].last?.isInText == false
        guard followsBinary || first > run.startIndex || !run.count.isMultiple(of: 2) else { return first }
        guard run[first + 2..<first + 32].allSatisfy({ $0.hexValue != nil }) else { return marked }
        return (first..<first + 3).first { Radix.hexadecimal.decode(run[$0..<$0 + 32]).map(isPromising) == true }
            ?? marked
    }

    /// About half of a digest's bytes have their high bit set, and few are zero. Other data may have the same size.
    private static func isDigest(of size: Int, _ decoded: @autoclosure () -> [UInt8]?) -> Bool {
        digestSizes.contains(size)
            && decoded().map {
                $0.count { $0 >= 0x80 } * 4 > $0.count && !$0.holds([0, 0, 0]) && Block.snappy($0) == nil
            } != false
    }

    private static func hasZeros(_ sample: Text) -> Bool { sample.offset(of: "AAAAAAAA", from: 0) != nil }

    /// Digits in base32 can give a long stretch of nothing but capitals.
    private static func isBase32(_ sample: Text) -> Bool {
        let digits = sample.prefix(while: isBase32)
        return digits.count >= 64 || (digits.count >= 32 && digits.contains(where: \.isDigit))
    }

    private static func isBase32(_ digit: UInt8) -> Bool { digit.isUppercase || (0x32...0x37).contains(digit) }

    /// Where the digits of base64 end that begin at `start`.
    private static func endOfDigits(from start: Int, in text: Text) -> Int {
        var end = start
        while Lanes.bits(in: text, at: end, where: { $0.base64 }) == .max { end += 64 }
        return end + (~Lanes.bits(in: text, at: end) { $0.base64 }).trailingZeroBitCount
    }

    /// A binary format's type and length may look like digits, and put those of base64 out of step.
    private static func startOfDigits(from start: Int, in text: Text) -> Int {
        guard start > 0, !text[start - 1].isInText else { return start }
        let end = endOfDigits(from: start, in: text)
        let padding = text[end...].prefix(2).prefix { $0 == UInt8(ascii: "=") }.count
        let own = start + (end - start + padding) % 4
        let mayBeData = own > start && own + shortest <= end
        return mayBeData && isPromising(base64: Text(rebasing: text[own..<own + shortest])) ? own : start
    }

    /// Lines belong together while they have the first one's width. A list of hashes is no run.
    private static func endOfRun(from start: Int, in text: Text) -> Int {
        var end = start
        var width = 0
        while true {
            let lineStart = end
            end = endOfDigits(from: end, in: text)
            if width == 0 { width = end - lineStart }
            guard end - lineStart == width, width >= 40, width <= 128 else { return end }
            let next = end + lengthOfLineEnd(text[end...].prefix(256))
            guard next > end, next < text.count, text[next].isBase64, !text[next...].starts(with: "-----".utf8) else {
                return end
            }
            if isOtherText(text[next...].prefix(width + 4), afterLinesOf: width) { return end }
            if digestSizes.contains(width / 2), text[lineStart..<end].allSatisfy({ $0.hexValue != nil }) { return end }
            end = next
        }
    }

    /// For a short line after a run's full ones: whether it is a word, or the start of a sentence, and no end of that run.
    private static func isOtherText(_ line: Slice<Text>, afterLinesOf width: Int) -> Bool {
        let digits = line.prefix(while: \.isBase64)
        let padding = line[digits.endIndex...].prefix(2).prefix { $0 == UInt8(ascii: "=") }
        let rest = line[padding.endIndex...]
        let isPadded =
            !padding.isEmpty && (digits.count + padding.count).isMultiple(of: 4) && rest.first?.isAlphanumeric != true
        let isHexadecimal = digits.count >= 6 && digits.allSatisfy { $0.hexValue != nil }
        let isLongAndMixed =
            digits.count >= 12 && digits.count { $0.isUppercase } * 4 >= digits.count
            && digits.contains { $0.isLowercase }
        guard digits.count < width, !isPadded, !isHexadecimal, !isLongAndMixed else { return false }
        let decoded = Base64.decode(Array(digits)) ?? []
        guard decoded.isEmpty || !decoded.allSatisfy(\.isInText) else { return false }
        // Before an armor's closing mark, it only looks like a word by chance.
        guard !rest.dropFirst(lengthOfLineEnd(rest)).starts(with: "-----END".utf8) else { return false }
        let goesOn = rest.drop { $0.isAny(of: " .([") }.first.map { $0.isAlphanumeric || $0 == UInt8(ascii: ":") }
        let isWord =
            digits.count >= 4 && digits.dropFirst().allSatisfy(\.isLowercase) && digits.contains { $0.hexValue == nil }
        return goesOn == true || isWord
    }

    /// With the next line's indentation. It is 0 if no line ends there, in fact or as an escape.
    static func lengthOfLineEnd(_ text: some Collection<UInt8>) -> Int {
        guard text.first == UInt8(ascii: "\\") else {
            return text.first?.isLineBreak == true ? text.prefix(while: \.isSpace).count : 0
        }
        return [#"\n"#, #"\r\n"#].first { text.starts(with: $0.utf8) }?.utf8.count ?? 0
    }

    /// Nearly all runs are long names, and most of those are known by their first two bytes.
    private static func isPromising(base64 start: Text) -> Bool {
        mayBePromising(Base64.number(of: start), size: 6) && Base64.decode(start).map(isPromising) == true
    }

    /// A quick look at the first `size` bytes, which are given as a number.
    @inline(__always) static func mayBePromising(_ first: UInt64, size: Int) -> Bool {
        let pair = Int(first &>> (8 &* size &- 16) & 0xFFFF)
        return pair & 0xFF == 0 || pair < 0x100 || pair >= 0xEF00 || openings[pair >> 6] &>> pair & 1 == 1
            || beginsLikeText(first, size: size)
    }

    /// Whether ten or more decoded bytes begin like text or like a format that can be opened.
    static func isPromising(_ head: [UInt8]) -> Bool {
        guard head.count >= 9 else { return false }
        if isText(head) || TextEncoding.detect(head).markLength > 0 { return true }
        if head[0] == 0 || head[1] == 0 {
            return head.withUnsafeBufferPointer { !EmbeddedRuns.utf16(in: $0, at: [head[0] == 0 ? 1 : 0]).isEmpty }
        }
        return Compression(head: head, name: "") != nil || head.starts(with: "PK\u{3}\u{4}".utf8)
            || ArchiveOpener.isUnopened(head) || head.starts(with: "bplist0".utf8) || BinaryCookies.hasMagic(head)
    }

    /// Whether it has no control character, and no pair of bytes that UTF-8 does not have.
    static func isText(_ bytes: some Sequence<UInt8>) -> Bool {
        var previous: UInt8 = 0
        return bytes.allSatisfy { byte in
            defer { previous = byte }
            return (byte >= 0x20 || byte.isSpace || byte == 0x1B) && byte <= 0xF4
                && (byte & 0xC0 == 0x80 ? previous >= 0x80 : previous < 0xC0)
        }
    }
}

extension UInt8 {
    fileprivate var isInText: Bool { (0x20..<0x7F).contains(self) || isSpace }

    var isBase64: Bool {
        isAlphanumeric || self == UInt8(ascii: "+") || self == UInt8(ascii: "/") || self == UInt8(ascii: "-")
            || self == UInt8(ascii: "_")
    }
}

extension Text {
    /// The byte that the two hexadecimal digits at `index` stand for.
    func hexByte(at index: Int) -> UInt8? {
        guard index + 1 < count, let high = self[index].hexValue, let low = self[index + 1].hexValue
        else { return nil }
        return high << 4 | low
    }
}
