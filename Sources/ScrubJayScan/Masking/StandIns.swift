import FoundationEssentials
import ScrubJayFiles
import ScrubJayFormats
import Synchronization

/// Gives each address and host name another of the same form. Addresses that share a subnet still share one.
///
/// Each part is numbered among those met under the same earlier parts, so a stand-in says nothing of its value.
package final class StandIns: Sendable {
    /// As a map's file has it.
    private struct Map: Codable {
        var kind: String = "scrubjay-map"
        var version: Int = 1
        /// For each scope, its parts in the order in which they were met.
        var parts: [String: [String]] = [:]
        /// For people to look up.
        var standIns: [String: String] = [:]
    }

    private let state: Mutex<(map: Map, numbers: [[String]: Int])> = Mutex((Map(), [:]))

    package init() {}

    /// Goes on from what `text` gave.
    package func restore(from text: [UInt8]) throws {
        guard let map = try? JSONDecoder().decode(Map.self, from: Data(DecodedText(text).utf8)), map.kind == Map().kind
        else {
            throw ScrubJayError(
                .usage, "it is not a map of stand-ins", hint: "name one that --map has written, or a new file")
        }
        guard map.version <= Map().version else { throw ScrubJayError.tooNew(map.version) }
        let numbers = map.parts.flatMap { scope, parts in parts.enumerated().map { ([scope, $1], $0 + 1) } }
        state.withLock { $0 = (map, Dictionary(numbers) { first, _ in first }) }
    }

    package func text() throws -> [UInt8] { try state.withLock { $0.map }.prettyJSON() }

    /// Nil for a value of another kind, and once a subnet has no number left.
    func standIn(for value: [UInt8], rule: String) -> [UInt8]? {
        let text = value.lossyText.lowercased()
        let standIn: String? =
            switch rule {
            case "ip-address": InternetAddress.version6(value).flatMap(version6) ?? version4(text)
            case "device-id" where text.count > 12 || !text.allSatisfy(\.isNumber): hardwareAddress(text)
            case "host-name": hostName(text)
            default: nil
            }
        if let standIn { state.withLock { $0.map.standIns[text] = standIn } }
        return standIn.map { Array($0.utf8) }
    }

    /// Whether an IPv6 address is a stand-in, or has nothing to hide.
    static func isHarmless(_ address: [UInt8]) -> Bool {
        let isLocal = address.starts(with: [0xFE, 0x80]) && !address[2..<14].contains { $0 != 0 }
        let isOwn = address[0] & 0xE0 == 0x20 || address[0] & 0xFE == 0xFC || address.starts(with: [0xFE, 0x80])
        return !isOwn || isLocal || address.starts(with: [0x20, 0x01, 0x0D, 0xB8])
            || address.starts(with: [0xFD, 0x00, 0x0D, 0xB8])
    }

    /// The stand-in for an address that is a network's own has no bit set beyond the prefix either. Where the prefix ends inside a
    /// number, that number stays, so that the networks of one range still differ.
    static func network(_ standIn: [UInt8], for value: [UInt8], bits: Int) -> [UInt8] {
        func numbers(_ address: [UInt8]) -> [Int] {
            InternetAddress.version6(address).map { bytes in
                (0..<8).map { Int(bytes[2 * $0]) << 8 | Int(bytes[2 * $0 + 1]) }
            }
                ?? address.split(separator: UInt8(ascii: ".")).compactMap { Int(Array($0).lossyText) }
        }
        let (old, new) = (numbers(value), numbers(standIn))
        let width = old.count == 8 ? 16 : 8
        func kept(_ number: Int, at index: Int) -> Int { number & -1 << min(width, max(0, width * (index + 1) - bits)) }
        guard old.count == new.count, old.indices.allSatisfy({ kept(old[$0], at: $0) == old[$0] }),
            new.indices.contains(where: { kept(new[$0], at: $0) != new[$0] })
        else { return standIn }
        // The range for documentation is no wider than this.
        guard width == 8 || bits >= 32 else { return Array("::".utf8) }
        let own = new.indices.map {
            String(kept($0 == bits / width && $0 >= 2 ? old[$0] : new[$0], at: $0), radix: width == 8 ? 10 : 16)
        }
        return Array(own.joined(separator: width == 8 ? "." : ":").utf8)
    }

    private func number(of part: some StringProtocol, in scope: String) -> Int {
        state.withLock { state in
            if let known = state.numbers[[scope, String(part)]] { return known }
            state.map.parts[scope, default: []].append(String(part))
            let number = state.map.parts[scope, default: []].count
            state.numbers[[scope, String(part)]] = number
            return number
        }
    }

    /// From the reserved 240.0.0.0/4. A subnet's own address and its broadcast keep their ends.
    private func version4(_ text: String) -> String? {
        let parts = text.split(separator: ".")
        if text.hasSuffix(".in-addr.arpa") {
            return version4(parts.prefix(4).reversed().joined(separator: ".")).map {
                ($0.split(separator: ".").reversed() + parts.dropFirst(4)).joined(separator: ".")
            }
        }
        if text.contains("-") { return version4(text.replacing("-", with: "."))?.replacing(".", with: "-") }
        guard parts.count == 4 else { return nil }
        let (wide, narrow) = (parts[..<2].joined(separator: "."), parts[..<3].joined(separator: "."))
        let first = number(of: wide, in: "ipv4")
        let third = parts[2] == "0" ? 0 : number(of: parts[2], in: "ipv4 \(wide)")
        let last =
            parts[3] == "0" || parts[3] == "255" ? String(parts[3]) : String(number(of: parts[3], in: "ipv4 \(narrow)"))
        return first < 15 * 256 ? "\(240 + first / 256).\(first % 256).\(third).\(last)" : nil
    }

    /// A global one is from the range for documentation. The others stay local to their site or their link.
    private func version6(_ address: [UInt8]) -> String? {
        let (site, subnet) = (address[..<6].hex, address[..<8].hex)
        let host = address[8...].contains { $0 != 0 } ? number(of: address[8...].hex, in: "ipv6 \(subnet)") : 0
        let numbers = [number(of: site, in: "ipv6"), number(of: address[6..<8].hex, in: "ipv6 \(site)"), host]
        guard numbers.allSatisfy({ $0 <= 0xFFFF }) else { return nil }
        let groups = numbers.map { $0 == 0 ? "" : String($0, radix: 16) }
        return address[0] == 0xFE
            ? "fe80::\(groups[2])"
            : "\(address[0] < 0x40 ? "2001" : "fd00"):db8:\(groups[0]):\(groups[1])::\(groups[2])"
    }

    /// One that is locally administered, in the same spelling.
    private func hardwareAddress(_ text: String) -> String? {
        if case let groups = text.split(separator: ":"), groups.count == 6, groups.contains(where: { $0.count == 1 }) {
            return hardwareAddress(groups.map { $0.count == 1 ? "0" + $0 : $0 }.joined(separator: ":"))
        }
        let digits = text.utf8.filter { $0.hexValue != nil }
        guard digits.count == 12 || (digits.count == 14 && text.hasPrefix("01")),
            text.utf8.allSatisfy({ $0.hexValue != nil || $0.isAny(of: ":-.") })
        else { return nil }
        var address: [UInt8] = [2, 0, 0]
        address.append(bigEndian: UInt64(number(of: Array(digits.suffix(12)).lossyText, in: "mac")), size: 3)
        var new = (digits.dropLast(12) + address.hex.utf8)[...]
        return text.utf8.map { $0.hexValue == nil ? $0 : new.popFirst() ?? $0 }.lossyText
    }

    /// Each label has its number, and the last two become a domain that is reserved.
    private func hostName(_ text: String) -> String {
        let labels = text.split(separator: ".")
        if let dot = [",dc=", ", dc=", "\\\\.", "\\."].first(where: text.contains) {
            return hostName(text.replacing(dot, with: ".")).replacing(".", with: dot)
        }
        guard labels.count > 1 else { return "host\(number(of: text, in: "host"))" }
        let domain = "domain\(number(of: labels.suffix(2).joined(separator: "."), in: "domain")).invalid"
        return (labels.dropLast(2).map { "host\(number(of: $0, in: "host"))" } + [domain]).joined(separator: ".")
    }
}
