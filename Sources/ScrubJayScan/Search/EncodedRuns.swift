import ScrubJayFormats

/// Finds the stretches of a text or a binary that hold something in another encoding.
enum EncodedRuns {
    private static let shortestBase64: Int = 20
    private static let shortestUTF16: Int = 8

    /// Runs of base64, across line breaks, that begin like text or like a format that can be opened.
    static func base64(in text: Text) -> [Range<Int>] {
        var runs: [Range<Int>] = []
        var floor = 0
        while floor + shortestBase64 <= text.count {
            // Looking backward from the far end skips most of an ordinary text.
            var start = floor + shortestBase64
            while start > floor, text[start - 1].isBase64 { start -= 1 }
            guard start == floor else {
                floor = start
                continue
            }
            floor = endOfBase64(from: start, in: text)
            if let head = Base64.decode(Text(rebasing: text[start..<start + shortestBase64])),
                isPromising(head)
            {
                runs.append(start..<floor)
            }
        }
        return runs
    }

    private static func endOfBase64(from start: Int, in text: Text) -> Int {
        var end = start
        var width = 0
        while true {
            let lineStart = end
            while end < text.count, text[end].isBase64 { end += 1 }
            if width == 0 { width = end - lineStart }
            guard end - lineStart == width, width >= 40, width <= 128, width.isMultiple(of: 4), end < text.count,
                text[end].isLineBreak
            else { return end }
            var next = end
            while next < text.count, text[next].isSpace { next += 1 }
            guard next < text.count, text[next].isBase64 else { return end }
            end = next
        }
    }

    private static func isPromising(_ head: [UInt8]) -> Bool {
        head.allSatisfy { ($0 >= 0x20 && $0 < 0x7F) || $0.isSpace } || head.starts(with: "bplist0".utf8)
            || Inflater.isGzip(head) || (head[0] == 0x78 && Inflater.mayBeZlib(head)) || BinaryCookies.hasMagic(head)
            || TextEncoding.detect(head).markLength > 0 || !head.withUnsafeBufferPointer(utf16).isEmpty
            || (!head.contains { $0 < 0x20 || $0 > 0xF4 || $0 | 1 == 0xC1 }
                && String(validating: head.dropLast(), as: UTF8.self) != nil)
    }

    /// Words in which percent-encoding hides the punctuation that rules go by.
    static func percentEncoded(in text: Text) -> [Range<Int>] {
        var runs: [Range<Int>] = []
        var index = 0
        while let sign = text.offset(of: "%", from: index) {
            index = sign + 1
            guard sign + 2 < text.count, let byte = text.hexByte(at: sign + 1), byte.isAny(of: ":=\" ") else {
                continue
            }
            var start = sign
            while start > runs.last?.upperBound ?? 0, text[start - 1].isUnreserved { start -= 1 }
            while index < text.count, text[index].isUnreserved { index += 1 }
            if index - start >= 16 { runs.append(start..<index) }
        }
        return runs
    }

    /// Runs of Latin-1 characters in UTF-16 of either byte order, from the first character's low byte to the last's.
    static func utf16(in text: Text) -> [Range<Int>] {
        var runs: [Range<Int>] = []
        func isCharacter(_ index: Int) -> Bool { text[index] & 0x7F >= 0x20 || text[index].isSpace }
        var index = 0
        while index + 2 < text.count {
            // Every run that is long enough holds one of the probed pairs of bytes.
            let low: Int = text[index] == 0 ? index + 1 : index
            var start = low
            var end = low
            while end + 1 < text.count, text[end + 1] == 0, isCharacter(end) { end += 2 }
            if end > start {
                while start >= 2, text[start - 1] == 0, isCharacter(start - 2) { start -= 2 }
                if end - start >= 2 * (shortestUTF16 - 1) {
                    runs.append(start..<end - 1)
                    // A byte after the last zero is the last character if the order is big-endian, and junk if not.
                    if end < text.count, text[end] > 0x20, text[end] < 0x7F { runs.append(start..<end + 1) }
                }
            }
            index = max(end, index + shortestUTF16)
        }
        return runs
    }

    /// The binary property list that begins at `start`: up to the first trailer whose numbers add up.
    static func binaryPlist(at start: Int, in text: Text) -> Range<Int>? {
        var index = start + 10
        while let trailer = text.offset(of: "\0\0\0\0\0\0", from: index), trailer + 32 <= text.count {
            index = trailer + 1
            guard (1...4).contains(text[trailer + 6]), (1...4).contains(text[trailer + 7]) else { continue }
            let fields = Array(text[trailer..<trailer + 32])
            if let count = fields.bigEndian(at: 8, size: 8),
                let table = fields.bigEndian(at: 24, size: 8),
                count > 0, table &+ count &* UInt64(fields[6]) == trailer - start
            {
                return start..<trailer + 32
            }
        }
        return nil
    }
}

extension UInt8 {
    var isBase64: Bool {
        isAlphanumeric || self == UInt8(ascii: "+") || self == UInt8(ascii: "/") || self == UInt8(ascii: "-")
            || self == UInt8(ascii: "_")
    }
    fileprivate var isUnreserved: Bool { isAlphanumeric || isAny(of: "%-_.~+*") }
}

extension Text {
    func offset(of literal: StaticString, from start: Int) -> Int? {
        offset(of: Text(start: literal.utf8Start, count: literal.utf8CodeUnitCount), from: start)
    }

    /// The byte that the two hexadecimal digits at `index` stand for.
    func hexByte(at index: Int) -> UInt8? {
        guard index + 1 < count, let high = self[index].hexValue, let low = self[index + 1].hexValue
        else { return nil }
        return high << 4 | low
    }
}
