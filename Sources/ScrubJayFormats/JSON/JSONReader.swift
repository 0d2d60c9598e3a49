import ScrubJayFiles

/// Reads JSON as people save it: with comments, trailing commas and repeated keys.
struct JSONReader {
    private var cursor: TextCursor
    /// The elements of the list under this key of the root are handed out, and neither kept nor counted.
    private let stream: (key: [UInt8], sink: (Node) throws -> Void)?
    private var isStreaming: Bool = false

    private init(cursor: TextCursor, stream: (key: [UInt8], sink: (Node) throws -> Void)?) {
        self.cursor = cursor
        self.stream = stream
    }

    static func read(_ text: [UInt8], nodeLimit: Int, stream: (key: [UInt8], sink: (Node) throws -> Void)? = nil) throws
        -> Node
    {
        var reader = JSONReader(cursor: TextCursor(text, nodeLimit: nodeLimit), stream: stream)
        try reader.skip()
        let root = try reader.value(depth: 0)
        try reader.skip()
        guard reader.cursor.isAtEnd else { throw reader.cursor.error("text follows the end of the JSON value") }
        return root
    }

    private mutating func skip() throws { try cursor.skipSpaceAndComments(hashes: true) }

    private mutating func value(depth: Int) throws -> Node {
        var node = try cursor.node(.string, depth: depth)
        if cursor.take("\"") {
            node.bytes = try string()
        } else if cursor.take("{") {
            node.kind = .dictionary
            node.children = try children(until: "}", keyed: true, depth: depth + 1)
        } else if cursor.take("[") {
            node.kind = .array
            node.children = try children(until: "]", keyed: false, depth: depth + 1)
        } else if cursor.take("null") {
            node.kind = .null
        } else if cursor.sees("true") || cursor.sees("false") {
            node.kind = .bool
            node.bytes = Array((cursor.take("true") || !cursor.take("false") ? "true" : "false").utf8)
        } else {
            node.kind = try number()
            node.bytes = Array(cursor.text[node.place.start..<cursor.offset])
        }
        cursor.finish(&node)
        return node
    }

    private mutating func children(until close: StaticString, keyed: Bool, depth: Int) throws -> [Node] {
        var children: [Node] = []
        try skip()
        while !cursor.take(close) {
            var key: [UInt8] = []
            let keyPlace = TextPlace(start: cursor.offset, line: cursor.line())
            if keyed {
                guard cursor.take("\"") else { throw cursor.error("expected a key in double quotes, or '}'") }
                key = try string()
                try skip()
                guard cursor.take(":") else { throw cursor.error("expected ':' after the key") }
                try skip()
            }
            if depth == 1 { isStreaming = key == stream?.key }
            let budget = cursor.budget
            var child = try value(depth: depth)
            child.key = key
            child.place.follow(keyPlace)
            try skip()
            if cursor.take(",") {
                child.place.end = cursor.offset
                try skip()
            } else if !cursor.sees(close) {
                throw cursor.error("expected ',' or '\(close)'")
            }
            if depth == 2, isStreaming {
                try stream?.sink(child)
                cursor.budget = budget
            } else {
                if children.isEmpty { children.reserveCapacity(4) }
                children.append(child)
            }
        }
        return children
    }

    private mutating func number() throws -> Node.Kind {
        var kind: Node.Kind = .integer
        _ = cursor.take("-")
        // Python writes these for what JSON has no number for.
        if cursor.take("Infinity") || cursor.take("NaN") { return .real }
        if !cursor.take("0") {
            try digits(else: cursor.isAtEnd ? "the text ends before its value" : "expected a value")
        }
        if cursor.take(".") {
            kind = .real
            try digits(else: "expected a digit after the point")
        }
        if cursor.take("e") || cursor.take("E") {
            kind = .real
            _ = cursor.take("+") || cursor.take("-")
            try digits(else: "expected a digit in the exponent")
        }
        return kind
    }

    private mutating func digits(else cause: String) throws {
        guard cursor.current?.isDigit == true else { throw cursor.error(cause) }
        cursor.skip(while: \.isDigit)
    }

    /// Eight bytes at a time, while none is a quote, a backslash or a control character.
    private mutating func skipPlain() {
        let ones: UInt64 = .max / 255
        cursor.offset = cursor.text.withUnsafeBytes { [start = cursor.offset] text in
            var offset = start
            while offset &+ 8 <= text.count {
                let word = text.loadUnaligned(fromByteOffset: offset, as: UInt64.self)
                let below = (word &- 0x20 &* ones) | ((word ^ 0x22 &* ones) &- ones) | ((word ^ 0x5C &* ones) &- ones)
                guard below & ~word & (0x80 &* ones) == 0 else { break }
                offset &+= 8
            }
            return offset
        }
        cursor.skip(while: \.isPlainInString)
    }

    private mutating func string() throws -> [UInt8] {
        let first = cursor.offset
        skipPlain()
        var bytes = Array(cursor.text[first..<cursor.offset])
        while let byte = cursor.current, !byte.isLineBreak {
            cursor.offset += 1
            if byte == UInt8(ascii: "\"") {
                cursor.stayOnLine()
                return bytes
            }
            if byte != UInt8(ascii: "\\") {
                let start = cursor.offset - 1
                skipPlain()
                bytes += cursor.text[start..<cursor.offset]
            } else if cursor.take("u"), let unit = cursor.number(radix: 16, digits: 4...4) {
                bytes.append(utf16Unit: unit)
            } else if cursor.text[cursor.offset - 1] == UInt8(ascii: "\\"), let letter = cursor.current,
                letter.isAny(of: "\"\\/bfnrt")
            {
                bytes.append(letter.unescaped)
                cursor.offset += 1
            } else {
                throw cursor.error("a string has an unknown escape; write a backslash as \\\\")
            }
        }
        throw cursor.error("a string is not closed")
    }
}

extension UInt8 {
    fileprivate var isPlainInString: Bool {
        self > UInt8(ascii: "\"") ? self != UInt8(ascii: "\\") : self != UInt8(ascii: "\"") && !isLineBreak
    }

    /// What this character stands for after a backslash in C.
    package var unescaped: UInt8 {
        switch Unicode.Scalar(self) {
        case "a": 0x07
        case "b": 0x08
        case "t": 0x09
        case "n": 0x0A
        case "v": 0x0B
        case "f": 0x0C
        case "r": 0x0D
        default: self
        }
    }
}

extension JSONReader {
    /// Nil for a text of nothing but space and comments.
    static func readIfAny(_ text: [UInt8], nodeLimit: Int) throws -> Node? {
        try TextCursor(atFirstTokenOf: text).isAtEnd ? nil : read(text, nodeLimit: nodeLimit)
    }
}
