import ScrubJayFiles
import ScrubJayFormats
import Synchronization

/// Stand-ins for the cells of a column. Each has the form of its value: letters for letters, digits for digits, and the same
/// punctuation. So it fits the column's type, its width and most of its checks. Equal values get the same, and others another.
package final class ColumnMasks: Sendable {
    /// A value with room for this many stand-ins gets one by its keyed hash. The others are counted, which takes memory.
    private static let roomy: Double = 0x1p62
    /// The ranges that numbers stay in, so that they fit any type which their value did.
    private static let bounds: [UInt64] = {
        let tens: [UInt64] = Array(sequence(first: 10) { $0 < .max / 10 ? $0 * 10 : nil })
        let twos: [UInt64] = [7, 8, 15, 16, 23, 24, 31, 32, 63].map { 1 << $0 }
        return ([0] + tens + twos).sorted()
    }()

    private struct State {
        /// By a value's hash, in many tables so that growing one needs little room.
        var numbers: [[Int: UInt32]] = Array(repeating: [:], count: 256)
        var counts: [Int: UInt32] = [:]
    }

    private let key: UInt64 = .random(in: .min ... .max)
    private let state: Mutex<State> = Mutex(State())

    /// It has no quote, backslash or control character, apart from the start of PostgreSQL's bytes.
    package func standIn(for value: [UInt8]) -> [UInt8] {
        let sign = value.first == UInt8(ascii: "-") ? 1 : 0
        let digits = value.dropFirst(sign)
        if digits.first != UInt8(ascii: "0") || digits.count == 1, digits.count < 20, digits.allSatisfy(\.isDigit),
            let number = UInt64(Array(digits).lossyText)
        {
            return Array(value.prefix(sign)) + String(standIn(for: number, isNegative: sign == 1)).utf8
        }
        // A number keeps its exponent, which its type has room for.
        if let mark = value.firstIndex(where: { $0.isAny(of: "eE") }),
            value.dropFirst(mark + 1).first?.isAny(of: "+-") == true,
            Double(value.lossyText) != nil
        {
            return standIn(forText: Array(value[..<mark])) + value[mark...]
        }
        if let time = standIn(forTime: value) { return time }
        if value.first?.isAny(of: "{[") == true, value.last?.isAny(of: "]}") == true {
            return [value[0], value[0] + 2]
        }
        let octets = value.count <= 15 && value.first?.isDigit == true ? value.split(separator: UInt8(ascii: ".")) : []
        if octets.count == 4, octets.allSatisfy({ UInt8(Array($0).lossyText) != nil }) {
            let number = count(value, among: 4)
            return Array("10.\(number >> 16 & 255).\(number >> 8 & 255).\(number & 255)".utf8)
        }
        return standIn(forText: value)
    }

    private func hash(_ bytes: [UInt8], round: Int = 0) -> Int {
        var hasher = Hasher()
        hasher.combine(key &+ UInt64(round))
        bytes.withUnsafeBytes { hasher.combine(bytes: $0) }
        return hasher.finalize()
    }

    /// How many other values of its kind were met before it.
    private func count(_ value: [UInt8], among kind: Int) -> UInt64 {
        let id = hash(value)
        return state.withLock { state in
            if let known = state.numbers[id & 255][id] { return UInt64(known) }
            let number = state.counts[kind, default: 0]
            state.counts[kind] = number &+ 1
            state.numbers[id & 255][id] = number
            return UInt64(number)
        }
    }

    /// Databases give 0 a meaning, so it stays.
    private func standIn(for number: UInt64, isNegative: Bool) -> UInt64 {
        let index = Self.bounds.partitionPoint { $0 > number }
        guard number > 0 else { return 0 }
        let range = max(1, Self.bounds[index - 1])..<Self.bounds[index]
        let kind = hash([], round: 2 * index + (isNegative ? 1 : 0) + 8)
        let size = range.upperBound - range.lowerBound
        return range.lowerBound
            + (UInt64(kind.magnitude) % size + count(Array("\(isNegative)\(number)".utf8), among: kind)) % size
    }

    /// A date, a time of day, or both, with what follows them kept.
    private func standIn(forTime value: [UInt8]) -> [UInt8]? {
        guard value.first?.isDigit == true, value.count >= 8 else { return nil }
        let form = value.prefix(19).map { $0.isDigit ? UInt8(ascii: "0") : $0 == UInt8(ascii: "T") ? 0x20 : $0 }
            .lossyText
        guard let known = ["0000-00-00 00:00:00", "0000-00-00", "00:00:00"].firstIndex(where: form.hasPrefix),
            known != 1 || value.count == 10,
            value.dropFirst(known == 2 ? 8 : 19).allSatisfy({ $0.isDigit || $0.isAny(of: ".:+-Z") }), value.count <= 35
        else { return nil }
        // All lie between 1971 and 2037, as MySQL's timestamps must.
        let seconds = 31_536_000 + Int(count(value, among: known)) * (known == 1 ? 86_400 : 1) % 2_082_672_000
        let fields = CalendarTime.fields(secondsSince1970: seconds).map { $0 < 10 ? "0\($0)" : "\($0)" }
        let (date, time) = (
            Array(fields[..<3].joined(separator: "-").utf8), Array(fields[3..<6].joined(separator: ":").utf8)
        )
        return known == 0 ? date + [value[10]] + time + value[19...] : known == 1 ? date : time + value[8...]
    }

    private func standIn(forText value: [UInt8]) -> [UInt8] {
        let isBytes = value.starts(with: "\\x".utf8) || value.starts(with: "0x".utf8)
        let isHex =
            isBytes
            || (value.count >= 12 && value.allSatisfy { $0.hexValue != nil || $0.isAny(of: ":-") }
                && value.contains { $0.isLetter } || Shape(value).isUUID)
        // The end of an e-mail address says that it is none.
        let ending = value.contains(UInt8(ascii: "@")) ? value.reversed().prefix(while: \.isLetter).count : 0
        let start = isBytes ? 2 : 0
        var result = Array(value[..<start])
        var slots: [(index: Int, size: UInt64)] = []
        result.reserveCapacity(value.count)
        slots.reserveCapacity(value.count)
        for byte in value[start..<value.count - ending] where byte & 0xC0 != 0x80 {
            let size: UInt64 =
                isHex && byte.hexValue != nil ? 16 : byte.isDigit ? 10 : byte.isLetter || byte >= 0x80 ? 26 : 0
            if size > 0 { slots.append((result.count, size)) }
            result.append(
                size > 0
                    ? (byte.isUppercase ? 0x41 : byte.isDigit && !isHex ? 0x30 : 0x61)
                    : byte < 0x20 || byte.isAny(of: "\"'\\") ? 0x5F : byte)
        }
        result += repeatElement(UInt8(ascii: "x"), count: ending)
        // Values that differ only in case are equal to some databases, so their stand-ins differ in nothing else.
        let folded = value.map(\.lowercased)
        let room = slots.reduce(1.0) { min(Self.roomy, $0 * Double($1.size)) }
        let kind = hash(result.map(\.lowercased), round: 1)
        var rest = room < Self.roomy ? count(folded, among: kind) : UInt64(UInt(bitPattern: hash(folded)))
        // A counted one begins somewhere else than at the first stand-in of its form.
        var filler = SplitMix(state: UInt64(UInt(bitPattern: room < Self.roomy ? kind : hash(folded, round: 2))))
        for (index, size) in slots.reversed() {
            let digit = UInt8((rest % size + filler.next() % size) % size)
            rest /= size
            result[index] =
                size == 16 ? (digit < 10 ? 0x30 + digit : result[index] + digit - 10) : result[index] + digit
        }
        return room < Self.roomy && rest > 0 ? result + String(rest, radix: 36).utf8 : result
    }
}

/// Spreads a seed over many digits.
private struct SplitMix {
    var state: UInt64

    mutating func next() -> UInt64 {
        state &+= 0x9E37_79B9_7F4A_7C15
        let product = state.multipliedFullWidth(by: 0xBF58_476D_1CE4_E5B9)
        return product.high ^ product.low
    }
}
