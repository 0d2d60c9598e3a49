import ScrubJayFiles

/// Reads an OpenStep property list, with GNUstep's typed values, or a `.strings` file: a dictionary without braces.
struct OpenStepReader {
    /// What octal escapes from 128 on stand for: the upper half of the NeXTSTEP character set.
    private static let upperHalf: [UInt32] = """
        \u{A0}ÀÁÂÃÄÅÇÈÉÊËÌÍÎÏÐÑÒÓÔÕÖÙÚÛÜÝÞµ×÷©¡¢£⁄¥ƒ§¤’“«‹›ﬁﬂ®–†‡·¦¶•‚„”»…‰¬¿\
        ¹ˋ´ˆ˜¯˘˙¨²˚¸³˝˛ˇ—±¼½¾àáâãäåçèéêëìÆíªîïðñŁØŒºòóôõöæùúûıüýłøœßþÿ\0\0
        """.unicodeScalars.map(\.value)

    private var cursor: TextCursor

    static func read(_ text: [UInt8], nodeLimit: Int) throws -> Node {
        var reader = OpenStepReader(cursor: TextCursor(text, nodeLimit: nodeLimit))
        var root = try reader.cursor.node(.dictionary, depth: 0)
        try reader.skip()
        if reader.cursor.current?.isAny(of: "{(") == true {
            root = try reader.value(depth: 0)
            try reader.skip()
        } else {
            root.children = try reader.entries(depth: 1)
            reader.cursor.finish(&root)
        }
        guard reader.cursor.isAtEnd else { throw reader.cursor.error("text follows the end of the property list") }
        return root
    }

    private mutating func skip() throws { try cursor.skipSpaceAndComments(hashes: false) }

    private mutating func value(depth: Int) throws -> Node {
        var node = try cursor.node(.string, depth: depth)
        if cursor.take("{") {
            node.kind = .dictionary
            node.children = try entries(depth: depth + 1)
            guard cursor.take("}") else { throw cursor.error("a dictionary is not closed") }
        } else if cursor.take("(") {
            node.kind = .array
            node.children = try elements(depth: depth + 1)
        } else if cursor.take("<*") {
            (node.kind, node.bytes) = try typed()
        } else if cursor.take("<") {
            node.kind = .data
            node.bytes = try data()
        } else {
            node.bytes = try string()
        }
        cursor.finish(&node)
        return node
    }

    private mutating func entries(depth: Int) throws -> [Node] {
        var children: [Node] = []
        try skip()
        while !cursor.isAtEnd, !cursor.sees("}") {
            let keyPlace = TextPlace(start: cursor.offset, line: cursor.line())
            let key = try string()
            try skip()
            // A key that stands alone is its own value.
            if cursor.sees(";") {
                cursor.offset = keyPlace.start
            } else if !cursor.take("=") {
                throw cursor.error("expected '=' after the key")
            }
            try skip()
            var child = try value(depth: depth)
            child.key = key
            child.place.follow(keyPlace)
            try finish(&child, separator: ";", close: "}")
            children.append(child)
        }
        return children
    }

    private mutating func elements(depth: Int) throws -> [Node] {
        var children: [Node] = []
        try skip()
        while !cursor.take(")") {
            var child = try value(depth: depth)
            try finish(&child, separator: ",", close: ")")
            children.append(child)
        }
        return children
    }

    private mutating func finish(_ child: inout Node, separator: StaticString, close: StaticString) throws {
        try skip()
        if cursor.take(separator) {
            child.place.end = cursor.offset
            try skip()
        } else if !cursor.sees(close) {
            throw cursor.error("expected '\(separator)'")
        }
    }

    private mutating func typed() throws -> (Node.Kind, [UInt8]) {
        let letter: UInt8 = cursor.next() ?? 0
        let text = Array(try cursor.read(through: ">", closing: "a typed value"))
        switch Unicode.Scalar(letter) {
        case "B" where text == [UInt8(ascii: "Y")] || text == [UInt8(ascii: "N")]:
            return (.bool, Array(String(text == [UInt8(ascii: "Y")]).utf8))
        case "I" where PlistScalar.integer(text) != nil: return (.integer, text)
        case "R" where PlistScalar.real(text) != nil: return (.real, text)
        case "D": return (.date, text)
        default: throw cursor.error("a typed value is not valid")
        }
    }

    private mutating func data() throws -> [UInt8] {
        let text = try cursor.read(through: ">", closing: "a data value").filter { !$0.isSpace }
        let digits = text.compactMap(\.hexValue)
        if digits.count == text.count, digits.count.isMultiple(of: 2) {
            return stride(from: 0, to: digits.count, by: 2).map { digits[$0] << 4 | digits[$0 + 1] }
        }
        guard text.first == UInt8(ascii: "["), text.last == UInt8(ascii: "]"),
            let bytes: [UInt8] = Base64.decode(Array(text.dropFirst().dropLast()))
        else { throw cursor.error("a data value is not pairs of hexadecimal digits") }
        return bytes
    }

    private mutating func string() throws -> [UInt8] {
        guard let quote = cursor.current, quote.isAny(of: "\"'") else {
            let word = cursor.read { $0.isAlphanumeric || $0 >= 0x80 || $0.isAny(of: "_$/:.-+") }
            if word.isEmpty { throw cursor.error(cursor.isAtEnd ? "the text ends early" : "expected a string") }
            return word
        }
        cursor.offset += 1
        var bytes: [UInt8] = []
        while true {
            bytes += cursor.read { $0 != quote && $0 != UInt8(ascii: "\\") }.withUnixLineEnds
            guard let byte = cursor.next() else { throw cursor.error("a string is not closed") }
            if byte == quote { return bytes }
            if cursor.take("U") || cursor.take("u") {
                guard let unit = cursor.number(radix: 16, digits: 1...4) else {
                    throw cursor.error("expected hexadecimal digits after \\U")
                }
                bytes.append(utf16Unit: unit)
            } else if let code = cursor.number(radix: 8, digits: 1...3) {
                bytes.append(codePoint: code & 0x80 == 0 ? code & 0x7F : Self.upperHalf[Int(code & 0x7F)])
            } else if let letter = cursor.next() {
                bytes.append(letter.unescaped)
            }
        }
    }
}
