import FoundationEssentials

/// A type with a form of its own in a column. All others get there by way of JSON.
protocol ColumnValue {
    /// Nil if the column holds something else.
    static func read(_ value: ProtectedDatabase.Value) -> Self?
    func column() throws -> ProtectedDatabase.Value
}

extension ProtectedDatabase.Value {
    init(encoding value: (any Encodable)?) throws {
        guard let value else {
            self = .null
            return
        }
        if let own = value as? any ColumnValue {
            self = try own.column()
            return
        }
        let encoder = JSONEncoder()
        encoder.outputFormatting = [.sortedKeys, .withoutEscapingSlashes]
        let json = try encoder.encode(value)
        let text = String(decoding: json, as: UTF8.self)
        switch json.first.map(Unicode.Scalar.init) {
        case "{", "[": self = .text(text)
        case "\"": self = .text(try JSONDecoder().decode(String.self, from: json))
        case "t", "f": self = .integer(text == "true" ? 1 : 0)
        case "n": self = .null
        default:
            guard
                let number = Int64(text).map(Self.integer)
                    ?? (value is any BinaryInteger ? nil : Double(text).map(Self.real))
            else { throw ScrubJayError.notStorable("a whole number past 63 bits") }
            self = number
        }
    }

    var kind: String {
        switch self {
        case .null: "NULL"
        case .integer: "a whole number"
        case .real: "a fraction"
        case .text: "a text"
        case .blob: "bytes"
        }
    }

    /// Nil if it holds something else. A decoder's own error would quote the content.
    func decoded<Content: Decodable>(as type: Content.Type) -> Content? {
        if let own = type as? any ColumnValue.Type { return own.read(self).flatMap { $0 as? Content } }
        let forms: [Data?] =
            switch self {
            case .null: []
            case .integer(let number): [Data("\(number)".utf8)]
            case .real(let number): [Data("\(number)".utf8)]
            case .text(let text): [try? JSONEncoder().encode(text), Data(text.utf8)]
            case .blob(let data): [data]
            }
        return forms.lazy.compactMap { $0.flatMap { try? JSONDecoder().decode(type, from: $0) } }.first
    }
}

extension Optional: ColumnValue where Wrapped: Decodable {
    static func read(_ value: ProtectedDatabase.Value) -> Self? {
        value == .null ? .some(nil) : value.decoded(as: Wrapped.self).map { .some($0) }
    }

    func column() throws -> ProtectedDatabase.Value {
        try ProtectedDatabase.Value(encoding: flatMap { $0 as? any Encodable })
    }
}

extension String: ColumnValue {
    static func read(_ value: ProtectedDatabase.Value) -> String? {
        if case .text(let text) = value { text } else { nil }
    }
    func column() -> ProtectedDatabase.Value { .text(self) }
}

extension Int: ColumnValue {
    static func read(_ value: ProtectedDatabase.Value) -> Int? {
        if case .integer(let number) = value {
            Int(exactly: number)
        } else {
            Double.read(value).flatMap { Int(exactly: $0) }
        }
    }

    func column() -> ProtectedDatabase.Value { .integer(Int64(self)) }
}

extension Bool: ColumnValue {
    static func read(_ value: ProtectedDatabase.Value) -> Bool? { Int.read(value).map { $0 != 0 } }
    func column() -> ProtectedDatabase.Value { .integer(self ? 1 : 0) }
}

extension Double: ColumnValue {
    static func read(_ value: ProtectedDatabase.Value) -> Double? {
        switch value {
        case .integer(let number): Double(number)
        case .real(let number): number
        case .null, .text, .blob: nil
        }
    }

    func column() throws -> ProtectedDatabase.Value {
        // SQLite would store NULL.
        guard !isNaN else { throw ScrubJayError.notStorable("NaN") }
        return .real(self)
    }
}

extension Data: ColumnValue {
    static func read(_ value: ProtectedDatabase.Value) -> Data? {
        if case .blob(let data) = value { data } else { String.read(value).map { Data($0.utf8) } }
    }

    func column() -> ProtectedDatabase.Value { .blob(self) }
}

extension URL: ColumnValue {
    static func read(_ value: ProtectedDatabase.Value) -> URL? { String.read(value).flatMap(URL.init(string:)) }
    func column() -> ProtectedDatabase.Value { .text(absoluteString) }
}

extension Date: ColumnValue {
    private static let style: ISO8601FormatStyle = ISO8601FormatStyle(
        dateTimeSeparator: .space, includingFractionalSeconds: true)

    /// Text as SQLite's date functions give it, or seconds since 1970.
    static func read(_ value: ProtectedDatabase.Value) -> Date? {
        guard case .text(let given) = value else { return Double.read(value).map(Date.init(timeIntervalSince1970:)) }
        let time = given.count == 10 ? "00:00:00" : given.dropFirst(11)
        let text = "\(given.prefix(10))T\(time)\(time.contains { "Z+-".contains($0) } ? "" : "Z")"
        return try? ISO8601FormatStyle(includingFractionalSeconds: time.contains(".")).parse(text)
    }

    /// The formatter cuts off what is below a millisecond, and would so lose one each time that a date is read and stored.
    func column() -> ProtectedDatabase.Value { .text(String(Self.style.format(self + 0.0005).dropLast())) }
}

extension ScrubJayError {
    fileprivate static func notStorable(_ what: String) -> ScrubJayError {
        ScrubJayError(.usage, "SQLite cannot store \(what)", hint: "store it as a text")
    }
}
