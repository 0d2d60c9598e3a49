import ScrubJayFiles

/// The text of a property list's numbers and dates.
enum PlistScalar {
    /// The seconds from 1970 to 2001, which is where a property list's time begins.
    private static let epoch: Int = 978_307_200

    static func integer(_ text: [UInt8]) -> Int128? {
        let sign: Int = text.first?.isAny(of: "+-") == true ? 1 : 0
        guard text.dropFirst(sign).prefix(2).map(\.lowercased) == [UInt8(ascii: "0"), UInt8(ascii: "x")] else {
            return Int128(text.lossyText)
        }
        return Int128((Array(text[..<sign]) + text[(sign + 2)...]).lossyText, radix: 16)
    }

    static func real(_ text: [UInt8]) -> Double? { text.contains(0) ? nil : Double(text.lossyText) }

    /// ISO 8601, to the second. A time outside the years 1 to 9999 stays a number.
    static func text(date seconds: Double) -> [UInt8] {
        guard seconds >= -63_113_904_000, seconds < 252_423_993_600 else { return Array(seconds.description.utf8) }
        let fields = CalendarTime.fields(secondsSince1970: Int(seconds.rounded(.down)) + epoch)
        return zip(fields, [(4, "-"), (2, "-"), (2, "T"), (2, ":"), (2, ":"), (2, "Z")]).flatMap { value, form in
            (String("000\(value)".suffix(form.0)) + form.1).utf8
        }
    }

    static func date(_ text: [UInt8]) -> Double? {
        let fields = text.split { !$0.isDigit }.compactMap { UInt16(Array($0).lossyText) }
        guard text.last == UInt8(ascii: "Z"), let seconds = CalendarTime.secondsSince1970(fields) else {
            return real(text)
        }
        return Double(seconds - epoch)
    }
}
