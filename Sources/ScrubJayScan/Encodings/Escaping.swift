import ScrubJayFormats

/// A way of writing characters that changes a value's bytes. Undoing it finds a value however much of it was escaped.
enum Escaping: CaseIterable {
    /// JSON, C, OpenStep and shells.
    case backslash
    case percent
    /// XML and HTML.
    case entity
    /// Mail.
    case quotedPrintable
    /// The encoded words of a mail's header, among plain ones.
    case encodedWord
    /// A terminal's colours.
    case colour
    /// rsyslog writes a control character as `#` and three octal digits.
    case syslog
    /// The tags by which HTML sets a word apart, if that word has a digit or is a label.
    case emphasis
    /// A calendar, a vCard and LDIF go on in the next line after a blank.
    case continuation
    /// Word processors and web pages put these in the place of blanks.
    case noBreakSpace
    /// The `Seams` between the parts of one text.
    case seam
    /// Line breaks and spaces inside base64 and hexadecimal, and the zeros of wide text.
    case folding

    /// XML's, and HTML's for Latin-1 from 0xA0 on.
    private static let entities: [ArraySlice<UInt8>: UInt32] = {
        let latin: String =
            "nbsp iexcl cent pound curren yen brvbar sect uml copy ordf laquo not shy reg macr deg plusmn sup2 "
            + "sup3 acute micro para middot cedil sup1 ordm raquo frac14 frac12 frac34 iquest Agrave Aacute Acirc "
            + "Atilde Auml Aring AElig Ccedil Egrave Eacute Ecirc Euml Igrave Iacute Icirc Iuml ETH Ntilde Ograve "
            + "Oacute Ocirc Otilde Ouml times Oslash Ugrave Uacute Ucirc Uuml Yacute THORN szlig agrave aacute "
            + "acirc atilde auml aring aelig ccedil egrave eacute ecirc euml igrave iacute icirc iuml eth ntilde "
            + "ograve oacute ocirc otilde ouml divide oslash ugrave uacute ucirc uuml yacute thorn yuml "
        let names = (latin + "amp lt gt quot apos euro").utf8.map { $0 }.split(separator: 0x20)
        return Dictionary(uniqueKeysWithValues: zip(names, Array(0xA0...0xFF) + "&<>\"'€".unicodeScalars.map(\.value)))
    }()

    private static let emphases: Set<ArraySlice<UInt8>> = Set(words: "b i u em strong code tt kbd span mark pre")

    /// A text with its escapes undone.
    struct Plain {
        fileprivate(set) var bytes: [UInt8] = []
        /// After each escape, the offset in `bytes` and that in the original.
        fileprivate var marks: [(plain: Int32, original: Int32, isEmpty: Bool)] = []

        /// Without the escapes at its end that stand for nothing.
        func origin(of range: Range<Int>) -> Range<Int> {
            let start = origin(of: range.lowerBound)
            guard !range.isEmpty else { return start..<start }
            let next = marks.partitionPoint { $0.plain >= range.upperBound }
            let endsInEscape = next < marks.count && marks[next].plain == range.upperBound && !marks[next].isEmpty
            return start..<max(start, endsInEscape ? Int(marks[next].original) : origin(of: range.upperBound - 1) + 1)
        }

        /// Where in the original the byte at `offset` came from.
        func origin(of offset: Int) -> Int {
            var low = 0
            var high = marks.count
            while low < high {
                let middle: Int = (low + high) / 2
                if marks[middle].plain <= offset { low = middle + 1 } else { high = middle }
            }
            return low == 0 ? offset : offset + Int(marks[low - 1].original - marks[low - 1].plain)
        }
    }

    /// Those after which each byte can be traced to its own place, and so be masked.
    static let traceable: [Escaping] = allCases.filter { $0 != .folding && $0 != .encodedWord }

    /// Nil if nothing is escaped in this way.
    func undo(_ text: Text) -> Plain? {
        var plain = Plain()
        var copied = 0
        var index = 0
        while let sign = nextSign(in: text, from: index) {
            if index == 0 { plain.bytes.reserveCapacity(text.count) }
            plain.bytes += Text(rebasing: text[copied..<sign])
            copied = sign
            index = sign + 1
            let count = plain.bytes.count
            guard let end: Int = self == .folding ? index : decode(text, at: index, into: &plain.bytes) else {
                continue
            }
            copied = end
            index = end
            plain.marks.append(
                (
                    Int32(truncatingIfNeeded: plain.bytes.count), Int32(truncatingIfNeeded: end),
                    count == plain.bytes.count
                ))
        }
        guard !plain.marks.isEmpty else { return nil }
        plain.bytes += Text(rebasing: text[copied...])
        return plain
    }

