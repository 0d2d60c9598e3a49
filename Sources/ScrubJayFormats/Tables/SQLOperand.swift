/// A part of a constraint whose value can be worked out from one row.
package indirect enum SQLOperand: Equatable {
    package enum Function: Equatable {
        case lower, upper, trim, length, byteLength
        /// As PostgreSQL names it. It is empty for what is no JSON.
        case kindOfJSON
        case position(of: [UInt8])
        /// The value for a null.
        case orElse([UInt8])
    }

    /// By its name in lower case.
    case column([UInt8])
    case constant([UInt8])
    case call(Function, SQLOperand)

    package var column: [UInt8]? {
        switch self {
        case .column(let name): name
        case .constant: nil
        case .call(_, let argument): argument.column
        }
    }

    /// Whether stand-ins give it different values wherever the cells did.
    var keepsApart: Bool {
        switch self {
        case .column, .constant: true
        case .call(.orElse, let argument): argument.keepsApart
        case .call(let function, let argument): [.lower, .upper, .trim].contains(function) && argument.keepsApart
        }
    }

    /// `cell` is the value of its column. Nil stands for null.
    package func value(with cell: [UInt8]?) -> [UInt8]? {
        switch self {
        case .column: cell
        case .constant(let value): value
        case .call(.orElse(let other), let argument): argument.value(with: cell) ?? other
        case .call(let function, let argument): argument.value(with: cell).map(function.applied)
        }
    }

    func replacingColumn(with other: SQLOperand) -> SQLOperand {
        switch self {
        case .column: other
        case .constant: self
        case .call(let function, let argument): .call(function, argument.replacingColumn(with: other))
        }
    }
}

extension SQLOperand.Function {
    private static func kind(ofJSON text: [UInt8]) -> String {
        switch text.first.map(Unicode.Scalar.init) {
        case "{": "object"
        case "[": "array"
        case "\"": "string"
        default:
            Double(text.lossyText) != nil
                ? "number" : ["true": "boolean", "false": "boolean", "null": "null"][text.lossyText] ?? ""
        }
    }

    fileprivate func applied(to value: [UInt8]) -> [UInt8] {
        func characters(before end: Int) -> Int { value[..<end].count { $0 & 0xC0 != 0x80 } }
        func digits(_ number: Int) -> [UInt8] { Array(String(number).utf8) }
        return switch self {
        case .lower: value.map(\.lowercased)
        case .upper: value.map { $0.isLowercase ? $0 - 0x20 : $0 }
        case .trim: value.trimmed
        case .length: digits(characters(before: value.count))
        case .byteLength: digits(value.count)
        case .orElse: value
        case .kindOfJSON: Array(Self.kind(ofJSON: value.trimmed).utf8)
        case .position(let part): digits(value.offset(of: part, from: 0).map { characters(before: $0) + 1 } ?? 0)
        }
    }
}
