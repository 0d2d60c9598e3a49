import FoundationEssentials

/// Base64, in the standard alphabet and the one for URLs.
package enum Base64 {
    private static let alphabet: [UInt8] = Array(
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/".utf8)
    private static let values: [Int8] = (0...UInt8.max).map { byte in
        Int8(alphabet.firstIndex(of: byte) ?? (byte == UInt8(ascii: "-") ? 62 : byte == UInt8(ascii: "_") ? 63 : -1))
    }

    /// Skips white space and needs no padding. Nil if there is any other character, or one after the padding.
    package static func decode(_ text: [UInt8]) -> [UInt8]? { text.withUnsafeBufferPointer(decode) }

    /// The six bytes that eight digits stand for, the first one highest.
    package static func number(of digits: UnsafeBufferPointer<UInt8>) -> UInt64 {
        values.withUnsafeBufferPointer { values in
            digits.prefix(8).reduce(0) { $0 << 6 | UInt64(truncatingIfNeeded: values[Int($1)]) & 63 }
        }
    }

    package static func decode(_ text: UnsafeBufferPointer<UInt8>) -> [UInt8]? {
        let values = values
        var bytes: [UInt8] = []
        bytes.reserveCapacity(text.count * 3 / 4)
        var pending: UInt32 = 0
        var bits: UInt32 = 0
        var isPadded = false
        for character in text {
            let value = values[Int(character)]
            if value >= 0, !isPadded {
                pending = pending &<< 6 | UInt32(value)
                bits += 6
                if bits >= 8 {
                    bits -= 8
                    bytes.append(UInt8(truncatingIfNeeded: pending &>> bits))
                }
            } else if character == UInt8(ascii: "=") {
                isPadded = true
            } else if !character.isSpace {
                return nil
            }
        }
        return bytes
    }

    package static func forURLs(_ digits: [UInt8]) -> [UInt8] {
        digits.map {
            switch Unicode.Scalar($0) {
            case "+": UInt8(ascii: "-")
            case "/": UInt8(ascii: "_")
            default: $0
            }
        }
    }

    /// In the standard alphabet, with padding.
    package static func encode(_ bytes: [UInt8]) -> [UInt8] { Array(Data(bytes).base64EncodedData()) }
}
