import ScrubJayFiles
import ScrubJayFormats
import Synchronization

/// Stand-ins for the cells of a column. Each has the form of its value: letters for letters, digits for digits, and the same
/// punctuation. So it fits the column's type, its width and most of its checks. Equal values get the same, and others another.
final class ColumnMasks: Sendable {
    /// A value with room for this many stand-ins gets one by its keyed hash. The others are counted, which takes memory.
    private static let roomy: Double = 0x1p59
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
        var passedOver: [Int: UInt32] = [:]
    }

    private let key: UInt64 = .random(in: .min ... .max)
    private let state: Mutex<State> = Mutex(State())
    private let slots: Mutex<ValueSlots> = Mutex(ValueSlots())

    /// It has no quote, backslash or control character, apart from the start of PostgreSQL's bytes.
    func standIn(for value: [UInt8]) -> [UInt8] {
        // To a database, blanks at the end are padding.
        if value.last == 0x20, let last = value.lastIndex(where: { $0 != 0x20 }) {
            return standIn(for: Array(value[...last])) + value[(last + 1)...]
        }
        if let first = value.first(where: { !$0.isSpace }), first.isAny(of: "{["),
            value.trimmed.last?.isAny(of: "]}") == true
        {
            return [first, first + 2]
        }
        let mayBeFigures = value.first?.isDigit == true || value.first == UInt8(ascii: "-")
        let figures =
            mayBeFigures ? standIn(forNumber: value) ?? standIn(forTime: value) ?? standIn(forLocalDate: value) : nil
        return figures ?? standIn(forAddress: value) ?? standIn(forText: value)
    }

    /// Zeros at the end of a fraction stay, so that `5.00` and `5` are still equal.
    private func standIn(forNumber value: [UInt8]) -> [UInt8]? {
        let sign = value.prefix(value.first == UInt8(ascii: "-") ? 1 : 0)
        let whole = value[sign.endIndex...].prefix(while: \.isDigit)
        let rest = value[whole.endIndex...]
        // A number keeps its exponent, which its type has room for.
        if let mark = rest.firstIndex(where: { $0.isAny(of: "eE") }),
            rest[(mark + 1)...].first?.isAny(of: "+-") == true,
            Double(value.lossyText) != nil
        {
            return standIn(forText: Array(value[..<mark])) + value[mark...]
        }
        guard rest.isEmpty || (rest.first == UInt8(ascii: ".") && rest.dropFirst().allSatisfy(\.isDigit)),
            let new = standIn(forDigits: whole, isNegative: !sign.isEmpty)
        else { return nil }
        guard let last = rest.dropFirst().lastIndex(where: { $0 != UInt8(ascii: "0") }) else {
            return sign + new + rest
        }
        // Read backwards, a fraction is a number that begins with no zero.
        return standIn(forDigits: Array(rest[...last].dropFirst().reversed())[...], isNegative: false).map {
            sign + new + ".".utf8 + $0.reversed() + rest[(last + 1)...]
        }
    }

    private func standIn(forDigits digits: ArraySlice<UInt8>, isNegative: Bool) -> [UInt8]? {
        guard digits.first != UInt8(ascii: "0") || digits.count == 1, digits.count < 20,
            let number = UInt64(Array(digits).lossyText)
        else { return nil }
        return Array(String(standIn(for: number, isNegative: isNegative)).utf8)
    }

    /// A private address. The length of its network's prefix stays.
    private func standIn(forAddress value: [UInt8]) -> [UInt8]? {
        guard value.count <= 49, value.allSatisfy({ $0.hexValue != nil || $0.isAny(of: ".:/") }) else { return nil }
        let address = Array(value.prefix { $0 != UInt8(ascii: "/") })
        let length = value[address.count...]
        guard length.count <= 4, length.dropFirst().allSatisfy(\.isDigit) else { return nil }
        let octets = address.split(separator: UInt8(ascii: "."))
        if octets.count == 4, octets.allSatisfy({ UInt8(Array($0).lossyText) != nil }) {
            let number = count(address, among: 4)
            return Array("10.\(number >> 16 & 255).\(number >> 8 & 255).\(number & 255)".utf8) + length
        }
        // A hardware address of eight bytes has that form too.
        let isHardware = address.count == 23 && address.split(separator: UInt8(ascii: ":")).allSatisfy { $0.count == 2 }
        guard !isHardware, let bytes = InternetAddress.version6(address) else { return nil }
        let number = count(Array(bytes.hex.utf8), among: 6)
        return Array("fd00::\(String(number >> 16, radix: 16)):\(String(number & 0xFFFF, radix: 16))".utf8) + length
    }

    /// A date with its year first or last, and any time after it. No number is over 12, so it is a date in either order of the others.
    private func standIn(forLocalDate value: [UInt8]) -> [UInt8]? {
        let date = value.prefix { $0 != 0x20 }
        guard (8...10).contains(date.count), let separator = date.first(where: { !$0.isDigit }),
            separator.isAny(of: "/.-"),
            case let fields = date.split(separator: separator).map({ Int(Array($0).lossyText) ?? 0 }),
            fields.count == 3,
            let place = [2, 0].first(where: { (1800...2200).contains(fields[$0]) }),
            fields.count(where: (1...31).contains) == 2, value.count <= 22,
            value[date.endIndex...].allSatisfy({ $0.isDigit || $0.isAny(of: " :APM") })
        else { return nil }
        let number = Int(count(value, among: 3))
        var new = [number % 12 + 1, number / 12 % 12 + 1].map { $0 < 10 && date.count == 10 ? "0\($0)" : "\($0)" }
        new.insert(String(1901 + number / 144 % 8000), at: place)
        return Array(new.joined(separator: [separator].lossyText).utf8)
            + value[date.endIndex...].map { $0.isDigit ? 0x31 : $0 }
    }

    /// Values that differ only in case are equal to some databases, so their stand-ins differ in nothing else.
    private func hash(_ bytes: [UInt8], round: Int = 0) -> Int {
        var hasher = Hasher()
        hasher.combine(key &+ UInt64(round))
        (bytes.contains(where: \.isUppercase) ? bytes.map(\.lowercased) : bytes).withUnsafeBytes {
            hasher.combine(bytes: $0)
        }
        return hasher.finalize()
    }

    /// How many other values of its kind were met before it. `own` is the count that would make it its own stand-in, which goes to the next.
    private func count(_ value: [UInt8], among kind: Int, avoiding own: UInt64? = nil) -> UInt64 {
        let id = hash(value)
        return state.withLock { state in
            if let known = state.numbers[id & 255][id] { return UInt64(known) }
            func next() -> UInt32 {
                defer { state.counts[kind, default: 0] &+= 1 }
                return state.counts[kind, default: 0]
            }
            var number = state.passedOver.removeValue(forKey: kind) ?? next()
            if UInt64(number) == own {
                state.passedOver[kind] = number
                number = next()
            }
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
        let shift = UInt64(kind.magnitude) % size
        let own = (number - range.lowerBound + size - shift) % size
        // The last of a range has no other left.
        let counted = count(Array("\(isNegative)\(number)".utf8), among: kind, avoiding: own + 1 < size ? own : nil)
        return range.lowerBound + (shift + counted) % size
    }

    /// A date, a time of day, or both, with its zone kept.
    private func standIn(forTime value: [UInt8]) -> [UInt8]? {
        guard value.first?.isDigit == true, (8...38).contains(value.count) else { return nil }
        if value.suffix(3).elementsEqual(" BC".utf8) {
            return standIn(forTime: value.dropLast(3)).map { $0 + " BC".utf8 }
        }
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
        guard known != 1 else { return date }
        let rest = value[(known == 0 ? 19 : 8)...]
        let fraction = rest.prefix { $0.isDigit || $0 == UInt8(ascii: ".") }
        let end = time + fraction.map { $0.isDigit ? 0x30 : $0 } + rest[fraction.endIndex...]
        return known == 0 ? date + [value[10]] + end : end
    }

    private func standIn(forText value: [UInt8]) -> [UInt8] {
        var form = value.withUnsafeBufferPointer(TextForm.init)
        let kind = hash(form.bytes, round: 1)
        let room = form.room
        guard room < Self.roomy else {
            form.fill(with: UInt64(UInt(bitPattern: hash(value))), seed: hash(value, round: 2))
            return form.bytes
        }
        let number = room < ValueSlots.room ? count(value, among: kind) : slots.withLock { $0.number(of: hash(value)) }
        // A counted one begins somewhere else than at the first stand-in of its form.
        let rest = form.fill(with: number, seed: kind)
        return rest > 0 ? form.bytes + String(rest, radix: 36).utf8 : form.bytes
    }
}
