import ScrubJayFiles
import ScrubJayFormats
import Synchronization

/// Gives each value its mask, and the same one every time.
package final class MaskBook: Sendable {
    /// What a place needs of a mask.
    enum Form: Equatable {
        /// `REDACTED-rule-N`. It has only letters, digits and hyphens, which no format needs to escape.
        case plain
        case base64, uuid, number
        /// As MariaDB writes a password's hash: a star and 40 digits.
        case starredHash
        case atMost(Int)
        case exactly(Int)
        /// The same, unless it is an address.
        case filling(Int)
        /// A latitude and a longitude, where the place takes only numbers.
        case coordinates
        /// An address before a prefix of so many bits, with no other bit set.
        case network(Int)
        /// The digits of at most so many bytes.
        case hexadecimal(Int, isExact: Bool)
    }

    private struct State {
        /// A value's number among those of its rule, and among all.
        var entries: [[UInt8]: (rule: String, number: Int, serial: Int)] = [:]
        var counts: [String: Int] = [:]
        var rules: [[UInt8]: String] = [:]
    }

    static let prefix: [UInt8] = Array("REDACTED-".utf8)
    private static let base64Prefix: [UInt8] = Base64.encode(prefix)
    /// Without the hyphen it has no letter, and so no case.
    private static let hexadecimalPrefix: [UInt8] = Array(prefix.dropLast()).hexDigits(uppercase: false)
    private static let signs: [[UInt8]] = [prefix] + (0..<3).map { Spellings.inBase64(prefix, after: $0) }
    private static let uuidPrefix: [UInt8] = Array("00000000-0000-4000-8000-".utf8)
    /// With six more digits, it still fits into 32 bits.
    private static let numberPrefix: [UInt8] = Array("999".utf8)

    private let state: Mutex<State> = Mutex(State())

    package let standIns: StandIns = StandIns()
    private let columns: ColumnMasks = ColumnMasks()

    package init() {}

    static func isMask(_ value: some Collection<UInt8>) -> Bool {
        value.starts(with: prefix) || value.drop { $0 == UInt8(ascii: "*") }.starts(with: hexadecimalPrefix)
            || value.starts(with: base64Prefix)
            || value.starts(with: uuidPrefix)
            || (value.count <= 14 && value.starts(with: "xx".utf8) && value.drop { $0 == UInt8(ascii: "x") }.count <= 4)
            || (value.starts(with: numberPrefix) && value.count == 9 && value.allSatisfy(\.isDigit))
    }

    /// Whether a mask stands in it, as it is or anywhere in base64.
    static func occurs(in value: [UInt8]) -> Bool { value.count >= prefix.count && signs.contains(where: value.holds) }

    /// A name with a stand-in for each of these parts.
    package func renamed(_ name: [UInt8], at parts: [(range: Range<Int>, rule: DetectionRule)]) -> [UInt8] {
        var edits = TextEdits(in: name)
        for (range, rule) in parts { edits.replace(range) { _ in self.mask(for: Array(name[range]), rule: rule.id) } }
        return edits.applied()
    }

    /// Its mask will name this rule, whichever finds it later.
    package func enter(_ value: [UInt8], rule: String) { state.withLock { $0.rules[value] = $0.rules[value] ?? rule } }

    /// For a cell of one of a rule's `columns`. A long secret gets a mask of its length, since any other stand-in would look like one.
    package func standIn(forCell value: [UInt8]) -> [UInt8] {
        guard value.count >= 8, !value.isDecimal, let rule = state.withLock({ $0.rules[value] })
        else {
            return columns.standIn(for: value)
        }
        let isHexadecimal = value.count.isMultiple(of: 2) && value.allSatisfy { $0.hexValue != nil }
        let form: Form =
            Shape(value).isUUID
            ? .uuid : isHexadecimal ? .hexadecimal(value.count / 2, isExact: true) : .exactly(value.count)
        return mask(for: value, rule: rule, as: form)
    }

    func mask(for value: [UInt8], rule: String, as form: Form = .plain) -> [UInt8] {
        // How long a stand-in may be. An address has a type of its own, and a name's column a width.
        let room: Int =
            switch form {
            case .exactly: 0
            case .atMost(let length), .filling(let length): rule == "host-name" ? length : .max
            case .plain, .base64, .uuid, .number, .starredHash, .hexadecimal, .coordinates, .network: .max
            }
        if let standIn = standIns.standIn(for: value, rule: rule), standIn.count <= room {
            guard case .network(let bits) = form else { return standIn }
            return StandIns.network(standIn, for: value, bits: bits)
        }
        if case .filling = form, rule == "email-address" { return columns.standIn(for: value) }
        let entry = state.withLock { state in
            if let known = state.entries[value] { return known }
            let name = (state.rules[value] ?? rule).utf8.prefix(64).map {
                $0.isAlphanumeric ? $0 : UInt8(ascii: "-")
            }.lossyText
            state.counts[name, default: 0] += 1
            let entry = (name, state.counts[name, default: 0], state.entries.count + 1)
            state.entries[value] = entry
            return entry
        }
        let plain = Self.prefix + "\(entry.rule)-\(entry.number)".utf8
        // A coordinate's column has room for two digits before the point, and two after it say nothing.
        func coordinate(_ number: Int) -> String { "\(number / 100 % 90).\(number / 10 % 10)\(number % 10)" }
        func serial(digits: Int) -> [UInt8] {
            (repeatElement(0x30, count: digits) + Array(String(entry.serial).utf8)).suffix(digits)
        }
        func fitted(into length: Int) -> [UInt8] {
            // Even a short one differs from the others, since its column may be unique.
            let short = (repeatElement(UInt8(ascii: "x"), count: length) + Array(String(entry.serial, radix: 33).utf8))
                .suffix(length)
            return [plain, Self.prefix + String(entry.serial).utf8].first { $0.count <= length } ?? Array(short)
        }
        func padded(to length: Int) -> [UInt8] {
            Array((fitted(into: length) + repeatElement(UInt8(ascii: "-"), count: length)).prefix(length))
        }
        return switch form {
        case .plain, .network: plain
        case .coordinates:
            Array(
                "\(coordinate(entry.number)),\(value.contains(0x20) ? " " : "")\(coordinate(entry.number / 9000))".utf8)
        case .base64: Base64.encode(plain)
        case .uuid: Self.uuidPrefix + serial(digits: 12)
        case .starredHash: "*".utf8 + padded(to: 20).hexDigits(uppercase: true)
        case .number where value.contains(UInt8(ascii: ".")): Array(coordinate(entry.number).utf8)
        // Two digits are too few to be a finding, and differ where a column must.
        case .number where entry.number <= 100 && (value.count <= 8 || !value.allSatisfy(\.isDigit)):
            Array(String(entry.number - 1).utf8)
        case .number: Self.numberPrefix + serial(digits: 6)
        case .atMost(let length): fitted(into: length)
        case .hexadecimal(let length, let isExact):
            (isExact ? padded(to: length) : fitted(into: length)).hexDigits(uppercase: false)
        case .exactly(let length), .filling(let length): padded(to: length)
        }
    }
}