    private func nextSign(in text: Text, from start: Int) -> Int? {
        switch self {
        case .backslash: text.offset(of: "\\", from: start)
        case .percent: text.offset(of: "%", from: start)
        case .entity: text.offset(of: "&", from: start)
        case .quotedPrintable: text.offset(of: "=", from: start)
        case .encodedWord: text.offset(of: "=?", from: start)
        case .colour: text.offset(of: "\u{1B}[", from: start)
        case .syslog: text.offset(of: "#0", from: start)
        case .emphasis: text.offset(of: "<", from: start)
        case .continuation: text.fold(from: start).map { $0 > start && text[$0 - 1] == 0x0D ? $0 - 1 : $0 }
        case .noBreakSpace: text.offset(of: "\u{A0}", from: start)
        case .seam: text[start...].firstIndex { $0.isAny(of: "<\"'") }
        case .folding: text[start...].firstIndex { $0.isSpace || $0 == 0 }
        }
    }

    private static func endOfEmphasis(in text: Text, at index: Int) -> Int? {
        guard let close = text[index...].prefix(120).firstIndex(of: UInt8(ascii: ">")) else { return nil }
        func isInWord(_ byte: UInt8) -> Bool { byte > 0x20 && !byte.isAny(of: "<>") }
        let closes = text[index] == UInt8(ascii: "/")
        let hasDigit =
            closes
            ? text[..<(index - 1)].suffix(64).reversed().prefix(while: isInWord).contains {
                $0.isDigit || $0 == UInt8(ascii: ":")
            }
            : text[(close + 1)...].prefix(64).prefix(while: isInWord).contains(where: \.isDigit)
        return hasDigit && text[(closes ? index + 1 : index)...].prefix(while: \.isLetter).isAny(of: emphases)
            ? close + 1 : nil
    }

    /// Appends what the escape after a sign stands for, and returns its end.
    private func decode(_ text: Text, at index: Int, into bytes: inout [UInt8]) -> Int? {
        if self == .noBreakSpace {
            bytes.append(0x20)
            return index + 1
        }
        guard index < text.count, text[index] < 0x80 else { return nil }
        let letter = text[index]
        if self == .colour {
            return text[(index + 1)...].prefix(32).firstIndex { !$0.isDigit && !$0.isAny(of: ";:?") }.map { $0 + 1 }
        }
        if self == .encodedWord { return EncodedWords.decode(text, from: index - 1, into: &bytes) }
        if self == .seam { return Seams.end(ofOneAt: index - 1, in: text) }
        // Perl's.
        if self == .backslash, text[index...].starts(with: "x{".utf8),
            let end = text[index...].prefix(9).firstIndex(of: UInt8(ascii: "}")),
            let point = UInt32(Array(text[index + 2..<end]).lossyText, radix: 16), point <= 0x10FFFF
        {
            bytes.append(codePoint: point)
            return end + 1
        }
        if self == .continuation { return letter == 0x0A ? index + 2 : index + 1 }
        if self == .emphasis { return Self.endOfEmphasis(in: text, at: index) }
        if self == .syslog {
            guard let byte = UInt8(Array(text[index...].prefix(3)).lossyText, radix: 8),
                [9, 10, 13, 27].contains(byte), index + 3 <= text.count
            else { return nil }
            bytes.append(byte)
            return index + 3
        }
        if self == .quotedPrintable, letter.isLineBreak {
            return text[index...].starts(with: "\r\n".utf8) ? index + 2 : index + 1
        }
        // INI files and format strings double the sign.
        if self == .percent, letter == UInt8(ascii: "%"), text.hexByte(at: index + 1) != nil { return index }
        if self == .percent || self == .quotedPrintable || (self == .backslash && letter == UInt8(ascii: "x")) {
            let start: Int = self == .backslash ? index + 1 : index
            guard let byte = text.hexByte(at: start) else { return nil }
            bytes.append(byte)
            return start + 2
        }
        if self == .backslash {
            if letter.lowercased == UInt8(ascii: "u"), let high = text.hexByte(at: index + 1),
                let low = text.hexByte(at: index + 3)
            {
                bytes.append(utf16Unit: UInt32(high) << 8 | UInt32(low))
                return index + 5
            }
            if letter.isDigit, let byte = UInt8(Array(text[index...].prefix(3)).lossyText, radix: 8) {
                bytes.append(byte)
                return min(index + 3, text.count)
            }
            bytes.append(text[index...].starts(with: "e[".utf8) ? 0x1B : letter.unescaped)
            return index + 1
        }
        if case let name = text[index...].prefix(6).prefix(while: \.isAlphanumeric),
            text[name.endIndex...].first == UInt8(ascii: ";"), let point = Self.entities[ArraySlice(name)]
        {
            bytes.append(codePoint: point)
            return name.endIndex + 1
        }
        guard letter == UInt8(ascii: "#"), let end: Int = text[index...].prefix(10).firstIndex(of: UInt8(ascii: ";"))
        else { return nil }
        let isHex = text[index + 1].lowercased == UInt8(ascii: "x")
        let digits: String = Array(text[index + (isHex ? 2 : 1)..<end]).lossyText
        guard let value = UInt32(digits, radix: isHex ? 16 : 10), value <= 0x10FFFF else { return nil }
        bytes.append(codePoint: value)
        return end + 1
    }
}

extension Text {
    /// The next line feed after which a blank goes on with the same line.
    func fold(from start: Int) -> Int? {
        var index = start
        while let end = offset(of: "\n", from: index), end + 1 < count {
            if self[end + 1].isBlank { return end }
            index = end + 1
        }
        return nil
    }
}
