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
    private var lines: Set<[UInt8]> = []
    private var end: Int { ranges.last?.upperBound ?? 0 }

    /// Nil if the key that begins here has only white space between its lines, or if any of them may be missing. They must add up to
    /// the size that it gives or, if it gives none, reach its closing mark.
    init?(from start: Int, in whole: Text) {
        let rest = Text(rebasing: whole[start...].prefix(Limits.overlap))
        let limit = Self.nextMark(in: rest)
        let isClosed = rest[limit...].starts(with: "-----END".utf8)
        text = Text(rebasing: whole[..<(start + limit)])
        let first = Self.digits(from: start, in: text)
        let sign = text[start...].first == UInt8(ascii: "+") ? 1 : 0
        guard let width = Self.widths.first(where: { $0 == first.count || $0 + sign == first.count }) else {
            return nil
        }
        add(first.suffix(width))
        guard addLines(of: width, isClosed: isClosed),
            zip(ranges, ranges.dropFirst()).contains(where: { !Self.isBreak(text[$0.upperBound..<$1.lowerBound]) })
                || (isClosed && ranges.count == 1 && !Self.isBreak(text[end...])),
            addRepeats(from: start, strictlyUpTo: isClosed ? text.count : end)
        else { return nil }
    }

    /// Whether a key goes on after these digits, which are all that could be read of it.
    static func goesOn(after range: Range<Int>, in text: Text) -> Bool {
        let digits = Array(text[range]).trimmed
        guard isFirstAlone(digits) else { return false }
        let next = Text(rebasing: text[range.upperBound...].prefix(1024))
        let own = Text(rebasing: next.prefix(nextMark(in: next)))
        // A mark or an ellipsis ends an example.
        let isEnded = ["-----END", "..."].contains { Array(next.prefix(24)).holds($0.utf8) }
        return !isEnded || runs(from: 0, in: own).contains(where: mayBeLine)
    }

    /// Whether these digits are only the first line of a key. One that gives no size is longer than a line.
    static func isFirstAlone(_ digits: [UInt8]) -> Bool {
        guard widths.contains(digits.count), let start = Base64.decode(digits) else { return false }
        return PrivateKeyData.size(ofKeyThatBegins: start) != start.count
    }

    private static func nextMark(in text: Text) -> Int {
        min(text.offset(of: "-----END", from: 0) ?? text.count, text.offset(of: "-----BEGIN", from: 0) ?? text.count)
    }

    /// Returns whether they are complete.
    private mutating func addLines(of width: Int, isClosed: Bool) -> Bool {
        var wanted: Int?
        while true {
            // OpenSSH gives the size of its last part only after the others.
            if wanted == nil, ranges.count <= 24 {
                wanted = Base64.decode(joined).flatMap(PrivateKeyData.size(ofKeyThatBegins:)).map { ($0 + 2) / 3 * 4 }
            }
            let count = min(width, (wanted ?? .max) - joined.count)
            guard count > 0, let line = nextLine(of: count, isShort: count < width) else { break }
            add(line)
        }
        guard wanted == nil, isClosed else { return joined.count == wanted }
        let last = Self.runs(from: end, in: text).lazy.map { $0.suffix($0.count / 4 * 4) }.first {
            $0.count < width && (hasSameGap($0) || Self.isRandom($0))
        }
        if let last { add(last) }
        return true
    }

    private mutating func add(_ line: ArraySlice<Digit>) {
        guard let range = Self.range(of: line) else { return }
        ranges.append(range)
        joined += line.map(\.byte)
        lines.insert(line.map(\.byte))
    }

    /// A log may have each line twice. Returns false if anything else before `limit` could be a part of the key.
    private mutating func addRepeats(from start: Int, strictlyUpTo limit: Int) -> Bool {
        var all = Set(ranges)
        for run in Self.runs(from: start, in: text) {
            let line = Self.readings(of: run).first { lines.contains($0.map(\.byte)) }
            if let line, line.count >= 8, let range = Self.range(of: line) {
                all.insert(range)
            } else if Self.mayBeLine(run), run[0].range.lowerBound < limit {
                return false
            }
        }
        ranges = all.sorted { $0.lowerBound < $1.lowerBound }
        return true
    }

    /// A short one may look like a word, and so must follow after the same gap as the one before it.
    private func nextLine(of count: Int, isShort: Bool) -> ArraySlice<Digit>? {
        Self.runs(from: end, in: text).lazy.flatMap(Self.readings).first { line in
            guard line.count == count, !lines.contains(line.map(\.byte)) else { return false }
            return (Self.isMixed(line) && count >= 12)
                || (isShort && (line.last?.byte == UInt8(ascii: "=") || hasSameGap(line)))
        }
    }

    private func hasSameGap(_ line: ArraySlice<Digit>) -> Bool {
        guard let lastGap, let start = line.first?.range.lowerBound else { return false }
        return abs(start - end - lastGap) <= 2
    }

    /// A patch's plus, a comment's slashes or the `n` of an escape may cling to the start of a line.
    private static func readings(of run: [Digit]) -> [ArraySlice<Digit>] {
        (0...run.prefix(2).prefix { $0.byte.isAny(of: "+/n") }.count).map { run[$0...] }
    }

    private static func range(of line: ArraySlice<Digit>) -> Range<Int>? {
        guard let first = line.first, let last = line.last else { return nil }
        return first.range.lowerBound..<last.range.upperBound
    }

    private static func mayBeLine(_ run: [Digit]) -> Bool { run.count >= 40 && isRandom(run[...]) }

    private static func isRandom(_ line: ArraySlice<Digit>) -> Bool {
        isMixed(line) && Shape(line.map(\.byte)).isRandom
    }

    private static func isMixed(_ line: ArraySlice<Digit>) -> Bool {
        line.contains { $0.byte.isLowercase } && line.contains { $0.byte.isUppercase }
    }

    private static func runs(from start: Int, in text: Text) -> some Sequence<[Digit]> {
        sequence(state: start) { offset -> [Digit]? in
            while offset < text.count {
                let run = digits(from: offset, in: text)
                offset = run.last?.range.upperBound ?? offset + 1
                if !run.isEmpty { return run }
            }
            return nil
        }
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
