import ScrubJayFiles
import ScrubJayFormats

/// An alphabet in which a fixed number of digits stands for a fixed number of bytes, the first one highest.
final class Radix: Sendable {
    private static let capitals: String = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

    static let hexadecimal: Radix = Radix("0123456789abcdef", or: "0123456789ABCDEF", digits: 2, bytes: 1)
    static let base32: Radix = Radix(capitals + "234567", digits: 8, bytes: 5)
    static let uuencode: Radix = Radix(ascii(0x20...0x5F), or: "`", digits: 4, bytes: 3)
    /// Adobe's, git's and ZeroMQ's.
    static let base85: [Radix] = [
        ascii(0x21...0x75), "0123456789" + capitals + capitals.lowercased() + "!#$%&()*+-;<=>?@^_`{|}~",
        "0123456789" + capitals.lowercased() + capitals + ".-:+=^!/*?&<>()[]{}@%$#",
    ].map { Radix($0, digits: 5, bytes: 4) }

    static var git: Radix { base85[1] }

    private let alphabet: [UInt8]
    private let values: [Int8]
    private let digitCount: Int
    let byteCount: Int

    private init(_ alphabet: String, or other: String = "", digits: Int, bytes: Int) {
        var values = [Int8](repeating: -1, count: 256)
        for spelling in [alphabet, other] {
            for (value, digit) in spelling.utf8.enumerated() { values[Int(digit)] = Int8(value) }
        }
        self.alphabet = Array(alphabet.utf8)
        self.values = values
        digitCount = digits
        byteCount = bytes
    }

    private static func ascii(_ range: ClosedRange<UInt8>) -> String { Array(range).lossyText }

    /// It passes over white space, and ends before the first other character that is no digit.
    func decode(_ text: some Sequence<UInt8>) -> [UInt8]? {
        var bytes: [UInt8] = []
        bytes.reserveCapacity(text.underestimatedCount / digitCount * byteCount + byteCount)
        var number: UInt64 = 0
        var count = 0
        func flush() {
            // A last group that is cut short is filled up with the highest digit.
            for _ in count..<digitCount { number = number * UInt64(alphabet.count) + UInt64(alphabet.count - 1) }
            let kept = count * byteCount / digitCount
            for index in 0..<kept { bytes.append(UInt8(truncatingIfNeeded: number >> (8 * (byteCount - 1 - index)))) }
            number = 0
            count = 0
        }
        for character in text {
            let value = values[Int(character)]
            if value >= 0 {
                number = number * UInt64(alphabet.count) + UInt64(value)
                count += 1
                if count == digitCount { flush() }
            } else if character == UInt8(ascii: "z"), alphabet.count == 85, count == 0 {
                bytes += [0, 0, 0, 0]
            } else if !character.isSpace {
                break
            }
        }
        flush()
        return bytes.isEmpty ? nil : bytes
    }

    /// The digits of the groups that lie wholly within the bytes, once the first `skipped` are left out.
    func encode(wholeGroupsOf bytes: [UInt8], skipping skipped: Int) -> [UInt8] {
        stride(from: skipped, through: bytes.count - byteCount, by: byteCount).flatMap { start in
            let number = bytes[start..<start + byteCount].reduce(0) { $0 << 8 | Int($1) }
            let rests = sequence(first: number) { [base = alphabet.count] in $0 / base }.prefix(digitCount)
            return rests.map { alphabet[$0 % alphabet.count] }.reversed()
        }
    }

    func isDigit(_ character: UInt8) -> Bool { values[Int(character)] >= 0 }

    func isDigit(_ character: UInt8, among range: ClosedRange<Int8>) -> Bool { range.contains(values[Int(character)]) }

    /// What the group of digits at this offset stands for. Nil if there is none.
    @inline(__always) func group(in text: Text, at offset: Int) -> UInt64? {
        guard offset >= 0, offset + digitCount <= text.count else { return nil }
        var number: UInt64 = 0
        for index in offset..<offset + digitCount {
            let value = values[Int(text[index])]
            guard value >= 0 else { return nil }
            number = number &* UInt64(alphabet.count) &+ UInt64(value)
        }
        return number
    }
}
