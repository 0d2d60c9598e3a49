/// The text of a property list's numbers and dates.
enum PlistScalar {
    /// Days from 0000-03-01 to 2001-01-01, which is where a property list's time begins.
    private static let epoch: Int = 730_791

    static func integer(_ text: [UInt8]) -> Int128? {
        let sign: Int = text.first?.isAny(of: "+-") == true ? 1 : 0
        guard text.dropFirst(sign).prefix(2).map(\.lowercased) == [0x30, 0x78] else { return Int128(text.lossyText) }
        return Int128((Array(text[..<sign]) + text[(sign + 2)...]).lossyText, radix: 16)
    }

    static func real(_ text: [UInt8]) -> Double? { text.contains(0) ? nil : Double(text.lossyText) }

    /// ISO 8601, to the second. A time outside the years 1 to 9999 stays a number.
    static func text(date seconds: Double) -> [UInt8] {
        guard seconds >= -63_113_904_000, seconds < 252_423_993_600 else { return Array(seconds.description.utf8) }
        let (days, time): (Int, Int) = (Int(seconds.rounded(.down)) + epoch * 86400)
            .quotientAndRemainder(dividingBy: 86400)
        var year: Int = days / 366
        while daysBefore(year: year + 1) <= days { year += 1 }
        let day: Int = days - daysBefore(year: year)
        let month: Int = (5 * day + 2) / 153
        let fields: [(value: Int, width: Int, suffix: String)] = [
            (year + month / 10, 4, "-"), ((month + 2) % 12 + 1, 2, "-"), (day - (153 * month + 2) / 5 + 1, 2, "T"),
            (time / 3600, 2, ":"), (time / 60 % 60, 2, ":"), (time % 60, 2, "Z"),
        ]
        return fields.flatMap { (String("000\($0.value)".suffix($0.width)) + $0.suffix).utf8 }
    }

    static func date(_ text: [UInt8]) -> Double? {
        let fields: [Int] = text.split { !$0.isDigit }.compactMap { UInt16(Array($0).lossyText) }.map(Int.init)
        guard text.last == 0x5A, fields.count == 6 else { return real(text) }
        let year: Int = fields[0] - (fields[1] < 3 ? 1 : 0)
        let days: Int = daysBefore(year: year) + (153 * ((fields[1] + 9) % 12) + 2) / 5 + fields[2] - 1 - epoch
        return Double(days * 86400 + fields[3] * 3600 + fields[4] * 60 + fields[5])
    }

    /// Years begin in March here, so that a leap day is a year's last.
    private static func daysBefore(year: Int) -> Int { year * 365 + year / 4 - year / 100 + year / 400 }
}
