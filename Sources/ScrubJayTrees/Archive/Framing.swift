import ScrubJayFiles
import ScrubJayFormats

/// The formats in which each member is a header, its content as it is, and padding.
enum Framing: Sendable {
    case tar, ar
    /// cpio with its numbers in hexadecimal or in octal.
    case newCPIO, oldCPIO

    init?(head: [UInt8]) {
        if head.starts(with: "!<arch>\n".utf8) {
            self = .ar
        } else if head.starts(with: "07070".utf8), head.count >= 76, head.prefix(76).allSatisfy({ $0.hexValue != nil })
        {
            self = head[5] == UInt8(ascii: "7") ? .oldCPIO : .newCPIO
        } else if head.count >= 512, head[148].isDigit || head[148].isBlank, TarHeader.isSound(head) {
            self = .tar
        } else {
            return nil
        }
    }

    var alignment: Int {
        switch self {
        case .tar: 512
        case .ar: 2
        case .newCPIO: 4
        case .oldCPIO: 1
        }
    }

    func padding(at offset: Int64) -> [UInt8] {
        [UInt8](repeating: self == .ar ? UInt8(ascii: "\n") : 0, count: Int(-offset & Int64(alignment - 1)))
    }

    /// A member's header for new content. Nil if the header does not say the old size where it should.
    func header(_ old: [UInt8], size: Int64, for content: ByteSource) throws -> [UInt8]? {
        var header = old
        func resize(at offset: Int, width: Int, radix: Int) -> Bool {
            guard offset >= 0, offset + width <= header.count,
                header.number(in: offset..<offset + width, radix: radix) == size
            else { return false }
            return header.put(content.size, in: offset..<offset + width, radix: radix, isLeftAligned: self == .ar)
        }
        switch self {
        case .tar: return TarHeader(old).resized(from: size, to: content.size)
        case .ar: return resize(at: old.count - 12, width: 10, radix: 10) ? header : nil
        case .oldCPIO: return resize(at: 65, width: 11, radix: 8) ? header : nil
        case .newCPIO:
            guard resize(at: 54, width: 8, radix: 16), header.count >= 110 else { return nil }
            var sum: UInt32 = 0
            if header[5] == UInt8(ascii: "2") { try content.forEachPiece { sum = $0.reduce(sum) { $0 &+ UInt32($1) } } }
            return header.put(Int64(sum), in: 102..<110, radix: 16) ? header : nil
        }
    }
}

extension [UInt8] {
    /// The digits in a field, between blanks or zero bytes.
    func number(in field: Range<Int>, radix: Int) -> Int64? {
        Int64(Array(self[field].drop(while: \.isBlank).prefix { $0 > 0x20 }).lossyText, radix: radix)
    }

    /// Returns whether the number fits.
    mutating func put(_ number: Int64, in field: Range<Int>, radix: Int, isLeftAligned: Bool = false) -> Bool {
        let digits = Array(String(number, radix: radix, uppercase: true).utf8)
        guard digits.count <= field.count else { return false }
        let filler = [UInt8](repeating: UInt8(ascii: isLeftAligned ? " " : "0"), count: field.count - digits.count)
        replaceSubrange(field, with: isLeftAligned ? digits + filler : filler + digits)
        return true
    }
}
