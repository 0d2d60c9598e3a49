import ScrubJayFiles

/// A gitignore pattern, anchored at the root and matched byte by byte.
package struct Glob: Sendable {
    package enum Token: Hashable, Sendable {
        case byte(UInt8)
        case set([Bool])
        case star
    }

    package enum Part: Sendable {
        /// `**`: any number of directories.
        case anyDepth
        case name([Token])
    }

    package let text: String
    let parts: [Part]
    let needsDirectory: Bool

    private static let namedSets: [String: String] = [
        "alnum": "09AZaz", "alpha": "AZaz", "blank": "  \t\t", "cntrl": "\0\u{1F}\u{7F}\u{7F}", "digit": "09",
        "graph": "!~", "lower": "az", "print": " ~", "punct": "!/:@[`{~", "space": "\t\r  ", "upper": "AZ",
        "xdigit": "09AFaf",
    ]

    package static let account: String = "{account}"

    package var namesAccount: Bool { text.contains(Self.account) }

    /// The pattern that matches this text alone.
    package static func escaped(_ text: String) -> String {
        text.unicodeScalars.map { "*?[\\!{".unicodeScalars.contains($0) ? "\\\($0)" : String($0) }.joined()
    }

    /// Throws `policy` with the cause alone. Without an `account`, its placeholder matches every name.
    package init(_ text: String, account: String? = nil) throws {
        let names = text.replacing(Self.account, with: account.map(Self.escaped) ?? "?*").bytePath.components
        if names.isEmpty { throw Self.bad("is empty") }
        if text.utf8.first == UInt8(ascii: "!") { throw Self.bad("is negated; put a 'keep' rule first instead") }
        if names.contains("..") || names.contains(".") { throw Self.bad("has '.' or '..' in it; start at the root") }
        self.text = text
        needsDirectory = text.utf8.last == BytePath.separator
        // A final `**` stands for at least one name.
        parts = try (names + (names.last == "**" ? ["*"] : [])).map {
            $0 == "**" ? .anyDepth : .name(try Self.tokens($0.bytes[...]))
        }
    }

    private static func bad(_ cause: String) -> ScrubJayError { ScrubJayError(.policy, "\(cause)") }

    private static func tokens(_ name: ArraySlice<UInt8>) throws -> [Token] {
        var rest = name
        var tokens: [Token] = []
        while let byte = rest.first {
            if !"*?[".utf8.contains(byte) {
                tokens.append(.byte(try literal(&rest)))
                continue
            }
            rest = rest.dropFirst()
            tokens.append(
                byte == UInt8(ascii: "*")
                    ? .star : .set(byte == UInt8(ascii: "?") ? Array(repeating: true, count: 256) : try set(&rest)))
        }
        return tokens
    }

    private static func literal(_ rest: inout ArraySlice<UInt8>) throws -> UInt8 {
        if rest.first == UInt8(ascii: "\\") { rest = rest.dropFirst() }
        guard let byte = rest.popFirst() else { throw bad("has a backslash with nothing to escape") }
        return byte
    }

    private static func set(_ rest: inout ArraySlice<UInt8>) throws -> [Bool] {
        let isNegated = rest.first == UInt8(ascii: "!") || rest.first == UInt8(ascii: "^")
        if isNegated { rest = rest.dropFirst() }
        var bounds: [UInt8] = []
        while rest.first != UInt8(ascii: "]") || bounds.isEmpty {
            if rest.isEmpty { throw bad("has a '[' without its ']'") }
            if rest.starts(with: "[:".utf8) {
                let name = String(decoding: rest.dropFirst(2).prefix { $0 != UInt8(ascii: ":") }, as: UTF8.self)
                guard let ranges = namedSets[name], rest.starts(with: "[:\(name):]".utf8) else {
                    throw bad("has an unknown character class")
                }
                bounds += ranges.utf8
                rest = rest.dropFirst(name.utf8.count + 4)
                continue
            }
            let low = try literal(&rest)
            let isRange =
                rest.first == UInt8(ascii: "-") && rest.count > 1 && rest.dropFirst().first != UInt8(ascii: "]")
            if isRange { rest = rest.dropFirst() }
            let high: UInt8 = isRange ? try literal(&rest) : low
            if high < low { throw bad("has a range that runs backwards") }
            bounds += [low, high]
        }
        rest = rest.dropFirst()
        return (0...255).map { (byte: UInt8) in
            stride(from: 0, to: bounds.count, by: 2).contains { bounds[$0] <= byte && byte <= bounds[$0 + 1] }
                != isNegated
        }
    }

    package static func matches(_ tokens: [Token], _ name: [UInt8]) -> Bool {
        var token = 0
        var byte = 0
        var lastStar: (token: Int, byte: Int)?
        while byte < name.count {
            switch token < tokens.count ? tokens[token] : nil {
            case .star: (lastStar, token) = ((token, byte), token + 1)
            case .byte(name[byte]): (token, byte) = (token + 1, byte + 1)
            case .set(let members) where members[Int(name[byte])]: (token, byte) = (token + 1, byte + 1)
            case .byte, .set, nil:
                guard let star: (token: Int, byte: Int) = lastStar else { return false }
                lastStar = (star.token, star.byte + 1)
                token = star.token + 1
                byte = star.byte + 1
            }
        }
        return tokens[token...].allSatisfy { if case .star = $0 { true } else { false } }
    }
}
