import ScrubJayFiles

/// A reader's place in a text, and its budget.
struct TextCursor {
    let text: [UInt8]
    var offset: Int = 0
    var budget: NodeBudget
    private var counted: Int = 0
    private var countedLine: Int = 1

    init(_ text: [UInt8], nodeLimit: Int) {
        self.text = text
        budget = NodeBudget(nodeLimit)
    }

    var isAtEnd: Bool { offset >= text.count }
    var current: UInt8? { offset < text.count ? text[offset] : nil }

    /// The number of the current line. A line ends in LF, CRLF or CR.
    mutating func line() -> Int {
        let end = min(offset, text.count)
        while counted < end {
            let byte = text[counted]
            counted += 1
            if byte == UInt8(ascii: "\n")
                || (byte == UInt8(ascii: "\r") && (counted == text.count || text[counted] != UInt8(ascii: "\n")))
            {
                countedLine += 1
            }
        }
        return countedLine
    }

    /// Says that no line has ended since `line()` was last asked.
    mutating func stayOnLine() { counted = max(counted, min(offset, text.count)) }

    mutating func error(_ cause: String) -> ScrubJayError { ScrubJayError(.damaged, "line \(line()): \(cause)") }

    /// Starts a node here.
    mutating func node(_ kind: Node.Kind, depth: Int) throws -> Node {
        do { try budget.spend(depth: depth) } catch { throw ScrubJayError(error).about("line \(line())") }
        var node = Node(kind)
        node.place = TextPlace(start: offset, value: offset..<offset, end: offset, line: line(), valueLine: line())
        return node
    }

    /// Ends a node's value here.
    func finish(_ node: inout Node) {
        node.place.value = node.place.value.lowerBound..<offset
        node.place.end = offset
    }

    @inline(__always) func sees(_ literal: StaticString) -> Bool {
        let count = literal.utf8CodeUnitCount
        guard count <= text.count - offset else { return false }
        for index in 0..<count where text[offset + index] != literal.utf8Start[index] { return false }
        return true
    }

    @inline(__always) mutating func take(_ literal: StaticString) -> Bool {
        guard sees(literal) else { return false }
        offset += literal.utf8CodeUnitCount
        return true
    }

    mutating func next() -> UInt8? {
        guard let byte = current else { return nil }
        offset += 1
        return byte
    }

    @inline(__always) mutating func skip(while test: (UInt8) -> Bool) {
        var end = offset
        text.withUnsafeBufferPointer { text in while end < text.count, test(text[end]) { end &+= 1 } }
        offset = end
    }

    @inline(__always) mutating func read(while test: (UInt8) -> Bool) -> [UInt8] {
        let start = offset
        skip(while: test)
        return Array(text[start..<offset])
    }

    /// Moves past the next `literal`, and returns what lay before it.
    @discardableResult
    mutating func read(through literal: StaticString, closing what: String) throws -> ArraySlice<UInt8> {
        let start = offset
        while !isAtEnd {
            if take(literal) { return text[start..<offset - literal.utf8CodeUnitCount] }
            offset += 1
        }
        offset = start
        throw error("\(what) is not closed")
    }

    /// Skips white space and comments in the style of C, and of the shell if `hashes` is set.
    mutating func skipSpaceAndComments(hashes: Bool) throws {
        while true {
            skip(while: \.isSpace)
            guard offset < text.count, text[offset] == UInt8(ascii: "/") || text[offset] == UInt8(ascii: "#") else {
                return
            }
            if take("//") || (hashes && take("#")) {
                skip { !$0.isLineBreak }
            } else if take("/*") {
                try read(through: "*/", closing: "a comment")
            } else {
                return
            }
        }
    }

    /// Reads a number of `digits` digits in a radix of at most 16.
    mutating func number(radix: UInt32, digits: ClosedRange<Int>) -> UInt32? {
        var value: UInt32 = 0
        var count = 0
        while count < digits.upperBound, let digit = current?.hexValue, digit < radix {
            value = value &* radix &+ UInt32(digit)
            offset += 1
            count += 1
        }
        return digits.contains(count) ? value : nil
    }
}
