import FoundationEssentials
import ScrubJayFiles

extension [UInt8] {
    /// Base64 as age writes it, without padding.
    var unpaddedBase64: String { String(Data(self).base64EncodedString().prefix { $0 != "=" }) }

    /// Accepts only the one spelling that `unpaddedBase64` gives.
    init?(unpaddedBase64 text: String) {
        let padding = String(repeating: "=", count: (4 - text.utf8.count % 4) % 4)
        guard let data = Data(base64Encoded: text + padding), Array(data).unpaddedBase64 == text else {
            return nil
        }
        self.init(data)
    }
}

/// The text form of age's keys; see BIP 173.
enum Bech32 {
    private static let alphabet: [UInt8] = Array("qpzry9x8gf2tvdw0s3jn54khce6mua7l".utf8)

    static func encode(_ bytes: some Sequence<UInt8>, prefix: String) -> String {
        let groups = regroup(bytes, from: 8, to: 5)
        let remainder: UInt32 = checksum(prefix, groups + [0, 0, 0, 0, 0, 0]) ^ 1
        let check: [UInt8] = (0..<6).map { UInt8(remainder >> (25 - 5 * UInt32($0)) & 31) }
        return prefix + "1" + String(decoding: (groups + check).map { alphabet[Int($0)] }, as: UTF8.self)
    }

    /// The 32 bytes of a key with this prefix, in either case; nil for anything else.
    static func decodeKey(_ text: String, prefix: String) -> [UInt8]? {
        let lower = text.lowercased()
        let groups: [UInt8] = lower.utf8.dropFirst(prefix.utf8.count + 1).dropLast(6).compactMap {
            alphabet.firstIndex(of: $0).map(UInt8.init)
        }
        let bytes: [UInt8] = Array(regroup(groups, from: 5, to: 8).prefix(32))
        return bytes.count == 32 && encode(bytes, prefix: prefix) == lower ? bytes : nil
    }

    private static func regroup(_ values: some Sequence<UInt8>, from: Int, to: Int) -> [UInt8] {
        var pending = 0
        var bits = 0
        var groups: [UInt8] = []
        for value in values {
            pending = pending << from | Int(value)
            bits += from
            while bits >= to {
                bits -= to
                groups.append(UInt8(pending >> bits))
                pending &= 1 << bits - 1
            }
        }
        return bits > 0 ? groups + [UInt8(pending << (to - bits))] : groups
    }

    private static func checksum(_ prefix: String, _ groups: [UInt8]) -> UInt32 {
        let generator: [UInt32] = [0x3B6A_57B2, 0x2650_8E6D, 0x1EA1_19FA, 0x3D42_33DD, 0x2A14_62B3]
        let values: [UInt8] = prefix.utf8.map { $0 >> 5 } + [0] + prefix.utf8.map { $0 & 31 } + groups
        return values.reduce(1) { (state: UInt32, value: UInt8) in
            var next: UInt32 = (state & 0x1FF_FFFF) << 5 ^ UInt32(value)
            for bit in 0..<5 where state >> (25 + UInt32(bit)) & 1 == 1 { next ^= generator[bit] }
            return next
        }
    }
}
