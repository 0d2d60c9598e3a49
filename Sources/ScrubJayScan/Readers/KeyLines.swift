import ScrubJayFormats

/// The lines of a private key between which something else stands: a log's prefix, a patch's sign, or a list's quotes and commas.
struct KeyLines {
    /// Those at which OpenSSL, OpenSSH and mail wrap.
    fileprivate static let widths: [Int] = [64, 70, 76]
    /// The most bytes between two lines, unless the key's end is marked.
    private static let widestGap: Int = 400

    private let text: Text
    private let width: Int
    private(set) var ranges: [Range<Int>] = []
    private(set) var joined: [UInt8] = []

    /// Nil if the key that begins here has only white space between its lines, or if they cannot all be told.
    init?(from start: Int, in whole: Text) {
        let rest = Text(rebasing: whole[start...].prefix(Limits.overlap))
        let mark = rest.offset(of: "-----END", from: 0)
        text = Text(rebasing: whole[..<(start + (mark ?? rest.count))])
        let first = Self.digits(from: start, in: text)
        let sign = text[start...].first == UInt8(ascii: "+") ? 1 : 0
        guard let width = Self.widths.first(where: { $0 == first.count || $0 + sign == first.count }) else {
            return nil
        }
        self.width = width
        add(first.suffix(width))
        while let line = nextLine(within: mark == nil ? Self.widestGap : Limits.overlap) { add(line[...]) }
        if let line = lastLine() { add(line[...]) }
        let isApart = zip(ranges, ranges.dropFirst()).contains { !Self.isBreak(text[$0.upperBound..<$1.lowerBound]) }
        // Else all up to that mark is taken for the key.
        let isWhole = text.count - end <= Self.widestGap && !Self.isCutShort(joined)
        guard isApart, mark == nil || isWhole else { return nil }
    }

    fileprivate static func isCutShort(_ digits: [UInt8]) -> Bool {
        Base64.decode(digits).map(PrivateKeyData.isCutShort) == true
    }

    /// A digit or a sign of padding, and the bytes that spell it.
    private typealias Digit = (byte: UInt8, range: Range<Int>)

    private var end: Int { ranges.last?.upperBound ?? 0 }

    private mutating func add(_ line: ArraySlice<Digit>) {
        guard let first = line.first, let last = line.last else { return }
        ranges.append(first.range.lowerBound..<last.range.upperBound)
        joined += line.map(\.byte)
    }

    /// A patch's plus, a comment's slashes or the `n` of an escape may cling to its start.
    private func nextLine(within reach: Int) -> [Digit]? {
        firstRun(within: reach) { run in
            (width...width + 2).contains(run.count) && run.contains { $0.byte.isLowercase }
                && run.contains { $0.byte.isUppercase }
        }.map { $0.suffix(width) }
    }

    /// A shorter one is known by standing between the same bytes as the line before it.
    private func lastLine() -> [Digit]? {
        guard let last = ranges.last, joined.last != UInt8(ascii: "=") else { return nil }
        let lead = text[..<last.lowerBound].suffix(2).reversed().prefix { $0.isAny(of: "+/n") }.count
        let sign = text[..<(last.lowerBound - lead)].last
        return firstRun(within: Self.widestGap) { run in
            guard let start = run.first?.range.lowerBound, let stop = run.last?.range.upperBound else { return false }
            return text[start - 1] == sign && text[stop...].first == text[end...].first
                && (lead + 1..<lead + width).contains(run.count) && (joined.count + run.count - lead).isMultiple(of: 4)
                && (run.last?.byte == UInt8(ascii: "=") || !run.allSatisfy { $0.byte.isLowercase || $0.byte.isDigit })
        }.map { Array($0.dropFirst(lead)) }
    }

    private func firstRun(within reach: Int, where isWanted: ([Digit]) -> Bool) -> [Digit]? {
        var offset = end
        while offset < min(text.count, end + reach) {
            let run = Self.digits(from: offset, in: text)
            if isWanted(run) { return run }
            offset = run.last?.range.upperBound ?? offset + 1
        }
        return nil
    }

    /// JSON may escape the slash and the plus.
    private static func digits(from start: Int, in text: Text) -> [Digit] {
        var run: [Digit] = []
        var offset = start
        while offset < text.count, run.count < 256 {
            let escape = [#"\/"#, #"\u002B"#, #"\u002b"#].first { text[offset...].starts(with: $0.utf8) }?.utf8.count
            let byte = escape.map { UInt8(ascii: $0 == 2 ? "/" : "+") } ?? text[offset]
            let isPadding = byte == UInt8(ascii: "=") && !run.isEmpty && text[(offset + 1)...].first?.isBase64 != true
            guard byte.isAlphanumeric || byte.isAny(of: "+/") || isPadding else { break }
            run.append((byte, offset..<offset + (escape ?? 1)))
            offset += escape ?? 1
        }
        return run
    }

    private static func isBreak(_ gap: Slice<Text>) -> Bool { gap.allSatisfy { $0.isSpace || $0.isAny(of: "\\rn") } }
}

extension DetectionRule {
    /// Whether this match is only the first line of a key. Its mask would hide that the others are somewhere near.
    func findsOnlyFirstLine(_ digits: @autoclosure () -> [UInt8]) -> Bool {
        guard findsBareKey, case let line = digits().trimmed, KeyLines.widths.contains(line.count) else { return false }
        return KeyLines.isCutShort(line) || line.starts(with: "b3BlbnNzaC1rZXkt".utf8)
    }
}
