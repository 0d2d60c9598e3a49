import ScrubJayFormats

/// What a stand-in keeps of a text: where it has letters and digits, their case, and its punctuation.
struct TextForm {
    /// Their places in the alphabet. Without these two, chance does not spell `pw`, `pin` or `key`, which would be a finding.
    private static let quietLetters: [UInt8] = (0..<26).filter { !($0 + 0x61).isAny(of: "kp") }
    private static let allLetters: [UInt8] = Array(0..<26)

    /// Until it is filled, it has `a`, `A` or `0` in each open place.
    private(set) var bytes: [UInt8]
    private let open: Range<Int>
    private let isHex: Bool
    private let letters: [UInt8]

    init(of value: [UInt8]) {
        let isBytes = value.count >= 2 && value[1] == UInt8(ascii: "x") && value[0].isAny(of: "\\0")
        let isUUID = value.count == 36 && Shape(value).isUUID
        let isHex =
            isBytes || isUUID
            || (value.count >= 12 && value.allSatisfy { $0.hexValue != nil || $0.isAny(of: ":-") }
                && value.contains { $0.isLetter })
        // The end of an e-mail address says that it is none.
        let ending = value.contains(UInt8(ascii: "@")) ? value.reversed().prefix(while: \.isLetter).count : 0
        let start = isBytes ? 2 : 0
        bytes = Array(unsafeUninitializedCapacity: value.count) { form, count in
            for (index, byte) in value.enumerated() where byte & 0xC0 != 0x80 {
                let isOpen = byte.isAlphanumeric || byte >= 0x80
                form[count] =
                    index < start
                    ? byte
                    : index >= value.count - ending
                        ? UInt8(ascii: "x")
                        : isOpen
                            ? (byte.isUppercase ? 0x41 : byte.isDigit && !isHex ? 0x30 : 0x61)
                            : byte < 0x20 || byte.isAny(of: "\"'\\") ? 0x5F : byte
                count += 1
            }
        }
        open = start..<max(start, bytes.count - ending)
        // MariaDB refuses a UUID whose version and variant are unknown.
        if isUUID { (bytes[14], bytes[19]) = (UInt8(ascii: "4"), UInt8(ascii: "8")) }
        self.isHex = isHex
        // One or two letters may need the whole alphabet to stay distinct.
        letters = value.count > 2 ? Self.quietLetters : Self.allLetters
    }

    /// How many texts have this form.
    var room: Double { open.reduce(1.0) { $0 * Double(choices(for: bytes[$1])) } }

    /// Each number below the room gives another text, and the seed says which. Returns what is left of a greater one.
    @discardableResult
    mutating func fill(with number: UInt64, seed: Int) -> UInt64 {
        var (rest, spread): (UInt64, UInt64) = (number, UInt64(UInt(bitPattern: seed)))
        for index in open.reversed() {
            let size = choices(for: bytes[index])
            guard size > 1 else { continue }
            spread &+= 0x9E37_79B9_7F4A_7C15
            let product = spread.multipliedFullWidth(by: 0xBF58_476D_1CE4_E5B9)
            let sum = rest % size + (product.high ^ product.low).multipliedFullWidth(by: size).high
            let digit = UInt8(sum < size ? sum : sum - size)
            rest /= size
            let step = size == 10 ? digit : size == 16 ? digit &- 10 : letters[Int(digit)]
            bytes[index] = size == 16 && digit < 10 ? 0x30 + digit : bytes[index] + step
        }
        return rest
    }

    private func choices(for byte: UInt8) -> UInt64 {
        byte == 0x30 ? 10 : byte | 0x20 != 0x61 ? 1 : isHex ? 16 : UInt64(letters.count)
    }
}
