import ScrubJayFormats

/// How a provider's token ends in a sum of the rest.
enum Checksum: Sendable {
    /// CRC-32 of the random part, in six digits of base 62.
    case base62(randomCount: Int)
    case gitlab, grafana, crates, unkey

    private static let alphanumerics: [UInt8] = Array(
        "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz".utf8)

    init?(rule: String) {
        switch rule {
        case "github-token", "npm-token", "netbird-token": self = .base62(randomCount: 30)
        case "polar-token": self = .base62(randomCount: 37)
        case "gitlab-token", "gitlab-service-token": self = .gitlab
        case "grafana-token": self = .grafana
        case "crates-io-token": self = .crates
        case "unkey-root-key": self = .unkey
        default: return nil
        }
    }

    /// Nil for a kind of that provider's tokens that has no sum.
    func holds(for token: [UInt8]) -> Bool? {
        let digits = Self.alphanumerics
        func ends(in number: UInt32, of alphabet: [UInt8], count: Int) -> Bool {
            let powers = sequence(first: Int(number)) { $0 / alphabet.count }.prefix(count)
            return token.reversed().starts(with: powers.map { alphabet[$0 % alphabet.count] })
        }
        switch self {
        case .base62(let count):
            guard token.reversed().firstIndex(of: UInt8(ascii: "_")).map({ token.count - $0.base }) == count + 6 else {
                return nil
            }
            return ends(in: CRC.ieee(token.dropLast(6).suffix(count)), of: digits, count: 6)
        case .gitlab:
            guard token.contains(UInt8(ascii: ".")) else { return nil }
            return ends(in: CRC.ieee(token.dropLast(7)), of: digits.prefix(36).map(\.lowercased), count: 7)
        case .grafana:
            guard token.starts(with: "glsa_".utf8) else { return nil }
            return ends(in: CRC.ieee(token.dropLast(9)).byteSwapped, of: digits.prefix(16).map(\.lowercased), count: 8)
        case .crates:
            guard token.starts(with: "cio_tp_".utf8) else { return nil }
            return ends(
                in: UInt32(token.dropLast().suffix(31).reduce(0, ^)), of: Array(digits[10...]) + digits[..<10], count: 1
            )
        case .unkey:
            guard token.holds("unkeyv1".utf8) else { return nil }
            return ends(in: CRC.castagnoli(token.dropLast(6)), of: digits.filter { !$0.isAny(of: "0IOl") }, count: 6)
        }
    }
}
