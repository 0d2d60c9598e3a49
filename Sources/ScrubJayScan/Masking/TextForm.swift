import ScrubJayFormats

/// What a stand-in keeps of a text: where it has letters and digits, their case, and its punctuation.
struct TextForm {
    /// Until it is filled, it has `a`, `A` or `0` in each open place.
    private(set) var bytes: [UInt8]
    /// How many texts have this form.
    let room: Double
    private let open: Range<Int>
    /// How many digits may stand for an `a`: 16, 24 or 26.
    private let letters: UInt64

    init(of value: UnsafeBufferPointer<UInt8>) {
        let isBytes = value.count >= 2 && value[1] == UInt8(ascii: "x") && value[0].isAny(of: "\\0")
        let isUUID = value.count == 36 && Shape(value).isUUID
        let isHex =
            isBytes || isUUID
            || (value.count >= 12 && value.allSatisfy { $0.hexValue != nil || $0.isAny(of: ":-") }
                && value.contains { $0.isLetter })
        // The end of an e-mail address says that it is none.
        let ending = value.contains(UInt8(ascii: "@")) ? value.reversed().prefix(while: \.isLetter).count : 0
        let start = isBytes ? 2 : 0
        // One or two letters may need the whole alphabet to stay distinct.
        let letters: UInt64 = isHex ? 16 : value.count > 2 ? 24 : 26
        var (room, end): (Double, Int) = (1, 0)
        bytes = Array(unsafeUninitializedCapacity: value.count) { form, count in
            for index in value.indices where value[index] & 0xC0 != 0x80 {
                let byte = value[index]
                if index < start || index >= value.count - ending {
                    form[end] = index < start ? byte : UInt8(ascii: "x")
                } else if isUUID, index == 14 || index == 19 {
                    // MariaDB refuses a UUID whose version and variant are unknown.
                    form[end] = UInt8(ascii: index == 14 ? "4" : "8")
                } else if byte.isAlphanumeric || byte >= 0x80 {
                    form[end] = byte.isUppercase ? 0x41 : byte.isDigit && !isHex ? 0x30 : 0x61
                    room *= form[end] == 0x30 ? 10 : Double(letters)
                } else {
                    form[end] = byte < 0x20 || byte.isAny(of: "\"'\\") ? 0x5F : byte
                }
                end += 1
            }
            count = end
        }
        open = start..<max(start, end - ending)
        self.room = room
        self.letters = letters
    }

    /// Each number below the room gives another text, and the seed says which. Returns what is left of a greater one.
    @discardableResult
    mutating func fill(with number: UInt64, seed: Int) -> UInt64 {
        var (rest, spread): (UInt64, UInt64) = (number, UInt64(UInt(bitPattern: seed)))
        bytes.withUnsafeMutableBufferPointer { [open, letters] bytes in
            for index in open.reversed() where bytes[index] == 0x30 || bytes[index].lowercased == 0x61 {
                let size = bytes[index] == 0x30 ? 10 : letters
                spread &+= 0x9E37_79B9_7F4A_7C15
                let product = spread.multipliedFullWidth(by: 0xBF58_476D_1CE4_E5B9)
                let (next, own) = rest == 0 ? (0, 0) : rest.quotientAndRemainder(dividingBy: size)
                let sum = own + (product.high ^ product.low).multipliedFullWidth(by: size).high
                bytes[index] = Self.character(UInt8(sum < size ? sum : sum - size), among: size, like: bytes[index])
                rest = next
            }
        }
        return rest
    }

    /// The 24 letters are without `k` and `p`, so that chance does not spell `pw`, `pin` or `key`, which would be a finding.
    private static func character(_ digit: UInt8, among size: UInt64, like first: UInt8) -> UInt8 {
        switch size {
        case 16: digit < 10 ? 0x30 + digit : first + digit - 10
        case 24: first + digit + (digit >= 10 ? 1 : 0) + (digit >= 14 ? 1 : 0)
        default: first + digit
        }
    }
}
