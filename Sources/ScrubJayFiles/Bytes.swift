import CScrubJayShim
import Glibc

extension Sequence<UInt8> {
    /// The bytes in lower-case hexadecimal.
    package var hex: String {
        let digits: [UInt8] = Array("0123456789abcdef".utf8)
        return String(decoding: flatMap { [digits[Int($0 >> 4)], digits[Int($0 & 15)]] }, as: UTF8.self)
    }
}

extension [UInt8] {
    package init?(hex: String) {
        let digits: [Int] = hex.utf8.compactMap { Character(Unicode.Scalar($0)).hexDigitValue }
        guard digits.count == hex.utf8.count, digits.count.isMultiple(of: 2) else { return nil }
        self = stride(from: 0, to: digits.count, by: 2).map { UInt8(digits[$0] << 4 | digits[$0 + 1]) }
    }

    /// Bytes from the kernel's cryptographic generator.
    package static func random(count: Int) throws -> [UInt8] {
        var bytes: [UInt8] = [UInt8](repeating: 0, count: count)
        try bytes.withUnsafeMutableBytes { try $0.fillWithRandom() }
        return bytes
    }

    /// UTF-8 text in Unicode's composed form, NFC. Other bytes stay as they are.
    package var composed: [UInt8] {
        guard contains(where: { $0 >= 0x80 }), let text: String = String(validating: self, as: UTF8.self) else {
            return self
        }
        var bytes: [UInt8] = []
        bytes.reserveCapacity(count * 3)
        text._withNFCCodeUnits { bytes.append($0) }
        return bytes
    }

    /// The bytes as text, with `\xNN` for what is not UTF-8 and, for a terminal, for what it would act on.
    package func escaped(forTerminal: Bool) -> String {
        if allSatisfy({ $0 >= 0x20 && $0 < 0x7F }) { return String(decoding: self, as: UTF8.self) }
        var text: String = ""
        var index: Int = 0
        while index < count {
            let lead: UInt8 = self[index]
            let length: Int = Swift.min(lead < 0xC0 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4, count - index)
            let scalar: Unicode.Scalar? = String(validating: self[index..<index + length], as: UTF8.self)?
                .unicodeScalars.first
            if let scalar, !forTerminal || !(scalar.properties.isBidiControl || scalar.isControl) {
                text.unicodeScalars.append(scalar)
                index += length
            } else {
                text += "\\x" + [lead].hex
                index += 1
            }
        }
        return text
    }
}

extension Unicode.Scalar {
    fileprivate var isControl: Bool { value < 0x20 || (0x7F...0x9F).contains(value) || value | 1 == 0x2029 }
}

extension String {
    /// The text with everything that a terminal would act on escaped.
    package var printable: String { Array(utf8).escaped(forTerminal: true) }
}

extension UnsafeMutableRawBufferPointer {
    package func fillWithRandom() throws {
        guard let start: UnsafeMutableRawPointer = baseAddress else { return }
        var done: Int = 0
        while done < count {
            done += try systemCall("get random bytes") { scrubjay_random(start + done, count - done) }
        }
    }
}

extension UnsafeRawBufferPointer {
    package func isEqual(to other: UnsafeRawBufferPointer) -> Bool {
        guard let mine: UnsafeRawPointer = baseAddress, let theirs: UnsafeRawPointer = other.baseAddress else {
            return count == other.count
        }
        return count == other.count && memcmp(mine, theirs, count) == 0
    }
}
