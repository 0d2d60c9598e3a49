import CScrubJayShim
import Glibc

extension Sequence<UInt8> {
    /// The bytes in lower-case hexadecimal.
    package var hex: String { String(decoding: hexDigits(uppercase: false), as: UTF8.self) }

    @inlinable package func hexDigits(uppercase: Bool) -> [UInt8] {
        let ten = UInt8(ascii: uppercase ? "A" : "a")
        func digit(_ value: UInt8) -> UInt8 { value < 10 ? UInt8(ascii: "0") + value : ten + value - 10 }
        var digits: [UInt8] = []
        digits.reserveCapacity(2 * underestimatedCount)
        for byte in self {
            digits.append(digit(byte >> 4))
            digits.append(digit(byte & 15))
        }
        return digits
    }
}

extension [UInt8] {
    package init?(hex: String) {
        let digits = hex.utf8.compactMap { Character(Unicode.Scalar($0)).hexDigitValue }
        guard digits.count == hex.utf8.count, digits.count.isMultiple(of: 2) else { return nil }
        self = stride(from: 0, to: digits.count, by: 2).map { UInt8(digits[$0] << 4 | digits[$0 + 1]) }
    }

    /// How often the byte occurs among the first `limit`.
    /// The bytes of a C string, in any encoding.
    package init(cString start: UnsafePointer<CChar>) {
        self.init(UnsafeRawBufferPointer(start: start, count: strlen(start)))
    }

    package func count(of byte: UInt8, upTo limit: Int = .max) -> Int {
        withUnsafeBytes { bytes in
            guard var start = bytes.baseAddress else { return 0 }
            let end = start + Swift.min(count, limit)
            var found = 0
            while let next = memchr(start, Int32(byte), end - start) {
                start = UnsafeRawPointer(next) + 1
                found += 1
            }
            return found
        }
    }

    /// Bytes from the kernel's cryptographic generator.
    package static func random(count: Int) throws -> [UInt8] {
        var bytes = [UInt8](repeating: 0, count: count)
        try bytes.withUnsafeMutableBytes { try $0.fillWithRandom() }
        return bytes
    }

    /// The bytes as text, with `\xNN` for what is not UTF-8 and, for a terminal, for what it would act on.
    package func escaped(forTerminal: Bool) -> String {
        if allSatisfy({ $0 >= 0x20 && $0 < 0x7F }) { return String(decoding: self, as: UTF8.self) }
        var text = ""
        var index = 0
        while index < count {
            let lead = self[index]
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
        guard let start = baseAddress else { return }
        var done = 0
        while done < count {
            done += try systemCall("get random bytes") { scrubjay_random(start + done, count - done) }
        }
    }
}

extension UnsafeRawBufferPointer {
    package func isEqual(to other: UnsafeRawBufferPointer) -> Bool {
        guard let mine = baseAddress, let theirs = other.baseAddress else {
            return count == other.count
        }
        return count == other.count && memcmp(mine, theirs, count) == 0
    }
}

extension UnsafeBufferPointer<UInt8> {
    package func offset(of literal: StaticString, from start: Int) -> Int? {
        offset(of: Self(start: literal.utf8Start, count: literal.utf8CodeUnitCount), from: start)
    }

    /// Where `part` first occurs at or after `start`.
    package func offset(of part: Self, from start: Int) -> Int? {
        guard let base = baseAddress, let first = part.first else { return nil }
        var index = start
        while index + part.count <= count {
            guard let found = memchr(base + index, Int32(first), count - part.count - index + 1) else { return nil }
            index = UnsafeRawPointer(found) - UnsafeRawPointer(base)
            if self[index + part.count - 1] == part[part.count - 1], self[index...].starts(with: part) { return index }
            index += 1
        }
        return nil
    }
}

extension [UInt8] {
    /// Shannon's, in bits for each byte.
    package var entropy: Double {
        Dictionary(grouping: self) { $0 }.values.reduce(0) { sum, same in
            let share = Double(same.count) / Double(count)
            return sum - share * log2(share)
        }
    }
}

extension Int64 {
    package func addingClamped(_ other: Int64) -> Int64 {
        addingReportingOverflow(other).overflow ? .max : self + other
    }
}
